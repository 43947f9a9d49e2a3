"""Runs a consumer program as an operator would: until it has done its work, and then SIGTERM."""

import subprocess
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from live.waiting import DEADLINE_S, wait_until


def run_until(
    is_done: Callable[[], bool], command: Sequence[str | Path], output: Path, **options: Any
) -> None:
    """Appends the program's standard output to `output`, and requires it to exit with 0."""
    with output.open("a") as file:
        consumer = subprocess.Popen(command, stdout=file, **options)
    try:
        wait_until(lambda: consumer.poll() is not None or is_done(), "every record")
        consumer.terminate()
        assert consumer.wait(DEADLINE_S) == 0
    finally:
        consumer.kill()
