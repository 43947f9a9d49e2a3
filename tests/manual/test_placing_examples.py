"""The examples that place keys print what their comments say. tests/install runs each page's first one."""

import subprocess

import pytest
from support.building import ENV, build
from support.manual import block, example
from support.printed import promised

STRICT_C = ["cc", "-std=c99", "-Wall", "-Wextra", "-Wpedantic", "-Werror"]


def printed(command):
    return subprocess.check_output(command, text=True).splitlines()


@pytest.mark.parametrize("name", ["python-polars", "python-pandas", "node-column"])
def test_a_script(name, tmp_path):
    script = block(name)
    assert printed(build(script.language, script.code, tmp_path)) == promised(script.code)


@pytest.mark.parametrize("package", ["kpart", "kpart-static"])
@pytest.mark.parametrize("name", ["c-place-many", "c-resequencer"])
def test_a_c_program_with_either_library(name, package, tmp_path):
    (tmp_path / "example.c").write_text(example(name))
    flags = subprocess.check_output(["pkg-config", "--cflags", "--libs", package], env=ENV, text=True)
    subprocess.run([*STRICT_C, "example.c", "-o", "example", *flags.split()], cwd=tmp_path, check=True)
    assert printed([tmp_path / "example"]) == promised(example(name))
