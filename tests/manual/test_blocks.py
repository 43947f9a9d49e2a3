"""No command or example gets into the manual without a test that runs it."""

import re

import pytest
from support.manual import ROOT, all_blocks, block, tracked

TESTS = "".join((ROOT / name).read_text() for name in tracked("tests/*.py", "bench/test_*.py"))
RUST = "".join((ROOT / name).read_text() for name in tracked("core/src/lib.rs"))
# Diagrams and the layouts of formats, which cannot be run.
NOT_CODE = "text", "mermaid"


def is_run(each):
    if each.name:
        return f'"{each.name}"' in TESTS and block(each.name).code == each.code
    if each.language == "rust":
        return f'include_str!("../../{each.page}")' in RUST
    # test_console.py runs every session that has no name.
    return each.language == "console"


@pytest.mark.parametrize("page", tracked("*.md"))
def test_every_block_is_run(page):
    code = [each for each in all_blocks() if each.page == page and each.language not in NOT_CODE]
    assert [each for each in code if not is_run(each)] == []


def test_no_command_hides_in_a_block_of_text():
    texts = [each for each in all_blocks() if each.language == "text"]
    assert [each for each in texts if re.search(r"^(\$ |kpart |make |pip |npm |go )", each.code, re.M)] == []
