"""The wheel for a platform, and the source distribution."""

import sys

from . import licenses, toolchain
from .project import DIST, GLIBC, ROOT, Platform, run

BINDING = ROOT / "bindings/python"
PACKAGE = BINDING / "python/kpart"


def wheel(platform: Platform) -> None:
    flags = ["--locked", "--release", "--features=vendored", "--target", platform.target]
    if platform.system == "linux":
        # This fails if the module needs a newer glibc, or a library that a system may lack.
        flags += ["--compatibility", f"manylinux_{GLIBC.replace('.', '_')}", "--auditwheel=check"]
    licenses.write(PACKAGE, platform, "kpart-python", "vendored")
    _maturin("build", *flags, env=toolchain.environment(platform))


def source_distribution() -> None:
    (PACKAGE / licenses.FILE_NAME).write_text("\n".join(licenses.own()), encoding="utf-8")
    _maturin("sdist")


def _maturin(*arguments: str, env: dict[str, str] | None = None) -> None:
    where = "--manifest-path", BINDING / "Cargo.toml", "--out", DIST
    try:
        run(sys.executable, "-m", "maturin", *arguments, *where, env=env)
    finally:
        # Otherwise a later build from source would ship the licences of libraries that it lacks.
        (PACKAGE / licenses.FILE_NAME).unlink()
