import subprocess
import sys
from pathlib import Path

import pytest


def report(folder, line):
    (folder / "part.tsv").write_text(line)
    command = [sys.executable, Path(__file__).with_name("report.py"), folder]
    return subprocess.run(command, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("figure", "peer", "unit", "target", "ending"),
    [
        (2, 9, "ns/key", "speedup>=3.5", "4.5× | at least 3.5× | met"),
        (3, 9, "ns/key", "speedup>=3.5", "3× | at least 3.5× | **missed**"),
        (95, 100, "records/s", "speedup>=0.9", "0.95× | at least 0.9× | met"),
        (80, 100, "records/s", "speedup>=0.9", "0.8× | at least 0.9× | **missed**"),
        (13, 10, "ms", "ratio<=1.2", "at most 1.2× the peer's figure | **missed**"),
        (34, 30, "ns", "excess<=5", "at most 5 ns over the peer | met"),
        (2e6, "", "records/s", "value>=3e6", "at least 3,000,000 records/s | **missed**"),
    ],
)
def test_a_target_is_judged_and_a_miss_is_no_failure(tmp_path, figure, peer, unit, target, ending):
    result = report(tmp_path, f"work\t{figure}\tpeer\t{peer}\t{unit}\t{target}\n")
    assert result.returncode == 0
    assert result.stdout.endswith(f" {ending} |\n")


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("", "no rows"),
        ("warming up\n", "part.tsv:1: expected 6 fields"),
        ("work\t1\t\t\tns\tspeedup>=2\n", "needs a peer's figure"),
        ("work\t1\tpeer\t2\tns\tfast\n", "not a target"),
    ],
)
def test_a_bad_row_is_named(tmp_path, line, cause):
    result = report(tmp_path, line)
    assert result.returncode != 0
    assert cause in result.stderr
