"""One table of producer cases, which every adapter goes through: no key may be split or reordered.

Each case runs all of its producers at once. Expected partitions come from Java and kafkajs.
"""

import contextlib
import itertools
import struct
import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

import pytest
from confluent_kafka import ElectionType, TopicCollection, TopicPartition

from live.producing import RunningProducer, produce
from live.programs import PRODUCERS, chosen
from live.proxy import Proxy
from live.replicas import Brokers
from live.waiting import DEADLINE_S, wait_until

# librdkafka lacks the first, so an adapter must hold records for a count. It has the second itself.
REFERENCES = {"kafkajs-legacy": "node/kafkajs-legacy", "murmur2": "java/kafka-clients"}
KEYS = [f"order-{number}".encode() for number in range(40)]
FIRST, MORE, FEWER = 7, 12, 5
LATE_S = 25
# Several of the programs' refreshes, which come every half second or sooner.
REFRESHES_S = 3


@dataclass
class Sender:
    """One producer, and what it must be found to have done."""

    name: str
    scheme: str
    log: Path
    proxy: Proxy | None = None
    running: RunningProducer | None = None
    failure: Exception | None = None
    # For each record: its key, its number, and the count that must place it, if that is certain.
    sent: list[tuple[bytes | None, int, int | None]] = field(default_factory=list)
    found: list[tuple[bytes | None, int, int]] = field(default_factory=list)
    announcements: list[str] = field(default_factory=list)

    @property
    def id(self):
        return f"{self.name}:{self.scheme}"

    def send(self, keys, count, padding=0, pause_s=0):
        records = [(key, len(self.sent) + index, count) for index, key in enumerate(keys)]
        self.sent += records
        self.running.send(
            ((key, f"{self.id}|{number}|{'x' * padding}") for key, number, _ in records), pause_s
        )

    def send_until(self, condition, count, what, keys=KEYS, pause_s=0):
        def holds():
            self.send(keys, count, pause_s=pause_s)
            return condition()

        wait_until(holds, what)


class Run:
    def __init__(self, cluster, topic, senders, stack):
        self.cluster, self.topic, self.senders, self.stack = cluster, topic, senders, stack

    def start(self, *, proxies=False, opened=True):
        for sender in self.senders:
            if proxies:
                sender.proxy = self.stack.enter_context(Proxy(self.cluster))
                if opened:
                    sender.proxy.open()
            log = self.stack.enter_context(sender.log.open("w"))
            to = sender.proxy or self.cluster
            sender.running = RunningProducer(sender.name, to, self.topic, sender.scheme, stderr=log)
            self.stack.callback(sender.running.kill)

    def each(self, action):
        """A failure is kept for that producer's own test."""

        def attempt(sender):
            try:
                if not sender.failure:
                    action(sender)
            except Exception as failure:
                sender.failure = failure

        with ThreadPoolExecutor(len(self.senders)) as pool:
            list(pool.map(attempt, self.senders))

    def send(self, count, keys=KEYS, padding=0):
        self.each(lambda sender: sender.send(keys, count, padding))

    def read(self):
        found = defaultdict(list)
        for message in self.cluster.read(self.topic):
            sender, number, _ = message.value().decode().split("|")
            found[sender].append((message.key(), int(number), message.partition()))
        return found

    def grow(self):
        self.cluster.add_partitions(self.topic, MORE)
        self.expect_announcement(FIRST, MORE)

        def all_follow():
            self.send(None)
            found = self.read()
            return all(it.failure or max(at for *_, at in found[it.id]) >= FIRST for it in self.senders)

        wait_until(all_follow, "the added partitions to be used")

    def expect_announcement(self, before, after):
        def is_announced(sender):
            if PRODUCERS[sender.name].refreshes_only_in_use:
                sender.send(KEYS, None)
            return sender.announcements[-1] in sender.log.read_text()

        def wait(sender):
            if PRODUCERS[sender.name].keeps_counts:
                sender.announcements.append(f"from {before} to {after} partitions")
                wait_until(lambda: is_announced(sender), "the announcement")

        self.each(wait)


def resize(run):
    run.start()
    run.send(FIRST)
    run.grow()
    run.send(MORE)


def late_broker(run):
    run.start(proxies=True, opened=False)
    with ThreadPoolExecutor() as pool:
        sending = pool.submit(run.send, FIRST, [None, *KEYS, None, *KEYS])
        time.sleep(LATE_S)
        run.each(lambda sender: sender.proxy.open())
        sending.result()


def retriable_error(run):
    run.start(proxies=True)
    run.send(FIRST)
    [described] = run.cluster.admin.describe_topics(TopicCollection([run.topic])).values()
    uuid = described.result().topic_id
    topic_id = struct.pack(">qq", uuid.get_most_significant_bits(), uuid.get_least_significant_bits())
    run.each(lambda sender: sender.proxy.refuse_once(run.topic, topic_id))
    # Enough of one key for several requests at once.
    run.send(FIRST, KEYS[:1] * 250, padding=14_000)
    run.each(lambda sender: wait_until(lambda: sender.proxy.refusals, "the refusal", timeout_s=0))


def lagging_broker(run):
    run.start(proxies=True)
    run.send(FIRST)
    time.sleep(REFRESHES_S)
    run.each(lambda sender: sender.proxy.remember())
    run.grow()

    def send_through_the_lag(sender):
        sender.proxy.lags = True
        # A steady stream, so that records are in the client's queue when an answer comes.
        sender.send_until(
            lambda: sender.proxy.stale_answers > 3, MORE, "stale answers", keys=KEYS * 10, pause_s=0.001
        )

    run.each(send_through_the_lag)


def deleted_topic(run):
    run.start()
    run.send(FIRST)
    run.cluster.admin.delete_topics([run.topic])[run.topic].result()
    time.sleep(REFRESHES_S)
    assert run.topic not in run.cluster.admin.list_topics(timeout=DEADLINE_S).topics
    run.cluster.create_on([[1]] * FEWER, run.topic)
    run.each(lambda sender: sender.sent.clear())
    run.expect_announcement(FIRST, FEWER)
    run.send(FEWER)


def leader_change(run):
    def all_are(holds):
        return [holds(partition) for partition in run.cluster.partitions(run.topic)] == [True] * FIRST

    def elect_preferred_leaders():
        partitions = [TopicPartition(run.topic, number) for number in range(FIRST)]
        for partition in partitions:
            time.sleep(0.3)
            run.cluster.admin.elect_leaders(ElectionType.PREFERRED, [partition]).result()

    run.cluster.stop(2)
    run.cluster.start(2)
    wait_until(lambda: all_are(lambda it: (it.leader, len(it.isrs)) == (1, 2)), "broker 2 to follow")
    run.start()
    run.send(FIRST)
    with ThreadPoolExecutor() as pool:
        election = pool.submit(elect_preferred_leaders)
        run.each(lambda sender: sender.send_until(election.done, FIRST, "the elections"))
        election.result()
    wait_until(lambda: all_are(lambda it: it.leader == 2), "broker 2 to lead")
    run.send(FIRST)


# The other adapters are given the count by their client, so the last two cases are the client's to pass.
FOR_EVERY_ADAPTER = [resize, late_broker, retriable_error, leader_change]
FOR_THOSE_THAT_KEEP_COUNTS = [lagging_broker, deleted_topic]


def entrants(case, config):
    adapters = [program for program in chosen(PRODUCERS, config) if program.adapter]
    keepers = [program.name for program in adapters if program.keeps_counts]
    names = [program.name for program in adapters] if case in FOR_EVERY_ADAPTER else keepers
    return [*((name, "kafkajs-legacy") for name in names), *((name, "murmur2") for name in keepers)]


def pytest_generate_tests(metafunc):
    if "case" in metafunc.fixturenames:
        cases = [*FOR_THOSE_THAT_KEEP_COUNTS, *FOR_EVERY_ADAPTER]
        rows = [(case, *entrant) for case in cases for entrant in entrants(case, metafunc.config)]
        metafunc.parametrize(("case", "name", "scheme"), rows)


@pytest.fixture(scope="module")
def reference(broker):
    @cache
    def partitions(scheme, count):
        topic = broker.create_topic(count)
        produce(REFERENCES[scheme], broker, topic, [(key, "value") for key in KEYS])
        return {message.key(): message.partition() for message in broker.read(topic)}

    return partitions


@pytest.fixture(scope="module")
def outcomes(broker, pytestconfig, tmp_path_factory):
    """Runs a case, once, and gives its senders. Two cases share a pair of brokers that create topics."""
    with contextlib.ExitStack() as clusters:

        @cache
        def pair():
            return clusters.enter_context(Brokers(2, [1], {"auto.create.topics.enable": "true"}))

        def play(case, entrants):
            if case in [deleted_topic, leader_change]:
                cluster, topic = pair(), pair().create_on([[2, 1]] * FIRST)
            else:
                cluster, topic = broker, broker.create_topic(FIRST)
            logs = (tmp_path_factory.mktemp(case.__name__) / "log" for _ in itertools.count())
            senders = [Sender(*entrant, next(logs)) for entrant in entrants]
            with contextlib.ExitStack() as stack:
                run = Run(cluster, topic, senders, stack)
                case(run)
                run.each(lambda sender: sender.running.finish())
            found = run.read()
            for sender in senders:
                sender.found = found[sender.id]
            return {(sender.name, sender.scheme): sender for sender in senders}

        @cache
        def outcome(case, *own_entrants):
            try:
                return play(case, own_entrants or entrants(case, pytestconfig))
            except Exception as failure:
                return failure

        yield outcome


def numbers_by_key_and_partition(sender):
    """A client without idempotence may write a record twice, so only the first of each counts."""
    numbers = defaultdict(list)
    for key, number, partition in dict.fromkeys(sender.found):
        numbers[key, partition].append(number)
    return numbers


def test_no_key_is_split_or_reordered(outcomes, reference, case, name, scheme):
    if isinstance(outcome := outcomes(case), Exception):
        raise outcome
    sender = outcome[name, scheme]
    log = sender.log.read_text()
    assert sender.failure is None, log[-3000:]

    assert {record[:2] for record in sender.found} == {record[:2] for record in sender.sent}
    counts = {number: count for _, number, count in sender.sent}
    misplaced = [
        (key, number, partition)
        for key, number, partition in sender.found
        if key and counts[number] and partition != reference(scheme, counts[number])[key]
    ]
    assert misplaced == []
    assert all(numbers == sorted(numbers) for numbers in numbers_by_key_and_partition(sender).values())
    if PRODUCERS[name].keeps_counts:
        assert len(sender.found) == len(sender.sent)
        # Each program's callback fails, which must be logged and must not end it.
        assert log.count("partitions, so keys move") == len(sender.announcements)
        assert ("callback fails" in log) == bool(sender.announcements)


def test_the_retriable_error_does_reorder_a_plain_producer(outcomes):
    [sender] = outcomes(retriable_error, ("python/confluent-kafka", "default")).values()
    assert sender.failure is None
    assert any(numbers != sorted(numbers) for numbers in numbers_by_key_and_partition(sender).values())
