"""The golden vectors and the recordings, all from real clients."""

import json
from collections import defaultdict

import kpart
import pyarrow as pa
import pytest
from support import vectors


def encode_framed(text):
    schema_id, payload = text.split(":")
    return kpart.encode_schema_registry(int(schema_id), bytes.fromhex(payload))


NUMBER_ENCODERS = {"short": kpart.encode_short, "int": kpart.encode_int, "long": kpart.encode_long}
TEXT_ENCODERS = {"text": kpart.encode_text, "uuid": kpart.encode_uuid, "schema-registry": encode_framed}


def check(placements, scheme_of):
    """Run the cells one by one, then as lists and as Arrow columns. Return the names seen."""
    batches = defaultdict(list)
    for case in placements:
        assert kpart.partition(case.key, case.partitions, scheme_of(case.name)) == case.partition, case
        batches[case.name, case.partitions].append(case)
    for (name, n), cases in batches.items():
        keys, expected = [case.key for case in cases], [case.partition for case in cases]
        assert kpart.partition_many(keys, n, scheme_of(name)) == expected, (name, n)
        for layout in pa.binary(), pa.binary_view():
            placed = kpart.partition_many(pa.array(keys, layout), n, scheme_of(name))
            assert placed.to_pylist() == expected, (name, n, layout)
    return {name for name, _ in batches}


def test_schemes():
    assert check(vectors.placements("schemes.tsv"), str) == set(kpart.SCHEMES)


def test_clients():
    assert check(vectors.placements("clients.tsv"), kpart.client) >= {"java", "librdkafka", "sarama"}


def test_every_recorded_cell():
    cells = list(vectors.recorded())
    assert (len(check(cells, str)), len(cells)) == (16, 71_964)


@pytest.mark.parametrize("scheme", ["murmur2", "crc32", "fnv1a"])
def test_named_functions(scheme):
    place = getattr(kpart, f"{scheme}_partition")
    cases = [case for case in vectors.placements("schemes.tsv") if case.name == scheme]
    assert cases
    assert [place(case.key, case.partitions) for case in cases] == [case.partition for case in cases]


def test_hashes():
    for row in vectors.rows("hashes.tsv"):
        assert kpart.key_hash(vectors.decode_key(row["key"]), row["hash"]) == int(row["value"], 16), row


def test_encoders():
    for row in vectors.rows("encoders.tsv"):
        if row["encoder"] in NUMBER_ENCODERS:
            encoded = NUMBER_ENCODERS[row["encoder"]](int(row["input"]))
        else:
            encoded = TEXT_ENCODERS[row["encoder"]](row["input"])
        assert encoded == vectors.decode_key(row["bytes"]), row


@pytest.mark.parametrize("row", vectors.rows("refused.tsv"), ids=lambda row: row["why"])
def test_refused(row):
    argument = row["argument"]
    value = row["value"] if argument in ("scheme", "uuid") else json.loads(row["value"])
    calls = {
        "partitions": [
            lambda n: kpart.murmur2_partition("a", n),
            lambda n: kpart.partition(None, n),
            lambda n: kpart.partition_many([], n),
            lambda n: kpart.partition_many(pa.array(["a"]), n),
            lambda n: kpart.Partitioner().partition(None, n),
        ],
        "scheme": [lambda name: kpart.partition("a", 1, name), kpart.Partitioner, kpart.client],
        "key": [lambda key: kpart.murmur2_partition(key, 1), lambda key: kpart.partition_many([key], 1)],
    }.get(argument) or [(NUMBER_ENCODERS | TEXT_ENCODERS)[argument]]
    for call in calls:
        with pytest.raises((kpart.KpartError, TypeError)):
            call(value)
