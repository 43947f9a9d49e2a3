"""Puts questions to the oracles, which `make vectors` has built. The protocol is in README.md."""

import subprocess
import sys
from functools import cache
from pathlib import Path

from runs import ORACLES

HERE = Path(__file__).resolve().parent
BUILT = HERE.parents[1] / ".tools" / "oracles"
COMMANDS = {
    "java": ["java", "-cp", f"{BUILT}/java:{BUILT}/java/*", "Oracle"],
    "python": [sys.executable, HERE / "python" / "oracle.py"],
    "go": [BUILT / "go"],
    "node": ["node", HERE / "node" / "oracle.mjs"],
}

# A key that is spread at random gives one answer this many times running with odds of 1 in 10^21.
REPEATS, REPEAT_COUNT = 8, 1000


@cache
def start(oracle):
    return subprocess.Popen(COMMANDS[oracle], stdin=subprocess.PIPE, stdout=subprocess.PIPE, encoding="utf-8")


def client_of(run):
    return run.partition("/")[0]


def ask(verb, run, *arguments):
    process = start(ORACLES[client_of(run)])
    print(verb, run, *arguments, sep="\t", file=process.stdin, flush=True)
    answer = process.stdout.readline()
    if not answer:
        sys.exit(f"the oracle stopped when asked: {verb} {run}")
    return answer.removesuffix("\n")


def wire(key):
    """A key of the vector files, as the oracles take it."""
    unit, _, repeats = key.partition("*")
    return "" if key == "empty" else unit * int(repeats or 1)


@cache
def cite(run):
    client, _, mode = run.partition("/")
    return f"{client}-{ask('version', client)}-{mode}"


def place(run, key, counts):
    """The cells of one row, for a key that the run is known to hash."""
    sent = wire(key)
    return [ask("place", run, sent, count) for count in counts]


def place_or_spread(run, key, counts):
    """The cells of one row, for a key that the run may ignore."""
    if len(set(place(run, key, [REPEAT_COUNT] * REPEATS))) > 1:
        return ["-"] * len(counts)
    return place(run, key, counts)
