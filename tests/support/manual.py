"""Extracts examples from the manual, so that tests run what readers see.

A block is named after its language, as in "```python python-place". Renderers show only the language.
"""

import re
import subprocess
from dataclasses import dataclass
from functools import cache
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_FENCED = re.compile(r"^ *```(\S*) ?(\S*)\n(.*?)^ *```$", re.MULTILINE | re.DOTALL)


@dataclass(frozen=True)
class Block:
    page: str
    language: str
    name: str
    code: str


@cache
def tracked(*patterns: str) -> list[str]:
    """The files that match, as paths from the root: uncommitted ones included, ignored ones not."""
    listing = ["git", "ls-files", "--cached", "--others", "--exclude-standard", *patterns]
    names = set(subprocess.check_output(listing, cwd=ROOT, text=True).splitlines())
    return sorted(name for name in names if (ROOT / name).exists())


@cache
def all_blocks() -> list[Block]:
    return [
        Block(page, *found)
        for page in tracked("*.md")
        for found in _FENCED.findall((ROOT / page).read_text(encoding="utf-8"))
    ]


def block(name: str) -> Block:
    found = [each for each in all_blocks() if each.name == name]
    assert found, f"no block in the manual is named {name}"
    assert len({each.code for each in found}) == 1, f"the blocks named {name} differ"
    return found[0]


def example(name: str) -> str:
    return block(name).code


def filled(text: str, values: dict[str, str]) -> str:
    for shown, value in values.items():
        assert shown in text
        text = text.replace(shown, value)
    return text


def section(page: str, heading: str) -> str:
    return (ROOT / page).read_text().split(f"\n### {heading}\n")[1].split("\n#")[0]


def first_column(table: str) -> set[str]:
    cells = re.findall(r"^\| (`.*?) \|", table, re.MULTILINE)
    return {name for cell in cells for name in re.findall(r"`(.*?)`", cell)}
