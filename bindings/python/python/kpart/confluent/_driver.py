"""Starts the clients and the workers, passes notices on, and ends the run."""

import logging
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from confluent_kafka import KafkaException, TopicPartition

from .._native import KpartError
from ._clients import Client, Group, Probe, Reader
from ._link import Fields, Link, Role
from ._workers import Workers

log = logging.getLogger("kpart")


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


class ConsumerError(KpartError, KafkaException):
    """What ended a consumer. `code` is stable, and the same in every language."""

    def __init__(self, text: str, code: str = "") -> None:
        super().__init__(text)
        self.code = code


@dataclass
class Driver:
    app: Link
    configs: Sequence[Mapping[str, Any]]
    number: Callable[[Any], int | None] | None
    key_function: Callable[[Any], bytes | str | None] | None
    on_notice: Callable[[Notice], object] | None
    started: bool = False
    failure: BaseException | None = None

    def start(self, workers: Workers, on_end: Callable[[], None]) -> None:
        def run() -> None:
            try:
                self._run(workers)
            except BaseException as error:
                self.failure = error
                self.app.report("stop")
            finally:
                on_end()

        threading.Thread(target=run, name="kpart", daemon=True).start()
        self.started = True

    def _run(self, workers: Workers) -> None:
        scheduler = self.app.scheduler
        self.app = replace(self.app, time_out=workers.time_out)
        workers.open()
        try:
            scheduler.wake_with(workers.wake)
            threads = [self._start_client(Role(role), cluster) for role, cluster in scheduler.clients()]
            stopped = self._serve(workers)
        finally:
            scheduler.wake_with(None)
            workers.close()
        deadline = time.monotonic() + stopped["close_ms"] / 1000
        for thread in threads:
            thread.join(max(0, deadline - time.monotonic()))
        if error := stopped["error"]:
            cause = next(iter(self.app.causes), None)
            if cause is not None and error["code"] == "callback_failed":
                raise cause
            raise ConsumerError(**error) from cause

    def _start_client(self, role: Role, cluster: int) -> threading.Thread:
        kind: type[Client] = {Role.GROUP: Group, Role.PROBE: Probe}.get(role, Reader)
        client = kind(replace(self.app, client=(role, cluster)), self.configs[cluster])
        if isinstance(client, Reader):
            client.number, client.key_function = self.number, self.key_function
        thread = threading.Thread(target=client.run, name=f"kpart-{role.name.lower()}-{cluster}", daemon=True)
        thread.start()
        return thread

    def _serve(self, workers: Workers) -> Fields:
        while True:
            for request in self.app.requests():
                if request["kind"] == "stopped":
                    return request
                if request["kind"] == "notify":
                    self._notify(**request["notice"])
                else:
                    self._call_hook(workers, request["hook"], request["partitions"])
                    self.app.report("answered", id=request["id"])
            time.sleep(self.app.scheduler.next_poll(self.app.client)[1])

    def _call_hook(self, workers: Workers, hook: str, named: list[Fields]) -> None:
        partitions = [TopicPartition(each["topic"], each["partition"]) for each in named]
        name, more = ("on_assign", []) if hook == "assigned" else ("on_revoke", [hook == "lost"])
        try:
            if function := workers.functions.get(name):
                workers.wait_for(function(partitions, *more))
        except BaseException as failure:
            self.app.fail(failure)

    def _notify(self, routine: bool, key: list[int] | None, **fields: Any) -> None:
        error = self.app.scheduler.told_error() if fields["code"] == "handler_failed" else None
        log.log(logging.INFO if routine else logging.WARNING, "%s", fields["text"], exc_info=error)
        try:
            if self.on_notice is not None:
                self.on_notice(Notice(key=None if key is None else bytes(key), **fields))
        except BaseException as failure:
            self.app.fail(failure)
