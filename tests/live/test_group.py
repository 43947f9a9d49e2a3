"""Each driver, as a group of two, through kill -9, rebalances, a broker restart and transactions."""

import itertools
import json
import random
from typing import NamedTuple

import pytest

from live.broker import Broker
from live.consuming import Group, SideBySide
from live.programs import CONSUMERS, chosen
from live.waiting import DEADLINE_S

PARTITIONS = 6
KEYS = [f"key-{number}" for number in range(120)]
WAVES = 5


class Case(NamedTuple):
    program: str
    rebalancing: str
    hot_keys: str
    batch: int | None = None


def cases(config):
    """Every rebalancing protocol of each driver, both hot-key policies, and batches."""
    for program in chosen(CONSUMERS, config):
        pairs = zip(itertools.cycle(program.rebalancing), itertools.cycle(["pause", "park"]))
        for rebalancing, hot_keys in itertools.islice(pairs, max(len(program.rebalancing), 2)):
            yield Case(program.name, rebalancing, hot_keys)
        yield Case(program.name, program.rebalancing[-1], "park", batch=20)


def pytest_generate_tests(metafunc):
    metafunc.parametrize(
        "case", list(cases(metafunc.config)), ids=lambda case: "-".join(map(str, filter(None, case)))
    )


class Traffic:
    def __init__(self, group, wave_size, poison_share):
        self.group, self.wave_size, self.poison_share = group, wave_size, poison_share
        self.random = random.Random(6)

    def trickle(self):
        self.group.write(self.group.record(key) for key in self.random.sample(KEYS, 6))

    def wave(self):
        """Committed transactions, each followed by an aborted one, which leaves gaps in the offsets."""
        settings = {"transactional.id": self.group.id, "transaction.timeout.ms": 600_000, "linger.ms": 5}
        producer = self.group.clusters[0].producer(settings)
        producer.init_transactions(DEADLINE_S)
        for _ in range(2):
            producer.begin_transaction()
            for _ in range(self.wave_size // 2):
                producer.produce(**self._next_record())
            producer.commit_transaction(DEADLINE_S)
            producer.begin_transaction()
            for key in [*KEYS, "poison"]:
                producer.produce(self.group.topic, json.dumps({"n": 0}), key)
            assert producer.flush(DEADLINE_S) == 0
            producer.abort_transaction(DEADLINE_S)

    def _next_record(self):
        if self.random.random() < self.poison_share:
            return self.group.record("poison")
        return self.group.record(self.random.choice(KEYS), sleep_ms=self.random.choice([1, 2, 10]))


def survive(broker, case, records):
    topic = broker.create_topic(PARTITIONS)
    room = records // 20
    settings = {"hot_keys": case.hot_keys, "max_buffered": room, "batch": case.batch}
    with Group(CONSUMERS[case.program], [broker], topic, case.rebalancing, **settings) as group:
        # Parking must cope with more records behind the poison than there is room for.
        traffic = Traffic(group, records // WAVES, poison_share=0.1 if case.hot_keys == "park" else 0.002)
        cure = group.path("cure")
        group.write([group.record("poison"), group.record("poison", fail_until=cure), group.record("poison")])
        group.join()
        group.join()
        group.wait_until_all_work(traffic.trickle)

        group.write(group.blocked("victim"))
        traffic.wave()
        group.kill(group.member_running("victim"))
        group.unblock("victim")
        group.join()
        group.wait_until_all_work(traffic.trickle)

        group.join()
        traffic.wave()
        group.wait_until_all_work(traffic.trickle)
        traffic.wave()
        group.stop(group.members[0])
        group.wait_until_handled(but="poison")
        yield
        group.write(group.blocked("straddler"))
        traffic.wave()
        group.member_running("straddler")
        yield  # The broker stops, so this record finishes when no commit can succeed.
        group.unblock("straddler")
        group.wait(lambda: group.checker.keys["straddler"].highest_finished, "a handler to finish")
        yield  # The broker starts again.
        traffic.wave()

        group.wait_until_handled(but="poison")
        assert group.checker.keys["poison"].highest_finished == 1
        assert group.checker.events["fail"] > 1
        cure.touch()
        group.wait_until_handled()
        group.wait(
            lambda: group.committed() == broker.end_offsets(topic), "the commits to pass the last markers"
        )
        group.stop_all()
        assert group.written.total() >= records
        assert group.checker.largest_batch == (case.batch or 0)


@pytest.fixture(scope="module")
def run(pytestconfig):
    records = pytestconfig.getoption("records")
    with (
        Broker() as broker,
        SideBySide({case: survive(broker, case, records) for case in cases(pytestconfig)}) as scripts,
    ):
        scripts.advance()
        scripts.advance()
        broker.stop()
        scripts.advance()
        broker.start()
        scripts.advance()
    return scripts


def test_no_record_is_lost_and_no_key_is_out_of_order(run, case):
    run.assert_passed(case)
