//! A consumer group of two against simulated clusters, with random crashes, rebalances, outages, and
//! faults of single partitions.
//!
//! A failure names its seed. `KPART_SEEDS=17..18` repeats one, and a wider range searches further.
//! With `KPART_TRACE=1`, a run prints all that happens.

mod chaos;
mod moves;
mod producers;
mod scenario;

use std::ops::Range;

use self::scenario::{Kind, Scenario};
use crate::world::checker::{Coverage, Violation};
use crate::world::flaws::Flaw;

fn seeds() -> Range<u64> {
    let range = std::env::var("KPART_SEEDS").unwrap_or("0..100".to_owned());
    let (from, to) = range.split_once("..").expect("KPART_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// Runs every seed, and checks that together they met the hazards that the test is for.
fn holds(kind: Kind, hazards: &[&str]) {
    let mut met = Coverage::new();
    let mut failures = Vec::new();
    for seed in seeds() {
        match chaos::run(kind, seed, None) {
            Ok(coverage) => met.extend(coverage),
            Err(violation) => failures.push((seed, violation)),
        }
    }
    if let Some((seed, violation)) = failures.first() {
        let (scenario, seeds) = (
            Scenario::new(kind, *seed),
            failures.iter().map(|(seed, _)| seed),
        );
        panic!(
            "seeds {:?} fail. The first: {violation:?}\n{scenario:?}",
            Vec::from_iter(seeds)
        );
    }
    let common = [
        "crash",
        "revoke",
        "lose",
        "shutdown",
        "retry",
        "split",
        "future",
        "timeout",
        "pause",
        "outage_over",
        "replay",
        "commit_failed",
        "dead_letter",
        "partition_unavailable",
        "partition_available",
    ];
    for hazard in common.iter().chain(hazards) {
        assert!(
            seeds().count() < 100 || met.contains(hazard),
            "no seed met {hazard}"
        );
    }
}

#[test]
fn one_log_with_pausing() {
    holds(
        Kind::Pausing,
        &[
            "paused",
            "offset_reset",
            "records_deleted",
            "stuck",
            "metadata_too_large",
            "drain_timeout",
            "skipped",
        ],
    );
}

#[test]
fn one_log_with_parking() {
    holds(
        Kind::Parking,
        &[
            "parked",
            "unparked",
            "skipped",
            "offset_reset",
            "records_deleted",
        ],
    );
}

#[test]
fn an_ordering_key_that_changes_loses_nothing() {
    holds(
        Kind::Regrouping,
        &["metadata_ignored", "skipped", "parked", "key_missing"],
    );
}

const MOVE_HAZARDS: [&str; 6] = [
    "moved",
    "move_done",
    "old_placement",
    "parked",
    "records_deleted",
    "skipped",
];

#[test]
fn a_move_between_any_schemes_and_counts_keeps_order() {
    holds(Kind::Moving, &MOVE_HAZARDS);
}

#[test]
fn a_topic_that_grows_keeps_order_with_no_option() {
    holds(Kind::Growing, &MOVE_HAZARDS);
}

#[test]
fn several_clusters_in_arrival_order() {
    holds(Kind::Merging, &["cluster_down", "cluster_up"]);
}

#[test]
fn by_timestamp_within_the_allowance_nothing_is_late() {
    holds(Kind::TimestampExact, &["cluster_down", "skipped"]);
}

#[test]
fn by_timestamp_every_inversion_is_flagged() {
    holds(Kind::TimestampRough, &["late", "cluster_down"]);
}

#[test]
fn by_sequence_with_a_sink_nothing_is_late() {
    holds(Kind::SequenceExact, &["cluster_down", "skipped"]);
}

#[test]
fn by_sequence_without_a_sink_nothing_is_late() {
    holds(Kind::SequenceNoSink, &["gap", "cluster_down"]);
}

#[test]
fn by_sequence_every_inversion_is_flagged() {
    holds(Kind::SequenceRough, &["late", "gap", "cluster_down"]);
}

#[test]
fn broken_schedulers_fail() {
    use Violation::*;
    type Expected = fn(&Violation) -> bool;
    let cases: [(Flaw, Kind, Expected); 15] = [
        (Flaw::IgnoresKeys, Kind::Pausing, |found| {
            matches!(found, Overlap(_) | Inversion(_))
        }),
        (Flaw::CommitsWhatItRead, Kind::Pausing, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::SkipsFailedRecords, Kind::Pausing, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::SkipsFailedBatches, Kind::Parking, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::KeepsItsKeyName, Kind::Regrouping, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::TrustsFailedCommits, Kind::Pausing, |found| {
            matches!(found, NeverSettled(_))
        }),
        (Flaw::WaitsForEveryPartition, Kind::Parking, |found| {
            matches!(found, Delayed(..))
        }),
        (Flaw::LeaksPayloads, Kind::Pausing, |found| {
            matches!(found, Memory(_))
        }),
        (Flaw::TrustsItsOffset, Kind::Pausing, |found| {
            matches!(found, NeverSettled(_))
        }),
        (Flaw::RereadsOneTooLate, Kind::Parking, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::CommitsOffsetsAlone, Kind::TimestampExact, |found| {
            matches!(found, NotFollowedAgain(_))
        }),
        (Flaw::HidesLateness, Kind::TimestampRough, |found| {
            matches!(found, Inversion(_))
        }),
        (Flaw::NeverWaits, Kind::Moving, |found| {
            matches!(found, Overtaken(_))
        }),
        (Flaw::NeverWaits, Kind::Growing, |found| {
            matches!(found, Overtaken(_))
        }),
        (
            Flaw::WaitsForOffsetsAlone,
            Kind::Moving,
            |found| matches!(found, NeverSettled(what) if what.starts_with("Some(")),
        ),
    ];
    for (flaw, kind, is_expected) in cases {
        let caught = (0..200)
            .any(|seed| chaos::run(kind, seed, Some(flaw)).is_err_and(|found| is_expected(&found)));
        assert!(caught, "{flaw:?} passed the simulation");
    }
}
