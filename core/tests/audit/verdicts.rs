//! Topics that invite a confident wrong answer.

use kpart::Scheme::{self, Crc32, Fnv1a, Murmur2, Murmur2SignedTail, Murmur2Unsigned};
use kpart::audit::{Key, Record, Strength, Verdict};

use crate::topic::{Topic, count, options, users, writers};

#[test]
fn schemes_that_agree_on_the_data_are_a_tie() {
    let mut topic = Topic::new(16);
    topic.write(Murmur2Unsigned, 16, &users(0..200));
    let report = topic.report();
    assert_eq!(report.verdict, Verdict::Consistent);
    assert_eq!(
        report.writers[0].schemes,
        [
            Murmur2,
            Murmur2Unsigned,
            Scheme::Murmur2Charlen,
            Murmur2SignedTail
        ]
    );
    assert_eq!(report.writers[0].evidence, Strength::Strong);
    assert!(report.fix.is_none());
}

#[test]
fn one_key_among_many_breaks_a_tie() {
    let mut topic = Topic::new(12);
    let accented = (0..).map(|id| format!("{id}é").into_bytes());
    let telling = |key: &Vec<u8>| {
        let place = |scheme: Scheme| scheme.partition(key, count(12));
        ![Murmur2, Scheme::Murmur2Charlen]
            .map(place)
            .contains(&place(Murmur2SignedTail))
    };
    topic.write(Murmur2SignedTail, 12, &users(0..30_000));
    topic.write(
        Murmur2SignedTail,
        12,
        &Vec::from_iter(accented.filter(telling).take(1)),
    );
    let report = topic.report();
    assert_eq!(report.verdict, Verdict::Consistent);
    assert_eq!(report.writers[0].schemes, [Murmur2SignedTail]);
}

#[test]
fn one_stray_key_that_fits_a_variant_by_chance_breaks_no_tie() {
    let twelve = count(12);
    let mut topic = Topic::new(12);
    topic.write(Murmur2, 12, &users(0..200));
    let [usual, variant] =
        [Murmur2, Murmur2SignedTail].map(|it| it.partition("café".as_bytes(), twelve));
    let elsewhere = (0..12).find(|it| ![usual, variant].contains(it)).unwrap();
    assert_ne!(usual, variant);
    for partition in [variant, variant, elsewhere] {
        topic.put("café".as_bytes(), partition);
    }
    let report = topic.report();
    assert_eq!(
        (report.verdict, writers(&report)),
        (Verdict::Unexplained, vec![(Murmur2, 12)])
    );
}

#[test]
fn a_hot_key_is_one_piece_of_evidence() {
    let mut topic = Topic::new(12);
    for _ in 0..100_000 {
        topic.write(Murmur2, 12, &users(0..2));
    }
    assert_eq!(topic.report().verdict, Verdict::Inconclusive);

    let mut topic = Topic::new(12);
    topic.write(Murmur2, 12, &users(0..500));
    for _ in 0..100_000 {
        topic.write(Crc32, 12, &users(0..1));
    }
    let report = topic.report();
    assert_eq!(report.verdict, Verdict::Unexplained);
    assert_eq!(writers(&report), [(Murmur2, 12)]);
}

#[test]
fn a_split_key_is_a_finding_even_with_too_few_keys_to_name_a_writer() {
    let mut topic = Topic::new(12);
    topic.put(b"a", 1);
    topic.put(b"a", 2);
    let report = topic.report();
    assert_eq!(
        (report.verdict, report.split_keys),
        (Verdict::Unexplained, 1)
    );
    assert!(report.writers.is_empty());
}

#[test]
fn no_keys_is_inconclusive() {
    for given in [None, Some(1), Some(12)] {
        assert_eq!(
            Topic::with(options(given)).report().verdict,
            Verdict::Inconclusive
        );
        let mut topic = Topic::with(options(given));
        (0..100).for_each(|_| topic.add(Record::new(Key::Null, 0)));
        let report = topic.report();
        assert_eq!(
            (report.verdict, report.records),
            (Verdict::Inconclusive, 100)
        );
    }
}

#[test]
fn each_earlier_count_is_a_writer() {
    let mut topic = Topic::new(24);
    topic.write(Murmur2, 6, &users(0..600));
    topic.write(Murmur2, 12, &users(0..400));
    topic.write(Murmur2, 24, &users(0..200));
    let report = topic.report();
    assert_eq!(
        writers(&report),
        [(Murmur2, 6), (Murmur2, 12), (Murmur2, 24)]
    );
    assert_eq!(report.verdict, Verdict::Mixed);
    assert!(report.fix.is_none());
}

#[test]
fn reductions_of_one_hash_are_told_apart() {
    let mut topic = Topic::new(12);
    topic.write(Fnv1a, 12, &users(0..300));
    topic.write(Scheme::Fnv1aMask, 12, &users(0..200));
    assert_eq!(
        writers(&topic.report()),
        [(Fnv1a, 12), (Scheme::Fnv1aMask, 12)]
    );
}

#[test]
fn an_unknown_reduction_of_a_known_hash_is_no_writer() {
    for partitions in [3, 6, 10, 12, 24, 50] {
        let mut topic = Topic::new(partitions);
        for key in users(0..3000) {
            let floor_mod = (kpart::hash::murmur2(&key) as i32).rem_euclid(partitions);
            topic.put(&key, floor_mod);
        }
        let report = topic.report();
        assert_eq!(writers(&report), [], "{partitions} partitions");
        assert_eq!(report.verdict, Verdict::Unexplained);
    }
}

#[test]
fn a_writer_shows_through_round_robin_that_puts_every_key_everywhere() {
    let mut topic = Topic::new(12);
    for round in 0..12 {
        (0..3).for_each(|_| topic.write(Murmur2, 12, &users(0..120)));
        topic.now = round;
        topic.round_robin(12, &users(0..120));
    }
    let report = topic.report();
    assert_eq!(writers(&report), [(Murmur2, 12)]);
    assert_eq!(
        (report.verdict, report.split_keys),
        (Verdict::Unexplained, 120)
    );
    assert!((report.unexplained.share - 0.25).abs() < 1e-6);
}

#[test]
fn at_two_partitions_a_mirror_image_of_the_writer_does_not_explain_the_strays() {
    // On ASCII keys fnv1a and java-hashcode always differ in their lowest bit.
    let mut topic = Topic::new(2);
    topic.write(Fnv1a, 2, &users(0..2000));
    topic.round_robin(2, &users(2000..2500));
    assert_eq!(writers(&topic.report()), [(Fnv1a, 2)]);
}

#[test]
fn one_partition_proves_nothing_unless_it_is_known_to_be_the_only_one() {
    let verdict = |given| {
        let mut topic = Topic::with(options(given));
        topic.write(Murmur2, 1, &users(0..500));
        topic.report()
    };
    assert_eq!(verdict(None).verdict, Verdict::Inconclusive);
    let pinned = verdict(Some(12));
    assert_eq!(pinned.verdict, Verdict::Unexplained);
    assert_eq!(pinned.findings[0].code, "fixed_partition");
    let single = verdict(Some(1));
    assert_eq!(single.verdict, Verdict::Consistent);
    assert_eq!(single.writers[0].schemes, Scheme::ALL);
    assert_eq!(single.writers[0].evidence, Strength::None);
}

#[test]
fn the_count_is_inferred_from_a_dump_of_some_partitions() {
    for dumped in [0..1, 3..4, 0..4, 0..11] {
        let mut topic = Topic::with(options(None));
        let mut keys = users(0..2000);
        keys.retain(|key| dumped.contains(&Crc32.partition(key, count(12))));
        topic.write(Crc32, 12, &keys);
        let report = topic.report();
        assert_eq!(writers(&report), [(Crc32, 12)], "{dumped:?}");
        assert_eq!(
            (report.verdict, report.partitions),
            (Verdict::Consistent, count(12))
        );
    }
}

#[test]
fn the_largest_count_is_accepted() {
    let mut topic = Topic::new(i32::MAX);
    topic.write(Murmur2, 5000, &users(0..500));
    assert_eq!(writers(&topic.report()), [(Murmur2, 5000)]);
}

#[test]
fn spread_empty_keys_are_normal_for_librdkafka_alone() {
    let report = |scheme| {
        let mut topic = Topic::new(12);
        topic.write(scheme, 12, &users(0..100));
        topic.round_robin(12, &vec![Vec::new(); 24]);
        topic.report()
    };
    let librdkafka = report(Crc32);
    assert_eq!(
        (librdkafka.verdict, librdkafka.split_keys),
        (Verdict::Consistent, 0)
    );
    assert_eq!(librdkafka.keyed_records, 100);
    assert_eq!(librdkafka.fix.unwrap().empty_keys_pile_on, Some(9));
    let java = report(Murmur2);
    assert_eq!((java.verdict, java.split_keys), (Verdict::Unexplained, 1));
}

#[test]
fn damaged_keys_stay_out_of_the_verdict() {
    let report = |doubtful_but_fitting| {
        let mut topic = Topic::new(12);
        topic.write(Murmur2, 12, &users(doubtful_but_fitting..100));
        for key in users(0..doubtful_but_fitting) {
            let partition = Murmur2.partition(&key, count(12));
            topic.add(Record::new(Key::Doubtful(&key), partition));
        }
        topic.add(Record::new(Key::Lost, 3));
        let elsewhere = (Murmur2.partition(b"user-1", count(12)) + 1) % 12;
        topic.add(Record::new(Key::Doubtful(b"user-1"), elsewhere));
        topic.report()
    };
    let few = report(2);
    assert_eq!((few.verdict, few.split_keys), (Verdict::Consistent, 0));
    assert_eq!((few.keyed_records, few.damaged_records), (100, 2));
    // Nearly all the ambiguous keys fit here, so the one that does not may really be misplaced.
    assert_eq!(report(100).verdict, Verdict::Inconclusive);
}

#[test]
fn round_robin_over_sequential_ids_is_not_a_hash_that_counts() {
    // On decimal ids, java-hashcode is the id modulo 3, 7 or 21, give or take a constant.
    for partitions in [3, 7, 21] {
        for start in 0..partitions {
            let mut topic = Topic::new(partitions);
            topic.now = start.into();
            let ids = (100..1000).map(|id: u32| id.to_string().into_bytes());
            topic.round_robin(partitions, &Vec::from_iter(ids));
            assert_eq!(writers(&topic.report()), [], "{partitions}, from {start}");
        }
    }
}

#[test]
fn what_may_not_be_keys_gives_no_finding_without_a_writer() {
    let mut topic = Topic::new(12);
    topic.round_robin(12, &[users(0..50), users(0..50)].concat());
    topic.audit.mark_keys_assumed();
    assert_eq!(topic.report().verdict, Verdict::Inconclusive);
}
