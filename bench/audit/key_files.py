"""The peak memory of `moves` and `spread` on their largest usual inputs: key_files.py KPART."""

import json
import sys
import tempfile

from dumps import measure

MOVED_KEYS, GENERATED_KEYS = 2_000_000, 100_000_000


def row(work: str, command: list[str], keys: int) -> None:
    run = measure([*command, "--json"], status=0)
    assert json.loads(run.output)["keys"] == keys
    print(f"{work}: peak memory", f"{run.megabytes:.1f}", "", "", "MB", "value<=300", sep="\t", flush=True)


def main(kpart: str) -> None:
    with tempfile.NamedTemporaryFile("w") as file:
        file.writelines(f"customer-{number}\n" for number in range(MOVED_KEYS))
        file.flush()
        moves = [kpart, "moves", "--keys", file.name, "--from", "crc32:10000", "--to", "murmur2:10000"]
        row("moves --json, 2 million keys at 10,000 partitions", moves, MOVED_KEYS)
    spread = [kpart, "spread", "--generate", "sequential", "--count", str(GENERATED_KEYS), "-n", "12"]
    row("spread, 100 million generated keys, every scheme", spread, GENERATED_KEYS)


if __name__ == "__main__":
    main(sys.argv[1])
