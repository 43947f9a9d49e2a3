"""`kpart watch` on a few topics. test_whole_cluster.py has it on 400, and through a restart."""

import signal
import subprocess
import urllib.parse

from support.manual import first_column, section

from live.auditing import JAVA, KEYS, KPART, healthy, write
from live.broker import TOOLS, unique
from live.copying import split_topic
from live.waiting import DEADLINE_S, wait_until
from live.watching import watching


def watch(broker, *arguments):
    return watching(KPART, ["-b", broker.address, *arguments])


def writer(event):
    return event["writer"]["schemes"][0], event["writer"]["partitions"]


def test_it_tells_a_second_scheme_and_then_the_recovery(broker):
    topic, calm = healthy(broker), healthy(broker)
    with watch(broker, "-t", topic, "-t", calm, "--window=1s", "--by-header=service") as running:
        assert "2 topics: 2 with a known writer, 0 with a fault" in running.expect("watching")["message"]
        assert urllib.parse.urlsplit(running.url).hostname == "127.0.0.1"
        assert running.metric("faults") == [0, 0]

        write(broker, topic, KEYS[:100], {"linger.ms": 50}, headers={"service": "billing"})
        assert writer(running.expect("writer", topic)) == ("crc32", 6)
        assert running.expect("fault", topic)["finding"]["severity"] == "fault"
        assert (running.metric("writers", topic=topic), running.metric("faults", topic=calm)) == ([2], [0])
        assert running.metric("faults", topic=topic) >= [1]
        exposition = running.exposition()
        subprocess.run([TOOLS / "promtool", "check", "metrics"], input=exposition, text=True, check=True)
        names = {line.split()[2] for line in exposition.splitlines() if line.startswith("# TYPE")}
        assert names == first_column(section("docs/watch.md", "Metrics"))

        def has_recovered():
            write(broker, topic, KEYS, JAVA | {"linger.ms": 20})
            return running.metric("faults", topic=topic) == [0]

        wait_until(has_recovered, "the fault to pass")
        running.expect("recovered", topic)
        assert running.metric("fault") == []
        written = sum(broker.end_offsets(topic).values())
        wait_until(lambda: running.metric("records_total", topic=topic) == [written], "every record")
        assert set(running.stop()) <= {("fault", topic)}
        assert {field for it in running.events for field in it} == first_column(
            section("docs/watch.md", "The JSON of an event")
        )


def test_it_follows_topics_that_come_grow_and_go(broker):
    prefix = unique("later")
    with watch(broker, "-t", f"{prefix}-*") as running:
        assert "no such topic" in running.expect("blind", f"{prefix}-*")["message"]
        assert "1 that cannot be seen" in running.expect("watching")["message"]
        topic = healthy(broker, f"{prefix}-a")
        running.expect("seeing", f"{prefix}-*")
        assert writer(running.expect("writer", topic)) == ("murmur2", 6)

        broker.add_partitions(topic, 10)
        write(broker, topic, KEYS, JAVA)
        assert writer(running.expect("writer", topic)) == ("murmur2", 10)
        wait_until(lambda: running.metric("fault", code="switched") == [1], "the resize to be named")

        # The new topic is longer than the old one before the watch can look again.
        running.process.send_signal(signal.SIGSTOP)
        broker.remake_topic(topic, 10)
        write(broker, topic, KEYS * 4, {"linger.ms": 20})
        running.process.send_signal(signal.SIGCONT)
        running.expect("gone", topic)
        wait_until(lambda: running.metric("records_total") == [4 * len(KEYS)], "the whole new topic")
        wait_until(lambda: running.metric("writer_share", scheme="crc32") == [1], "its writer")
        assert running.metric("faults") == [0]

        broker.admin.delete_topics([topic])[topic].result()
        running.expect("gone", topic)
        assert running.metric("faults", topic=topic) == []


def test_it_says_when_it_falls_behind_or_records_are_deleted_unread(broker):
    topic, other = healthy(broker), healthy(broker)
    with watch(broker, "-t", topic, "-t", other) as running:
        running.expect("watching")
        producer = broker.producer({"transactional.id": unique("id"), "transaction.timeout.ms": 600_000})
        producer.init_transactions()
        producer.begin_transaction()
        for key in KEYS:
            producer.produce(topic, b"value", key)
        producer.flush(DEADLINE_S)

        # A fetch that was under way takes the first records, and none of the later ones.
        running.process.send_signal(signal.SIGSTOP)
        plain = broker.producer(JAVA)
        for key in KEYS[:200]:
            plain.produce(other, b"value", key)
            plain.flush(DEADLINE_S)
        for partition, end in broker.end_offsets(other).items():
            broker.delete_records(other, partition, end)
        running.process.send_signal(signal.SIGCONT)
        running.expect("missed", other)

        assert "transaction" in running.expect("blind", topic)["message"]
        assert [running.metric("topic_visible", topic=it) for it in [topic, other]] == [[0], [1]]
        [read], [missed] = (
            running.metric(it, topic=other) for it in ["records_total", "missed_offsets_total"]
        )
        assert read + missed == len(KEYS) + 200
        producer.commit_transaction()
        running.expect("seeing", topic)
        running.expect("fault", topic)


def test_a_fault_from_before_the_start_is_told_and_redact_hides_its_keys(broker):
    topic = split_topic(broker, KEYS)
    with watch(broker, "-t", topic, "--redact") as running:
        assert "1 with a fault" in running.expect("watching")["message"]
        assert running.expect("fault", topic)["finding"]["code"] == "mixed_writers"
        assert running.stop() == [("writer", topic)] * 2
        assert not any(it in str(running.events) for it in ["order-", "注文", broker.address])


def test_an_address_that_cannot_be_served_is_refused(broker):
    def refusal(address):
        line = [KPART, "watch", "-b", broker.address, "--metrics", address]
        done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)
        assert done.returncode == 2
        return done.stderr

    assert "cannot serve metrics" in refusal(broker.address)
    assert "give a port" in refusal("70000")
