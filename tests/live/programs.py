"""The producer and consumer programs that the languages' manifests describe."""

import os
import subprocess
import sys
import tomllib
from dataclasses import dataclass, field
from pathlib import Path

from live.broker import ROOT, TOOLS


@dataclass(frozen=True)
class Program:
    name: str
    command: list[str]
    env: dict[str, str]
    splits_keys: bool = False
    adapter: bool = True
    keeps_counts: bool = False
    refreshes_only_in_use: bool = False
    newest: bool = False
    rebalancing: list[str] = field(default_factory=list)
    several_clusters: bool = False
    cancels: bool = False

    @property
    def language(self) -> str:
        return self.name.partition("/")[0]

    def start(self, *arguments: str, **options) -> subprocess.Popen:
        return subprocess.Popen([*self.command, *arguments], env=os.environ | self.env, **options)


def discover(role: str) -> dict[str, Program]:
    programs = {}
    for path in sorted(Path(__file__).parent.glob("*/manifest.toml")):
        manifest = tomllib.loads(path.read_text())
        places = {"root": ROOT, "tools": TOOLS, "dir": path.parent, "python": sys.executable}
        env = {name: value.format_map(places) for name, value in manifest.get("env", {}).items()}
        for client, entry in manifest.get(role, {}).items():
            name = f"{path.parent.name}/{client}"
            command = [word.format_map(places) for word in entry.pop("command")]
            programs[name] = Program(name, command, env, **entry)
    return programs


PRODUCERS = discover("producers")
CONSUMERS = discover("consumers")


def chosen(programs: dict[str, Program], config) -> list[Program]:
    """The programs that pytest's options --only and --newest leave."""
    only, newest = config.getoption("only"), config.getoption("newest")
    named = [program for program in programs.values() if only in {"", program.language, program.name}]
    return [program for program in named if program.newest == newest]
