//! The audit checks what lies outside the window or the sample, and gives no pass where it cannot.

use std::collections::BTreeMap;

use kpart::Scheme::{Crc32, Murmur2};
use kpart::audit::{Options, Outcome, Report, Requirement, Severity, Start, Verdict};

use crate::generator::Encoding::{AvroString, Digits, Long, Prefixed};
use crate::generator::{Log, audit_of, codes};
use crate::topic::count;

fn java() -> Log {
    let mut log = Log::new(0);
    (log.scheme, log.partitions, log.encoding) = (Murmur2, 12, Prefixed);
    log
}

fn gate(log: &Log, start: Start) -> Options {
    let mut options = log.options();
    (options.expect, options.start) = (Some(Murmur2.into()), start);
    options
}

fn outcome(report: &Report) -> Outcome {
    report.expectation.as_ref().unwrap().outcome
}

/// Writes with each scheme in turn, and returns the time between.
fn switch(log: &mut Log, schemes: [kpart::Scheme; 2]) -> i64 {
    log.scheme = schemes[0];
    log.fill_healthily();
    let moment = log.rows.last().unwrap().time + 1;
    log.scheme = schemes[1];
    log.fill_healthily();
    moment
}

#[test]
fn a_backfill_with_old_stamps_is_judged() {
    let mut log = java();
    let moment = switch(&mut log, [Crc32, Murmur2]);
    assert_eq!(
        outcome(&log.audit(gate(&log, Start::Time(moment))).finish()),
        Outcome::Pass
    );
    log.scheme = Crc32;
    (0..50).for_each(|id| log.put(Prefixed.of(id)).time = moment - 7_200_000);
    let options = gate(&log, Start::Time(moment));
    assert_eq!(outcome(&log.audit(options.clone()).finish()), Outcome::Fail);

    // In a dump that is sorted by time, it comes before the start is known.
    let mut records = log.records();
    records.sort_by_key(|(row, _)| row.time);
    let report = audit_of(&records, options).finish();
    assert_eq!(
        (outcome(&report), report.partial),
        (Outcome::Unproven, true)
    );
}

#[test]
fn offsets_mark_the_start_exactly() {
    let mut log = java();
    log.scheme = Crc32;
    log.fill_healthily();
    let ends = BTreeMap::from_iter(
        log.records()
            .iter()
            .map(|(row, offset)| (row.partition, offset + 1)),
    );
    let options = gate(&log, Start::Offsets(ends));
    assert_eq!(
        outcome(&log.audit(options.clone()).finish()),
        Outcome::Unproven
    );
    log.push(b"42".into(), 8).time = 1;
    log.scheme = Murmur2;
    log.fill_healthily();
    let expectation = log.audit(options).finish().expectation.unwrap();
    assert_eq!(
        (expectation.matched, expectation.mismatched),
        (log.length as u64, 1)
    );
}

#[test]
fn a_switch_before_the_window_is_a_fault_and_under_the_gate_a_hint() {
    let mut log = java();
    let moment = switch(&mut log, [Murmur2, Crc32]);
    let mut options = log.options();
    options.start = Start::Time(moment);
    let report = log.audit(options.clone()).finish();
    assert_eq!(
        (report.verdict, codes(&report.findings), report.has_fault()),
        (Verdict::Consistent, vec!["switched"], true)
    );

    options.expect = Some(Crc32.into());
    let gated = log.audit(options).finish();
    assert_eq!(
        (outcome(&gated), gated.findings[0].severity),
        (Outcome::Pass, Severity::Hint)
    );
}

#[test]
fn a_new_schema_id_before_the_window_is_found() {
    let mut log = java();
    log.encoding = AvroString(4);
    log.fill_healthily();
    let mut options = log.options();
    options.start = Start::Time(log.rows.last().unwrap().time + 1);
    log.fill_healthily();
    assert_eq!(
        codes(&log.audit(options.clone()).finish().findings),
        [""; 0]
    );
    log.rows.truncate(log.length);
    log.encoding = AvroString(5);
    log.fill_healthily();
    assert_eq!(codes(&log.audit(options).finish().findings), ["twin_keys"]);
}

#[test]
fn until_leaves_out_later_stamps_wherever_they_lie() {
    let mut log = java();
    let moment = switch(&mut log, [Murmur2, Crc32]);
    log.rows[0].time = i64::MAX;
    let mut options = gate(&log, Start::Beginning);
    options.until = Some(moment - 1);
    let report = log.audit(options).finish();
    assert_eq!(
        (outcome(&report), report.records, report.later_records),
        (Outcome::Pass, log.length as u64 - 1, log.length as u64 + 1)
    );
}

#[test]
fn a_required_producer_must_write_enough_keys_to_rule_out_luck() {
    let mut log = java();
    log.fill_healthily();
    let mut options = gate(&log, Start::Beginning);
    options.require.push(Requirement {
        header: "service".into(),
        value: "refunds".into(),
    });
    for (id, due) in [(1, 3), (1, 3), (2, 2), (3, 1), (4, 0)] {
        assert_eq!(
            outcome(&log.audit(options.clone()).finish()),
            Outcome::Unproven
        );
        log.put(Prefixed.of(id)).sent_by("refunds");
        let gate = log.audit(options.clone()).finish().expectation.unwrap();
        assert_eq!(gate.required[0].keys_missing, due);
    }
    assert_eq!(outcome(&log.audit(options).finish()), Outcome::Pass);
}

#[test]
fn a_fault_fails_the_gate_though_every_record_matches() {
    let mut log = java();
    for encoding in [Digits, Long] {
        log.encoding = encoding;
        log.fill_healthily();
    }
    let gate = log
        .audit(gate(&log, Start::Beginning))
        .finish()
        .expectation
        .unwrap();
    assert_eq!((gate.outcome, gate.mismatched), (Outcome::Fail, 0));
}

/// 60,000 keys in room for a few thousand, with or without the count, in a dump's order.
fn past_the_cap(more: impl Fn(&mut Log)) -> [Report; 2] {
    let mut log = java();
    (0..60_000).for_each(|id| _ = log.put(Prefixed.of(id)));
    more(&mut log);
    [Some(count(12)), None].map(|partitions| {
        let mut options = log.options();
        (options.memory, options.partitions) = (1 << 20, partitions);
        let report = log.audit(options).finish();
        assert!(report.one_key_in >= 16);
        report
    })
}

#[test]
fn past_the_cap_a_healthy_topic_is_still_consistent() {
    for report in past_the_cap(|_| {}) {
        assert_eq!(
            (
                report.verdict,
                report.every_record_checked,
                report.has_fault()
            ),
            (Verdict::Consistent, true, false)
        );
    }
}

#[test]
fn past_the_cap_one_split_key_is_found() {
    for id in [5, 17_000, 59_999] {
        let key = Prefixed.of(id);
        let [home, stray] = [0, 5].map(|step| (java().place(&key) + step) % 12);
        for report in past_the_cap(|log| _ = log.push(key.clone(), stray)) {
            assert_eq!(
                (report.verdict, report.split_keys, report.has_fault()),
                (Verdict::Unexplained, 1, true)
            );
            let split = report.splits.iter().next().unwrap();
            assert_eq!(split.key.bytes(), Some(&key[..]));
            assert_eq!(
                Vec::from_iter(split.sites.iter().map(|it| it.partition)),
                [home.min(stray), home.max(stray)]
            );
        }
    }
}

#[test]
fn past_the_cap_a_misplaced_key_is_not_called_split() {
    for report in past_the_cap(|log| _ = log.push(b"42".into(), 8)) {
        assert_eq!(
            (report.verdict, report.split_keys),
            (Verdict::Unexplained, 0)
        );
    }
}

#[test]
fn past_the_cap_a_hot_split_key_is_found_among_too_many_strays() {
    let reports = past_the_cap(|log| {
        (0..20_000).for_each(|turn| _ = log.push(b"42".into(), [4, 8][turn % 2]));
        log.scheme = Crc32;
        (0..15_000).for_each(|id| _ = log.put(Prefixed.of(id)));
    });
    for report in reports {
        let worst = report.splits.iter().next().unwrap();
        assert_eq!(
            (worst.key.bytes(), report.hot_keys[0].key.bytes()),
            (Some(&b"42"[..]), Some(&b"42"[..]))
        );
        assert!(
            report.split_keys.abs_diff(13_750) < 1500,
            "{}",
            report.split_keys
        );
    }
}

#[test]
fn past_the_cap_twins_stay_together() {
    for report in past_the_cap(|log| (0..20_000).for_each(|id| _ = log.put(AvroString(9).of(id)))) {
        let ids = report.findings[0].figures["ids"].as_u64().unwrap();
        assert!(ids.abs_diff(20_000) < 3000, "{ids}");
    }
}

#[test]
fn a_window_whose_keys_fit_two_schemes_is_no_switch_from_one_of_them() {
    let mut log = java();
    log.scheme = kpart::Scheme::Murmur2SignedTail;
    log.fill(|log, id, _| _ = log.put(format!("{id}-café").into()));
    let mut options = log.options();
    options.start = Start::Time(log.rows.last().unwrap().time + 1);
    log.fill_healthily();
    assert_eq!(codes(&log.audit(options).finish().findings), [""; 0]);
}
