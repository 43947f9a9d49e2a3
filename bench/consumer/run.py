"""The ordered consumers beside their peers and an earlier commit, on a real broker: run.py [WORK...]

A topic has one partition unless its row says otherwise, and every pool 16 workers. Handlers sleep. A backlog
is timed from its first handled record, which leaves out the time to join a group.
"""

import math
import random
import statistics
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from importlib.metadata import version

from figures import p99_ms, rate, row
from live.broker import ROOT, Broker, Cluster
from live.waiting import wait_until
from moves import moves
from running import BASELINE, DRIVERS, Contender, Handled, together, warm_up
from topics import Topic, backlog, pace

WORKERS = 16
PEERS = {
    "serial": "serial consumer",
    "lanes": "hashed-lane pool",
    "pyrallel": f"pyrallel-consumer {version('pyrallel-consumer')}",
    "java": "parallel-consumer 0.5.3.3 (Java)",
}
EARLIER = f"commit {BASELINE.name}"
PLAIN = "kpart without resequencing"
KEYS = [f"key-{number}" for number in range(10_000)]
PEER_LIMIT_S = 10


def drain(name: str, topic: Topic, handler_ms: int) -> list[Handled]:
    """A slow peer is stopped early, and its rate is taken over what it did."""
    with Contender(name, topic, handler_ms) as contender:
        return contender.finish(PEER_LIMIT_S if name in PEERS else math.inf)


def cold(records: list[Handled]) -> list[Handled]:
    return [record for record in records if record.key.startswith("key")]


def cold_behind_hot(broker: Cluster) -> None:
    topic = backlog(["hot"] * 8000 + KEYS[:300], broker)
    seconds = {}
    # The peers mostly sleep here, so they share the machine.
    for names in [["kpart"], list(PEERS)]:
        with together(Contender(name, topic, handler_ms=2, room=1000) for name in names) as contenders:
            for contender in contenders:
                records = contender.finish()
                seconds[contender.name] = cold(records)[-1].done_s - records[0].done_s + 0.002
    work = "300 cold keys behind 8,000 hot records, 2 ms handler, room for 1,000"
    for name, label in PEERS.items():
        row(work, seconds["kpart"], label, seconds[name], "s", "value<=1" if name == "pyrallel" else "")


def defaults(broker: Cluster) -> None:
    """What each driver gives with no options."""
    topic = backlog(["hot"] * 30_000 + KEYS[:300], broker)
    for name, driver in DRIVERS.items():
        with Contender(name, topic, handler_ms=2) as contender:
            records = handled_once(contender, lambda done: len(cold(done)) == 300)
        seconds = cold(records)[-1].done_s - records[0].done_s + 0.002
        work = f"{driver}, no options: 300 cold keys behind 30,000 hot records, 2 ms handler"
        print(work, f"{seconds:.3f}", "", "", "s", "value<=0.5", sep="\t", flush=True)
    for name, driver in DRIVERS.items():
        work = f"{driver}, no options: longest wait of a quiet partition beside 30,000 keys, 20 ms handler"
        print(work, f"{quiet_wait(broker, name):.3f}", "", "", "s", "value<=1", sep="\t", flush=True)


def handled_once(contender: Contender, enough: Callable[[list[Handled]], bool]) -> list[Handled]:
    """Looking at the records takes processor time from the contender, so the first look comes late."""
    wait_until(contender.count, f"{contender.name} to start")
    time.sleep(1)
    wait_until(lambda: enough(contender.handled()), f"{contender.name} to go on")
    return contender.handled()


def quiet_wait(broker: Cluster, name: str) -> float:
    topic = Topic(broker, partitions=2)
    for number in range(30_000):
        topic.send(f"busy-{number}", partition=0)
    topic.flush()
    with Contender(name, topic, handler_ms=20) as contender:
        wait_until(contender.count, f"{name} to start")
        for tick in pace(4, 10):
            topic.send(KEYS[tick], partition=1)
        records = handled_once(contender, lambda done: len(cold(done)) == 40)
    return max(record.done_s - record.sent_s for record in cold(records))


def against_earlier(broker: Cluster) -> None:
    rates = {ROOT: 0.0, BASELINE: 0.0}
    for folder in [*rates] * 3:
        command = ["cargo", "bench", "--locked", "--quiet", "--package", "kpart", "--bench", "scheduler"]
        rates[folder] = max(
            rates[folder], float(subprocess.check_output(command, cwd=folder).split(b"\t")[1])
        )
    row("The scheduler alone", rates[ROOT], EARLIER, rates[BASELINE], "records/s", "speedup>=0.9")
    for partitions in [1, 6]:
        topic = backlog(KEYS * 30, broker, partitions=partitions)
        for name, driver in DRIVERS.items():
            best = [0.0, 0.0]
            for baseline in [False, True] * 4:
                with Contender(name, topic, handler_ms=0, baseline=baseline) as contender:
                    best[baseline] = max(best[baseline], rate(contender.finish()))
            work = f"{driver}, empty handler" + (f", {partitions} partitions" if partitions > 1 else "")
            row(work, best[0], EARLIER, best[1], "records/s", "speedup>=0.9")


def run_hot_minute(
    broker: Cluster, on_hot: Iterable[str], on_calm: Iterable[str] = ()
) -> tuple[list[float], list[float]]:
    """400 cold records a second in two topics, and 400 of one key in the hot one, for a 5 ms handler.

    Gives each contender's cold p99, and the first one's memory after each second.
    """
    # Records are large enough that keeping the hot key's backlog would show in the memory.
    hot, calm = Topic(broker, padding=1000), Topic(broker, padding=1000)
    pairs = [*((name, hot) for name in on_hot), *((name, calm) for name in on_calm)]
    with together(Contender(name, topic, handler_ms=5, room=1000) for name, topic in pairs) as contenders:
        warm_up(contenders)
        sent_s, memory_mb = {}, []
        for tick in pace(400, 60):
            key = f"key-{tick}"
            # Taking turns gives neither topic the wait behind the other's request.
            for topic in [hot, calm] if tick % 2 else [calm, hot]:
                sent_s[key] = topic.send(key)
            hot.send("hot")
            if tick % 400 == 399:
                memory_mb.append(contenders[0].resident_mb())
        time.sleep(2)
        end_s, p99s = time.time(), []
        for contender in contenders:
            done = cold(contender.handled())
            # A record that is still waiting counts as done now, which flatters whoever is behind.
            waiting = sent_s.keys() - {record.key for record in done}
            p99s.append(p99_ms(done, [end_s - sent_s[key] for key in waiting]))
        return p99s, memory_mb


def hot_minute(broker: Cluster) -> None:
    work = "A hot key at twice one worker's rate for a minute"
    (hot, calm), memory_mb = run_hot_minute(broker, ["kpart"], ["kpart"])
    row(f"{work}: memory at the end", memory_mb[-1], "kpart after 15 s", memory_mb[14], "MB", "ratio<=1.1")
    row(f"{work}: cold p99", hot, "kpart with no hot key", calm, "ms", "ratio<=2")
    peers, _ = run_hot_minute(broker, PEERS)
    for label, p99 in zip(PEERS.values(), peers, strict=True):
        row(f"{work}: cold p99", hot, f"{label}, at least", p99, "ms")


def zipf(broker: Cluster) -> None:
    weights = [rank**-0.9 for rank in range(1, len(KEYS) + 1)]
    keys = random.Random(9).choices(KEYS, weights, k=20_000)
    topic = backlog(keys, broker)
    bound_s = 0.005 * max(len(keys) / WORKERS, *topic.written.values())
    work = "Zipf 0.9 over 10,000 keys, 5 ms handler"
    records = drain("kpart", topic, handler_ms=5)
    row(work, records[-1].done_s - records[0].done_s + 0.005, "lower bound", bound_s, "s", "ratio<=1.15")
    for name, label in PEERS.items():
        row(work, rate(records), label, rate(drain(name, topic, handler_ms=5)), "records/s")


def best_rates(names: list[str], topic: Topic) -> dict[str, float]:
    rates = dict.fromkeys(names, 0.0)
    for name in names * 5:
        rates[name] = max(rates[name], rate(drain(name, topic, handler_ms=0)))
    return rates


def empty_handler(broker: Cluster) -> None:
    topic = backlog(KEYS * 30, broker)
    rates = best_rates(["kpart", "kpart-asyncio"], topic)
    rates |= {name: rate(drain(name, topic, handler_ms=0)) for name in PEERS}
    for name, label in PEERS.items():
        target = "speedup>=5" if name == "pyrallel" else ""
        row("Empty handler, threads", rates["kpart"], label, rates[name], "records/s", target)
    peer = PEERS["pyrallel"]
    row("Empty handler, asyncio", rates["kpart-asyncio"], peer, rates["pyrallel"], "records/s", "speedup>=5")


def batches(broker: Cluster) -> None:
    for keys, target in (2000, "speedup>=2"), (5, "speedup>=1"):
        for partitions in 1, 6:
            topic = backlog(random.Random(13).choices(KEYS[:keys], k=300_000), broker, partitions=partitions)
            rates = [
                [rate(drain(name, topic, handler_ms=10)) for name in ("kpart-batch", "bulk")]
                for _ in range(3)
            ]
            ours, plain = map(statistics.median, zip(*rates, strict=True))
            work = f"Batches of 500, 10 ms a call, {keys:,} keys" + (
                ", 6 partitions" if partitions > 1 else ""
            )
            row(work, ours, "plain consume(500) loop", plain, "records/s", target)


def outage(broker: Cluster) -> None:
    """The handler fails for 10 s after its first call. A dead letter would end the contender."""
    topic = backlog(KEYS[:2000] * 10, broker)
    for name, label in ("kpart-outage", "one record a call"), ("kpart-outage-batch", "batches of 500"):
        with Contender(name, topic, handler_ms=1) as contender:
            records = contender.finish()
        began = records[0].done_s
        wait_s = next(record.done_s for record in records if record.done_s >= began + 5) - began - 10
        print(
            f"Work resumes after a 10 s outage, {label}",
            f"{wait_s:.3f}",
            "",
            "",
            "s",
            "value<=2",
            sep="\t",
            flush=True,
        )


def resequencing_throughput(*clusters: Cluster, partitions: int = 1) -> None:
    topic = backlog(KEYS * 30, *clusters, partitions=partitions)
    layout = describe(clusters) + (f", {partitions} partitions" if partitions > 1 else "")
    rates = best_rates(["kpart", "kpart-timestamp", "kpart-sequence"], topic)
    for order in ["timestamp", "sequence"]:
        work = f"Empty handler, {layout}, by {order}"
        row(work, rates[f"kpart-{order}"], PLAIN, rates["kpart"], "records/s", "speedup>=0.7")


def resequencing_latency(*clusters: Cluster) -> None:
    topic = Topic(*clusters)
    names = ["kpart", "kpart-timestamp", "kpart-sequence"]
    with together(Contender(name, topic, handler_ms=0) for name in names) as contenders:
        warm_up(contenders)
        # The first seconds and the last are not timed, so that all the timed records are in steady traffic.
        for tick in pace(1000, 15):
            topic.send(KEYS[tick % 1000] if 4000 <= tick < 14_000 else f"untimed-{tick}")
        plain, by_timestamp, by_sequence = (p99_ms(cold(contender.finish())) for contender in contenders)
    work = f"p99 latency at 1,000 records a second, {describe(clusters)}"
    row(
        f"{work}, by timestamp with 20 ms of disorder allowed", by_timestamp, PLAIN, plain, "ms", "excess<=35"
    )
    row(f"{work}, by sequence, already in order", by_sequence, PLAIN, plain, "ms", "excess<=2")


def describe(clusters: tuple[Cluster, ...]) -> str:
    return "one cluster" if len(clusters) == 1 else f"{len(clusters)} clusters"


def resequencing(broker: Cluster) -> None:
    resequencing_throughput(broker)
    resequencing_latency(broker)
    with Broker(short_pauses=True) as second:
        resequencing_throughput(broker, second)
        resequencing_throughput(broker, second, partitions=6)
        resequencing_latency(broker, second)


if __name__ == "__main__":
    every = [
        defaults,
        against_earlier,
        cold_behind_hot,
        zipf,
        empty_handler,
        batches,
        outage,
        resequencing,
        moves,
        hot_minute,
    ]
    works = {work.__name__: work for work in every}
    with Broker(short_pauses=True) as running:
        for chosen in sys.argv[1:] or works:
            works[chosen](running)
