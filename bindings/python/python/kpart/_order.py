"""The ways in which an ordered consumer can restore a key's order."""

from collections.abc import Awaitable, Callable
from dataclasses import KW_ONLY, dataclass
from typing import Any, Literal, TypeAlias

HeaderFormat: TypeAlias = Literal["decimal", "int32", "int64"]
Late: TypeAlias = Literal["flag", "fail"] | Callable[[Any], object]


@dataclass(frozen=True)
class ByTimestamp:
    """Orders records by time. This is best effort: only sequence numbers are exact.

    An option that is None keeps the default that docs/resequencing.md gives.

    Args:
        max_disorder_ms: How long to wait for an earlier record. It adds about this much latency.
        header: A header that holds Unix milliseconds, to use instead of the record's own timestamp.
        header_format: How the header is written. The integers are big-endian.
        max_future_ms: A stamp further ahead of this machine's clock is late, and holds nothing back.
        late: "flag" a late record, "fail" on it, or a function to divert it to.
    """

    max_disorder_ms: int | None = None
    _: KW_ONLY
    header: str | None = None
    header_format: HeaderFormat | None = None
    max_future_ms: int | None = None
    late: Late = "flag"


@dataclass(frozen=True)
class BySequence:
    """Orders each key's records by a number that rises by one, such as a row's version.

    An option that is None keeps the default that docs/resequencing.md gives.

    Args:
        header: The header that holds the number.
        number: Instead of `header`, a plain function from a message to its number, or to None.
        header_format: How the header is written. The integers are big-endian.
        first_sequence: A key's first number.
        gap_timeout_ms: How long to wait for a missing number.
        lookup: Asks your sink, with the topic and the key, for the number that it needs next, or None.
        unknown_keys: Without `lookup`, whether a key first seen midway must "wait" or can "adopt".
        max_idle_keys: How many keys with nothing buffered are remembered.
        duplicates: "drop" a known repeat, or treat it as "late".
        late: "flag" a late record, "fail" on it, or a function to divert it to.
    """

    header: str | None = None
    _: KW_ONLY
    number: Callable[[Any], int | None] | None = None
    header_format: HeaderFormat | None = None
    first_sequence: int | None = None
    gap_timeout_ms: int | None = None
    lookup: Callable[[str, bytes], int | Awaitable[int | None] | None] | None = None
    unknown_keys: Literal["wait", "adopt"] | None = None
    max_idle_keys: int | None = None
    duplicates: Literal["drop", "late"] | None = None
    late: Late = "flag"

    def __post_init__(self) -> None:
        if (self.header is None) == (self.number is None):
            raise TypeError("BySequence needs either a header's name or a number function")
        if self.lookup is not None and self.unknown_keys is not None:
            raise TypeError("BySequence takes lookup or unknown_keys, not both")
