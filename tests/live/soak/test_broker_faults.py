"""Brokers that die, freeze, restart and lose records. Each scenario has brokers of its own."""

import contextlib
import time

import pytest
from live.consuming import Group
from live.moving import NOTICES_GROWTH_SOON, alarms, keep_writing, partitions_of, write_round
from live.programs import CONSUMERS, chosen
from live.replicas import Brokers
from live.scenarios import keep_waiting, scenario
from live.waiting import wait_until

LATEST = {"auto.offset.reset": None}
ON_EVERY_BROKER = [[1, 2, 3], [2, 3, 1], [3, 1, 2]]


@pytest.fixture
def three():
    """The groups' offsets are on the first broker alone."""
    with Brokers(3, offsets_on=[1]) as running:
        yield running


@pytest.fixture
def replicated():
    with Brokers(3, offsets_on=[1, 2, 3]) as running:
        yield running


@pytest.fixture
def one():
    with Brokers(1, offsets_on=[1]) as running:
        yield running


def is_named(group, code, partition):
    return any(f"[{partition}]" in notice for notice in group.notices(code))


@scenario
def test_a_dead_partition_holds_up_no_other_and_keeps_its_checkpoint(program, three):
    with Group(program, [three], three.create_on([[1], [2]]), max_buffered=100) as group:
        group.write([group.record("far-stuck", fail_until=group.path("cure"))], partition=1)
        group.write((group.record("far-stuck") for _ in range(300)), partition=1)
        group.write_keys("far", 100, partition=1)
        member = group.join()
        group.wait_until_handled(but="far-stuck")
        yield lambda: three.kill(2)

        group.wait(lambda: is_named(group, "partition_unavailable", 1), "a notice")
        group.write_keys("near", 100, partition=0)
        group.wait_until_committed({0: 100})
        group.stop(member)

        # The same at the start.
        group.path("cure").touch()
        group.write_keys("near", 100, partition=0)
        group.join()
        group.wait_until_committed({0: 200})
        group.wait(lambda: len(group.notices("partition_unavailable")) == 2, "the new member's notice")
        yield lambda: three.start(2)

        group.wait_until_handled()
        group.stop_all()
        assert is_named(group, "partition_available", 1)
        assert (group.checker.replays, group.notices("cluster_down")) == (0, [])


@scenario
def test_after_an_outage_the_broker_that_returns_is_served(program, three):
    with Group(program, [three], three.create_on([[1], [2]])) as group:
        group.write_keys("before", 10, partition=1)
        group.join()
        group.wait_until_committed({0: 0, 1: 10})
        yield lambda: three.kill(1, 2, 3)

        group.wait(lambda: group.notices("cluster_down"), "a notice")
        yield lambda: three.start(1)

        group.write_keys("after", 100, partition=0)
        group.wait_until_committed({0: 100})
        group.wait(lambda: is_named(group, "partition_unavailable", 1), "a notice")
        group.stop_all()


@scenario
def test_an_unclean_election_skips_nothing(program, three):
    unclean = {"unclean.leader.election.enable": "true"}
    with contextlib.ExitStack() as stack:
        topics = [three.create_on([[2, 3]], config=unclean) for _ in range(2)]
        running, stopped = groups = [
            stack.enter_context(Group(program, [three], topic, properties=LATEST)) for topic in topics
        ]
        for group in groups:
            group.join()
            group.wait_until_committed({0: 0})
            group.write_keys("kept", 100)
        yield lambda: three.stop(3)

        for group in groups:
            group.write_keys("cut", 500)
            group.wait_until_committed({0: 600})
        stopped.stop_all()
        yield lambda: (three.kill(2), time.sleep(6), three.start(3))

        for group in groups:
            wait_until(
                lambda g=group: [each.leader for each in three.partitions(g.topic)] == [3], "an election"
            )
            group.producers = [three.producer()]
            group.write_keys("new", 1000)
        stopped.join()
        for group in running, stopped:
            group.wait_until_handled()
            group.wait_until_committed({0: 1100})
            group.stop_all()
            assert len(group.notices("offset_reset")) == 1
            # Without leader epochs, which librdkafka has since 2.1, the cut cannot be found.
            assert group.checker.replays == (100 if program.name == "cpp/librdkafka" else 0)


@scenario
def test_a_stop_says_that_the_last_commit_failed(program, one):
    with Group(program, [one], one.create_on([[1]])) as group:
        group.write(group.blocked("slow"))
        member = group.join()
        group.member_running("slow")
        yield lambda: one.freeze(1)

        group.unblock("slow")
        group.wait_until_handled()
        member.terminate()
        # Ten seconds for the commit and eight for closing are stated. The rest is for a busy machine.
        member.wait(28)
        assert group.ending(member) == "commit_failed"


@scenario
def test_nothing_is_committed_past_a_batch_that_cannot_be_decoded(program, one):
    with Group(program, [one], one.create_on([[1]])) as group:
        group.producers = [one.producer({"compression.type": "gzip", "linger.ms": 200})]
        group.write_keys("before", 100)
        segment = one.segment(1, group.topic)
        start = segment.stat().st_size
        group.write_keys("damaged", 100)
        group.write_keys("after", 100)
        with segment.open("r+b") as file:
            file.seek(start + 100)
            file.write(bytes(40))
        assert group.ending(group.join()) == "undecodable"
        assert group.committed().get(0, 0) <= 100


def flow(group, seconds):
    end = time.monotonic() + seconds
    while time.monotonic() < end:
        group.write_keys("key", 30)
        keep_waiting(group, 0.1)


def wait_until_in_sync(brokers):
    def in_sync():
        topics = brokers.admin.list_topics(timeout=30).topics.values()
        return all(len(each.isrs) == 3 for topic in topics for each in topic.partitions.values())

    wait_until(in_sync, "the replicas to catch up")


@scenario
def test_three_replicas_survive_a_rolling_restart_and_a_kill(program, replicated):
    def restart(node):
        replicated.stop(node)
        replicated.start(node)
        wait_until_in_sync(replicated)

    # A session that outlasts each outage, so that no partition moves.
    with Group(
        program,
        [replicated],
        replicated.create_on(ON_EVERY_BROKER),
        properties={"session.timeout.ms": "45000"},
    ) as group:
        group.join()
        for node in [1, 2, 3]:
            group.write(group.record(f"key-{number % 30}", sleep_ms=20) for number in range(1000))
            group.wait(lambda: group.checker.events["done"], "work to begin")
            yield lambda node=node: restart(node)
        flow(group, 1)
        # After the restarts the first broker leads every partition, and is the coordinator.
        yield lambda: replicated.kill(replicated.partitions("__consumer_offsets")[0].leader)

        flow(group, 10)
        group.wait_until_handled()
        group.stop_all()
        assert (group.checker.replays, group.notices("offset_reset")) == (0, [])


@scenario
def test_a_move_goes_on_when_a_leader_dies_or_freezes(program, replicated):
    topic = replicated.create_on(ON_EVERY_BROKER * 2)
    with Group(program, [replicated], topic, move=["crc32:6", "murmur2"]) as group:
        group.join()
        group.wait_until_all_work(lambda: write_round(group))
        group.producers = [replicated.producer({"partitioner": "murmur2_random"})]
        keep_writing(group, 3)
        yield lambda: replicated.kill(2)

        keep_writing(group, 10)
        group.wait_until_handled()
        yield lambda: (replicated.start(2), wait_until_in_sync(replicated), replicated.freeze(3))

        keep_writing(group, 10)
        group.wait_until_handled()
        group.wait(lambda: group.notices("move_done"), "the move's end")
        group.stop_all()
        assert alarms(group) == []


@pytest.mark.parametrize(
    ("move", "partitioner"), [(None, "consistent_random"), (["crc32:6", "murmur2"], "murmur2_random")]
)
def test_a_group_of_every_language_follows_a_move_while_its_coordinator_dies(
    replicated, pytestconfig, move, partitioner
):
    topic = replicated.create_on(ON_EVERY_BROKER * 2)
    settings = {"properties": {"partition.assignment.strategy": None}, "move": move, "growth_wait_ms": 30_000}
    with Group(None, [replicated], topic, **settings) as group:
        group.producers = [replicated.producer(NOTICES_GROWTH_SOON)]
        for program in chosen(CONSUMERS, pytestconfig):
            group.join(program)
        group.wait_until_all_work(lambda: write_round(group))
        for _ in range(10):
            write_round(group, sleep_ms=100)

        replicated.add_partitions(topic, 10)
        group.producers = [replicated.producer({"partitioner": partitioner})]
        keep_writing(group, 1)
        assert group.checker.unfinished(group.written), "the group must lag"
        replicated.kill(1)
        keep_writing(group, 15)
        group.wait_until_handled()
        group.wait(lambda: group.notices("move_done"), "the move's end")
        group.stop_all()
        assert sum(len(each) > 1 for each in partitions_of(replicated, topic).values()) > 120
        assert alarms(group) == []
