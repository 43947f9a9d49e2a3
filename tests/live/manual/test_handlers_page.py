"""The examples of handlers.md."""

import asyncio
import sqlite3
import time
from collections import Counter
from types import SimpleNamespace

import kpart
import pytest
from live.manual.fragments import Calls, Reader, numbered


def test_batches_hold_many_records_and_each_keys_last_value_wins(broker):
    reader, statements = Reader(broker, 3), Counter()
    database = sqlite3.connect(":memory:", check_same_thread=False)
    database.execute("CREATE TABLE latest (key PRIMARY KEY, value)")
    database.set_trace_callback(lambda statement: statements.update(statement.split()[:1]))
    reader.send(numbered(keys=100, each=50))
    reader.run("handlers-batch", 5000, database=database)
    assert dict(database.execute("SELECT * FROM latest")) == {b"%d" % key: b"49" for key in range(100)}
    assert statements["INSERT"] == 5000
    assert 5000 / 500 <= statements["COMMIT"] < 5000 / 5


def test_a_record_is_retried_or_given_up_as_its_failure_says(broker):
    reader, posts, dead = Reader(broker), Counter(), {}

    def post(value):
        posts[value] += 1
        # It is asked to wait more often than a record may fail. Its success then shows that the sink is up.
        is_busy = value == b"busy" and (posts[value] <= 6 or not posts[b"poison"])
        status = 429 if is_busy else {b"invalid": 400, b"poison": 500}.get(value, 200)

        def raise_for_status():
            if status != 200:
                raise OSError(status)

        headers = {"Retry-After": "0.05"}
        return SimpleNamespace(status_code=status, headers=headers, raise_for_status=raise_for_status)

    def set_aside(message, error):
        dead[message.value()] = type(error)

    records = [("a", "poison"), ("a", "behind the poison"), ("b", "invalid"), ("c", "busy")]
    reader.send({"key": key, "value": value} for key, value in records)
    reader.run("handlers-failures", 4, payments=SimpleNamespace(post=post), set_aside=set_aside)
    assert dead == {b"invalid": kpart.DeadLetter, b"poison": OSError}
    assert posts.pop(b"busy") >= 7
    assert posts == {b"poison": 5, b"behind the poison": 1, b"invalid": 1}


def test_a_finished_record_is_in_the_next_topic_or_among_the_dead_letters(broker):
    reader, totals, dead = Reader(broker), broker.create_topic(1), broker.create_topic(1)
    reader.renamed |= {"totals": totals, "orders-dead": dead}

    def total_of(message):
        if message.value() == b"3":
            raise kpart.DeadLetter("no total")
        return str(2 * int(message.value()))

    reader.send(numbered(keys=1, each=6))
    with reader.running("handlers-produce", total_of=total_of):
        reader.wait_until_finished(6)
        assert [int(each.value()) for each in broker.read(totals)] == [0, 2, 4, 8, 10]
        assert [(each.key(), each.value()) for each in broker.read(dead)] == [(b"0", b"3")]


def test_a_call_that_hangs_is_cancelled_and_retried(broker):
    reader, starts = Reader(broker), []

    async def reserve(value):
        starts.append(time.monotonic())
        if len(starts) == 1:
            await asyncio.Event().wait()

    reader.send(numbered(keys=1, each=1))
    consumer = reader.run("handlers-timeout", 1, warehouse=SimpleNamespace(reserve=reserve))
    first, second = starts
    assert second - first > 1.5
    assert consumer.stats()["failed"] == 1


def tenant_of(message):
    return dict(message.headers())["tenant"]


def customer_of(message):
    return str(int(message.value()) % 4)


@pytest.mark.parametrize(
    ("name", "group_of", "groups"),
    [("by_tenant", tenant_of, 3), ("by_customer", customer_of, 4), ("by_partition", lambda _: "all", 1)],
)
def test_records_run_in_the_order_of_their_ordering_key(broker, name, group_of, groups):
    reader, calls = Reader(broker), Calls(group_of)
    # Every record has a key of its own, so by default they would all run at once.
    reader.send({"key": str(n), "value": str(n), "headers": {"tenant": str(n % 3)}} for n in range(36))
    reader.paste("handlers-ordering-keys", handle=calls, customer_of=customer_of)
    reader.names["consumer"] = reader.names[name]
    reader.run("", 36)
    assert sorted(calls.values.values()) == [list(range(first, 36, groups)) for first in range(groups)]
    assert calls.most_in_a_group == 1
    assert (calls.most_at_once > 1) == (groups > 1)


def test_a_key_in_two_topics_runs_in_the_order_of_its_timestamps(broker):
    reader, calls, payments = Reader(broker), Calls(), broker.create_topic(1)
    reader.renamed["payments"] = payments
    start = int(time.time() * 1000) - 60_000
    records = [{"key": "42", "value": str(n), "timestamp": start + 100 * n} for n in range(20)]
    reader.send(records[::2])
    reader.send(records[1::2], payments)
    reader.run("handlers-across-topics", 20, handle=calls)
    assert calls.values == {b"42": list(range(20))}
    assert calls.most_at_once == 1
