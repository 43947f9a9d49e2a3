"""The commands of the pages about scan and watch, run as written."""

import re
import shutil
import subprocess

import pytest
from live.auditing import JAVA, KEYS, KPART, write
from live.broker import TOOLS, Broker
from live.copying import running, split_topic
from live.ports import free_port
from support.manual import ROOT, example, filled, first_column, section

RULES = ROOT / "examples/prometheus/kpart-watch.rules.yml"


@pytest.fixture(scope="module")
def cluster():
    """A broker of its own, since a scan shows every topic."""
    with Broker() as broker:
        yield broker


def test_a_watch_prints_the_lines_that_are_shown(cluster):
    write(cluster, cluster.create_topic(6, "orders"), KEYS, JAVA)
    values = {"$BROKERS": cluster.address, "9464": str(free_port()), "kpart": f"exec {KPART}"}
    with running(["bash", "-c", filled(example("watch-run"), values)]) as process:
        for shown in example("watch-events").replace("9464", values["9464"]).splitlines():
            if " WRITER " in shown:
                write(cluster, "orders", KEYS, {"linger.ms": 50})
            time, _, rest = process.stdout.readline().partition(" ")
            assert re.sub(r"\d", "0", time) == re.sub(r"\d", "0", shown.split()[0])
            assert rest.startswith(shown.partition(" ")[2].removesuffix("..."))
    cluster.admin.delete_topics(["orders"])["orders"].result()


def test_the_rules_load_as_shown_and_use_only_the_listed_metrics(tmp_path):
    shutil.copy(RULES, tmp_path)
    (tmp_path / "prometheus.yml").write_text(example("watch-prometheus"))
    subprocess.run([TOOLS / "promtool", "check", "config", tmp_path / "prometheus.yml"], check=True)
    used = set(re.findall(r"kpart_watch_\w+", RULES.read_text()))
    assert set() < used <= first_column(section("docs/watch.md", "Metrics"))


def test_a_scan_prints_the_report_that_is_shown_and_its_next_step_works(cluster, shell, tmp_path):
    split_topic(cluster, KEYS, "orders")
    write(cluster, cluster.create_topic(6, "clicks"), KEYS)
    write(cluster, cluster.create_topic(6, "payments"), KEYS, JAVA)
    cluster.create_topic(3, "refunds")
    cluster.create_topic(1, "__own")
    done = shell(example("scan-all"), BROKERS=cluster.address)
    assert (done.returncode, done.stdout) == (
        1,
        filled(example("scan-report"), {"localhost:9092": cluster.address}),
    )
    assert "mixed_writers" in (tmp_path / "scan.html").read_text()
    assert shell(re.search(r"^Next +(.*)", done.stdout, re.MULTILINE)[1]).stdout.startswith("MIXED")
    assert shell(example("scan-json"), BROKERS=cluster.address).stdout == "orders\n"

    split_topic(cluster, KEYS, "payments-test")
    chosen = shell(example("scan-patterns"), BROKERS=cluster.address)
    assert (chosen.returncode, "Total   2 healthy, 1 inconclusive.\n" in chosen.stdout) == (0, True)
    assert "__own" in shell(f"kpart scan -b {cluster.address} -t '__*'").stdout
