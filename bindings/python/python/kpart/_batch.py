"""Placing many keys at once, and answering in the caller's kind of column."""

import sys
from collections.abc import Iterable
from typing import Any, Protocol, SupportsIndex, overload

from ._native import Client, partition_arrow, partition_iterable


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


@overload
def partition_many(
    keys: ArrowArray | ArrowStream, n: SupportsIndex, scheme: str | Client = "murmur2"
) -> Any: ...
@overload
def partition_many(
    keys: Iterable[str | bytes | bytearray | memoryview | None],
    n: SupportsIndex,
    scheme: str | Client = "murmur2",
) -> list[int | None]: ...
def partition_many(keys: Any, n: SupportsIndex, scheme: str | Client = "murmur2") -> Any:
    """Return each key's partition among `n`: None, or null, where the key does not decide it.

    An iterable of keys gives a list. An Arrow array or stream of strings or bytes is read in place,
    with the GIL released, and gives an int32 column: pyarrow's for pyarrow's, a Series for a Polars
    Series, and a `PartitionArray` for any other library's.
    """
    if isinstance(keys, str | bytes | bytearray | memoryview):
        raise TypeError("keys must be a collection of keys: for one key, use kpart.partition")
    if not (hasattr(keys, "__arrow_c_array__") or hasattr(keys, "__arrow_c_stream__")):
        return partition_iterable(keys, n, scheme)
    # A library that made the column is imported already, and no other needs to be.
    polars, pyarrow = sys.modules.get("polars"), sys.modules.get("pyarrow")
    if polars and isinstance(keys, polars.Series):
        if keys.dtype == polars.Object:  # Exported as the objects' addresses.
            return polars.Series(keys.name, partition_iterable(keys, n, scheme), polars.Int32)
        return polars.Series(partition_arrow(keys, n, scheme)).alias(keys.name)
    placed = partition_arrow(keys, n, scheme)
    if pyarrow and isinstance(keys, pyarrow.Array):
        return pyarrow.array(placed)
    if pyarrow and isinstance(keys, pyarrow.ChunkedArray):
        return pyarrow.chunked_array([pyarrow.array(placed)])
    return placed
