"""`kpart wait`, on a real broker."""

import subprocess

from live.auditing import KEYS, KPART, write
from live.broker import unique
from live.copying import commit, consume_to_the_end, ended, read_until, running
from live.proxy import Proxy
from live.waiting import DEADLINE_S


def command(broker, topic, groups, *arguments):
    named = (f"--group={group}" for group in groups)
    return [KPART, "wait", "-b", broker.address, "-t", topic, *named, *arguments]


def look(broker, topic, *groups):
    with running(command(broker, topic, groups, "--json", "--timeout=0")) as process:
        return ended(process)


def test_it_returns_when_every_group_has_what_the_topic_held_at_the_start(broker):
    topic, groups = broker.create_topic(3), [unique("group"), unique("group")]
    write(broker, topic, KEYS)
    ends = broker.end_offsets(topic)
    commit(broker, groups[0], topic, ends)
    commit(broker, groups[1], topic, ends | {1: ends[1] - 1})
    with running(command(broker, topic, groups, "--json")) as process:
        read_until(process, "Waiting: 0 of 1 offsets")
        write(broker, topic, KEYS)
        assert process.poll() is None
        commit(broker, groups[1], topic, ends)
        report = ended(process)
    assert (report["exit"], report["drained"], report["ends"]) == (0, True, [ends[at] for at in range(3)])


def test_it_asks_again_when_the_groups_coordinator_has_moved(broker):
    topic, group = broker.create_topic(3), unique("group")
    write(broker, topic, KEYS)
    commit(broker, group, topic, broker.end_offsets(topic))
    with Proxy(broker) as proxy:
        proxy.open()
        proxy.disowns_a_group = True
        done = subprocess.run(command(proxy, topic, [group]), capture_output=True, timeout=DEADLINE_S)
        assert (done.returncode, proxy.refusals) == (0, 1), done.stderr


def test_a_timeout_says_who_is_behind(broker):
    topic, group = broker.create_topic(3), unique("group")
    write(broker, topic, KEYS, partition=2)
    commit(broker, group, topic, {2: 280})
    line = command(broker, topic, [group, "misspelt"], "--timeout", "300ms")
    done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)
    assert (done.returncode, done.stdout.split()[0]) == (1, "BEHIND")
    assert f'"{group}" is 20 offsets behind, in partition 2.' in done.stdout
    assert '"misspelt" had committed nothing on this topic' in done.stderr


def test_markers_and_aborted_records_are_no_lag_but_an_open_transaction_is(broker):
    topic, group = broker.create_topic(1), unique("group")
    producer = broker.producer({"transactional.id": unique("writer")})
    producer.init_transactions(DEADLINE_S)

    def begin():
        producer.begin_transaction()
        producer.produce(topic, b"value", b"key")
        assert producer.flush(DEADLINE_S) == 0

    begin()
    producer.commit_transaction(DEADLINE_S)
    begin()
    commit(broker, group, topic, {0: 1})
    assert look(broker, topic, group)["exit"] == 1
    producer.abort_transaction(DEADLINE_S)
    subprocess.run(command(broker, topic, [group]), capture_output=True, check=True, timeout=DEADLINE_S)

    begin()
    producer.commit_transaction(DEADLINE_S)
    assert look(broker, topic, group)["exit"] == 1
    assert len(consume_to_the_end(broker, group, topic)) == 1
    assert look(broker, topic, group)["exit"] == 0


def test_offsets_that_do_not_fit_the_topic_are_reported(broker):
    topic, group = broker.create_topic(1), unique("group")
    write(broker, topic, KEYS)
    commit(broker, group, topic, {0: 10})
    broker.delete_records(topic, 0, len(KEYS))
    assert "had deleted 290 offsets" in look(broker, topic, group)["notes"][0]
    commit(broker, group, topic, {0: 301})
    report = look(broker, topic, group)
    assert (report["exit"], "past the topic's end" in report["told"]) == (2, True)
    assert "does not exist" in look(broker, unique("missing"), group)["told"]
