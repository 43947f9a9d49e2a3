"""The licences of kpart and of all that is compiled into it, most of which ask to go with a binary."""

import json
import re
from collections import defaultdict
from pathlib import Path

from .project import ROOT, Platform, run

FILE_NAME = "LICENSES.txt"
_NOTICE = re.compile(r"licen[cs]e|copying|notice", re.IGNORECASE)
# A crate that bundles a C library has that library's licence as far down as src/zlib/LICENSE.
_DEPTHS = "*", "*/*", "*/*/*"


def own() -> list[str]:
    return [path.read_text(encoding="utf-8") for path in sorted(ROOT.glob("LICENSE-*"))]


def write(folder: Path, platform: Platform, package: str, *features: str) -> None:
    metadata = json.loads(run("cargo", "metadata", "--locked", "--format-version=1", "--all-features"))
    tree = ["tree", "--locked", "--edges=normal,build", "--prefix=none", "--target", platform.target]
    listing = run("cargo", *tree, "--package", package, "--features", ",".join(features))
    used = set(re.findall(r"^(\S+) v(\S+)", listing, re.MULTILINE))

    crates = []
    users: defaultdict[str, list[str]] = defaultdict(list)
    for text in own():
        users[text].append("kpart")
    for crate in metadata["packages"]:
        if crate["source"] and (crate["name"], crate["version"]) in used:
            crates.append(f"{crate['name']} {crate['version']}: {crate['license']}\n")
            for path in _notices(Path(crate["manifest_path"]).parent):
                users[path.read_text(encoding="utf-8", errors="replace")].append(crate["name"])

    heading = "kpart is licensed under MIT or Apache-2.0, as you choose. It is built with these crates:\n\n"
    texts = (f"\n==== {', '.join(sorted(set(names)))} ====\n\n{text}" for text, names in users.items())
    (folder / FILE_NAME).write_text("".join([heading, *crates, *texts]), encoding="utf-8")


def _notices(crate: Path) -> list[Path]:
    paths = (path for depth in _DEPTHS for path in crate.glob(depth))
    return sorted(path for path in paths if _NOTICE.match(path.name) and path.is_file())
