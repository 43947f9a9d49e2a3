"""The clients that read records. Each runs on one thread: it polls, and performs its actions in between."""

import contextlib
import logging
import operator
import threading
import time
from abc import ABC, abstractmethod
from collections import deque
from typing import TYPE_CHECKING, Any, TypeAlias

from confluent_kafka import OFFSET_STORED, Consumer, KafkaError, KafkaException, TopicPartition

from .._native import Action
from ._commits import Commits
from ._probes import REQUEST_TIMEOUT_S, RETRY_INTERVAL_S, UNKNOWN

if TYPE_CHECKING:
    from ._driver import Driver

log = logging.getLogger("kpart")

Partition: TypeAlias = tuple[str, int]

MAX_BATCH = 1000
# Nothing interrupts a poll, so this is how long an action may wait.
POLL_S = 0.01
# How often a reader that is out of room, or that waits for handlers, looks again.
RECHECK_S = 0.002

# After these the client would wait for ever, or skip records.
FATAL_ERRORS = {
    KafkaError.GROUP_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError._AUTO_OFFSET_RESET,
    KafkaError._BAD_COMPRESSION,
    KafkaError._BAD_MSG,
    KafkaError._NOT_IMPLEMENTED,
}


class Reader(ABC):
    def __init__(self, driver: "Driver", cluster: int, config: dict[str, Any]) -> None:
        self.cluster = cluster
        self._driver, self._scheduler, self._config = driver, driver.scheduler, config
        self._actions: deque[Action] = deque()
        # One a partition, read after a poll: librdkafka takes stale records out of a batch by itself,
        # but goes on filling it after a rebalance callback.
        self._epochs: dict[Partition, int] = {}

    def send(self, action: Action) -> None:
        self._actions.append(action)

    def _read(self, consumer: Consumer) -> None:
        try:
            while not self._driver.stopped.is_set():
                self._act(consumer)
                self._poll(consumer)
                self._driver.serve()
        except BaseException as error:
            self._driver.fail(error)
            # Work that finishes meanwhile can still be committed.
            while not self._driver.stopped.wait(POLL_S):
                self._act(consumer)

    def _poll(self, consumer: Consumer) -> None:
        room = min(self._room(), MAX_BATCH)
        if room == 0:
            time.sleep(RECHECK_S)
            return
        # With a timeout, consume() waits for a full batch. poll() returns with the first record.
        began = self._scheduler.now()
        events = consumer.consume(room, 0)
        self._deliver(events)
        if len(events) < room:
            self._drained(began)
        if events:
            return
        self._driver.serve()
        if not self._actions and (event := consumer.poll(min(self._scheduler.timeout(), POLL_S))) is not None:
            self._deliver([event])

    def _deliver(self, events: list[Any]) -> None:
        taken = 0
        # Each error is judged before the records behind it go in, or a commit could pass over it.
        while taken < len(events) and (taken := self._push(events, taken)) < len(events):
            self._handle_error(events[taken])
            taken += 1

    def _handle_error(self, event: Any) -> None:
        error = event.error()
        if error.fatal() or error.code() in FATAL_ERRORS:
            raise KafkaException(error)
        log.warning("cluster %d: %s", self.cluster, error.str())

    @abstractmethod
    def _room(self) -> int: ...

    @abstractmethod
    def _act(self, consumer: Consumer) -> None: ...

    @abstractmethod
    def _push(self, events: list[Any], start: int) -> int:
        """Give the scheduler the events from `start` up to an error, and return where that is."""

    @abstractmethod
    def _drained(self, poll_began: int) -> None: ...


class Rereader(Reader):
    """Reads parked keys' records again. It connects when the first key is parked."""

    def __init__(self, driver: "Driver", cluster: int, config: dict[str, Any]) -> None:
        super().__init__(driver, cluster, config)
        self._wanted = threading.Event()

    def send(self, action: Action) -> None:
        super().send(action)
        self._wanted.set()

    def run(self) -> None:
        while not self._driver.stopped.is_set():
            if self._wanted.wait(0.1):
                with contextlib.closing(Consumer(self._config)) as consumer:
                    self._read(consumer)

    def _room(self) -> int:
        # With no partition, a poll only serves the client's callbacks.
        return self._scheduler.reread_room() if self._epochs else 1

    def _act(self, consumer: Consumer) -> None:
        while self._actions:
            action = self._actions.popleft()
            partition = action.topic, action.partition
            if self._epochs.pop(partition, None) is not None:
                consumer.incremental_unassign([TopicPartition(*partition)])
            if action.kind == "reread":
                consumer.incremental_assign([TopicPartition(*partition, action.offset)])
                self._epochs[partition] = action.id

    def _push(self, events: list[Any], start: int) -> int:
        return self._scheduler.refill(events, start, self._epochs)

    def _drained(self, poll_began: int) -> None:
        pass

    def _handle_error(self, event: Any) -> None:
        if event.error().code() not in (KafkaError._AUTO_OFFSET_RESET, KafkaError.OFFSET_OUT_OF_RANGE):
            return super()._handle_error(event)
        # The log's bounds show the scheduler what retention has deleted.
        partition = event.topic(), event.partition()
        if bounds := self._driver.probes.clusters[0].bounds(*partition):
            self._scheduler.bounds(0, *partition, *bounds)


class ClusterReader(Reader):
    """Reads the partitions that the scheduler names, and commits."""

    def __init__(self, driver: "Driver", cluster: int, config: dict[str, Any]) -> None:
        super().__init__(driver, cluster, config)
        self._commits = Commits(self._scheduler, config.get("on_commit"))
        self._seeks: dict[Partition, Action] = {}

    def send(self, action: Action) -> None:
        if action.kind == "commit":
            self._commits.add(action)
        else:
            super().send(action)

    def run(self) -> None:
        callbacks = {"error_cb": self._on_error, "on_commit": self._commits.on_reply}
        with contextlib.closing(Consumer(self._config | callbacks)) as consumer:
            self._read(consumer)

    def _on_error(self, error: KafkaError) -> None:
        if error.code() == KafkaError._ALL_BROKERS_DOWN:
            self._scheduler.cluster_down(self.cluster)
        if callback := self._config.get("error_cb"):
            callback(error)

    def _room(self) -> int:
        # The clusters poll at the same time, and share the room.
        return -(-self._scheduler.room(self.cluster) // len(self._driver.probes.clusters))

    def _act(self, consumer: Consumer) -> None:
        while self._actions:
            self._perform(consumer, self._actions.popleft())
        for seek in list(self._seeks.values()):
            self._try_seek(consumer, seek)
        self._commits.send(consumer, wait=self._scheduler.stopping or self._scheduler.revoking() > 0)

    def _perform(self, consumer: Consumer, action: Action) -> None:
        partition = action.topic, action.partition
        match action.kind:
            case "pause":
                consumer.pause([TopicPartition(*partition)])
            case "resume":
                consumer.resume([TopicPartition(*partition)])
            case "seek":
                self._seeks[partition] = action
                self._try_seek(consumer, action)
            case "assign":
                self._assign(consumer, action)
            case "unassign":
                self._seeks.pop(partition, None)
                self._unassign(consumer, action)

    def _assign(self, consumer: Consumer, action: Action) -> None:
        start = OFFSET_STORED if action.offset == UNKNOWN else action.offset
        consumer.incremental_assign([TopicPartition(action.topic, action.partition, start)])
        self._epochs[action.topic, action.partition] = action.id

    def _unassign(self, consumer: Consumer, action: Action) -> None:
        consumer.incremental_unassign([TopicPartition(action.topic, action.partition)])

    def _try_seek(self, consumer: Consumer, action: Action) -> None:
        partition = action.topic, action.partition
        # The client refuses until it has begun to fetch. Till then, the old epoch keeps records out.
        with contextlib.suppress(KafkaException):
            if action.id > self._epochs.get(partition, 0):
                consumer.seek(TopicPartition(*partition, action.offset))
                self._epochs[partition] = action.id
            del self._seeks[partition]

    def _push(self, events: list[Any], start: int) -> int:
        number = self._number if self._driver.number else None
        return self._scheduler.push(self.cluster, events, start, self._epochs, number)

    def _drained(self, poll_began: int) -> None:
        self._scheduler.drained(self.cluster, poll_began)

    def _number(self, message: Any) -> int:
        try:
            number = self._driver.number and self._driver.number(message)
            if number is not None and 0 <= operator.index(number) < 2**63:
                return number
        except Exception:
            place = message.topic(), message.partition(), message.offset()
            log.exception("number failed on %s [%d] at offset %d, which counts as late", *place)
        return UNKNOWN


class GroupReader(ClusterReader):
    """Reads the home cluster, as a member of the group."""

    def send(self, action: Action) -> None:
        if action.kind == "assign":  # It comes inside a poll, which may go on to return its records.
            self._epochs[action.topic, action.partition] = action.id
        super().send(action)

    def _assign(self, consumer: Consumer, action: Action) -> None:
        pass

    def _unassign(self, consumer: Consumer, action: Action) -> None:
        pass

    def _read(self, consumer: Consumer) -> None:
        consumer.subscribe(self._driver.topics, self._on_assign, self._on_revoke, self._on_lost)
        super()._read(consumer)

    def _on_assign(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        while partitions and not self._scheduler.stopping:
            try:
                return self._take_over(consumer, partitions)
            except KafkaException as failure:
                error = failure.args[0]
                if error.fatal() or error.code() in FATAL_ERRORS:
                    raise
                log.warning("cannot start on the new partitions yet: %s", error.str())
                time.sleep(RETRY_INTERVAL_S)

    def _take_over(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        probes = self._driver.probes
        if len(probes.clusters) > 1:
            probes.check_topics(each.topic for each in partitions)
        stored = consumer.committed(partitions, timeout=REQUEST_TIMEOUT_S)
        for each in stored:
            if each.error:
                raise KafkaException(each.error)
        with_metadata = [each for each in stored if _metadata(each)]
        ends = [probe.log_ends(with_metadata) for probe in probes.clusters]
        if len(ends[0]) < len(with_metadata):
            raise KafkaException(KafkaError(KafkaError._TIMED_OUT, "the ends of their logs are unknown"))
        # Left to itself the client would ask for the offsets again, and might be told others.
        (consumer.incremental_assign if self._is_cooperative() else consumer.assign)(stored)
        for each in stored:
            log_ends = [found.get((each.topic, each.partition), UNKNOWN) for found in ends]
            self._scheduler.assign(each.topic, each.partition, each.offset, _metadata(each), log_ends)
        self._driver.serve()

    def _is_cooperative(self) -> bool:
        protocol, strategy = (
            self._config.get(name) for name in ("group.protocol", "partition.assignment.strategy")
        )
        return str(protocol).lower() == "consumer" or "cooperative" in str(strategy)

    def _on_revoke(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for each in partitions:
            self._scheduler.revoke(each.topic, each.partition)
        # Pauses and seeks wait for the poll to end, since the client's position is not current inside it.
        while not self._driver.stopped.is_set():
            self._driver.serve()
            self._commits.send(consumer, wait=True)
            if not self._scheduler.revoking():
                break
            time.sleep(RECHECK_S)
        self._give_up(partitions)

    def _on_lost(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        for each in partitions:
            self._scheduler.lose(each.topic, each.partition)
        self._give_up(partitions)

    def _give_up(self, partitions: list[TopicPartition]) -> None:
        self._driver.serve()
        self._commits.forget({(each.topic, each.partition) for each in partitions})


def _metadata(stored: TopicPartition) -> str:
    try:
        return stored.metadata or ""
    except UnicodeDecodeError:  # Another program's.
        return ""
