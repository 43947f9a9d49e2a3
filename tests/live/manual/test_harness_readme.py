"""The blocks of tests/live/README.md."""

import os
import subprocess
import tomllib

from live.broker import ADDRESS_VARIABLE
from live.waiting import DEADLINE_S
from support.building import build
from support.manual import ROOT, example
from support.printed import promised


def test_the_command_chooses_one_programs_tests():
    # This test is part of the run that the command starts, so it only lists the tests.
    env = os.environ | {"PYTEST_ADDOPTS": "--collect-only", "MAKEFLAGS": "--silent LIVE_PROGRAMS="}
    listing = subprocess.check_output(
        ["sh", "-ec", example("live-one-program")], cwd=ROOT, env=env, text=True
    )
    tests = [line for line in listing.splitlines() if "::" in line]
    assert tests
    assert [test for test in tests if "go/sarama" not in test] == []


def test_the_manifest_is_part_of_gos():
    shown = tomllib.loads(example("live-manifest"))
    real = tomllib.loads((ROOT / "tests/live/go/manifest.toml").read_text())
    assert shown.keys() == {"producers", "consumers"}
    assert shown == {role: {name: real[role][name] for name in shown[role]} for role in shown}


def test_the_harness_example_prints_what_it_says(broker, tmp_path):
    code = example("live-harness")
    env = os.environ | {"PYTHONPATH": str(ROOT / "tests"), ADDRESS_VARIABLE: broker.address}
    printed = subprocess.check_output(build("python", code, tmp_path), env=env, text=True, timeout=DEADLINE_S)
    assert printed.splitlines() == promised(code)
