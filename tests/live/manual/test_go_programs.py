"""Runs the Go manual's producers and consumer, and the example bulksink, on a broker."""

import re
import subprocess

import pytest
from live.broker import unique
from live.waiting import DEADLINE_S
from support.building import build
from support.manual import ROOT, example
from support.stopping import run_until

VALUES = [f"value-{number}" for number in range(200)]


# Java puts "42" in partition 4 of 12. So does the function of go-confluent, since the byte "4" is 52.
@pytest.mark.parametrize(("name", "printed"), [("go-sarama", ""), ("go-confluent", "4 <nil>\n")])
def test_a_producer_sends_its_key_to_partition_4(broker, tmp_path, name, printed):
    topic, command = broker.create_topic(12), build("go", example(name), tmp_path)
    assert (
        subprocess.check_output([*command, broker.address, topic], text=True, timeout=DEADLINE_S) == printed
    )
    assert [(it.key(), it.value(), it.partition()) for it in broker.read(topic)] == [(b"42", b"paid", 4)]


def check_that_a_key_is_written_in_order(broker, command, output, *arguments):
    topic, producer = broker.create_topic(3), broker.producer()
    for value in VALUES:
        producer.produce(topic, value, "key")
    assert producer.flush(DEADLINE_S) == 0

    def written():
        return re.findall(r"value-\d+", output.read_text())

    run_until(lambda: len(written()) >= len(VALUES), [*command, broker.address, topic, *arguments], output)
    assert written() == VALUES


def test_the_consumer_prints_a_key_in_order_and_stops(broker, tmp_path):
    code = example("go-consume").replace('"billing"', f'"{unique("group")}"')
    check_that_a_key_is_written_in_order(broker, build("go", code, tmp_path), tmp_path / "output")


def test_bulksink_writes_a_key_in_order_and_stops(broker, tmp_path):
    command = build("go", (ROOT / "examples/go/bulksink/main.go").read_text(), tmp_path)
    check_that_a_key_is_written_in_order(broker, command, tmp_path / "sink", tmp_path / "sink")
