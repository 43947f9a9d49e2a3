"""Builds packages into dist/: those of a platform, or with "portable" those that serve every platform."""

import argparse
import subprocess
import sys

from . import archives, node, python
from .project import DIST, PLATFORMS


def build(what: str) -> None:
    DIST.mkdir(exist_ok=True)
    if what == "portable":
        python.source_distribution()
        node.main_package()
        return
    for package in python.wheel, archives.command, node.addon_package, archives.c_library:
        package(PLATFORMS[what])


parser = argparse.ArgumentParser(prog="python -m release", description=__doc__)
parser.add_argument("what", choices=["portable", *PLATFORMS])
try:
    build(parser.parse_args().what)
except subprocess.CalledProcessError as failure:
    sys.exit(str(failure))
