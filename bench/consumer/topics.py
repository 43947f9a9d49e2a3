"""Writes the records that the contenders read."""

import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence

from live.broker import Cluster, unique
from live.waiting import DEADLINE_S


class Topic:
    """A topic in each cluster. A key stays in one cluster, so a plain consumer keeps its order too.

    A record's value is its number within its key and the microsecond of its sending.
    """

    def __init__(self, *clusters: Cluster, partitions: int = 1, padding: int = 0, linger_ms: int = 0) -> None:
        self.clusters, self.name = clusters, unique("bench")
        for cluster in clusters:
            cluster.create_topic(partitions, self.name)
        self.written: Counter[str] = Counter()
        self._settings = {"queue.buffering.max.messages": 0, "linger.ms": linger_ms, "partitioner": "murmur2"}
        self._producers = [cluster.producer(self._settings) for cluster in clusters]
        self._padding = {"padding": "." * padding} if padding else {}

    def send(self, key: str, timestamp_ms: int | None = None, partition: int = -1) -> float:
        """Returns the time of sending."""
        self.written[key] += 1
        number, now = self.written[key], time.time()
        self._producers[zlib.crc32(key.encode()) % len(self._producers)].produce(
            self.name,
            f"{number} {now * 1e6:.0f}",
            key,
            partition,
            headers={"seq": str(number)} | self._padding,
            timestamp=timestamp_ms or int(now * 1000),
        )
        return now

    def grow(self, partitions: int) -> None:
        """New producers see the new count at once."""
        self.flush()
        for cluster in self.clusters:
            cluster.add_partitions(self.name, partitions)
        self._producers = [cluster.producer(self._settings) for cluster in self.clusters]

    def flush(self) -> None:
        if any(producer.flush(DEADLINE_S) for producer in self._producers):
            raise TimeoutError(f"the records of {self.name} were not all acknowledged")


def backlog(keys: Sequence[str], *clusters: Cluster, partitions: int = 1) -> Topic:
    """A topic with a record for each key, stamped as if ten had come each millisecond."""
    topic = Topic(*clusters, partitions=partitions, linger_ms=50)
    first_ms = int(time.time() * 1000) - len(keys) // 10
    for index, key in enumerate(keys):
        topic.send(key, first_ms + index // 10)
    topic.flush()
    return topic


def pace(per_second: int, seconds: int) -> Iterator[int]:
    """Counts from 0 at a steady rate."""
    start = time.monotonic()
    for tick in range(per_second * seconds):
        time.sleep(max(0, start + tick / per_second - time.monotonic()))
        yield tick
