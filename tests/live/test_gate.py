"""The gate passes a healthy topic, and nothing that it has not read. Its advice is followed too."""

import json
import os
import re
import subprocess
import threading
import time

import pytest

from live.auditing import JAVA, KEYS, KPART, audit, codes, run, write
from live.broker import unique
from live.waiting import DEADLINE_S

HOUR_MS = 3_600_000
GATE = ["--expect", "murmur2"]


def now_ms():
    return int(time.time() * 1000)


def outcome(report):
    return report["expect"]["outcome"], report["status"]


def begin(broker, topic, config):
    producer = broker.producer(config | {"transactional.id": unique("open")})
    producer.init_transactions(DEADLINE_S)
    producer.begin_transaction()
    for key in KEYS:
        producer.produce(topic, b"value", key)
    assert producer.flush(DEADLINE_S) == 0
    return producer


def test_a_healthy_topic_passes_from_every_start(broker, tmp_path):
    topic = broker.create_topic(12)
    write(broker, topic, [*KEYS, None], JAVA, timestamp=now_ms() - 2 * HOUR_MS)
    bookmark = ["--bookmark", tmp_path / "mark"]
    assert audit(broker, topic, *GATE, *bookmark)["status"] == 3
    write(broker, topic, [*KEYS, None], JAVA)
    for start, rounds in [([], 2), (["--since", "1h"], 1), (["--until", "1h"], 1), (bookmark, 1)]:
        report = audit(broker, topic, *GATE, *start)
        assert (outcome(report), report["findings"]) == (("pass", 0), [])
        assert (report["expect"]["matched"], report["expect"]["unkeyed"]) == (rounds * len(KEYS), rounds)


def test_records_behind_an_open_transaction_are_read_or_prove_nothing(broker):
    topic = broker.create_topic(6)
    write(broker, topic, KEYS, JAVA)
    producer = begin(broker, topic, JAVA)
    write(broker, topic, KEYS)
    for start in [[], ["--since", "1h"], ["--last", "5"]]:
        report = audit(broker, topic, *GATE, "--transaction-wait", "0", *start)
        assert outcome(report) == ("unproven", 3)
        assert f"{2 * len(KEYS)} offsets behind it" in report["notes"][0]

    commit = threading.Timer(2, producer.commit_transaction, [DEADLINE_S])
    commit.start()
    report = audit(broker, topic, *GATE, "--transaction-wait", "60")
    commit.join()
    assert (outcome(report), report["records"], report["partial"]) == (("fail", 1), 3 * len(KEYS), False)


def test_a_backfill_with_old_stamps_fails(broker, tmp_path):
    topic = broker.create_topic(12)
    switch, bookmark = now_ms(), ["--bookmark", tmp_path / "mark"]
    audit(broker, topic, *bookmark)
    write(broker, topic, KEYS[:50], timestamp=switch - 2 * HOUR_MS)
    write(broker, topic, KEYS, JAVA)
    # No time can mark a place before it.
    assert outcome(audit(broker, topic, *GATE, *bookmark)) == ("fail", 1)
    assert codes(audit(broker, topic, *GATE, "--since", str(switch))) == ["switched"]
    write(broker, topic, KEYS[:50], timestamp=switch - 2 * HOUR_MS)
    report = audit(broker, topic, *GATE, "--since", str(switch))
    assert (outcome(report), report["records"]) == (("fail", 1), len(KEYS) + 50)


def test_a_window_finds_the_writer_that_came_long_before_it(broker):
    topic = broker.create_topic(2)
    write(broker, topic, KEYS, JAVA, timestamp=now_ms() - 48 * HOUR_MS)
    # More than the sample takes, so that only its oldest stretch has the first writer.
    write(broker, topic, KEYS * 100, {"linger.ms": 20}, timestamp=now_ms() - 30 * HOUR_MS)
    write(broker, topic, KEYS)
    for window in [["--since", "1d"], ["--last", "100"]]:
        report = audit(broker, topic, *window)
        assert (report["status"], report["verdict"], codes(report)) == (1, "consistent", ["switched"])
        assert report["earlier"]["records"] <= 24_000
        assert not any("Keep every new producer" in note for note in report["notes"])
    gated = audit(broker, topic, "--since", "1d", "--expect", "crc32")
    assert (outcome(gated), gated["findings"][0]["severity"]) == (("pass", 0), "hint")


@pytest.mark.parametrize("settings", [[], ["-X", "topic.auto.offset.reset=latest"]])
def test_records_that_are_deleted_during_the_read_prove_nothing(broker, settings):
    topic = broker.create_topic(1)
    write(broker, topic, KEYS * 10, JAVA | {"batch.num.messages": 60, "linger.ms": 100})
    # One small batch at a time, each after a wait, so that the read outlasts the deletion.
    slowly = ["max.partition.fetch.bytes=1", "queued.min.messages=1", "fetch.min.bytes=9999999"]
    flags = [word for setting in [*slowly, "fetch.wait.max.ms=1000"] for word in ["-X", setting]]
    command = [KPART, "audit", "-b", broker.address, "-t", topic, "--json", *GATE, *flags, *settings]
    terminal, stderr = os.openpty()
    options = {"stdout": subprocess.PIPE, "stderr": stderr, "env": os.environ | {"TERM": "xterm"}}
    with subprocess.Popen(command, **options) as process:
        os.close(stderr)
        shown = b""
        while not re.search(rb" [1-9]\d* of 3,000 offsets", shown):
            shown += os.read(terminal, 4096)
        broker.delete_records(topic, 0, 2950)
        report = json.loads(process.communicate(timeout=DEADLINE_S)[0])
    os.close(terminal)
    assert (report["expect"]["outcome"], process.returncode, report["partial"]) == ("unproven", 3, True)
    assert f"deleted {3000 - report['records']:,} offsets during the read" in report["notes"][0]
    assert report["writers"][0]["offsets"][0]["last"] == 2999


def test_a_bookmark_knows_when_its_records_or_its_topic_are_gone(broker, tmp_path):
    topic = broker.create_topic(2)
    bookmark = ["--bookmark", tmp_path / "mark"]
    audit(broker, topic, *bookmark)
    write(broker, topic, KEYS, JAVA)
    broker.delete_records(topic, 1, 7)
    report = audit(broker, topic, *GATE, *bookmark)
    assert outcome(report) == ("unproven", 3)
    assert "already deleted 7 offsets" in report["notes"][0]

    broker.remake_topic(topic, 2)
    write(broker, topic, KEYS, JAVA)
    refused = run("-b", broker.address, "-t", topic, *GATE, *bookmark)
    assert (refused.returncode, b"made again since the bookmark" in refused.stderr) == (2, True)


def test_a_bookmark_covers_partitions_that_were_added_since(broker, tmp_path):
    topic = broker.create_topic(2)
    bookmark = ["--bookmark", tmp_path / "mark"]
    audit(broker, topic, *bookmark)
    broker.add_partitions(topic, 5)
    write(broker, topic, KEYS, JAVA)
    report = audit(broker, topic, *GATE, *bookmark)
    assert (outcome(report), report["records"]) == (("pass", 0), len(KEYS))


def test_one_split_key_is_found_past_the_memory_cap(broker):
    topic = broker.create_topic(12)
    keys = [b"42", *(f"{number:0200}".encode() for number in range(60_000))]
    write(broker, topic, keys, JAVA | {"linger.ms": 20})
    healthy = audit(broker, topic, "--max-memory", "64M")
    assert (healthy["status"], healthy["estimated"], healthy["every_record_checked"]) == (0, True, True)
    write(broker, topic, [b"42"])
    report = audit(broker, topic, "--max-memory", "64M")
    assert (report["status"], report["split_keys"], report["worst_split_keys"][0]["key"]) == (1, 1, "42")
    assert outcome(audit(broker, topic, "--max-memory", "64M", *GATE)) == ("fail", 1)


def test_the_cheaper_way_to_agree_works_as_printed(broker, tmp_path):
    topic = broker.create_topic(9)
    for keys, config in [(KEYS, {}), (KEYS[:40], JAVA), (KEYS, {})]:
        write(broker, topic, keys, config)
    way = audit(broker, topic)["findings"][0]["ways"][0]
    name, value = way["changes"][0]["settings"][0]["setting"].split("=")
    gate = ["--expect", way["scheme"], "--bookmark", tmp_path / "mark"]
    audit(broker, topic, *gate)
    write(broker, topic, KEYS[:40], {name: value})
    assert (way["scheme"], outcome(audit(broker, topic, *gate))) == ("crc32", ("pass", 0))


def test_tombstones_that_are_sent_again_as_advised_delete_their_keys(broker):
    topic = broker.create_topic(9)
    write(broker, topic, KEYS, JAVA, timestamp=now_ms() - 2000)
    write(broker, topic, KEYS[:5], value=None, timestamp=now_ms() - 1000)
    [finding] = audit(broker, topic)["findings"]
    assert (finding["code"], "places keys by murmur2" in finding["fix"]) == ("useless_tombstones", True)
    write(broker, topic, KEYS[:5], JAVA, value=None)
    last = {(message.key(), message.partition()): message.value() for message in broker.read(topic)}
    assert {key for (key, _), value in last.items() if value} == set(KEYS[5:])
    assert [finding["severity"] for finding in audit(broker, topic)["findings"]] == ["hint"]
