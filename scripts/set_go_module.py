"""Gives the Go modules the paths that `go get` needs: set_go_module.py ADDRESS. See docs/go.md."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BINDING = "bindings/go"
GO_FOLDERS = BINDING, "bench/go", "examples/go", "tests/live/go"
HOST = r"[a-z0-9][a-z0-9-]*(\.[a-z0-9][a-z0-9-]*)+"
ELEMENT = r"\w([\w.-]*[\w-])?"


def fault_of(address: str) -> str | None:
    if not address:
        return "is missing"
    if ":" in address or "@" in address:
        return "must have no scheme, user, port or version"
    if not re.fullmatch(HOST, address.partition("/")[0]):
        return "must start with a host name that is in lower case and has a dot"
    if not re.fullmatch(f"{HOST}(/{ELEMENT})*", address, re.ASCII):
        return "may have only letters, digits, '_', '-' and inner dots between single slashes"
    if address.endswith(f"/{BINDING}"):
        return f"must leave out /{BINDING}, which is added for you"
    if address.startswith("github.com/") and (address.count("/") != 2 or address.endswith(".git")):
        return "must be github.com/OWNER/NAME, with no .git"
    return None


def files(*patterns: str) -> list[Path]:
    listing = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", *patterns]
    names = subprocess.check_output(listing, cwd=ROOT, text=True).split("\0")
    return sorted({ROOT / name for name in names if (ROOT / name).is_file()})


def field(pattern: str, file: str) -> str:
    return re.findall(pattern, (ROOT / file).read_text(encoding="utf-8"), re.MULTILINE)[0]


class Renaming:
    """Rewrites the root module's path, and those below it, wherever a text uses one as a path."""

    def __init__(self, old: str, new: str, version: str) -> None:
        self.old, self.new, self.version = re.escape(old), new, version

    def source(self, text: str) -> str:
        imports = rf'(?m)^(\s*(?:import )?(?:\w+ )?"){self.old}(?=(/[\w/]+)?"$)'
        return re.sub(imports, rf"\g<1>{self.new}", text)

    def manifest(self, text: str) -> str:
        # `go get` ignores replace lines, so each requirement must name a version that has a tag.
        text = re.sub(rf"(?<=\s)({self.old}(/\w+)?) v\S+", rf"\1 {self.version}", text)
        return re.sub(rf"(?<=\s){self.old}(?=[\s/])", self.new, text)

    def page(self, text: str) -> str:
        text = re.sub(r"(?ms)^ *```go\b.*?^ *```$", lambda block: self.source(block[0]), text)
        return re.sub(rf'( -(?:require|replace) "?){self.old}(?=[@=/])', rf"\g<1>{self.new}", text)


def rename(renaming: Renaming) -> None:
    sources = files(*(f"{folder}/*.go" for folder in GO_FOLDERS))
    manifests = files(*(f"{folder}/*go.mod" for folder in GO_FOLDERS))
    jobs = (sources, renaming.source), (manifests, renaming.manifest), (files("*.md"), renaming.page)
    for paths, rewrite in jobs:
        for path in paths:
            text = path.read_text(encoding="utf-8")
            if (rewritten := rewrite(text)) != text:
                path.write_text(rewritten, encoding="utf-8")
    # A new path can sort differently among imports and requirements.
    subprocess.run(["gofmt", "-w", *sources], check=True)
    for manifest in manifests:
        subprocess.run(["go", "mod", "edit", "-fmt", manifest], check=True)


def main(address: str) -> None:
    if fault := fault_of(address):
        sys.exit(f"MODULE {fault}. Give the repository's address, as in MODULE=example.com/team/kpart")
    if not shutil.which("go") or not shutil.which("gofmt"):
        sys.exit("Setting the module's path needs go and gofmt on the PATH.")
    module, version = f"{address}/{BINDING}", "v" + field(r'^version = "(.*)"', "Cargo.toml")
    rename(Renaming(field(r"^module (\S+)", f"{BINDING}/go.mod"), module, version))

    adapters = sorted(path.parent for path in (ROOT / BINDING).glob("*/go.mod"))
    published = [ROOT / BINDING, *adapters]
    # A module's download holds only its own folder.
    for folder in published:
        for licence in ROOT.glob("LICENSE*"):
            shutil.copy(licence, folder)

    tags = [f"{folder.relative_to(ROOT).as_posix()}/{version}" for folder in published]
    print(f"The root module is now {module}. To publish it, run:\n")
    print(f'  git add --all\n  git commit -m "Publish the Go modules at {version}"')
    print(*(f"  git tag {tag}" for tag in tags), sep="\n")
    print("  git push origin HEAD --tags")
    print(f"\nUsers then run: go get {module}@{version}")
    print(f"If the repository is private, they first set GOPRIVATE={address}")


if __name__ == "__main__":
    main(sys.argv[1] if len(sys.argv) == 2 else "")
