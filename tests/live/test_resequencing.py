"""One key's records come from two producers, each with a broker of its own, 2 to 10 ms after their sending.

The delays are drawn from a seed and staged here, so load on the machine cannot widen the disorder within a
log. A driver that reads a single cluster gets all the records from the home broker.
"""

import contextlib
import json
import random
import re
import time
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import pytest
from confluent_kafka import Consumer, TopicPartition

from live.broker import Broker, unique
from live.checker import Checker
from live.consuming import Group, SideBySide
from live.programs import CONSUMERS, chosen
from live.waiting import DEADLINE_S

PARTITIONS = 2
KEYS = [f"key-{number}" for number in range(8)]
# No timeout may fire in a run that must be exact, however long the machine stalls.
NEVER_MS = 3_600_000
# A quiet source's watermark follows the consumer's clock, so a stall would make records late. Stamps that
# run ahead of that clock leave only the records themselves to move it.
CLOCK_LEAD_MS = 600_000
BY_TIMESTAMP = {"by": "timestamp", "max_disorder_ms": 20, "max_future_ms": NEVER_MS}
BY_SEQUENCE = {"by": "sequence", "header": "seq", "gap_timeout_ms": NEVER_MS}
# The order, and how far the second producer's clock is behind.
MODES = {"timestamp": (BY_TIMESTAMP, 0), "sequence": (BY_SEQUENCE, 0), "sequence-skewed": (BY_SEQUENCE, 300)}


class Case(NamedTuple):
    program: str
    mode: str


def cases(config):
    return [Case(program.name, mode) for program in chosen(CONSUMERS, config) for mode in MODES]


def multi_cluster_programs(config):
    return [program.name for program in chosen(CONSUMERS, config) if program.several_clusters]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        metafunc.parametrize("case", cases(metafunc.config), ids="-".join)
    if "program" in metafunc.fixturenames:
        metafunc.parametrize("program", multi_cluster_programs(metafunc.config))


def create_everywhere(brokers):
    topic = unique("topic")
    for broker in brokers:
        broker.create_topic(PARTITIONS, topic)
    return topic


class Producers:
    def __init__(self, group, skew_ms=0):
        self.group, self.skew_ms = group, skew_ms
        self.random = random.Random(7)
        self.clock_ms = 0

    def send(self, size, first=()):
        self.start_sending(size, first)
        for producer in self.group.producers:
            assert producer.flush(DEADLINE_S) == 0

    def start_sending(self, size, first=()):
        """A record each millisecond, after any that are given. Those for a stopped broker wait for it."""
        records = [*first, *(self.group.record(self.random.choice(KEYS), sleep_ms=2) for _ in range(size))]
        start_ms = max(self.clock_ms, int(time.time() * 1000))
        arrivals = []
        for sent_ms, record in enumerate(records, start_ms):
            side = self.random.choice([0, -1])
            record["timestamp"] = CLOCK_LEAD_MS + sent_ms + side * self.skew_ms
            arrivals.append((sent_ms + self.random.uniform(2, 10), self.group.producers[side], record))
        for arrival_ms, producer, record in sorted(arrivals, key=lambda arrival: arrival[0]):
            time.sleep(max(0, arrival_ms / 1000 - time.time()))
            producer.produce(**record)
        self.clock_ms = start_ms + len(records) + 2 * BY_TIMESTAMP["max_disorder_ms"]
        self._move_watermarks()

    def ends_but_for_held(self):
        ends = self.group.clusters[0].end_offsets(self.group.topic)
        return {partition: end - 1 for partition, end in ends.items()}

    def _move_watermarks(self):
        """As later traffic would. These records stay held, so the checker does not wait for them."""
        for producer in self.group.producers:
            for partition in range(PARTITIONS):
                where = {
                    "partition": partition,
                    "timestamp": CLOCK_LEAD_MS + self.clock_ms,
                    "headers": {"seq": "1"},
                }
                producer.produce(self.group.topic, json.dumps({"n": 1}), unique("later"), **where)


def resequence(brokers, case):
    program, (order, skew_ms) = CONSUMERS[case.program], MODES[case.mode]
    clusters = brokers if program.several_clusters else brokers[:1]
    settings = {"order": order} | ({"cluster_down": "wait"} if program.several_clusters else {})
    with Group(program, clusters, create_everywhere(clusters), **settings) as group:
        producers = Producers(group, skew_ms)
        group.join()
        group.join()
        group.wait_until_all_work(lambda: producers.send(20))
        producers.send(1000)
        group.wait_until_handled()

        producers.send(500, first=group.blocked("victim"))
        group.kill(group.member_running("victim"))
        group.unblock("victim")
        producers.send(500)
        group.wait_until_handled()
        told = group.checker.events["down"]
        yield  # The second broker stops, so its half of these records comes seconds after the other.
        producers.start_sending(500)
        if program.several_clusters:
            group.wait(lambda: group.checker.events["down"] > told, "word that a cluster is down")
        yield  # It starts again.
        producers.send(500, first=group.blocked("straddler"))
        group.member_running("straddler")
        yield  # The home broker stops, so this record finishes when no checkpoint can be stored.
        group.unblock("straddler")
        group.wait(lambda: group.checker.keys["straddler"].highest_finished, "a handler to finish")
        yield  # It starts again.
        producers.send(500)
        # A broker serves records before it takes commits, and a stop does not wait long for its last one.
        group.wait_until_committed(producers.ends_but_for_held(), or_later=True)
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.events["late"] == 0


def go_on_without_a_cluster(brokers, program):
    settings = {"order": BY_TIMESTAMP, "cluster_down": "continue"}
    with Group(CONSUMERS[program], brokers, create_everywhere(brokers), **settings) as group:
        producers = Producers(group)
        group.join()
        producers.send(100)
        group.wait_until_handled()
        yield  # The second broker stops.
        second = group.producers.pop()
        producers.send(100)
        group.wait_until_handled()
        group.wait(lambda: group.checker.events["down"], "word that a cluster is down")
        yield  # It starts again.
        group.producers.append(second)
        second.produce(**group.record("from-the-second"), timestamp=CLOCK_LEAD_MS + producers.clock_ms)

        def caught_up():
            producers.send(0)
            return not group.checker.unfinished(group.written)

        group.wait(caught_up, "the second cluster to be read again")
        group.stop_all()


@pytest.fixture(scope="module")
def brokers():
    with Broker() as home, Broker() as second:
        yield [home, second]


@pytest.fixture(scope="module")
def run(brokers, pytestconfig):
    home, second = brokers
    scripts = {case: resequence(brokers, case) for case in cases(pytestconfig)}
    scripts |= {
        program: go_on_without_a_cluster(brokers, program) for program in multi_cluster_programs(pytestconfig)
    }
    with SideBySide(scripts) as running:
        running.advance()
        for broker in [second, home]:
            broker.stop()
            running.advance()
            broker.start()
            running.advance()
    return running


def test_without_kpart_keys_arrive_out_of_order(brokers):
    topic = create_everywhere(brokers)
    checker = Checker()
    with Group(None, brokers, topic) as group, contextlib.ExitStack() as stack, ThreadPoolExecutor() as pool:
        consumers = [Consumer(broker.config | {"group.id": group.id}) for broker in brokers]
        for consumer in consumers:
            stack.callback(consumer.close)
            consumer.assign([TopicPartition(topic, partition, 0) for partition in range(PARTITIONS)])
        sending = pool.submit(Producers(group).send, 1000)
        deadline = time.monotonic() + DEADLINE_S
        while checker.events["done"] < 1000:
            assert time.monotonic() < deadline
            for message in filter(None, (consumer.poll(0.001) for consumer in consumers)):
                if (key := message.key().decode()) in KEYS:
                    for event in ["start", "done"]:
                        checker.see(f"{event} 1 {key} {json.loads(message.value())['n']}")
        sending.result()
    assert len(checker.faults) > 10


def test_with_kpart_no_key_is_out_of_order_and_nothing_is_lost(run, case):
    run.assert_passed(case)


def test_a_driver_can_go_on_without_a_cluster(run, program):
    run.assert_passed(program)


def test_an_idle_cluster_holds_nothing_back(brokers, program):
    with Group(CONSUMERS[program], brokers, create_everywhere(brokers), order=BY_TIMESTAMP) as group:
        now = int(time.time() * 1000)
        group.write(group.record(key) | {"timestamp": now + step} for step, key in enumerate(KEYS * 5))
        group.join()
        group.wait_until_handled()
        group.stop_all()


def test_clusters_whose_partition_counts_differ_are_refused(brokers, program):
    topic = brokers[0].create_topic(5)
    brokers[1].create_topic(7, topic)
    with Group(CONSUMERS[program], brokers, topic, order=BY_TIMESTAMP) as group:
        group.write([group.record("key")])
        assert group.join().wait(DEADLINE_S) != 0
        reasons = [line for line in group.log().splitlines() if "partition" in line]
        assert any({"5", "7"} <= set(re.findall(r"\w+", line)) for line in reasons)
        assert group.path("journal").read_text() == ""
