"""A change of placement, for an ordered consumer to follow."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass


@dataclass(frozen=True)
class Move:
    """Makes a key's records in its new partition wait for those in its old one. See docs/moves.md.

    Args:
        old: The old scheme or client, and the old partition count, such as "crc32:6".
        new: The new scheme or client, such as "murmur2". The new count is the topic's own.
        topics: The topics that move, unless all of the consumer's do.
    """

    old: str
    new: str
    _: KW_ONLY
    topics: str | Sequence[str] = ()
