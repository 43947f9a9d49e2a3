"""What kpart.confluent.Producer promises beyond placement, which test_placement.py proves."""

import contextlib
import gc
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import confluent_kafka
import pytest
from confluent_kafka import KafkaError, KafkaException
from kpart.confluent import Producer
from live.broker import unique
from live.waiting import DEADLINE_S, wait_until

KEYS = [f"key-{number}".encode() for number in range(60)]


def new_producer(broker, **options):
    return Producer(broker.config, **{"metadata_timeout": DEADLINE_S} | options)


def placed(broker, topic):
    return {message.key(): message.partition() for message in broker.read(topic)}


def as_java(n):
    return {key: confluent_kafka.murmur2(key, n) for key in KEYS}


def test_every_argument_reaches_the_client(broker):
    topic, reports, sent_ms = broker.create_topic(12), [], int(time.time() - 60) * 1000
    with new_producer(broker) as producer:
        producer.produce(topic, "a", "42", on_delivery=lambda *report: reports.append(report))
        producer.produce(topic, "b", "42", 0, lambda *report: reports.append(report))
        producer.produce(topic=topic, key="42", partition=7, timestamp=sent_ms, headers={"h": "v"})
    assert sorted((message.partition(), error) for error, message in reports) == [(0, None), (4, None)]
    [last] = (message for message in broker.read(topic) if message.partition() == 7)
    assert (last.value(), last.timestamp()[1], last.headers()) == (None, sent_ms, [("h", b"v")])


def test_unkeyed_records_are_left_to_the_client(broker):
    topic = broker.create_topic(4)
    config = broker.config | {"sticky.partitioning.linger.ms": 0}
    with Producer(config, scheme="librdkafka", metadata_timeout=DEADLINE_S) as producer:
        for key in [None, b""] * 100:
            producer.produce(topic, "value", key)
    for key in None, b"":
        assert len({message.partition() for message in broker.read(topic) if message.key() == key}) > 1


def test_a_batch_is_placed_and_failures_are_marked(broker):
    topic = broker.create_topic(12)
    messages = [{"key": key, "value": "value"} for key in KEYS]
    messages += [{"key": "42", "partition": 9}, {"key": "huge", "value": bytes(2_000_000)}]
    with new_producer(broker) as producer:
        assert producer.produce_batch(topic, messages) == len(messages) - 1
    assert placed(broker, topic) == as_java(12) | {b"42": 9}
    assert messages[0] == {"key": KEYS[0], "value": "value"}
    assert messages[-1]["_error"].code() == KafkaError.MSG_SIZE_TOO_LARGE


def test_threads_share_a_producer(broker):
    topic = broker.create_topic(12)
    with new_producer(broker) as producer, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: producer.produce(topic, key=key), KEYS))
    assert placed(broker, topic) == as_java(12)


def test_a_resize_is_noticed_and_reported_unless_pinned(broker):
    topic, pinned, resizes = broker.create_topic(3), broker.create_topic(3), []

    def on_resize(*change):
        resizes.append(change)
        raise RuntimeError("this must not end the refreshing")

    with new_producer(broker, refresh_interval=0.05, on_resize=on_resize, partition_counts={pinned: 2}) as p:
        assert (p.partition_count(topic), p.partition_count(pinned)) == (3, 2)
        broker.add_partitions(topic, 5)
        wait_until(lambda: resizes, "the first resize")
        broker.add_partitions(topic, 7)
        wait_until(lambda: len(resizes) == 2, "the second resize")
        for key in KEYS:
            p.produce(topic, key=key)
            p.produce(pinned, key=key)
    assert resizes == [(topic, 3, 5), (topic, 5, 7)]
    assert (placed(broker, topic), placed(broker, pinned)) == (as_java(7), as_java(2))


def test_an_unknown_topic_is_an_error(broker):
    with new_producer(broker) as producer, pytest.raises(KafkaException, match="missing-") as caught:
        producer.produce(unique("missing"), key="key")
    assert caught.value.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART


def test_no_metadata_is_an_error():
    producer = Producer({"log_level": 0}, metadata_timeout=0.2)
    with pytest.raises(KafkaException, match="no partition count for the topic 'orders'"):
        producer.produce("orders", key="key")
    assert len(producer) == 0


def test_the_last_count_stands_in_an_outage(caplog):
    cluster = confluent_kafka.Producer({"test.mock.num.brokers": 1, "log_level": 0})
    metadata = cluster.list_topics("orders", timeout=DEADLINE_S)
    [node] = metadata.brokers.values()
    config = {"bootstrap.servers": f"{node.host}:{node.port}", "log_level": 0}
    producer = Producer(config, refresh_interval=0.05, metadata_timeout=2)

    def has_count():
        with contextlib.suppress(KafkaException):
            return producer.partition_count("orders")

    count = wait_until(has_count, "the first count")
    cluster.close()
    wait_until(lambda: f"keeping {count} partitions" in caplog.text, "a refresh to fail")
    producer.produce("orders", key="key")
    assert producer.partition_count("orders") == count
    producer.purge()
    producer.close()


def test_the_refreshing_thread_ends_with_its_producer(broker):
    topic, before = broker.create_topic(1), set(threading.enumerate())
    closed, dropped = new_producer(broker), new_producer(broker)
    assert closed.partition_count(topic) == dropped.partition_count(topic) == 1
    assert len(set(threading.enumerate()) - before) == 2
    closed.close()
    del dropped
    gc.collect()
    wait_until(lambda: set(threading.enumerate()) <= before, "both threads to end")


@pytest.mark.parametrize(
    "options", [{"scheme": "murmur3"}, {"partition_counts": {"orders": 0}}, {"refresh_interval": 0}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(ValueError, match=r"murmur3|not 0"):
        Producer({}, **options)
