"""The ordered consumer as its user sees it: arguments, starting and stopping."""

import asyncio
import contextlib
import dataclasses
import json
import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, Literal

from .._native import Scheduler
from .._order import BySequence, ByTimestamp
from ._driver import Driver, Notice
from ._link import Link
from ._workers import Handlers, Tasks, Threads, check_plain


class OrderedConsumer:
    """Handles records in parallel, and each key's one at a time and in order. Delivery is at least once.

    An option that is None keeps the default that docs/ordering.md gives.

    Args:
        config: confluent-kafka's own configuration, or one for each cluster, the home cluster first.
            A setting that would break the guarantee is refused with `KpartError`.
        topics: The topics to subscribe to.
        handler: Called with each message: on a thread or, if it is `async`, in a task. If it raises,
            the record is retried, and only its key waits. A future that it returns is waited for.
        workers: How many handlers may run at once.
        max_buffered: How many unfinished records may be in memory.
        hot_keys: A key that would fill that room is parked where it can be, and its records are read
            again later. "park" insists on that, and "pause" makes its partition wait instead.
        order: `ByTimestamp` or `BySequence`, to restore an order that the log has lost.
        dead_letter: Called with the message and the last exception, once `dead_letter_after` attempts
            have failed. When it returns, the key goes on.
        on_notice: Called with each `Notice`, on a thread of the consumer's. They are logged too.
        cluster_down: With several clusters, "wait" for one that is down, or "continue" without it.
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
        dead_letter: Callable[[Any, BaseException], object] | None = None,
        dead_letter_after: int | None = None,
        on_notice: Callable[[Notice], object] | None = None,
        cluster_down: Literal["wait", "continue"] | None = None,
        max_buffered_bytes: int | None = None,
        max_per_key: int | None = None,
        retry_backoff_ms: int | None = None,
        retry_backoff_max_ms: int | None = None,
        commit_interval_ms: int | None = None,
        drain_timeout_ms: int | None = None,
        stuck_after_ms: int | None = None,
        metadata_bytes: int | None = None,
    ) -> None:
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
        if (dead_letter is None) == bool(dead_letter_after):
            raise TypeError("dead_letter and a dead_letter_after of 1 or more must be given together")

        number, lookup = (order.number, order.lookup) if isinstance(order, BySequence) else (None, None)
        check_plain("number", number)
        check_plain("on_notice", on_notice)
        divert = order.late if order and callable(order.late) else None
        self._handlers = Handlers(handler, dead_letter, divert, lookup)

        options = _order_options(order) | {
            "workers": workers,
            "max_buffered": max_buffered,
            "hot_keys": hot_keys,
            "dead_letter_after": dead_letter_after,
            "cluster_down": cluster_down,
            "max_buffered_bytes": max_buffered_bytes,
            "max_per_key": max_per_key,
            "retry_backoff_ms": retry_backoff_ms,
            "retry_backoff_max_ms": retry_backoff_max_ms,
            "commit_interval_ms": commit_interval_ms,
            "drain_timeout_ms": drain_timeout_ms,
            "stuck_after_ms": stuck_after_ms,
            "metadata_bytes": metadata_bytes,
        }
        given = [(name, str(value)) for name, value in options.items() if value is not None]
        self._scheduler = Scheduler(given, names, [_texts_of(each) for each in configs])
        self._link = Link(self._scheduler)
        self._driver = Driver(self._link, [_flat(each) for each in configs], number, on_notice)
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
            ended.wait()
        except BaseException:
            self.stop()
            if self._driver.started:
                ended.wait()
            raise
        if self._driver.failure is not None:
            raise self._driver.failure

    async def run_async(self) -> None:
        """As `run`, in the running event loop. Cancelling it stops the consumer as `stop()` does."""
        self._claim()
        loop, ended = asyncio.get_running_loop(), asyncio.Event()

        def on_end() -> None:
            with contextlib.suppress(RuntimeError):  # After a second interrupt, the loop is closed.
                loop.call_soon_threadsafe(ended.set)

        pool = Tasks if self._handlers.is_async else Threads
        self._driver.start(pool(self._link, self._handlers, loop), on_end)
        try:
            await ended.wait()
        except asyncio.CancelledError:
            self.stop()
            await ended.wait()
            raise
        if self._driver.failure is not None:
            raise self._driver.failure

    def stop(self) -> None:
        """Start no more handlers. `run` returns once the running ones have finished and are committed.

        It does not wait. Any thread, handler or signal handler may call it, even before `run`.
        """
        self._link.report("stop")

    def is_late(self, message: Any) -> bool:
        """Whether a message that is being handled came too late to be put in order."""
        return self._scheduler.is_late(message)

    def stats(self) -> dict[str, Any]:
        """Return the counters, each partition's offsets, and the hot and stuck keys."""
        stats: dict[str, Any] = json.loads(self._scheduler.stats())
        return stats

    def _claim(self) -> None:
        if not self._started.acquire(blocking=False):
            raise RuntimeError("an OrderedConsumer runs once: make another")


def _flat(config: Mapping[str, Any]) -> dict[str, Any]:
    """Nested, a topic's settings would win over those that kpart lays on top."""
    settings = {**config.get("default.topic.config", {}), **config}
    settings.pop("default.topic.config", None)
    return settings


def _texts_of(config: Mapping[str, Any]) -> list[tuple[str, str]]:
    return [
        (name, str(value)) for name, value in _flat(config).items() if isinstance(value, str | int | float)
    ]


def _order_options(order: ByTimestamp | BySequence | None) -> dict[str, object]:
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


def _in_event_loop() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True
