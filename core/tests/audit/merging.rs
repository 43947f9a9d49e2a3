//! Audits of pieces, merged in any order, give the report of one pass, findings included.

use kpart::Scheme::{Crc32, Murmur2};
use kpart::audit::{Audit, Error, Options, Verdict};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use rand::Rng;
use rand::seq::SliceRandom;

use crate::generator::Encoding::{Digits, Long};
use crate::generator::{Log, audit_of};
use crate::topic::count;

/// A topic with ids in two encodings, a second writer, a few misplaced records, deletes and null
/// keys.
fn troubled(seed: u64) -> Log {
    let mut log = Log::new(seed);
    log.scheme = Murmur2;
    log.fill(|log, id, _| {
        let key = Digits.of(id);
        match log.rng.random_range(0..100) {
            0..10 => log.put(Long.of(id)).sent_by("binary"),
            10..18 => log
                .push(key.clone(), Crc32.partition(&key, count(log.partitions)))
                .sent_by("crc"),
            18..22 => log.put(key).value = None,
            22..42 => log.put(key).key = None,
            42 => _ = log.push(key, 0),
            _ => _ = log.put(key),
        }
    });
    log
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(11), cases: 40, ..Default::default() })]

    #[test]
    fn pieces_give_the_report_of_one_pass(seed in 0..1000u64, pieces in 2..7usize, is_capped: bool) {
        let log = troubled(seed);
        let mut options = log.options();
        options.expect = Some(Murmur2.into());
        if is_capped {
            options.memory = log.ids.len() * 150;
        }
        let mut rng = log.rng.clone();
        let records = log.records();
        let mut parts = vec![Vec::new(); pieces];
        records.iter().for_each(|&record| parts[rng.random_range(0..pieces)].push(record));
        let mut audits = Vec::from_iter(parts.iter().map(|part| audit_of(part, options.clone())));
        audits.shuffle(&mut rng);
        let mut merged = audits.pop().unwrap();
        audits.into_iter().for_each(|audit| merged.merge(audit).unwrap());

        let [merged, whole] = [merged, audit_of(&records, options)].map(Audit::finish);
        prop_assert_eq!(whole.estimated, is_capped);
        prop_assert!(!whole.findings.is_empty());
        let [merged, whole] = [merged, whole].map(|it| serde_json::json!([it, it.expectation]));
        for (field, value) in whole[0].as_object().unwrap() {
            prop_assert_eq!(&merged[0][field], value, "{}", field);
        }
        prop_assert_eq!(&merged[1], &whole[1]);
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
