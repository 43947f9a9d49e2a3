"""Prints docs/images/report.svg, the README's picture of a real audit. `make report-picture` writes it."""

import io
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console
from rich.terminal_theme import TerminalTheme
from rich.text import Text

ROOT = Path(__file__).resolve().parents[1]
ARGUMENTS = ["audit", "demo/orders.jsonl.gz", "-n", "12"]
COLUMNS = 100
# The parts of the report that are shown, each by the start of its first and of its last line.
EXCERPTS = [
    ("MIXED", "node-rdkafka:"),
    ("FAULT   useless_tombstones", "Keys"),
    ("Verdict", "Verdict"),
]
# The command prints no colours. These guide the eye in a picture that is shown small.
HIGHLIGHTS = {
    r"(?m)^\$ .*|^Verdict": "bold",
    r"(?m)^MIXED.*|^FAULT +\w+": "bold #ff8f87",
    r"(?m)^  Keys|171 keys|171 of 581 keys": "bold #f2cc60",
    r"(?m)^  Fix|Put every producer on murmur2": "bold #7ee787",
    r"(?m)^\.\.\.$": "#9aa4af",
}
# The picture has its own dark background, so it reads the same on a light and on a dark page.
THEME = TerminalTheme((22, 27, 34), (230, 237, 243), [(0, 0, 0)] * 8)
# Rich's own template loads a font from the network. At this size, these fonts fill its cells exactly.
TEMPLATE = """\
<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {width} {height}" role="img" xml:space="preserve">
<title>kpart audit finds keys that two hashes have split, and prints the fix</title>
<style>
text {{ font-family: Menlo, "DejaVu Sans Mono", "Liberation Mono", monospace; font-size: 20.25px }}
{styles}
</style>
<defs>
{lines}
</defs>
{chrome}
<g transform="translate({terminal_x}, {terminal_y})">
{matrix}
</g>
</svg>
"""


def audit() -> list[str]:
    done = subprocess.run([ROOT / "target/debug/kpart", *ARGUMENTS], cwd=ROOT, capture_output=True, text=True)
    if done.returncode != 1:
        sys.exit(f"the audit should find a fault, but it exited with {done.returncode}: {done.stderr}")
    return done.stdout.splitlines()


def find(lines: list[str], start: str, since: int) -> int:
    for index in range(since, len(lines)):
        if lines[index].lstrip().startswith(start):
            return index
    sys.exit(f"no line of the report starts with {start!r}: update EXCERPTS")


def excerpts(lines: list[str]) -> Iterator[str]:
    end = 0
    for first, last in EXCERPTS:
        start = find(lines, first, end)
        end = find(lines, last, start) + 1
        yield from lines[start:end]
        yield "..."


def main() -> None:
    text = Text("\n".join([f"$ kpart {' '.join(ARGUMENTS)}", *excerpts(audit())]))
    for pattern, style in HIGHLIGHTS.items():
        text.highlight_regex(pattern, style)
    console = Console(file=io.StringIO(), record=True, width=COLUMNS)
    console.print(text)
    svg = console.export_svg(title="", theme=THEME, code_format=TEMPLATE, unique_id="report")
    print("\n".join(line.strip() for line in svg.splitlines() if line.strip()))


if __name__ == "__main__":
    main()
