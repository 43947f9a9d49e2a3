"""Runs each language's ordered consumer as the manual prints it, given a broker and a topic."""

import os
import re
import shlex
import signal
import subprocess
import sys

import pytest
from support.manual import ROOT, blocks

from live.broker import TOOLS, unique
from live.waiting import DEADLINE_S, wait_until

ENV = os.environ | {"PKG_CONFIG_PATH": f"{TOOLS}/prefix/lib/pkgconfig"}


def example(page, language, path):
    """The page's consumer, in a group of its own."""
    [code] = [block for block in blocks(page, language) if '"billing"' in block]
    path.write_text(code.replace('"billing"', f'"{unique("group")}"'))
    return path


def python(folder, page="docs/python-consumer.md"):
    return [sys.executable, "-u", example(page, "python", folder / "main.py")]


def readme(folder):
    return python(folder, "README.md")


def node(folder):
    (folder / "node_modules").mkdir()
    (folder / "node_modules/kpart").symlink_to(ROOT)
    return ["node", example("docs/node-consumer.md", "js", folder / "main.mjs")]


def go(folder):
    # As make builds the other Go programs, so that the client is not compiled again.
    build = ["go", "build", "-race", "-o", "app", example("docs/go.md", "go", folder / "main.go")]
    subprocess.run(build, cwd=folder, env=ENV | {"GOWORK": str(ROOT / "make/go.work")}, check=True)
    return [folder / "app"]


def cpp(folder):
    flags = subprocess.check_output(
        ["pkg-config", "--cflags", "--libs", "kpart", "rdkafka"], env=ENV, text=True
    )
    source = example("docs/c.md", "cpp", folder / "main.cpp")
    subprocess.run(["c++", "-std=c++17", "-pthread", source, *shlex.split(flags)], cwd=folder, check=True)
    return [folder / "a.out"]


@pytest.mark.parametrize("build", [readme, python, node, go, cpp])
def test_the_manuals_consumer_prints_a_key_in_order_and_stops(broker, tmp_path, build):
    topic, producer = broker.create_topic(3), broker.producer()
    values = [f"value-{number}" for number in range(200)]
    for value in values:
        producer.produce(topic, value, "key")
    assert producer.flush(DEADLINE_S) == 0

    output = tmp_path / "output"
    with output.open("w") as file:
        consumer = subprocess.Popen([*build(tmp_path), broker.address, topic], stdout=file)

    def printed():
        return re.findall(r"value-\d+", output.read_text())

    try:
        wait_until(lambda: consumer.poll() is not None or len(printed()) >= len(values), "every record")
        consumer.send_signal(signal.SIGTERM)
        assert consumer.wait(DEADLINE_S) == 0
    finally:
        consumer.kill()
    assert printed() == values
