"""Makes a test of a script that every consumer program runs at the same time, which shares its waits."""

import contextlib
import inspect
import time

from live.consuming import SideBySide
from live.programs import CONSUMERS, chosen


def scenario(script):
    """The script takes a program and fixtures.

    If it yields a function, that is called once, when every program's script has come that far. That is how
    a script does something to the brokers that they all share.
    """
    names = list(inspect.signature(script).parameters)[1:]
    runs = []

    def steps(program, fixtures, due):
        with contextlib.closing(script(program, **fixtures) or (_ for _ in ())) as rest:
            for action in rest:
                due.append(action)
                yield

    def run_all(request):
        fixtures, due = {name: request.getfixturevalue(name) for name in names}, []
        scripts = {each.name: steps(each, fixtures, due) for each in chosen(CONSUMERS, request.config)}
        with SideBySide(scripts) as run:
            runs.append(run)
            run.advance()
            while due:
                due[0]()
                due.clear()
                run.advance()

    def test(consumer_program, request):
        if not runs:
            run_all(request)
        runs[0].assert_passed(consumer_program.name)

    test.__name__, test.__doc__ = script.__name__, script.__doc__
    return test


def keep_waiting(group, seconds):
    """For what must not happen. The journal is checked meanwhile."""
    end = time.monotonic() + seconds
    group.wait(lambda: time.monotonic() > end, "time to pass")
