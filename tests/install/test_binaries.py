"""Every binary in dist/ loads on a system with an old glibc and no other library."""

import re
import shutil
import subprocess

import pytest
from support.manual import ROOT

PACKAGES = [
    path
    for pattern in ["*.whl", "kpart-linux-*.tgz", "*-linux-gnu.tar.gz"]
    for path in sorted((ROOT / "dist").glob(pattern))
]
GLIBC = re.compile(r"lib(c|m|dl|pthread|rt|util)\.so\.\d|ld-linux.*")


def test_there_are_four_packages_for_each_platform():
    assert len(PACKAGES) in (4, 8)


@pytest.mark.parametrize("package", PACKAGES, ids=lambda path: path.name)
def test_it_needs_only_glibc_2_17(package, tmp_path):
    shutil.unpack_archive(package, tmp_path, "zip" if package.suffix == ".whl" else "gztar")
    [binary] = {path.resolve() for path in tmp_path.rglob("*") if path.is_file() and is_elf(path)}
    facts = subprocess.check_output(["readelf", "--dynamic", "--version-info", binary], text=True)
    assert [name for name in re.findall(r"\(NEEDED\).*\[(.*)\]", facts) if not GLIBC.fullmatch(name)] == []
    assert max(int(minor) for minor in re.findall(r"GLIBC_2\.(\d+)", facts)) <= 17
    assert list(tmp_path.rglob("LICENSES.txt"))


def is_elf(path):
    return path.read_bytes().startswith(b"\x7fELF")
