"""The archives of the command and of the C library. Each works wherever it is unpacked."""

import re
import shutil
from pathlib import Path

from . import licenses, toolchain
from .project import DIST, ROOT, VERSION, Platform, run, staging_folder

# What Rust's standard library needs, when the static library is linked into a program.
_SYSTEM_LIBRARIES = {
    "linux": "-lpthread -ldl -lm",
    "darwin": "-liconv -lm",
    "win32": "-lkernel32 -lntdll -luserenv -lws2_32 -ldbghelp",
}


def command(platform: Platform) -> None:
    # Selecting the wheel's package too gives each dependency the wheel's features, so none is compiled again.
    packages = ["--package=kpart-cli", "--package=kpart-python"]
    toolchain.cargo(platform, "build", *packages, "--features=kpart-python/vendored", "--bin=kpart")
    folder = staging_folder(f"kpart-cli-{VERSION}-{platform.target}")
    shutil.copy(platform.compiled / ("kpart.exe" if platform.system == "win32" else "kpart"), folder)
    licenses.write(folder, platform, "kpart-cli", "vendored")
    _pack(folder, platform)


def c_library(platform: Platform) -> None:
    folder = staging_folder(f"libkpart-{VERSION}-{platform.target}")
    shutil.copytree(ROOT / "include", folder / "include")
    (folder / "lib").mkdir()
    link = {"linux": _link_for_linux, "darwin": _link_for_macos, "win32": _link_for_windows}[platform.system]
    facts = link(platform, folder / "lib")
    facts |= {"VERSION": VERSION, "SYSTEM_LIBS": _SYSTEM_LIBRARIES[platform.system]}
    facts["RPATH"] = "" if platform.system == "win32" else "-Wl,-rpath,${libdir}"
    _fill_in("*.pc.in", folder / "lib/pkgconfig", "${pcfiledir}/../..", facts)
    _fill_in("*.cmake.in", folder / "lib/cmake/kpart", "${CMAKE_CURRENT_LIST_DIR}/../../..", facts)
    licenses.write(folder, platform, "kpart-c")
    _pack(folder, platform)


def _link_for_linux(platform: Platform, lib: Path) -> dict[str, str]:
    """As `make install` does, which hides every symbol but kpart's."""
    toolchain.compile_small_bindings(platform)
    linked = (platform.compiled / "c").relative_to(ROOT)
    tools = [f"{name.upper()}={toolchain.binutil(platform, name)}" for name in ["ar", "ld", "objcopy"]]
    files = [f"C_ARCHIVE={linked.with_name('libkpart_c.a')}", f"C_BUILD={linked}"]
    # Unlike GCC, Zig does not link the code that unwinds a panic unless it is asked to.
    tools += ["CC=release/zig/cc", "LDFLAGS=-lunwind"]
    run("make", "c", *tools, *files, env=toolchain.environment(platform))
    shutil.copy(ROOT / linked / "libkpart.a", lib)
    shutil.copy(ROOT / linked / "libkpart.so", lib / "libkpart.so.0")
    (lib / "libkpart.so").symlink_to("libkpart.so.0")
    return {"STATIC": "libkpart.a", "SHARED": "@LIBDIR@/libkpart.so.0", "SONAME": "libkpart.so.0"}


def _link_for_macos(platform: Platform, lib: Path) -> dict[str, str]:
    soname = "@rpath/libkpart.dylib"
    _compile_both_kinds(platform, f"-Clink-arg=-Wl,-install_name,{soname}")
    for suffix in "a", "dylib":
        shutil.copy(platform.compiled / f"libkpart_c.{suffix}", lib / f"libkpart.{suffix}")
    return {"STATIC": "libkpart.a", "SHARED": "@LIBDIR@/libkpart.dylib", "SONAME": soname}


def _link_for_windows(platform: Platform, lib: Path) -> dict[str, str]:
    _compile_both_kinds(platform)
    # The DLL keeps its name, which the import library records.
    names = {"kpart_c.dll": "kpart_c.dll", "kpart_c.dll.lib": "kpart.lib", "kpart_c.lib": "kpart-static.lib"}
    for compiled, packed in names.items():
        shutil.copy(platform.compiled / compiled, lib / packed)
    return {
        "STATIC": "kpart-static.lib",
        "SHARED": "@LIBDIR@/kpart_c.dll",
        "IMPORT_LIBRARY": "@LIBDIR@/kpart.lib",
    }


def _compile_both_kinds(platform: Platform, *flags: str) -> None:
    toolchain.cargo(
        platform, "rustc", "--package=kpart-c", "--lib", "--crate-type=staticlib,cdylib", "--", *flags
    )


def _fill_in(pattern: str, folder: Path, prefix: str, facts: dict[str, str]) -> None:
    folder.mkdir(parents=True)
    for template in (ROOT / "bindings/c/packaging").glob(pattern):
        text = template.read_text()
        for name, value in (facts | {"LIBDIR": "@PREFIX@/lib", "PREFIX": prefix}).items():
            text = text.replace(f"@{name}@", value)
        # What is left is for another platform.
        (folder / template.stem).write_text(re.sub(r".*@[A-Z_]+@.*\n", "", text))


def _pack(folder: Path, platform: Platform) -> None:
    kind = "zip" if platform.system == "win32" else "gztar"
    shutil.make_archive(str(DIST / folder.name), kind, folder.parent, folder.name, owner="root", group="root")
