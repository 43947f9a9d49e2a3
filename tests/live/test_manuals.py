"""Runs each language's producers and consumer as the manual prints them, given a broker and a topic."""

import os
import re
import signal
import subprocess
import sys

import pytest
from support.manual import ROOT, blocks

from live.broker import TOOLS, unique
from live.waiting import DEADLINE_S, wait_until

ENV = os.environ | {"PKG_CONFIG_PATH": f"{TOOLS}/prefix/lib/pkgconfig"}


def python(page, source):
    return [sys.executable, "-u", source]


def node(page, source):
    modules = source.with_name("node_modules")
    modules.mkdir()
    (modules / "kpart").symlink_to(ROOT)
    for client in "kafkajs", "@platformatic", "node-rdkafka":
        (modules / client).symlink_to(ROOT / "bindings/node/node_modules" / client)
    return ["node", source]


def go(page, source):
    # As make builds the other Go programs, so that the client is not compiled again.
    env = ENV | {"GOWORK": str(ROOT / "make/go.work")}
    subprocess.run(["go", "build", "-race", "-o", "example", source], cwd=source.parent, env=env, check=True)
    return [source.with_name("example")]


def c_or_cpp(page, source):
    [command] = [block for block in blocks(page, "sh") if f"{source.name} " in block and "rdkafka" in block]
    subprocess.run(["sh", "-c", command], cwd=source.parent, env=ENV, check=True)
    return [source.with_name("example")]


BUILDS = {
    "python": ("py", python),
    "js": ("mjs", node),
    "go": ("go", go),
    "c": ("c", c_or_cpp),
    "cpp": ("cpp", c_or_cpp),
}
CONSUMERS = [
    ("README.md", "python"),
    ("docs/python-consumer.md", "python"),
    ("docs/node-consumer.md", "js"),
    ("docs/go.md", "go"),
    ("docs/c.md", "cpp"),
]
# How many each page has. tests/install/test_php.py runs PHP's.
PRODUCERS = {
    ("docs/python.md", "python"): 3,
    ("docs/node.md", "js"): 3,
    ("docs/go.md", "go"): 2,
    ("docs/c.md", "c"): 1,
    ("docs/c.md", "cpp"): 1,
}


def build(page, language, code, folder):
    extension, make_command = BUILDS[language]
    source = folder / f"example.{extension}"
    source.write_text(code)
    return make_command(page, source)


@pytest.mark.parametrize(
    ("page", "language", "index"),
    [(*where, index) for where, count in PRODUCERS.items() for index in range(count)],
)
def test_the_manuals_producer_sends_its_key_where_its_scheme_says(broker, tmp_path, page, language, index):
    examples = [block for block in blocks(page, language) if '"paid"' in block]
    assert len(examples) == PRODUCERS[page, language]
    topic, command = broker.create_topic(12), build(page, language, examples[index], tmp_path)
    subprocess.run([*command, broker.address, topic], check=True, timeout=DEADLINE_S)
    # librdkafka's partition or Java's, whichever the client would not choose by itself.
    expected = 8 if '"crc32"' in examples[index] else 4
    assert [(it.key(), it.value(), it.partition()) for it in broker.read(topic)] == [
        (b"42", b"paid", expected)
    ]


def test_rusts_producer_is_the_one_that_goes_through_the_producer_cases():
    [example] = blocks("docs/rust.md", "rust,ignore")
    assert example in (ROOT / "cli/examples/rdkafka_producer.rs").read_text()


@pytest.mark.parametrize(("page", "language"), CONSUMERS)
def test_the_manuals_consumer_prints_a_key_in_order_and_stops(broker, tmp_path, page, language):
    [code] = [block for block in blocks(page, language) if '"billing"' in block]
    command = build(page, language, code.replace('"billing"', f'"{unique("group")}"'), tmp_path)
    topic, producer = broker.create_topic(3), broker.producer()
    values = [f"value-{number}" for number in range(200)]
    for value in values:
        producer.produce(topic, value, "key")
    assert producer.flush(DEADLINE_S) == 0

    output = tmp_path / "output"
    with output.open("w") as file:
        consumer = subprocess.Popen([*command, broker.address, topic], stdout=file)

    def printed():
        return re.findall(r"value-\d+", output.read_text())

    try:
        wait_until(lambda: consumer.poll() is not None or len(printed()) >= len(values), "every record")
        consumer.send_signal(signal.SIGTERM)
        assert consumer.wait(DEADLINE_S) == 0
    finally:
        consumer.kill()
    assert printed() == values
