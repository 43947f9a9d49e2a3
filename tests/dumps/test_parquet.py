"""Parquet from real writers gives the answer that the same records give in kcat's dump."""

import gzip
import json
import random
import subprocess

import polars
import pyarrow
import pyarrow.parquet
import pytest
from support.manual import ROOT
from support.tables import CASES, as_spark_has_it

SAME = [
    "verdict",
    "findings",
    "records",
    "keys",
    "split_keys",
    "writers",
    "load",
    "by_header",
    "example_records",
]


def kpart(*arguments, stdin=None):
    return subprocess.run([ROOT / "target/debug/kpart", *arguments], input=stdin, capture_output=True)


def audit(file, *arguments, stdin=None):
    report = json.loads(
        kpart("audit", file, "--json", "--by-header", "service", *arguments, stdin=stdin).stdout
    )
    return {field: report[field] for field in SAME}


def in_unit(table, unit):
    return table.set_column(5, "timestamp", table["timestamp"].cast(pyarrow.timestamp(unit, "UTC")))


WRITERS = {
    "snappy": pyarrow.parquet.write_table,
    "spark": lambda table, path: pyarrow.parquet.write_table(table, path, flavor="spark"),
    "gzip": lambda table, path: pyarrow.parquet.write_table(in_unit(table, "ns"), path, compression="gzip"),
    "lz4": lambda table, path: pyarrow.parquet.write_table(in_unit(table, "us"), path, compression="lz4"),
    "brotli": lambda table, path: pyarrow.parquet.write_table(
        table, path, compression="brotli", row_group_size=99
    ),
    "polars": lambda table, path: polars.from_arrow(table).write_parquet(path),
}


@pytest.mark.parametrize("writer", WRITERS)
@pytest.mark.parametrize("case", ["endianness", "mostly_crc32", "one_writer_unkeyed"])
def test_each_writers_file_gives_kcats_answer(tmp_path, writer, case):
    path = tmp_path / "topic.parquet"
    WRITERS[writer](as_spark_has_it(case), path)
    assert audit(path) == audit(CASES / f"{case}.jsonl.gz")


def test_it_can_be_piped_or_gzipped(tmp_path):
    path = tmp_path / "topic.parquet"
    pyarrow.parquet.write_table(as_spark_has_it("text_and_long"), path)
    assert (
        audit("-", stdin=path.read_bytes())
        == audit("-", stdin=gzip.compress(path.read_bytes()))
        == audit(path)
    )
    assert json.loads(kpart("spread", "--keys", path, "-n", "6", "--json").stdout)["records"] == 1163


def test_a_column_of_numbers_is_asked_about(tmp_path):
    records = [it for it in as_spark_has_it("text_and_long").to_pylist() if it["key"][0] == 0]
    path = tmp_path / "topic.parquet"
    columns = {
        "Key": [int.from_bytes(it["key"]) for it in records],
        "Partition ID": [it["partition"] for it in records],
    }
    pyarrow.parquet.write_table(pyarrow.table(columns), path)
    unsure = kpart("audit", path)
    assert (unsure.returncode, b"--key-type" in unsure.stdout) == (3, True)
    assert kpart("audit", path, "--key-type", "int64").stdout.startswith(b"CONSISTENT")


def test_a_missing_column_or_a_damaged_file_is_refused_in_plain_text(tmp_path):
    path, table = tmp_path / "topic.parquet", as_spark_has_it("endianness")
    pyarrow.parquet.write_table(table.drop_columns("partition"), path)
    assert b'there is no column named "partition"' in kpart("audit", path).stderr

    pyarrow.parquet.write_table(table, path, compression="none")
    whole, rng, refused = path.read_bytes(), random.Random(11), 0
    assert b"cannot be read as Parquet" in kpart("audit", "-", stdin=whole[:-100]).stderr
    for _ in range(60):
        damaged = bytearray(whole)
        for _ in range(20):
            damaged[rng.randrange(8, len(whole))] = rng.randrange(256)
        done = kpart("audit", "-", "-n", "9", "--redact", stdin=bytes(damaged))
        assert done.returncode in [0, 1, 2, 3]
        assert done.stderr == b"" or (done.stderr.startswith(b"error: ") and done.stderr.count(b"\n") == 1)
        refused += done.returncode == 2
    assert refused > 0
