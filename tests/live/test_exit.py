"""OpenSSL frees its state when a process exits, and a librdkafka thread that then uses it crashes."""

import dataclasses
import os
import re
import subprocess
import sys

import pytest

from live.auditing import KPART
from live.broker import TOOLS
from live.consuming import Group
from live.programs import CONSUMERS
from live.proxy import LEAVE_GROUP, METADATA, Proxy
from live.waiting import DEADLINE_S

LINGERING = {"LD_PRELOAD": str(TOOLS / "live/linger.so")}


def run_lingering(*command):
    env = os.environ | LINGERING
    return subprocess.run(command, env=env, capture_output=True, text=True, timeout=DEADLINE_S)


def clients_at_exit(log):
    names = re.findall(r"^thread at exit: (.*)", log, re.MULTILINE)
    assert names, "linger.so did not run"
    return [name for name in names if name == "rdk:main"]


def test_the_command_keeps_its_status_while_its_client_reconnects(secure_broker):
    settings = secure_broker.secure_config | {"sasl.password": "wrong", "reconnect.backoff.max.ms": "100"}
    flags = [word for name, value in settings.items() for word in ["-X", f"{name}={value}"]]
    done = run_lingering(KPART, "audit", "-t", "orders", *flags)
    assert (done.returncode, clients_at_exit(done.stderr)) == (2, ["rdk:main"])


# Go runs no exit handlers, and Node's consumer has no librdkafka.
@pytest.mark.parametrize(
    ("name", "dropped"), [("python/threads", {METADATA}), ("cpp/librdkafka", {METADATA, LEAVE_GROUP})]
)
def test_a_stop_leaves_no_client_waiting_for_an_answer(broker, name, dropped):
    program = dataclasses.replace(CONSUMERS[name], env=CONSUMERS[name].env | LINGERING)
    with Proxy(broker) as proxy, Group(program, [broker], broker.create_topic(1)) as group:
        proxy.open()
        group.settings["clusters"][0] |= proxy.config
        group.write_keys("key", 3)
        member = group.join()
        group.wait_until_committed({0: 3})
        proxy.dropped = dropped
        group.wait(lambda: proxy.unanswered_metadata, "a question to go unanswered")
        group.stop(member)
        assert clients_at_exit(group.log()) == []


# Its exit handler runs after kpart's own, because it is registered first. The client lacks its scheme, so
# a topic's first record is held.
SCRIPT = """
import atexit, sys, time
brokers, first_topic, last_topic, ending = sys.argv[1:]
atexit.register(exec, f"producer.produce(last_topic, key='last')\\n{ending}", globals())

from kpart.confluent import Producer
options = {"scheme": "kafkajs-legacy", "refresh_interval": 0.1, "metadata_timeout": 2}
producer = Producer({"bootstrap.servers": brokers}, **options)
producer.produce(first_topic, key="first")
time.sleep(1)
"""


def assert_clean_exit(*arguments):
    done = run_lingering(sys.executable, "-c", SCRIPT, *arguments)
    assert (done.returncode, clients_at_exit(done.stderr)) == (0, [])
    assert "Traceback" not in done.stderr


@pytest.mark.parametrize(
    "ending", ["producer.flush()", "while producer.flush(0): pass", "while len(producer): producer.poll(0)"]
)
def test_a_python_producer_that_is_never_closed_sends_to_the_last_and_leaves_no_client(broker, ending):
    topics = [broker.create_topic(3), broker.create_topic(3)]
    assert_clean_exit(broker.address, *topics, ending)
    assert [message.key() for topic in topics for message in broker.read(topic)] == [b"first", b"last"]


def test_a_python_producer_that_waits_for_a_count_leaves_no_client(broker):
    with Proxy(broker) as proxy:
        proxy.dropped = {METADATA}
        proxy.open()
        assert_clean_exit(proxy.address, "orders", "refunds", "assert len(producer) == 2")
