"""The compilers for a platform. Linux uses Zig's, which can link against an old glibc for any processor."""

import os
import sysconfig
from importlib.metadata import version
from pathlib import Path

from .project import BUILD, GLIBC, ROOT, Platform, run


def environment(platform: Platform) -> dict[str, str]:
    """cargo and maturin get the same one, so that OpenSSL and librdkafka are compiled once."""
    env = os.environ | {"CARGO_TARGET_DIR": str(BUILD), "CARGO_PROFILE_RELEASE_STRIP": "symbols"}
    if platform.system != "linux":
        return env
    target = platform.target.replace("-", "_")
    return env | {
        "ZIG_TARGET": f"{platform.processor}-linux-gnu.{GLIBC}",
        # Without these, each of a thousand compiler runs starts Python to look for Zig.
        "CARGO_ZIGBUILD_ZIG_COMMAND": str(Path(sysconfig.get_path("platlib")) / "ziglang/zig"),
        "CARGO_ZIGBUILD_ZIG_VERSION": version("ziglang"),
        f"CARGO_TARGET_{target.upper()}_LINKER": str(ROOT / "release/zig/cc"),
        f"CC_{target}": str(ROOT / "release/zig/cc"),
        f"CXX_{target}": str(ROOT / "release/zig/c++"),
        f"AR_{target}": binutil(platform, "ar"),
        f"RANLIB_{target}": binutil(platform, "ranlib"),
    }


def binutil(platform: Platform, name: str) -> str:
    return f"{platform.processor}-linux-gnu-{name}"


def cargo(platform: Platform, command: str, *arguments: str) -> None:
    flags = ["--locked", "--release", "--target", platform.target]
    run("cargo", command, *flags, *arguments, env=environment(platform))


def compile_small_bindings(platform: Platform) -> None:
    """Node's and C's together, so that the core is compiled once for both."""
    cargo(platform, "build", "--package=kpart-node", "--package=kpart-c")
