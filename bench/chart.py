"""Draws the chart of docs/performance.md as SVG, from the rows that benchmarks left (see README.md)."""

import argparse
import sys
from pathlib import Path
from typing import NamedTuple

import matplotlib
from matplotlib.figure import Figure
from report import Row, number


class Bar(NamedTuple):
    """`work` is a row's whole name, and `peer` is its peer's name without the version."""

    label: str
    part: str
    work: str
    peer: str


BARS = [
    Bar("One key in Go\nagainst plain Go", "go", "Murmur2Partition, 36-byte key", "plain Go"),
    Bar("One key in Python\nagainst confluent-kafka", "python", "One call, 36 bytes", "confluent_kafka"),
    Bar("One key in Node\nagainst kafkajs", "node", "One call, 36-byte string", "kafkajs"),
    Bar("A million keys in C\nagainst librdkafka", "c", "Batch of 1M UUIDs, murmur2, avx2", "librdkafka"),
    Bar("An audit\nagainst jq, sort and uniq", "audit", "1 million kcat records, 250,000 keys", "jq"),
    Bar(
        "Consuming in batches\nagainst a plain loop",
        "consumer",
        "Batches of 500, 10 ms a call, 2,000 keys",
        "plain",
    ),
    Bar(
        "Consuming with an empty handler\nagainst a plain loop",
        "consumer",
        "Empty handler, threads",
        "serial",
    ),
    Bar(
        "Other keys behind a busy key\nagainst a pool with fixed workers",
        "consumer",
        "300 cold keys behind 8,000 hot records, 2 ms handler, room for 1,000",
        "hashed-lane",
    ),
]


def speedup(folder: Path, bar: Bar) -> float:
    path = folder / f"{bar.part}.tsv"
    for row in map(Row.parse, path.read_text(encoding="utf-8").splitlines()):
        if row.work == bar.work and row.peer.startswith(bar.peer):
            return row.measure("speedup")
    raise ValueError(f"{path} has no row for {bar.work!r} against {bar.peer}")


def draw(speedups: list[float]) -> Figure:
    figure = Figure(figsize=(8, 4.6), layout="constrained")
    axes = figure.subplots()
    # Bars start at 1, so that a loss points the other way.
    bars = axes.barh([bar.label for bar in BARS], [it - 1 for it in speedups], left=1, color="#2f6fb3")
    axes.bar_label(bars, [f"{number(it)}\N{MULTIPLICATION SIGN}" for it in speedups], padding=4)
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set_xscale("log")
    axes.set_xlim(min(*speedups, 1) / 3, max(speedups) * 2)
    axes.xaxis.set_major_formatter("{x:g}\N{MULTIPLICATION SIGN}")
    axes.set_xlabel("How many times as fast kpart is (logarithmic scale)")
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="holds one PART.tsv per benchmark")
    folder: Path = parser.parse_args().folder
    try:
        speedups = [speedup(folder, bar) for bar in BARS]
    except (OSError, ValueError) as error:
        sys.exit(f"{error}: run `make bench` first")
    # The same rows give the same file, and its text stays text.
    with matplotlib.rc_context({"svg.hashsalt": "kpart", "svg.fonttype": "none"}):
        draw(speedups).savefig(sys.stdout.buffer, format="svg", metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
