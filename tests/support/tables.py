"""Topics as Arrow tables, with the columns that Spark's Kafka source gives."""

import gzip
import json
import random
import zlib

import pyarrow
from kafka.partitioner import murmur2
from support.manual import ROOT

CASES = ROOT / "cli/tests/audit/cases"


def as_spark_has_it(case):
    """Latin-1 keeps the bytes that kcat leaves unescaped."""
    with gzip.open(CASES / f"{case}.jsonl.gz") as file:
        records = [json.loads(line.decode("latin-1")) for line in file]

    def column(field, convert=lambda it: it):
        return [None if record.get(field) is None else convert(record[field]) for record in records]

    def raw(text):
        return text.encode("latin-1")

    header = pyarrow.struct([("key", pyarrow.string()), ("value", pyarrow.binary())])
    return pyarrow.table(
        {
            "key": pyarrow.array(column("key", raw), pyarrow.binary()),
            "value": pyarrow.array(column("payload", raw), pyarrow.binary()),
            "topic": column("topic"),
            "partition": pyarrow.array(column("partition"), pyarrow.int32()),
            "offset": column("offset"),
            "timestamp": pyarrow.array(column("ts"), pyarrow.timestamp("ms", "UTC")),
            "timestampType": [0] * len(records),
            "headers": pyarrow.array(
                column("headers", lambda it: [(it[0], raw(it[1]))]), pyarrow.list_(header)
            ),
        }
    )


def many_keys(count, murmur2_share, key_bytes=0):
    """One record of each key in 12 partitions: by librdkafka's CRC32, and a share by kafka-python."""
    rng = random.Random(count)
    keys = [(b"order-%d" % number).ljust(key_bytes, b"!") for number in range(count)]
    hashes = [murmur2(key) & 0x7FFFFFFF if rng.random() < murmur2_share else zlib.crc32(key) for key in keys]
    return pyarrow.table({"key": keys, "partition": [it % 12 for it in hashes], "offset": range(count)})
