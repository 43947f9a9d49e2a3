"""The commands of the copy's page, and those that findings print, run as written."""

import json
import re
import signal

import pytest
from live.auditing import JAVA, KEYS, KPART, ask, write
from live.broker import unique
from live.copying import commit, ended, read_until, running, settings_of, split_topic
from support.manual import example, filled, first_column, section


@pytest.fixture
def topic(broker):
    return split_topic(broker, KEYS)


def script(name, broker, topic):
    return filled(example(name), {"$BROKERS": broker.address, "orders": topic}).replace("billing", topic)


def test_a_dry_run_and_then_the_copy(broker, shell, topic):
    assert shell(script("copy-dry-run", broker, topic)).stdout.startswith("PLANNED")
    report = shell(script("copy-run", broker, topic)).stdout
    assert report.split() == filled(example("copy-report"), {"orders": topic}).split()


def test_a_new_destination_takes_a_setting(broker, shell, topic):
    assert shell(script("copy-config", broker, topic)).returncode == 0
    assert settings_of(broker, f"{topic}-repaired")["retention.ms"] == "-1"


def test_a_drained_group_repeats_nothing_after_the_cut_over(broker, shell, topic):
    commit(broker, topic, topic, broker.end_offsets(topic))
    follow = script("copy-follow", broker, topic).strip().replace("kpart", f"exec {KPART}", 1)
    with running(["bash", "-c", f"{follow} --json"]) as process:
        read_until(process, "Caught up")
        wait = json.loads(shell(script("copy-wait", broker, topic).strip() + " --json").stdout)
        process.send_signal(signal.SIGINT)
        report = ended(process)
    assert (wait["drained"], report.pop("exit"), report["groups"][0]["repeats"]) == (True, 0, 0)
    assert broker.committed(topic, f"{topic}-repaired") == broker.end_offsets(f"{topic}-repaired")

    assert set(report) - {"told"} == first_column(section("docs/copy.md", "The JSON of a copy"))
    assert set(wait) == first_column(section("docs/copy.md", "The JSON of a wait"))


def printed_command(done):
    return re.search(r"^  Copy  (.*)$", done.stdout, re.MULTILINE)[1]


def test_a_finding_prints_a_command_that_works_and_holds_no_secret(secure_broker, shell, tmp_path):
    broker, config = secure_broker, dict(secure_broker.secure_config)
    topic = split_topic(broker, KEYS, unique("-dash"))
    password = config.pop("sasl.password")
    file = "it's $(touch hacked); a file"
    (tmp_path / file).write_text("".join(f"{name}={value}\n" for name, value in config.items()))
    audit = f'kpart audit -F "$FILE" -X sasl.password="$SECRET" -X "client.id=a b" -t={topic} --html page'
    found = shell(audit, FILE=file, SECRET=password)
    assert password not in found.stdout
    assert "a file" not in (tmp_path / "page").read_text()
    assert "a file" not in shell(f"{audit} --redact", FILE=file, SECRET=password).stdout

    done = shell(printed_command(found), SASL_PASSWORD=password)
    assert (done.returncode, (tmp_path / "hacked").exists()) == (0, False), done.stderr
    assert ask("audit", "-b", broker.address, f"-t={topic}-repaired", "--expect=murmur2")["status"] == 0


@pytest.mark.parametrize(("partitions", "config"), [(4, JAVA), (6, {})])
def test_the_copy_that_joinable_prints_makes_the_topics_join(broker, shell, partitions, config):
    other, kept = broker.create_topic(partitions), broker.create_topic(6)
    write(broker, other, KEYS, config)
    write(broker, kept, KEYS, JAVA)
    joinable = f"kpart joinable -b {broker.address} -t {kept} -t {other}"
    assert shell(printed_command(shell(joinable))).returncode == 0
    assert shell(f"{joinable}-repaired").stdout.startswith("JOINABLE")
