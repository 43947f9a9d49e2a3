"""Questions to a cluster about its logs and topics, asked beside the clients that read it."""

import contextlib
import threading
from collections.abc import Iterable, Iterator
from queue import Empty, SimpleQueue
from typing import TYPE_CHECKING, Any

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicPartition

from .._native import Action, check_partition_counts
from ._counts import fetch_count

if TYPE_CHECKING:
    from ._driver import Driver

REQUEST_TIMEOUT_S = 3.0
RETRY_INTERVAL_S = 0.5
RECOUNT_INTERVAL_S = 30.0
UNKNOWN = -1

NO_SUCH_TOPIC = {
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.TOPIC_EXCEPTION,
}


class Probe:
    """A client that reads no records, so that a slow answer delays none."""

    def __init__(self, driver: "Driver", cluster: int, config: dict[str, Any]) -> None:
        self.cluster = cluster
        self.queries: SimpleQueue[Action] = SimpleQueue()
        self._driver = driver
        # The cluster's reader reports the same connection errors.
        self._config = config | {"error_cb": lambda _: None, "log_level": 0}
        self._consumer: Consumer | None = None
        self._lock = threading.Lock()
        self._topics_found: set[str] = set()

    def run(self) -> None:
        scheduler = self._driver.scheduler
        try:
            while not self._driver.stopped.is_set():
                with contextlib.suppress(Empty):
                    query = self.queries.get(timeout=0.1)
                    if bounds := self.bounds(query.topic, query.partition):
                        scheduler.bounds(self.cluster, query.topic, query.partition, *bounds)
                    else:
                        while not self.queries.empty():  # One failure answers them all.
                            self.queries.get()
                        scheduler.cluster_down(self.cluster)
        finally:
            with self._lock:
                if self._consumer is not None:
                    self._consumer.close()

    def bounds(self, topic: str, partition: int) -> tuple[int, int] | None:
        with contextlib.suppress(KafkaException), self._client() as client:
            return client.get_watermark_offsets(TopicPartition(topic, partition), timeout=REQUEST_TIMEOUT_S)
        return None

    def log_ends(self, partitions: Iterable[TopicPartition]) -> dict[tuple[str, int], int]:
        """The ends that were read before the first failure."""
        ends = {}
        for each in partitions:
            if not (bounds := self.bounds(each.topic, each.partition)):
                break
            ends[each.topic, each.partition] = bounds[1]
        return ends

    def partition_count(self, topic: str) -> int:
        try:
            with self._client() as client:
                count = fetch_count(client, topic, REQUEST_TIMEOUT_S)
        except KafkaException as error:
            # A broker that has just restarted may deny a topic that it has.
            if error.args[0].code() in NO_SUCH_TOPIC and topic not in self._topics_found:
                error.add_note(f"in the cluster at {self._config.get('bootstrap.servers')}")
                raise
            return UNKNOWN
        self._topics_found.add(topic)
        return count

    @contextlib.contextmanager
    def _client(self) -> Iterator[Consumer]:
        with self._lock:
            if self._driver.stopped.is_set():
                raise KafkaException(KafkaError(KafkaError._DESTROY))
            if self._consumer is None:
                self._consumer = Consumer(self._config)
            self._consumer.poll(0)  # Its events would pile up.
            yield self._consumer


class Probes:
    def __init__(self, driver: "Driver", clusters: list[Probe]) -> None:
        self.clusters = clusters
        self._driver = driver
        self._topics = frozenset(topic for topic in driver.topics if not topic.startswith("^"))

    def check_topics(self, more: Iterable[str] = ()) -> bool:
        """Refuse a missing topic, and counts that differ. Return whether every cluster answered."""
        self._topics = self._topics.union(more)
        silent = set()
        for topic in self._topics:
            counts = []
            for probe in self.clusters:
                counts.append(UNKNOWN if probe in silent else probe.partition_count(topic))
                if counts[-1] == UNKNOWN:
                    silent.add(probe)
            check_partition_counts(topic, counts)
        return not silent

    def watch_topics(self) -> None:
        """Partitions that only another cluster gains cause no rebalance, and nobody would read them."""
        while True:
            answered = self.check_topics()
            if answered and len(self.clusters) == 1:
                return
            if self._driver.stopped.wait(RECOUNT_INTERVAL_S if answered else RETRY_INTERVAL_S):
                return
