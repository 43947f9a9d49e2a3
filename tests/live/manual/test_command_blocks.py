"""The commands of the runbook and of the audit's pages, run as written against a real broker."""

import re
import shlex
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from live import broker as brokers
from live.auditing import JAVA, KEYS, write
from live.copying import by_time, consume_to_the_end, histories, records
from live.waiting import DEADLINE_S
from support.manual import ROOT, example, filled

# The console consumer and `kcat -f` cannot print the binary ones.
TEXT_KEYS = KEYS[:250]
CHECKOUT, REFUNDS = {"service": b"checkout"}, {"service": b"refunds"}


def outcome(done):
    return done.returncode, done.stdout.partition(":")[0]


def healthy_topic(broker):
    topic = broker.create_topic(12)
    write(broker, topic, TEXT_KEYS, JAVA)
    return topic


def mixed_topic(broker):
    topic = broker.create_topic(12)
    for keys, config, headers in [
        (TEXT_KEYS, JAVA, CHECKOUT),
        (TEXT_KEYS[:99], {}, REFUNDS),
        (TEXT_KEYS, JAVA, CHECKOUT),
    ]:
        write(broker, topic, keys, config, headers=headers)
    return topic


def test_the_runbook_leads_from_symptom_to_a_repaired_topic(broker, shell, tmp_path):
    topic, healthy, group = mixed_topic(broker), healthy_topic(broker), brokers.unique("group")

    def follow(step, topic=topic):
        values = {"localhost:9092": broker.address, "orders": topic, "customer-1176": "order-7"}
        values |= {"billing": group}
        return shell(filled(example("runbook-variables"), values) + step)

    assert follow(example("runbook-trace")).stdout.startswith("SPLIT: 3 records under 1 key")
    assert outcome(follow(example("runbook-trace"), healthy)) == (0, "TOGETHER")
    found = follow(example("runbook-audit"))
    assert (found.returncode, found.stdout.splitlines()[0]) == (1, "MIXED: 1 fault (mixed_writers).")
    assert '"refunds", 99 records: crc32 100.0%' in found.stdout
    join = filled(example("runbook-joinable"), {"customers": healthy_topic(broker)})
    assert [outcome(follow(join)), outcome(follow(join, healthy))] == [(1, "NOT JOINABLE"), (0, "JOINABLE")]
    assert follow(example("runbook-record")).returncode == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.html", "split.csv"]

    def drain():
        with ThreadPoolExecutor() as pool:
            waiting = pool.submit(follow, example("runbook-wait"))
            consume_to_the_end(broker, group, topic, {"auto.offset.reset": "earliest"})
            assert waiting.result().stdout.startswith("DRAINED")

    drain()
    prove = example("runbook-prove")
    assert (follow(example("runbook-bookmark")).returncode, follow(prove).returncode) == (3, 3)
    write(broker, topic, KEYS, JAVA, headers=CHECKOUT)
    quiet = follow(prove)
    assert (quiet.returncode, "none has the header" in quiet.stdout) == (3, True)
    name, value = re.search(r"librdkafka, .*: (\S+)=(\S+)", found.stdout).groups()
    write(broker, topic, KEYS, {name: value}, headers=REFUNDS)
    assert outcome(follow(prove)) == (0, "PASS")
    write(broker, topic, KEYS, headers=REFUNDS)
    assert outcome(follow(prove)) == (1, "FAIL")

    repaired = f"{topic}-repaired"
    assert (
        f"kpart copy -b {broker.address} -t {topic} --to {repaired} -n 12 --scheme murmur2\n" in found.stdout
    )
    assert follow(example("runbook-copy")).stdout.startswith("COPIED")
    write(broker, topic, KEYS, JAVA, value=b"last")
    drain()
    cut_over = follow(example("runbook-cut-over"))
    assert (cut_over.returncode, cut_over.stdout.split()[0]) == (0, "COPIED")
    assert outcome(follow(example("runbook-repaired"))) == (0, "PASS")
    assert outcome(follow(example("runbook-trace"), repaired)) == (0, "TOGETHER")
    assert histories(records(broker, repaired)) == histories(by_time(records(broker, topic)))
    write(broker, repaired, KEYS, JAVA, value=b"new")
    assert [it.value() for it in consume_to_the_end(broker, group, repaired)] == [b"new"] * len(KEYS)

    watch = example("runbook-watch")
    assert [outcome(follow(watch)), outcome(follow(watch, repaired))] == [(1, "FAIL"), (0, "PASS")]


@pytest.mark.parametrize(
    "name",
    ["reading-live", "audit-memory", "reading-kcat-json", "reading-kcat-format", "reading-console-consumer"],
)
def test_each_way_to_read_finds_both_writers(broker, shell, tmp_path, name):
    # The broker's jars come without Kafka's start scripts.
    script = tmp_path / "kafka-console-consumer.sh"
    java = shlex.join([*brokers.JAVA, "org.apache.kafka.tools.consumer.ConsoleConsumer"])
    script.write_text(f'#!/bin/sh\nexec {java} "$@"\n')
    script.chmod(0o755)

    done = shell(example(name), BROKERS=broker.address, TOPIC=mixed_topic(broker))
    assert outcome(done) == (1, "MIXED"), done.stdout + done.stderr
    assert "599 records, 250 keys, 12 partitions." in done.stdout
    assert "2 writers place keys differently: murmur2, crc32." in done.stdout


def test_a_window_is_chosen_by_time_or_by_size(broker, shell):
    topic = broker.create_topic(2)
    for minutes, keys in [(180, KEYS), (60, KEYS[:70]), (0, KEYS)]:
        write(broker, topic, keys, JAVA, timestamp=int(time.time() - 60 * minutes) * 1000)
    done = shell("set -e\n" + example("reading-window"), BROKERS=broker.address, TOPIC=topic)
    assert (done.returncode, re.findall(r'^"\S+": (\d+) records', done.stdout, re.M)) == (0, ["70", "200"])


def test_a_settings_file_reaches_a_secure_broker(secure_broker, shell, tmp_path):
    topic, config = secure_broker.create_topic(12), secure_broker.secure_config
    write(secure_broker, topic, KEYS, JAVA | {"enable.idempotence": False})
    values = {"localhost:9093": config["bootstrap.servers"], "change-me": config["sasl.password"]}
    (tmp_path / "client.properties").write_text(filled(example("reading-properties"), values))
    shutil.copy(config["ssl.ca.location"], tmp_path / "ca.pem")
    assert outcome(shell(example("reading-secure"), TOPIC=topic)) == (0, "CONSISTENT")

    gate = shlex.join([str(ROOT / "examples/gate.sh"), config["bootstrap.servers"], topic])
    assert shell(gate, CLIENT_CONFIG="client.properties").returncode == 0


def test_declared_routing_passes_the_gate(broker, shell):
    # A real client places the regions, and each parcel then follows its region.
    regions, topic, producer = healthy_topic(broker), broker.create_topic(12), broker.producer()
    for region in broker.read(regions):
        for parcel in [b"/1234", b"/5678"]:
            producer.produce(topic, b"value", region.key() + parcel, partition=region.partition())
    assert producer.flush(DEADLINE_S) == 0
    command, variables = example("audit-routing"), {"BROKERS": broker.address, "TOPIC": topic}
    assert outcome(shell(command, **variables)) == (0, "PASS")
    assert outcome(shell(filled(command, {"--routing before:/": ""}), **variables)) == (1, "FAIL")


def test_the_ci_job_fails_once_a_topic_gets_a_wrong_writer(broker, shell, tmp_path):
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    orders, payments = healthy_topic(broker), healthy_topic(broker)

    def job(first, second, **variables):
        command = filled(example("gate-script"), {"orders": first, "payments": second})
        done = shell(command, BROKERS=broker.address, **variables)
        return done.returncode, done.stderr.splitlines()

    assert job(orders, payments) == (0, [])
    assert job(orders, payments, SCHEME="crc32")[0] == 1
    write(broker, orders, TEXT_KEYS)
    assert job(orders, payments) == (1, [f"{orders}: has a wrong writer or another fault"])
    page = (tmp_path / f"{orders}.html").read_text()
    assert ("crc32" in page, re.search(r"order-\d", page)) == (True, None)

    empty, missing = broker.create_topic(12), brokers.unique("missing")
    status, problems = job(missing, empty)
    assert (status, problems[-2:]) == (
        1,
        [f"{missing}: could not be audited", f"{empty}: too little evidence"],
    )
