"""Every ordered consumer keeps each key's order while a topic's scheme or partition count changes."""

from live.consuming import Group
from live.moving import (
    KEYS,
    follow_a_change_of_scheme_and_count,
    follow_a_growth_with_no_option,
    partitions_of,
    write_round,
)
from live.scenarios import keep_waiting, scenario
from live.waiting import DEADLINE_S


@scenario
def test_a_lagging_group_follows_a_change_of_scheme_and_count(program, broker):
    follow_a_change_of_scheme_and_count(program, broker)


@scenario
def test_a_lagging_group_follows_a_growth_with_no_option(program, broker):
    follow_a_growth_with_no_option(program, broker)


@scenario
def test_a_stuck_key_waits_alone_and_a_producer_that_has_not_switched_is_reported(program, broker):
    with Group(program, [broker], broker.create_topic(2), growth_wait_ms=8000) as group:
        group.join()
        write_round(group)
        group.wait_until_handled()
        stuck = [f"stuck-{number}" for number in range(10)]
        group.write(group.record(key, fail_until=group.path("cured")) for key in stuck)
        [behind] = group.producers

        broker.add_partitions(group.topic, 5)
        group.producers[0] = broker.producer()
        group.write(group.record(key) for key in stuck + KEYS)
        group.wait_until_handled(but="stuck")
        assert any(len(partitions_of(broker, group.topic)[key]) > 1 for key in stuck)
        assert not group.notices("old_placement")

        group.producers[0] = behind
        keep_waiting(group, 0.5)
        group.write_keys("unswitched", 20)
        assert "unswitched" in group.wait(lambda: group.notices("old_placement"), "a report")[0]
        assert not group.notices("move_done")
        group.path("cured").touch()
        group.wait_until_handled()
        group.wait(lambda: group.notices("move_done"), "the move's end")
        group.stop_all()


@scenario
def test_a_key_waits_for_its_records_behind_an_open_transaction(program, broker):
    with Group(program, [broker], broker.create_topic(1), move=["crc32:1", "crc32"]) as group:
        unrelated = broker.producer({"transactional.id": group.id})
        unrelated.init_transactions(DEADLINE_S)
        unrelated.begin_transaction()
        unrelated.produce(group.topic, '{"n": 0}', "aborted")
        unrelated.flush(DEADLINE_S)
        write_round(group)
        broker.add_partitions(group.topic, 4)
        group.producers[0] = broker.producer()
        write_round(group)

        group.join()
        group.wait(lambda: group.notices("move_progress"), "the move to begin")
        keep_waiting(group, 3)
        assert not group.checker.events["start"]
        unrelated.abort_transaction(DEADLINE_S)
        group.wait_until_handled()
        group.stop_all()


@scenario
def test_a_growth_that_cannot_be_followed_is_told(program, broker):
    order = {"by": "sequence", "header": "seq", "gap_timeout_ms": 1000}
    with Group(program, [broker], broker.create_topic(2), order=order) as group:
        group.join()
        write_round(group)
        group.wait_until_handled()
        broker.add_partitions(group.topic, 3)
        assert "resequencing" in group.wait(lambda: group.notices("order_at_risk"), "a warning")[0]
        group.stop_all()
