"""Runs the command against a broker, and writes the topics that it reads."""

import json
import subprocess

from live.broker import ROOT
from live.waiting import DEADLINE_S

KPART = ROOT / "target/debug/kpart"
JAVA = {"partitioner": "murmur2_random"}
KEYS = [f"order-{number}".encode() for number in range(200)]
KEYS += [f"注文-{number}-é".encode() for number in range(50)] + [n.to_bytes(8) for n in range(200, 250)]


def run(*arguments, stdin=None):
    return subprocess.run([KPART, "audit", *arguments], input=stdin, capture_output=True, timeout=DEADLINE_S)


def ask(*arguments):
    """A command's JSON, with its exit status as `status`."""
    done = subprocess.run([KPART, *arguments, "--json"], capture_output=True, timeout=DEADLINE_S)
    assert done.stderr == b""
    return json.loads(done.stdout) | {"status": done.returncode}


def audit(broker, topic, *arguments):
    return ask("audit", "-b", broker.address, "-t", topic, *arguments)


def write(broker, topic, keys, config=None, value=b"value", **options) -> None:
    producer = broker.producer(config)
    for key in keys:
        producer.produce(topic, value, key, **options)
    assert producer.flush(DEADLINE_S) == 0


def healthy(broker, name=None, config=JAVA):
    topic = broker.create_topic(6, name)
    write(broker, topic, KEYS, config)
    return topic


def writers(report):
    return {(writer["schemes"][0], writer["partitions"]) for writer in report["writers"]}


def codes(report):
    return [finding["code"] for finding in report["findings"]]
