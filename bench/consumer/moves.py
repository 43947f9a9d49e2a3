"""What a move costs the ordered consumers. The topic grows from 6 partitions to 10, with no option."""

import statistics
import time

import kpart
from figures import p99_ms, rate, row
from live.broker import Cluster
from running import DRIVERS, Contender, Handled, together, warm_up
from topics import Topic, backlog, pace

KEYS = [f"key-{number}" for number in range(1000)]
STAYING = {key for key in KEYS if kpart.murmur2_partition(key, 6) == kpart.murmur2_partition(key, 10)}
BACKLOG = 300_000
BEFORE = "before the move"


def median_ms(records: list[Handled]) -> float:
    return statistics.median(record.done_s - record.sent_s for record in records) * 1000


def send_steadily(topic: Topic, contenders: list[Contender], seconds: int) -> list[list[Handled]]:
    """Gives what each contender did with those records."""
    began_s = time.time()
    for tick in pace(1000, seconds):
        topic.send(KEYS[tick % len(KEYS)])
    return [[each for each in contender.finish() if each.sent_s >= began_s] for contender in contenders]


def delay(broker: Cluster) -> None:
    topic = Topic(broker, partitions=6)
    with together(Contender(name, topic, handler_ms=0) for name in DRIVERS) as contenders:
        warm_up(contenders)
        send_steadily(topic, contenders, 3)
        calm = send_steadily(topic, contenders, 10)
        topic.grow(10)
        # The groups have the new partitions once these are handled.
        send_steadily(topic, contenders, 3)
        moving = send_steadily(topic, contenders, 10)
    for driver, before, during in zip(DRIVERS.values(), calm, moving, strict=True):
        moved = [record for record in during if record.key not in STAYING]
        stayed = [record for record in during if record.key in STAYING]
        work = f"{driver}, in a move at 1,000 records a second"
        row(f"{work}: median latency of keys that move", median_ms(moved), BEFORE, median_ms(before), "ms")
        row(f"{work}: p99 latency of keys that move", p99_ms(moved), BEFORE, p99_ms(before), "ms")
        row(f"{work}: p99 latency of keys that stay", p99_ms(stayed), BEFORE, p99_ms(before), "ms")


def catch_up(topic: Topic, contender: Contender) -> float:
    with contender.frozen():
        for number in range(BACKLOG):
            topic.send(KEYS[number % len(KEYS)])
        topic.flush()
    return rate(contender.finish()[-BACKLOG:])


def throughput(broker: Cluster) -> None:
    for name, driver in DRIVERS.items():
        topic = Topic(broker, partitions=6, linger_ms=50)
        with Contender(name, topic, handler_ms=0) as contender:
            warm_up([contender])
            before = catch_up(topic, contender)
            topic.grow(10)
            send_steadily(topic, [contender], 1)
            during = catch_up(topic, contender)
        row(
            f"{driver}, in a move: a backlog of {BACKLOG:,}, empty handler",
            during,
            BEFORE,
            before,
            "records/s",
        )


def cost_with_no_move(broker: Cluster) -> None:
    topic = backlog([f"key-{number % 100_000}" for number in range(BACKLOG)], broker, partitions=6)
    best = dict.fromkeys(["kpart", "kpart-ignoring"], 0.0)
    for name in [*best] * 10:
        with Contender(name, topic, handler_ms=0) as contender:
            best[name] = max(best[name], rate(contender.finish()))
    work = "Python threads, no move, 100,000 keys, empty handler"
    row(work, best["kpart"], "on_growth=ignore", best["kpart-ignoring"], "records/s", "speedup>=0.97")


def moves(broker: Cluster) -> None:
    delay(broker)
    throughput(broker)
    cost_with_no_move(broker)
