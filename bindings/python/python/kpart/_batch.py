"""Placing many keys at once, and answering in the caller's kind of column."""

import sys
from collections.abc import Iterable
from functools import partial
from typing import Any, Protocol, SupportsIndex, overload
from uuid import UUID

from ._native import Client, PartitionArray, partition_arrow, partition_iterable


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class Expression(Protocol):
    @property
    def map_batches(self) -> Any: ...


@overload
def partition_many(
    keys: ArrowArray | ArrowStream | Expression,
    n: SupportsIndex,
    scheme: str | Client = "murmur2",
    key_type: str | None = None,
    schema_id: SupportsIndex | None = None,
) -> Any: ...
@overload
def partition_many(
    keys: Iterable[str | bytes | bytearray | memoryview | SupportsIndex | UUID | None],
    n: SupportsIndex,
    scheme: str | Client = "murmur2",
    key_type: str | None = None,
    schema_id: SupportsIndex | None = None,
) -> list[int | None]: ...
def partition_many(
    keys: Any,
    n: SupportsIndex,
    scheme: str | Client = "murmur2",
    key_type: str | None = None,
    schema_id: SupportsIndex | None = None,
) -> Any:
    """Return each key's partition among `n`: None, or null, where the key does not decide it.

    `key_type` says how the producer turns a value into bytes, such as "int64" for Java's Long.
    `schema_id` puts Schema Registry's framing before those bytes.

    An iterable of keys gives a list. An Arrow array or stream is read in place, with the GIL
    released, and gives an int32 column: pyarrow's for pyarrow's, a Series for one of Polars or
    pandas, and a `PartitionArray` for any other library's. A Polars expression gives an expression.
    """
    if isinstance(keys, str | bytes | bytearray | memoryview):
        raise TypeError("keys must be a collection of keys: for one key, use kpart.partition")
    how = n, scheme, key_type, schema_id
    # A library that made the column is imported already, and no other needs to be.
    polars, pandas, pyarrow = map(sys.modules.get, ["polars", "pandas", "pyarrow"])
    if polars and isinstance(keys, polars.Expr):
        partition_iterable([], *how)  # Refuses a bad argument now, and not when the query runs.
        place = partial(partition_many, n=n, scheme=scheme, key_type=key_type, schema_id=schema_id)
        return keys.map_batches(place, return_dtype=polars.Int32, is_elementwise=True)
    if not (hasattr(keys, "__arrow_c_array__") or hasattr(keys, "__arrow_c_stream__")):
        return partition_iterable(keys, *how)
    if polars and isinstance(keys, polars.Series):
        if keys.dtype == polars.Object:  # Exported as the objects' addresses.
            return polars.Series(keys.name, partition_iterable(keys, *how), polars.Int32)
        return polars.Series(partition_arrow(keys, *how)).alias(keys.name)
    placed = partition_arrow(keys, *how)
    if pandas and isinstance(keys, pandas.Series):
        return pandas.Series(_nullable(placed), index=keys.index, name=keys.name, copy=False)
    if pyarrow and isinstance(keys, pyarrow.Array):
        return pyarrow.array(placed)
    if pyarrow and isinstance(keys, pyarrow.ChunkedArray):
        return pyarrow.chunked_array([pyarrow.array(placed)])
    return placed


def _nullable(placed: PartitionArray) -> Any:
    # pandas has imported pyarrow to export the keys.
    return sys.modules["pandas"].Int32Dtype().__from_arrow__(sys.modules["pyarrow"].array(placed))
