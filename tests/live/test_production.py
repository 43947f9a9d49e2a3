"""Batches, outages, futures, ordering keys, control and metrics, in every driver at once."""

import re
import time

from prometheus_client.parser import text_string_to_metric_families
from support.manual import ROOT

from live.consuming import Group
from live.scenarios import keep_waiting, scenario
from live.waiting import DEADLINE_S

KEYS = [f"key-{number}" for number in range(100)]
METRICS = set(re.findall(r"`(kpart_consumer_\w+)`", (ROOT / "docs/operating.md").read_text()))


def wait_for_the_commit(group):
    group.wait_until_handled()
    group.wait_until_committed(
        {p: end for p, end in group.clusters[0].end_offsets(group.topic).items() if end}
    )


@scenario
def test_a_poison_record_in_a_batch_is_dead_lettered_alone(program, broker):
    with Group(program, [broker], broker.create_topic(2), batch=100, dead_letter_after=3) as group:
        group.write(group.record(key) for key in KEYS * 3)
        group.write(
            [group.record("key-7", fail_until=group.path("never")), group.record("key-8", refuse=True)]
        )
        group.write(group.record(key) for key in KEYS * 3)
        group.join()
        wait_for_the_commit(group)
        group.stop_all()
        assert group.checker.events["dead"] == 2 and group.checker.events["done"] == 600
        assert group.checker.largest_batch == 100


@scenario
def test_ten_seconds_of_outage_dead_letter_nothing_and_a_lone_poison_record_is(program, broker):
    def new_group(**settings):
        return Group(program, [broker], broker.create_topic(2), dead_letter_after=3, **settings)

    with new_group() as single, new_group(batch=100) as batched, new_group() as lone:
        lone.write([lone.record("poison", fail_until=lone.path("never"))])
        lone.join()
        up, groups = single.path("up"), [single, batched]
        for group in groups:
            group.write(group.record(key, fail_until=up) for key in KEYS * 20)
            group.join()
        for group in groups:
            group.wait(lambda group=group: group.checker.events["fail"], "a call to fail")
        began = time.monotonic()
        keep_waiting(single, 10)
        assert single.checker.events["fail"] < 100 + 15 * (time.monotonic() - began)
        up.touch()
        for group in groups:
            wait_for_the_commit(group)
            group.stop_all()
            assert group.checker.events["dead"] == 0
            assert len(group.notices("outage")) == len(group.notices("outage_over")) == 1
        wait_for_the_commit(lone)
        assert lone.checker.events == {"start": 3, "fail": 3, "dead": 1}


@scenario
def test_a_retry_that_is_asked_for_never_counts_and_a_timeout_frees_the_workers(program, broker):
    timeout = {"handler_timeout_ms": 1000} if program.cancels else {}
    with Group(program, [broker], broker.create_topic(1), dead_letter_after=2, **timeout) as group:
        group.write(group.record(key, ask_until=5) for key in KEYS)
        group.write(group.record(key, hang_until=2 * program.cancels) for key in KEYS[:6])
        group.join()
        group.wait_until_handled()
        group.stop_all()
        assert group.checker.events == {"start": 106, "done": 106}
        assert len(group.notices("handler_failed")) == 6 * program.cancels
    if not program.cancels:
        with Group(program, [broker], "unused", handler_timeout_ms=1000) as group:
            assert group.join().wait(DEADLINE_S) != 0
            assert "can be cancelled" in group.log()


@scenario
def test_a_future_holds_its_key_and_no_worker(program, broker):
    with Group(program, [broker], broker.create_topic(1), workers=1, future=True) as group:
        group.write(group.record(key, wait_for=group.path("gate")) for key in KEYS[:10] * 2)
        group.join()
        group.wait(lambda: group.checker.events["start"] == 10, "ten futures to run")
        keep_waiting(group, 1)
        assert (group.checker.events["start"], group.committed()) == (10, {0: 0})
        group.path("gate").touch()
        wait_for_the_commit(group)
        group.stop_all()


def write_under_other_keys(group, keys, **behaviour):
    """Each record has a Kafka key of its own, and the journal's key in its value and in a header."""
    records = [(key, group.record(key, **behaviour, **{"as": key})) for key in keys]
    group.write(
        record | {"key": f"{key}/{group.written[key]}/{place}", "headers": {"tenant": key}}
        for place, (key, record) in enumerate(records)
    )


@scenario
def test_an_ordering_key_orders_and_can_change_between_runs(program, broker):
    orderings = [{"key_header": "tenant"}, {"key_name": "first"}, {"order_by": "partition"}]
    with Group(program, [broker], broker.create_topic(1)) as group:
        usual = group.settings
        for run, ordering in enumerate(orderings):
            group.settings = usual | ordering
            # Each run but the last leaves a key unfinished behind many that are finished.
            if "order_by" not in ordering:
                write_under_other_keys(group, [f"stuck-{run}"] * 3, fail_until=group.path("cure"))
            else:
                group.path("cure").touch()
            write_under_other_keys(group, sorted(KEYS[:4] * 25), sleep_ms=2)
            member = group.join()
            group.wait_until_handled(but="stuck")
            if "order_by" in ordering:
                wait_for_the_commit(group)
            group.stop(member)
        group.stop_all()
        assert len(group.notices("metadata_ignored")) == 2


@scenario
def test_a_key_has_one_order_across_topics(program, broker):
    topics = [broker.create_topic(2) for _ in range(2)]
    properties = {"partition.assignment.strategy": None}
    settings = {"other_topics": topics[1:], "across_topics": True, "properties": properties}
    with Group(program, [broker], topics[0], **settings) as group:
        first = int(time.time() * 1000) - 10_000
        group.write(
            group.record(KEYS[step % 7], sleep_ms=2)
            | {"topic": topics[step % 3 % 2], "timestamp": first + step}
            for step in range(600)
        )
        group.join()
        group.join()
        group.wait_until_handled()
        # Only the range assignor gives the second member both topics' partition.
        group.wait_until_all_work(lambda: group.write(group.record(key) for key in KEYS[7:17]))
        group.wait_until_handled()
        group.stop_all()


def report(group):
    """The state, the verdict, and each sample's sum over its labels."""
    if not group.path("report").exists():
        return None, None, {}
    text = group.path("report").read_text()
    samples = {}
    for family in text_string_to_metric_families(text):
        for sample in family.samples:
            assert sample.labels["group"] == group.id
            name = sample.name + (f" {float(sample.labels['le'])}" if "le" in sample.labels else "")
            samples[name] = samples.get(name, 0) + sample.value
    return *text.split()[1:3], samples


@scenario
def test_an_operator_can_pause_it_and_sees_its_state_and_metrics(program, broker):
    with Group(program, [broker], broker.create_topic(2), stuck_after_ms=2000) as group:
        group.settings["operator"] = str(group.path(""))
        group.write_keys("before", 20)
        group.join()
        group.wait_until_handled()
        group.path("pause").touch()
        group.wait(lambda: report(group)[:2] == ("paused", "healthy"), "the pause")
        group.write_keys("after", 30)
        group.write(group.blocked("hung"))
        group.wait(lambda: report(group)[2]["kpart_consumer_lag_records"] == 36, "the lag")
        assert group.checker.events == {"assigned": 1, "start": 20, "done": 20}

        group.path("pause").unlink()
        group.wait(lambda: report(group)[:2] == ("running", "unhealthy"), "the handler to count as hung")
        group.wait(lambda: report(group)[2]["kpart_consumer_stuck_keys"] == 1, "the stuck key")
        group.unblock("hung")
        group.wait(lambda: report(group)[2]["kpart_consumer_done_records_total"] == 56, "the count")
        _, verdict, samples = report(group)
        assert {re.sub(r"_(bucket .*|sum|count)$", "", name) for name in samples} == METRICS
        seconds = "kpart_consumer_handler_seconds"
        assert samples[f"{seconds}_count"] == samples[f"{seconds}_bucket inf"] == 56
        assert samples[f"{seconds}_bucket 1.0"] < 56 and samples[f"{seconds}_sum"] >= 2
        assert (verdict, samples["kpart_consumer_lag_records"]) == ("healthy", 0)
        group.stop_all()
        lines = group.path("journal").read_text().splitlines()
        assert [line.split()[::3] for line in (lines[0], lines[-1])] == [["assigned", "2"], ["revoked", "2"]]
