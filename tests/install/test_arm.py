"""The packages for aarch64, under qemu-user, with Debian's Python and Node for that processor."""

import hashlib
import json
import shlex
import shutil
import sys

import pytest
from support import vectors
from support.main_jobs import assert_audits_a_live_topic
from support.manual import ROOT
from support.user import User

SYSTEM = ROOT / ".tools/arm-system"
QEMU = "qemu-aarch64", "-L", SYSTEM
CASES = list(vectors.placements("schemes.tsv"))

PLACE_IN_PYTHON = """
import json, kpart
cases = [(key if key is None else bytes.fromhex(key), *rest) for key, *rest in json.load(open("cases.json"))]
print(json.dumps([kpart.partition(*case) for case in cases]))
"""
PLACE_IN_NODE = """
const { partition } = require("kpart");
const place = ([key, ...rest]) => partition(key === null ? null : Buffer.from(key, "hex"), ...rest);
console.log(JSON.stringify(require("./cases.json").map(place)));
"""


@pytest.fixture
def user(tmp_path):
    cases = [[None if it.key is None else it.key.hex(), it.partitions, it.name] for it in CASES]
    (tmp_path / "cases.json").write_text(json.dumps(cases))
    return User(tmp_path)


def unpack(user, pattern):
    [archive] = (ROOT / "dist").glob(pattern)
    shutil.unpack_archive(archive, user.folder)
    return user.folder / archive.name.removesuffix(".tar.gz")


def test_make_dist_lists_every_package_with_its_checksum(user):
    user.follow("make-dist", inside=ROOT)
    listed = dict(line.split()[::-1] for line in (ROOT / "dist/SHA256SUMS").read_text().splitlines())
    assert listed == {
        it.name: hashlib.sha256(it.read_bytes()).hexdigest() for it in ROOT.glob("dist/*kpart*")
    }
    assert len(listed) == 2 + 2 * 4


def test_the_wheel(user, broker):
    for_arm = [
        "--platform=manylinux2014_aarch64",
        "--python-version=3.13",
        "--only-binary=:all:",
        "--target=.",
    ]
    user.run(sys.executable, "-m", "pip", "install", "--no-index", "--find-links=dist", *for_arm, "kpart")
    python = *QEMU, SYSTEM / "usr/bin/python3"
    assert json.loads(user.run(*python, "-c", PLACE_IN_PYTHON)) == [it.partition for it in CASES]
    assert_audits_a_live_topic(user, broker, *python, "-m", "kpart")


def test_the_npm_packages(user):
    (user.folder / "package.json").write_text("{}")
    tarballs = [*ROOT.glob("dist/kpart-[0-9]*.tgz"), *ROOT.glob("dist/kpart-linux-arm64-*.tgz")]
    # npm itself runs on the host, whose processor is another.
    user.run("npm", "install", "--force", "--offline", *tarballs)
    placed = user.run(*QEMU, SYSTEM / "usr/bin/node", "-e", PLACE_IN_NODE)
    assert json.loads(placed) == [it.partition for it in CASES]


def test_the_command(user, broker):
    assert_audits_a_live_topic(user, broker, *QEMU, unpack(user, "kpart-cli-*-aarch64-*") / "kpart")


@pytest.mark.parametrize("package", ["kpart", "kpart-static"])
@pytest.mark.parametrize("test", ["vectors", "calls"])
def test_the_c_library(user, package, test):
    found_in = str(unpack(user, "libkpart-*-aarch64-*") / "lib/pkgconfig")
    flags = shlex.split(user.run("pkg-config", "--cflags", "--libs", package, PKG_CONFIG_PATH=found_in))
    user.run("aarch64-linux-gnu-gcc", "-pthread", ROOT / f"bindings/c/tests/{test}.c", "-o", test, *flags)
    user.run("env", "--chdir", ROOT, *QEMU, user.folder / test)
