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


SCRIPT = """
import atexit, sys, time
from kpart.confluent import Producer

def send_last():
    producer.produce(sys.argv[3], key="last")
    print("unsent:", producer.flush(float(sys.argv[4])))

atexit.register(send_last)
producer = Producer({"bootstrap.servers": sys.argv[1]}, refresh_interval=0.1, metadata_timeout=2)
producer.produce(sys.argv[2], key="first")
time.sleep(1)
"""


def exit_of_script(*arguments):
    done = run_lingering(sys.executable, "-c", SCRIPT, *arguments)
    assert (done.returncode, clients_at_exit(done.stderr)) == (0, [])
    return done.stdout


def test_a_python_producer_that_is_never_closed_sends_to_the_last_and_leaves_no_client(broker):
    topics = [broker.create_topic(3), broker.create_topic(3)]
    assert exit_of_script(broker.address, *topics, str(DEADLINE_S)) == "unsent: 0\n"
    assert [message.key() for topic in topics for message in broker.read(topic)] == [b"first", b"last"]


def test_a_python_producer_that_waits_for_a_count_leaves_no_client(broker):
    with Proxy(broker) as proxy:
        proxy.dropped = {METADATA}
        proxy.open()
        assert exit_of_script(proxy.address, "orders", "refunds", "0") == "unsent: 2\n"
