"""Drives a producer program through its protocol."""

import select
import subprocess
import time
from collections.abc import Iterable
from typing import IO, Self

from live.broker import Cluster
from live.programs import PRODUCERS
from live.waiting import DEADLINE_S

Record = tuple[bytes | None, str]


class RunningProducer:
    def __init__(
        self, name: str, cluster: Cluster, topic: str, scheme: str = "default", stderr: IO | None = None
    ) -> None:
        self._name = name
        pipes = {"stderr": stderr, "stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self._process = PRODUCERS[name].start(cluster.address, topic, scheme, **pipes)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, failure: type | None, *_: object) -> None:
        try:
            if not failure:
                self.finish()
        finally:
            self.kill()

    def finish(self) -> None:
        self._process.communicate(timeout=DEADLINE_S)
        assert self._process.returncode == 0, f"{self._name} exited with {self._process.returncode}"

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def send(self, records: Iterable[Record], pause_s: float = 0) -> None:
        """Returns once the broker has them all."""
        for key, value in records:
            print("null" if key is None else key.hex() or "empty", value, file=self._process.stdin)
            if pause_s:
                self._process.stdin.flush()
                time.sleep(pause_s)
        print("flush", file=self._process.stdin, flush=True)
        answered, _, _ = select.select([self._process.stdout], [], [], DEADLINE_S)
        answer = self._process.stdout.readline() if answered else None
        assert answer == "ok\n", f"{self._name} answered a flush with {answer!r}"


def produce(
    name: str, cluster: Cluster, topic: str, records: Iterable[Record], scheme: str = "default"
) -> None:
    with RunningProducer(name, cluster, topic, scheme) as producer:
        producer.send(records)
