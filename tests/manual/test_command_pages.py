"""The command's pages agree with the command: its JSON, its bookmark, its findings and its schemes."""

import json
import os
import re
import subprocess

import pytest
from support.manual import ROOT, example, first_column, section

KPART = ROOT / "target/debug/kpart"
DUMP = ROOT / "demo/orders.jsonl.gz"


def ask(*arguments):
    return json.loads(subprocess.run([KPART, *arguments, "--json"], stdout=subprocess.PIPE).stdout)


def nested_fields(value):
    if isinstance(value, list):
        return set().union(*map(nested_fields, value))
    if isinstance(value, dict):
        # Findings and audits have their own tables, and `figures` differs by finding.
        inner = [each for name, each in value.items() if name not in ["findings", "topics", "figures"]]
        return set(value) | nested_fields(inner)
    return set()


AUDIT = ["audit", DUMP, "-n", "12", "--by-header", "service", "--expect", "murmur2", "--require", "service=x"]
JOINABLE = ["joinable", DUMP, DUMP, "-n", "12", "-n", "12"]
OBJECTS = {
    "An audit": lambda: ask(*AUDIT),
    "A finding": lambda: ask(*JOINABLE)["findings"][0],
    "A trace": lambda: ask("trace", "customer-1176", DUMP, "-n", "12"),
    "A comparison of two topics": lambda: ask(*JOINABLE),
}


@pytest.mark.parametrize("heading", OBJECTS)
def test_the_json_has_the_fields_that_its_table_lists(heading):
    printed, table = OBJECTS[heading](), section("docs/audit-json.md", heading)
    # Only a finding about routing has that field.
    assert first_column(table) - {"routing"} == set(printed)
    named = re.findall(r"`(\w+)`", (ROOT / "docs/audit-json.md").read_text())
    assert nested_fields(printed) - set(named) == set()


def test_the_bookmark_is_as_shown(tmp_path):
    ask("audit", DUMP, "-n", "12", "--bookmark", tmp_path / "mark")
    saved, shown = json.loads((tmp_path / "mark").read_text()), json.loads(example("bookmark-file"))
    assert re.sub(r"\d", "0", saved.pop("saved_at")) == re.sub(r"\d", "0", shown.pop("saved_at"))
    assert saved == shown


def test_every_kind_of_finding_is_explained():
    source = "".join(path.read_text() for path in (ROOT / "core/src/audit").rglob("*.rs"))
    explained = re.findall(r"^### `(\w+)`", (ROOT / "docs/findings.md").read_text(), re.MULTILINE)
    assert set(explained) == set(re.findall(r"\bkind!\(\s*(\w+)", source))


def test_every_scheme_is_listed():
    tried = ask("spread", "--generate", "sequential", "--count", "10", "-n", "2")["results"]
    assert first_column(section("docs/schemes.md", "The schemes")) == {each["scheme"] for each in tried}
    assert f"[{len(tried)} in all]" in (ROOT / "docs/schemes.md").read_text()


def test_bash_completes_a_command():
    press_tab = 'COMP_WORDS=(kpart joi) COMP_CWORD=1; _kpart kpart joi kpart; echo "${COMPREPLY[@]}"'
    script = example("cli-completions") + f"complete -p kpart >&2\n{press_tab}"
    env = os.environ | {"PATH": f"{KPART.parent}{os.pathsep}{os.environ['PATH']}"}
    assert subprocess.check_output(["bash", "-ec", script], env=env, text=True) == "joinable\n"
