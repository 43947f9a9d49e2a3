"""Runs `kpart watch`, and reads its events and its metrics."""

import contextlib
import json
import queue
import re
import subprocess
import threading
import time
import urllib.request
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from prometheus_client.parser import text_string_to_metric_families

from live.waiting import DEADLINE_S

Event = dict[str, Any]


class Watch:
    def __init__(self, process: subprocess.Popen[str]) -> None:
        self.process = process
        self.events: list[Event] = []
        self._unclaimed: list[Event] = []
        self._lines: queue.Queue[str] = queue.Queue()
        self._reader = threading.Thread(target=self._read, daemon=True)
        self._reader.start()

    def expect(self, kind: str, topic: str | None = None) -> Event:
        """The first such event that no earlier call has returned."""
        deadline = time.monotonic() + DEADLINE_S
        while True:
            for event in self._unclaimed:
                if (event["event"], event["topic"]) == (kind, topic):
                    self._unclaimed.remove(event)
                    return event
            with contextlib.suppress(queue.Empty):
                self._take(self._lines.get(timeout=0.1))
                continue
            if time.monotonic() > deadline or not self._reader.is_alive():
                raise AssertionError(f"no {kind} for {topic} came, but only {self._unclaimed}")

    def stop(self) -> list[tuple[str, str | None]]:
        """Returns the events that were not expected."""
        self.process.terminate()
        assert self.process.wait(DEADLINE_S) == 0
        self._reader.join()
        while not self._lines.empty():
            self._take(self._lines.get())
        return [(it["event"], it["topic"]) for it in self._unclaimed if it["event"] != "serving"]

    @property
    def url(self) -> str:
        return str(re.findall(r"http://\S+/metrics", self.events[0]["message"])[0])

    def exposition(self) -> str:
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(self.url) as answer:
            return str(answer.read().decode())

    def metric(self, name: str, **labels: str) -> list[float]:
        samples = [
            it for family in text_string_to_metric_families(self.exposition()) for it in family.samples
        ]
        return [
            it.value
            for it in samples
            if it.name == f"kpart_watch_{name}" and labels.items() <= it.labels.items()
        ]

    def megabytes(self) -> float:
        """Its peak memory so far."""
        status = Path(f"/proc/{self.process.pid}/status").read_text()
        return int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) * 1024 / 1e6

    def _read(self) -> None:
        for line in self.process.stdout or []:
            self._lines.put(line)

    def _take(self, line: str) -> None:
        self.events.append(json.loads(line))
        self._unclaimed.append(self.events[-1])


@contextlib.contextmanager
def watching(kpart: str | Path, arguments: Sequence[str]) -> Iterator[Watch]:
    command = [kpart, "watch", "--json", "--metrics=0", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield Watch(process)
        finally:
            process.kill()
