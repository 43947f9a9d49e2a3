"""Every terminal session in the manual that has no name prints what it shows, and exits as it says.

A session runs in a folder of its own that has demo/. Its output includes standard error, and a line of `...`
stands for any lines. A command must exit with 0, unless its first word shows a failure or `echo $?` follows.
"""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support.manual import ROOT, all_blocks

SESSIONS = [each for each in all_blocks() if each.language == "console" and not each.name]
PATH = os.pathsep.join([str(ROOT / "target/debug"), str(Path(sys.executable).parent), os.environ["PATH"]])
# A command, which goes on after a backslash, and the lines up to the next one.
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)
FAILURES = {
    1: ("MIXED", "UNEXPLAINED", "BROKEN", "FAIL", "SPLIT", "NOT JOINABLE"),
    2: ("error:",),
    3: ("INCONCLUSIVE", "UNPROVEN"),
}


def check(session, folder):
    assert session.startswith("$ "), "a session starts with a command"
    steps = STEP.findall(session)
    status = 0
    for (command, shown), (following, _) in zip(steps, [*steps[1:], ("", "")], strict=True):
        done = subprocess.run(
            ["bash", "-c", f"(exit {status}); {command}"],
            cwd=folder,
            env=os.environ | {"PATH": PATH},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            encoding="utf-8",
            timeout=60,
        )
        status, printed = done.returncode, done.stdout
        lines = shown.splitlines(keepends=True)
        pattern = "".join(r"(?:.*\n)*?" if line == "...\n" else re.escape(line) for line in lines)
        assert re.fullmatch(pattern, printed), f"{command} printed:\n{printed}"
        # A pipe loses the status of its first command, and `...` could hide the message.
        assert set(re.findall(r"^error:.*\n", printed, re.MULTILINE)) <= set(lines), printed
        if following != "echo $?":
            due = next((code for code, words in FAILURES.items() if shown.startswith(words)), 0)
            assert status == due, f"{command} exited with {status}"


@pytest.mark.parametrize("session", SESSIONS, ids=lambda each: f"{each.page}: {each.code.splitlines()[0]}")
def test_a_session_prints_what_the_manual_shows(session, tmp_path):
    shutil.copytree(ROOT / "demo", tmp_path / "demo")
    check(session.code, tmp_path)


@pytest.mark.parametrize(
    "session",
    [
        "echo no prompt\n",
        "$ echo 4\n8\n",
        "$ seq 3\n1\n...\n2\n",
        "$ echo warning >&2\n",
        "$ false\n",
        "$ echo MIXED\nMIXED\n",
        "$ false\n$ echo $?\n0\n",
        "$ kpart audit missing.jsonl | cat\n...\n",
    ],
)
def test_a_wrong_session_is_caught(session, tmp_path):
    with pytest.raises(AssertionError):
        check(session, tmp_path)
