"""The terminal sessions in the manual print what it shows. A line of `...` stands for any lines."""

import os
import re
import subprocess

import pytest
from support.manual import ROOT, blocks

SESSIONS = [
    pytest.param(*step.split("\n", 1), id=f"{page}: {step.splitlines()[0]}")
    for page in ["README.md", "docs/cli.md", "docs/audit.md"]
    for block in blocks(page, "console")
    for step in re.split(r"^\$ ", block, flags=re.MULTILINE)[1:]
]


@pytest.mark.parametrize(("command", "shown"), SESSIONS)
def test_a_command_prints_what_the_manual_shows(command, shown):
    path = f"{ROOT / 'target/debug'}{os.pathsep}{os.environ['PATH']}"
    run = subprocess.run(
        command, shell=True, cwd=ROOT, env={**os.environ, "PATH": path}, capture_output=True, text=True
    )
    lines = shown.splitlines(keepends=True)
    pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
    assert re.fullmatch(pattern, run.stdout), run.stdout + run.stderr
