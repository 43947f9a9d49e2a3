"""`kpart.audit` and `kpart.Audit` give what the command gives."""

import copy
import gzip
import json
import pickle
import random
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import kpart
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.manual import ROOT
from support.tables import CASES, as_spark_has_it, many_keys

DEMO = ROOT / "demo/orders.jsonl.gz"
STORED = Path(__file__).with_name("stored")
ROWS = [line.split("\t") for line in (CASES / "cases.tsv").read_text().splitlines()[1:]]
COUNTS = {files.removesuffix(".jsonl.gz"): int(count) for files, count, *_ in ROWS if count.isdigit()}
assert COUNTS, "pytest would skip a test that has no cases"


def command(*arguments):
    line = [sys.executable, "-m", "kpart", "audit", "--json", *arguments]
    return json.loads(subprocess.run(line, stdout=subprocess.PIPE).stdout)


def command_on(table, folder, *arguments):
    pq.write_table(table, folder / "topic.parquet")
    return command(folder / "topic.parquet", *arguments)


@pytest.fixture(scope="module")
def table():
    return as_spark_has_it("mostly_crc32")


@pytest.mark.parametrize(
    ("options", "arguments"),
    [
        ({}, []),
        ({"partitions": 12, "by_header": "service"}, ["-n12", "--by-header=service"]),
        ({"expect": "java", "redact": True, "topic": "orders"}, ["--expect=java", "--redact", "-torders"]),
        ({"routing": "after:-", "compacted": True}, ["--routing=after:-", "--compacted"]),
        ({"key_type": "text", "schema_id": 7}, ["--key-type=text", "--schema-id=7"]),
    ],
)
def test_a_path_gives_the_commands_json(options, arguments):
    assert kpart.audit(DEMO, **options) == kpart.audit(str(DEMO), **options) == command(DEMO, *arguments)


def test_a_dump_in_kcats_own_format(tmp_path):
    (path := tmp_path / "dump").write_text("4 42\n")
    assert kpart.audit(path, 12, format=r"%p %k\n") == command(path, "-n12", "--format", r"%p %k\n")


@pytest.mark.parametrize("case", COUNTS)
def test_each_case_gives_the_commands_json_whole_and_in_shuffled_pieces(case, tmp_path):
    table, count = as_spark_has_it(case), COUNTS[case]
    expected = command_on(table, tmp_path, f"-n{count}")
    assert kpart.audit(table, count) == expected
    rows = random.Random(case).sample(range(len(table)), len(table))
    pieces = [pickle.dumps(kpart.Audit(count).add(table.take(rows[at::3]))) for at in range(3)]
    first, second, third = map(pickle.loads, pieces)
    assert third.merge(first.merge(second)).report() == expected


def recast(table, **types):
    return table.cast(pa.schema([it.with_type(types.get(it.name, it.type)) for it in table.schema]))


def with_column(table, name, column):
    return table.drop_columns(name).append_column(name, column)


def with_a_header_map(table):
    pairs = [[tuple(it.values()) for it in row or []] for row in table["headers"].to_pylist()]
    return with_column(table, "headers", pa.array(pairs, pa.map_(pa.string(), pa.binary())))


SHAPES = {
    "polars": pl.from_arrow,
    "polars, sliced": lambda it: pl.from_arrow(pa.concat_tables([it[:7], it])).rechunk()[7:],
    "polars, with objects": lambda it: pl.from_arrow(it).with_columns(x=pl.Series([object()] * len(it))),
    "pandas": lambda it: it.to_pandas(),
    "pandas, indexed, with objects": lambda it: it.to_pandas().set_index("key").assign(x=object()),
    "pandas, with floats": lambda it: it.to_pandas().astype({"partition": float, "offset": float}),
    "a batch, sliced": lambda it: pa.concat_tables([it[:7], it]).combine_chunks().to_batches()[0][7:],
    "a reader": lambda it: pa.RecordBatchReader.from_batches(it.schema, it.to_batches(100)),
    "large and narrow": lambda it: recast(
        it, key=pa.large_binary(), partition=pa.uint8(), topic=pa.string_view()
    ),
    "nanoseconds": lambda it: recast(it, timestamp=pa.timestamp("ns", "Asia/Tokyo")),
    "a dictionary": lambda it: with_column(it, "key", it["key"].dictionary_encode()),
    "a map of headers": with_a_header_map,
    "other names": lambda it: it.rename_columns({"key": "Message Key", "partition": "PARTITION_ID"}),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_each_library_and_layout_gives_the_same_report(table, shape):
    assert kpart.audit(SHAPES[shape](table), by_header="service") == kpart.audit(table, by_header="service")


def test_numbers_and_uuids_count_only_once_their_encoding_is_named(tmp_path):
    ids = [uuid.UUID(int=it * 3**70) for it in range(200)]
    for key_type, column in [
        ("int64", pa.array(range(200))),
        ("uuid", pa.array([it.bytes for it in ids], pa.uuid())),
    ]:
        table = pa.table({"key": column, "partition": kpart.partition_many(column, 6, key_type=key_type)})
        unsure = kpart.audit(table, 6)
        assert (unsure["verdict"], "--key-type" in unsure["notes"][0]) == ("inconclusive", True)
        assert unsure == command_on(table, tmp_path, "-n6")
        assert kpart.audit(table, 6, key_type=key_type)["verdict"] == "consistent"


def test_frames_with_nothing_to_hash_are_inconclusive():
    nulls = {"key": [None] * 3, "partition": [0, 1, 2]}
    for source in [
        pa.table(nulls),
        pl.DataFrame(nulls),
        pd.DataFrame(nulls),
        pd.DataFrame(nulls, dtype="category"),
    ]:
        assert kpart.audit(source)["null_key_records"] == 3
    assert kpart.audit(pl.DataFrame(nulls | {"headers": [[]] * 3}))["records"] == 3
    assert kpart.Audit(3).report() == kpart.audit(pa.table(nulls)[:0], 3)


@pytest.fixture(scope="module")
def large():
    tables = {share: many_keys(250_000, share) for share in [0, 0.001, 0.5]}
    return {share: (it, kpart.audit(it, 12, max_memory="64M")) for share, it in tables.items()}


@settings(max_examples=6)
@given(st.sampled_from([0, 0.001, 0.5]), st.lists(st.integers(0, 250_000), max_size=3), st.randoms())
def test_pieces_merge_to_one_pass_past_the_memory_cap(large, share, cuts, rng):
    table, expected = large[share]
    assert (expected["estimated"], expected["verdict"]) == (True, "mixed" if share else "consistent")
    edges = [0, *sorted(cuts), len(table)]
    audits = [kpart.Audit(12, max_memory="64M").add(table[start:end]) for start, end in pairwise(edges)]
    while len(audits) > 1:
        rng.shuffle(audits)
        audits[0].merge(pickle.loads(pickle.dumps(audits.pop())))
    assert audits[0].report() == expected


def test_reports_copies_and_merges_change_nothing_else_and_threads_may_share_one(table):
    audit, half = kpart.Audit(), len(table) // 2
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(audit.add, table[:half].to_batches(50)))
    before, twin = audit.report(), copy.copy(audit)
    assert twin.add(table[half:]).report() == kpart.audit(table)
    assert kpart.Audit().merge(audit).report() == audit.report() == before


def failing(table):
    def batches():
        yield from table.to_batches(100)[:2]
        raise OSError("the disk is gone")

    return pa.RecordBatchReader.from_batches(table.schema, batches())


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda it: it.drop_columns("partition"), kpart.KpartError, 'no column named "partition"'),
        (lambda it: pl.from_arrow(it).drop("key"), kpart.KpartError, 'no column named "key"'),
        (
            lambda it: with_column(it, "partition", pa.array(range(len(it)))),
            kpart.KpartError,
            "row 101.*correct partitions",
        ),
        (
            lambda it: with_column(it, "partition", pa.nulls(len(it))),
            kpart.KpartError,
            "row 1: .*no partition",
        ),
        (
            lambda it: with_column(it, "topic", pa.array(["other"] * len(it))),
            kpart.KpartError,
            "several topics",
        ),
        (failing, kpart.KpartError, "the disk is gone"),
        (lambda _: pl.DataFrame({"key": [object()], "partition": [0]}), TypeError, "Python objects"),
        (lambda it: it["key"], TypeError, "must be a table"),
        (lambda it: it.to_pylist(), TypeError, "not list"),
        (lambda it: pl.from_arrow(it).lazy(), TypeError, "not LazyFrame"),
        (lambda _: "no-such-dump", FileNotFoundError, "no-such-dump"),
        (lambda _: ROOT / "LICENSE-MIT", kpart.KpartError, "not JSON, Parquet"),
    ],
)
def test_a_bad_piece_names_its_cause_and_none_of_it_counts(table, spoil, error, cause):
    audit = kpart.Audit(100).add(table)
    with pytest.raises(error, match=cause):
        audit.add(spoil(table))
    assert audit.report() == kpart.audit(table, 100)


def test_a_picked_topic_may_be_missing_from_a_piece_but_not_from_all(table):
    other = with_column(table, "topic", pa.array(["other"] * len(table)))
    audit = kpart.Audit(topic=table["topic"][0].as_py()).add(other)
    with pytest.raises(kpart.KpartError, match="only of others"):
        audit.report()
    assert audit.add(table).report()["records"] == len(table)


@pytest.mark.parametrize(
    "options",
    [{"partitions": 0}, {"max_memory": "1M"}, {"routing": "x"}, {"expect": "murmur"}, {"expect": "random"}],
)
def test_a_bad_option_is_refused_at_once(options):
    with pytest.raises(kpart.KpartError, match="partition count|" + next(iter(options))):
        kpart.Audit(**options)


def test_only_like_audits_merge():
    for other in [kpart.Audit(6), kpart.Audit(12, redact=True), kpart.Audit(12, key_type="hex")]:
        with pytest.raises(kpart.KpartError, match="same partition count and options"):
            kpart.Audit(12).merge(other)
    with pytest.raises(TypeError):
        kpart.Audit(12).merge({})


def test_a_damaged_pickle_or_one_from_a_later_release_is_refused(table):
    stored = pickle.dumps(kpart.Audit().add(table))
    with pytest.raises(kpart.KpartError, match="later release"):
        pickle.loads(stored.replace(b"kpart-audit\x01", b"kpart-audit\x02"))
    with pytest.raises(kpart.KpartError, match="damaged"):
        pickle.loads(stored[:5000] + bytes([stored[5000] ^ 1]) + stored[5001:])


def test_audits_that_version_1_stored_open_and_go_on():
    def load(name):
        return pickle.loads(gzip.decompress((STORED / f"{name}.pickle.gz").read_bytes()))

    options = {"by_header": "service", "expect": "java", "routing": "before:/", "topic": "orders"}
    assert load("v1-demo").report() == kpart.audit(DEMO, 12, **options)
    # Past its cap, and later strays must find their keys among those that it dropped.
    later = many_keys(1000, 1, key_bytes=4000)
    expected = kpart.Audit(12, max_memory="64M").add(many_keys(9000, 0, key_bytes=4000)).add(later).report()
    assert (expected["estimated"], expected["split_keys"] > 850) == (True, True)
    assert load("v1-sampled").add(later).report() == expected
