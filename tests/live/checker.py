"""Judges a consumer group from its journal alone. It shares no code with kpart.

A key's records are numbered from 1. They must run one at a time, and each must follow the one before it.
Going back is a replay, which is allowed if all the later records then follow again: 1, 2, 3, 2, 3.
"""

from collections import Counter, defaultdict
from dataclasses import dataclass


@dataclass
class KeyProgress:
    last_finished: int = 0
    highest_finished: int = 0
    running: tuple[int, int] | None = None


class Checker:
    def __init__(self) -> None:
        self.faults: list[str] = []
        self.keys: defaultdict[str, KeyProgress] = defaultdict(KeyProgress)
        self.events: Counter[str] = Counter()
        self.done_by: Counter[int] = Counter()
        self.replays = 0
        self.largest_batch = 0

    def see(self, line: str) -> None:
        event, process, key, number = line.split()
        process, number = int(process), int(number)
        self.events[event] += 1
        if event == "start":
            self._start(process, key, number)
        elif event in {"done", "fail"}:
            self._end(process, key, number)
        elif event not in {"dead", "late", "down", "batch", "assigned", "revoked", "lost"}:
            self.faults.append(f"unknown event: {line}")
        if event in {"done", "dead"}:
            progress = self.keys[key]
            progress.last_finished = number
            progress.highest_finished = max(progress.highest_finished, number)
        if event == "batch":
            self.largest_batch = max(self.largest_batch, number)
        if event == "done":
            self.done_by[process] += 1

    def unfinished(self, written: dict[str, int]) -> dict[str, int]:
        """The keys that do not stand at the last record written for them, and where they do stand."""
        standing = {key: self.keys[key].last_finished for key in written}
        return {key: number for key, number in standing.items() if number != written[key]}

    def _start(self, process: int, key: str, number: int) -> None:
        progress = self.keys[key]
        # Another process's record may be unfinished because it was killed. If not, its end gives it away.
        if progress.running and progress.running[0] == process:
            self.faults.append(f"{key}: {number} started while {progress.running[1]} ran, in {process}")
        if number < 1:
            self.faults.append(f"{key}: an aborted record was handled, in {process}")
        if number > progress.last_finished + 1:
            self.faults.append(f"{key}: {number} started after {progress.last_finished}, in {process}")
        if number <= progress.highest_finished:
            self.replays += 1
        progress.last_finished = number - 1
        progress.running = (process, number)

    def _end(self, process: int, key: str, number: int) -> None:
        progress = self.keys[key]
        if progress.running != (process, number):
            self.faults.append(f"{key}: {number} ran in {process} beside another record")
        progress.running = None
