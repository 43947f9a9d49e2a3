"""Logs that change under a consumer, keys that fail, and errors that end a run. The broker stays up."""

import json
import signal
import time

from live.broker import unique
from live.consuming import Group
from live.cutting_off import cut_off_a_member
from live.programs import CONSUMERS
from live.scenarios import keep_waiting, scenario

# With these, only the group's very first start may skip what is in the log.
DEFAULTS = {"properties": {"auto.offset.reset": None}, "workers": None, "max_buffered": None}
BY_SEQUENCE = {"by": "sequence", "header": "seq", "gap_timeout_ms": 3_600_000, "lookup": False}


def establish(group, partitions=1):
    member = group.join()
    group.wait_until_committed(dict.fromkeys(range(partitions), 0))
    return member


def numbered(group, *records):
    """Each is a key's place in the expected order, its sequence number, and whether it is a tombstone."""
    for place, number, *tombstone in records:
        value = json.dumps({"n": place, "version": number})
        headers = {"seq": str(number)} | ({"value": value} if tombstone else {})
        group.written["row"] = max(group.written["row"], place)
        yield {"topic": group.topic, "key": "row", "value": None if tombstone else value, "headers": headers}


@scenario
def test_retention_skips_no_survivor_and_the_loss_is_counted(program, broker):
    with Group(program, [broker], broker.create_topic(1), **DEFAULTS | {"max_buffered": 100}) as group:
        establish(group)
        group.write(group.record(f"doomed-{number}", wait_for=group.path("gate")) for number in range(3000))
        group.write_keys("survivor", 2000)
        keep_waiting(group, 4)
        broker.delete_records(group.topic, 0, before=3000)
        group.forget("doomed")
        group.path("gate").touch()
        group.wait_until_handled()
        group.stop_all()
        [notice] = group.notices("records_deleted")
        assert f"up to {5000 - group.checker.events['done']} records" in notice


@scenario
def test_a_parked_backlog_that_retention_deleted_is_counted(program, broker):
    # With Debian's librdkafka, the driver keeps the client's long queue, which would hold the whole backlog.
    short_queue = {"queued.min.messages": "100"} if program.name == "cpp/librdkafka" else {}
    with Group(program, [broker], broker.create_topic(1), properties=short_queue, max_buffered=100) as group:
        group.write([group.record("hot", wait_for=group.path("gate"))])
        group.write(group.record("hot", padding="." * 1000) for _ in range(5000))
        group.write([group.record("cold")])
        group.join()
        group.wait_until_handled(but="hot")
        # However long it has, the re-reader cannot fetch all of those ahead.
        keep_waiting(group, 1)
        broker.delete_records(group.topic, 0, before=5001)
        group.forget("hot")
        group.path("gate").touch()
        group.wait_until_committed({0: 5002})
        group.stop_all()
        [notice] = group.notices("records_deleted")
        assert f"up to {5002 - group.checker.events['done']} records" in notice


def fill_a_new_topic(group, broker, member):
    broker.remake_topic(group.topic, 1)
    group.producers = [broker.producer()]
    group.write_keys("new", 1000)
    member.send_signal(signal.SIGCONT)
    group.wait_until_handled()
    group.stop_all()
    assert group.notices("offset_reset")


def remake(program, broker, frozen):
    with Group(program, [broker], broker.create_topic(1), **DEFAULTS) as group:
        member = establish(group)
        group.write_keys("old", 500)
        group.wait_until_committed({0: 500})
        member.send_signal(signal.SIGSTOP if frozen else signal.SIGCONT)
        fill_a_new_topic(group, broker, member)


@scenario
def test_a_topic_that_is_made_again_is_read_from_its_start(program, broker):
    remake(program, broker, frozen=False)


@scenario
def test_a_topic_that_is_made_again_while_the_process_is_frozen(program, broker):
    remake(program, broker, frozen=True)


@scenario
def test_a_topic_that_is_made_again_before_the_end_of_the_old_one_is_reported(program, broker):
    """That report waits in a frozen process's socket, and the new records come right behind it."""
    slow_fetches = {"properties": DEFAULTS["properties"] | {"fetch.wait.max.ms": "400"}}
    with Group(program, [broker], broker.create_topic(1), **DEFAULTS | slow_fetches) as group:
        member = establish(group)
        group.write_keys("old", 5, timestamp=int(time.time() - 5) * 1000)
        group.wait_until_handled()
        member.send_signal(signal.SIGSTOP)
        keep_waiting(group, 0.4)
        fill_a_new_topic(group, broker, member)


@scenario
def test_an_added_partition_starts_at_its_beginning(program, broker):
    with Group(program, [broker], broker.create_topic(1), **DEFAULTS) as group:
        establish(group)
        broker.add_partitions(group.topic, 4)
        for partition in range(4):
            group.write_keys(f"in-{partition}", 100, partition=partition)
        group.wait_until_handled()
        group.stop_all()


@scenario
def test_a_missing_topic_is_the_same_error_everywhere(program, broker):
    with Group(program, [broker], unique("missing")) as group:
        assert group.ending(group.join()) == "unknown_topic"


@scenario
def test_wrong_credentials_are_the_same_error_everywhere(program, secure_broker):
    wrong = secure_broker.plain_config | {"sasl.password": "wrong"}
    with Group(program, [secure_broker], secure_broker.create_topic(1), properties=wrong) as group:
        assert group.ending(group.join()) == "access_denied"


@scenario
def test_a_stop_that_cannot_wait_for_a_handler_is_an_error(program, broker):
    with Group(program, [broker], broker.create_topic(1), drain_timeout_ms=200) as group:
        group.write([group.record("first"), *group.blocked("stuck")])
        member = group.join()
        group.member_running("stuck")
        group.wait_until_handled(but="stuck")
        member.terminate()
        assert (group.ending(member), group.committed()) == ("drain_timeout", {0: 1})


@scenario
def test_a_rebalance_waits_for_a_slow_handler(program, broker):
    with Group(program, [broker], broker.create_topic(2)) as group:
        group.write(group.blocked("slow-0"), partition=0)
        group.write(group.blocked("slow-1"), partition=1)
        group.join()
        group.wait(lambda: group.checker.events["start"] == 2, "both handlers to run")
        group.join()
        keep_waiting(group, 15)
        assert group.checker.events["start"] == 2
        group.unblock("slow-0")
        group.unblock("slow-1")
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.replays == 0


def fail_in_one_partition(group, keys, records):
    cure = group.path("cure")
    for number in range(records):
        yield group.record(f"failing-{number % keys}", fail_until=cure)
        if number % 20 == 0:
            yield group.record(f"beside-{number}")


@scenario
def test_a_member_that_is_cut_off_stops_before_the_next_owner_starts(program, broker):
    # A slow heartbeat widens the margin, which a busy machine needs.
    cut_off_a_member(program, broker, "eager", {"heartbeat.interval.ms": "4000"})


@scenario
def test_a_failing_key_is_parked_with_no_option_set(program, broker):
    with Group(program, [broker], broker.create_topic(4), workers=None, max_buffered=None) as group:
        group.write(fail_in_one_partition(group, 1, 12_000), partition=0)
        group.join()
        group.wait_until_handled(but="failing")
        group.write_keys("elsewhere", 50, partition=3)
        group.wait_until_handled(but="failing")
        assert '"failing-0"' in group.notices("parked")[0]


@scenario
def test_however_many_keys_fail_the_others_go_on(program, broker):
    with Group(program, [broker], broker.create_topic(4), max_buffered=50) as group:
        group.write(fail_in_one_partition(group, 150, 1500), partition=0)
        group.join()
        group.wait_until_handled(but="failing")
        group.write_keys("elsewhere", 50, partition=3)
        group.wait_until_handled(but="failing")
        group.path("cure").touch()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.replays == 0


@scenario
def test_without_parking_only_the_partition_at_fault_pauses(program, broker):
    with Group(program, [broker], broker.create_topic(4), order=BY_SEQUENCE, max_buffered=200) as group:
        group.write(fail_in_one_partition(group, 1, 1000), partition=0)
        group.join()
        assert '"failing-0"' in group.wait(lambda: group.notices("paused"), "a notice")[0]
        group.write_keys("elsewhere", 500, partition=3)
        group.wait_until_handled(but=("failing", "beside"))


def pass_a_backlog(program, broker, **settings):
    """Counting what was handled meanwhile, unlike a clock, does not depend on the machine's load."""
    with Group(program, [broker], broker.create_topic(2), workers=None, **settings) as group:
        group.write((group.record(f"busy-{number}", sleep_ms=100) for number in range(15_000)), partition=0)
        group.join()
        for number in range(3):
            before = group.wait(lambda: group.checker.events["done"], "the backlog to begin")
            group.write([group.record(f"quiet-{number}")], partition=1)
            group.wait_until_handled(but="busy")
            assert group.checker.events["done"] - before < 1000


@scenario
def test_a_quiet_partition_passes_anothers_backlog(program, broker):
    pass_a_backlog(program, broker, max_buffered=None)


@scenario
def test_a_lone_record_is_released_by_timestamp_beside_a_backlog(program, broker):
    order = {"by": "timestamp", "max_disorder_ms": 20, "max_future_ms": 1000}
    pass_a_backlog(program, broker, max_buffered=500, order=order)


@scenario
def test_a_key_with_unfinished_work_keeps_its_numbering(program, broker):
    with Group(program, [broker], broker.create_topic(1), order=BY_SEQUENCE | {"max_idle_keys": 8}) as group:
        first = group.blocked("busy")
        group.write(first)
        group.write_keys("other", 50)
        group.join()
        group.wait_until_handled(but="busy")
        seventh, eighth = group.record("busy"), group.record("busy")
        group.write([first[0], eighth, seventh, group.record("last")])
        group.wait_until_handled(but="busy")
        group.unblock("busy")
        group.wait_until_handled()
        group.stop_all()
        assert (group.checker.replays, group.checker.events["late"], group.notices("gap")) == (0, 0, [])


@scenario
def test_only_known_repeats_are_dropped(program, broker):
    with Group(program, [broker], broker.create_topic(1), order=BY_SEQUENCE) as group:
        # A resend, a second producer's number 2, a tombstone, and the row's next life.
        group.write(numbered(group, (1, 1), (2, 2), (2, 2), (3, 2), (4, 3, "tombstone"), (6, 2), (5, 1)))
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.events == {"start": 6, "done": 6, "late": 1}


@scenario
def test_a_tombstone_without_a_number_waits_for_held_records(program, broker):
    order = {"by": "sequence", "field": "version", "gap_timeout_ms": 3_600_000}
    with Group(program, [broker], broker.create_topic(1), order=order) as group:
        group.write(numbered(group, (1, 1), (3, 3), (4, 0, "tombstone"), (2, 2)))
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert (group.checker.events["done"], len(group.notices("order_unreadable"))) == (4, 1)


def restart_behind_a_stuck_key(program, broker, order, successor=None):
    with Group(program, [broker], broker.create_topic(1), order=order) as group:
        for _ in range(20):
            group.write([group.record("stuck", fail_until=group.path("cure"))])
            group.write_keys("other", 50)
        member = group.join()
        group.wait_until_handled(but="stuck")
        group.stop(member)
        group.path("cure").touch()
        group.join(successor)
        group.wait_until_handled()
        group.stop_all()
        assert (group.checker.replays, group.checker.events["late"]) == (0, 0)
        assert group.notices("metadata_ignored") + group.notices("offset_reset") == []


@scenario
def test_a_restart_by_timestamp_behind_a_stuck_key_repeats_nothing(program, broker):
    restart_behind_a_stuck_key(
        program, broker, {"by": "timestamp", "max_disorder_ms": 20, "max_future_ms": 1000}
    )


@scenario
def test_another_language_takes_over_by_sequence_and_repeats_nothing(program, broker):
    programs = list(CONSUMERS.values())
    later = programs[programs.index(program) :] + programs
    successor = next(other for other in later if other.language != program.language)
    restart_behind_a_stuck_key(program, broker, BY_SEQUENCE, successor)


@scenario
def test_python_takes_over_checkpoints_of_many_lengths(program, broker):
    """What its client reads past the end of one depends on the length."""
    with Group(program, [broker], broker.create_topic(24)) as group:
        for partition in range(24):
            keys = (f"stuck-{partition}-{number}" for number in range(partition))
            group.write(
                (group.record(key, fail_until=group.path("cure")) for key in keys), partition=partition
            )
            group.write_keys(f"other-{partition}", 1, partition=partition)
        member = group.join()
        group.wait_until_handled(but="stuck")
        group.stop(member)
        group.path("cure").touch()
        group.join(CONSUMERS["python/threads"])
        group.wait_until_handled()
        group.stop_all()
        assert (group.checker.replays, group.notices("metadata_ignored")) == (0, [])


@scenario
def test_it_shares_a_group_with_python_whoever_leads(program, broker):
    for pair in [(program, CONSUMERS["python/threads"]), (CONSUMERS["python/threads"], program)]:
        properties = {"partition.assignment.strategy": None}
        with Group(program, [broker], broker.create_topic(4), properties=properties) as group:
            for member in pair:
                group.join(member)
                group.wait_until_all_work(lambda group=group: group.write_keys("key", 40))
            group.wait_until_handled()
            group.stop_all()


@scenario
def test_a_record_is_finished_only_when_its_future_has_succeeded(program, broker):
    with Group(program, [broker], broker.create_topic(1), future=True) as group:
        group.write(group.record(f"key-{number}", fail_until=group.path("cure")) for number in range(20))
        member = group.join()
        group.wait(lambda: group.checker.events["fail"] > 60, "retries")
        group.stop(member)
        assert group.committed() == {0: 0}
        group.path("cure").touch()
        group.join()
        group.wait_until_handled()
        group.stop_all()


@scenario
def test_commits_can_go_without_metadata(program, broker):
    with Group(program, [broker], broker.create_topic(1), metadata_bytes=10) as group:
        group.write([group.record("stuck", fail_until=group.path("cure")), group.record("other")])
        member = group.join()
        group.wait_until_handled(but="stuck")
        group.stop(member)
        group.path("cure").touch()
        group.join()
        group.wait(lambda: group.checker.replays, "the finished record to come again")
