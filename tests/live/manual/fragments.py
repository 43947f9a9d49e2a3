"""Runs the consumer pages' Python fragments in this process, on the test broker."""

import contextlib
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from confluent_kafka import Message
from kpart.confluent import OrderedConsumer
from live.broker import Cluster, unique
from live.waiting import DEADLINE_S, wait_until
from support.manual import example


class Reader:
    """Stands for the manual's reader, who has a topic "orders" and has pasted a page's first lines."""

    def __init__(self, broker: Cluster, partitions: int = 1) -> None:
        self.broker = broker
        self.orders = broker.create_topic(partitions)
        # Text in the manual, and what it becomes here.
        self.renamed = {"localhost:9092": broker.address, "billing": unique("group"), "orders": self.orders}
        self.names: dict[str, Any] = {}
        self.paste("consumer-setup")

    def code(self, name: str) -> str:
        code = example(name)
        for theirs, ours in self.renamed.items():
            code = code.replace(f'"{theirs}"', f'"{ours}"')
        assert "localhost" not in code, f"{name} names a broker that is not the test's"
        return code

    def paste(self, name: str, **given: object) -> None:
        self.names |= given
        exec(self.code(name), self.names)

    def send(self, records: Iterable[dict[str, Any]], topic: str = "", broker: Cluster | None = None) -> None:
        """Each record is the keyword arguments of `produce`."""
        producer = (broker or self.broker).producer()
        for record in records:
            producer.produce(topic or self.orders, **record)
        assert producer.flush(DEADLINE_S) == 0

    def make_consumer(self, handler: Callable[[Message], object], **options: Any) -> OrderedConsumer:
        self.names["consumer"] = OrderedConsumer(self.names["config"], [self.orders], handler, **options)
        return self.names["consumer"]

    @contextlib.contextmanager
    def running(self, name: str = "", **given: object) -> Iterator[OrderedConsumer]:
        """Runs the block that ends in `consumer.run()`, or else the consumer that is there, and stops it."""
        with ThreadPoolExecutor() as pool:
            self._run = pool.submit(
                lambda: self.paste(name, **given) if name else self.names["consumer"].run()
            )
            self.wait(lambda: "consumer" in self.names, "the consumer")
            try:
                yield self.names["consumer"]
            finally:
                self.names["consumer"].stop()
            self._run.result()

    def wait(self, condition: Callable[[], object], what: str) -> None:
        """Fails at once, with the consumer's own error, if that has ended."""
        wait_until(lambda: self._run.done() or condition(), what)
        assert not self._run.done(), self._run.result()

    def wait_until_finished(self, count: int) -> None:
        def finished() -> int:
            stats = self.names["consumer"].stats()
            return stats["done"] + stats["dead_lettered"]

        self.wait(lambda: finished() >= count, f"{count} records")

    def run(self, name: str, count: int, **given: object) -> OrderedConsumer:
        with self.running(name, **given) as consumer:
            self.wait_until_finished(count)
        return consumer


class Calls:
    """A slow handler that notes each group's values, and how many calls ran at once."""

    def __init__(self, group_of: Callable[[Message], object] = Message.key) -> None:
        self.values: dict[object, list[int]] = defaultdict(list)
        self.most_at_once = self.most_in_a_group = 0
        self._group_of, self._running, self._lock = group_of, [], threading.Lock()

    def __call__(self, message: Message) -> None:
        self.note(self._group_of(message), message.value())

    def note(self, group: object, value: bytes) -> None:
        with self._lock:
            self._running.append(group)
            self.most_at_once = max(self.most_at_once, len(self._running))
            self.most_in_a_group = max(self.most_in_a_group, self._running.count(group))
        time.sleep(0.02)
        with self._lock:
            self._running.remove(group)
            self.values[group].append(int(value))


def numbered(keys: int, each: int) -> list[dict[str, Any]]:
    return [{"key": b"%d" % key, "value": str(number)} for number in range(each) for key in range(keys)]
