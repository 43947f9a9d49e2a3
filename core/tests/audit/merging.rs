//! Audits of pieces, merged in any order, give the report of one pass, findings included.

use kpart::Scheme::{Crc32, Fnv1aMask, Murmur2, Murmur2SignedTail};
use kpart::audit::{Audit, Error, Options, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::Rng;
use rand::seq::SliceRandom;
use serde_json::Value;

use crate::generator::Encoding::{Digits, Long, Prefixed};
use crate::generator::{Log, Row, audit_of};
use crate::topic::count;

#[derive(Clone, Copy, Debug)]
enum Story {
    /// Ids in two encodings, a second writer, a few misplaced records, deletes and null keys.
    Troubled,
    Healthy,
    /// Each piece may lead with another writer.
    EvenMix,
    Switched,
    OneStray,
    /// Only the last few keys tell the writer from murmur2.
    LateAccents,
    /// In partition 0 of 16, it looks like its more widely used sibling.
    MaskedFnv,
    Retried,
}

#[derive(Clone, Copy, Debug)]
enum Cut {
    Dealt,
    /// As files by the hour.
    ByTime,
    /// As Spark's Kafka source.
    ByPartition,
}

fn story() -> impl Strategy<Value = Story> {
    use Story::*;
    let stories = [
        Troubled,
        Healthy,
        EvenMix,
        Switched,
        OneStray,
        LateAccents,
        MaskedFnv,
        Retried,
    ];
    prop::sample::select(stories.to_vec())
}

fn cut() -> impl Strategy<Value = Cut> {
    prop::sample::select(vec![Cut::Dealt, Cut::ByTime, Cut::ByPartition])
}

fn log_of(story: Story, seed: u64) -> Log {
    let mut log = Log::new(seed);
    log.scheme = match story {
        Story::LateAccents => Murmur2SignedTail,
        Story::MaskedFnv => Fnv1aMask,
        _ => Murmur2,
    };
    if let Story::MaskedFnv = story {
        log.partitions = 16;
    }
    log.ids = Vec::from_iter(log.ids[0]..log.ids[0] + 12_000);
    log.length = 24_000;
    log.fill(|log, id, progress| {
        let key = Prefixed.of(id);
        let by_crc32 = Crc32.partition(&key, count(log.partitions));
        match (story, log.rng.random_range(0..100)) {
            (Story::Troubled, 0..10) => log.put(Long.of(id)).sent_by("binary"),
            (Story::Troubled, 10..14) => _ = log.put(Digits.of(id)),
            (Story::Troubled, 14..18) | (Story::EvenMix, 0..50) => {
                log.push(key, by_crc32).sent_by("crc")
            }
            (Story::Troubled, 18..22) => log.put(key).value = None,
            (Story::Troubled, 22..42) => log.put(key).key = None,
            (Story::Troubled, 42) => _ = log.push(key, 0),
            (Story::Switched, _) if progress < 0.4 => _ = log.push(key, by_crc32),
            (Story::LateAccents, 0..20) if progress > 0.98 => {
                log.put(format!("{id}-é").into());
            }
            (Story::Retried, 0) => log.put(key).time -= 20_000_000,
            _ => _ = log.put(key),
        }
    });
    if let Story::OneStray = story {
        let stray = log.rng.random_range(0..log.length);
        log.rows[stray].partition = (log.rows[stray].partition + 1) % log.partitions;
    }
    log
}

/// Merges pairs at random, as a tree of any shape.
fn merged(log: &Log, cut: Cut, pieces: usize, options: &Options) -> Audit {
    let mut rng = log.rng.clone();
    let mut records = log.records();
    if let Cut::ByTime = cut {
        records.sort_by_key(|it| it.0.time);
    }
    let mut parts: Vec<Vec<(&Row, i64)>> = vec![Vec::new(); pieces.max(log.partitions as usize)];
    for (at, &record) in records.iter().enumerate() {
        let piece = match cut {
            Cut::Dealt => rng.random_range(0..pieces),
            Cut::ByTime => at * pieces / records.len(),
            Cut::ByPartition => record.0.partition as usize,
        };
        parts[piece].push(record);
    }
    let mut audits = Vec::from_iter(parts.iter().map(|part| audit_of(part, options.clone())));
    loop {
        audits.shuffle(&mut rng);
        let last = audits.pop().unwrap();
        match audits.last_mut() {
            Some(other) => other.merge(last).unwrap(),
            None => return last,
        }
    }
}

fn fields(audit: Audit) -> serde_json::Map<String, Value> {
    let report = audit.finish();
    let mut fields = serde_json::json!(report).as_object().unwrap().clone();
    fields.insert("expect".into(), serde_json::json!(report.expectation));
    fields
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), cases: 96, max_shrink_iters: 0, failure_persistence: None, ..Default::default() })]

    /// At the lowest cap, each piece is past it too.
    #[test]
    fn pieces_give_the_report_of_one_pass(
        seed in 0..1000u64,
        story in story(),
        cut in cut(),
        pieces in 2..7usize,
        memory in prop::sample::select(vec![150 << 10, 1 << 20, 200 << 20]),
    ) {
        let log = log_of(story, seed);
        let mut options = log.options();
        options.expect = Some(Murmur2.into());
        options.memory = memory;
        let [merged, whole] = [merged(&log, cut, pieces, &options), log.audit(options)].map(fields);
        let is_capped = memory < 200 << 20;
        prop_assert_eq!(&whole["estimated"], is_capped);
        let verdict = match story {
            Story::Troubled | Story::EvenMix | Story::Switched => "mixed",
            Story::OneStray => "unexplained",
            _ => "consistent",
        };
        prop_assert_eq!(&whole["verdict"], verdict);
        for (field, value) in &whole {
            // Pieces that interleave hide some backward times, unless the sample has every record.
            let may_differ = is_capped && matches!(story, Story::Retried) && field == "findings";
            prop_assert!(may_differ || &merged[field] == value, "{field}:\n{}\n{value}", merged[field]);
        }
    }
}

#[test]
fn pieces_that_dropped_records_for_different_writers_vouch_for_neither() {
    let [mut first, second] = [Murmur2, Crc32].map(|scheme| {
        let mut log = Log::new(3);
        log.scheme = scheme;
        log.fill_healthily();
        let mut options = log.options();
        options.memory = log.ids.len() * 100;
        log.audit(options)
    });
    first.merge(second).unwrap();
    let report = first.finish();
    assert_eq!(
        (report.verdict, report.every_record_checked),
        (Verdict::Mixed, false)
    );
}

#[test]
fn audits_with_different_options_are_not_merged() {
    let other = Audit::new(Log::new(0).options());
    assert_eq!(
        Audit::new(Options::default()).merge(other),
        Err(Error::DifferentOptions)
    );
}
