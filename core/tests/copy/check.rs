use std::collections::HashSet;

use kpart::copy::{Place, Survey, Verdict};
use proptest::prelude::*;

use crate::topic::{Copy, NOW, Topic, limits, seeded, topics};

const COMPACTED: &[(&str, &str)] = &[("cleanup.policy", "compact")];
const HOUR: &[(&str, &str)] = &[("retention.ms", "3600000")];

fn offsets_in(source: &Topic, shares: &[f64]) -> Vec<i64> {
    Vec::from_iter(
        source
            .ends
            .iter()
            .zip(shares)
            .map(|(&end, share)| (end as f64 * share) as i64),
    )
}

/// The values of the records from `offsets` on.
fn ahead(topic: &Topic, offsets: &[i64]) -> HashSet<Option<u32>> {
    let records = topic.records().filter(|(at, it)| it.offset >= offsets[*at]);
    records.map(|it| it.1.value).collect()
}

fn shares() -> impl Strategy<Value = Vec<f64>> {
    prop::collection::vec(0.0..=1.0, 7)
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_group_goes_on_at_its_first_unread_record_and_its_repeats_are_counted(
        source in topics(|number, _, noise| number / 8 + noise),
        partitions in 1..11_usize,
        shares in shares(),
    ) {
        let committed = offsets_in(&source, &shares);
        let unread = ahead(&source, &committed);
        let copy = Copy::whole(source, partitions);
        let checked = copy.check(&[], &[committed]);
        prop_assert_eq!(checked.verdict, Verdict::Exact);
        prop_assert_eq!(checked.matched as usize, copy.source.records().count());

        let group = &checked.groups[0];
        let to_read = ahead(&copy.destination, &group.offsets);
        prop_assert!(to_read.is_superset(&unread));
        prop_assert_eq!(group.unread as usize, unread.len());
        prop_assert_eq!(group.repeats as usize, to_read.len() - unread.len());
        for (records, &offset) in copy.destination.partitions.iter().zip(&group.offsets) {
            prop_assert!(records.get(offset as usize).is_none_or(|it| unread.contains(&it.value)));
        }
    }

    #[test]
    fn a_dry_run_foresees_the_copy(
        source in topics(|number, _, noise| number / 8 + noise),
        partitions in 1..11_usize,
        shares in shares(),
    ) {
        let groups = [offsets_in(&source, &shares)];
        let (plan, limits) = (Copy::begin(source.clone(), partitions), limits(&[]));
        let mut survey = Survey::new(&plan.progress, &limits, &groups);
        for (_, merged) in Copy::whole(source.clone(), 1).destination.records() {
            let (at, record) = source.records().find(|it| it.1.value == merged.value).unwrap();
            survey.add(&record.outline(&plan.layout, at), NOW).unwrap();
        }
        let (forecast, copy) = (survey.finish(), Copy::whole(source, partitions));
        let checked = copy.check(&[], &groups);
        prop_assert!(forecast.records.iter().map(|&it| it as i64).eq(copy.destination.ends));
        prop_assert_eq!(forecast.groups, checked.groups);
        prop_assert_eq!(forecast.doubts.tied.keys, checked.doubts.tied.keys);
    }

    #[test]
    fn compaction_of_either_topic_fails_no_check_and_makes_no_group_skip(
        source in topics(|number, _, noise| number / 8 + noise),
        partitions in 1..11_usize,
        shares in shares(),
        cleaned in (0.0..=1.0, 0.0..=1.0),
    ) {
        let committed = offsets_in(&source, &shares);
        let mut copy = Copy::whole(source, partitions);
        copy.source.compact(cleaned.0);
        copy.destination.compact(cleaned.1);
        let unread = ahead(&copy.source, &committed);
        let checked = copy.check(COMPACTED, &[committed]);
        prop_assert!(matches!(checked.verdict, Verdict::Exact | Verdict::Thinned), "{:?}", checked);

        let held = ahead(&copy.destination, &copy.destination.starts);
        let to_read = ahead(&copy.destination, &checked.groups[0].offsets);
        prop_assert!(unread.intersection(&held).all(|it| to_read.contains(it)));
        let shared = held.intersection(&ahead(&copy.source, &copy.source.starts)).count();
        prop_assert_eq!(checked.matched as usize, shared);
    }

    #[test]
    fn identical_records_fail_no_check_and_make_no_group_skip(
        mut source in topics(|_, _, _| 0),
        shares in shares(),
    ) {
        for record in source.partitions.iter_mut().flatten() {
            (record.key, record.value) = (record.key.map(|it| it % 2), Some(0));
        }
        let committed = offsets_in(&source, &shares);
        let unread = source.records().filter(|(at, it)| it.offset >= committed[*at]).count();
        let checked = Copy::whole(source, 3).check(&[], &[committed]);
        prop_assert_eq!(checked.verdict, Verdict::Exact);
        prop_assert_eq!(checked.groups[0].unread as usize, unread);
    }

    #[test]
    fn any_damage_to_the_destination_fails_the_check(
        source in topics(|number, _, _| number),
        place: prop::sample::Index,
        damage in 0..6,
    ) {
        let mut copy = Copy::whole(source, 2);
        let [first, second] = &mut copy.destination.partitions[..] else { unreachable!() };
        prop_assume!(first.len() > 1);
        let at = place.index(first.len() - 1);
        match damage {
            0 => drop(first.remove(at)),
            1 => first.insert(at, first[at]),
            2 => first.swap(at, at + 1),
            3 => first[at].time += 1,
            4 => first[at].value = None,
            _ => second.push(first.remove(at)),
        }
        prop_assert!(matches!(copy.check(&[], &[]).verdict, Verdict::Failed(_)));
    }

    #[test]
    fn a_record_that_the_copy_passed_over_fails_the_check_of_a_compacted_topic_too(
        source in topics(|number, _, _| number),
        place: prop::sample::Index,
        cleaned in 0.0..=1.0,
    ) {
        prop_assume!(!source.partitions[0].is_empty());
        let mut lacking = source.clone();
        lacking.partitions[0].remove(place.index(source.partitions[0].len()));
        let mut copy = Copy { source, ..Copy::whole(lacking, 3) };
        copy.destination.compact(cleaned);
        prop_assert!(matches!(copy.check(COMPACTED, &[]).verdict, Verdict::Failed(_)));
    }
}

fn one_partition(times: &[i64]) -> Copy {
    let mut source = Topic::new(1);
    for (&time, number) in times.iter().zip(0..) {
        source.append(0, Some(number), Some(number), time);
    }
    Copy::whole(source, 1)
}

#[test]
fn the_destination_may_lose_only_records_that_have_expired() {
    let mut copy = one_partition(&[NOW - 7_200_000, NOW - 60_000, NOW]);
    copy.destination.trim(0, 1);
    let checked = copy.check(HOUR, &[vec![0], vec![1]]);
    assert_eq!(
        (checked.verdict, checked.only_in_source),
        (Verdict::Thinned, 1)
    );
    assert_eq!(
        [checked.groups[0].deleted, checked.groups[1].deleted],
        [1, 0]
    );

    copy.destination.trim(0, 2);
    let loss = "The destination's partition 0 lacks 2 records of the source, such as the one at \
        offset 1 of partition 0.";
    assert_eq!(copy.check(HOUR, &[]).verdict, Verdict::Failed(loss.into()));
    let both = [HOUR[0], ("cleanup.policy", "compact,delete")];
    assert_eq!(
        copy.check(&both, &[]).verdict,
        Verdict::Unproven(loss.into())
    );
}

#[test]
fn a_group_gets_the_records_that_the_source_deleted_before_it_read_them() {
    let mut copy = one_partition(&[NOW, NOW, NOW, NOW]);
    copy.source.trim(0, 2);
    let checked = copy.check(HOUR, &[vec![1], vec![2]]);
    assert_eq!(
        (checked.verdict, checked.only_in_destination),
        (Verdict::Thinned, 2)
    );
    assert_eq!(
        [&checked.groups[0].offsets, &checked.groups[1].offsets],
        [&[0], &[2]]
    );
}

#[test]
fn a_copy_that_may_have_missed_a_tombstone_is_unproven() {
    let settings = [COMPACTED[0], ("delete.retention.ms", "1000")];
    for (pause, is_proven) in [(1000, true), (1001, false)] {
        let mut copy = one_partition(&[NOW, NOW]);
        // A tombstone at offset 2 has come and gone, and has taken the first record with it.
        copy.source.partitions[0].remove(0);
        copy.progress
            .advance(vec![3], 0, &limits(&settings), NOW + pause);
        let verdict = copy.check(&settings, &[]).verdict;
        assert_eq!(
            matches!(verdict, Verdict::Unproven(_)),
            !is_proven,
            "{verdict:?}"
        );
    }
}

#[test]
fn a_long_topic_passes_though_most_of_its_copy_is_compacted_away() {
    let mut source = Topic::new(3);
    for number in 0..300_000 {
        source.append(number as usize % 3, Some(number % 1000), Some(number), NOW);
    }
    let mut copy = Copy::whole(source, 4);
    copy.destination.compact(1.0);
    let checked = copy.check(COMPACTED, &[vec![100_000, 100_000, 99_000]]);
    assert_eq!(checked.verdict, Verdict::Thinned);
    let held = ahead(&copy.destination, &copy.destination.starts);
    let unread = ahead(&copy.source, &[100_000, 100_000, 99_000]);
    let to_read = ahead(&copy.destination, &checked.groups[0].offsets);
    assert_eq!(unread.intersection(&held).count(), 1000);
    assert!(to_read.is_superset(&held));
}

#[test]
fn keys_whose_order_rests_on_a_tie_or_goes_against_time_are_counted_once() {
    let mut source = Topic::new(2);
    let records = [
        (0, 1, 10),
        (1, 1, 10),
        (0, 1, 11),
        (1, 1, 11),
        // A tie within a partition is no doubt.
        (0, 2, 12),
        (0, 2, 12),
        // Each partition has the newer record of one key before the older record of the other.
        (0, 3, 30),
        (0, 4, 20),
        (1, 4, 31),
        (1, 3, 21),
    ];
    for ((partition, key, time), number) in records.into_iter().zip(0..) {
        source.append(partition, Some(key), Some(number), time);
    }
    let doubts = Copy::whole(source, 5).check(&[], &[]).doubts;
    assert_eq!([doubts.tied.keys, doubts.against_time.keys], [1, 1]);
    let first_in = |partition| Place {
        partition,
        offset: 0,
    };
    assert_eq!(doubts.tied.examples, [[first_in(0), first_in(1)]]);
}
