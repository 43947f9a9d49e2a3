"""One behaviour of the ordered consumers at a time, on a broker that stays up."""

import time

import pytest

from live.broker import COMPACTED
from live.consuming import Group
from live.programs import CONSUMERS, chosen
from live.waiting import DEADLINE_S, wait_until

COLD_KEYS = [f"cold-{number}" for number in range(100)]


def pytest_generate_tests(metafunc):
    programs = chosen(CONSUMERS, metafunc.config)
    metafunc.parametrize("program", programs, ids=lambda program: program.name)


@pytest.fixture
def new_group(broker, program):
    return lambda **settings: Group(program, [broker], broker.create_topic(1), **settings)


def test_cold_keys_pass_a_parked_hot_key(new_group):
    with new_group(max_buffered=100) as group:
        group.write([group.record("hot", wait_for=group.path("gate"))])
        group.write(group.record("hot") for _ in range(1500))
        group.write(group.record(key) for key in COLD_KEYS)
        group.join()
        group.wait_until_handled(but="hot")
        assert group.checker.keys["hot"].highest_finished == 0

        # These arrive while the backlog is read again, and must not overtake it.
        group.path("gate").touch()
        for _ in range(20):
            group.write(group.record("hot") for _ in range(20))
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.replays == 0


def test_compaction_leaves_gaps_and_empty_batches_that_are_passed(broker, program):
    with Group(program, [broker], broker.create_topic(1, config=COMPACTED)) as group:
        # The checker takes number 0 for a fault. Each producer's last batch stays, emptied.
        for stamp, key in enumerate(COLD_KEYS[:3], 1):
            producer = broker.producer()
            producer.produce(group.topic, '{"n": 0}', key, timestamp=1000 * stamp)
            assert producer.flush(DEADLINE_S) == 0
        group.write(group.record(key) | {"timestamp": 5000} for key in COLD_KEYS)
        group.write([group.record("newest")])
        wait_until(lambda: len(broker.read(group.topic)) == group.written.total(), "the log cleaner")
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.committed() == broker.end_offsets(group.topic)


def test_a_hot_key_that_pauses_its_partition_loses_nothing(new_group):
    with new_group(hot_keys="pause", max_buffered=200) as group:
        group.write(group.record("hot", sleep_ms=1) for _ in range(600))
        group.write(group.record(key) for key in COLD_KEYS)
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.replays == 0


def test_all_workers_run_at_once_on_one_partition(new_group):
    with new_group(workers=8) as group:
        group.write(group.record(key, wait_for=group.path("gate")) for key in COLD_KEYS)
        group.join()
        group.wait(lambda: group.checker.events["start"] == 8, "eight handlers to run")
        group.path("gate").touch()
        group.wait_until_handled()
        group.stop_all()


def test_a_dead_letter_frees_its_key(new_group):
    with new_group(dead_letter_after=3, poison_wait_ms=500) as group:
        group.write([group.record("poison", fail_until=group.path("never")), group.record("poison")])
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.events == {"start": 4, "fail": 3, "dead": 1, "done": 1}
        assert group.committed() == {0: 2}


def test_a_restart_behind_a_stuck_key_repeats_no_other_key(new_group):
    with new_group() as group:
        group.write([group.record("first"), group.record("stuck", fail_until=group.path("cure"))])
        group.write(group.record(key) for key in [*COLD_KEYS, "stuck", *COLD_KEYS])
        member = group.join()
        group.wait_until_handled(but="stuck")
        group.stop(member)
        assert group.committed() == {0: 1}

        group.path("cure").touch()
        group.write([group.record("last")])
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.replays == 0


def test_stopping_lets_a_running_handler_finish(new_group):
    with new_group() as group:
        group.write([group.record("slow", sleep_ms=500)])
        group.join()
        group.wait(lambda: group.checker.events["start"], "the handler to run")
        group.stop_all()
        assert group.committed() == {0: 1}


def test_a_late_record_is_flagged_and_delivered(new_group):
    with new_group(order={"by": "timestamp", "max_disorder_ms": 20, "max_future_ms": 5000}) as group:
        now = int(time.time() * 1000)
        group.write(group.record(key) | {"timestamp": now + step} for step, key in enumerate(COLD_KEYS))
        group.join()
        group.wait_until_handled()
        assert group.checker.events["late"] == 0

        group.write([group.record(COLD_KEYS[0]) | {"timestamp": now - 5_000}])
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.events["late"] == 1


def test_auto_commit_is_refused_with_the_reason(new_group):
    with new_group(properties={"enable.auto.commit": "true"}) as group:
        assert group.join().wait(DEADLINE_S) != 0
        assert "autocommit" in group.log().lower().replace(".", "").replace("-", "")
