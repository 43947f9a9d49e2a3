"""The ordered consumer's options, as core takes them."""

import dataclasses
from collections.abc import Mapping
from typing import Literal, TypedDict

from .._move import Move
from .._order import BySequence, ByTimestamp


class Options(TypedDict, total=False):
    """Core has the options' defaults and checks their values. docs/ordering.md explains each."""

    batch: int | None
    max_buffered_bytes: int | None
    max_per_key: int | None
    retry_backoff_ms: int | None
    retry_backoff_max_ms: int | None
    dead_letter_after: int | None
    poison_wait_ms: int | None
    handler_timeout_ms: int | None
    commit_interval_ms: int | None
    drain_timeout_ms: int | None
    stuck_after_ms: int | None
    metadata_bytes: int | None
    order_by: Literal["key", "partition"] | None
    key_header: str | None
    key_name: str | None
    across_topics: bool | None
    cluster_down: Literal["wait", "continue"] | None
    move_grace_ms: int | None
    on_growth: Literal["keep_order", "ignore"] | None
    growth_wait_ms: int | None


def check_names(options: Mapping[str, object]) -> None:
    for name in options.keys() - Options.__optional_keys__:
        raise TypeError(f"OrderedConsumer got an unexpected keyword argument {name!r}")


def order_options(order: ByTimestamp | BySequence | None) -> dict[str, object]:
    """The fields of `order` have the names of core's options, but for those that Python acts on."""
    if order is None:
        return {}
    options = {field.name: getattr(order, field.name) for field in dataclasses.fields(order)}
    options.pop("number", None)
    if options.pop("lookup", None) is not None:
        options["unknown_keys"] = "lookup"
    if callable(order.late):
        options["late"] = "divert"
    elif order.late not in ("flag", "fail"):
        raise ValueError(f'late must be "flag", "fail" or a function to divert to, not {order.late!r}')
    return options | {"order": "timestamp" if isinstance(order, ByTimestamp) else "sequence"}


def move_options(move: Move | None) -> dict[str, object]:
    if move is None:
        return {}
    if not isinstance(move, Move):
        raise TypeError(f"move must be a kpart.Move or None, not {move!r}")
    topics = move.topics if isinstance(move.topics, str) else ",".join(move.topics)
    return {"move_from": move.old, "move_to": move.new, "move_topics": topics}
