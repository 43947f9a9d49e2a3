"""`kpart scan` and `kpart watch` on a cluster of which one broker dies or freezes."""

import json
import subprocess

import pytest
from live.auditing import JAVA, KEYS, KPART, write
from live.replicas import Brokers
from live.waiting import DEADLINE_S
from live.watching import watching


@pytest.fixture
def cluster():
    with Brokers(3, offsets_on=[1], settings={"broker.session.timeout.ms": 40_000}) as brokers:
        placements = {"lone": [[1], [3]], "safe": [[1], [2], [1]], "replicated": [[3, 1], [2, 3], [1, 2]]}
        for name, replicas in placements.items():
            write(brokers, brokers.create_on(replicas, name), KEYS, JAVA)
        yield brokers


def scan(cluster):
    line = [KPART, "scan", "-b", cluster.address, "--json"]
    done = subprocess.run(line, stdout=subprocess.PIPE, timeout=DEADLINE_S)
    return done.returncode, {
        it["topic"]: (it["state"], it["error"]) for it in json.loads(done.stdout)["topics"]
    }


def test_a_scan_lists_the_topics_of_a_broker_that_is_gone_and_judges_the_rest(cluster):
    write(cluster, "safe", KEYS)
    cluster.stop(3)
    expected = {"lone": ("unreadable", "partition 1 has no leader"), "replicated": ("healthy", None)}
    assert scan(cluster) == (1, expected | {"safe": ("broken", None)})


def test_a_scan_outlasts_a_broker_that_does_not_answer(cluster):
    cluster.freeze(3)
    status, topics = scan(cluster)
    assert (status, topics["safe"], topics["lone"][0]) == (3, ("healthy", None), "unreadable")


@pytest.mark.parametrize("fault", ["stop", "freeze"])
def test_a_watch_is_blind_only_to_the_topics_of_the_missing_broker(cluster, fault):
    with watching(KPART, ["-b", cluster.address]) as running:
        running.expect("watching")
        getattr(cluster, fault)(3)
        running.expect("blind", "lone")
        write(cluster, "safe", KEYS[:100])
        running.expect("fault", "safe")
        write(cluster, "replicated", KEYS[:100])
        running.expect("fault", "replicated")

        cluster.start(3) if fault == "stop" else cluster.freeze(3, frozen=False)
        running.expect("seeing", "lone")
        write(cluster, "lone", KEYS[:200])
        running.expect("fault", "lone")
