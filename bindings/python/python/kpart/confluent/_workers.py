"""Runs the scheduler's jobs, on threads or in asyncio tasks.

The scheduler calls `wake` when a job is ready and no worker is on its way. That worker calls `begin`,
which wakes the next if there is more, and then works until it finds nothing.
"""

import asyncio
import contextlib
import math
import operator
import threading
from abc import ABC, abstractmethod
from concurrent.futures import Future
from dataclasses import dataclass
from queue import SimpleQueue
from typing import Any, TypeAlias

from .._outcomes import DeadLetter, RetryAfter
from ._handlers import Handlers, NeverRunsError, is_future, is_unfinished, left_by, outcome_of, work_in
from ._link import Link, describe
from ._watch import Watch

# Its id, the name of the function to call, and the arguments.
Job: TypeAlias = tuple[int, str, tuple[Any, ...]]

# A handler that never suspends would otherwise keep the event loop to itself.
JOBS_BETWEEN_YIELDS = 64


def _failure(error: BaseException) -> tuple[BaseException, str, int | None, bool]:
    retry_ms = math.ceil(error.seconds * 1000) if isinstance(error, RetryAfter) else None
    return error, describe(error), retry_ms, isinstance(error, DeadLetter)


class Workers(ABC):
    def __init__(self, link: Link, handlers: Handlers, loop: asyncio.AbstractEventLoop | None) -> None:
        self._scheduler, self._fail = link.scheduler, link.fail
        self.functions = handlers.by_name
        self._given_loop = loop
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def wake(self) -> None: ...

    @abstractmethod
    def time_out(self, job_id: int) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def wait_for(self, result: Any) -> object:
        """On a thread, waits for what a function has returned."""
        while isinstance(result, Future):
            result = result.result()
        if not is_unfinished(result):
            return result
        loop = result.get_loop() if asyncio.isfuture(result) else self._loop()
        return asyncio.run_coroutine_threadsafe(outcome_of(result), loop).result()

    def _loop(self) -> asyncio.AbstractEventLoop:
        """One loop for all coroutines, since what they share may be bound to it."""

        def run(loop: asyncio.AbstractEventLoop) -> None:
            with contextlib.closing(loop):
                loop.run_forever()

        with self._lock:
            if (loop := self._given_loop or self._own_loop) is None:
                loop = self._own_loop = asyncio.new_event_loop()
                threading.Thread(target=run, args=[loop], name="kpart-loop", daemon=True).start()
            return loop

    def _answer(self, job: Job, number: Any) -> Job | None:
        try:
            return self._scheduler.answer(job[0], -1 if number is None else operator.index(number))
        except (TypeError, OverflowError):
            return self._failed(job, TypeError(f"lookup must return a 64-bit int or None, not {number!r}"))

    def _stop_if_fatal(self, job: Job, error: BaseException) -> None:
        if job[1] == "lookup" or isinstance(error, KeyboardInterrupt | SystemExit | NeverRunsError):
            self._fail(error)

    def _failed(self, job: Job, error: BaseException) -> Job | None:
        self._stop_if_fatal(job, error)
        return self._scheduler.fail(job[0], _failure(error))

    def _detach(self, job: Job, work: list[Any]) -> Job | None:
        """Frees the worker, and ends the job once all its work has ended."""

        def settle(error: BaseException | None) -> None:
            if error is not None:
                self._stop_if_fatal(job, error)
            self._scheduler.settle(job[0], None if error is None else _failure(error))

        following = self._scheduler.detach(job[0])
        Watch(settle, self._loop).add(work)
        return following


class Threads(Workers):
    def open(self) -> None:
        self._wakes: SimpleQueue[bool] = SimpleQueue()
        for number in range(self._scheduler.workers):
            # Daemons, so that a handler that outlasts drain_timeout_ms cannot keep the process alive.
            threading.Thread(target=self._run, name=f"kpart-worker-{number}", daemon=True).start()

    def wake(self) -> None:
        self._wakes.put(True)

    def time_out(self, job_id: int) -> None:
        raise AssertionError("core refuses a timeout for threads")

    def close(self) -> None:
        self._wakes.put(False)
        if self._own_loop is not None:
            self._own_loop.call_soon_threadsafe(self._own_loop.stop)

    def _run(self) -> None:
        try:
            while self._wakes.get():
                self._work()
            self._wakes.put(False)  # For the next thread.
        except BaseException as error:
            self._fail(error)

    def _work(self) -> None:
        functions, finish = self.functions, self._scheduler.finish
        job = self._scheduler.begin()
        while job is not None:
            job_id, name, arguments = job
            try:
                result = functions[name](*arguments)
                if result is not None:
                    # A coroutine is the handler's own work, so it counts against the workers.
                    if name == "lookup":
                        result = self.wait_for(result)
                    elif is_unfinished(result) and not is_future(result):
                        result = left_by(self.wait_for(result))
                    else:
                        result = work_in(result)
            except BaseException as error:
                job = self._failed(job, error)
                continue
            if name == "lookup":
                job = self._answer(job, result)
            else:
                job = self._detach(job, result) if result else finish(job_id)


@dataclass(slots=True)
class _Seat:
    """One worker task's state: the job that it runs, and whether that job has timed out."""

    job_id: int = 0
    timed_out: bool = False


class Tasks(Workers):
    def open(self) -> None:
        self._seats: dict[asyncio.Task[None], _Seat] = {}
        self._working = 0

    def wake(self) -> None:
        self._loop().call_soon_threadsafe(self._spawn)

    def time_out(self, job_id: int) -> None:
        self._loop().call_soon_threadsafe(self._cancel, job_id)

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed, and its tasks are gone.
            self._loop().call_soon_threadsafe(self._cancel, None)

    def _cancel(self, job_id: int | None) -> None:
        for task, seat in self._seats.items():
            if job_id in (None, seat.job_id):
                seat.timed_out = job_id is not None
                task.cancel()

    def _spawn(self) -> None:
        if self._working < self._scheduler.workers:
            seat = _Seat()
            task = asyncio.create_task(self._run(seat), name="kpart-worker")
            self._seats[task] = seat
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        del self._seats[task]
        if task.cancelled():
            self._spawn()  # It may have been on its way to a job.
        elif error := task.exception():
            self._fail(error)

    async def _run(self, seat: _Seat) -> None:
        self._working += 1
        try:
            await self._work(seat)
        finally:
            self._working -= 1
            seat.job_id = 0

    async def _work(self, seat: _Seat) -> None:
        functions, finish = self.functions, self._scheduler.finish
        job, countdown = self._scheduler.begin(), JOBS_BETWEEN_YIELDS
        while job is not None:
            seat.job_id, name, arguments = job
            try:
                if (countdown := countdown - 1) == 0:
                    countdown = JOBS_BETWEEN_YIELDS
                    await asyncio.sleep(0)
                result = functions[name](*arguments)
                if name == "handler":
                    result = await result
                if result is not None:
                    if name == "lookup":
                        result = await outcome_of(result) if is_unfinished(result) else result
                    elif is_unfinished(result) and not is_future(result):
                        result = left_by(await outcome_of(result))
                    else:
                        result = work_in(result)
            except BaseException as error:
                job = self._failed(job, self._cause_of(error, seat))
                continue
            if seat.timed_out:
                self._forget_cancellation(seat)
            if name == "lookup":
                job = self._answer(job, result)
            else:
                job = self._detach(job, result) if result else finish(seat.job_id)

    def _cause_of(self, error: BaseException, seat: _Seat) -> BaseException:
        if seat.timed_out and isinstance(error, asyncio.CancelledError):
            timeout = TimeoutError("the call took longer than handler_timeout_ms")
            timeout.__cause__, error = error, timeout
        self._forget_cancellation(seat)
        return error

    def _forget_cancellation(self, seat: _Seat) -> None:
        """Clears a timed-out handler's cancellation, so that it does not hit the task's next job."""
        seat.timed_out = False
        if task := asyncio.current_task():
            task.uncancel()
