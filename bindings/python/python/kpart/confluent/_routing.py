"""Takes the steps that core's router asks for, on a thread: it asks for counts, and sends held records."""

import atexit
import copy
import itertools
import json
import logging
import math
import threading
import time
import weakref
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, NamedTuple

from confluent_kafka import KafkaError, KafkaException, Producer, TopicCollection
from confluent_kafka.admin import AdminClient

from .._native import Router

log = logging.getLogger("kpart")

# librdkafka refuses a name this long, once the client has accepted every other argument.
NO_SUCH_TOPIC = "x" * 513
# How often a call that waits for held records looks at them again.
HELD_POLL_S = 0.01
# librdkafka looks for requests that have timed out once a second.
EXIT_MARGIN_S = 2


class Record(NamedTuple):
    topic: str
    value: str | bytes | None
    key: str | bytes | None
    callback: Callable[..., None] | None
    timestamp: int = 0
    headers: Any = None

    def send(self, client: Producer, partition: int) -> None:
        topic, value, key, callback, timestamp, headers = self
        Producer.produce(client, topic, value, key, partition, callback, None, timestamp, headers)

    def check(self, client: Producer) -> None:
        """Raise what the client would raise for these arguments, and send nothing."""
        try:
            self._replace(topic=NO_SUCH_TOPIC).send(client, -1)
        except KafkaException as error:
            if error.args[0].code() != KafkaError._INVALID_ARG:
                raise


class Routing:
    def __init__(
        self, router: Router, client: Producer, on_resize: Callable[[str, int, int], object] | None
    ) -> None:
        self.router = router
        self.held: dict[int, Record] = {}
        # Held records that will not be sent, until the producer has reported them.
        self.failed: deque[tuple[Record, KafkaError]] = deque()
        # The last such failure, which must keep a transaction from committing.
        self.loss: KafkaError | None = None
        self.setup = self._call("setup")
        self._on_resize = on_resize
        self._requests: dict[int, Future[int]] = {}
        self._tickets = itertools.count()
        self._lookup: AdminClient | None = None
        # Keeps `held` in step with the router.
        self._lock = threading.RLock()
        # One step at a time, because the router matches each answer to its last request.
        self._stepping = threading.RLock()
        self._woken = threading.Event()
        self._is_closed = self._is_exiting = False
        self._ask_timeout = 0.0
        # Weak, so that a producer that is dropped without close() still goes, and its thread too.
        self._client = weakref.ref(client, lambda _, woken=self._woken: woken.set())  # type: ignore[misc]
        self._thread = threading.Thread(target=self._run, name="kpart-counts", daemon=True)
        self._thread.start()
        _routings.add(self)

    def __len__(self) -> int:
        return len(self.held) + len(self.failed)

    def admit(self, client: Producer, record: Record, partition: int) -> int | None:
        """Return the partition for a record that the router did not place at once, or hold it."""
        record.check(client)
        ticket, size = next(self._tickets), len(record.key or "") + len(record.value or "")
        # The caller may change the headers before the record is sent.
        stamp, headers = record.timestamp or time.time_ns() // 1_000_000, copy.copy(record.headers)
        with self._lock:
            admission = json.loads(self.router.admit(record.topic, record.key, partition, ticket, size))
            if admission["kind"] == "hold":
                self.held[ticket] = record._replace(timestamp=stamp, headers=headers)
            self._woken.set()
        if admission["kind"] != "refuse":
            return admission.get("partition")  # type: ignore[no-any-return]
        if admission["code"] == KafkaError._QUEUE_FULL:
            raise BufferError(admission["text"])
        raise KafkaException(KafkaError(admission["code"], admission["text"]))

    def count(self, topic: str) -> int:
        if count := self._call("count", topic=topic):
            return int(count)
        ticket, answer = next(self._tickets), Future[int]()
        with self._lock:
            if self._is_closed:
                raise RuntimeError("the producer has been closed")
            self._requests[ticket] = answer
            self._call("request", topic=topic, ticket=ticket)
            self._woken.set()
        while self._caller_must_step() and not answer.done():
            self._step_for_caller()
        return answer.result()

    def let_work(self, seconds: float) -> None:
        """Give held records a moment to be sent."""
        if self._caller_must_step():
            self._step_for_caller()
        else:
            # Not in the client, since under gevent no other thread runs while that blocks.
            time.sleep(min(seconds, HELD_POLL_S))

    def take_failure(self) -> tuple[Record, KafkaError] | None:
        with self._lock:
            return self.failed.popleft() if self.failed else None

    def purge(self) -> None:
        with self._lock:
            self._call("purge")
            self._fail(list(self.held), KafkaError(KafkaError._PURGE_QUEUE))

    def close(self) -> None:
        """Stop the thread, and wait for a request in flight: the client must outlive it."""
        with self._lock:
            self._is_closed = True
            self._woken.set()
            while self._requests:
                self._requests.popitem()[1].set_exception(RuntimeError("the producer has been closed"))
        if self._thread is not threading.current_thread():
            self._thread.join()

    def begin_exit(self) -> None:
        self._is_exiting = True
        self._woken.set()

    def finish_exit(self) -> None:
        # The limit is for an on_resize that never returns.
        self._thread.join(self._ask_timeout + EXIT_MARGIN_S)

    def _caller_must_step(self) -> bool:
        """Whether the caller is on_resize, or runs during the exit, after the thread has ended."""
        has_ended = self._is_exiting and not self._thread.is_alive()
        return has_ended or threading.current_thread() is self._thread

    def _step_for_caller(self) -> None:
        with self._stepping:
            self._take_step(HELD_POLL_S)

    def _call(self, call: str, **arguments: object) -> Any:
        return json.loads(self.router.call(json.dumps({"call": call, **arguments})))

    def _run(self) -> None:
        while not (self._is_closed or self._is_exiting) and self._client() is not None:
            self._take_step()
        self._lookup = None

    def _take_step(self, longest_wait: float = math.inf) -> None:
        with self._lock:
            step = self._call("next")
            self._serve_waiting(step)
        match step:
            case {"kind": "wait", "ms": ms}:
                self._woken.wait(min(ms / 1000, longest_wait))
                self._woken.clear()
            case {"kind": "ask", "topic": topic, "lookup": lookup, "timeout_ms": timeout_ms}:
                self._ask_timeout = timeout_ms / 1000
                self._call("answer", **self._ask(topic, lookup, self._ask_timeout))
            case {"kind": "resized" | "refresh_failed" | "fail", "text": text}:
                log.warning("%s", text)
        if step["kind"] == "resized" and self._on_resize is not None:
            try:
                self._on_resize(step["topic"], step["before"], step["after"])
            except Exception:
                log.exception("on_resize failed")

    def _serve_waiting(self, step: dict[str, Any]) -> None:
        match step:
            case {"kind": "send", "ticket": ticket, "partition": partition}:
                self._send(ticket, partition)
            case {"kind": "fail", "tickets": tickets, "code": code, "text": text}:
                self._fail(tickets, KafkaError(code, text))
            case {"kind": "count", "ticket": ticket, "count": count} if ticket in self._requests:
                self._requests.pop(ticket).set_result(count)
            case {"kind": "no_count", "ticket": ticket, "code": code} if ticket in self._requests:
                self._requests.pop(ticket).set_exception(KafkaException(KafkaError(code, step["text"])))

    def _send(self, ticket: int, partition: int) -> None:
        try:
            self.held[ticket].send(self._live_client(), partition)
        except Exception as exception:
            error = as_kafka_error(exception)
            if not self._call("handed", code=error.code()):
                log.warning("a record for the topic %r was refused: %s", self.held[ticket].topic, error.str())
                self._fail([ticket], error)
        else:
            self._call("handed", code=KafkaError.NO_ERROR)
            del self.held[ticket]

    def _fail(self, tickets: list[int], error: KafkaError) -> None:
        for ticket in tickets:
            self.loss = error
            # In this order, so that a flush always finds the record in `failed` or in `held`.
            self.failed.append((self.held[ticket], error))
            del self.held[ticket]

    def _ask(self, topic: str, lookup: bool, timeout: float) -> dict[str, object]:
        try:
            if lookup:
                return self._look_up(topic, timeout)
            found = self._live_client().list_topics(topic, timeout=timeout).topics[topic]
            if found.error is None:
                return {"partitions": len(found.partitions)}
            error = found.error
        except Exception as exception:
            error = as_kafka_error(exception)
        return {"code": error.code(), "text": error.str()}

    def _look_up(self, topic: str, timeout: float) -> dict[str, object]:
        if self._lookup is None:
            self._lookup = AdminClient(self.setup["lookup"])
        self._lookup.poll(0)  # Its events would otherwise pile up.
        answers = self._lookup.describe_topics(TopicCollection([topic]), request_timeout=timeout)
        found = answers[topic].result()
        return {"partitions": len(found.partitions), "id": str(found.topic_id)}

    def _live_client(self) -> Producer:
        client = self._client()
        if client is None:
            raise RuntimeError("the producer is gone")
        return client


_routings = weakref.WeakSet[Routing]()


@atexit.register
def _end_threads() -> None:
    """Python frees no client that a daemon thread holds, and one that still runs can crash the exit."""
    routings = list(_routings)
    for routing in routings:
        routing.begin_exit()
    for routing in routings:
        routing.finish_exit()


def as_kafka_error(exception: Exception) -> KafkaError:
    if isinstance(exception, KafkaException):
        return exception.args[0]  # type: ignore[no-any-return]
    code = KafkaError._QUEUE_FULL if isinstance(exception, BufferError) else KafkaError._FAIL
    return KafkaError(code, str(exception))
