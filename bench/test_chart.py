import importlib
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

CHART = Path(__file__).with_name("chart.py")


@pytest.fixture
def rows(tmp_path, monkeypatch):
    """Bar n takes 1 s, where its peer takes n + 0.5 s and another peer 1,000 s."""
    monkeypatch.syspath_prepend(CHART.parent)
    for index, bar in enumerate(importlib.import_module("chart").BARS):
        with (tmp_path / f"{bar.part}.tsv").open("a") as file:
            file.write(
                f"{bar.work}\t1\tanother\t1000\ts\t\n{bar.work}\t1\t{bar.peer} 1.0\t{index + 0.5}\ts\t\n"
            )
    return tmp_path


def chart(folder):
    return subprocess.run([sys.executable, CHART, folder], capture_output=True, text=True)


def test_each_bar_has_its_own_rows_speed_up(rows):
    texts = [text.strip() for text in ElementTree.fromstring(chart(rows).stdout).itertext()]
    assert [text for text in texts if text.endswith(".5×")] == [f"{index}.5×" for index in range(8)]


def test_a_missing_row_is_named(rows):
    (rows / "node.tsv").write_text("")
    done = chart(rows)
    assert (done.returncode, done.stdout) == (1, "")
    assert "node.tsv has no row" in done.stderr
