"""Faults that take long to show, or much memory, on brokers that stay up."""

import contextlib
import itertools
import re
import signal
import socket
import socketserver
import threading
from pathlib import Path

import pytest
from live.broker import Broker, unique
from live.consuming import Group
from live.cutting_off import cut_off_a_member
from live.moving import follow_a_change_of_scheme_and_count, follow_a_growth_with_no_option
from live.scenarios import keep_waiting, scenario


@pytest.fixture
def second():
    with Broker() as running:
        yield running


@scenario
def test_a_frozen_member_loses_its_partitions_and_comes_back(program, broker):
    with Group(program, [broker], broker.create_topic(4)) as group:
        frozen, _ = group.join(), group.join()
        group.wait_until_all_work(lambda: group.write_keys("key", 40))
        group.wait_until_handled()
        frozen.send_signal(signal.SIGSTOP)
        group.write_keys("while-frozen", 200)
        group.wait_until_handled()
        frozen.send_signal(signal.SIGCONT)
        keep_waiting(group, 5)
        group.checker.done_by.clear()
        group.wait_until_all_work(lambda: group.write_keys("key", 40))
        group.wait_until_handled()
        group.stop_all()


@pytest.fixture
def default_sessions():
    with Broker(settings={"group.consumer.session.timeout.ms": 45_000}) as running:
        yield running


@scenario
def test_a_member_that_is_cut_off_stops_in_time_with_default_settings(program, default_sessions):
    unset = dict.fromkeys(["session.timeout.ms", "heartbeat.interval.ms"])
    for rebalancing in program.rebalancing:
        cut_off_a_member(program, default_sessions, rebalancing, unset)


@scenario
def test_a_move_is_followed_with_default_settings(program, default_sessions):
    unset = dict.fromkeys(["session.timeout.ms", "heartbeat.interval.ms"])
    settings = {"properties": unset, "workers": None, "max_buffered": None}
    for rebalancing in program.rebalancing:
        for follow in follow_a_change_of_scheme_and_count, follow_a_growth_with_no_option:
            follow(program, default_sessions, rebalancing=rebalancing, **settings)


@pytest.fixture
def wide_topic(second):
    return second.create_topic(1000)


@scenario
def test_a_thousand_partitions(program, second, wide_topic):
    with Group(program, [second], wide_topic, workers=None, max_buffered=None) as group:
        records = [group.record(f"key-{number % 5000}") for number in range(20_000)]
        yield lambda: group.write(records)

        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.committed() == second.end_offsets(wide_topic)


@scenario
def test_partitions_that_are_added_in_another_cluster(program, broker, second):
    topic = unique("topic")
    for cluster in broker, second:
        cluster.create_topic(1, topic)
    with Group(program, [broker, second], topic, properties={"auto.offset.reset": None}) as group:
        member = group.join()
        group.wait_until_committed({0: 0})
        for number, cluster in [(1, second), (0, broker)]:
            cluster.add_partitions(topic, 2)
            group.write_keys(f"in-{number}", 50, cluster=number, partition=1)
        group.wait_until_handled()
        second.add_partitions(topic, 3)
        assert group.ending(member) == "partition_counts_differ"


def peak_mib(member):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{member.pid}/status").read_text())[1]) / 1024


def growth_mib(program, broker, records, producer_config=None, **fields):
    """How much more memory a member takes, with its handlers blocked before large records, than idle."""
    with Group(program, [broker], broker.create_topic(1), max_buffered=None) as group:
        member = group.join()
        group.write_keys("small", 1)
        group.wait_until_handled()
        idle = peak_mib(member)
        member.send_signal(signal.SIGSTOP)
        group.producers = [broker.producer(producer_config)]
        for number in range(records):
            group.write([group.record(f"key-{number}", wait_for=group.path("gate"))], **fields)
        member.send_signal(signal.SIGCONT)
        keep_waiting(group, 10)
        growth = peak_mib(member) - idle
        print(f"{program.name} grew by {growth:.0f} MiB")
        # Go's race detector keeps several bytes for each.
        return growth / (3 if program.language == "go" else 1)


@scenario
def test_headers_count_against_the_buffer(program, broker):
    assert growth_mib(program, broker, 8000, headers={"padding": "." * 50_000}) < 250


@scenario
def test_records_that_compress_very_well_are_fetched_a_few_at_a_time(program, broker):
    padding = {"padding": "." * 900_000}
    assert growth_mib(program, broker, 1200, {"compression.type": "gzip"}, headers=padding) < 450


class Dropping(socketserver.BaseRequestHandler):
    """Passes a connection on to the broker. The first few are cut, each at a later step of the handshake."""

    def handle(self):
        steps = next(self.server.steps)
        with socket.create_connection(self.server.broker) as broker, contextlib.suppress(OSError):
            threading.Thread(target=pass_on, args=(broker, self.request, None), daemon=True).start()
            pass_on(self.request, broker, steps)
            broker.shutdown(socket.SHUT_RDWR)


def pass_on(source, target, steps):
    with contextlib.suppress(OSError):
        for chunk in itertools.islice(iter(lambda: source.recv(65536), b""), steps):
            target.sendall(chunk)


@scenario
def test_a_connection_that_drops_during_sasl_is_tried_again(program, secure_broker):
    config = secure_broker.plain_config
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Dropping) as proxy:
        proxy.daemon_threads = True
        proxy.broker = "127.0.0.1", int(config["bootstrap.servers"].split(":")[1])
        proxy.steps = itertools.chain([2, 3, 4, 5] * 12, itertools.repeat(None))
        threading.Thread(target=proxy.serve_forever, daemon=True).start()
        config["bootstrap.servers"] = f"127.0.0.1:{proxy.server_address[1]}"
        with Group(program, [secure_broker], secure_broker.create_topic(1), properties=config) as group:
            group.write_keys("key", 10)
            group.join()
            group.wait_until_handled()
            group.stop_all()
            assert group.notices("client_error")
        proxy.shutdown()
