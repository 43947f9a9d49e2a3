"""The Python package, installed in a new environment outside the checkout."""

import os
import subprocess
import sys
import venv
import zipfile

import pytest
from support.manual import ROOT, blocks, first_block


def install_and_run_example(folder, requirement):
    venv.create(folder / "env", symlinks=True)
    python = folder / "env/bin/python"
    # The compiled dependencies are kept between runs. kpart's own crates are built from the clone.
    env = os.environ | {"CARGO_TARGET_DIR": str(ROOT / "target")}
    pip = [sys.executable, "-m", "pip", "--python", python, "--disable-pip-version-check"]
    subprocess.run(
        [*pip, "install", "--quiet", "--no-cache-dir", requirement], cwd=folder, env=env, check=True
    )
    installed = subprocess.check_output([*pip, "list", "--format=freeze"], text=True).split()
    assert [line.partition("==")[0] for line in installed] == ["kpart"]
    subprocess.run([python, "-I", "-c", first_block("docs/python.md", "python")], cwd=folder, check=True)


@pytest.fixture
def wheel():
    """The one that `make python` built."""
    [built] = (ROOT / "target/wheels").glob("kpart-*.whl")
    return built


def test_a_wheel(tmp_path, wheel):
    assert "-cp311-abi3-" in wheel.name
    with zipfile.ZipFile(wheel) as archive:
        assert {"kpart/py.typed", "kpart/_native.pyi"} <= set(archive.namelist())
    install_and_run_example(tmp_path, wheel)


def test_a_git_url(tmp_path, git_url):
    install_and_run_example(tmp_path, f"git+{git_url}#subdirectory=bindings/python")


def test_the_other_examples(tmp_path):
    # tests/live runs the producers.
    _, *examples = [block for block in blocks("docs/python.md", "python") if "sys.argv" not in block]
    assert examples
    for example in examples:
        subprocess.run([sys.executable, "-I", "-c", example], cwd=tmp_path, check=True)
