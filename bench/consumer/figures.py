"""Turns what a contender handled into figures, and prints them."""

import statistics
from collections.abc import Iterable

from running import Handled


def row(work: str, figure: float, peer: str, peer_figure: float, unit: str, target: str = "") -> None:
    print(work, f"{figure:.3f}", peer, f"{peer_figure:.3f}", unit, target, sep="\t", flush=True)


def rate(records: list[Handled]) -> float:
    return (len(records) - 1) / (records[-1].done_s - records[0].done_s)


def p99_ms(records: list[Handled], still_waiting_s: Iterable[float] = ()) -> float:
    latencies_s = [*(record.done_s - record.sent_s for record in records), *still_waiting_s]
    return statistics.quantiles(latencies_s, n=100)[98] * 1000
