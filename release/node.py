"""The npm packages, laid out as napi-rs does: one of JavaScript, which depends on one for each platform."""

import json
import shutil
from pathlib import Path
from typing import Any

from . import licenses, toolchain
from .project import DIST, PLATFORMS, ROOT, VERSION, Platform, run, staging_folder

BINDING = ROOT / "bindings/node"
MANIFEST: dict[str, Any] = json.loads((ROOT / "package.json").read_text())


def _triple(platform: Platform) -> str:
    abi = {"linux": "-gnu", "darwin": "", "win32": "-msvc"}[platform.system]
    return f"{platform.system}-{platform.cpu}{abi}"


def addon_package(platform: Platform) -> None:
    toolchain.compile_small_bindings(platform)
    name, addon = f"kpart-{_triple(platform)}", f"kpart.{_triple(platform)}.node"
    folder = staging_folder(name)
    shutil.copy(platform.compiled / platform.shared_library("kpart_node"), folder / addon)
    licenses.write(folder, platform, "kpart-node")
    manifest = {field: MANIFEST[field] for field in ["version", "license", "engines"]} | {
        "name": name,
        "description": f"The native part of kpart for {_triple(platform)}",
        "main": addon,
        "os": [platform.system],
        "cpu": [platform.cpu],
    }
    _pack(folder, manifest | ({"libc": ["glibc"]} if platform.system == "linux" else {}))


def main_package() -> None:
    folder = staging_folder("kpart")
    compiler = BINDING / "node_modules/typescript/bin/tsc"
    run("node", compiler, "--project", BINDING, "--outDir", folder / "bindings/node/dist")
    for file in [BINDING / "README.md", *ROOT.glob("LICENSE-*")]:
        shutil.copy(file, folder)
    # The checkout's manifest builds the addon on installing, and this one must fetch it.
    manifest = {
        field: value for field, value in MANIFEST.items() if field not in ("scripts", "devDependencies")
    }
    addons = {f"kpart-{_triple(platform)}": VERSION for platform in PLATFORMS.values()}
    _pack(folder, manifest | {"optionalDependencies": addons})


def _pack(folder: Path, manifest: dict[str, Any]) -> None:
    (folder / "package.json").write_text(json.dumps(manifest, indent=2) + "\n")
    run("npm", "pack", "--loglevel=error", "--pack-destination", DIST, folder)
