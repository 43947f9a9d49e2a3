"""The user's functions, and the work that they may return unfinished."""

import asyncio
import inspect
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any, TypeAlias

Function: TypeAlias = Callable[..., Any]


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

    def __init__(self, handler: Function, **others: Function | None) -> None:
        _check_callable("handler", handler)
        self.is_async = _is(inspect.iscoroutinefunction, handler)
        self.by_name = {"handler": handler}
        for name, function in others.items():
            if function is not None:
                (_check_callable if self.is_async else check_plain)(name, function)
                self.by_name[name] = function


class NeverRunsError(TypeError):
    """A function returned work that nothing would ever do."""


def is_unfinished(result: object) -> bool:
    if inspect.isgenerator(result) or inspect.isasyncgen(result) or isinstance(result, map):
        raise NeverRunsError("a handler returned a generator or a map, which nothing would run")
    return isinstance(result, Future) or inspect.isawaitable(result)


def is_future(result: object) -> bool:
    return isinstance(result, Future) or asyncio.isfuture(result)


def work_in(result: object) -> list[Any]:
    """The futures and awaitables that a function returned, alone or in a collection."""
    if isinstance(result, dict):
        return work_in(list(result.items()))
    if isinstance(result, list | tuple | set):
        return [work for item in result for work in work_in(item)]
    return [result] if is_unfinished(result) else []


def left_by(outcome: object) -> list[Any]:
    """The unfinished work in a result of `outcome_of`, which has already awaited a lone awaitable."""
    return [] if is_unfinished(outcome) else work_in(outcome)


async def outcome_of(work: Any) -> object:
    """Waits for a future or an awaitable, and for any that it gives in turn."""
    while True:
        result = await (asyncio.wrap_future(work) if isinstance(work, Future) else work)
        # Some objects, such as database pools and rows, give themselves when they are awaited.
        if result is None or result is work or not is_unfinished(result):
            return result
        work = result
