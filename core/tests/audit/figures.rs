//! Shares, times, damage and the fix.

use std::collections::{BTreeMap, BTreeSet};

use kpart::Scheme::{Crc32, Fnv1a, Murmur2};
use kpart::audit::{Audit, Header, Key, Record};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::topic::{Topic, count, options, users, writers};

#[test]
fn shares_allow_for_chance_matches() {
    let mut topic = Topic::new(4);
    topic.write(Murmur2, 4, &users(0..6000));
    topic.write(Fnv1a, 4, &users(0..3000));
    topic.round_robin(4, &users(6000..7000));
    let report = topic.report();
    assert_eq!(writers(&report), [(Murmur2, 4), (Fnv1a, 4)]);
    let shares = report.writers.iter().map(|writer| writer.attribution.share);
    for (share, truth) in shares
        .chain([report.unexplained.share])
        .zip([0.6, 0.3, 0.1])
    {
        assert!((share - truth).abs() < 0.015, "{share} is not {truth}");
    }
}

#[test]
fn a_writers_times_come_from_records_that_only_it_explains() {
    let mut topic = Topic::new(3);
    topic.write(Murmur2, 3, &users(0..3000));
    topic.write(Crc32, 3, &users(0..1000));
    topic.write(Murmur2, 3, &users(0..2000));
    let report = topic.report();
    let deploy = &report.writers[1].attribution;
    let times = deploy.times.clone().unwrap();
    assert!((3001..3020).contains(times.start()) && (3980..=4000).contains(times.end()));
    assert_eq!(
        deploy.offsets.values().map(|it| it.start()).min(),
        Some(times.start())
    );

    assert_eq!(
        report.timeline.iter().map(|it| it.records).sum::<u64>(),
        6000
    );
    for period in &report.timeline {
        let during = (3001..=4000).contains(period.times.start());
        assert!(
            (period.shares.writers[1] - f64::from(during)).abs() < 1e-3,
            "{period:?}"
        );
    }
}

#[test]
fn labels_show_which_service_is_which_writer() {
    let mut topic = Topic::new(12);
    topic.label = Some(b"billing");
    topic.write(Murmur2, 12, &users(0..300));
    topic.label = Some(b"search");
    topic.write(Crc32, 12, &users(0..200));
    topic.label = None;
    topic.write(Murmur2, 12, &users(0..100));
    let report = topic.report();
    let rows = report.by_label.iter();
    let rows = rows.map(|it| {
        (
            it.label.as_deref(),
            it.records,
            it.shares.writers[1].round(),
        )
    });
    let expected = [
        (Some(&b"billing"[..]), 300, 0.0),
        (Some(b"search"), 200, 1.0),
        (None, 100, 0.0),
    ];
    assert_eq!(Vec::from_iter(rows), expected);
    assert_eq!(report.keys, 300);
}

#[test]
fn split_keys_come_worst_first() {
    let mut topic = Topic::new(4);
    for (key, partitions) in [
        ("mild", &[0, 0, 0, 1][..]),
        ("bad", &[2, 3, 3, 2]),
        ("whole", &[1; 9]),
    ] {
        partitions
            .iter()
            .for_each(|&at| topic.put(key.as_bytes(), at));
    }
    topic.put(b"undead", 0);
    topic.delete(b"undead", 1);
    topic.put(b"reborn", 0);
    topic.delete(b"reborn", 0);
    (0..3).for_each(|_| topic.put(b"reborn", 3));
    topic.put(b"reborn", 2);
    let report = topic.report();
    let splits = report.splits.iter();
    let splits = splits.map(|it| {
        (
            it.key.bytes().unwrap().to_vec(),
            it.newest,
            it.missed_tombstone,
        )
    });
    let expected = [
        (&b"undead"[..], Some(1), true),
        (b"reborn", Some(2), false),
        (b"bad", Some(2), false),
        (b"mild", Some(1), false),
    ];
    assert_eq!(
        Vec::from_iter(splits),
        expected.map(|it| (it.0.to_vec(), it.1, it.2))
    );
    assert_eq!(report.missed_tombstones, 1);
    assert_eq!(
        (
            report.hot_keys[0].key.bytes().unwrap(),
            report.hot_keys[0].records
        ),
        (&b"whole"[..], 9)
    );
    assert_eq!(report.load, [6, 11, 3, 5]);
}

#[test]
fn the_fix_moves_the_keys_of_the_writers_that_change() {
    let mut topic = Topic::new(12);
    topic.write(Murmur2, 12, &users(0..1000));
    topic.write(Crc32, 12, &users(0..250));
    let report = topic.report();
    let moved = report.fix.unwrap().moved_key_share;
    assert_eq!((moved * 1000.0).round() as u64, report.split_keys);
    assert!((moved - 0.25 * 11.0 / 12.0).abs() < 0.02);
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(4), cases: 100, ..Default::default() })]

    #[test]
    fn split_keys_equal_a_plain_count_in_any_order(
        records in prop::collection::vec((prop::collection::vec(0..3u8, 1..4), 0..5i32, 0..3u8), 0..80),
    ) {
        let mut partitions = BTreeMap::<Vec<u8>, BTreeSet<i32>>::new();
        for (key, partition, _) in &records {
            partitions.entry(key.clone()).or_default().insert(*partition);
        }
        partitions.retain(|_, places| places.len() > 1);

        let audit = |records: &mut dyn Iterator<Item = &(Vec<u8>, i32, u8)>| {
            let mut audit = Audit::new(options(Some(5)));
            for (key, partition, label) in records {
                let mut record = Record::new(Key::Exact(key), *partition);
                let (name, value) = (&b"service"[..], Some(std::slice::from_ref(label)));
                let headers = [Header { name, value }];
                record.headers = &headers;
                audit.add(&record).unwrap();
            }
            audit.finish()
        };
        let (forward, backward) = (audit(&mut records.iter()), audit(&mut records.iter().rev()));
        let found = (forward.splits.iter()).map(|it| (it.key.bytes().unwrap().to_vec(), it.sites.iter().map(|at| at.partition).collect()));
        prop_assert_eq!(BTreeMap::from_iter(found), partitions);
        prop_assert!(forward.splits.iter().map(|it| it.key).eq(backward.splits.iter().map(|it| it.key)));
        prop_assert_eq!((forward.verdict, forward.partitions), (backward.verdict, count(5)));
    }
}
