"""`kpart scan` on a few topics. test_whole_cluster.py has it on 400."""

import json
import re
import subprocess

import pytest
from support.manual import first_column, section

from live.auditing import JAVA, KEYS, KPART, audit, codes, healthy, write
from live.broker import unique
from live.copying import placed_by_a_real_client, split_topic
from live.waiting import DEADLINE_S


def run(broker, *arguments):
    line = [KPART, "scan", "-b", broker.address, *arguments]
    return subprocess.run(line, capture_output=True, text=True, timeout=DEADLINE_S)


def scan(broker, *arguments):
    done = run(broker, "--json", *arguments)
    return done.returncode, {it["topic"]: it for it in json.loads(done.stdout)["topics"]}


def states(broker, *arguments):
    status, topics = scan(broker, *arguments)
    return status, {name: it["state"] for name, it in topics.items()}


@pytest.fixture(scope="module")
def family(broker):
    prefix = unique("family")
    healthy(broker, f"{prefix}.java")
    healthy(broker, f"{prefix}-rdkafka", {})
    broker.create_topic(3, f"{prefix}.empty")
    split_topic(broker, KEYS, f"{prefix}.split")
    return prefix


def test_each_entry_is_the_topics_own_audit(broker, family):
    status, topics = scan(broker, "-t", f"{family}*")
    ranked = [(name.removeprefix(family), it.pop("state"), it.pop("error")) for name, it in topics.items()]
    expected = [
        (".split", "broken"),
        ("-rdkafka", "healthy"),
        (".java", "healthy"),
        (".empty", "inconclusive"),
    ]
    assert (status, ranked) == (1, [(*it, None) for it in expected])
    for name, entry in topics.items():
        alone = audit(broker, name)
        assert entry | {"status": alone["status"]} == alone


@pytest.mark.parametrize(
    ("arguments", "status", "ends"),
    [
        (["-t", "{}.java"], 0, [".java"]),
        (["-t", "{}.java", "-t", "{}.empty"], 0, [".empty", ".java"]),
        (["-t", "{}.empty"], 3, [".empty"]),
        (["-t", "{}-*"], 0, ["-rdkafka"]),
        (["-t", "{}.*a"], 0, ["-rdkafka", ".java"]),
        (["-t", r"^{}\.(java|split)"], 1, [".java", ".split"]),
        (["-t", "{}*", "--exclude", "*.split", "--exclude", ".*y"], 0, ["-rdkafka", ".java"]),
        (["-t", "{}.rdkafka", "-t", "{}.java"], 3, [".java", ".rdkafka"]),
    ],
)
def test_patterns_choose_topics_and_a_name_that_is_missing_is_no_pass(
    broker, family, arguments, status, ends
):
    found, topics = scan(broker, *[it.format(family) for it in arguments])
    assert (found, sorted(topics)) == (status, [family + end for end in ends])


def test_the_page_and_the_json_hold_what_the_manual_says_and_redact_hides_keys(broker, family, tmp_path):
    page, chosen = tmp_path / "scan.html", ["-t", f"{family}*", "-t", "<b>(x)"]
    report = json.loads(run(broker, *chosen, "--json", "--html", page).stdout)
    fields = set(report) | set(report["topics"][0]) - set(audit(broker, f"{family}.java"))
    assert fields == first_column(section("docs/scan.md", "The JSON of a scan"))
    assert set(report["states"]) == first_column(section("docs/scan.md", "States"))
    text = page.read_text()
    assert all(it in text for it in [f"{family}.empty", "mixed_writers", "&#34;order-", "&#60;b&#62;(x)"])
    assert "<b>(x)" not in text
    assert broker.address not in text
    hidden = [run(broker, *chosen, "--redact", *more).stdout for more in [["--json"], ["--html", page]]]
    assert re.findall(rf"order-\d|注文|{broker.address}", "".join(hidden) + page.read_text()) == []


def test_it_reads_only_the_newest_records_and_says_so(broker):
    topic = split_topic(broker, KEYS)
    write(broker, topic, [b"user-%d" % it for it in range(15_000)], {"linger.ms": 20})
    status, topics = scan(broker, "-t", topic)
    assert (status, topics[topic]["records"]) == (0, 10_000 // 6 * 6)
    assert topics[topic]["notes"] == ["Only the last 1666 offsets of each partition were judged."]
    assert states(broker, "-t", topic, "--last", "5000") == (1, {topic: "broken"})


def test_of_large_records_it_reads_fewer_and_still_the_newest(broker):
    topic, zipped = broker.create_topic(6), {"compression.type": "lz4", "linger.ms": 20}
    write(broker, topic, KEYS * 3, JAVA | zipped, value=bytes(100_000))
    write(broker, topic, KEYS[:40], zipped)
    entry = scan(broker, "-t", topic)[1][topic]
    assert (entry["state"], entry["partial"]) == ("broken", False)
    assert 100 < entry["records"] - 40 < (32 << 20) / 100_000


def test_an_open_transaction_makes_its_topic_partial_and_aborted_records_do_not_count(broker):
    topic, other = healthy(broker), healthy(broker)
    producer = broker.producer({"transactional.id": unique("id")})
    producer.init_transactions()
    producer.begin_transaction()
    for key in KEYS:
        producer.produce(topic, b"value", key)
    producer.flush(DEADLINE_S)
    chosen = ["-t", topic, "-t", other]
    assert states(broker, *chosen, "--transaction-wait=0") == (3, {topic: "partial", other: "healthy"})
    assert states(broker, *chosen, "-Xisolation.level=read_uncommitted")[1][topic] == "broken"
    producer.abort_transaction()
    assert states(broker, *chosen, "--transaction-wait=60") == (0, {topic: "healthy", other: "healthy"})


def test_deliberate_routing_is_unexplained_until_it_is_declared(broker):
    topic = broker.create_topic(6)
    placed, producer = placed_by_a_real_client(broker, KEYS[:200], 6), broker.producer({"linger.ms": 20})
    for tenant, partition in placed.items():
        for item in range(5):
            producer.produce(topic, b"value", b"%s/%d" % (tenant, item), partition)
    producer.flush(DEADLINE_S)
    assert states(broker, "-t", topic) == (1, {topic: "unexplained"})
    assert states(broker, "-t", topic, "--routing=before:/") == (0, {topic: "healthy"})
    assert f"-t {topic} --routing after:/\n" in run(broker, "-t", topic, "--routing=after:/").stdout


def test_it_knows_which_topics_are_compacted(broker):
    plain, compacted = broker.create_topic(3), broker.create_topic(3, config={"cleanup.policy": "compact"})
    for topic in [plain, compacted]:
        write(broker, topic, KEYS + [b"null"] * 100, JAVA)
    topics = scan(broker, "-t", plain, "-t", compacted)[1]
    assert [(it["state"], codes(it)) for it in topics.values()] == [
        ("broken", ["no_useful_key"]),
        ("healthy", ["no_useful_key"]),
    ]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [(["-t", "(a"], "unclosed group"), (["-t", "a)|(b"], "unopened group"), (["--html", "-"], "file name")],
)
def test_a_bad_call_is_refused(broker, arguments, cause):
    done = run(broker, *arguments)
    assert (done.returncode, cause in done.stderr) == (2, True)
