"""The programs in examples/, as they are."""

import contextlib
import json
import random
import socket
import sqlite3
import subprocess
import sys
import time
import urllib.request
from collections import defaultdict

from confluent_kafka import ConsumerGroupTopicPartitions, KafkaException
from live.waiting import DEADLINE_S, wait_until
from support.manual import ROOT


@contextlib.contextmanager
def running(name, *arguments):
    """Ends with kill -9."""
    process = subprocess.Popen([sys.executable, ROOT / "examples" / name, *map(str, arguments)])
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def write(broker, topic, records):
    producer = broker.producer()
    for key, value in records:
        producer.produce(topic, value, key, headers={"source": "test"})
    assert producer.flush(DEADLINE_S) == 0


def has_committed_all(broker, topic, group):
    with contextlib.suppress(KafkaException):
        answer = broker.admin.list_consumer_group_offsets([ConsumerGroupTopicPartitions(group)])[group]
        return {
            each.partition: each.offset for each in answer.result().topic_partitions
        } == broker.end_offsets(topic)
    return False


def test_the_bulk_sink_ends_with_each_keys_last_value(broker, tmp_path):
    topic = broker.create_topic(3)
    records = [(b"key-%d" % (number % 700), b"%d" % number) for number in range(20_000)]
    write(broker, topic, records)
    with running("bulk_sink.py", broker.address, topic, tmp_path / "db") as sink:
        wait_until(lambda: has_committed_all(broker, topic, f"{topic}-sink"), "the sink to finish")
        sink.terminate()
        assert sink.wait(DEADLINE_S) == 0
    with contextlib.closing(sqlite3.connect(tmp_path / "db")) as database:
        assert dict(database.execute("SELECT * FROM latest")) == dict(records)


def test_consume_and_produce_loses_nothing_across_kills(broker):
    orders, totals, dead = (broker.create_topic(3) for _ in range(3))
    keys, per_key, dice = 40, 500, random.Random(13)
    bad = {(key, dice.randrange(per_key)) for key in range(keys)}
    write(
        broker,
        orders,
        (
            (str(key), f"bad {n}" if (key, n) in bad else json.dumps({"price": 2, "quantity": n}))
            for n in range(per_key)
            for key in range(keys)
        ),
    )
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        port = free.getsockname()[1]
    arguments = ("consume_and_produce.py", broker.address, orders, totals, dead, port)

    def produced():
        return sum(broker.end_offsets(totals).values())

    for _ in range(3):
        before = produced()
        with running(*arguments):
            wait_until(lambda before=before: produced() > before, "it to produce")
            time.sleep(dice.uniform(0.2, 1.2))
    assert not has_committed_all(broker, orders, f"{orders}-totals"), "the kills came too late to matter"
    with running(*arguments) as program:
        wait_until(lambda: has_committed_all(broker, orders, f"{orders}-totals"), "it to finish")
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(
            f"http://127.0.0.1:{port}/metrics"
        ) as page:
            assert f'kpart_consumer_healthy{{group="{orders}-totals"}} 1.0' in page.read().decode()
        program.terminate()
        assert program.wait(DEADLINE_S) == 0

    # A repeat goes back, and all that followed comes again.
    standing = defaultdict(list)
    for message in broker.read(totals):
        numbers, number = standing[int(message.key())], json.loads(message.value())["total"] // 2
        while numbers and numbers[-1] >= number:
            numbers.pop()
        numbers.append(number)
    assert standing == {key: [n for n in range(per_key) if (key, n) not in bad] for key in range(keys)}

    originals = {(it.partition(), it.offset()): it for it in broker.read(orders)}
    letters = broker.read(dead)
    assert {(int(it.key()), int(it.value().split()[1])) for it in letters} == bad
    for letter in letters:
        headers = {name: value.decode() for name, value in letter.headers()}
        original = originals[int(headers["kpart.partition"]), int(headers["kpart.offset"])]
        assert (original.key(), original.value()) == (letter.key(), letter.value())
        assert (headers["source"], headers["kpart.topic"]) == ("test", orders)
        assert int(headers["kpart.timestamp"]) == original.timestamp()[1]
        assert (
            "this is not an order" in headers["kpart.error"] and "JSONDecodeError" in headers["kpart.error"]
        )
