"""Renders the rows that benchmarks print (see README.md) as Markdown tables."""

import argparse
import math
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path

TARGET = re.compile(r"(speedup|ratio|excess|value)(>=|<=)(\d+(?:\.\d+)?(?:e\d+)?)")
COLUMNS = ["Work", "kpart", "Peer", "Peer's figure", "Speed-up", "Target", "Result"]


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 100 else f"{value:.3g}"


def quotient(numerator: float, denominator: float) -> float:
    if denominator == 0:
        return 1.0 if numerator == 0 else math.inf
    return numerator / denominator


@dataclass(frozen=True)
class Row:
    work: str
    figure: float
    peer: str
    peer_figure: float | None
    unit: str
    target: str

    @classmethod
    def parse(cls, line: str) -> "Row":
        fields = line.split("\t")
        if len(fields) != 6:
            raise ValueError(f"expected 6 fields separated by tabs, found {len(fields)}")
        work, figure, peer, peer_figure, unit, target = fields
        return cls(work, float(figure), peer, float(peer_figure) if peer_figure else None, unit, target)

    def measure(self, name: str) -> float:
        if name == "value":
            return self.figure
        if self.peer_figure is None:
            raise ValueError(f"{name} needs a peer's figure")
        if name == "excess":
            return self.figure - self.peer_figure
        if name == "ratio" or self.unit.endswith("/s"):
            return quotient(self.figure, self.peer_figure)
        return quotient(self.peer_figure, self.figure)

    def verdict(self) -> tuple[str, str]:
        """The target in words, and whether it was met."""
        if not self.target:
            return "", ""
        match = TARGET.fullmatch(self.target)
        if not match:
            raise ValueError(f"{self.target!r} is not a target such as speedup>=3.5")
        name, comparison, bound = match[1], match[2], float(match[3])
        measured = self.measure(name)
        met = measured >= bound if comparison == ">=" else measured <= bound
        suffix = {
            "speedup": "\N{MULTIPLICATION SIGN}",
            "ratio": "\N{MULTIPLICATION SIGN} the peer's figure",
            "excess": f" {self.unit} over the peer",
            "value": f" {self.unit}",
        }[name]
        words = f"at {'least' if comparison == '>=' else 'most'} {number(bound)}{suffix}"
        return words, "met" if met else "**missed**"

    def cells(self) -> list[str]:
        peer_figure = speedup = ""
        if self.peer_figure is not None:
            peer_figure = f"{number(self.peer_figure)} {self.unit}"
            speedup = f"{number(self.measure('speedup'))}\N{MULTIPLICATION SIGN}"
        figure = f"{number(self.figure)} {self.unit}"
        return [self.work, figure, self.peer, peer_figure, speedup, *self.verdict()]


def table(path: Path) -> str:
    rows = [COLUMNS, ["---", "---:", "---", "---:", "---:", "---", "---"]]
    lines = path.read_text(encoding="utf-8").splitlines()
    if not lines:
        raise ValueError(f"{path}: no rows; its benchmark did not finish")
    for line_number, line in enumerate(lines, start=1):
        try:
            rows.append(Row.parse(line).cells())
        except ValueError as error:
            raise ValueError(f"{path}:{line_number}: {error}") from error
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows)


def hardware() -> str:
    processor = platform.machine()
    cpuinfo = Path("/proc/cpuinfo")
    if cpuinfo.exists():
        facts = dict(re.findall(r"^(.+?)\s*: (.*)$", cpuinfo.read_text(), re.MULTILINE))
        if "model name" in facts:
            flags = facts.get("flags", "").split()
            vectors = [name for flag, name in [("avx2", "AVX2"), ("avx512f", "AVX-512")] if flag in flags]
            model = f"{facts['model name']} (family {facts.get('cpu family')}, model {facts.get('model')})"
            processor = ", ".join([model, *vectors])
    return f"Hardware: {processor}, {os.cpu_count()} cores, {platform.system()} {platform.machine()}."


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds one PART.tsv per benchmark")
    folder: Path = parser.parse_args().folder
    try:
        sections = [f"### {path.stem}\n\n{table(path)}" for path in sorted(folder.glob("*.tsv"))]
    except ValueError as error:
        sys.exit(str(error))
    if not sections:
        sys.exit(f"no rows in {folder}: run `make bench` first")
    print(hardware(), *sections, sep="\n\n")


if __name__ == "__main__":
    main()
