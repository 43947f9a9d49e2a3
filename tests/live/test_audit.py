"""`kpart audit` on topics that real clients wrote to a real broker."""

import contextlib
import json
import os
import select
import signal
import socket
import subprocess
import threading
import time
from collections import defaultdict

import pytest
from support.manual import blocks

from live.broker import COMPACTED, ROOT, unique
from live.producing import produce
from live.waiting import DEADLINE_S, wait_until

KPART = ROOT / "target/debug/kpart"
DEFAULTS = {
    "java/kafka-clients": "murmur2",
    "python/confluent-kafka": "crc32",
    "go/sarama": "fnv1a",
    "node/kafkajs-legacy": "kafkajs-legacy",
}
JAVA = {"partitioner": "murmur2_random"}
STATUSES = {"consistent": 0, "mixed": 1, "unexplained": 1, "inconclusive": 3}
KEYS = [f"order-{number}".encode() for number in range(200)]
KEYS += [f"注文-{number}-é".encode() for number in range(50)] + [n.to_bytes(8) for n in range(200, 250)]


def run(*arguments, stdin=None):
    return subprocess.run([KPART, "audit", *arguments], input=stdin, capture_output=True, timeout=DEADLINE_S)


def audit(broker, topic, *arguments):
    done = run("-b", broker.address, "-t", topic, "--json", *arguments)
    assert done.stderr == b""
    report = json.loads(done.stdout)
    assert done.returncode == STATUSES[report["verdict"]]
    return report


def write(broker, topic, keys, config=None, value=b"value", **options):
    producer = broker.producer(config)
    for key in keys:
        producer.produce(topic, value, key, **options)
    assert producer.flush(DEADLINE_S) == 0


def writers(report):
    return {(writer["schemes"][0], writer["partitions"]) for writer in report["writers"]}


def split_keys(messages):
    partitions = defaultdict(set)
    for message in messages:
        partitions[message.key()].add(message.partition())
    return {key for key, places in partitions.items() if key is not None and len(places) > 1}


@pytest.fixture(scope="module")
def four_writers(broker):
    topic = broker.create_topic(12)
    for client in DEFAULTS:
        produce(client, broker, topic, [(key, client) for key in [*KEYS, None]])
    return topic


def test_it_names_four_clients_by_their_defaults(broker, four_writers, tmp_path):
    report = audit(broker, four_writers, "--split-keys", tmp_path / "split.csv")
    messages = broker.read(four_writers)
    assert writers(report) == {(scheme, 12) for scheme in DEFAULTS.values()}
    assert (report["verdict"], report["records"], report["null_key_records"]) == ("mixed", len(messages), 4)
    rows = (tmp_path / "split.csv").read_text().splitlines()[1:]
    assert {bytes.fromhex(row.split(",")[-9][2:]) for row in rows} == split_keys(messages)
    assert report["split_keys"] == len(split_keys(messages))

    for client, scheme in DEFAULTS.items():
        [writer] = [writer for writer in report["writers"] if writer["schemes"][0] == scheme]
        assert (writer["share"], writer["evidence"]) == (pytest.approx(0.25, abs=0.01), "strong")
        own = {(it.partition(), it.offset()) for it in messages if it.value() == client.encode()}
        assert {(it["partition"], it[end]) for it in writer["offsets"] for end in ["first", "last"]} <= own


def test_the_console_consumers_output_gives_the_same_answer(broker, four_writers):
    live = audit(broker, four_writers)
    fields = ["timestamp", "partition", "offset", "headers", "key"]
    options = [word for field in fields for word in ["--property", f"print.{field}=true"]]
    options += ["--topic", four_writers, "--from-beginning", "--max-messages", str(live["records"])]
    dump = broker.tool("consumer.ConsoleConsumer", *options)
    report = json.loads(run("-", "--json", stdin=dump).stdout)
    for field in ["verdict", "records", "split_keys", "writers", "load", "worst_split_keys"]:
        assert report[field] == live[field]


def test_the_console_consumers_separators_inside_records_cause_no_finding(broker):
    topic = broker.create_topic(7)
    write(broker, topic, KEYS, JAVA, value=b'{\n  "a": 1\n}', headers={"service": b"billing"})
    write(broker, topic, [b"tab\there", b"line\nbreak", None], JAVA, headers={"service": b"billing"})
    options = [word for it in ["partition", "headers", "key"] for word in ["--property", f"print.{it}=true"]]
    options += ["--topic", topic, "--from-beginning", "--max-messages", str(len(KEYS) + 3)]
    dump = broker.tool("consumer.ConsoleConsumer", *options)
    report = json.loads(run("-", "--json", "--by-header", "service", stdin=dump).stdout)
    assert (report["verdict"], writers(report)) == ("consistent", {("murmur2", 7)})
    assert (report["records"], report["damaged_records"]) == (len(KEYS) + 3, 2)
    assert [row["value"] for row in report["by_header"]] == ["billing"]


def test_it_reads_over_tls_with_scram_and_changes_nothing(secure_broker, tmp_path):
    topic = secure_broker.create_topic(5)
    write(secure_broker, topic, KEYS, {"enable.idempotence": False})
    topics = set(secure_broker.admin.list_topics(timeout=DEADLINE_S).topics)
    # An application's own file, which must not make the audit join its group or commit for it.
    settings = secure_broker.secure_config | {"group.id": "application", "enable.auto.commit": "true"}
    file = tmp_path / "kcat.conf"
    file.write_text("# Production\n\n" + "".join(f"{name}={value}\n" for name, value in settings.items()))
    flags = [word for name, value in settings.items() for word in ["-X", f"{name}={value}"]]
    password = settings["sasl.password"]
    jaas = f'sasl.jaas.config=ScramLoginModule required username="kpart" password="{password}";'

    for how in [["-F", file], [*flags, "-X", "debug=all"], ["-F", file, "-X", "sasl.password=x", "-X", jaas]]:
        done = run("-t", topic, "--json", *how)
        assert (done.returncode, done.stderr) == (0, b"")
        assert writers(json.loads(done.stdout)) == {("crc32", 5)}

    wrong = unique("wrong")
    refused = run("-t", topic, "-F", file, "-X", f"sasl.password={wrong}")
    assert refused.returncode == 2
    assert b"authentication" in refused.stderr.lower()
    assert wrong.encode() not in refused.stdout + refused.stderr

    # Even a look for a group's coordinator would have created __consumer_offsets.
    assert set(secure_broker.admin.list_topics(timeout=DEADLINE_S).topics) == topics
    assert secure_broker.admin.list_consumer_groups(request_timeout=DEADLINE_S).result().valid == []


def test_a_missing_topic_is_named(broker):
    topic = unique("missing")
    done = run("-b", broker.address, "-t", topic, "-X", "allow.auto.create.topics=true")
    assert (done.returncode, done.stderr.decode()) == (2, f'error: the topic "{topic}" does not exist\n')


@pytest.mark.parametrize("silent", [False, True])
def test_an_unreachable_broker_is_named(silent):
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if silent:
            port.listen()
        address = f"127.0.0.1:{port.getsockname()[1]}"
        done = run("-b", address, "-t", "orders")
    assert done.returncode == 2
    assert f"cannot connect to {address}" in done.stderr.decode()
    assert silent or b"Connection refused" in done.stderr


def test_empty_topics_and_partitions(broker):
    topic = broker.create_topic(50)
    report = audit(broker, topic)
    assert (report["verdict"], report["records"], report["partitions"]) == ("inconclusive", 0, 50)
    write(broker, topic, KEYS[:20], JAVA)
    report = audit(broker, topic)
    assert (report["verdict"], report["records"], writers(report)) == ("consistent", 20, {("murmur2", 50)})


def test_only_committed_transactions_count_and_an_open_one_does_not_block(broker):
    topic = broker.create_topic(6)
    good = broker.producer(JAVA | {"transactional.id": unique("good")})
    bad = broker.producer({"transactional.id": unique("bad")})

    def begin(producer):
        producer.begin_transaction()
        for key in KEYS:
            producer.produce(topic, b"value", key)
        assert producer.flush(DEADLINE_S) == 0

    for producer in [good, bad]:
        producer.init_transactions(DEADLINE_S)
    begin(good)
    good.commit_transaction(DEADLINE_S)
    begin(bad)
    bad.abort_transaction(DEADLINE_S)
    wait_until(lambda: len(broker.read(topic)) == len(KEYS), "the transaction markers")
    for then in [lambda: None, lambda: begin(bad)]:
        then()
        report = audit(broker, topic)
        assert (report["records"], writers(report)) == (len(KEYS), {("murmur2", 6)})
    everything = audit(broker, topic, "-X", "isolation.level=read_uncommitted")
    assert (everything["verdict"], everything["records"]) == ("mixed", 3 * len(KEYS))
    bad.abort_transaction(DEADLINE_S)


def test_a_compacted_topic_shows_the_tombstones_that_missed(broker):
    topic = broker.create_topic(3, config=COMPACTED)
    now = int(time.time() * 1000)
    for age in [5000, 4000]:
        write(broker, topic, KEYS, JAVA, timestamp=now - age)
    write(broker, topic, KEYS[:100], value=None, timestamp=now - 3000)
    # The cleaner leaves the newest segment alone.
    write(broker, topic, [f"later-{number}".encode() for number in range(30)], JAVA, timestamp=now)

    def compacted():
        places = [(message.key(), message.partition()) for message in broker.read(topic)]
        return len(places) == len(set(places))

    wait_until(compacted, "the log cleaner")
    messages = broker.read(topic)
    report = audit(broker, topic)
    assert len(messages) < sum(broker.end_offsets(topic).values())
    assert (report["records"], writers(report)) == (len(messages), {("murmur2", 3), ("crc32", 3)})
    assert report["missed_tombstones"] == report["split_keys"] == len(split_keys(messages)) > 0


def test_a_resize_and_every_codec(broker):
    topic = broker.create_topic(4)
    for codec in ["gzip", "snappy"]:
        write(broker, topic, KEYS, JAVA | {"compression.type": codec, "linger.ms": 50})
    broker.add_partitions(topic, 6)
    for codec in ["lz4", "zstd"]:
        write(broker, topic, KEYS, JAVA | {"compression.type": codec, "linger.ms": 50})
    report = audit(broker, topic)
    assert (report["records"], writers(report)) == (4 * len(KEYS), {("murmur2", 4), ("murmur2", 6)})
    assert report["fix"] is None
    assert sum(audit(broker, topic, "--last", "10")["load"]) == 60
    assert b"has 6 partitions, not 4" in run("-b", broker.address, "-t", topic, "-n", "4").stderr


def test_the_runbook_leads_from_symptom_to_proof(broker, tmp_path):
    topic = broker.create_topic(12)
    switch = int(time.time() * 1000) - 3_600_000
    write(broker, topic, KEYS, JAVA, headers={"service": b"checkout"}, timestamp=switch - 2000)
    write(broker, topic, KEYS, headers={"service": b"refunds"}, timestamp=switch - 1000)
    variables = {"BROKERS": broker.address, "TOPIC": topic, "SWITCH": str(switch)}
    variables["PATH"] = f"{KPART.parent}:{os.environ['PATH']}"

    def follow(step):
        shell = ["bash", "-ec", step]
        return subprocess.run(shell, env=os.environ | variables, cwd=tmp_path, capture_output=True, text=True)

    find, record, prove, watch = blocks("docs/runbook.md", "sh")
    found = follow(find)
    assert found.returncode == 1
    assert f'"refunds", {len(KEYS)} records: crc32 100.0%' in found.stdout
    assert follow(record).returncode == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["audit.html", "split.csv"]

    assert follow(prove).returncode == 3
    write(broker, topic, KEYS, JAVA, timestamp=switch)
    assert (follow(prove).returncode, follow(watch).returncode) == (0, 3)
    write(broker, topic, KEYS, JAVA)
    assert follow(watch).returncode == 0
    # Java puts this key in partition 4.
    write(broker, topic, [b"42"], partition=5)
    assert (follow(prove).returncode, follow(watch).returncode) == (1, 1)


def test_it_stops_at_the_end_that_it_saw_while_a_producer_goes_on(broker):
    topic = broker.create_topic(3)
    write(broker, topic, KEYS, JAVA)
    done = threading.Event()

    def go_on():
        producer = broker.producer(JAVA)
        while not done.wait(0.002):
            producer.produce(topic, b"value", b"more")
        producer.flush(DEADLINE_S)

    thread = threading.Thread(target=go_on)
    thread.start()
    try:
        wait_until(lambda: sum(broker.end_offsets(topic).values()) > len(KEYS), "more records")
        report = audit(broker, topic)
    finally:
        done.set()
        thread.join()
    assert (report["verdict"], report["partial"]) == ("consistent", False)


def test_ctrl_c_reports_what_was_read_and_proves_nothing(broker):
    topic = broker.create_topic(2)
    write(broker, topic, KEYS * 10, JAVA | {"batch.num.messages": 60, "linger.ms": 100})
    # One small batch a second, so that the read would last for minutes.
    slowly = ["max.partition.fetch.bytes=1", "queued.min.messages=1", "fetch.min.bytes=9999999"]
    flags = [word for setting in [*slowly, "fetch.wait.max.ms=1000"] for word in ["-X", setting]]
    command = [KPART, "audit", "-b", broker.address, "-t", topic, "--json", "--expect", "murmur2", *flags]
    terminal, stderr = os.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, **options) as process, contextlib.ExitStack() as cleanup:
        for step, *arguments in [(process.kill,), (os.close, terminal), (os.close, stderr)]:
            cleanup.callback(step, *arguments)
        shown = b""
        while not any(f" {count} of 3,000 offsets".encode() in shown for count in range(1, 1000)):
            assert select.select([terminal], [], [], DEADLINE_S)[0], shown
            shown += os.read(terminal, 4096)
        process.send_signal(signal.SIGINT)
        report = json.loads(process.communicate(timeout=DEADLINE_S)[0])
    assert (process.returncode, report["partial"], report["expect"]["outcome"]) == (3, True, "unproven")
    assert 0 < report["records"] == report["expect"]["matched"] < 3000


def test_records_that_compress_very_well_do_not_swamp_the_memory(broker):
    topic = broker.create_topic(1)
    write(broker, topic, KEYS * 3, JAVA | {"compression.type": "gzip"}, b"." * 900_000)
    command = [KPART, "audit", "-b", broker.address, "-t", topic, "--max-memory", "64M", "--json"]
    # A child's own peak would start from this process's, so `time` stands between them.
    done = subprocess.run(["time", "--quiet", "--format=%M", *command], capture_output=True)
    assert json.loads(done.stdout)["records"] == 900
    peak_mib = int(done.stderr.split()[-1]) / 1024
    assert peak_mib < 250
