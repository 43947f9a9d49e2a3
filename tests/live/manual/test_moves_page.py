"""The examples and the advice of moves.md, and the runbook's live move."""

import time
from collections import defaultdict

from live.auditing import JAVA
from live.manual.fragments import Reader
from live.waiting import DEADLINE_S

KEYS = [f"key-{number}" for number in range(60)]


class Sink:
    """It is slow with one partition, so that the others would overtake that one."""

    def __init__(self):
        self.values = defaultdict(list)

    def __call__(self, message):
        time.sleep(0.1 if message.partition() == 0 else 0)
        self.values[message.key().decode()].append(int(message.value()))


def send(reader, keys, numbers, settings):
    producer = reader.broker.producer(settings)
    for number in numbers:
        for key in keys:
            producer.produce(reader.orders, str(number), key)
    assert producer.flush(DEADLINE_S) == 0


def test_one_of_two_producers_of_a_split_topic_is_switched(broker):
    reader, sink, printed = Reader(broker, partitions=6), Sink(), []
    others = [f"other-{key}" for key in KEYS]
    send(reader, others, range(10), JAVA)
    send(reader, KEYS, range(10), {})

    def progress():
        reader.paste("moves-progress", print=lambda *words: printed.append(words))
        return printed[-1:]

    with reader.running("moves-option", handle=sink):
        send(reader, KEYS + others, range(10, 12), JAVA)
        reader.wait(lambda: progress() == [(reader.orders, "done", [], 0)], "the move's end")
        reader.wait_until_finished(120 * 12)
    assert sink.values == {key: list(range(12)) for key in KEYS + others}
    assert any(state == "moving" and left for _, state, left, _ in printed)


def test_a_new_group_is_told_of_an_earlier_growth(broker):
    reader, sink = Reader(broker, partitions=6), Sink()
    send(reader, KEYS, range(10), JAVA)
    broker.add_partitions(reader.orders, 10)
    send(reader, KEYS, range(10, 12), JAVA)
    reader.make_consumer(sink, move=reader.names["kpart"].Move("murmur2:6", "murmur2"))
    with reader.running():
        reader.wait_until_finished(60 * 12)
    assert sink.values == {key: list(range(12)) for key in KEYS}
