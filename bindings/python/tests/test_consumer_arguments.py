"""What OrderedConsumer does before it needs a broker. tests/live has the rest."""

import asyncio
import functools
import socket
import threading

import kpart
import pytest
from confluent_kafka import KafkaException
from kpart.confluent import OrderedConsumer, Sender

# A port of our own that nothing listens on.
REFUSING = socket.socket()
REFUSING.bind(("127.0.0.1", 0))
CONFIG = {"group.id": "group", "bootstrap.servers": f"127.0.0.1:{REFUSING.getsockname()[1]}", "log_level": 0}


def handle(message): ...


async def handle_async(message): ...


def generate(message):
    yield


def new_consumer(config=CONFIG, topics=("orders",), handler=handle, **options):
    return OrderedConsumer(config, topics, handler, **options)


@pytest.mark.parametrize("value", [True, 1, "true", "TRUE"])
def test_auto_commit_is_refused_in_any_cluster(value):
    unsafe = CONFIG | {"enable.auto.commit": value}
    for config in unsafe, [CONFIG, unsafe]:
        with pytest.raises(kpart.KpartError, match=r"enable\.auto\.commit") as caught:
            new_consumer(config)
        assert caught.value.code == "unsafe_setting"


def test_safe_settings_are_accepted_and_left_as_they_were():
    config = CONFIG | {"enable.auto.commit": False, "error_cb": print}
    before = dict(config)
    assert new_consumer(config).stats()["received"] == 0
    assert config == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"workers": 0}, "workers"),
        ({"workers": True}, "workers"),
        ({"workers": 1.5}, "workers"),
        ({"max_buffered": -1}, "max_buffered"),
        ({"hot_keys": "drop"}, "hot_keys"),
        ({"hot_keys": "park", "order": kpart.ByTimestamp()}, "park"),
        ({"order": kpart.ByTimestamp(max_disorder_ms=-1)}, "max_disorder_ms"),
        ({"order": kpart.ByTimestamp(late="divert")}, "function to divert to"),
        ({"batch": 0}, "batch"),
        ({"handler_timeout_ms": 5}, "can be cancelled"),
        ({"key_function": handle}, "key_name"),
        ({"key_header": "tenant", "order_by": "partition"}, "one ordering key"),
        ({"across_topics": "yes"}, "true or false"),
        ({"move": kpart.Move("crc32", "murmur2")}, "such as crc32:6"),
        ({"move": kpart.Move("crc32:6", "murmur")}, "murmur2"),
        ({"move": kpart.Move("crc32:6", "murmur2", topics=["other"])}, "not among"),
        ({"move": kpart.Move("crc32:6", "murmur2"), "order": kpart.ByTimestamp()}, "resequencing"),
        ({"move_grace_ms": -1}, "move_grace_ms must"),
        ({"on_growth": "fail"}, "keep_order"),
        ({"growth_wait_ms": -1}, "growth_wait_ms must"),
        ({"config": []}, "config"),
        ({"config": {}}, r"group\.id"),
        ({"config": {"group.id": "group"}}, r"bootstrap\.servers"),
        ({"topics": []}, "topics"),
        ({"topics": [b"orders"]}, "topics"),
    ],
)
def test_bad_values_are_named(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        new_consumer(**arguments)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"config": "localhost"}, "config"),
        ({"handler": None}, "handler"),
        ({"handler": generate}, "generator"),
        ({"order": "timestamp"}, "ByTimestamp"),
        ({"move": ("crc32:6", "murmur2")}, "Move"),
        ({"threads": 3}, "threads"),
        ({"key_function": handle_async, "key_name": "a"}, "nothing would await"),
        ({"on_assign": handle_async}, "nothing would await"),
        ({"dead_letter_after": 3}, "together"),
        ({"dead_letter": handle_async, "dead_letter_after": 3}, "nothing would await"),
        ({"on_notice": handle_async}, "nothing would await"),
    ],
)
def test_bad_types_are_named(arguments, cause):
    with pytest.raises(TypeError, match=cause):
        new_consumer(**arguments)


@pytest.mark.parametrize(
    "arguments",
    [{}, {"header": "seq", "number": len}, {"header": "seq", "lookup": max, "unknown_keys": "wait"}],
)
def test_a_sequence_has_one_source(arguments):
    with pytest.raises(TypeError, match="BySequence"):
        kpart.BySequence(**arguments)


@pytest.mark.parametrize("handler", [handle, handle_async])
def test_a_consumer_that_was_stopped_first_returns_and_runs_only_once(handler):
    consumer = new_consumer(handler=handler)
    consumer.stop()
    consumer.stop()
    consumer.run()
    with pytest.raises(RuntimeError, match="runs once"):
        consumer.run()


@pytest.mark.parametrize("handler", [handle, handle_async])
def test_without_a_broker_it_says_so_and_stops_and_its_threads_end(handler):
    before, notices, errors = set(threading.enumerate()), [], []

    def on_notice(notice):
        if notice.code != "client_error":
            notices.append((notice.code, notice.cluster, notice.topic))
            consumer.stop()

    consumer = new_consumer(CONFIG | {"error_cb": errors.append}, handler=handler, on_notice=on_notice)
    consumer.run()
    assert notices == [("cluster_down", 0, None)]
    assert errors
    for thread in set(threading.enumerate()) - before:
        thread.join(60)
        assert not thread.is_alive()


def test_a_setting_that_the_client_refuses_is_raised():
    with pytest.raises(KafkaException, match=r"no\.such\.setting"):
        new_consumer(CONFIG | {"no.such.setting": 1}).run()


def test_what_an_error_callback_raises_ends_the_run():
    def on_error(error):
        raise KafkaException(error)

    with pytest.raises(KafkaException) as caught:
        new_consumer(CONFIG | {"error_cb": on_error}).run()
    assert caught.value.args[0].code() < 0


def test_run_points_to_run_async_inside_a_loop():
    class Handler:
        async def __call__(self, message): ...

    async def main(handler):
        new_consumer(handler=handler).run()

    for handler in Handler(), functools.partial(handle_async):
        with pytest.raises(RuntimeError, match="run_async"):
            asyncio.run(main(handler))


@pytest.mark.parametrize("seconds", [-1, float("nan"), float("inf"), 86_401])
def test_a_retry_needs_a_time_that_will_come(seconds):
    with pytest.raises(ValueError, match="seconds"):
        kpart.RetryAfter(seconds)


@pytest.mark.parametrize(
    "setting", [{"acks": 0}, {"transactional.id": "a"}, {"delivery.report.only.error": True}]
)
def test_a_sender_refuses_what_would_hide_the_brokers_answer(setting):
    with pytest.raises(ValueError, match="is refused"):
        Sender({"bootstrap.servers": CONFIG["bootstrap.servers"]} | setting)


def test_a_send_that_no_broker_takes_fails_its_future_by_the_close():
    config = {"bootstrap.servers": CONFIG["bootstrap.servers"], "message.timeout.ms": 300, "log_level": 0}
    with Sender(config) as sender:
        future = sender.send("orders", "value", "key")
    assert isinstance(future.exception(0), KafkaException)
    with pytest.raises(RuntimeError, match="closed"):
        sender.send("orders")
