"""Scans 400 topics beside an audit of each, then times how soon a watch of them tells of a second scheme."""

import json
import subprocess
import sys
import time

from live.auditing import KEYS, write
from live.broker import Broker
from live.many_topics import FAULTS, TOPICS, fill
from live.waiting import wait_until
from live.watching import Watch, watching

from dumps import DEFAULT_CAP_MB, measure

RECORDS = 10_000
MOST_PARTITIONS = 12
TRIALS = 5
FLOOD = 1_000_000
AUDIT_EACH = 'for topic in "${@:2}"; do "$0" audit -b "$1" -t "$topic" --json; done; true'


def scan(kpart: str, broker: Broker) -> None:
    run = measure([kpart, "scan", "-b", broker.address, "--json"], 1)
    topics = json.loads(run.output)["topics"]
    flagged = {it["topic"] for it in topics if it["state"] not in ["healthy", "inconclusive"]}
    if (flagged, len(topics)) != (set(FAULTS), TOPICS):
        sys.exit(f"the scan flagged {flagged} of {len(topics)} topics")
    each = measure(["bash", "-c", AUDIT_EACH, kpart, broker.address, *(it["topic"] for it in topics)], 0)
    work = f"Scan {TOPICS} topics"
    print(
        work,
        f"{run.seconds:.1f}",
        "kpart audit on each in turn",
        f"{each.seconds:.1f}",
        "s",
        "value<=60",
        sep="\t",
    )
    cap = f"value<={DEFAULT_CAP_MB:.0f}"
    print(f"{work}: peak memory", f"{run.megabytes:.0f}", "", "", "MB", cap, sep="\t")


def delay(watch: Watch, broker: Broker, topic: str) -> float:
    """From the hundredth record's acknowledgement until the watch has named both its writer and a fault."""
    write(broker, topic, KEYS[:100])
    start = time.perf_counter()
    watch.expect("fault", topic)
    if "crc32" not in watch.expect("writer", topic)["writer"]["schemes"]:
        sys.exit(f"the watch named another writer of {topic}")
    return time.perf_counter() - start


def flood(watch: Watch, broker: Broker, topic: str, millions: range) -> float:
    """Every record has a new key. Returns the watch's peak memory after the last."""
    for million in millions:
        lines = b"".join(b"customer-%d:%0100d\n" % (million * FLOOD + it, it) for it in range(FLOOD))
        subprocess.run(["kcat", "-P", "-K:", "-b", broker.address, "-t", topic], input=lines, check=True)
    wait_until(lambda: watch.metric("records_total", topic=topic) == [millions.stop * FLOOD], "every record")
    return watch.megabytes()


def watch(kpart: str, broker: Broker, java_topics: list[str]) -> None:
    busy = broker.create_topic(MOST_PARTITIONS)
    with watching(kpart, ["-b", broker.address, "--window=5s"]) as running:
        running.expect("watching")
        delays = {"": max(delay(running, broker, java_topics.pop()) for _ in range(TRIALS))}
        restarted = []
        for _ in range(TRIALS):
            broker.restart()
            restarted.append(delay(running, broker, java_topics.pop()))
        delays[", straight after a broker's restart"] = max(restarted)
        early, late = (flood(running, broker, busy, millions) for millions in [range(2), range(2, 20)])
    work = f"Watch {TOPICS} topics"
    for case, seconds in delays.items():
        print(f"{work}: tell of a second scheme{case}", f"{seconds:.1f}", "", "", "s", "value<=10", sep="\t")
    memory = f"{work}: peak memory after 20 million new keys", f"{late:.0f}"
    print(*memory, "kpart after a tenth of them", f"{early:.0f}", "MB", "ratio<=1.25", sep="\t")


def main(kpart: str) -> None:
    with Broker() as broker:
        healthy = fill(broker, RECORDS, MOST_PARTITIONS)
        scan(kpart, broker)
        watch(kpart, broker, [name for name, scheme in healthy.items() if scheme == "murmur2"])


if __name__ == "__main__":
    main(sys.argv[1])
