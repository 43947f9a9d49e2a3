"""The examples of ordering.md and resequencing.md, and the consumer programs for Python and Node."""

import json
import re
import sqlite3
import time

import pytest
from live.broker import Broker, unique
from live.manual.fragments import Calls, Reader, numbered
from support.building import build
from support.manual import block
from support.stopping import run_until


def versions(*numbers):
    return [{"key": "42", "value": str(number), "headers": {"version": str(number)}} for number in numbers]


@pytest.mark.parametrize("name", ["python-consume", "python-consume-async", "node-consume"])
def test_the_program_prints_a_key_in_order_and_stops(broker, tmp_path, name):
    code = block(name).code.replace('"billing"', f'"{unique("group")}"')
    reader, values = Reader(broker, 3), [f"value-{number}" for number in range(200)]
    reader.send({"key": "key", "value": value} for value in values)
    output = tmp_path / "output"
    command = [*build(block(name).language, code, tmp_path), broker.address, reader.orders]

    def printed():
        return re.findall(r"value-\d+", output.read_text())

    run_until(lambda: len(printed()) >= len(values), command, output)
    assert printed() == values


def test_one_partitions_keys_run_in_parallel_and_each_in_order(broker):
    reader, calls = Reader(broker), Calls()
    reader.send(numbered(keys=30, each=10))
    reader.run("ordering-first", 300, print=calls.note)
    assert list(calls.values.values()) == [list(range(10))] * 30
    assert 1 < calls.most_at_once <= 16
    assert calls.most_in_a_group == 1


def test_numbers_in_a_header_are_put_in_order_and_a_repeat_is_dropped(broker):
    reader, calls = Reader(broker), Calls()
    reader.send(versions(1, 3, 2, 2, 4))
    consumer = reader.run("resequencing-by-header", 4, handle=calls)
    assert calls.values == {b"42": [1, 2, 3, 4]}
    assert consumer.stats()["order"]["duplicates"] == 1


def test_a_lookup_says_where_a_key_goes_on(broker):
    reader, seen = Reader(broker), {b"old": [], b"new": []}
    database = sqlite3.connect(":memory:", check_same_thread=False, cached_statements=0)
    database.execute("CREATE TABLE orders AS SELECT ? AS id, 6 AS version", [b"old"])
    arrivals = [("old", 8), ("old", 6), ("new", 2), ("old", 7), ("new", 1), ("old", 9)]
    reader.send({"key": key, "value": json.dumps({"version": number})} for key, number in arrivals)

    def handle(message):
        seen[message.key()].append(json.loads(message.value())["version"])

    reader.run("resequencing-lookup", 5, handle=handle, database=database)
    assert seen == {b"old": [7, 8, 9], b"new": [1, 2]}


def test_timestamps_within_the_allowance_are_put_in_order(broker):
    reader, calls, start = Reader(broker), Calls(), int(time.time() * 1000) - 400
    reader.send({"key": "42", "value": str(ms), "timestamp": start + ms} for ms in [300, 0, 400, 100, 200])
    reader.run("resequencing-by-time", 5, handle=calls)
    assert calls.values == {b"42": [0, 100, 200, 300, 400]}


def test_late_records_go_to_their_own_function(broker):
    reader, calls, late = Reader(broker), Calls(), Calls()
    reused = {"key": "42", "value": "100", "headers": {"version": "1"}}
    reader.send([*versions(1, 2), reused, {"key": "42", "value": "101"}, *versions(3)])
    consumer = reader.run("resequencing-late", 5, handle=calls, set_aside=late)
    assert (calls.values, late.values) == ({b"42": [1, 2, 3]}, {b"42": [100, 101]})
    assert consumer.stats()["order"]["late"] == 2


def test_two_clusters_are_merged(broker):
    reader, calls = Reader(broker), Calls()
    with Broker() as second:
        second.create_topic(1, reader.orders)
        reader.renamed["localhost:9093"] = second.address
        reader.send(versions(2, 3, 6))
        reader.send(versions(1, 4, 5), broker=second)
        reader.run("resequencing-clusters", 6, handle=calls)
    assert calls.values == {b"42": [1, 2, 3, 4, 5, 6]}
