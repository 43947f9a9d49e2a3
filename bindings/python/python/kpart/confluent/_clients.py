"""Turns the scheduler's requests into confluent-kafka's calls, and their results into events.

A client takes one call at a time, and some calls block while a broker is down. So each has its own thread.
"""

import contextlib
import operator
import threading
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from confluent_kafka import (
    Consumer,
    IsolationLevel,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, OffsetSpec  # type: ignore[attr-defined]

from ._link import Fields, Link, describe

# Only the broker that is named as controller gives a topic's id, and it may be down.
TOPIC_ID_TIMEOUT_S = 1
EDGES: dict[str, Callable[[], object]] = {"start": OffsetSpec.earliest, "end": OffsetSpec.latest}


def _error(error: KafkaError | None) -> Fields | None:
    return None if error is None else {"code": error.code(), "text": error.str()}


def _error_in(failure: BaseException) -> Fields | None:
    cause = failure.args[0] if failure.args else None
    return _error(cause) if isinstance(cause, KafkaError) else {"code": -1, "text": describe(failure)}


def _plain(partitions: Iterable[TopicPartition]) -> list[Fields]:
    return [
        {"topic": p.topic, "partition": p.partition, "offset": p.offset}
        | {"metadata": _metadata(p), "error": _error(p.error)}
        for p in partitions
    ]


def _metadata(partition: TopicPartition) -> str:
    try:
        return partition.metadata or ""
    except UnicodeDecodeError as error:  # The client may have read past the end of it.
        return error.object.decode(errors="replace")


def _native(partitions: Iterable[Fields]) -> list[TopicPartition]:
    return [
        TopicPartition(p["topic"], p["partition"], p["offset"], p["metadata"], p["leader_epoch"])
        for p in partitions
    ]


class Client:
    """The loop that every client runs. Each request is performed by the method of its name."""

    def __init__(self, link: Link, config: Mapping[str, Any]) -> None:
        self._link, self._config = link, dict(config)
        self._on_commit = self._config.pop("on_commit", None)
        self._client: Any = None
        self._closed = False

    def run(self) -> None:
        while not self._closed:
            for request in self._link.requests():
                self._perform(**request)
            room, wait = self._link.scheduler.next_poll(self._link.client)
            try:
                if room and self._client is not None:
                    self._poll(room, wait)
                elif not self._closed:
                    time.sleep(wait)
            except BaseException as error:  # One of the user's callbacks raised it.
                self._link.fail(error)

    def _perform(self, kind: str, **fields: object) -> None:
        try:
            getattr(self, kind)(**fields)
        except BaseException as error:
            self._link.fail(error, "client_failed")

    def _poll(self, room: int, wait: float) -> None:
        message = self._client.poll(wait)
        if message is not None and message.error():
            self._report_error(message.error())

    def _make(self, config: dict[str, Any]) -> Any:
        return Consumer(config)

    def _report_error(self, error: KafkaError, partition: Fields | None = None) -> None:
        self._link.report("error", error=_error(error), partition=partition)

    def _on_error(self, error: KafkaError) -> None:
        self._report_error(error)
        if callback := self._config.get("error_cb"):
            callback(error)

    def _answer(self, kind: str, id: int, ask: Callable[[], Fields]) -> None:
        try:
            fields = ask()
        except Exception as failure:
            fields = {"error": _error_in(failure)}
        self._link.report(kind, id=id, **fields)

    def _disconnect(self) -> None:
        client, self._client = self._client, None
        if isinstance(client, Consumer):
            client.close()

    def connect(self, settings: list[tuple[str, str]]) -> None:
        self._disconnect()
        self._client = self._make(self._config | dict(settings) | {"error_cb": self._on_error})

    def close(self) -> None:
        self._closed = True
        self._disconnect()


class Group(Client):
    _waits = False

    def subscribe(self, topics: list[str]) -> None:
        self._client.subscribe(topics, self._on_assign, self._on_revoke, self._on_lost)

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        strategy = self._config.get("partition.assignment.strategy", "")
        cooperative = (
            "cooperative" in strategy or str(self._config.get("group.protocol")).lower() == "consumer"
        )
        # The readers fetch them. An offset spares this client from looking one up.
        unread = [TopicPartition(each.topic, each.partition, 0) for each in partitions]
        (consumer.incremental_assign if cooperative else consumer.assign)(unread)
        consumer.pause(unread)
        self._link.report("assigned", partitions=_plain(partitions))

    def _on_revoke(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._waits = True
        self._link.report("revoked", partitions=_plain(partitions))
        while self._waits:
            for request in self._link.requests():
                self._perform(**request)
                if not self._waits:
                    return
            time.sleep(self._link.scheduler.next_poll(self._link.client)[1])

    def _on_lost(self, _: Consumer, partitions: list[TopicPartition]) -> None:
        self._link.report("lost", partitions=_plain(partitions))

    def let_go(self) -> None:
        self._waits = False

    def fetch_commits(self, id: int, partitions: list[Fields], timeout_ms: int) -> None:
        asked = [TopicPartition(each["topic"], each["partition"]) for each in partitions]
        self._answer(
            "answered", id, lambda: {"partitions": _plain(self._client.committed(asked, timeout_ms / 1000))}
        )

    def commit(self, id: int, partitions: list[Fields]) -> None:
        offsets, error = _native(partitions), None
        try:
            offsets = self._client.commit(offsets=offsets, asynchronous=False)
        except KafkaException as failure:
            error = failure.args[0]
        self._link.report("answered", id=id, partitions=[] if error else _plain(offsets), error=_error(error))
        try:
            if self._on_commit is not None:  # The client calls it only for asynchronous commits.
                self._on_commit(error, offsets)
        except BaseException as failure:
            self._link.fail(failure)


class Reader(Client):
    number: Callable[[Any], int | None] | None = None
    key_function: Callable[[Any], bytes | str | None] | None = None

    def read(self, stop: list[Fields], start: list[Fields]) -> None:
        self._client.incremental_unassign(_native(stop))
        self._client.incremental_assign(_native(start))

    def _poll(self, room: int, wait: float) -> None:
        # With a timeout, consume() waits for a full batch. poll() returns with the first message.
        messages = self._client.consume(room, 0)
        if not messages and (message := self._client.poll(wait)) is not None:
            messages = [message]
        readers = self._number if self.number else None, self._key if self.key_function else None
        push, taken = self._link.scheduler.push, 0
        # Each error is reported before the records behind it go in, or a commit could pass over it.
        while taken < len(messages) and (taken := push(self._link.client, messages, taken, readers)) < len(
            messages
        ):
            failed = messages[taken]
            self._report_error(failed.error(), None if failed.partition() is None else _place_of(failed))
            taken += 1

    def _key(self, message: Any) -> bytes | None:
        key = self.key_function(message) if self.key_function else None
        if not isinstance(key, bytes | str | None):
            raise TypeError(f"key_function must return bytes, str or None, not {type(key).__name__}")
        return key.encode() if isinstance(key, str) else key

    def _number(self, message: Any) -> int:
        try:
            number = self.number and self.number(message)
            if number is not None and 0 <= operator.index(number) < 2**63:
                return number
        except Exception as error:
            self._link.report("order_unreadable", record=_place_of(message), cause=describe(error))
        return -1


def _place_of(message: Any) -> Fields:
    offset = message.offset()
    return {
        "topic": message.topic(),
        "partition": message.partition(),
        "offset": -1 if offset is None else offset,
    }


class Probe(Client):
    _questions: Sequence[threading.Thread] = ()

    def _make(self, config: dict[str, Any]) -> Any:
        return AdminClient(config)

    def _poll(self, room: int, wait: float) -> None:
        self._client.poll(0)
        time.sleep(wait)

    def _on_error(self, error: KafkaError) -> None:
        self._report_error(error)

    def _answer(self, kind: str, id: int, ask: Callable[[], Fields]) -> None:
        question = threading.Thread(
            target=super()._answer, args=(kind, id, ask), name="kpart-question", daemon=True
        )
        question.start()
        self._questions = [*filter(threading.Thread.is_alive, self._questions), question]

    def close(self) -> None:
        for question in self._questions:  # Each keeps the client running.
            question.join()
        super().close()

    def describe(self, id: int, topic: str, timeout_ms: int) -> None:
        admin = self._client

        def ask() -> Fields:
            found = admin.list_topics(topic, timeout_ms / 1000).topics[topic]
            leaders = [partition.leader for _, partition in sorted(found.partitions.items())]
            fields: Fields = {"leaders": leaders, "error": _error(found.error)}
            with contextlib.suppress(KafkaException):
                described = admin.describe_topics(
                    TopicCollection([topic]), request_timeout=TOPIC_ID_TIMEOUT_S
                )
                fields["topic_id"] = str(described[topic].result().topic_id)
            return fields

        self._answer("described", id, ask)

    def list_offsets(
        self, id: int, edge: str, committed_only: bool, partitions: list[Fields], timeout_ms: int
    ) -> None:
        admin, spec = self._client, EDGES[edge]()
        level = IsolationLevel.READ_COMMITTED if committed_only else IsolationLevel.READ_UNCOMMITTED

        def ask() -> Fields:
            asked = {TopicPartition(each["topic"], each["partition"]): spec for each in partitions}
            futures = admin.list_offsets(asked, isolation_level=level, request_timeout=timeout_ms / 1000)
            return {
                "partitions": [
                    {"topic": each.topic, "partition": each.partition}
                    | (
                        {"error": _error_in(error)}
                        if (error := f.exception())
                        else {"offset": f.result().offset}
                    )
                    for each, f in futures.items()
                ]
            }

        self._answer("answered", id, ask)
