"""Each producer wrapper beside its own from an earlier commit: run.py BASELINE GO_PROGRAM.

A contender takes BROKERS TOPIC SCHEME RECORDS. For each line of input it sends that many records with
distinct keys and 100-byte values, waits for them, and prints the seconds that this took.
"""

import os
import subprocess
import sys
from pathlib import Path

from live.broker import ROOT, Cluster, shared_broker

HERE = Path(__file__).resolve().parent
PARTITIONS, RECORDS, ROUNDS = 12, 20_000, 200
# librdkafka has the first itself, and kpart places by the second.
SCHEMES = ["murmur2", "kafkajs-legacy"]


def commands(tree: Path, go: Path) -> dict[str, list[str]]:
    extension = f"extension={tree}/target/php/kpart.so"
    stand_in = f"auto_prepend_file={tree}/bindings/php/tests/bootstrap.php"
    return {
        "Python": ["env", f"PYTHONPATH={tree}/python", sys.executable, f"{HERE}/contender.py"],
        "Go": [str(go)],
        "Node": ["env", f"KPART_TREE={tree}", "node", f"{ROOT}/bench/node/producer.mjs"],
        "PHP": ["php", "-d", extension, "-d", stand_in, f"{HERE}/contender.php"],
    }


def compare(broker: Cluster, scheme: str, *programs: list[str]) -> list[float]:
    topics = [broker.create_topic(PARTITIONS) for _ in programs]
    running = [
        subprocess.Popen([*program, broker.address, topic, scheme, str(RECORDS)], stdin=-1, stdout=-1)
        for program, topic in zip(programs, topics, strict=True)
    ]

    def seconds(process: subprocess.Popen[bytes]) -> float:
        assert process.stdin and process.stdout
        os.write(process.stdin.fileno(), b"\n")
        return float(process.stdout.readline())

    # Totals, because with a broker on the same cores the best round is luck. They take turns to go first,
    # and the first rounds warm up.
    rounds = [[seconds(it) for it in running[::way]][::way] for way in [1, -1] * (3 + ROUNDS // 2)][6:]
    for process in running:
        process.communicate()
    assert broker.end_offsets(topics[0]) == broker.end_offsets(topics[1])
    broker.admin.delete_topics(topics)[topics[0]].result()
    return [RECORDS * ROUNDS / sum(times) for times in zip(*rounds, strict=True)]


def main(baseline: Path, go: Path) -> None:
    now, before = commands(ROOT, go), commands(baseline, baseline / "go-producer")
    with shared_broker() as broker:
        for language in now:
            for scheme in SCHEMES:
                ours, theirs = compare(broker, scheme, now[language], before[language])
                row = f"{language}, {scheme}", f"{ours:.0f}", f"kpart {baseline.name}", f"{theirs:.0f}"
                print(*row, "records/s", "speedup>=1", sep="\t", flush=True)


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
