"""Waits for futures with no thread of its own."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

from ._handlers import left_by, outcome_of, work_in


async def _rest_of(work: Any) -> list[Any]:
    return left_by(await outcome_of(work))


class Watch:
    """Calls `settle` once, with the first error or None, when all its work has ended.

    It waits for all even after an error, because the record must not run again beside any of it.
    """

    def __init__(
        self, settle: Callable[[BaseException | None], None], loop: Callable[[], asyncio.AbstractEventLoop]
    ) -> None:
        self._settle, self._loop = settle, loop
        self._lock = threading.Lock()
        self._left = 0
        self._error: BaseException | None = None

    def add(self, work: list[Any]) -> None:
        with self._lock:
            self._left += len(work)
        for each in work:
            self._as_future(each).add_done_callback(self._ended)

    def _as_future(self, work: Any) -> Future[Any]:
        if isinstance(work, Future):
            return work
        try:
            loop = work.get_loop() if asyncio.isfuture(work) else self._loop()
            return asyncio.run_coroutine_threadsafe(_rest_of(work), loop)
        except RuntimeError as error:  # Its loop is closed.
            failed: Future[Any] = Future()
            failed.set_exception(error)
            return failed

    def _ended(self, future: Future[Any]) -> None:
        try:
            self.add(work_in(future.result()))
        except BaseException as error:
            self._error = self._error or error
        with self._lock:
            self._left -= 1
            is_last = self._left == 0
        if is_last:
            self._settle(self._error)
