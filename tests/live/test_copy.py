"""What `kpart copy` writes, on a real broker."""

import signal
import subprocess
from collections import Counter

import pytest
from kafka import KafkaProducer

from live.auditing import JAVA, KEYS, KPART, write
from live.broker import unique
from live.copying import (
    by_time,
    command,
    commit,
    consume_to_the_end,
    copy,
    ended,
    exists,
    histories,
    member,
    now_ms,
    placed_by_a_real_client,
    read_until,
    records,
    running,
    settings_of,
    split_topic,
)
from live.waiting import DEADLINE_S, wait_until

FOREVER = {"retention.ms": "-1"}


@pytest.fixture(scope="module")
def source(broker):
    return split_topic(broker, KEYS)


def assert_is_a_copy(broker, source, destination):
    assert histories(records(broker, destination)) == histories(by_time(records(broker, source)))


@pytest.mark.parametrize(
    ("scheme", "config", "partitions"),
    [([], JAVA, 10), (["--scheme", "librdkafka"], {}, 4), (["-s", "fnv1a"], {"partitioner": "fnv1a"}, 6)],
)
def test_each_key_lands_where_a_real_client_puts_it(broker, source, scheme, config, partitions):
    destination, before = unique("copy"), broker.end_offsets(source)
    report = copy(broker, source, destination, "-n", str(partitions), *scheme)
    assert (report["exit"], report["status"], report["records"]) == (0, "copied", 900), report
    assert (report["check"]["exact"], report["check"]["matched"]) == (True, 900)
    assert_is_a_copy(broker, source, destination)
    expected = placed_by_a_real_client(broker, KEYS, partitions, config)
    assert {(it.content.key, it.partition) for it in records(broker, destination)} == set(expected.items())

    again = copy(broker, source, destination)
    assert (again["exit"], again["scheme"], again["new_records"]) == (0, report["scheme"], 0)
    assert broker.end_offsets(source) == before


def test_every_part_of_a_record_stays_as_it_is(broker):
    source, destination = broker.create_topic(2, config=FOREVER), unique("copy")
    headers = [("a", b"1"), ("a", b"\0\xff"), ("a", None), ("", b""), ("é", b"1")]
    producer = broker.producer()
    for key in [None, b"", b" key\n", b"\0\xff"]:
        for value in [None, b"", bytes(range(256)), b"x" * 900_000]:
            producer.produce(source, value, key, partition=1, headers=headers)
    assert producer.flush(DEADLINE_S) == 0
    # librdkafka cannot write the timestamp 0.
    other = KafkaProducer(bootstrap_servers=broker.address)
    other.send(source, b"epoch", b"key", partition=0, timestamp_ms=0).get(DEADLINE_S)
    other.close()
    kcat = ["kcat", "-P", "-b", broker.address, "-t", source, "-p0", "-kkey", b"-Hn\xff=1", b"-Hn\xff"]
    subprocess.run(kcat, input=b"value", check=True, timeout=DEADLINE_S)

    assert copy(broker, source, destination, "-n", "3")["exit"] == 0
    copied = histories(records(broker, destination))
    assert copied == histories(records(broker, source))
    assert [copied[b"key"][0].timestamp, copied[b"key"][1].headers] == [0, b"n\xff=1,n\xff=NULL"]
    others = [it for it in broker.read(destination) if it.key() != b"key"]
    assert [it.headers() for it in others] == [headers] * 16
    assert {it.partition() for it in others if it.key() is None} == {1}


def test_what_fitted_the_sources_message_limit_fits_the_same_limit_again(broker):
    source, destination = broker.create_topic(1, config={"max.message.bytes": "1000"}), unique("copy")
    write(broker, source, KEYS, {"batch.size": 500})
    # The broker takes the sizes up to its limit, and refuses the others.
    producer = broker.producer({"enable.idempotence": False, "batch.num.messages": 1})
    for size in range(900, 940):
        producer.produce(source, b"x" * size, b"key", headers=[("name", None)])
    assert producer.flush(DEADLINE_S) == 0
    assert len(KEYS) < broker.end_offsets(source)[0] < len(KEYS) + 40
    assert copy(broker, source, destination, "-n", "1")["exit"] == 0
    assert_is_a_copy(broker, source, destination)


def test_a_created_destination_has_the_settings_of_its_source(broker):
    own = {"cleanup.policy": "compact", "max.message.bytes": "2000000", "compression.type": "gzip"}
    source = broker.create_topic(1, config=own | {"message.timestamp.type": "LogAppendTime"})
    write(broker, source, KEYS)
    destination = unique("copy")
    report = copy(broker, source, destination, "-n", "3", "--config", "segment.ms=60000")
    assert (report["exit"], report["created"]) == (0, True)
    changed = {"message.timestamp.type": "CreateTime", "segment.ms": "60000"}
    assert settings_of(broker, destination) == settings_of(broker, source) | changed
    assert "has message.timestamp.type=CreateTime" in report["notes"][0]
    assert_is_a_copy(broker, source, destination)


def test_a_dry_run_changes_nothing_and_foresees_the_copy(broker, source):
    group, destination = unique("group"), unique("copy")
    commit(broker, group, source, {0: 100, 1: 20, 4: 70})
    arguments = ["-n", "10", "--group", group]
    plan = copy(broker, source, destination, "--dry-run", *arguments)
    assert (plan["exit"], plan["status"], exists(broker, destination)) == (0, "planned", False)
    assert broker.committed(f"kpart-copy-{destination}", source) == {}

    report = copy(broker, source, destination, *arguments)
    copied = records(broker, destination)
    assert dict(enumerate(plan["plan"]["records_by_partition"])) == Counter(it.partition for it in copied)
    stayed = {(it.partition, it.content) for it in copied} & {it[::2] for it in records(broker, source)}
    assert plan["plan"]["moved_records"] == 900 - len(stayed)
    assert plan["groups"] == [report["groups"][0] | {"carried": False, "offsets": None}]
    assert copy(broker, source, destination, "--dry-run")["new_records"] == 0


def test_carried_groups_miss_nothing_and_repeat_what_was_said(broker, source):
    destination, ends = unique("copy"), broker.end_offsets(source)
    # The second group has no offset in most partitions, and the third has drained the topic.
    places = [{at: end * at // 6 for at, end in ends.items()}, {2: 50}, ends]
    groups = {unique("group"): offsets for offsets in places}
    for group, offsets in groups.items():
        commit(broker, group, source, offsets)
    report = copy(broker, source, destination, "-n", "10", *(f"--group={group}" for group in groups))
    assert report["exit"] == 0, report

    held = records(broker, source)
    for said in report["groups"]:
        offsets = groups[said["group"]]
        unread = {it.content.value for it in held if it.offset >= offsets.get(it.partition, 0)}
        got = [message.value() for message in consume_to_the_end(broker, said["group"], destination)]
        assert unread <= set(got)
        assert (said["unread"], said["repeats"]) == (len(unread), len(got) - len(unread))
        assert broker.committed(said["group"], source) == offsets
    assert [said["repeats"] > 0 for said in report["groups"]] == [True, True, False]


def test_ties_between_partitions_are_counted(broker):
    source, moment = broker.create_topic(2), now_ms()
    for partition, keys in enumerate([KEYS, KEYS[:40]]):
        write(broker, source, keys, value=b"%d" % partition, partition=partition, timestamp=moment)
    line = command(broker, source, unique("copy"), "-n", "3")
    text = " ".join(subprocess.run(line, capture_output=True, text=True, check=True).stdout.split())
    assert "For 40 keys, records from different partitions have the same timestamp" in text


def test_a_following_copy_keeps_up_until_the_cut_over(broker):
    source, destination, group = split_topic(broker, KEYS), unique("copy"), unique("group")
    commit(broker, group, source, {0: 0})
    line = command(broker, source, destination, "-n", "10", "--follow", "--group", group, "--json")
    with member(broker, group, source) as consumer, running(line) as process:
        read_until(process, "is still active")
        read_until(process, "Caught up after 900 records")
        broker.add_partitions(source, 7)
        write(broker, source, KEYS, partition=6)
        wait_until(lambda: len(broker.read(destination)) == 1200, "the new partition's records")
        consumer.close()
        write(broker, source, KEYS, JAVA, value=None)
        process.send_signal(signal.SIGINT)
        report = ended(process)
    assert (report["exit"], report["records"], report["groups"][0]["unread"]) == (0, 1500, 1500), report
    assert_is_a_copy(broker, source, destination)


def test_a_cut_over_from_a_topic_that_is_still_written_is_no_all_clear(broker):
    source, destination, producer = split_topic(broker, KEYS), unique("copy"), broker.producer()
    with running(command(broker, source, destination, "-n", "2", "--follow", "--json")) as process:
        read_until(process, "Caught up")
        process.terminate()
        while process.poll() is None:
            producer.produce(source, b"late", b"key")
            assert producer.flush(DEADLINE_S) == 0
        report = ended(process)
    assert (report["exit"], report["status"], report["offsets_left_behind"] > 0) == (3, "behind", True)
    report = copy(broker, source, destination)
    assert (report["exit"], report["offsets_left_behind"]) == (0, 0)
    assert_is_a_copy(broker, source, destination)


def test_a_second_copy_takes_over_from_the_first(broker):
    source, destination = split_topic(broker, KEYS), unique("copy")
    with running(command(broker, source, destination, "-n", "2", "--follow")) as first:
        read_until(first, "Caught up")
        assert copy(broker, source, destination)["exit"] == 0
        write(broker, source, KEYS)
        report = ended(first)
    assert (report["exit"], "has taken over" in report["told"]) == (2, True), report
    assert copy(broker, source, destination)["records"] == 1200
    assert_is_a_copy(broker, source, destination)


def test_a_copy_goes_on_by_itself_after_a_failed_transaction(broker):
    source, destination = split_topic(broker, KEYS), unique("copy")
    other = broker.producer({"transactional.id": unique("writer")})
    other.init_transactions(DEADLINE_S)
    with running(command(broker, source, destination, "-n", "2", "--follow", "--json")) as process:
        read_until(process, "Caught up")
        # This moves the end of the log, so the copy cannot vouch for its next transaction.
        other.begin_transaction()
        other.produce(destination, b"aborted", b"key")
        assert other.flush(DEADLINE_S) == 0
        other.abort_transaction(DEADLINE_S)
        write(broker, source, KEYS)
        read_until(process, "A transaction failed")
        process.terminate()
        report = ended(process)
    aborted = len(records(broker, destination, "read_uncommitted")) - 1200
    assert (report["exit"], report["records"], report["aborted_records"]) == (0, 1200, aborted), report
    assert_is_a_copy(broker, source, destination)


def test_an_interrupted_copy_is_no_all_clear(broker):
    source, destination = broker.create_topic(3), broker.create_topic(2)
    write(broker, source, KEYS * 400, {"linger.ms": 50, "queue.buffering.max.messages": 200_000})
    with running(command(broker, source, destination, "--json")) as process:
        while not any(broker.end_offsets(destination).values()):
            assert process.poll() is None
        process.send_signal(signal.SIGINT)
        report = ended(process)
    assert (report["exit"], report["status"], report["check"]) == (3, "stopped", None)
    report = copy(broker, source, destination)
    assert (report["exit"], report["check"]["matched"], report["aborted_records"]) == (0, 120_000, 0)


def test_the_check_fails_when_the_destination_has_lost_records(broker, source):
    destination, group = unique("copy"), unique("group")
    commit(broker, group, source, {0: 1})
    assert copy(broker, source, destination, "-n", "2")["exit"] == 0
    broker.delete_records(destination, 1, 5)
    report = copy(broker, source, destination, "--group", group)
    assert (report["exit"], report["status"], broker.committed(group, destination)) == (1, "failed", {})
    assert "partition 1 lacks 5 records of the source" in report["check"]["problem"]


def test_a_settings_file_for_an_application_reaches_a_secure_broker(secure_broker, tmp_path):
    source, destination = split_topic(secure_broker, KEYS), unique("copy")
    unsafe = {"request.required.acks": "0", "enable.idempotence": "false", "retries": "0", "group.id": "app"}
    unsafe |= {"transactional.id": "app", "isolation.level": "read_uncommitted", "fetch.max.bytes": "1000"}
    settings = secure_broker.secure_config | unsafe
    (tmp_path / "app.properties").write_text("".join(f"{name}={it}\n" for name, it in settings.items()))
    line = [KPART, "copy", "-F", tmp_path / "app.properties", "-t", source, "--to", destination, "-n", "3"]
    done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)
    assert (done.returncode, done.stdout.split()[:1]) == (0, ["COPIED"]), done.stderr
    assert_is_a_copy(secure_broker, source, destination)
