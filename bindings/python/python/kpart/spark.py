"""The audit and the placement of keys, on Spark's executors. They need `kpart[spark]` too."""

import json
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import chain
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
_SUMMARIES = "summary binary"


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
    stored = empty.to_bytes()
    summaries = records.mapInArrow(partial(_summarize, stored), _SUMMARIES)
    fewer = summaries.repartition(_MERGERS, functions.spark_partition_id()).mapInArrow(_reduce, _SUMMARIES)
    rows = fewer.repartition(1).mapInArrow(_report, "report string").collect()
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


def _summarize(empty: bytes, batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    rest = iter(batches)
    if (first := next(rest, None)) is not None:
        audit = PiecewiseAudit.from_bytes(empty)
        audit.add_table(pyarrow.RecordBatchReader.from_batches(first.schema, chain([first], rest)))
        yield pyarrow.record_batch({"summary": [audit.to_bytes()]})


def _reduce(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    if merged := _merged(batches):
        yield pyarrow.record_batch({"summary": [merged.to_bytes()]})


def _report(batches: Iterable[pyarrow.RecordBatch]) -> Iterator[pyarrow.RecordBatch]:
    if merged := _merged(batches):
        yield pyarrow.record_batch({"report": [merged.finish()]})


def _merged(batches: Iterable[pyarrow.RecordBatch]) -> PiecewiseAudit | None:
    audits = (PiecewiseAudit.from_bytes(summary.as_py()) for batch in batches for summary in batch["summary"])
    if merged := next(audits, None):
        for other in audits:
            merged.merge(other)
    return merged
