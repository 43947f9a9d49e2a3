"""The examples of operating.md."""

import contextlib
import http.client
import subprocess
import sys
import threading
import time

import pytest
from live.broker import unique
from live.manual.fragments import Calls, Reader, numbered
from live.ports import free_port
from live.waiting import DEADLINE_S, wait_until


def get(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=DEADLINE_S)) as connection:
        connection.request("GET", "/")
        answer = connection.getresponse()
        return answer.status, answer.read().decode()


def fail(message):
    raise ValueError("the order is broken")


def test_the_probe_fails_while_a_handler_hangs_and_after_the_end(broker):
    reader, port, released = Reader(broker), free_port(), threading.Event()
    reader.make_consumer(lambda _: released.wait(DEADLINE_S), stuck_after_ms=500)
    exec(reader.code("operating-health").replace("8080", str(port)), reader.names)
    with reader.running():
        reader.wait(lambda: get(port) == (200, "running"), "a healthy consumer")
        reader.send(numbered(keys=1, each=1))
        reader.wait(lambda: get(port)[0] == 503, "the probe to fail")
        text = get(port)[1]
        released.set()
        assert text.startswith("running\na handler has been in one call")
        reader.wait(lambda: get(port) == (200, "running"), "the consumer to recover")
    assert get(port) == (503, "stopped")
    reader.names["server"].shutdown()
    reader.names["server"].server_close()


def test_the_metrics_are_served(broker):
    reader, port = Reader(broker), free_port()
    reader.send(numbered(keys=3, each=4))
    # In a process of its own, because the registry and the server last as long as that.
    program = [
        reader.code("consumer-setup"),
        f"consumer = OrderedConsumer(config, [{reader.orders!r}], lambda message: None)",
        reader.code("operating-metrics").replace("9464", str(port)),
        "consumer.run()",
    ]
    expected = f'kpart_consumer_done_records_total{{group="{reader.renamed["billing"]}"}} 12.0'

    def is_counted():
        with contextlib.suppress(ConnectionError):
            return expected in get(port)[1]

    with subprocess.Popen([sys.executable, "-c", "\n".join(program)]) as process:
        try:
            wait_until(lambda: process.poll() is not None or is_counted(), "the records to be counted")
            assert is_counted()
        finally:
            process.kill()


def test_a_failure_gives_a_notice(broker):
    reader, printed = Reader(broker), {}
    reader.send(numbered(keys=1, each=1))
    with reader.running("operating-notices", handle=fail, print=printed.__setitem__):
        reader.wait(lambda: "handler_failed" in printed, "the notice")
    assert "the order is broken" in printed["handler_failed"]


def test_the_stuck_key_is_named(broker):
    reader, printed = Reader(broker), []
    reader.send([{"key": "fine"}, {"key": "broken"}, {"key": "broken"}])
    reader.make_consumer(lambda message: message.key() == b"fine" or fail(message), stuck_after_ms=500)
    with reader.running() as consumer:
        reader.wait(lambda: consumer.stats()["stuck"] and consumer.stats()["done"], "a stuck key")
        reader.paste("operating-stuck", print=lambda *fields: printed.append(fields))
    [(key, partition, offset, attempts)] = printed
    assert (key, partition, offset) == ("broken", 0, 1)
    assert attempts >= 1


def test_no_handler_runs_during_a_pause(broker):
    reader, calls, during = Reader(broker), Calls(), []
    consumer = reader.make_consumer(calls)

    def migrate_the_database():
        before = len(calls.values[b"0"])
        reader.wait(lambda: consumer.stats()["partitions"][0]["committed"] == before, "the commit")
        reader.send(numbered(keys=1, each=1))
        time.sleep(0.3)
        during.append((consumer.health().state, len(calls.values[b"0"]) - before, before < 100))

    reader.send(numbered(keys=1, each=100))
    with reader.running():
        reader.wait_until_finished(1)
        reader.paste("operating-pause", migrate_the_database=migrate_the_database)
        reader.wait_until_finished(101)
    assert during == [("paused", 0, True)]
    assert calls.values == {b"0": [*range(100), 0]}


def test_a_partitions_cache_is_there_for_its_handlers_and_dropped_in_a_stop(broker):
    reader, seen = Reader(broker, 3), {}
    reader.send({"partition": partition} for partition in range(3))

    def handle(message):
        seen.setdefault(message.partition(), reader.names["caches"].get(message.partition()))

    reader.run("operating-hooks", 3, handle=handle, load_cache=lambda partition: f"cache {partition}")
    assert seen == {0: "cache 0", 1: "cache 1", 2: "cache 2"}
    assert reader.names["caches"] == {}


def test_the_error_has_its_code(broker):
    reader = Reader(broker)
    reader.orders = unique("missing")
    reader.make_consumer(print)
    with pytest.raises(SystemExit, match=f"^unknown_topic: .*{reader.orders}"):
        reader.paste("operating-errors")
