"""What kpart.confluent.Producer promises beyond the cases that every adapter goes through."""

import contextlib
import gc
import logging
import os
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import confluent_kafka
import kpart
import pytest
from confluent_kafka import KafkaError, KafkaException
from kpart.confluent import Producer
from live.broker import TOOLS, unique
from live.proxy import Proxy
from live.waiting import DEADLINE_S, wait_until

KEYS = [f"key-{number}".encode() for number in range(60)]

# librdkafka lacks this scheme, so its records need a count. At a power of two it agrees with Java.
COUNTED, COUNTED_PARTITIONS = "murmur2-unsigned", 16
NO_BROKER = {"log_level": 0}


def new_producer(broker, **options):
    return Producer(broker.config, **{"metadata_timeout": DEADLINE_S} | options)


def poll_until(producer, condition, what):
    def holds():
        producer.poll(0)
        return condition()

    wait_until(holds, what)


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


@pytest.mark.parametrize("scheme", ["murmur2", COUNTED])
@pytest.mark.parametrize("has_count", [False, True])
def test_a_batch_is_placed_and_failures_are_marked(broker, scheme, has_count):
    topic = broker.create_topic(COUNTED_PARTITIONS)
    messages = [{"key": key, "value": "value", "partition": None} for key in KEYS]
    messages += [{"key": "42", "partition": 9}, {"key": "huge", "value": bytes(2_000_000)}]
    with new_producer(broker, scheme=scheme) as producer:
        assert not has_count or producer.partition_count(topic)
        for bad in {"value": 1}, {"partition": "1"}, {"headers": 1}, {"timestamp": 1}, "message":
            with pytest.raises((TypeError, ValueError, NotImplementedError)):
                producer.produce_batch(topic, [{"key": "never"}, bad])
        assert producer.produce_batch(topic, messages) == len(messages) - 1
    assert placed(broker, topic) == as_java(COUNTED_PARTITIONS) | {b"42": 9}
    assert messages[0] == {"key": KEYS[0], "value": "value", "partition": None}
    assert messages[-1]["_error"].code() == KafkaError.MSG_SIZE_TOO_LARGE


def test_a_scheme_that_ignores_the_key_spreads_it(broker):
    topic = broker.create_topic(4)
    with new_producer(broker, scheme="random") as producer:
        for _ in range(100):
            producer.produce(topic, key="42")
    assert len({message.partition() for message in broker.read(topic)}) > 1


def test_the_clients_keyword_arguments_work(caplog):
    with (
        caplog.at_level(logging.DEBUG),
        Producer({"debug": "generic"}, logger=logging.getLogger("own")) as producer,
    ):
        poll_until(producer, lambda: "own" in {it.name for it in caplog.records}, "a log line")
    with Producer(**NO_BROKER) as producer:
        assert len(producer) == 0


@pytest.mark.parametrize(
    "config", [{"partitioner": "consistent"}, {"default.topic.config": {"partitioner": "fnv1a"}}]
)
def test_a_partitioner_setting_that_conflicts_is_refused(config):
    with pytest.raises(kpart.KpartError, match="conflicts with the scheme murmur2"):
        Producer(config)


@pytest.mark.parametrize(
    "setting", [{"acks": 1}, {"retries": 0}, {"max.in.flight": 6}, {"enable.idempotence": False}]
)
def test_a_setting_that_rules_out_idempotence_still_works(broker, setting):
    topic = broker.create_topic(12)
    with Producer(broker.config | setting | {"partitioner": "murmur2_random"}) as producer:
        producer.produce(topic, key="42")
    assert placed(broker, topic) == {b"42": 4}


def run_with_client(folder, code):
    env = os.environ | {"PYTHONPATH": str(TOOLS / folder)}
    script = f"from kpart.confluent import Producer\n{code}"
    return subprocess.run(
        [sys.executable, "-c", script], env=env, capture_output=True, text=True, check=False
    )


def test_the_lowest_client_gets_a_token_before_any_send_and_closes():
    done = run_with_client(
        "python-lowest",
        """import time
config = {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "OAUTHBEARER", "message.timeout.ms": 100}
producer = Producer(config, oauth_cb=lambda _: print("token") or ("token", time.time() + 600), scheme="sha1")
print("built")
producer.produce("orders", key="42", callback=lambda error, _: print(error.name()))
producer.close()""",
    )
    assert done.stdout.split() == ["token", "built", "_MSG_TIMED_OUT"], done.stderr


def test_a_client_that_cannot_work_is_refused():
    assert "needs confluent-kafka 2.13 or later" in run_with_client("python-refused", "Producer({})").stderr


def test_threads_share_a_producer(broker):
    topic = broker.create_topic(COUNTED_PARTITIONS)
    with new_producer(broker, scheme=COUNTED) as producer, ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: producer.produce(topic, key=key), KEYS))
    assert placed(broker, topic) == as_java(COUNTED_PARTITIONS)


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


def test_an_unknown_topic_has_no_count_and_fails_its_records(broker):
    config, reports = broker.config | {"topic.metadata.propagation.max.ms": 500}, []
    with Producer(config, scheme=COUNTED, on_delivery=lambda *report: reports.append(report)) as producer:
        with pytest.raises(KafkaException, match="missing-") as caught:
            producer.partition_count(unique("missing"))
        producer.produce("missing", "value", "key")
    [(error, message)] = reports
    assert error.code() == caught.value.args[0].code() == KafkaError.UNKNOWN_TOPIC_OR_PART
    assert (message.topic(), message.key(), message.value(), message.error()) == (
        "missing",
        b"key",
        b"value",
        error,
    )


@pytest.mark.parametrize("kind", ["plain", "murmur2", COUNTED])
def test_without_a_broker_records_wait_as_the_plain_clients_do(kind):
    config = NO_BROKER | {"queue.buffering.max.messages": 2, "message.timeout.ms": 3000}
    producer = (
        confluent_kafka.Producer(config)
        if kind == "plain"
        else Producer(config, scheme=kind, metadata_timeout=0.2)
    )
    codes = []

    def send(**arguments):
        producer.produce(
            "orders", key="42", callback=lambda error, _: codes.append(error.code()), **arguments
        )

    with pytest.raises(TypeError):
        send(value=1)
    with pytest.raises(KafkaException, match="too large"):
        send(value=bytes(2_000_000))
    send()
    send()
    with pytest.raises(BufferError):
        send()
    assert producer.flush(0.01) == len(producer) == 2
    producer.purge()
    poll_until(producer, lambda: len(codes) == 2, "the purged records' reports")
    send()
    assert producer.flush(DEADLINE_S) == 0
    assert codes == [KafkaError._PURGE_QUEUE, KafkaError._PURGE_QUEUE, KafkaError._MSG_TIMED_OUT]
    producer.close()


def test_held_records_keep_their_arguments_and_order(broker):
    topic, headers, before = broker.create_topic(COUNTED_PARTITIONS), {}, time.time()
    partition = confluent_kafka.murmur2(b"42", COUNTED_PARTITIONS)
    with Proxy(broker) as late, Producer(late.config, scheme=COUNTED) as producer:
        for number in range(20):
            headers["n"] = str(number)
            producer.produce(topic, key="42", headers=headers, partition=partition if number % 2 else -1)
        sent = time.time()
        time.sleep(0.5)
        late.open()
    messages = broker.read(topic)
    assert [(it.partition(), it.headers()) for it in messages] == [
        (partition, [("n", b"%d" % n)]) for n in range(20)
    ]
    assert all(before - 0.001 <= it.timestamp()[1] / 1000 <= sent for it in messages)


def test_a_transaction_includes_its_held_records_or_does_not_commit(broker):
    aborted, with_a_loss, committed = (broker.create_topic(COUNTED_PARTITIONS) for _ in range(3))
    settings = {"transactional.id": unique("id"), "topic.metadata.propagation.max.ms": 500}
    with Producer(broker.config | settings, scheme=COUNTED) as producer:
        producer.init_transactions()
        producer.begin_transaction()
        producer.produce(aborted, key="42")
        producer.abort_transaction()

        producer.begin_transaction()
        producer.produce(with_a_loss, key="42")
        producer.produce(unique("missing"), key="42")
        with pytest.raises(KafkaException, match="missing-") as caught:
            producer.commit_transaction()
        assert caught.value.args[0].txn_requires_abort()
        producer.abort_transaction()

        producer.begin_transaction()
        for key in KEYS:
            producer.produce(committed, key=key)
        producer.commit_transaction()
    wait_until(lambda: placed(broker, committed) == as_java(COUNTED_PARTITIONS), "the committed records")
    assert placed(broker, aborted) == placed(broker, with_a_loss) == {}


def test_on_resize_may_send_and_flush(broker):
    topic, log, unsent = broker.create_topic(1), broker.create_topic(COUNTED_PARTITIONS), []

    def on_resize(*_):
        producer.produce(log, key=KEYS[0])
        unsent.append(producer.flush(DEADLINE_S))

    with new_producer(broker, scheme=COUNTED, refresh_interval=0.05, on_resize=on_resize) as producer:
        producer.partition_count(topic)
        broker.add_partitions(topic, 2)
        assert wait_until(lambda: unsent, "the flush") == [0]
    assert placed(broker, log) == {KEYS[0]: as_java(COUNTED_PARTITIONS)[KEYS[0]]}


def test_the_lookup_client_logs_in_as_the_producer_does(secure_broker):
    topic, resizes = secure_broker.create_topic(3), []
    options = {"refresh_interval": 0.05, "on_resize": lambda *change: resizes.append(change)}
    with Producer(secure_broker.secure_config, **options) as producer:
        assert producer.partition_count(topic) == 3
        secure_broker.add_partitions(topic, 5)
        assert wait_until(lambda: resizes, "the resize") == [(topic, 3, 5)]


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
    "options", [{"scheme": "murmur4"}, {"partition_counts": {"orders": 0}}, {"refresh_interval": 0}]
)
def test_bad_options_are_refused_at_once(options):
    with pytest.raises(ValueError, match=r"murmur4|not 0"):
        Producer({}, **options)
