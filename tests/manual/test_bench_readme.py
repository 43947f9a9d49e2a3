"""The row that bench/README.md shows is one that the report takes, and judges as the page says."""

import subprocess
import sys

from support.manual import ROOT, example


def test_the_row_meets_its_target(tmp_path):
    (tmp_path / "part.tsv").write_text(example("bench-row"))
    report = subprocess.check_output([sys.executable, ROOT / "bench/report.py", tmp_path], text=True)
    assert report.endswith("| One call | 50 ns/key | Some client | 200 ns/key | 4× | at least 3× | met |\n")
