"""confluent-kafka has no partitioner hook, so this sets `partitioner`, or each record's partition."""

import json
import math
import operator
import time
from collections.abc import Callable, Mapping
from typing import Any

import confluent_kafka
from confluent_kafka import KafkaError, KafkaException

from .._native import Client, Router, partition
from ._routing import Record, Routing, as_kafka_error

UNASSIGNED = -1
LONGEST_MS = 2**31 - 1

_PAYLOADS = (bytes, str, type(None))
_PARTITIONS = (int, type(None))
_Client = confluent_kafka.Producer
_client_produce = _Client.produce
_client_poll = _Client.poll


class Producer(confluent_kafka.Producer):
    """`confluent_kafka.Producer`, placing keys by any kpart scheme, and idempotent by default.

    A partition that the caller gives is respected, and unkeyed records are left to the client. A
    record that must wait for its topic's partition count is held, as the client holds its own.

    Args:
        config: The client's own configuration. Further keyword arguments, such as `logger`, add to it.
        scheme: A scheme's or a client's name.
        partition_counts: Counts to pin, by topic. These are never fetched.
        refresh_interval: Seconds between background refreshes of the other topics' counts.
        metadata_timeout: Seconds that one request may take, and that `partition_count` waits.
        on_resize: Called with the topic, the old count and the new, on the refreshing thread.
    """

    __slots__ = ("__dict__", "__weakref__", "_route", "_routing")  # Quicker to read on the send path.

    def __init__(
        self,
        config: dict[str, Any] | None = None,
        *,
        scheme: str | Client = "murmur2",
        partition_counts: Mapping[str, int] | None = None,
        refresh_interval: float = 30.0,
        metadata_timeout: float = 10.0,
        on_resize: Callable[[str, int, int], object] | None = None,
        **more_config: Any,
    ) -> None:
        if not hasattr(_Client, "close"):
            found = confluent_kafka.__version__
            raise RuntimeError(f"kpart's Producer needs confluent-kafka 2.13 or later, not {found}")
        config = {**(config or {}), **more_config}
        config |= config.pop("default.topic.config", {})
        for count in (partition_counts or {}).values():
            partition(None, count)  # Refuses what JSON would coerce.
        options = {
            "settings": {name: str(value) for name, value in config.items() if _is_setting(name, value)},
            "builds": True,
            "pinned": {topic: operator.index(count) for topic, count in (partition_counts or {}).items()},
            "refresh_ms": _milliseconds("refresh_interval", refresh_interval),
            "timeout_ms": _milliseconds("metadata_timeout", metadata_timeout),
        }
        self._routing = Routing(Router(scheme, json.dumps(options)), self, on_resize)
        self._route = self._routing.router.route
        self._default_callback = config.get("on_delivery")
        self._is_transactional = bool(config.get("transactional.id"))
        super().__init__(config | self._routing.setup["settings"])

    def partition_count(self, topic: str) -> int:
        """Return the count that keys are placed by, waiting for it if this is the topic's first use."""
        return self._routing.count(topic)

    def produce(
        self,
        topic: str,
        value: str | bytes | None = None,
        key: str | bytes | None = None,
        partition: int = UNASSIGNED,
        callback: Callable[..., None] | None = None,
        on_delivery: Callable[..., None] | None = None,
        timestamp: int = 0,
        headers: Any = None,
    ) -> None:
        """As `confluent_kafka.Producer.produce`, with the partition chosen by the scheme."""
        if callback is None:
            callback = on_delivery
        placed = self._route(topic, key, partition)
        if placed is None:
            record = Record(topic, value, key, callback, timestamp, headers)
            if (placed := self._routing.admit(self, record, partition)) is None:
                return
        try:
            # The client parses positional arguments faster than keywords, which pays for this wrapper.
            if headers is None and timestamp == 0:
                _client_produce(self, topic, value, key, placed, callback)
            else:
                _client_produce(self, topic, value, key, placed, callback, None, timestamp, headers)
        except KafkaException as error:
            if not self._routing.router.refused(topic, key, partition, error.args[0].code()):
                raise
            Producer.produce(self, topic, value, key, partition, callback, None, timestamp, headers)

    def produce_batch(
        self,
        topic: str,
        messages: list[dict[str, Any]],
        partition: int = UNASSIGNED,
        callback: Callable[..., None] | None = None,
        on_delivery: Callable[..., None] | None = None,
    ) -> int:
        """As `confluent_kafka.Producer.produce_batch`, with partitions chosen by the scheme."""
        report = on_delivery if callback is None else callback
        if not isinstance(messages, list) or not all(map(_fits_a_batch, messages)):
            # The client raises its own error, and sends nothing.
            return super().produce_batch(topic, messages, partition, report)
        for message in messages:
            if message.get("headers") is not None:
                Record(topic, None, None, None, headers=message["headers"]).check(self)

        def chosen(message: dict[str, Any]) -> int:
            return partition if message.get("partition") is None else int(message["partition"])

        placed = [self._route(topic, message.get("key"), chosen(message)) for message in messages]
        unsent, accepted = messages, 0
        if None not in placed:
            by_partition: dict[Any, list[dict[str, Any]]] = {}
            for message, target in zip(messages, placed, strict=True):
                by_partition.setdefault(target, []).append(message)
            # One call a partition leaves the caller's dicts as they are, for the client to mark failures in.
            unsent, refused = [], self._routing.router.refused
            for target, batch in by_partition.items():
                taken = super().produce_batch(topic, batch, target, report)
                accepted += taken
                for message in batch if taken == 0 else []:
                    if refused(topic, message.get("key"), chosen(message), message["_error"].code()):
                        del message["_error"]
                        unsent.append(message)
        for message in unsent:
            value, key, own = map(message.get, ["value", "key", "callback"])
            try:
                Producer.produce(self, topic, value, key, chosen(message), own or report)
                accepted += 1
            except (KafkaException, BufferError) as error:
                message["_error"] = as_kafka_error(error)
        return accepted

    # The rest makes held records count as the client's own.

    def __len__(self) -> int:
        return len(self._routing) + super().__len__()

    def poll(self, timeout: float = -1) -> int:
        """As `confluent_kafka.Producer.poll`."""
        routing = self._routing
        if not (routing.held or routing.failed):
            return _client_poll(self, timeout)
        left = _countdown(timeout)
        while routing.held or routing.failed:
            if served := self._report_failures() or _client_poll(self, 0):
                return served
            routing.let_work(left())
            if not left():
                return 0
        return _client_poll(self, timeout if timeout < 0 else left())

    def flush(self, timeout: float = -1) -> int:
        """As `confluent_kafka.Producer.flush`."""
        timeout = self._release_held(timeout)
        return len(self._routing) + super().flush(timeout)

    def purge(self, in_queue: bool = True, in_flight: bool = True, blocking: bool = True) -> None:
        """As `confluent_kafka.Producer.purge`."""
        if in_queue:
            self._routing.purge()
        super().purge(in_queue, in_flight, blocking)

    def commit_transaction(self, timeout: float = -1) -> None:
        """As `confluent_kafka.Producer.commit_transaction`."""
        timeout = self._release_held(timeout)
        if loss := self._routing.loss:
            raise KafkaException(KafkaError(loss.code(), loss.str(), txn_requires_abort=True))
        if self._routing.held:
            reason = "records still wait for a partition count"
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, reason, retriable=True))
        super().commit_transaction(timeout)

    def abort_transaction(self, timeout: float = -1) -> None:
        """As `confluent_kafka.Producer.abort_transaction`."""
        self._routing.purge()
        self._routing.loss = None
        self._report_failures()
        super().abort_transaction(timeout)

    def close(self) -> bool:
        """As `confluent_kafka.Producer.close`, which aborts an open transaction and delivers the rest."""
        self._stop_routing()
        return super().close()

    def __exit__(self, exc_type: Any, exc_value: Any, exc_traceback: Any) -> bool | None:
        self._stop_routing()
        return super().__exit__(exc_type, exc_value, exc_traceback)

    def _stop_routing(self) -> None:
        if self._is_transactional:
            self._routing.purge()
        self._release_held(-1)
        self._routing.close()

    def _release_held(self, timeout: float) -> float:
        """Wait until no record is held, and return what is left of the timeout."""
        left = _countdown(timeout)
        while self._routing.held:
            _client_poll(self, 0)  # Makes room in the client's queue.
            self._routing.let_work(left())
            if not left():
                break
        self._report_failures()
        return timeout if timeout < 0 else left()

    def _report_failures(self) -> int:
        reported = 0
        while failure := self._routing.take_failure():
            record, error = failure
            reported += 1
            if callback := record.callback or self._default_callback:
                key, value = (it.encode() if isinstance(it, str) else it for it in (record.key, record.value))
                callback(
                    error, confluent_kafka.Message(topic=record.topic, key=key, value=value, error=error)
                )
        return reported


def _is_setting(name: str, value: object) -> bool:
    return name != "logger" and value is not None and not callable(value)


def _milliseconds(name: str, seconds: float) -> int:
    if not 0 < seconds < math.inf:
        raise ValueError(f"{name} must be a positive number of seconds, not {seconds!r}")
    return min(math.ceil(seconds * 1000), LONGEST_MS)


def _countdown(timeout: float) -> Callable[[], float]:
    """The seconds that are left of a timeout. A negative one never ends."""
    deadline = math.inf if timeout < 0 else time.monotonic() + timeout
    return lambda: max(0.0, deadline - time.monotonic())


def _fits_a_batch(message: object) -> bool:
    return (
        isinstance(message, dict)
        and isinstance(message.get("value"), _PAYLOADS)
        and isinstance(message.get("key"), _PAYLOADS)
        and isinstance(message.get("partition"), _PARTITIONS)
        and message.get("timestamp") is None
    )
