"""The wheel for a platform, and the source distribution."""

import sys

from . import licenses, toolchain
from .project import DIST, GLIBC, ROOT, Platform, run

BINDING = ROOT / "bindings/python"
_WHERE = "--manifest-path", BINDING / "Cargo.toml", "--out", DIST


def wheel(platform: Platform) -> None:
    flags = ["--locked", "--release", "--features=vendored", "--target", platform.target]
    if platform.system == "linux":
        # This fails if the module needs a newer glibc, or a library that a system may lack.
        flags += ["--compatibility", f"manylinux_{GLIBC.replace('.', '_')}", "--auditwheel=check"]
    package = BINDING / "python/kpart"
    licenses.write(package, platform, "kpart-python", "vendored")
    try:
        run(sys.executable, "-m", "maturin", "build", *flags, *_WHERE, env=toolchain.environment(platform))
    finally:
        (package / licenses.FILE_NAME).unlink()


def source_distribution() -> None:
    run(sys.executable, "-m", "maturin", "sdist", *_WHERE)
