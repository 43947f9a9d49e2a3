"""The manual's links lead somewhere, and the README shows only calls that a test runs."""

import re
import subprocess

import pytest
from support.manual import ROOT

PAGES = subprocess.check_output(
    ["git", "ls-files", "-co", "--exclude-standard", "*.md"], cwd=ROOT, text=True
).split()
CALLS = re.findall(
    r"^\| \[.*?\]\((.*?)\) \| `(.*?)` \| [^|]* \|$", (ROOT / "README.md").read_text(), re.MULTILINE
)


def anchors(path):
    headings = re.findall(r"^#+ (.*)", path.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


def test_every_link_has_its_file_and_heading():
    links = [
        (page, (ROOT / page).parent / (file or (ROOT / page).name), anchor)
        for page in PAGES
        for file, anchor in re.findall(r"[^[]\]\(([^)#:\s]*)(?:#([^)]*))?\)", (ROOT / page).read_text())
    ]
    assert len(links) > 50
    assert [
        (page, path, anchor)
        for page, path, anchor in links
        if not path.exists() or (anchor and anchor not in anchors(path))
    ] == []


def test_the_readme_has_a_call_for_each_language():
    assert len(CALLS) == 7


@pytest.mark.parametrize(("page", "call"), CALLS)
def test_the_readmes_call_is_from_the_example_that_is_run_for_its_page(page, call):
    examples = re.findall(
        r"^```(?:python|js|go|c|cpp|php|rust)\n(.*?)^```", (ROOT / page).read_text(), re.M | re.S
    )
    assert any(call in example for example in examples[:2])
