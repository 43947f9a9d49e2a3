"""What `kpart copy` refuses, and that each way out that it names works."""

import re

import pytest

from live.auditing import KEYS, write
from live.broker import unique
from live.copying import (
    change_settings,
    command,
    commit,
    copy,
    ended,
    exists,
    member,
    now_ms,
    read_until,
    records,
    refusal,
    running,
    split_topic,
)
from live.waiting import DEADLINE_S

DAY = 86_400_000


@pytest.fixture(scope="module")
def source(broker):
    return split_topic(broker, KEYS)


def is_empty(broker, topic):
    return not any(broker.end_offsets(topic).values())


def test_a_bad_call_creates_nothing(broker, source):
    new, existing, group = unique("copy"), broker.create_topic(3), unique("group")
    commit(broker, group, source, {0: 10**6})
    for arguments, words in [
        ((source, new), "Add -n with a partition count"),
        ((unique("missing"), new, "-n", "3"), "does not exist"),
        ((source, source), "cannot be copied into itself"),
        ((source, "two words", "-n", "3"), "a topic's name has"),
        ((source, existing, "-n", "4"), "has 3 partitions, not 4"),
        ((source, new, "-n", "3", "--scheme", "kafka-go"), "ignores the key"),
        ((source, new, "-n", "3", "--config", "retension.ms=1"), "retension.ms"),
        ((source, new, "-n", "3", "--config", "retension.ms=1", "--dry-run"), "retension.ms"),
        ((source, new, "-n", "3", "--group", "misspelt"), "nothing to carry over"),
        ((source, new, "-n", "3", "--group", group), "past the end"),
        ((source, new, "-n", "3", "--group", f"kpart-copy-{new}"), "the copy's own progress"),
    ]:
        assert words in refusal(broker, *arguments)
    assert (exists(broker, new), is_empty(broker, existing)) == (False, True)


@pytest.mark.parametrize(
    ("config", "cause"),
    [
        ({"message.timestamp.type": "LogAppendTime"}, "would overwrite every record's time"),
        ({"max.message.bytes": "1000"}, "takes messages of 1,000 bytes"),
        ({"retention.ms": str(DAY)}, "would at once delete the record at offset 0"),
        ({"retention.bytes": "100"}, "more than its retention.bytes"),
        ({"message.timestamp.before.max.ms": str(DAY)}, "would refuse the record at offset 0"),
        ({"cleanup.policy": "compact"}, "would drop each key's history"),
    ],
)
def test_settings_that_would_change_the_records_are_refused(broker, config, cause):
    source, existing, new = broker.create_topic(1), broker.create_topic(2, config=config), unique("copy")
    write(broker, source, KEYS, timestamp=now_ms() - 2 * DAY)
    told = refusal(broker, source, existing)
    assert (cause in told, is_empty(broker, existing)) == (True, True), told
    change_settings(broker, existing, dict([re.search(r"--add-config (\S+)=(\S+),", told).groups()]))
    assert copy(broker, source, existing)["check"]["matched"] == len(KEYS)

    [(name, value)] = config.items()
    told = refusal(broker, source, new, "-n", "2", f"--config={name}={value}")
    assert (cause in told, exists(broker, new)) == (True, False), told


def test_records_that_have_outlived_the_sources_own_retention_need_a_longer_one(broker):
    source, destination = broker.create_topic(1), unique("copy")
    producer = broker.producer({"linger.ms": 1000})
    for age in [8 * DAY, 0]:
        producer.produce(source, b"value", b"key", timestamp=now_ms() - age)
    assert producer.flush(DEADLINE_S) == 0
    way_out = re.search(r"Add (--config \S+)", refusal(broker, source, destination, "-n", "2"))[1]
    assert copy(broker, source, destination, "-n", "2", *way_out.split())["check"]["matched"] == 2


def test_a_record_that_fits_only_when_it_is_packed_needs_compression(broker):
    source, destination = broker.create_topic(1), unique("copy")
    packed = {"compression.type": "gzip", "message.max.bytes": 10**7}
    write(broker, source, [b"key"], packed, value=b"x" * 3_000_000)
    way_out = re.search(r"Add (--config \S+)", refusal(broker, source, destination, "-n", "1"))[1]
    assert copy(broker, source, destination, "-n", "1", *way_out.split())["exit"] == 0
    assert copy(broker, source, unique("copy"), "-n", "1", "-X", "compression.type=gzip")["exit"] == 0


def test_a_record_that_is_refused_on_the_way_stops_the_copy_just_before_it(broker):
    source, destination = broker.create_topic(1), unique("copy")
    limit = "message.timestamp.before.max.ms"
    with running(command(broker, source, destination, "-n1", "-f", f"--config={limit}={DAY}")) as process:
        read_until(process, "Caught up")
        for age in [0, 2 * DAY, 0]:
            write(broker, source, KEYS[:5], timestamp=now_ms() - age)
        report = ended(process)
    assert (report["exit"], "the record at offset 5" in report["told"]) == (2, True), report
    assert len(records(broker, destination, "read_uncommitted")) == 5
    change_settings(broker, destination, {limit: str(3 * DAY)})
    assert copy(broker, source, destination)["check"]["matched"] == 15


def test_a_destination_with_other_records_is_refused(broker, source):
    taken, destination = broker.create_topic(2), unique("copy")
    write(broker, taken, [b"key"], partition=1)
    assert "did not write, such as offset 0 of partition 1" in refusal(broker, source, taken)
    assert broker.end_offsets(taken) == {0: 0, 1: 1}

    assert copy(broker, source, destination, "-n", "2")["exit"] == 0
    assert "holds a copy of another topic" in refusal(broker, taken, destination)
    assert "holds a copy by murmur2" in refusal(broker, source, destination, "--scheme", "crc32")
    write(broker, destination, [b"key"])
    assert "holds records that this copy did not write" in refusal(broker, source, destination)

    broker.remake_topic(destination, 3)
    assert copy(broker, source, destination, "--scheme", "crc32")["new_records"] == 900
    broker.add_partitions(destination, 4)
    assert "had 3 partitions when the copy began" in refusal(broker, source, destination)


def test_another_producer_in_the_destination_stops_a_running_copy(broker):
    source, destination = split_topic(broker, KEYS), unique("copy")
    with running(command(broker, source, destination, "-n", "2", "--follow")) as process:
        read_until(process, "Caught up")
        write(broker, destination, [b"key"])
        write(broker, source, KEYS)
        report = ended(process)
    assert (report["exit"], "that this copy did not write" in report["told"]) == (2, True), report
    assert len(records(broker, destination)) == 901


def test_a_copy_does_not_go_on_over_a_gap(broker):
    source, destination, other = split_topic(broker, KEYS), unique("copy"), unique("copy")
    for topic in [destination, other]:
        assert copy(broker, source, topic, "-n", "2")["exit"] == 0
    commit(broker, f"kpart-copy-{other}", source, {0: 3})
    assert "something other than kpart has committed" in refusal(broker, source, other)
    write(broker, source, KEYS, partition=0)
    broker.delete_records(source, 0, broker.end_offsets(source)[0] - 1)
    assert "has deleted records before they were copied" in refusal(broker, source, destination)
    broker.remake_topic(source, 6)
    assert "To start over" in refusal(broker, source, destination)


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_an_active_group_is_refused_until_it_stops(broker, source, protocol):
    destination, group = unique("copy"), unique("group")
    commit(broker, group, source, {0: 1})
    with member(broker, group, source, {"group.protocol": protocol}):
        told = refusal(broker, source, destination, "-n", "2", "--group", group)
    assert ("is still active, with 1 member" in told, exists(broker, destination)) == (True, False), told
    assert copy(broker, source, destination, "-n", "2", "--group", group)["exit"] == 0
    assert len(broker.committed(group, destination)) == 2


def test_an_open_transaction_is_waited_for(broker):
    source, destination = broker.create_topic(1), unique("copy")
    producer = broker.producer({"transactional.id": unique("writer")})
    producer.init_transactions(DEADLINE_S)
    producer.begin_transaction()
    producer.produce(source, b"value", b"key")
    assert producer.flush(DEADLINE_S) == 0
    write(broker, source, KEYS)
    assert "is still open after 0 s" in refusal(broker, source, destination, "-n1", "--transaction-wait=0")
    with running(command(broker, source, destination, "-n1", "--json")) as process:
        producer.commit_transaction(DEADLINE_S)
        assert ended(process)["records"] == 1 + len(KEYS)
