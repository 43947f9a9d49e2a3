"""Builds a program of the manual against the checkout, and gives the command that runs it."""

import os
import subprocess
import sys
from pathlib import Path

from support.manual import ROOT, example

ENV = os.environ | {"PKG_CONFIG_PATH": f"{ROOT}/.tools/prefix/lib/pkgconfig"}
Command = list[str | Path]


def _python(source: Path) -> Command:
    return [sys.executable, "-u", source]


def _node(source: Path) -> Command:
    modules = source.with_name("node_modules")
    modules.mkdir()
    (modules / "kpart").symlink_to(ROOT)
    for client in "kafkajs", "@platformatic", "node-rdkafka", "prom-client":
        (modules / client).symlink_to(ROOT / "bindings/node/node_modules" / client)
    return ["node", source]


def _go(source: Path) -> Command:
    # As make builds the other Go programs, so that the client is not compiled again.
    env = ENV | {"GOWORK": str(ROOT / "make/go.work")}
    subprocess.run(["go", "build", "-race", "-o", "example", source], cwd=source.parent, env=env, check=True)
    return [source.with_name("example")]


def build(language: str, code: str, folder: Path, compile_with: str = "") -> Command:
    """`compile_with` names the block that turns example.c or example.cpp into ./example."""
    source = folder / f"example.{ {'python': 'py', 'js': 'mjs'}.get(language, language) }"
    source.write_text(code)
    if compile_with:
        subprocess.run(["sh", "-ec", example(compile_with)], cwd=folder, env=ENV, check=True)
        return [folder / "example"]
    return {"python": _python, "js": _node, "go": _go}[language](source)
