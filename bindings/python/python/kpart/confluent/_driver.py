"""Starts the threads around the scheduler, and passes each action to the one that can perform it.

A confluent-kafka client takes one call at a time, and some calls block while a broker is down. So
each client has a thread of its own, and a supervisor, which waits on none of them, ends the run.
"""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from queue import Empty, SimpleQueue
from typing import Any

from .._native import Action, Scheduler, error_with_code
from ._probes import Probe, Probes
from ._readers import ClusterReader, GroupReader, Rereader
from ._workers import Workers

log = logging.getLogger("kpart")

TIMER_S = 0.05
# Leaving a group whose broker is gone takes a whole session timeout. That goes on in the background.
CLOSE_TIMEOUT_S = 5.0


@dataclass(frozen=True, kw_only=True)
class Notice:
    """Something that a consumer's operator should know. `code` is stable, and `text` is a sentence."""

    code: str
    text: str
    cluster: int
    topic: str | None
    partition: int | None
    offset: int | None
    key: bytes | None


class Driver:
    def __init__(
        self,
        scheduler: Scheduler,
        configs: Sequence[Mapping[str, Any]],
        topics: list[str],
        number: Callable[[Any], int | None] | None,
        on_notice: Callable[[Notice], object] | None,
    ) -> None:
        self.scheduler, self.topics, self.number = scheduler, topics, number
        self.started = False
        self.stopped = threading.Event()
        self._on_notice = on_notice
        self._failures: list[BaseException] = []
        self._reports: SimpleQueue[Action] = SimpleQueue()
        self._routing = threading.Lock()
        self._threads: list[threading.Thread] = []

        home, *others = configs
        self._readers: list[ClusterReader] = [GroupReader(self, 0, self._settings(home, "home"))]
        self._readers += [
            ClusterReader(self, cluster, self._settings(config, "follower"))
            for cluster, config in enumerate(others, 1)
        ]
        side_configs = [self._settings(config, "rereader") for config in configs]
        self._rereader = Rereader(self, 0, side_configs[0])
        self.probes = Probes(self, [Probe(self, *numbered) for numbered in enumerate(side_configs)])

    def _settings(self, config: Mapping[str, Any], role: str) -> dict[str, Any]:
        plain = [(name, str(value)) for name, value in config.items() if isinstance(value, str | int | float)]
        settings = dict(config) | dict(self.scheduler.client_settings(role, plain))
        if role == "rereader":
            settings.pop("stats_cb", None)
            settings.pop("statistics.interval.ms", None)
        return settings

    def start(self, workers: Workers, on_end: Callable[[], None]) -> None:
        arguments = workers, on_end
        threading.Thread(target=self._supervise, args=arguments, name="kpart-supervisor", daemon=True).start()
        self.started = True

    def fail(self, error: BaseException) -> None:
        """Stop gracefully. The first failure is the one that `run` raises."""
        self._failures.append(error)
        self.scheduler.shutdown()

    def raise_failure(self) -> None:
        if self._failures:
            raise self._failures[0]

    def serve(self) -> None:
        """Run the scheduler's timers and pass its actions on, in their order. Any thread may call it."""
        with self._routing:
            for action in self.scheduler.actions():
                match action.kind:
                    case "notice" | "fatal" | "stopped":
                        self._reports.put(action)
                    case "query_bounds":
                        self.probes.clusters[action.cluster].queries.put(action)
                    case "reread" | "stop_reread":
                        self._rereader.send(action)
                    case _:
                        self._readers[action.cluster].send(action)

    def _supervise(self, workers: Workers, on_end: Callable[[], None]) -> None:
        try:
            if not self.scheduler.stopping:
                self._run(workers)
        except BaseException as error:
            self._failures.append(error)
        finally:
            on_end()

    def _run(self, workers: Workers) -> None:
        try:
            workers.open()
            self.scheduler.wake_with(workers.wake)
            for reader in self._readers:
                self._spawn(f"kpart-cluster-{reader.cluster}", reader.run)
            for probe in self.probes.clusters:
                self._spawn(f"kpart-probe-{probe.cluster}", probe.run)
            self._spawn("kpart-rereader", self._rereader.run)
            self._spawn("kpart-topics", self.probes.watch_topics)
            while not self.stopped.is_set():
                self.serve()
                try:
                    action = self._reports.get(timeout=TIMER_S)
                except Empty:
                    continue
                self._report(action)
        finally:
            self.stopped.set()
            self.scheduler.wake_with(None)
            workers.close()
            deadline = time.monotonic() + CLOSE_TIMEOUT_S
            for thread in self._threads:
                thread.join(max(0, deadline - time.monotonic()))

    def _spawn(self, name: str, work: Callable[[], None]) -> None:
        def guarded() -> None:
            try:
                work()
            except BaseException as error:
                self.fail(error)

        thread = threading.Thread(target=guarded, name=name, daemon=True)
        thread.start()
        self._threads.append(thread)

    def _report(self, action: Action) -> None:
        if action.kind == "stopped":
            self.stopped.set()
        elif action.kind == "fatal":
            self.fail(error_with_code(action.code, action.text))
        else:
            routine = action.code in ("parked", "unparked", "cluster_up")
            log.log(logging.INFO if routine else logging.WARNING, "%s", action.text)
            try:
                if self._on_notice is not None:
                    self._on_notice(_notice(action))
            except Exception:
                log.exception("on_notice failed")
            except BaseException as error:
                self.fail(error)


def _notice(action: Action) -> Notice:
    has_partition = action.partition >= 0
    return Notice(
        code=action.code,
        text=action.text,
        cluster=action.cluster,
        topic=action.topic if has_partition else None,
        partition=action.partition if has_partition else None,
        offset=action.offset if action.offset >= 0 else None,
        key=action.key,
    )
