"""Partition counts, cached for the send path and refreshed beside it."""

import logging
import threading
import time
import weakref
from collections.abc import Callable, Mapping
from typing import Any, Protocol

from confluent_kafka import KafkaError, KafkaException

log = logging.getLogger("kpart")

# A topic that was just created takes a moment to reach every broker's metadata.
UNKNOWN_TOPIC_GRACE_S = 2.0
RETRY_INTERVAL_S = 0.1


class MetadataSource(Protocol):
    def list_topics(self, topic: str | None = None, timeout: float = -1) -> Any: ...


def fetch_count(client: MetadataSource, topic: str, timeout: float) -> int:
    """Ask the cluster for a topic's partition count, leaderless partitions included."""
    start = time.monotonic()
    remaining = timeout
    while True:
        try:
            found = client.list_topics(topic, timeout=remaining).topics.get(topic)
        except KafkaException as cause:
            raise _no_count(topic, cause.args[0]) from cause
        if found is not None and found.error is None and found.partitions:
            return len(found.partitions)
        error = (found and found.error) or KafkaError(KafkaError.UNKNOWN_TOPIC_OR_PART)
        patience = {
            KafkaError.LEADER_NOT_AVAILABLE: timeout,
            KafkaError.UNKNOWN_TOPIC_OR_PART: min(timeout, UNKNOWN_TOPIC_GRACE_S),
        }.get(error.code(), 0.0)
        waited = time.monotonic() - start + RETRY_INTERVAL_S
        if waited + RETRY_INTERVAL_S > patience:
            raise _no_count(topic, error)
        time.sleep(RETRY_INTERVAL_S)
        remaining = timeout - waited


def _no_count(topic: str, cause: KafkaError) -> KafkaException:
    reason = f"no partition count for the topic {topic!r}: {cause.str()}"
    return KafkaException(KafkaError(cause.code(), reason))


class CountCache:
    """Fetches a topic's count on first use, then keeps it fresh from a thread of its own."""

    def __init__(
        self,
        client: MetadataSource,
        pinned: Mapping[str, int],
        refresh_interval: float,
        timeout: float,
        on_resize: Callable[[str, int, int], object] | None,
    ) -> None:
        # The send path reads this without a lock.
        self.counts = dict(pinned)
        self._pinned = frozenset(pinned)
        self._refresh_interval = refresh_interval
        self._timeout = timeout
        self._on_resize = on_resize
        self._closed = threading.Event()
        self._lock = threading.Lock()
        self._thread: threading.Thread | None = None
        # Weak, so that a producer that is dropped without close() still goes, and its thread too.
        self._client = weakref.ref(client, lambda _, closed=self._closed: closed.set())  # type: ignore[misc]

    def count(self, topic: str) -> int:
        if topic in self.counts:
            return self.counts[topic]
        client = self._client()
        assert client is not None, "only the client calls this"
        count = fetch_count(client, topic, self._timeout)
        with self._lock:
            if self._thread is None:
                self._thread = threading.Thread(target=self._run, name="kpart-counts", daemon=True)
                self._thread.start()
            # Of two threads' first fetches only one may stand, or a resize would go unreported.
            return self.counts.setdefault(topic, count)

    def close(self) -> None:
        """Stop refreshing, and wait for a request in flight: the client must outlive it."""
        self._closed.set()
        with self._lock:
            thread = self._thread
        if thread is not None and thread is not threading.current_thread():
            thread.join()

    def _run(self) -> None:
        while not self._closed.wait(self._refresh_interval):
            for topic in self.counts.copy().keys() - self._pinned:
                self._refresh(topic)

    def _refresh(self, topic: str) -> None:
        client = self._client()
        if client is None or self._closed.is_set():
            return
        old = self.counts[topic]
        try:
            new = fetch_count(client, topic, self._timeout)
        except KafkaException as error:
            log.warning("keeping %d partitions: %s", old, error.args[0].str())
            return
        if new == old:
            return
        self.counts[topic] = new
        log.warning("the topic %r went from %d to %d partitions, so keys move", topic, old, new)
        if self._on_resize is not None:
            try:
                self._on_resize(topic, old, new)
            except Exception:
                log.exception("on_resize failed")
