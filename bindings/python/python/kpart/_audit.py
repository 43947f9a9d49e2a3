"""The command's audit, for a dump or for Arrow data."""

import json
import os
import sys
import threading
from typing import Any, Self, SupportsIndex, TypedDict, Unpack

from ._batch import ArrowStream
from ._native import PiecewiseAudit

Source = str | os.PathLike[str] | ArrowStream
Report = dict[str, Any]


class AuditOptions(TypedDict, total=False):
    """Each stands for the option of `kpart audit` that has the same name."""

    topic: str | None
    key_type: str | None
    schema_id: SupportsIndex | None
    format: str | None
    routing: str | None
    by_header: str | None
    expect: str | None
    compacted: bool
    redact: bool
    max_memory: str | None


def audit(source: Source, partitions: SupportsIndex | None = None, **options: Unpack[AuditOptions]) -> Report:
    """Say who wrote a topic and what is wrong with it: what `kpart audit --json` prints, as a dict.

    `source` is the path of a dump, or a table of pyarrow, Polars, pandas or another Arrow library
    with the columns `key` and `partition`. Without `partitions`, the topic's count is inferred.
    """
    native = PiecewiseAudit(partitions, **options)
    _feed(native, source)
    return _finish(native)


class Audit:
    """An audit that takes a topic in pieces. It can be pickled and merged, and threads may share it.

    The pieces may come in any order, and no record may be in two of them.
    """

    # Pickles name the class, so this keeps them apart from the package's layout.
    __module__ = "kpart"

    def __init__(self, partitions: SupportsIndex | None = None, **options: Unpack[AuditOptions]) -> None:
        self._native = PiecewiseAudit(partitions, **options)
        self._lock = threading.Lock()

    def add(self, source: Source) -> Self:
        """Take in a piece, which is anything that `kpart.audit` takes. If this raises, none of it counts."""
        with self._lock:
            _feed(self._native, source)
        return self

    def merge(self, other: "Audit") -> Self:
        """Take in the records of an audit with the same options, which stays as it is."""
        if not isinstance(other, Audit):
            raise TypeError(f"an Audit merges with an Audit, not {type(other).__name__}")
        theirs = other._copy()
        with self._lock:
            self._native.merge(theirs)
        return self

    def report(self) -> Report:
        """What `kpart.audit` gives for the records so far. More can be added afterwards."""
        return _finish(self._copy())

    def __getstate__(self) -> bytes:
        with self._lock:
            return self._native.to_bytes()

    def __setstate__(self, stored: bytes) -> None:
        self._native = PiecewiseAudit.from_bytes(stored)
        self._lock = threading.Lock()

    def _copy(self) -> PiecewiseAudit:
        with self._lock:
            return self._native.copy()


def _finish(native: PiecewiseAudit) -> Report:
    report: Report = json.loads(native.finish())
    return report


def _feed(native: PiecewiseAudit, source: Any) -> None:
    if isinstance(source, str | os.PathLike):
        return native.add_file(source)
    if not hasattr(source, "__arrow_c_stream__"):
        kind = type(source).__name__
        raise TypeError(f"the records must be a path, or a table of pyarrow, Polars or pandas, not {kind}")
    # A frame converts every column for export, and one that the audit does not read may fail to.
    polars, pandas = map(sys.modules.get, ["polars", "pandas"])
    if polars and isinstance(source, polars.DataFrame):
        source = _exportable(source[:, native.columns(source.columns)], polars)
    elif pandas and isinstance(source, pandas.DataFrame):
        levels = [name for name in source.index.names if name is not None and name not in source.columns]
        source = source.reset_index(levels).reset_index(drop=True)
        source = source.iloc[:, native.columns([str(name) for name in source.columns])]
    return native.add_table(source)


def _exportable(frame: Any, polars: Any) -> Any:
    """Polars exports objects as their addresses, and its nulls with a buffer that Arrow does not allow."""
    if objects := [name for name, kind in frame.schema.items() if kind == polars.Object]:
        raise TypeError(f"the column {objects[0]!r} holds Python objects: convert it to text or bytes")
    nulls = {polars.Null: polars.Binary, polars.List(polars.Null): polars.List(polars.Binary)}
    return frame.cast({name: nulls[kind] for name, kind in frame.schema.items() if kind in nulls})
