"""The manual's links lead somewhere, and the README shows only calls that a test runs."""

import re
import subprocess

import pytest
from support.manual import ROOT, all_blocks, example, tracked

PAGES = tracked("*.md")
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
    assert any(call in each.code for each in all_blocks() if each.page == page)


@pytest.mark.parametrize("page", tracked("docs/*.md"))
def test_the_readme_links_to_every_page(page):
    assert f"({page}" in (ROOT / "README.md").read_text()


@pytest.mark.parametrize("file", tracked("examples", ":!*.md", ":!*/go.*"))
def test_an_example_is_listed_and_a_test_names_it(file):
    name = file.removeprefix("examples/").removesuffix("/main.go")
    assert f"({name}" in (ROOT / "examples/README.md").read_text()
    assert any(name.removeprefix("go/") in (ROOT / test).read_text() for test in tracked("tests/*.py"))


def test_the_set_up_commands_are_what_ci_runs():
    """`make test` cannot run itself. It is CI's one command, and it runs `make demo`."""
    demo, test = (line.partition("#")[0].strip() for line in example("set-up").splitlines())
    assert (ROOT / ".ci/run").read_text().splitlines()[-1] == test

    def steps(command):
        return set(subprocess.check_output([*command.split(), "--dry-run"], cwd=ROOT, text=True).splitlines())

    assert set() < steps(demo) < steps(test)
