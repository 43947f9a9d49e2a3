use std::collections::BTreeMap;
use std::convert::Infallible;

use kpart::copy::{Check, Merge, Round, Side};
use proptest::prelude::*;

use crate::topic::{Copy, NOW, Record, Topic, layout, limits, seeded, topics};

/// Each key's values, in the order of the topic, which must have each key in one partition.
fn histories(topic: &Topic) -> BTreeMap<Option<u32>, Vec<u32>> {
    let mut histories = BTreeMap::<_, Vec<_>>::new();
    for (_, record) in topic.records() {
        histories
            .entry(record.key)
            .or_default()
            .extend(record.value);
    }
    histories
}

fn true_histories(source: &Topic) -> BTreeMap<Option<u32>, Vec<u32>> {
    let mut histories = histories(source);
    histories.values_mut().for_each(|it| it.sort_unstable());
    histories
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn each_key_keeps_its_history_though_each_has_a_clock_of_its_own(
        source in topics(|number, key, _| number + i64::from(key % 4) * 1000),
        partitions in 1..11_usize,
        stint in 1..200_usize,
    ) {
        let mut copy = Copy::begin(source, partitions);
        while copy.go_on(stint) > 0 {}
        prop_assert_eq!(histories(&copy.destination), true_histories(&copy.source));
        prop_assert_eq!(copy.progress.positions, copy.source.ends);
    }

    #[test]
    fn with_any_timestamps_each_record_comes_once_and_a_partition_keeps_its_order(
        source in topics(|_, _, noise| noise),
        stint in 1..200_usize,
    ) {
        let mut copy = Copy::begin(source, 1);
        while copy.go_on(stint) > 0 {}
        let merged = Vec::from_iter(copy.destination.records().map(|it| it.1.value));
        prop_assert_eq!(merged.len(), copy.source.records().count());
        for partition in &copy.source.partitions {
            let own = Vec::from_iter(partition.iter().map(|it| it.value));
            prop_assert!(merged.iter().filter(|it| own.contains(it)).eq(&own));
        }
    }

    #[test]
    fn rounds_take_what_is_due_and_keep_the_order_of_time(
        source in topics(|number, _, _| number),
        cuts in prop::collection::vec(0..60_i64, 7),
    ) {
        let due = Vec::from_iter(source.ends.iter().zip(&cuts).map(|(end, cut)| *end.min(cut)));
        let mut next = source.reader(&source.starts, &source.ends);
        let mut read = |at| Ok::<_, Infallible>(next(at).map(|it| (it.outline(&layout(1), at), it)));
        let (mut merge, mut times) = (Merge::default(), Vec::new());
        for due in [due, source.ends.clone()] {
            let round = Round { due, visible: source.ends.clone() };
            let Ok(()) = merge.begin(&round, &mut read);
            while let Ok(Some((_, record))) = merge.next(&mut read) {
                times.push(record.time - NOW);
            }
            prop_assert!(merge.positions().iter().zip(&round.due).all(|(at, due)| at >= due));
        }
        prop_assert!(times.into_iter().eq(0..source.records().count() as i64));
    }
}

#[test]
fn a_record_that_is_not_due_waits_unless_it_is_older_than_one_that_is() {
    let mut source = Topic::new(2);
    for (partition, time) in [(0, 20), (1, 10), (1, 30)] {
        source.append(partition, Some(1), None, time);
    }
    let mut next = source.reader(&source.starts, &source.ends);
    let mut read = |at| Ok::<_, Infallible>(next(at).map(|it| (it.outline(&layout(1), at), ())));
    let round = Round {
        due: vec![1, 0],
        visible: vec![1, 2],
    };
    let mut merge = Merge::default();
    let Ok(()) = merge.begin(&round, &mut read);
    let taken = std::iter::from_fn(|| merge.next(&mut read).unwrap());
    assert_eq!(Vec::from_iter(taken.map(|it| it.0.timestamp)), [10, 20]);
    assert_eq!(merge.positions(), [1, 1]);
}

#[test]
fn a_stray_timestamp_does_not_disorder_a_long_topic() {
    for stray in [0, NOW * 2] {
        let mut source = Topic::new(2);
        source.append(0, None, None, stray);
        for number in 0..100_000 {
            let partition = (number / 1000 % 2) as usize;
            source.append(
                partition,
                Some(number % 1000),
                Some(number),
                NOW + i64::from(number),
            );
            if number == 50_500 {
                source.append(0, None, None, stray);
            }
        }
        let copy = Copy::whole(source, 3);
        assert_eq!(histories(&copy.destination), true_histories(&copy.source));
    }
}

#[test]
fn copying_and_checking_take_no_more_memory_for_a_longer_topic() {
    let peak = |length: u32| {
        let layout = layout(1);
        let record = |number: u32, offset: u32| Record {
            offset: offset.into(),
            key: Some(number),
            value: None,
            time: number.into(),
        };
        let mut copy = Copy::begin(Topic::new(2), 1);
        let ends = vec![i64::from(length / 2); 2];
        let source = || {
            let mut offsets = [0..length / 2, 0..length / 2];
            move |at: usize| {
                offsets[at]
                    .next()
                    .map(|it| record(it * 2 + at as u32, it).outline(&layout, at))
            }
        };
        let measured = allocation_counter::measure(|| {
            let mut next = source();
            let mut read = |at| Ok::<_, Infallible>(next(at).zip(Some(())));
            let (mut merge, due) = (Merge::default(), ends.clone());
            let Ok(()) = merge.begin(
                &Round {
                    due,
                    visible: ends.clone(),
                },
                &mut read,
            );
            while let Ok(Some((outline, ()))) = merge.next(&mut read) {
                copy.progress.add(&outline);
            }
            // The destination has lost every second record, so that many find no partner.
            let (mut next, mut copies) = (source(), (0..length).step_by(2));
            let read = |side, at| {
                Ok::<_, Infallible>(match side {
                    Side::Source => next(at),
                    Side::Destination => copies.next().map(|it| record(it, it).outline(&layout, 0)),
                })
            };
            let Ok(_) = Check::read(&copy.progress, &limits(&[]), &[], read);
        });
        assert_eq!(copy.progress.records(), u64::from(length));
        measured.bytes_max
    };
    let (short, long) = (peak(250_000), peak(1_000_000));
    assert!(
        long < short + short / 10 && long < 48 << 20,
        "{short} and {long} bytes"
    );
}
