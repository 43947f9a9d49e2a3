"""Extracts examples from the manual, so that tests run what readers see."""

import re
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
_FENCED = re.compile(r"^```(\S*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


def blocks(page: str, language: str) -> list[str]:
    """The fenced blocks in `language` on a page such as "docs/python.md". There must be one."""
    text = (ROOT / page).read_text(encoding="utf-8")
    found = [code for fence, code in _FENCED.findall(text) if fence == language]
    assert found, f"{page} has no {language} block"
    return found


def first_block(page: str, language: str) -> str:
    return blocks(page, language)[0]
