"""The ordered consumer as its user sees it: arguments, starting and stopping."""

import asyncio
import contextlib
import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, Unpack

from confluent_kafka import TopicPartition

from .._move import Move
from .._native import Scheduler
from .._order import BySequence, ByTimestamp
from ._driver import Driver, Notice
from ._handlers import Handlers, check_plain
from ._link import Link
from ._options import Options, check_names, move_options, order_options
from ._workers import Tasks, Threads

# The kernel may give a signal to any thread. Python runs its handler only when the main thread next wakes.
SIGNAL_CHECK_S = 0.1


@dataclass(frozen=True)
class Health:
    """`healthy` is false if the consumer has ended or hangs. docs/operating.md has the states."""

    state: str
    healthy: bool
    problems: list[str]


class OrderedConsumer:
    """Handles records in parallel, and each key's one at a time and in order. Delivery is at least once.

    An option that is None keeps the default that docs/ordering.md gives.

    Args:
        config: confluent-kafka's own configuration, or one for each cluster, the home cluster first.
            A setting that would break the guarantee is refused with `KpartError`.
        topics: The topics to subscribe to.
        handler: Called with each message: on a thread or, if it is `async`, in a task. If it raises,
            the record is retried, and only its key waits. If it returns a future, or a list of them, the
            record is finished when they have succeeded. With `batch`, it gets a list of messages.
        workers: How many handlers may run at once.
        max_buffered: How many unfinished records may be in memory.
        hot_keys: A key that would fill that room is parked where it can be, and its records are read
            again later. "park" insists on that, and "pause" makes its partition wait instead.
        order: `ByTimestamp` or `BySequence`, to restore an order that the log has lost.
        move: A `Move`, to keep each key's order while the producers change their scheme.
        dead_letter: Called with the message and the last exception, once `dead_letter_after` attempts
            have failed or the handler raises `DeadLetter`. When it returns, the key goes on.
        key_function: Gives the key to order a message by, in place of its own. It needs `key_name`.
        on_assign: Called with the partitions that the group gives, before their first handler.
        on_revoke: Called with those that are given up, and whether they may have another owner already.
        on_notice: Called with each `Notice`, on a thread of the consumer's. They are logged too.
        options: The other options of docs/ordering.md.
    """

    def __init__(
        self,
        config: Mapping[str, Any] | Sequence[Mapping[str, Any]],
        topics: str | Iterable[str],
        handler: Callable[[Any], object],
        workers: int = 16,
        max_buffered: int = 10_000,
        hot_keys: Literal["auto", "park", "pause"] = "auto",
        order: ByTimestamp | BySequence | None = None,
        *,
        move: Move | None = None,
        dead_letter: Callable[[Any, BaseException], object] | None = None,
        key_function: Callable[[Any], bytes | str | None] | None = None,
        on_assign: Callable[[list[TopicPartition]], object] | None = None,
        on_revoke: Callable[[list[TopicPartition], bool], object] | None = None,
        on_notice: Callable[[Notice], object] | None = None,
        **options: Unpack[Options],
    ) -> None:
        check_names(options)
        configs = [config] if isinstance(config, Mapping) else list(config)
        if not all(isinstance(each, Mapping) for each in configs):
            raise TypeError("config must be a dict, or a list of dicts for several clusters")
        if not configs:
            raise ValueError("config is an empty list: it needs a dict for each cluster")
        names = [topics] if isinstance(topics, str) else list(topics)
        if not names or not all(isinstance(name, str) and name for name in names):
            raise ValueError(f"topics must be one or more names, not {topics!r}")
        if not isinstance(order, ByTimestamp | BySequence | None):
            raise TypeError(f"order must be a kpart.ByTimestamp, a kpart.BySequence or None, not {order!r}")
        if options.get("dead_letter_after") and dead_letter is None:
            raise TypeError("dead_letter_after must be given together with a dead_letter function")

        number, lookup = (order.number, order.lookup) if isinstance(order, BySequence) else (None, None)
        for name, function in ("number", number), ("key_function", key_function), ("on_notice", on_notice):
            check_plain(name, function)
        self._handlers = Handlers(
            handler,
            dead_letter=dead_letter,
            late=order.late if order and callable(order.late) else None,
            lookup=lookup,
            on_assign=on_assign,
            on_revoke=on_revoke,
        )
        values = order_options(order) | {
            **options,
            **move_options(move),
            "workers": workers,
            "max_buffered": max_buffered,
            "hot_keys": hot_keys,
            "has_dead_letter": dead_letter is not None,
            "has_key_function": key_function is not None,
            "has_hooks": on_assign is not None or on_revoke is not None,
            "can_cancel": self._handlers.is_async,
        }
        given = [(name, str(value)) for name, value in values.items() if value is not None]
        self._scheduler = Scheduler(given, names, [_texts_of(each) for each in configs])
        self._link = Link(self._scheduler)
        self._driver = Driver(self._link, [_flat(each) for each in configs], number, key_function, on_notice)
        self._started = threading.Lock()

    def run(self) -> None:
        """Consume until `stop()`, or raise what ended it: a `ConsumerError`, or a callback's own exception.

        A consumer runs once.

        Ctrl-C stops it as `stop()` does, and is then raised. A second one does not wait.
        """
        if self._handlers.is_async:
            if _in_event_loop():
                raise RuntimeError("inside an event loop, use `await consumer.run_async()`")
            return asyncio.run(self.run_async())
        self._claim()
        ended = threading.Event()
        try:
            # All the work is on other threads, so that an interrupt cannot land in the middle of any.
            self._driver.start(Threads(self._link, self._handlers, None), ended.set)
            _wait_for(ended)
        except BaseException:
            self.stop()
            if self._driver.started:
                _wait_for(ended)
            raise
        if self._driver.failure is not None:
            raise self._driver.failure

    async def run_async(self) -> None:
        """As `run`, in the running event loop. Cancelling it stops the consumer as `stop()` does."""
        self._claim()
        loop = asyncio.get_running_loop()
        ended: asyncio.Future[None] = loop.create_future()

        def on_end() -> None:
            with contextlib.suppress(RuntimeError):  # After a second interrupt, the loop is closed.
                loop.call_soon_threadsafe(ended.set_result, None)

        pool = Tasks if self._handlers.is_async else Threads
        self._driver.start(pool(self._link, self._handlers, loop), on_end)
        try:
            await _wait_for_future(ended)
        except asyncio.CancelledError:
            self.stop()
            await _wait_for_future(ended)
            raise
        if self._driver.failure is not None:
            raise self._driver.failure

    def stop(self) -> None:
        """Start no more handlers. `run` returns once the running ones have finished and are committed.

        It does not wait. Any thread, handler or signal handler may call it, even before `run`.
        """
        self._link.report("stop")

    def pause(self, partitions: Iterable[TopicPartition] | None = None) -> None:
        """Start no more handlers, of these partitions or of any, until `resume`. It stays in its group."""
        self._link.report("pause", partitions=_named(partitions))

    def resume(self, partitions: Iterable[TopicPartition] | None = None) -> None:
        """Take back `pause`, for these partitions or for all."""
        self._link.report("resume", partitions=_named(partitions))

    def attempt(self, message: Any) -> int:
        """How many calls a message that is being handled has been in, with this one."""
        return self._scheduler.standing(message)[0]

    def is_late(self, message: Any) -> bool:
        """Whether a message that is being handled came too late to be put in order."""
        return self._scheduler.standing(message)[1]

    def stats(self) -> dict[str, Any]:
        """Return the counters, each partition's offsets, and the hot and stuck keys."""
        stats: dict[str, Any] = json.loads(self._scheduler.stats())
        return stats

    def health(self) -> Health:
        """Return what the consumer is doing, and whether it is alive. It is for a liveness probe."""
        return Health(**json.loads(self._scheduler.health()))

    def _claim(self) -> None:
        if not self._started.acquire(blocking=False):
            raise RuntimeError("an OrderedConsumer runs once: make another")


def _wait_for(ended: threading.Event) -> None:
    while not ended.is_set():
        ended.wait(SIGNAL_CHECK_S)


async def _wait_for_future(ended: asyncio.Future[None]) -> None:
    while not ended.done():
        await asyncio.wait([ended], timeout=SIGNAL_CHECK_S)


def _named(partitions: Iterable[TopicPartition] | None) -> list[dict[str, object]] | None:
    if partitions is None:
        return None
    return [{"topic": each.topic, "partition": each.partition} for each in partitions]


def _flat(config: Mapping[str, Any]) -> dict[str, Any]:
    """Flattens `default.topic.config`, whose settings would otherwise override kpart's."""
    settings = {**config.get("default.topic.config", {}), **config}
    settings.pop("default.topic.config", None)
    return settings


def _texts_of(config: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, str(value)) for name, value in _flat(config).items() if isinstance(value, str | int | float)
    ]


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
