"""Changes a topic's scheme or partition count under a lagging group, while a real client writes to it."""

import time

from live.consuming import Group
from live.scenarios import keep_waiting

KEYS = [f"key-{number}" for number in range(200)]
NOTICES_GROWTH_SOON = {"topic.metadata.refresh.interval.ms": 500}


def write_round(group, **behaviour):
    group.write(group.record(key, **behaviour) for key in KEYS)


def keep_writing(group, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        write_round(group)
        keep_waiting(group, 0.3)


def start_two_that_lag(group):
    group.join()
    group.join()
    group.wait_until_all_work(lambda: write_round(group))
    for _ in range(10):
        write_round(group, sleep_ms=20)


def finish_with_one_killed(group):
    [broker] = group.clusters
    assert group.checker.unfinished(group.written), "the group must lag"
    while not all(broker.end_offsets(group.topic).values()):
        keep_writing(group, 0.1)
    keep_writing(group, 1.5)
    group.kill(group.members[0])
    keep_writing(group, 3)
    group.wait_until_handled()


def alarms(group):
    return group.notices("order_at_risk") + group.notices("old_placement")


def partitions_of(broker, topic):
    """Each key's partitions, as the real client chose them."""
    found = {}
    for message in broker.read(topic):
        found.setdefault(message.key().decode(), set()).add(message.partition())
    return found


def follow_a_change_of_scheme_and_count(program, broker, **settings):
    with Group(program, [broker], broker.create_topic(6), move=["crc32:6", "murmur2"], **settings) as group:
        start_two_that_lag(group)
        broker.add_partitions(group.topic, 10)
        group.producers[0] = broker.producer({"partitioner": "murmur2_random"})
        finish_with_one_killed(group)
        assert sum(len(each) > 1 for each in partitions_of(broker, group.topic).values()) > 150

        assert "remove the move option" in group.wait(lambda: group.notices("move_done"), "the move's end")[0]
        group.stop_all()
        del group.settings["move"]
        group.join()
        write_round(group)
        group.wait_until_handled()
        group.stop_all()
        assert group.notices("move_progress")
        assert alarms(group) == []


def follow_a_growth_with_no_option(program, broker, **settings):
    with Group(program, [broker], broker.create_topic(6), **settings) as group:
        group.producers[0] = broker.producer(NOTICES_GROWTH_SOON)
        start_two_that_lag(group)
        broker.add_partitions(group.topic, 10)
        finish_with_one_killed(group)
        group.stop_all()
        assert sum(len(each) > 1 for each in partitions_of(broker, group.topic).values()) > 120
        assert "from crc32:6 to crc32:10" in group.notices("move_progress")[0]
        assert alarms(group) == []
