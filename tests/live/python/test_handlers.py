"""What is particular to Python in batches, futures, dead letters, ordering keys and control."""

import asyncio
import subprocess
import threading
import time
from concurrent.futures import Future

import kpart
import pytest
from confluent_kafka import TopicPartition
from kpart.confluent import DeadLetterTopic, Sender
from live.broker import unique
from live.python.topic import Topic
from live.waiting import DEADLINE_S, wait_until


def test_a_batch_of_one_is_still_a_list(broker, adapt):
    seen = []
    Topic(broker, ("key", "a"), ("key", "b")).run_until_done(2, adapt(seen.append), batch=1)
    assert [[message.value() for message in batch] for batch in seen] == [[b"a"], [b"b"]]


def test_a_list_of_futures_fails_only_when_all_have_ended(broker, adapt):
    topic, events = Topic(broker, ("key", "a")), []

    def handle(message):
        events.append(topic.running.attempt(message))
        if len(events) > 1:
            return None
        failed, slow = Future(), Future()
        failed.set_exception(kpart.RetryAfter(0))
        threading.Timer(0.3, lambda: (events.append("ended"), slow.set_result(None))).start()
        return [failed, slow]

    topic.run_until_done(1, adapt(handle))
    assert events == [1, "ended", 2]


def test_a_map_that_would_never_run_is_not_counted_as_done(broker):
    topic = Topic(broker, ("key", "a"))
    with pytest.raises(TypeError, match="nothing would run"):
        topic.consumer(lambda messages: map(print, messages), batch=10).run()
    assert topic.committed() <= 0


def test_a_timeout_is_the_error_that_a_dead_letter_gets(broker):
    topic, errors = Topic(broker, ("key", "hangs"), ("key", "b")), []

    async def handle(message):
        await asyncio.sleep(DEADLINE_S if message.value() == b"hangs" else 0)

    options = {"handler_timeout_ms": 200, "dead_letter_after": 2, "poison_wait_ms": 0, "workers": 1}
    topic.run_until_done(1, handle, dead_letter=lambda _, error: errors.append(error), **options)
    assert [type(error) for error in errors] == [TimeoutError]


def test_a_record_waits_for_its_missing_dead_letter_topic(broker, adapt):
    topic, name, notices = (
        Topic(broker, ("key", "bad", ("tenant", "acme")), ("key", "good")),
        unique("dead"),
        [],
    )

    def handle(message):
        if message.value() == b"bad":
            raise kpart.DeadLetter("it is bad")

    def on_notice(notice):
        notices.append(notice.code)
        if notices == ["handler_failed"]:
            assert topic.committed() <= 0
            broker.create_topic(1, name)

    with Sender(broker.config | {"message.timeout.ms": 1500, "allow.auto.create.topics": False}) as sender:
        topic.run_until_done(1, adapt(handle), dead_letter=DeadLetterTopic(sender, name), on_notice=on_notice)
    assert (notices[0], notices[-1], topic.committed()) == ("handler_failed", "dead_letter", 2)
    letter = broker.read(name)[-1]
    assert (letter.key(), letter.value()) == (b"key", b"bad")
    assert letter.headers()[0] == ("tenant", b"acme")


@pytest.mark.parametrize("options", [{}, {"key_header": "tenant"}, {"batch": 10}])
def test_a_headers_name_that_is_not_text_stops_and_crashes_nothing(broker, options):
    topic, seen = Topic(broker), []
    kcat = ["kcat", "-P", "-b", broker.address, "-t", topic.name, "-H", b"\xff=1", "-H", "tenant=acme"]
    subprocess.run(kcat, input=b"value\n" * 100, check=True)

    def handle(given):
        seen.extend([dict(message.headers()) for message in (given if "batch" in options else [given])])

    topic.run_until_done(100, handle, **options)
    assert seen == [{"\ufffd": b"1", "tenant": b"acme"}] * 100


@pytest.mark.parametrize(
    ("key_of", "error"), [(lambda message: {b"a": "k"}[message.value()], KeyError), (len, TypeError)]
)
def test_a_key_function_that_fails_ends_the_run_before_its_record(broker, key_of, error):
    topic, seen = Topic(broker, ("key", "a"), ("key", "b"), ("key", "a")), []
    with pytest.raises(error):
        topic.consumer(seen.append, key_function=key_of, key_name="first").run()
    assert len(seen) <= 1 and topic.committed() <= len(seen)


def test_a_lookup_gets_the_ordering_key(broker):
    records = [("own", "", ("seq", "5"), ("tenant", "acme")), ("own", "", ("seq", "5"))]
    asked, notices = [], []
    order = kpart.BySequence("seq", lookup=lambda _, key: asked.append(key) or 5)
    Topic(broker, *records).run_until_done(2, id, order=order, key_header="tenant", on_notice=notices.append)
    assert (sorted(asked), [notice.code for notice in notices]) == ([b"", b"acme"], ["key_missing"])


def test_hooks_surround_the_handlers_and_may_pause_a_partition(broker, adapt):
    topic, events = Topic(broker, ("key", "a")), []

    def resume_later(partitions):
        wait_until(lambda: topic.running.health().state == "paused", "the pause")
        time.sleep(0.5)
        events.append("resumed")
        topic.running.resume(partitions)

    def on_assign(partitions):
        events.append(partitions)
        topic.running.pause(partitions)
        threading.Thread(target=resume_later, args=[partitions]).start()

    hooks = {"on_assign": adapt(on_assign), "on_revoke": adapt(lambda *given: events.append(given))}
    topic.run_until_done(1, adapt(lambda _: events.append("handled")), **hooks)
    own = [TopicPartition(topic.name, 0)]
    assert events == [own, "resumed", "handled", (own, False)]
