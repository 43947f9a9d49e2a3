//! Sampling past the memory budget, the check of an expected scheme, which stays exact, and refused
//! records.

use kpart::Scheme::{Crc32, Murmur2};
use kpart::audit::{Audit, Error, Key, Options, Outcome, Record, Start, Verdict};

use crate::topic::{Topic, count, options, users, writers};

fn expecting_murmur2(partitions: Option<i32>) -> Options {
    let mut options = options(partitions);
    options.expect = Some(Murmur2.into());
    options
}

#[test]
fn past_the_budget_figures_are_close_estimates() {
    let [exact, sampled] = [1 << 30, 1 << 20].map(|memory| {
        let mut options = options(Some(12));
        options.memory = memory;
        let mut topic = Topic::with(options);
        topic.write(Murmur2, 12, &users(0..50_000));
        topic.write(Crc32, 12, &users(0..20_000));
        topic.write(Murmur2, 12, &vec![b"hot".to_vec(); 30_000]);
        topic.report()
    });
    let close = |a: u64, b: u64| a.abs_diff(b) * 10 < b;
    assert_eq!((exact.one_key_in, sampled.one_key_in), (1, 32));
    assert_eq!(
        (sampled.records, &sampled.load),
        (exact.records, &exact.load)
    );
    assert_eq!(writers(&sampled), writers(&exact));
    assert!(close(sampled.keys, exact.keys) && close(sampled.split_keys, exact.split_keys));
    assert!((sampled.writers[1].attribution.share - 0.2).abs() < 0.03);
    assert_eq!(sampled.hot_keys[0].key.bytes(), Some(&b"hot"[..]));
    assert!(close(sampled.hot_keys[0].records, 30_000));
    for split in sampled.splits.iter() {
        let mut due = [Murmur2, Crc32]
            .map(|scheme| (scheme.partition(split.key.bytes().unwrap(), count(12)), 1));
        due.sort();
        assert!(
            split
                .sites
                .iter()
                .map(|it| (it.partition, it.records))
                .eq(due)
        );
    }
}

#[test]
fn the_gate_sees_one_stray_that_the_sample_does_not() {
    let mut options = expecting_murmur2(Some(12));
    options.memory = 64 << 10;
    let mut topic = Topic::with(options);
    topic.write(Murmur2, 12, &users(0..30_000));
    topic.put(b"42", 5);
    topic.write(Murmur2, 12, &users(0..10));
    let report = topic.report();
    assert!(report.one_key_in >= 64);
    let gate = report.expectation.unwrap();
    assert_eq!(
        (gate.outcome, gate.matched, gate.mismatched),
        (Outcome::Fail, 30_010, 1)
    );
    assert_eq!(gate.last_mismatch, Some(30_001));
}

#[test]
fn the_gate_opens_only_on_proof() {
    let outcome = |partitions, fill: &dyn Fn(&mut Topic)| {
        let mut topic = Topic::with(expecting_murmur2(partitions));
        fill(&mut topic);
        topic.report().expectation.unwrap().outcome
    };
    for given in [None, Some(12)] {
        let after_good_records = |then: &dyn Fn(&mut Topic)| {
            outcome(given, &|topic| {
                topic.write(Murmur2, 12, &users(0..100));
                then(topic);
            })
        };
        assert_eq!(
            after_good_records(&|it| it.add(Record::new(Key::Null, 0))),
            Outcome::Pass
        );
        assert_eq!(after_good_records(&|it| it.put(b"42", 5)), Outcome::Fail);
        assert_eq!(
            after_good_records(&|it| it.add(Record::new(Key::Lost, 0))),
            Outcome::Unproven
        );
        assert_eq!(
            after_good_records(&|it| it.audit.mark_partial()),
            Outcome::Unproven
        );
        assert_eq!(
            outcome(given, &|it| it.add(Record::new(Key::Null, 3))),
            Outcome::Unproven
        );
    }
    assert_eq!(outcome(Some(12), &|it| it.put(b"42", 4)), Outcome::Pass);
    assert_eq!(outcome(None, &|it| it.put(b"42", 0)), Outcome::Unproven);
}

#[test]
fn records_before_the_start_only_show_the_count() {
    let mut options = expecting_murmur2(None);
    options.start = Start::Time(201);
    let mut topic = Topic::with(options);
    topic.write(Crc32, 12, &users(0..200));
    topic.put(b"42", 4);
    let report = topic.report();
    assert_eq!(
        (report.records, report.earlier.as_ref().unwrap().records),
        (1, 200)
    );
    assert_eq!(
        (report.verdict, report.partitions),
        (Verdict::Inconclusive, count(12))
    );
    assert_eq!(report.expectation.unwrap().outcome, Outcome::Pass);
}

#[test]
fn records_that_cannot_be_judged_are_refused() {
    let add =
        |options, partition| Audit::new(options).add(&Record::new(Key::Exact(b"a"), partition));
    assert_eq!(add(options(None), -1), Err(Error::ImplausiblePartition));
    assert_eq!(
        add(options(None), i32::MAX),
        Err(Error::ImplausiblePartition)
    );
    assert_eq!(
        add(options(Some(3)), 3),
        Err(Error::PartitionPastCount(3, count(3)))
    );
    let mut since = options(None);
    since.start = Start::Time(1);
    assert_eq!(add(since, 0), Err(Error::MissingTimestamp));
    let mut no_room = expecting_murmur2(None);
    no_room.memory = 0;
    assert_eq!(add(no_room, 0), Err(Error::CountNeeded));
}
