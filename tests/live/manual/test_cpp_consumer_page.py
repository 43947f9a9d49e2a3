"""The consumers of docs/cpp-consumer.md, built with the page's own command."""

import pytest
from live.broker import unique
from live.waiting import DEADLINE_S
from support.building import build
from support.manual import example
from support.stopping import run_until


@pytest.mark.parametrize("name", ["cpp-consumer", "cpp-batch-consumer"])
def test_it_prints_each_key_in_order_and_stops(broker, tmp_path, name):
    code = example(name).replace('"billing"', f'"{unique("group")}"')
    command = build("cpp", code, tmp_path, "cpp-compile-consumer")
    topic, producer = broker.create_topic(3), broker.producer()
    values = {key: [f"{key}-{number}" for number in range(100)] for key in "abcde"}
    for key in values:
        for value in values[key]:
            producer.produce(topic, value, key)
    assert producer.flush(DEADLINE_S) == 0

    output = tmp_path / "output"
    run_until(lambda: output.read_text().count("\n") >= 500, [*command, broker.address, topic], output)
    lines = output.read_text().splitlines()
    assert {key: [line for line in lines if line[0] == key] for key in values} == values
