"""confluent-kafka has no partitioner hook, so this producer sets each record's partition."""

import math
from collections.abc import Callable, Mapping
from typing import Any

import confluent_kafka

from .._native import Client, Rule
from ._counts import CountCache

UNASSIGNED = -1

_client_produce = confluent_kafka.Producer.produce


class Producer(confluent_kafka.Producer):
    """`confluent_kafka.Producer`, placing keys by any kpart scheme.

    A partition that the caller gives is respected, and unkeyed records are left to the client.
    Sending to a topic whose partition count cannot be fetched raises `KafkaException`.

    Args:
        config: The client's own configuration.
        scheme: A scheme's or a client's name.
        partition_counts: Counts to pin, by topic. These are never fetched.
        refresh_interval: Seconds between background refreshes of the other topics' counts.
        metadata_timeout: Seconds that one fetch may take. Only a topic's first send waits for it.
        on_resize: Called with the topic, the old count and the new, on the refreshing thread.
    """

    __slots__ = ("__dict__", "__weakref__", "_counts", "_place")  # Quicker to read on the send path.

    def __init__(
        self,
        config: dict[str, Any],
        *,
        scheme: str | Client = "murmur2",
        partition_counts: Mapping[str, int] | None = None,
        refresh_interval: float = 30.0,
        metadata_timeout: float = 10.0,
        on_resize: Callable[[str, int, int], object] | None = None,
    ) -> None:
        self._place = Rule(scheme).partition
        for count in (partition_counts or {}).values():
            self._place(None, count)  # Refuses a bad count now, and not at the first send.
        for name, seconds in ("refresh_interval", refresh_interval), ("metadata_timeout", metadata_timeout):
            if not 0 < seconds < math.inf:
                raise ValueError(f"{name} must be a positive number of seconds, not {seconds!r}")
        self._cache = CountCache(self, partition_counts or {}, refresh_interval, metadata_timeout, on_resize)
        self._counts = self._cache.counts
        super().__init__(config)

    def partition_count(self, topic: str) -> int:
        """Return the count that keys are placed by, fetching it if this is the topic's first use."""
        return self._cache.count(topic)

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
        if partition == UNASSIGNED:
            placed = self._place(key, self._counts.get(topic) or self._cache.count(topic))
            if placed is not None:
                partition = placed
        # The client parses positional arguments faster than keywords, which pays for this wrapper.
        if callback is None:
            callback = on_delivery
        if headers is None and timestamp == 0:
            _client_produce(self, topic, value, key, partition, callback)
        else:
            _client_produce(self, topic, value, key, partition, callback, None, timestamp, headers)

    def produce_batch(
        self,
        topic: str,
        messages: list[dict[str, Any]],
        partition: int = UNASSIGNED,
        callback: Callable[..., None] | None = None,
        on_delivery: Callable[..., None] | None = None,
    ) -> int:
        """As `confluent_kafka.Producer.produce_batch`, with partitions chosen by the scheme."""
        by_partition: dict[int, list[dict[str, Any]]] = {}
        for message in messages:
            chosen = message.get("partition", partition)
            if chosen == UNASSIGNED:
                placed = self._place(message.get("key"), self._cache.count(topic))
                chosen = UNASSIGNED if placed is None else placed
            by_partition.setdefault(chosen, []).append(message)
        # One call a partition leaves the caller's dicts as they are, for the client to mark failures in.
        send = super().produce_batch
        report = on_delivery if callback is None else callback
        return sum(send(topic, batch, chosen, report) for chosen, batch in by_partition.items())

    def close(self) -> bool:
        """Stop refreshing partition counts, then close the client."""
        self._cache.close()
        return super().close()

    def __exit__(self, exc_type: Any, exc_value: Any, exc_traceback: Any) -> bool | None:
        self._cache.close()
        return super().__exit__(exc_type, exc_value, exc_traceback)
