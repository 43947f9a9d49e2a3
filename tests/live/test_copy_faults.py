"""A compacted topic that two schemes wrote is copied through kills and a broker's restart."""

import os
import random
import signal
import subprocess
import time

from live.auditing import JAVA
from live.broker import COMPACTED, Broker, unique
from live.copying import (
    by_time,
    change_settings,
    command,
    commit,
    copy,
    ended,
    histories,
    now_ms,
    placed_by_a_real_client,
    read_until,
    records,
    running,
)
from live.waiting import DEADLINE_S, wait_until

KILLS = int(os.environ.get("KPART_COPY_KILLS", "8"))
KEYS = [b"account-%d" % number for number in range(500)]
# The topic stays compacted, but its cleaner rests, so that every record can be compared.
RESTING = {"min.compaction.lag.ms": "86400000", "segment.ms": "604800000"}


class Writers:
    """Java's scheme in transactions, some of them aborted, and librdkafka's without."""

    def __init__(self, broker, topic, chance):
        self.broker, self.topic, self.chance = broker, topic, chance
        self.table, self.count, self.clock = {}, 0, 0
        self.plain = broker.producer({"linger.ms": 5})
        self.transactional = broker.producer(JAVA | {"linger.ms": 5, "transactional.id": unique("writer")})
        self.transactional.init_transactions(DEADLINE_S)

    def wave(self, size):
        self.clock = max(self.clock, now_ms())
        self.table |= self.send(self.plain, size)
        for commits in [True, False]:
            self.transactional.begin_transaction()
            sent = self.send(self.transactional, size if commits else size // 10)
            if commits:
                self.transactional.commit_transaction(DEADLINE_S)
                self.table |= sent
            else:
                self.transactional.abort_transaction(DEADLINE_S)

    def send(self, producer, size):
        sent = {}
        for key in self.chance.choices(KEYS, k=size):
            self.count, self.clock = self.count + 1, self.clock + 1
            sent[key] = None if self.chance.random() < 0.1 else b"%d" % self.count
            headers = [("trace", b"%d" % self.count), ("trace", None)]
            producer.produce(self.topic, sent[key], key, timestamp=self.clock, headers=headers)
        assert producer.flush(DEADLINE_S) == 0
        return sent

    def send_binary_header_names(self):
        """kcat stamps its records itself, so they are older than the keys' other records."""
        lines = b"".join(b"%s:early-%s\n" % (key, key) for key in KEYS)
        kcat = ["kcat", "-P", "-b", self.broker.address, "-t", self.topic, "-K:", b"-Hn\xff=1", b"-Hn\xff=2"]
        subprocess.run(kcat, input=lines.replace(b"account", b"binary"), check=True, timeout=DEADLINE_S)
        self.table |= dict(line.split(b":") for line in lines.replace(b"account", b"binary").split())


def table_of(records):
    last = {record.content.key: record.content.value for record in records}
    return {key: value for key, value in last.items() if value is not None}


def size(broker, topic):
    return sum(broker.end_offsets(topic).values())


def wait_for_size(broker, topic, process, offsets):
    while size(broker, topic) < offsets:
        assert process.poll() is None, process.communicate()


def test_a_copy_survives_kills_and_a_restart_with_every_record_once():
    seed = int(os.environ.get("KPART_COPY_SEED", "15"))
    chance = random.Random(seed)
    with Broker() as broker:
        source = broker.create_topic(6, config=COMPACTED)
        writers = Writers(broker, source, chance)
        for _ in range(3):
            writers.wave(1000)
        wait_until(lambda: len(records(broker, source)) < 5000, "the source to be compacted")
        change_settings(broker, source, RESTING)
        writers.send_binary_header_names()

        destination, group = unique("copy"), unique("group")
        assert copy(broker, source, destination, "-n", "10", "--dry-run")["exit"] == 0
        line = command(broker, source, destination, "-n", "10", "--follow", "--json")
        for kill in range(KILLS):
            writers.wave(10_000 if kill % 2 else 1000)
            before = size(broker, destination) if kill else 0
            with running(line) as process:
                if kill == 0:
                    read_until(process, "Caught up")
                elif kill % 2:
                    wait_for_size(broker, destination, process, before + chance.randrange(100, 5000))
                else:
                    time.sleep(chance.uniform(0, 1.6))
                assert process.poll() is None, process.communicate()
            if kill == KILLS // 2:
                commit(
                    broker, group, source, {at: end - 99 for at, end in broker.end_offsets(source).items()}
                )

        writers.wave(15_000)
        before = size(broker, destination)
        with running([*line, "--group", group]) as process:
            wait_for_size(broker, destination, process, before + 100)
            # The broker goes away in the middle of a transaction.
            process.send_signal(signal.SIGSTOP)
            broker.stop()
            process.send_signal(signal.SIGCONT)
            broker.start()
            writers.wave(500)
            process.terminate()
            report = ended(process)
        assert (report["exit"], report["status"]) == (0, "copied"), report

        held, copied = records(broker, source), records(broker, destination)
        assert histories(copied) == histories(by_time(held))
        assert b"n\xff=1,n\xff=2" in {it.content.headers for it in copied}
        homes = placed_by_a_real_client(broker, writers.table, 10)
        assert all(it.partition == homes[it.content.key] for it in copied)
        table = {key: value for key, value in writers.table.items() if value is not None}
        assert table_of(copied) == table != table_of(held)
        aborted = len(records(broker, destination, "read_uncommitted")) - len(copied)
        assert report["aborted_records"] == aborted > 0

        old, new = broker.committed(group, source), broker.committed(group, destination)
        unread = {it.content for it in held if it.offset >= old[it.partition]}
        ahead = {it.content for it in copied if it.offset >= new[it.partition]}
        assert unread <= ahead
        assert report["groups"][0]["repeats"] == len(ahead - unread)

        # Once the destination is compacted, a new reader still builds the table, and the check holds.
        change_settings(broker, destination, COMPACTED | {"min.compaction.lag.ms": "0"})
        writers.wave(500)
        assert copy(broker, source, destination)["exit"] == 0
        wait_until(lambda: len(records(broker, destination)) < len(copied) * 0.9, "compaction")
        table = {key: value for key, value in writers.table.items() if value is not None}
        assert table_of(records(broker, destination)) == table
        report = copy(broker, source, destination)
        assert (report["exit"], report["check"]["only_in_source"] > 0) == (0, True), report
