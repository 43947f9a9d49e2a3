"""Audits a kcat dump beside the jq pipeline that finds split keys, then a dump ten times the size."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

RECORDS = 1_000_000
RECORDS_PER_KEY = 4
PARTITIONS = 12
# The last record of one key in this many comes from a second writer.
STRAY_ONE_IN = 5
ROUNDS = 3
DEFAULT_CAP_MB = (256 << 20) / 1e6
PIPELINE = "jq -r '[.key,.partition]|@tsv' \"$0\" | sort -u | cut -f1 | uniq -d"


@dataclass(frozen=True)
class Run:
    seconds: float
    megabytes: float
    output: bytes


def write_dump(kpart: str, path: Path, records: int) -> None:
    keys = [f"customer-{index * 2654435761 % 10**12:012}" for index in range(records // RECORDS_PER_KEY)]

    def partitions(scheme: str) -> list[int]:
        command = [kpart, "partition", "--keys", "-", "-n", str(PARTITIONS), "--scheme", scheme]
        lines = subprocess.check_output(command, input="\n".join(keys), text=True).splitlines()
        return [int(line.partition("\t")[2]) for line in lines]

    usual, stray = partitions("murmur2"), partitions("crc32")
    offsets = [0] * PARTITIONS
    with path.open("w") as dump:
        for number in range(records):
            turn, position = divmod(number, len(keys))
            # A prime stride visits the keys in an order that no cache can guess.
            index = position * (7919, 104729, 611953, 1299709)[turn] % len(keys)
            is_stray = turn == RECORDS_PER_KEY - 1 and index % STRAY_ONE_IN == 0
            partition = stray[index] if is_stray else usual[index]
            dump.write(
                f'{{"topic":"orders","partition":{partition},"offset":{offsets[partition]},'
                f'"tstype":"create","ts":{1_790_000_000_000 + number},"broker":1,"key":"{keys[index]}",'
                f'"payload":"{{\\"order\\":{number},\\"status\\":\\"paid\\"}}"}}\n'
            )
            offsets[partition] += 1


def measure(command: list[str], status: int) -> Run:
    # A child's own peak counts the memory of the process that forked it, so GNU time stands between.
    start = time.perf_counter()
    done = subprocess.run(["time", "--quiet", "--format=%M", *command], capture_output=True)
    seconds = time.perf_counter() - start
    if done.returncode != status:
        sys.exit(f"{command[0]} exited with {done.returncode}: {done.stderr.decode()}")
    return Run(seconds, int(done.stderr.split()[-1]) * 1024 / 1e6, done.stdout)


def main(kpart: str) -> None:
    with tempfile.TemporaryDirectory(prefix="kpart-bench-") as folder:
        small, large = Path(folder, "small.jsonl"), Path(folder, "large.jsonl")
        write_dump(kpart, small, RECORDS)
        write_dump(kpart, large, 10 * RECORDS)
        # Otherwise the kernel writes two gigabytes out during the first rounds.
        os.sync()
        audit = [kpart, "audit", "-n", str(PARTITIONS), "--json"]
        pipeline = ["env", "LC_ALL=C", "bash", "-o", "pipefail", "-c", PIPELINE, str(small)]
        rounds = [
            (measure([*audit, str(small)], 1), measure(pipeline, 0), measure([*audit, str(large)], 1))
            for _ in range(ROUNDS)
        ]

    ours, theirs, tenfold = zip(*rounds, strict=True)
    split_keys = len(theirs[0].output.splitlines())
    for runs, expected, tolerance in [(ours, split_keys, 0.0), (tenfold, 10 * split_keys, 0.02)]:
        report = json.loads(runs[0].output)
        schemes = [writer["schemes"][0] for writer in report["writers"]]
        if not report["findings"]:
            sys.exit("the audit gave no finding")
        if schemes != ["murmur2", "crc32"] or abs(report["split_keys"] - expected) > tolerance * expected:
            sys.exit(f"expected {expected} split keys, but found {report['split_keys']} by {schemes}")

    seconds = [f"{min(run.seconds for run in runs):.3f}" for runs in (ours, theirs, tenfold)]
    peaks = [f"{max(run.megabytes for run in runs):.0f}" for runs in (ours, tenfold)]
    jq = subprocess.check_output(["jq", "--version"], text=True).strip()
    million, ten_million = "1 million kcat records, 250,000 keys", "10 million records, 2.5 million keys"
    for row in [
        (million, seconds[0], f"{jq}, sort, cut and uniq", seconds[1], "s", "speedup>=4"),
        (f"{million}: peak memory", peaks[0], "", "", "MB", "value<=100"),
        (ten_million, seconds[2], "kpart on a tenth of it", seconds[0], "s", "ratio<=12"),
        (f"{ten_million}: peak memory, capped", peaks[1], "", "", "MB", f"value<={DEFAULT_CAP_MB:.0f}"),
    ]:
        print(*row, sep="\t")


if __name__ == "__main__":
    main(sys.argv[1])
