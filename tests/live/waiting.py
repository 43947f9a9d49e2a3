"""Waiting on conditions. Deadlines only end a test that has already failed, so they are generous."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

DEADLINE_S = int(os.environ.get("KPART_TEST_DEADLINE_S", "180"))

T = TypeVar("T")


def wait_until(condition: Callable[[], T], what: str, timeout_s: float = DEADLINE_S) -> T:
    deadline = time.monotonic() + timeout_s
    while not (result := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {timeout_s} s for {what}")
        time.sleep(0.1)
    return result
