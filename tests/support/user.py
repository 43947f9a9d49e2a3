"""A folder and an environment outside the checkout, in which to follow the manual."""

import os
import shlex
import subprocess
from pathlib import Path

from support.manual import ROOT, block, example
from support.printed import promised

_OF_THE_CHECKOUT = "LD_LIBRARY_PATH", "PKG_CONFIG_PATH", "PYTHONPATH", "MAKEFLAGS", "MAKELEVEL"
_FILES = {"python": "example.py", "js": "example.mjs", "c": "example.c", "cpp": "example.cpp"}


class User:
    def __init__(self, folder: Path, **env: str) -> None:
        self.folder = folder
        self.env = {name: value for name, value in os.environ.items() if name not in _OF_THE_CHECKOUT} | env
        for name in "dist", "demo":
            (folder / name).symlink_to(ROOT / name)

    def attempt(self, *command: str | bytes | Path, **env: str) -> subprocess.CompletedProcess[str]:
        return subprocess.run(command, cwd=self.folder, env=self.env | env, capture_output=True, text=True)

    def run(self, *command: str | Path, **env: str) -> str:
        done = self.attempt(*command, **env)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    def follow(self, name: str, *more: str, inside: Path = Path(".")) -> None:
        """Runs a block of the manual, with `more` after its last word, and keeps what it exports."""
        commands = f"cd {shlex.quote(str(inside))}\n{example(name).rstrip()} {shlex.join(more)}"
        script = f"{{ {commands}\n}} >&2\n/usr/bin/env -0"
        self.env = dict(pair.split("=", 1) for pair in self.run("sh", "-ec", script).split("\0")[:-1])

    def save(self, name: str) -> str:
        """Writes a program of the manual, and gives its file's name."""
        file = _FILES[block(name).language]
        (self.folder / file).write_text(example(name))
        return file

    def assert_prints_its_promise(self, name: str, *command: str | Path) -> None:
        assert self.run(*command).splitlines() == promised(example(name))
