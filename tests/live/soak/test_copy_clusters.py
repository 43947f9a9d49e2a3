"""`kpart copy` and `kpart wait` on clusters that are too slow to start for every run of the tests."""

import subprocess

from live.auditing import KEYS, KPART, write
from live.broker import GUARDED, Broker, unique
from live.copying import (
    by_time,
    command,
    commit,
    ended,
    histories,
    read_until,
    records,
    running,
    split_topic,
)
from live.replicas import Brokers
from live.waiting import wait_until

REPLICATED = {"default.replication.factor": 3, "transaction.state.log.replication.factor": 3}


def test_a_copy_goes_on_while_each_broker_dies_in_turn():
    with Brokers(3, offsets_on=[1, 2, 3], settings=REPLICATED) as cluster:
        source, destination, group = split_topic(cluster, KEYS), unique("copy"), unique("group")
        commit(cluster, group, source, {0: 5})
        line = command(cluster, source, destination, "-n", "10", "--follow", "--group", group, "--json")
        with running(line) as process:
            read_until(process, "Caught up")
            for node in [1, 2, 3]:
                write(cluster, source, KEYS * 100, {"linger.ms": 20}, value=b"%d" % node)
                cluster.kill(node)
                write(cluster, source, KEYS, value=b"without %d" % node)
                written = len(cluster.read(source))
                wait_until(lambda n=written: len(cluster.read(destination)) == n, "the copy to catch up")
                cluster.start(node)
                topics = [source, destination, "__consumer_offsets", "__transaction_state"]
                wait_until(
                    lambda topics=topics: all(
                        {len(it.isrs) for it in cluster.partitions(topic)} == {3} for topic in topics
                    ),
                    "every replica to catch up",
                )
            process.terminate()
            report = ended(process)
        assert (report["exit"], len(cluster.committed(group, destination))) == (0, 10), report
        assert histories(records(cluster, destination)) == histories(by_time(records(cluster, source)))


def test_a_wait_outlasts_a_restart():
    with Broker() as broker:
        topic, group = split_topic(broker, KEYS), unique("group")
        commit(broker, group, topic, {0: 5})
        with running([KPART, "wait", "-b", broker.address, "-t", topic, "-g", group, "--json"]) as process:
            read_until(process, "Waiting")
            broker.restart()
            commit(broker, group, topic, broker.end_offsets(topic))
            assert ended(process)["drained"]


def test_the_listed_permissions_are_enough_and_each_is_needed():
    with Broker(secure=True, settings=GUARDED) as broker:
        login = [f"-X{name}={value}" for name, value in broker.secure_config.items()]

        def run(*arguments):
            return subprocess.run([KPART, *arguments, *login], capture_output=True, text=True, timeout=60)

        for withheld in [None, *range(9)]:
            source, to, group = split_topic(broker, KEYS), unique("copy"), unique("group")
            commit(broker, group, source, {0: 5})
            needed = [("TOPIC", source, it) for it in ["READ", "DESCRIBE_CONFIGS"]]
            needed += [("TOPIC", to, it) for it in ["READ", "WRITE", "DESCRIBE_CONFIGS", "CREATE"]]
            needed += [("GROUP", it, "READ") for it in [f"kpart-copy-{to}", group]]
            needed += [("TRANSACTIONAL_ID", f"kpart-copy-{to}", "WRITE")]
            broker.grant([it for at, it in enumerate(needed) if at != withheld])
            done = run("copy", "-t", source, "--to", to, "-n", "3", "--group", group)
            if withheld is None:
                assert done.returncode == 0, done.stderr
            else:
                assert (done.returncode, "uthoriz" in done.stderr) == (2, True), (needed[withheld], done)

        topic, group = split_topic(broker, KEYS), unique("group")
        commit(broker, group, topic, {0: 5})
        broker.grant([("TOPIC", topic, "READ"), ("GROUP", group, "DESCRIBE")])
        assert run("wait", "-t", topic, "--group", group, "--timeout=0").returncode == 1
