"""A client's side of the scheduler's protocol, which docs/scheduler.md describes."""

import json
import traceback
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any, TypeAlias

from .._native import Scheduler

Fields: TypeAlias = dict[str, Any]


class Role(IntEnum):
    APP = 0
    GROUP = 1
    READER = 2
    REREADER = 3
    PROBE = 4


def describe(error: BaseException) -> str:
    text = "".join(traceback.format_exception_only(error)).strip()
    return text.encode(errors="backslashreplace").decode()


@dataclass(frozen=True)
class Link:
    scheduler: Scheduler
    client: tuple[int, int] = (Role.APP, 0)
    # The exceptions behind the failures that were reported, which all links share.
    causes: list[BaseException] = field(default_factory=list)
    # Any client may be the one that is told to cancel a job.
    time_out: Callable[[int], None] = lambda _: None

    def requests(self) -> Iterator[Fields]:
        while text := self.scheduler.next_request(self.client):
            request = json.loads(text)
            if request["kind"] == "time_out":
                self.time_out(request["job"])
            else:
                yield request

    def report(self, kind: str, **fields: object) -> None:
        self.scheduler.handle(self.client, json.dumps({"kind": kind, **fields}))

    def fail(self, error: BaseException, kind: str = "callback_failed") -> None:
        self.causes.append(error)
        self.report(kind, cause=describe(error))
