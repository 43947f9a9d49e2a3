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

from live.auditing import JAVA, KEYS, KPART, ask, audit, codes, run, write, writers
from live.broker import COMPACTED, unique
from live.producing import produce
from live.waiting import DEADLINE_S, wait_until

DEFAULTS = {
    "java/kafka-clients": "murmur2",
    "python/confluent-kafka": "crc32",
    "go/sarama": "fnv1a",
    "node/kafkajs-legacy": "kafkajs-legacy",
}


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
    java = tmp_path / "client.properties"
    java.write_text(
        "".join(f"{name}={value}\n" for name, value in settings.items() if not name.startswith("sasl."))
        + f"sasl.mechanism={settings['sasl.mechanism']}\nssl.endpoint.identification.algorithm=\n"
        + "key.deserializer=org.apache.kafka.common.serialization.StringDeserializer\n"
        + f'sasl.jaas.config=ScramLoginModule required \\\n  username="kpart" \\\n  password="{password}";\n'
    )
    jaas = f'sasl.jaas.config=ScramLoginModule required username="kpart" password="{password}";'

    overridden = ["-F", file, "-X", "sasl.password=x", "-X", jaas]
    for how in [["-F", file], ["-F", java], [*flags, "-X", "debug=all"], overridden]:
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
    for then, status in [(lambda: None, 0), (lambda: begin(bad), 3)]:
        then()
        report = audit(broker, topic, "--transaction-wait", "1" if status else "60")
        assert (report["records"], writers(report)) == (len(KEYS), {("murmur2", 6)})
        assert (report["status"], report["partial"]) == (status, status == 3)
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
    assert "useless_tombstones" in codes(report)


def test_only_a_compacted_topic_makes_a_constant_key_a_fault(broker):
    for config, severity in [({}, "hint"), ({"cleanup.policy": "compact,delete"}, "fault")]:
        topic = broker.create_topic(3, config=config)
        write(broker, topic, [b"constant"] * 50, JAVA)
        [finding] = audit(broker, topic)["findings"]
        assert (finding["code"], finding["severity"]) == ("no_useful_key", severity)


def test_an_exact_source_is_not_blamed_for_keys_that_a_producer_damaged(broker):
    topic = broker.create_topic(1)
    write(broker, topic, [key.decode(errors="replace").encode() for key in KEYS], JAVA)
    report = audit(broker, topic)
    assert (report["status"], codes(report), report["notes"]) == (1, ["damaged_keys"], [])


def test_joinable_and_trace_follow_an_id_between_clients_and_encodings(broker):
    ids = [str(number).encode() for number in range(5000, 5300, 3)]
    topics = {
        name: broker.create_topic(8 if name == "wider" else 6)
        for name in ["java", "same", "wider", "crc", "long"]
    }
    for name, topic in topics.items():
        keys = [int(it).to_bytes(8) for it in ids] if name == "long" else ids
        write(broker, topic, keys, {} if name == "crc" else JAVA)
    due = {"same": [], "wider": ["counts_differ"], "crc": ["schemes_differ"], "long": ["twin_keys"]}
    for name, findings in due.items():
        report = ask("joinable", "-b", broker.address, "-t", topics["java"], "-t", topics[name])
        assert (report["status"], codes(report)) == (int(bool(findings)), findings)

    write(broker, topics["long"], ids, headers={"service": b"refunds"})
    trace = ask("trace", "5003", "-b", broker.address, "-t", topics["long"], "--by-header", "service")
    own = [it for it in broker.read(topics["long"]) if it.key() in [b"5003", (5003).to_bytes(8)]]
    own.sort(key=lambda message: message.timestamp())
    assert [(it["partition"], it["offset"]) for it in trace["records"]] == [
        (it.partition(), it.offset()) for it in own
    ]
    assert [it["header"] for it in trace["records"]] == [None, "refunds"]
    for record, scheme in zip(trace["records"], ["murmur2", "crc32"], strict=True):
        assert {"scheme": scheme, "partitions": 6} in record["schemes"]
    assert trace["status"] == 1


@pytest.mark.parametrize("format", [None, r"%p %k\n", r"%p,%k,%s\n", r"%t [%p] at offset %o: key %k: %s\n"])
def test_kcats_own_output_gives_the_live_answer(broker, format):
    topic = broker.create_topic(7)
    for config in [JAVA, {}]:
        write(broker, topic, [*KEYS[:250], None], config, value=b'{"a": 1, "b": 2}')
    command = ["kcat", "-C", "-b", broker.address, "-t", topic, "-e", *(["-f", format] if format else ["-J"])]
    dump = subprocess.run(command, stdout=subprocess.PIPE, timeout=DEADLINE_S)
    report = json.loads(
        run("-", "--json", "-n", "7", *(["--format", format] if format else []), stdin=dump.stdout).stdout
    )
    live = audit(broker, topic)
    for field in ["verdict", "records", "split_keys", "keys", "null_key_records", "load"]:
        assert report[field] == live[field]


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
