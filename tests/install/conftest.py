"""Fixtures for installing kpart as a user would, away from the checkout."""

import os
import shutil
import subprocess

import pytest
from live.broker import Broker
from support.manual import ROOT, tracked
from support.user import User

# All that the manual's commands call, when no compiler is needed.
BASIC_PROGRAMS = "gzip", "mkdir", "node", "npm", "sh", "tar", "uname"


@pytest.fixture(scope="session")
def source_copy(tmp_path_factory):
    """A git repository of the checkout as it is now: uncommitted edits included, ignored files not."""
    copy = tmp_path_factory.mktemp("source") / "kpart"
    for name in tracked():
        (copy / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy2(ROOT / name, copy / name, follow_symlinks=False)
    git = ["git", "-c", "user.name=kpart", "-c", "user.email=kpart@localhost", "-c", "commit.gpgsign=false"]
    for step in (["init", "-qb", "main"], ["add", "--all"], ["commit", "--no-verify", "-qm", "Snapshot"]):
        subprocess.run([*git, *step], cwd=copy, check=True)
    return copy


@pytest.fixture(scope="session")
def git_url(source_copy):
    """The file:// URL of that repository. pip and npm want "git+" in front."""
    return source_copy.as_uri()


@pytest.fixture(scope="session")
def without_compiler(tmp_path_factory):
    """Makes a user who has dist/, and on the PATH nothing that could build."""
    programs = tmp_path_factory.mktemp("bin")
    for name in BASIC_PROGRAMS:
        (programs / name).symlink_to(shutil.which(name))
    return lambda: User(tmp_path_factory.mktemp("user"), PATH=str(programs))


@pytest.fixture(scope="session")
def with_toolchain(git_url, tmp_path_factory):
    """Makes a user who builds from source, and finds kpart's dependencies compiled already."""
    shared = os.environ.get("CARGO_TARGET_DIR", str(ROOT / "target"))
    return lambda **env: User(
        tmp_path_factory.mktemp("user"), KPART_GIT=git_url, CARGO_TARGET_DIR=shared, **env
    )


@pytest.fixture(scope="session")
def broker():
    """It has a plain listener, and one with TLS and SASL."""
    with Broker(secure=True) as running:
        yield running
