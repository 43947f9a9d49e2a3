"""Starts a contender, and reads back what it handled and when."""

import contextlib
import math
import mmap
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Self

from live.broker import ROOT, TOOLS, unique
from live.waiting import wait_until
from topics import Topic

BUILT = TOOLS / "bench-consumer"
JAVA = ["java", f"--class-path={BUILT}/classes:{BUILT}/libs/*", "Contender"]
PYTHON = [sys.executable, str(Path(__file__).with_name("contender.py"))]
BASELINE = Path(os.environ["KPART_BASELINE"])
DRIVERS = {
    "kpart": "Python threads",
    "kpart-asyncio": "Python asyncio",
    "go": "Go",
    "node": "Node",
    "cpp": "C++",
}


def _command(name: str, baseline: bool) -> list[str]:
    if name in {"go", "cpp"}:
        return [str((BASELINE if baseline else BUILT) / name)]
    if name == "node":
        return ["node", str((BASELINE if baseline else ROOT) / "bench/node/contender.mjs")]
    if baseline:
        return ["env", f"PYTHONPATH={BASELINE}/python", *PYTHON]
    return JAVA if name == "java" else PYTHON


class Handled(NamedTuple):
    key: str
    sent_s: float
    done_s: float


class Contender:
    def __init__(
        self, name: str, topic: Topic, handler_ms: int, room: int = 10_000, baseline: bool = False
    ) -> None:
        self.name, self.topic = name, topic
        addresses = " ".join(cluster.address for cluster in topic.clusters)
        arguments = [name, addresses, topic.name, unique("bench"), str(handler_ms), str(room)]
        self._command = _command(name, baseline) + arguments
        self._output = bytearray()
        self._count = 0

    def __enter__(self) -> Self:
        # A file, because a full pipe would hold the contender up.
        self._folder = tempfile.TemporaryDirectory()
        self._log, path = Path(self._folder.name, "log"), Path(self._folder.name, "handled")
        with path.open("wb") as output, self._log.open("wb") as log:
            self._process = subprocess.Popen(self._command, stdout=output, stderr=log)
        self._file = path.open("rb")
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        self._file.close()
        self._folder.cleanup()

    def count(self) -> int:
        if self._process.poll() is not None:
            raise RuntimeError(f"{self.name} exited:\n{self._log.read_text()[-2000:]}")
        new = self._file.read()
        self._output += new
        self._count += new.count(b"\n")
        return self._count

    def finish(self, limit_s: float = math.inf) -> list[Handled]:
        """Waits for the whole topic, or for the limit after the first record."""
        wait_until(self.count, f"{self.name} to start")
        records, end = self.topic.written.total(), time.monotonic() + limit_s
        wait_until(lambda: self.count() >= records or time.monotonic() > end, f"{self.name} to finish")
        return self.handled()

    @contextlib.contextmanager
    def frozen(self) -> Iterator[None]:
        self._process.send_signal(signal.SIGSTOP)
        yield
        self._process.send_signal(signal.SIGCONT)

    def resident_mb(self) -> float:
        pages = Path(f"/proc/{self._process.pid}/statm").read_text().split()[1]
        return int(pages) * mmap.PAGESIZE / 1e6

    def handled(self) -> list[Handled]:
        """Fails unless each key's records came once each and in order."""
        self.count()
        seen: Counter[str] = Counter()
        records = []
        for line in self._output.decode().split("\n")[:-1]:
            key, number, sent_us, done_us = line.split()
            seen[key] += 1
            if int(number) != seen[key]:
                raise AssertionError(f"{self.name} handled {number} of {key} in place of {seen[key]}")
            records.append(Handled(key, int(sent_us) / 1e6, int(done_us) / 1e6))
        return records


@contextlib.contextmanager
def together(contenders: Iterable[Contender]) -> Iterator[list[Contender]]:
    with contextlib.ExitStack() as stack:
        yield [stack.enter_context(contender) for contender in contenders]


def warm_up(contenders: Sequence[Contender]) -> None:
    """Returns once each has joined its group and handled a record."""

    def all_read() -> bool:
        for topic in {contender.topic for contender in contenders}:
            topic.send(unique("warm-up"))
        return all(contender.count() for contender in contenders)

    wait_until(all_read, "the consumers to start")
