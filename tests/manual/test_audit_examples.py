"""The examples that audit from Python print what their comments say."""

import subprocess

import pytest
from support.building import build
from support.manual import ROOT, example
from support.printed import promised


@pytest.mark.parametrize("name", ["python-audit", "python-audit-frame", "python-audit-pieces"])
def test_a_script(name, tmp_path):
    printed = subprocess.check_output(build("python", example(name), tmp_path), cwd=ROOT, text=True)
    assert printed.splitlines() == promised(example(name))
