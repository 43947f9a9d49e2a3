"""Fixtures for installing kpart as a user would, away from the checkout."""

import shutil
import subprocess

import pytest
from support.manual import ROOT


@pytest.fixture(scope="session")
def source_copy(tmp_path_factory):
    """A git repository of the checkout as it is now: uncommitted edits included, ignored files not."""
    copy = tmp_path_factory.mktemp("source") / "kpart"
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in set(subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")[:-1]):
        if (ROOT / name).exists():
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
