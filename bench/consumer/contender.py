"""One consumer under test: contender.py NAME BROKERS TOPIC GROUP HANDLER_MS ROOM

BROKERS has an address for each cluster, separated by spaces.
It prints "KEY VALUE MICROSECONDS" for each record that it has handled, and runs until it is killed.
"""

import asyncio
import collections
import math
import queue
import sys
import threading
import time
import zlib
from collections.abc import Iterator
from typing import Any, NoReturn

from confluent_kafka import Consumer, Message

WORKERS = 16
BATCH = 500

name, brokers, topic, group = sys.argv[1:5]
handler_s, room = int(sys.argv[5]) / 1000, int(sys.argv[6])
config: dict[str, Any] = {
    "bootstrap.servers": brokers,
    "group.id": group,
    "auto.offset.reset": "earliest",
    # By default librdkafka rests for a second once it has fetched 100,000 records ahead.
    "fetch.queue.backoff.ms": 10,
}
handled: collections.deque[tuple[Any, Any, int]] = collections.deque()


def handle(message: Message) -> None:
    if handler_s:
        time.sleep(handler_s)
    handled.append((message.key(), message.value(), time.time_ns()))


def handle_batch(batch: list[Message]) -> None:
    time.sleep(handler_s)
    now = time.time_ns()
    handled.extend([(message.key(), message.value(), now) for message in batch])


async def handle_async(message: Message) -> None:
    if handler_s:
        await asyncio.sleep(handler_s)
    handled.append((message.key(), message.value(), time.time_ns()))


def report() -> NoReturn:
    while True:
        time.sleep(0.1)
        records = [handled.popleft() for _ in range(len(handled))]
        sys.stdout.buffer.write(
            b"".join(b"%b %b %d\n" % (key, value, ns // 1000) for key, value, ns in records)
        )
        sys.stdout.buffer.flush()


def messages() -> Iterator[Message]:
    consumer = Consumer(config)
    consumer.subscribe([topic])
    while True:
        if (message := consumer.poll(1)) is not None:
            yield message


def serial() -> None:
    for message in messages():
        handle(message)


def bulk() -> NoReturn:
    consumer = Consumer(config)
    consumer.subscribe([topic])
    while True:
        if batch := consumer.consume(BATCH, 0.1):
            handle_batch(batch)


def lanes() -> None:
    def work(lane: queue.Queue[Message]) -> NoReturn:
        while True:
            handle(lane.get())

    queues: list[queue.Queue[Message]] = [queue.Queue(room // WORKERS) for _ in range(WORKERS)]
    for lane in queues:
        threading.Thread(target=work, args=[lane], daemon=True).start()
    for message in messages():
        queues[zlib.crc32(message.key() or b"") % WORKERS].put(message)


async def pyrallel() -> None:
    from pyrallel_consumer.config import KafkaConfig
    from pyrallel_consumer.consumer import PyrallelConsumer

    # It has no worker count for async handlers, only a limit on records in flight.
    workers = asyncio.Semaphore(WORKERS)

    async def work(item: Any) -> None:
        if handler_s:
            async with workers:
                await asyncio.sleep(handler_s)
        handled.append((item.key, item.payload, time.time_ns()))

    settings = KafkaConfig(BOOTSTRAP_SERVERS=brokers, CONSUMER_GROUP=group, dlq_enabled=False)
    settings.parallel_consumer.execution.max_in_flight = room
    consumer = PyrallelConsumer(settings, work, topic)
    await consumer.start()
    await consumer.wait_closed()


def ordered(variant: str) -> None:
    import kpart
    from kpart.confluent import OrderedConsumer

    orders: dict[str, kpart.ByTimestamp | kpart.BySequence] = {
        "timestamp": kpart.ByTimestamp(max_disorder_ms=20),
        "sequence": kpart.BySequence(header="seq"),
    }
    if variant == "batch":
        OrderedConsumer(config, [topic], handle_batch, batch=BATCH).run()
    OrderedConsumer(
        [config | {"bootstrap.servers": address} for address in brokers.split()],
        [topic],
        handle_async if variant == "asyncio" else handle,
        workers=WORKERS,
        max_buffered=room,
        order=orders.get(variant),
        **({"on_growth": "ignore"} if variant == "ignoring" else {}),
    ).run()


def through_an_outage(batch: int | None) -> None:
    from kpart.confluent import OrderedConsumer

    first = threading.Lock()
    down_until = [math.inf]

    def store(given: Any) -> None:
        if first.acquire(blocking=False):
            handle_batch(given if batch else [given])
            down_until[0] = time.time() + 10
        elif time.time() < down_until[0]:
            raise ConnectionError("the sink is down")
        else:
            handle_batch(given if batch else [given])

    def give_up(*_: object) -> None:
        sys.exit("a good record was dead-lettered")

    OrderedConsumer(config, [topic], store, batch=batch, dead_letter=give_up, dead_letter_after=5).run()


threading.Thread(target=report, daemon=True).start()
match name.partition("-"):
    case "kpart", _, "outage" | "outage-batch" as variant:
        through_an_outage(BATCH if variant.endswith("batch") else None)
    case "kpart", _, variant:
        ordered(variant)
    case "pyrallel", _, _:
        asyncio.run(pyrallel())
    case _:
        {"serial": serial, "bulk": bulk, "lanes": lanes}[name]()
