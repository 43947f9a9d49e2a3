"""Runs consumer programs as a group, and holds their journal to the checker as it grows."""

import json
import operator
import re
import signal
import subprocess
import tempfile
from collections import Counter
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Self

from live.broker import SESSION_TIMEOUT_MS, Cluster, unique
from live.checker import Checker
from live.programs import Program
from live.waiting import DEADLINE_S, wait_until

CLASSIC = {"session.timeout.ms": str(SESSION_TIMEOUT_MS), "heartbeat.interval.ms": "500"}
REBALANCING = {
    "eager": CLASSIC | {"partition.assignment.strategy": "range"},
    "cooperative": CLASSIC | {"partition.assignment.strategy": "cooperative-sticky"},
    "consumer": {"group.protocol": "consumer"},
}


def _given(settings: dict) -> dict:
    return {name: value for name, value in settings.items() if value is not None}


class Group:
    """Keyword arguments beyond those named are the consumer protocol's settings. None leaves one unset."""

    def __init__(
        self,
        program: Program | None,
        clusters: list[Cluster],
        topic: str,
        rebalancing: str = "eager",
        properties: dict[str, str | None] | None = None,
        **settings,
    ) -> None:
        self.clusters, self.topic, self.id = clusters, topic, unique("group")
        self.checker = Checker()
        self.written: Counter[str] = Counter()
        self.members: list[subprocess.Popen] = []
        self.producers = [cluster.producer() for cluster in clusters]
        self._program = program
        self._folder = tempfile.TemporaryDirectory(prefix="kpart-group-")
        self._journal = self.path("journal").open("a+")
        self._partial_line = ""
        common = {"group.id": self.id, "auto.offset.reset": "earliest"}
        common = _given(common | REBALANCING[rebalancing] | (properties or {}))
        usual = {
            "clusters": [cluster.config | common for cluster in clusters],
            "topic": topic,
            "journal": self._journal.name,
            "workers": 4,
            "max_buffered": 1000,
        }
        self.settings = _given(usual | settings)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, _: type | None, failure: BaseException | None, __: object) -> None:
        for member in list(self.members):
            self.kill(member)
        if failure:
            behind = self.checker.unfinished(self.written).items()
            examples = [f"{key} at {number} of {self.written[key]}" for key, number in behind][:10]
            failure.add_note(f"Journal: {dict(self.checker.events)}")
            failure.add_note(f"{len(behind)} keys unfinished: {examples}\n{self.log()[-3000:]}")
        self._journal.close()
        self._folder.cleanup()

    def path(self, name: str) -> Path:
        return Path(self._folder.name, name)

    def log(self) -> str:
        return self.path("log").read_text(errors="replace") if self.path("log").exists() else ""

    def record(self, key: str, **behaviour) -> dict:
        """The key's next record, as arguments for `Producer.produce`."""
        self.written[key] += 1
        number = self.written[key]
        value = json.dumps({"n": number, **behaviour}, default=str)
        return {"topic": self.topic, "key": key, "value": value, "headers": {"seq": str(number)}}

    def write(self, records: Iterable[dict], cluster: int = 0, **fields) -> None:
        """`fields`, such as a partition, are for every record."""
        failures = []
        for record in records:
            self.producers[cluster].produce(
                **record | fields, on_delivery=lambda error, _: failures.append(error)
            )
        assert self.producers[cluster].flush(DEADLINE_S) == 0
        assert not any(failures), next(filter(None, failures))

    def write_keys(self, prefix: str, count: int, **fields) -> None:
        """A record of each of so many keys."""
        self.write((self.record(f"{prefix}-{number}") for number in range(count)), **fields)

    def forget(self, prefix: str) -> None:
        """Keys that begin so need no longer be handled."""
        self.written = Counter({key: n for key, n in self.written.items() if not key.startswith(prefix)})

    def join(self, program: Program | None = None) -> subprocess.Popen:
        with self.path("log").open("a") as log:
            start = (program or self._program).start
            self.members.append(start(json.dumps(self.settings), stdout=log, stderr=log))
        return self.members[-1]

    def notices(self, code: str) -> list[str]:
        return re.findall(rf"^notice {code} (.*)", self.log(), re.MULTILINE)

    def ending(self, member: subprocess.Popen) -> str:
        """Waits for a member to fail, and gives its error's code."""
        assert member.wait(DEADLINE_S) == 1
        self.members.remove(member)
        self._read_journal()
        return re.findall(r"^error (\w+)", self.log(), re.MULTILINE)[-1]

    def kill(self, member: subprocess.Popen) -> None:
        self.members.remove(member)
        member.kill()
        member.wait()

    def stop(self, member: subprocess.Popen) -> None:
        member.terminate()
        try:
            status = member.wait(DEADLINE_S)
        except subprocess.TimeoutExpired:
            member.send_signal(signal.SIGABRT)  # Python and Go then write their stacks to the log.
            member.wait(DEADLINE_S)
            raise
        self.members.remove(member)
        assert status == 0, f"a graceful stop exited with {status}"

    def stop_all(self) -> None:
        """Ends a run in which every record was handled. Stopping must leave that so."""
        for member in list(self.members):
            self.stop(member)
        self._read_journal()
        assert self.checker.unfinished(self.written) == {}

    def wait(self, condition: Callable[[], object], what: str):
        """Fails at once on a fault in the journal, or when a member exits."""

        def holds():
            self._read_journal()
            statuses = [member.poll() for member in self.members]
            assert statuses == [None] * len(statuses), f"a member exited while waiting for {what}"
            return condition()

        return wait_until(holds, what)

    def wait_until_handled(self, *, but: str | tuple[str, ...] = ()) -> None:
        """Keys that begin with `but` are left out.

        The deadline starts again with each step forward, so it does not depend on the backlog's size."""

        def left() -> int:
            behind = self.checker.unfinished(self.written).items()
            return sum(abs(self.written[key] - number) for key, number in behind if not key.startswith(but))

        while before := left():
            self.wait(lambda: left() < before, "every record to be handled")

    def wait_until_all_work(self, write_some: Callable[[], None]) -> None:
        def all_work() -> bool:
            if all(self.checker.done_by[member.pid] for member in self.members):
                return True
            write_some()
            return False

        self.wait(all_work, "every member to handle a record")

    def blocked(self, key: str) -> list[dict]:
        """A record whose handler runs until `unblock`, and more of its key behind it."""
        return [self.record(key, wait_for=self.path(f"{key}.gate")), *(self.record(key) for _ in range(5))]

    def unblock(self, key: str) -> None:
        self.path(f"{key}.gate").touch()

    def member_running(self, key: str) -> subprocess.Popen:
        """The member that runs the key's record, once one does."""
        process, _ = self.wait(lambda: self.checker.keys[key].running, f"{key} to run")
        return next(member for member in self.members if member.pid == process)

    def wait_until_committed(self, offsets: dict[int, int], *, or_later: bool = False) -> None:
        def are_stored() -> bool:
            stored, fits = self.committed(), operator.ge if or_later else operator.eq
            return all(fits(stored.get(partition, -1), offset) for partition, offset in offsets.items())

        self.wait(are_stored, f"the commit of {offsets}")

    def committed(self) -> dict[int, int]:
        return self.clusters[0].committed(self.id, self.topic)

    def _read_journal(self) -> None:
        *lines, self._partial_line = (self._partial_line + self._journal.read()).split("\n")
        for line in lines:
            self.checker.see(line)
        assert not self.checker.faults, self.checker.faults[:10]


class SideBySide:
    """Runs scripts at once, so that they share the slow parts: session timeouts and broker restarts.

    A script is a generator. `advance` runs each to its next `yield`, and one's failure spares the rest.
    """

    def __init__(self, scripts: dict[object, Generator]) -> None:
        self._running = dict(scripts)
        self._outcomes: dict[object, Exception | None] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        for script in self._running.values():
            script.close()

    def advance(self) -> None:
        with ThreadPoolExecutor(len(self._running) + 1) as pool:
            steps = {name: pool.submit(next, script) for name, script in self._running.items()}
        for name, step in steps.items():
            if ending := step.exception():
                self._outcomes[name] = None if isinstance(ending, StopIteration) else ending
                del self._running[name]

    def assert_passed(self, name: object) -> None:
        assert name in self._outcomes, "the script did not run to its end"
        if failure := self._outcomes[name]:
            raise failure
