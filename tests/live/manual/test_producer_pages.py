"""The manual's producers, and the programs in examples/ that place keys, agree with real clients."""

import csv
import subprocess
import sys

import pytest
from live.producing import produce
from live.waiting import DEADLINE_S
from support.building import build
from support.manual import ROOT, block, example

KEYS = ["42", "007", "用户-1", *(f"customer-{number}" for number in range(100))]
RECORDS = [(key.encode(), "paid") for key in KEYS]
JAVA, LIBRDKAFKA = "java/kafka-clients", "python/confluent-kafka"
PROGRAMS = [("python", "produce_like_java.py"), ("js", "produce_like_java.mjs")]


def placement(broker, topic):
    return {message.key().decode(): message.partition() for message in broker.read(topic)}


@pytest.fixture(scope="module")
def placed_by(broker):
    """Where each real client puts KEYS among 12 partitions, without kpart."""
    topics = {client: broker.create_topic(12) for client in (JAVA, LIBRDKAFKA)}
    for client, topic in topics.items():
        produce(client, broker, topic, RECORDS)
    placed = {client: placement(broker, topic) for client, topic in topics.items()}
    assert placed[JAVA]["42"] != placed[LIBRDKAFKA]["42"]
    return placed


# Each example follows a client whose partition for the key is not its own client's.
@pytest.mark.parametrize(
    ("name", "compile_with", "follows"),
    [
        ("python-confluent-producer", "", JAVA),
        ("python-kafka-python-producer", "", LIBRDKAFKA),
        ("python-aiokafka-producer", "", LIBRDKAFKA),
        ("node-kafkajs-producer", "", LIBRDKAFKA),
        ("node-platformatic-producer", "", JAVA),
        ("node-rdkafka-producer", "", JAVA),
        ("c-producer", "c-compile-producer", JAVA),
        ("cpp-producer", "cpp-compile-producer", JAVA),
    ],
)
def test_a_pages_producer_agrees(broker, placed_by, tmp_path, name, compile_with, follows):
    command = build(block(name).language, example(name), tmp_path, compile_with)
    topic = broker.create_topic(12)
    subprocess.run([*command, broker.address, topic], check=True, timeout=DEADLINE_S)
    sent = [(message.key(), message.value(), message.partition()) for message in broker.read(topic)]
    assert sent == [(b"42", b"paid", placed_by[follows]["42"])]


def test_rusts_partitioner_is_from_a_program_that_agrees_with_java(broker, placed_by):
    assert example("rust-rdkafka-partitioner") in (ROOT / "cli/examples/rdkafka_producer.rs").read_text()
    topic = broker.create_topic(12)
    produce("rust/rust-rdkafka", broker, topic, RECORDS, scheme="murmur2")
    assert placement(broker, topic) == placed_by[JAVA]


def send(broker, topic, language, name, folder, lines):
    command = [*build(language, (ROOT / "examples" / name).read_text(), folder), broker.address, topic]
    return subprocess.run(command, input=lines, capture_output=True, encoding="utf-8", timeout=DEADLINE_S)


@pytest.mark.parametrize(("language", "name"), PROGRAMS)
def test_produce_like_java_does(broker, placed_by, tmp_path, language, name):
    topic = broker.create_topic(12)
    # More lines than the program lets wait in the client's queue.
    values = [f"order {number}" for number in range(120)]
    lines = "".join(f"{key} {value}\n" for value in values for key in KEYS)
    done = send(broker, topic, language, name, tmp_path, lines)
    assert (done.returncode, done.stdout) == (0, f"{topic} has 12 partitions\n"), done.stderr
    found = {}
    for message in broker.read(topic):
        found.setdefault((message.key().decode(), message.partition()), []).append(message.value().decode())
    assert found == dict.fromkeys(placed_by[JAVA].items(), values)


@pytest.mark.parametrize(("language", "name"), PROGRAMS)
def test_produce_like_java_fails_if_the_broker_refuses_a_record(broker, tmp_path, language, name):
    topic = broker.create_topic(1, config={"max.message.bytes": "200"})
    done = send(broker, topic, language, name, tmp_path, f"42 {'x' * 1000}\n")
    assert done.returncode == 1
    assert "1 of the records were not delivered" in done.stderr


def test_place_column_gives_both_clients_partitions(placed_by, tmp_path):
    (tmp_path / "orders.csv").write_text("customer,total\n" + "".join(f"{key},5\n" for key in [*KEYS, ""]))
    command = [sys.executable, ROOT / "examples/place_column.py", tmp_path / "orders.csv", "customer", "12"]
    assert list(csv.reader(subprocess.check_output(command, encoding="utf-8").splitlines())) == [
        ["customer", "total", "java", "librdkafka"],
        *([key, "5", str(placed_by[JAVA][key]), str(placed_by[LIBRDKAFKA][key])] for key in KEYS),
        ["", "5", "", ""],
    ]
