"""The Python binding beside its peers: run.py LIBKPART [WORK...]. See ../README.md for the rows."""

import array
import ctypes
import random
import statistics
import struct
import sys
import time
import timeit
import uuid
from collections.abc import Callable
from functools import partial
from importlib.metadata import version

import confluent_kafka
import kafka.partitioner
import kpart
import kpart.confluent
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
from live.broker import shared_broker
from live.waiting import DEADLINE_S

PARTITIONS = 12
CONFLUENT = f"confluent-kafka {version('confluent-kafka')}"


def row(work: str, figure: float, peer: str, peer_figure: float, unit: str, target: str = "") -> None:
    print(work, f"{figure:.2f}", peer, f"{peer_figure:.2f}", unit, target, sep="\t", flush=True)


def minima(rounds: int, *measures: Callable[[], float]) -> list[float]:
    return [
        min(times)
        for times in zip(*([measure() for measure in measures] for _ in range(rounds)), strict=True)
    ]


def uuids(count: int) -> list[bytes]:
    source = random.Random(1)
    return [str(uuid.UUID(int=source.getrandbits(128))).encode() for _ in range(count)]


def one_call() -> None:
    def ns_per_call(statement: str, function: object, key: bytes, calls: int) -> Callable[[], float]:
        names = {"function": function, "given": key}
        timer = timeit.Timer("\n".join([statement] * 10), "f, key = function, given", globals=names)
        return lambda: timer.timeit(calls // 10) / calls * 1e9

    for key in b"customer-042", *uuids(1):
        expected = confluent_kafka.murmur2(key, PARTITIONS)
        assert kpart.murmur2_partition(key, PARTITIONS) == expected
        assert (kafka.partitioner.murmur2(key) & 0x7FFFFFFF) % PARTITIONS == expected
        ours, confluent, pure = minima(
            300,
            ns_per_call(f"f(key, {PARTITIONS})", kpart.murmur2_partition, key, 10_000),
            ns_per_call(f"f(key, {PARTITIONS})", confluent_kafka.murmur2, key, 10_000),
            ns_per_call(f"(f(key) & 0x7FFFFFFF) % {PARTITIONS}", kafka.partitioner.murmur2, key, 200),
        )
        work = f"One call, {len(key)} bytes"
        row(
            work,
            ours,
            f"confluent_kafka.murmur2 {version('confluent-kafka')}",
            confluent,
            "ns",
            "speedup>=1.4",
        )
        row(work, ours, f"kafka-python {version('kafka-python')}", pure, "ns", "speedup>=40")


def columns() -> None:
    library = ctypes.CDLL(sys.argv[1])
    pointer, size, int32 = ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int32
    library.kpart_partition_many.argtypes = [int32, pointer, size, pointer, size, int32, pointer]
    scheme = library.kpart_scheme_from_name(b"murmur2")
    source, count = random.Random(2), 1_000_000
    mixed = [source.randbytes(20).hex()[: source.randint(4, 40)].encode() for _ in range(count)]
    for name, keys in ("UUIDs", uuids(count)), ("keys of 4 to 40 bytes", mixed):
        column = pa.array(keys, pa.string())
        series = pl.Series(column)
        _, offsets, data = column.buffers()
        out = array.array("i", bytes(4 * count))
        arguments = scheme, data.address, data.size, offsets.address, count, PARTITIONS, out.buffer_info()[0]
        calls = [
            lambda arguments=arguments: library.kpart_partition_many(*arguments),
            lambda column=column: kpart.partition_many(column, PARTITIONS),
            lambda series=series: kpart.partition_many(series, PARTITIONS),
        ]
        status, from_pyarrow, from_polars = (call() for call in calls)
        assert status >= 0
        assert from_pyarrow.to_pylist() == from_polars.to_list() == out.tolist()
        assert out.tolist() == [confluent_kafka.murmur2(key, PARTITIONS) for key in keys]
        c, *ours = minima(
            60, *(lambda call=call: timeit.timeit(call, number=1) / count * 1e9 for call in calls)
        )
        for package, figure in zip(["pyarrow", "polars"], ours, strict=True):
            work = f"A {package} {version(package)} column of 1M {name}"
            row(work, figure, "the C API's batch", c, "ns/key", "ratio<=1.2")


def integer_columns() -> None:
    count = 5_000_000
    ids = np.random.default_rng(3).integers(-(2**63), 2**63, count)
    in_polars, in_pandas = pl.DataFrame({"id": ids}), pd.DataFrame({"id": ids})

    def by_polars(place: Callable[[pl.Series], pl.Series]) -> pl.Series:
        return in_polars.with_columns(partition=place(in_polars["id"]))["partition"]

    def by_pandas(place: Callable[[pd.Series], object]) -> pd.Series:
        in_pandas["partition"] = place(in_pandas["id"])
        return in_pandas["partition"]

    for name, schema_id in ("bare", None), ("framed", 7):

        def each(column: pl.Series | pd.Series, schema_id: int | None = schema_id) -> list[int | None]:
            return [
                kpart.partition(id_, PARTITIONS, "murmur2", "int64", schema_id) for id_ in column.to_list()
            ]

        at_once = partial(kpart.partition_many, n=PARTITIONS, key_type="int64", schema_id=schema_id)
        frame = b"" if schema_id is None else struct.pack(">bi", 0, schema_id)
        expected = [
            confluent_kafka.murmur2(frame + struct.pack(">q", id_), PARTITIONS) for id_ in ids.tolist()
        ]
        for package, assign, looped in (
            ("polars", by_polars, lambda column, each=each: pl.Series(each(column), dtype=pl.Int32)),
            ("pandas", by_pandas, each),
        ):
            calls = [partial(assign, at_once), partial(assign, looped)]
            assert [call().to_list() for call in calls] == [expected, expected]
            ours, loop = minima(5, *(partial(timeit.timeit, call, number=1) for call in calls))
            work = f"5M int64 keys, {name}, placed and assigned in {package} {version(package)}"
            row(
                work,
                ours / count * 1e9,
                "kpart.partition in a loop",
                loop / count * 1e9,
                "ns/key",
                "speedup>=20",
            )


def producer() -> None:
    keys, value = uuids(50_000), bytes(100)

    def seconds(client: confluent_kafka.Producer, topic: str) -> float:
        start = time.perf_counter()
        for key in keys:
            client.produce(topic, key=key, value=value)
        assert client.flush(DEADLINE_S) == 0
        return time.perf_counter() - start

    with shared_broker() as broker:
        config = broker.config | {"partitioner": "murmur2_random"}
        with kpart.confluent.Producer(broker.config) as adapted, confluent_kafka.Producer(config) as plain:
            topics = [broker.create_topic(PARTITIONS) for _ in range(2)]
            rounds = [(seconds(adapted, topics[0]), seconds(plain, topics[1])) for _ in range(100)]
        assert broker.end_offsets(topics[0]) == broker.end_offsets(topics[1])
    # Means, because with a broker on the same cores the best round is luck.
    ours, theirs = map(statistics.mean, zip(*rounds, strict=True))
    work = "Producing 100-byte records to a real broker, with the adapter"
    row(work, len(keys) / ours, f"{CONFLUENT} without it", len(keys) / theirs, "records/s", "speedup>=0.9")


if __name__ == "__main__":
    works = {work.__name__: work for work in [one_call, columns, integer_columns, producer]}
    for chosen in sys.argv[2:] or works:
        works[chosen]()
