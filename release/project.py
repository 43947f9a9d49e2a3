"""What every kind of package needs to know: the version, the folders and the platforms."""

import shutil
import subprocess
import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

ROOT = Path(__file__).resolve().parents[1]
DIST = ROOT / "dist"
# Apart from target/release, because the compilers and features differ.
BUILD = ROOT / "target/dist"
VERSION: str = tomllib.loads((ROOT / "Cargo.toml").read_text())["workspace"]["package"]["version"]
# The oldest C library that Linux packages run on. Python calls this manylinux2014.
GLIBC = "2.17"


@dataclass(frozen=True)
class Platform:
    """Rust's name for a platform, and then Node's."""

    target: str
    system: Literal["linux", "darwin", "win32"]
    cpu: str

    @property
    def processor(self) -> str:
        return self.target.partition("-")[0]

    @property
    def compiled(self) -> Path:
        return BUILD / self.target / "release"

    def shared_library(self, name: str) -> str:
        return {"linux": f"lib{name}.so", "darwin": f"lib{name}.dylib", "win32": f"{name}.dll"}[self.system]


PLATFORMS = {
    platform.target: platform
    for platform in [
        Platform("x86_64-unknown-linux-gnu", "linux", "x64"),
        Platform("aarch64-unknown-linux-gnu", "linux", "arm64"),
        Platform("x86_64-apple-darwin", "darwin", "x64"),
        Platform("aarch64-apple-darwin", "darwin", "arm64"),
        Platform("x86_64-pc-windows-msvc", "win32", "x64"),
    ]
}


def run(program: str, *arguments: str | Path, env: dict[str, str] | None = None) -> str:
    # Windows finds npm.cmd only by its whole name.
    command = [shutil.which(program) or program, *arguments]
    return subprocess.check_output(command, cwd=ROOT, env=env, encoding="utf-8")


def staging_folder(name: str) -> Path:
    """An empty folder in which to lay out a package."""
    folder = BUILD / "staging" / name
    if folder.exists():
        shutil.rmtree(folder)
    folder.mkdir(parents=True)
    return folder
