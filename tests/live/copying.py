"""Runs `kpart copy`, and reads topics back with a client that knows nothing of kpart."""

import contextlib
import json
import re
import subprocess
import time
from collections import defaultdict
from typing import NamedTuple

from confluent_kafka import Consumer, TopicPartition
from confluent_kafka.admin import AlterConfigOpType, ConfigEntry, ConfigResource

from live.auditing import JAVA, KPART, write
from live.waiting import DEADLINE_S, wait_until

# Python's client cannot read a header whose name is not UTF-8.
KCAT_FORMAT = "%p %o %T %K %S:%k%s%h<end>"
KCAT_FIELDS = re.compile(rb"(\d+) (\d+) (-?\d+) (-?\d+) (-?\d+):")


class Content(NamedTuple):
    key: bytes | None
    value: bytes | None
    timestamp: int
    headers: bytes


class Record(NamedTuple):
    partition: int
    offset: int
    content: Content


def now_ms():
    return int(time.time() * 1000)


def records(broker, topic, isolation="read_committed"):
    settings = [f"-Xisolation.level={isolation}", "-Xfetch.wait.max.ms=10", "-Xqueued.min.messages=9999999"]
    command = ["kcat", "-C", "-e", "-q", "-b", broker.address, "-t", topic, *settings, "-f", KCAT_FORMAT]
    output = subprocess.run(command, stdout=subprocess.PIPE, check=True, timeout=DEADLINE_S).stdout
    found, at = [], 0
    while at < len(output):
        fields = KCAT_FIELDS.match(output, at)
        partition, offset, timestamp, *lengths = map(int, fields.groups())
        at, parts = fields.end(), []
        for length in lengths:
            parts.append(None if length < 0 else output[at : at + length])
            at += max(length, 0)
        end = output.index(b"<end>", at)
        found.append(Record(partition, offset, Content(*parts, timestamp, output[at:end])))
        at = end + len(b"<end>")
    return sorted(found, key=lambda record: record[:2])


def histories(records):
    by_key = defaultdict(list)
    for record in records:
        by_key[record.content.key].append(record.content)
    return by_key


def by_time(records):
    return sorted(records, key=lambda record: record.content.timestamp)


def placed_by_a_real_client(broker, keys, partitions, config=JAVA):
    topic = broker.create_topic(partitions)
    write(broker, topic, keys, config)
    return {message.key(): message.partition() for message in broker.read(topic)}


def split_topic(broker, keys, name=None):
    """Java's scheme and librdkafka's take turns, and no two records have one timestamp."""
    topic, start = broker.create_topic(6, name), now_ms() - 3 * len(keys)
    for turn in range(3):
        producer = broker.producer({} if turn % 2 else JAVA)
        for number, key in enumerate(keys, turn * len(keys)):
            producer.produce(topic, b"%d" % number, key, timestamp=start + number)
        assert producer.flush(DEADLINE_S) == 0
    return topic


def command(broker, source, destination, *arguments):
    return [KPART, "copy", "-b", broker.address, "-t", source, "--to", destination, *arguments]


def outcome(status, stdout, stderr):
    """The JSON report, with the exit status as `exit` and standard error as `told`."""
    return json.loads(stdout or "{}") | {"exit": status, "told": stderr}


def copy(broker, source, destination, *arguments):
    line = command(broker, source, destination, "--json", *arguments)
    done = subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)
    return outcome(done.returncode, done.stdout, done.stderr)


def refusal(broker, source, destination, *arguments):
    done = copy(broker, source, destination, *arguments)
    assert done["exit"] == 2, done
    return done["told"]


@contextlib.contextmanager
def running(line):
    with subprocess.Popen(line, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, words):
    told = []
    for line in process.stderr:
        if words in line:
            return
        told.append(line)
    raise AssertionError(f"it ended without saying {words!r}: {told}")


def ended(process):
    stdout, stderr = process.communicate(timeout=DEADLINE_S)
    return outcome(process.returncode, stdout, stderr)


def exists(broker, topic):
    return topic in broker.admin.list_topics(timeout=DEADLINE_S).topics


def settings_of(broker, topic):
    [answer] = broker.admin.describe_configs([ConfigResource("topic", topic)]).values()
    return {name: entry.value for name, entry in answer.result(DEADLINE_S).items()}


def change_settings(broker, topic, settings):
    entries = [ConfigEntry(*it, incremental_operation=AlterConfigOpType.SET) for it in settings.items()]
    resource = ConfigResource("topic", topic, incremental_configs=entries)
    broker.admin.incremental_alter_configs([resource])[resource].result(DEADLINE_S)
    wait_until(lambda: settings.items() <= settings_of(broker, topic).items(), "the new settings")


def commit(broker, group, topic, offsets):
    entries = [TopicPartition(topic, *entry) for entry in offsets.items()]
    with contextlib.closing(Consumer(broker.config | {"group.id": group})) as consumer:
        consumer.commit(offsets=entries, asynchronous=False)


@contextlib.contextmanager
def member(broker, group, topic, settings=None):
    """A consumer that has joined its group, and has read nothing."""
    with contextlib.closing(Consumer(broker.config | {"group.id": group} | (settings or {}))) as consumer:
        assigned = []
        consumer.subscribe([topic], on_assign=lambda it, given: (it.pause(given), assigned.extend(given)))
        wait_until(lambda: consumer.poll(0) is None and assigned, "an assignment")
        yield consumer


def consume_to_the_end(broker, group, topic, config=None):
    """What a member of the group gets. By default, it skips a partition that has no offset."""
    unfinished, messages = set(broker.end_offsets(topic)), []
    settings = {"group.id": group, "enable.partition.eof": True, "fetch.wait.max.ms": 10}
    with contextlib.closing(Consumer(broker.config | settings | (config or {}))) as consumer:
        consumer.subscribe([topic])

        def is_at_the_end():
            for message in consumer.consume(100_000, 0.05):
                if message.error():
                    unfinished.discard(message.partition())
                else:
                    messages.append(message)
            return not unfinished

        wait_until(is_at_the_end, f"the end of {topic}")
    return messages
