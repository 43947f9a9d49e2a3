"""Copies a topic beside `kcat -C | kcat -P`, then a topic ten times the size."""

import json
import subprocess
import sys

from live.broker import Cluster, shared_broker

from dumps import Run, measure

RECORDS = 1_000_000
KEYS = 250_000
VALUE_BYTES = 100
SOURCE_PARTITIONS, PARTITIONS = 6, 10
ROUNDS = 3
JAVA = "-Xpartitioner=murmur2_random"
PIPE = 'kcat -C -e -q -K: -b "$0" -t "$1" $3 | kcat -P -K: -b "$0" -t "$2" $4'
# By default, librdkafka pauses for up to a second whenever its queue is full, and at the end.
TUNED_READER = "-Xqueued.min.messages=10000000 -Xqueued.max.messages.kbytes=2000000 -Xfetch.wait.max.ms=10"


def fill(broker: Cluster, records: int) -> str:
    """librdkafka's scheme writes every fourth stretch, and Java's the others."""
    topic = broker.create_topic(SOURCE_PARTITIONS)
    for turn in range(records // KEYS):
        lines = (b"customer-%012d:%0*d\n" % (key, VALUE_BYTES, turn * KEYS + key) for key in range(KEYS))
        scheme = [] if turn % 4 == 3 else [JAVA]
        command = ["kcat", "-P", "-K:", "-b", broker.address, "-t", topic, *scheme]
        subprocess.run(command, input=b"".join(lines), check=True)
    return topic


def delete(broker: Cluster, topic: str) -> None:
    broker.admin.delete_topics([topic])[topic].result()


def copy(kpart: str, broker: Cluster, source: str, records: int) -> Run:
    destination = broker.create_topic(PARTITIONS)
    command = [kpart, "copy", "-b", broker.address, "-t", source, "--to", destination, "--json"]
    run = measure(command, 0)
    check = json.loads(run.output)["check"]
    if not check["exact"] or check["matched"] != records:
        sys.exit(f"expected an exact copy of {records} records, but got {check}")
    delete(broker, destination)
    return run


def pipe(broker: Cluster, source: str, reader: str) -> Run:
    destination = broker.create_topic(PARTITIONS)
    arguments = [broker.address, source, destination, reader, JAVA]
    run = measure(["bash", "-o", "pipefail", "-c", PIPE, *arguments], 0)
    if (written := sum(broker.end_offsets(destination).values())) != RECORDS:
        sys.exit(f"kcat wrote {written} of {RECORDS} records")
    delete(broker, destination)
    return run


def main(kpart: str) -> None:
    with shared_broker() as broker:
        small = fill(broker, RECORDS)
        rounds = [
            (copy(kpart, broker, small, RECORDS), pipe(broker, small, ""), pipe(broker, small, TUNED_READER))
            for _ in range(ROUNDS)
        ]
        large = fill(broker, 10 * RECORDS)
        tenfold = copy(kpart, broker, large, 10 * RECORDS)
        for topic in [small, large]:
            delete(broker, topic)

    ours, default, tuned = (
        f"{RECORDS / min(run.seconds for run in runs):.0f}" for runs in zip(*rounds, strict=True)
    )
    peak = f"{max(runs[0].megabytes for runs in rounds):.0f}"
    version = subprocess.check_output(["kcat", "-V"], text=True).split("Version ")[1].split()[0]
    peer, tenth = f"kcat {version} piped into kcat", "kpart on a tenth of it"
    million, ten_million = "Copy and check 1 million records", "Copy and check 10 million records"
    for row in [
        (million, ours, peer, default, "records/s", "speedup>=1"),
        (million, ours, f"{peer}, with a queue for the whole topic", tuned, "records/s", ""),
        (ten_million, f"{10 * RECORDS / tenfold.seconds:.0f}", tenth, ours, "records/s", "speedup>=0.8"),
        (f"{ten_million}: peak memory", f"{tenfold.megabytes:.0f}", tenth, peak, "MB", "ratio<=1.25"),
    ]:
        print(*row, sep="\t")


if __name__ == "__main__":
    main(sys.argv[1])
