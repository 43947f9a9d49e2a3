"""What is particular to Python in OrderedConsumer. The tests one folder up hold it to the guarantees."""

import asyncio
import os
import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import kpart
import pytest
from confluent_kafka import KafkaException, Message
from kpart.confluent import ConsumerError
from live.broker import unique
from live.python.topic import Topic
from live.waiting import DEADLINE_S, wait_until


def test_null_empty_and_binary_keys_and_tombstones_arrive_as_the_clients_messages(broker, adapt):
    records = [(None, b"a"), (b"", b"b"), (b"\xff\0", None), (b"", b"")]
    topic, seen, commits = Topic(broker, *records), [], []
    topic.config["on_commit"] = lambda error, offsets: commits.append((error, offsets[0].offset))
    topic.run_until_done(4, adapt(seen.append))
    assert {type(message) for message in seen} == {Message}
    assert Counter((message.key(), message.value()) for message in seen) == Counter(records)
    assert topic.committed() == 4
    assert commits[-1] == (None, 4)


def test_stop_from_a_handler_starts_no_other(broker, adapt):
    topic, seen = Topic(broker, *[("key", "value")] * 5), []

    def handle(message):
        seen.append(message.offset())
        if message.offset() == 2:
            topic.running.stop()

    topic.consumer(adapt(handle)).run()
    assert (seen, topic.committed()) == ([0, 1, 2], 3)


class Unusual(BaseException): ...


def test_any_exception_is_a_failure_that_is_retried(broker, adapt, caplog):
    topic, seen = Topic(broker, ("key", "a"), ("key", "b")), []
    errors = [ValueError("the cause"), Unusual(), asyncio.CancelledError(), GeneratorExit(), StopIteration()]

    def handle(message):
        if errors:
            raise errors.pop(0)
        seen.append(message.value())

    stats = topic.run_until_done(2, adapt(handle), workers=1).stats()
    assert (seen, stats["failed"]) == ([b"a", b"b"], 5)
    assert "the cause" in caplog.text


def test_a_handler_whose_task_is_cancelled_is_retried(broker):
    topic, attempts = Topic(broker, ("key", "a"), ("key", "b")), []

    async def handle(message):
        attempts.append(message.value())
        if len(attempts) == 1:
            asyncio.current_task().cancel()
        await asyncio.sleep(0)

    topic.run_until_done(2, handle, workers=1)
    assert attempts == [b"a", b"a", b"b"]


@pytest.mark.parametrize("request_to_exit", [SystemExit, KeyboardInterrupt])
def test_a_handler_that_exits_ends_the_run_and_its_record_is_unfinished(broker, adapt, request_to_exit):
    topic, dead = Topic(broker, ("key", "a"), ("key", "exit"), ("key", "c")), []

    def handle(message):
        if message.value() == b"exit":
            raise request_to_exit

    with pytest.raises(request_to_exit):
        topic.consumer(
            adapt(handle), dead_letter=lambda *letter: dead.append(letter), dead_letter_after=1
        ).run()
    assert (topic.committed(), dead) == (1, [])


def test_work_that_a_handler_returns_is_waited_for(broker, adapt):
    topic, seen, pool = Topic(broker, *(("key", str(n)) for n in range(3))), [], ThreadPoolExecutor(1)

    class Row:
        """Some libraries' results give themselves when they are awaited."""

        def __await__(self):
            yield from ()
            return self

    async def save(message):
        await asyncio.sleep(0.01)
        seen.append(message.offset())
        return Row()

    ways = [save, lambda message: pool.submit(save, message), lambda message: pool.submit(seen.append, 2)]
    topic.run_until_done(3, adapt(lambda message: ways[message.offset()](message)))
    assert (seen, topic.committed()) == ([0, 1, 2], 3)


def test_a_generator_that_would_never_run_is_not_counted_as_done(broker, adapt):
    topic = Topic(broker, ("key", "a"))
    with pytest.raises(TypeError, match="generator"):
        topic.consumer(adapt(lambda message: (print(each) for each in message.value()))).run()
    assert topic.committed() <= 0


def test_headers_count_against_the_buffer(broker):
    records = [(str(n), "v", ("padding", "." * (50_000 if n >= 100 else 10))) for n in range(400)]
    topic, release = Topic(broker, *records), threading.Event()
    consumer = topic.consumer(lambda _: release.wait(DEADLINE_S), max_buffered_bytes=2_000_000)
    threading.Thread(target=consumer.run, daemon=True).start()
    wait_until(lambda: any(each["paused"] for each in consumer.stats()["partitions"]), "a pause")
    buffered = consumer.stats()["buffered"]
    consumer.stop()
    release.set()
    assert 120 < buffered < 170


def test_a_notice_function_that_raises_ends_the_run(broker):
    with pytest.raises(KeyError, match="handler_failed"):
        Topic(broker, ("key", "a")).consumer(lambda _: 1 / 0, on_notice=lambda notice: {}[notice.code]).run()


def test_a_dead_letter_gets_the_handlers_error_even_after_failing_itself(broker, adapt):
    topic, letters = Topic(broker, ("key", "0"), ("key", "1")), []

    def dead_letter(message, error):
        letters.append((message.offset(), type(error)))
        if len(letters) == 1:
            raise OSError

    def handle(message):
        if 1 / int(message.value()):
            topic.running.stop()

    topic.consumer(adapt(handle), dead_letter=adapt(dead_letter), poison_wait_ms=0, dead_letter_after=2).run()
    assert (letters, topic.committed()) == ([(0, ZeroDivisionError)] * 2, 2)


def test_an_interrupt_lets_the_running_handler_finish_and_commits_it(broker, adapt):
    topic = Topic(broker, ("key", "a"), ("key", "b"))

    stopped = threading.Event()

    def handle(message):
        os.kill(os.getpid(), signal.SIGINT)
        stopped.wait(DEADLINE_S)

    async def handle_async(message):
        await asyncio.to_thread(handle, message)

    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # Background jobs ignore it.
    try:
        consumer = topic.consumer(handle if adapt(handle) is handle else handle_async)
        stop = consumer.stop
        consumer.stop = lambda: (stop(), stopped.set())
        with pytest.raises(KeyboardInterrupt):
            consumer.run()
    finally:
        signal.signal(signal.SIGINT, previous)
    assert topic.committed() == 1


def test_a_signal_that_another_thread_receives_is_handled_while_all_is_idle(broker, adapt):
    topic, handled, in_time = Topic(broker, ("key", "a")), threading.Event(), []
    consumer = topic.consumer(adapt(lambda _: None))

    def signal_this_thread():
        wait_until(lambda: topic.committed() == 1, "the consumer to be idle")
        signal.raise_signal(signal.SIGUSR1)
        in_time.append(handled.wait(DEADLINE_S / 2))
        consumer.stop()

    previous = signal.signal(signal.SIGUSR1, lambda *_: handled.set())
    try:
        threading.Thread(target=signal_this_thread, daemon=True).start()
        consumer.run()
    finally:
        signal.signal(signal.SIGUSR1, previous)
    assert in_time == [True]


def test_run_async_uses_the_callers_loop_and_cancelling_it_is_graceful(broker):
    topic, loops = Topic(broker, ("key", "a"), ("key", "b")), []

    async def main():
        async def handle(message):
            loops.append(asyncio.get_running_loop())
            running.cancel()
            await asyncio.sleep(0.05)

        running = asyncio.create_task(topic.consumer(handle).run_async())
        await asyncio.wait([running])
        assert running.cancelled()
        assert loops == [asyncio.get_running_loop()]

    asyncio.run(main())
    assert topic.committed() == 1


def test_a_handler_that_outlasts_the_drain_is_reported_and_not_committed(broker):
    topic, notices, release = Topic(broker, ("key", "a"), ("key", "hang")), [], threading.Event()

    def handle(message):
        if message.value() == b"hang":
            topic.running.stop()
            release.wait(DEADLINE_S)

    with pytest.raises(ConsumerError) as caught:
        topic.consumer(handle, drain_timeout_ms=2000, on_notice=notices.append).run()
    release.set()
    assert caught.value.code == "drain_timeout"
    assert [notice.code for notice in notices] == ["drain_timeout"]
    assert topic.committed() == 1


def test_a_stuck_key_is_named(broker):
    topic, notices, stuck_keys = Topic(broker, ("fine", "1"), ("stuck", "0")), [], []

    def on_notice(notice):
        if (notice.key, notice.code) == (b"stuck", "stuck"):
            notices.append((notice.code, notice.topic, notice.partition, notice.offset))
            stuck_keys.extend(each["key"] for each in topic.running.stats()["stuck_keys"])
            topic.running.stop()

    topic.consumer(lambda message: 1 / int(message.value()), stuck_after_ms=50, on_notice=on_notice).run()
    assert notices == [("stuck", topic.name, 0, 1)]
    assert "stuck" in stuck_keys


@pytest.mark.parametrize("protocol", ["classic", "consumer"])
def test_a_missing_topic_is_an_error(broker, protocol):
    topic = Topic(broker)
    topic.name, topic.config["group.protocol"] = unique("missing"), protocol
    with pytest.raises(KafkaException, match=topic.name) as caught:
        topic.consumer(print).run()
    assert (caught.value.code, isinstance(caught.value, kpart.KpartError)) == ("unknown_topic", True)


def test_a_pattern_subscribes(broker):
    topic, seen = Topic(broker, ("key", "a")), []
    name, topic.name = topic.name, f"^{topic.name[:-1]}.$"
    topic.run_until_done(1, seen.append)
    assert [message.topic() for message in seen] == [name]


def test_sequence_numbers_from_a_function_and_a_lookup(broker, adapt):
    topic, seen, asked, diverted = (
        Topic(broker, *(("key", n) for n in ["8", "9", "7", "unreadable"])),
        [],
        [],
        [],
    )

    def lookup(*question):
        asked.append(question)
        return 7

    order = kpart.BySequence(
        number=lambda message: int(message.value()),
        lookup=adapt(lookup),
        late=adapt(lambda message: diverted.append(message.value())),
        gap_timeout_ms=DEADLINE_S * 1000,
    )
    consumer = topic.consumer(adapt(lambda message: seen.append(message.value())), order=order)

    def watch():
        wait_until(lambda: len(seen + diverted) == 4, "four records")
        consumer.stop()

    threading.Thread(target=watch, daemon=True).start()
    consumer.run()
    assert (seen, asked, diverted) == ([b"7", b"8", b"9"], [(topic.name, b"key")], [b"unreadable"])


@pytest.mark.parametrize(
    ("lookup", "error"), [(lambda *_: 1 / 0, ZeroDivisionError), (lambda *_: "7", TypeError)]
)
def test_a_lookup_that_fails_ends_the_run(broker, lookup, error):
    topic = Topic(broker, ("key", "a", ("seq", "7")))
    with pytest.raises(error):
        topic.consumer(print, order=kpart.BySequence("seq", lookup=lookup)).run()
    assert topic.committed() <= 0


def test_the_last_header_counts_in_the_given_format(broker):
    records = [("key", str(n), ("v", b"older"), ("v", kpart.encode_long(n)), ("w", None)) for n in (2, 3, 1)]
    topic, seen = Topic(broker, *records), []
    order = kpart.BySequence("v", header_format="int64", gap_timeout_ms=DEADLINE_S * 1000)
    topic.run_until_done(3, lambda message: seen.append(message.value()), order=order)
    assert seen == [b"1", b"2", b"3"]


def test_a_late_record_can_be_fatal(broker):
    topic = Topic(broker, ("key", "no header"))
    with pytest.raises(kpart.KpartError) as caught:
        topic.consumer(print, order=kpart.ByTimestamp(header="sent", late="fail")).run()
    assert caught.value.code == "late"
    assert topic.committed() <= 0
