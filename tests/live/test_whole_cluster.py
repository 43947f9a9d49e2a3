"""`kpart scan` and `kpart watch` on 400 topics, on a broker of their own that denies one of them."""

import json
import subprocess

import pytest

from live.auditing import KEYS, KPART, codes, write
from live.broker import GUARDED, Broker
from live.many_topics import EMPTY, FAULTS, KEYLESS, TOPICS, fill
from live.waiting import DEADLINE_S, wait_until
from live.watching import watching

DENIED = "topic-003"
CAP = "128M"
CAP_MB = (128 << 20) / 1e6


@pytest.fixture(scope="module")
def cluster():
    with Broker(secure=True, settings=GUARDED) as broker:
        healthy = fill(broker, records=600, most_partitions=4)
        del healthy[DENIED]
        broker.grant([("TOPIC", "*", "READ"), ("TOPIC", "*", "DESCRIBE_CONFIGS")])
        broker.grant([("TOPIC", DENIED, "READ")], "DENY")
        yield broker, healthy


def login(broker):
    return [f"--max-memory={CAP}", *(f"-X{name}={value}" for name, value in broker.secure_config.items())]


def test_a_scan_finds_the_bad_topics_and_flags_no_other(cluster):
    broker, healthy = cluster
    line = ["time", "--quiet", "--format=%M", KPART, "scan", "--json", *login(broker)]
    done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)
    topics = json.loads(done.stdout)["topics"]
    assert (done.returncode, len(topics)) == (1, TOPICS)
    assert {it["topic"]: codes(it)[0] for it in topics[: len(FAULTS)]} == FAULTS
    unreadable = topics[len(FAULTS)]
    assert (unreadable["topic"], unreadable["state"], unreadable["verdict"]) == (
        DENIED,
        "unreadable",
        "inconclusive",
    )
    assert "uthorization failed" in unreadable["error"]
    rest = {it["topic"]: it for it in topics[len(FAULTS) + 1 :]}
    assert [rest.pop(it)["state"] for it in [EMPTY, KEYLESS]] == ["inconclusive"] * 2
    found = {
        name: (it["state"], codes(it), healthy[name] in it["writers"][0]["schemes"])
        for name, it in rest.items()
    }
    assert found == dict.fromkeys(healthy, ("healthy", [], True))
    assert int(done.stderr.split()[-1]) * 1024 / 1e6 < CAP_MB
    assert "__consumer_offsets" not in broker.admin.list_topics(timeout=DEADLINE_S).topics


def test_a_watch_tells_a_second_scheme_also_after_a_restart(cluster):
    broker, healthy = cluster
    before, during, after = [name for name, scheme in healthy.items() if scheme == "murmur2"][:3]

    def told_of_crc32(topic):
        running.expect("fault", topic)
        return "crc32" in running.expect("writer", topic)["writer"]["schemes"]

    with watching(KPART, login(broker)) as running:
        assert "6 with a fault, and 1 that cannot be seen" in running.expect("watching")["message"]
        assert {name: running.expect("fault", name)["finding"]["code"] for name in FAULTS} == FAULTS
        assert "uthorization failed" in running.expect("blind", DENIED)["message"]
        write(broker, before, KEYS[:100])
        assert told_of_crc32(before)

        broker.stop()
        running.expect("blind")
        assert (running.metric("brokers_reachable"), set(running.metric("topic_visible"))) == ([0], {0})
        broker.start()
        write(broker, during, KEYS[:100])
        running.expect("seeing")
        write(broker, after, KEYS[:100])
        assert told_of_crc32(during)
        assert told_of_crc32(after)
        wait_until(lambda: sum(running.metric("topic_visible")) == TOPICS - 1, "every topic to be seen")
        assert running.megabytes() < CAP_MB
        alarms = {topic for kind, topic in running.stop() if kind in ["fault", "writer"]}
        assert alarms <= {*FAULTS, before, during, after}
