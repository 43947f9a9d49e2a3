"""The audit and the placement of keys, on Spark's executors. They need `kpart[spark]` too."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain, groupby
from typing import SupportsIndex, Unpack

import pyarrow
from pyspark.sql import Column, DataFrame, functions
from pyspark.sql.types import IntegerType

from ._audit import AuditOptions, Report
from ._batch import partition_many
from ._native import Client, PiecewiseAudit

__all__ = ["audit", "partition"]

# This many tasks merge the summaries of all others, so that no one task takes thousands of them.
_MERGERS = 16
# A summary travels in slices, because a few rows of its whole size would fill an executor's default heap.
_SLICE_BYTES = 256 << 10
_SLICES = "start long, slice binary"


def audit(
    dataframe: DataFrame, partitions: SupportsIndex | None = None, **options: Unpack[AuditOptions]
) -> Report:
    """What `kpart.audit` gives, for a frame with the columns of Spark's Kafka source.

    The executors read the records and merge their summaries. Only the report reaches the driver.
    """
    if dataframe.isStreaming:
        raise TypeError("a stream has no end to audit: read the topic with spark.read")
    empty = PiecewiseAudit(partitions, **options)
    names = [dataframe.columns[at] for at in empty.columns(dataframe.columns)]
    records = dataframe.select(["`" + name.replace("`", "``") + "`" for name in names])
    summaries = records.mapInArrow(partial(_summarize, empty.to_bytes()), _SLICES)
    fewer = _gathered(summaries, _MERGERS).mapInArrow(_reduce, _SLICES)
    rows = _gathered(fewer, 1).mapInArrow(_report, "report string").collect()
    report: Report = json.loads(rows[0].report if rows else empty.finish())
    return report


def partition(
    keys: Column | str,
    n: SupportsIndex,
    scheme: str | Client = "murmur2",
    key_type: str | None = None,
    schema_id: SupportsIndex | None = None,
) -> Column:
    """A column with each key's partition among `n`, and null where the key does not decide it.

    The other arguments are those of `kpart.partition_many`.
    """
    place = partial(partition_many, n=n, scheme=scheme, key_type=key_type, schema_id=schema_id)
    place([])  # Refuses a bad argument now, and not when the query runs.

    def kpart_partition(batch: pyarrow.Array) -> pyarrow.Array:
        return place(batch)

    # PySpark documents this name, but its type information leaves it out.
    placed: Column = functions.arrow_udf(kpart_partition, IntegerType())(keys)  # type: ignore[attr-defined]
    return placed


def _gathered(slices: DataFrame, tasks: int) -> DataFrame:
    """Each summary's slices are together, and in order."""
    sourced = slices.withColumn("source", functions.spark_partition_id())
    return sourced.repartition(tasks, "source").sortWithinPartitions("source", "start")


def _summarize(empty: bytes, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    rest = iter(batches)
    if (first := next(rest, None)) is not None:
        audit = PiecewiseAudit.from_bytes(empty)
        audit.add_table(pyarrow.RecordBatchReader.from_batches(first.schema, chain([first], rest)))
        yield from _sliced(audit)


def _reduce(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    if merged := _merged(batches):
        yield from _sliced(merged)


def _report(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    if merged := _merged(batches):
        yield pyarrow.record_batch({"report": [merged.finish()]})


def _sliced(audit: PiecewiseAudit) -> Iterator[pyarrow.RecordBatch]:
    stored = audit.to_bytes()
    for start in range(0, len(stored), _SLICE_BYTES):
        yield pyarrow.record_batch({"start": [start], "slice": [stored[start : start + _SLICE_BYTES]]})


def _merged(batches: Iterable[pyarrow.RecordBatch]) -> PiecewiseAudit | None:
    rows = (row for batch in batches for row in batch.to_pylist())
    summaries = (b"".join(row["slice"] for row in own) for _, own in groupby(rows, lambda row: row["source"]))
    audits = map(PiecewiseAudit.from_bytes, summaries)
    if merged := next(audits, None):
        for other in audits:
            merged.merge(other)
    return merged
