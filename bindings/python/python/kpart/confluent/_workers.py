"""Runs the scheduler's jobs, on threads or in asyncio tasks.

The scheduler calls `wake` when a job is ready and no worker is on its way. That worker calls `begin`,
which wakes the next if there is more, and then works until it finds nothing.
"""

import asyncio
import contextlib
import inspect
import operator
import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from concurrent.futures import Future
from queue import SimpleQueue
from typing import Any, TypeAlias

from ._link import Link, describe

# Its id, the name of the function to call, and the arguments.
Job: TypeAlias = tuple[int, str, tuple[Any, ...]]
Function: TypeAlias = Callable[..., Any]

# A handler that never suspends would otherwise keep the event loop to itself.
JOBS_BETWEEN_YIELDS = 64


def _is(kind: Callable[[object], bool], function: Function) -> bool:
    return kind(function) or kind(type(function).__call__)


def _check_callable(name: str, function: Function) -> None:
    if not callable(function):
        raise TypeError(f"{name} must be a function, not {function!r}")
    if _is(inspect.isgeneratorfunction, function) or _is(inspect.isasyncgenfunction, function):
        raise TypeError(f"{name} is a generator, so calling it would do nothing")


def check_plain(name: str, function: Function | None) -> None:
    if function is not None:
        _check_callable(name, function)
        if _is(inspect.iscoroutinefunction, function):
            raise TypeError(f"{name} is async, but nothing would await it: make it a plain function")


class Handlers:
    """The user's functions, by the names that jobs use."""

    def __init__(
        self, handler: Function, dead_letter: Function | None, late: Function | None, lookup: Function | None
    ) -> None:
        _check_callable("handler", handler)
        self.is_async = _is(inspect.iscoroutinefunction, handler)
        self.by_name = {"handler": handler}
        for name, function in ("dead_letter", dead_letter), ("late", late), ("lookup", lookup):
            if function is not None:
                (_check_callable if self.is_async else check_plain)(name, function)
                self.by_name[name] = function


class NeverRunsError(TypeError):
    """A function returned work that nothing would ever do."""


def _is_unfinished(result: object) -> bool:
    if inspect.isgenerator(result) or inspect.isasyncgen(result):
        raise NeverRunsError("a handler returned a generator, which nothing would run")
    return isinstance(result, Future) or inspect.isawaitable(result)


async def _outcome_of(work: Any) -> object:
    """Waits for a future or an awaitable, and for any that it gives in turn."""
    while True:
        result = await (asyncio.wrap_future(work) if isinstance(work, Future) else work)
        # Some objects, such as database pools and rows, give themselves when they are awaited.
        if result is None or result is work or not _is_unfinished(result):
            return result
        work = result


class Workers(ABC):
    def __init__(self, link: Link, handlers: Handlers, loop: asyncio.AbstractEventLoop | None) -> None:
        self._scheduler, self._functions, self._fail = link.scheduler, handlers.by_name, link.fail
        self._given_loop = loop

    @abstractmethod
    def open(self) -> None: ...

    @abstractmethod
    def wake(self) -> None: ...

    @abstractmethod
    def close(self) -> None: ...

    def _answer(self, job: Job, number: Any) -> Job | None:
        try:
            return self._scheduler.answer(job[0], -1 if number is None else operator.index(number))
        except (TypeError, OverflowError):
            return self._failed(job, TypeError(f"lookup must return a 64-bit int or None, not {number!r}"))

    def _failed(self, job: Job, error: BaseException) -> Job | None:
        if job[1] == "lookup" or isinstance(error, KeyboardInterrupt | SystemExit | NeverRunsError):
            self._fail(error)
        return self._scheduler.fail(job[0], error, describe(error))


class Threads(Workers):
    def open(self) -> None:
        self._wakes: SimpleQueue[bool] = SimpleQueue()
        self._own_loop: asyncio.AbstractEventLoop | None = None
        self._lock = threading.Lock()
        for number in range(self._scheduler.workers):
            # Daemons, so that a handler that outlasts drain_timeout_ms cannot keep the process alive.
            threading.Thread(target=self._run, name=f"kpart-worker-{number}", daemon=True).start()

    def wake(self) -> None:
        self._wakes.put(True)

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
        functions, finish = self._functions, self._scheduler.finish
        job = self._scheduler.begin()
        while job is not None:
            job_id, name, arguments = job
            try:
                result = functions[name](*arguments)
                if result is not None:
                    result = self._wait_for(result)
            except BaseException as error:
                job = self._failed(job, error)
                continue
            job = self._answer(job, result) if name == "lookup" else finish(job_id)

    def _wait_for(self, result: Any) -> object:
        while isinstance(result, Future):
            result = result.result()
        if not _is_unfinished(result):
            return result
        loop = result.get_loop() if asyncio.isfuture(result) else self._given_loop or self._start_loop()
        return asyncio.run_coroutine_threadsafe(_outcome_of(result), loop).result()

    def _start_loop(self) -> asyncio.AbstractEventLoop:
        """One loop for all coroutines, since what they share may be bound to it."""

        def run(loop: asyncio.AbstractEventLoop) -> None:
            with contextlib.closing(loop):
                loop.run_forever()

        with self._lock:
            if self._own_loop is None:
                self._own_loop = asyncio.new_event_loop()
                threading.Thread(target=run, args=[self._own_loop], name="kpart-loop", daemon=True).start()
            return self._own_loop


class Tasks(Workers):
    def __init__(self, link: Link, handlers: Handlers, loop: asyncio.AbstractEventLoop) -> None:
        super().__init__(link, handlers, loop)
        self._loop = loop

    def open(self) -> None:
        self._tasks: set[asyncio.Task[None]] = set()
        self._working = 0

    def wake(self) -> None:
        self._loop.call_soon_threadsafe(self._spawn)

    def close(self) -> None:
        with contextlib.suppress(RuntimeError):  # The loop is closed, and its tasks are gone.
            self._loop.call_soon_threadsafe(self._cancel)

    def _cancel(self) -> None:
        for task in self._tasks:
            task.cancel()

    def _spawn(self) -> None:
        if self._working < self._scheduler.workers:
            task = self._loop.create_task(self._run(), name="kpart-worker")
            self._tasks.add(task)
            task.add_done_callback(self._ended)

    def _ended(self, task: asyncio.Task[None]) -> None:
        self._tasks.discard(task)
        if task.cancelled():
            self._spawn()  # It may have been on its way to a job.
        elif error := task.exception():
            self._fail(error)

    async def _run(self) -> None:
        self._working += 1
        try:
            await self._work()
        finally:
            self._working -= 1

    async def _work(self) -> None:
        functions, finish = self._functions, self._scheduler.finish
        job, countdown = self._scheduler.begin(), JOBS_BETWEEN_YIELDS
        while job is not None:
            job_id, name, arguments = job
            try:
                if (countdown := countdown - 1) == 0:
                    countdown = JOBS_BETWEEN_YIELDS
                    await asyncio.sleep(0)
                result = functions[name](*arguments)
                if name == "handler":
                    result = await result
                if result is not None and _is_unfinished(result):
                    result = await _outcome_of(result)
            except BaseException as error:
                job = self._failed(job, error)
                # A cancellation was meant for that handler, and not for the next.
                if isinstance(error, asyncio.CancelledError) and (task := asyncio.current_task()):
                    task.uncancel()
                continue
            job = self._answer(job, result) if name == "lookup" else finish(job_id)
