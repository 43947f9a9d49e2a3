//! A consumer group of two against simulated clusters, with random crashes, rebalances and outages.
//!
//! A failure names its seed. `KPART_SEEDS=17..18` repeats one, and a wider range searches further.

mod checker;
mod client;
mod flaws;
mod group;
mod log;
mod member;
mod scenario;

use std::ops::Range;

use self::checker::{Coverage, Violation};
use self::flaws::Flaw;
use self::scenario::{Kind, Scenario};

type Random = rand_chacha::ChaCha8Rng;

fn seeds() -> Range<u64> {
    let range = std::env::var("KPART_SEEDS").unwrap_or("0..60".to_owned());
    let (from, to) = range.split_once("..").expect("KPART_SEEDS is FROM..TO");
    from.parse().unwrap()..to.parse().unwrap()
}

/// Runs every seed, and checks that together they met the hazards that the test is for.
fn holds(kind: Kind, hazards: &[&str]) {
    let mut met = Coverage::new();
    for seed in seeds() {
        match group::run(kind, seed, None) {
            Ok(coverage) => met.extend(coverage),
            Err(violation) => panic!(
                "seed {seed}: {violation:?}\n{:?}",
                Scenario::new(kind, seed)
            ),
        }
    }
    let common = [
        "crash",
        "revoke",
        "lose",
        "shutdown",
        "retry",
        "replay",
        "commit_failed",
        "dead_letter",
        "seek",
    ];
    for hazard in common.iter().chain(hazards) {
        assert!(
            seeds().count() < 60 || met.contains(hazard),
            "no seed met {hazard}"
        );
    }
}

#[test]
fn one_log_with_pausing() {
    holds(
        Kind::Pausing,
        &[
            "pause",
            "stuck",
            "metadata_too_large",
            "drain_timeout",
            "skipped",
        ],
    );
}

#[test]
fn one_log_with_parking() {
    holds(Kind::Parking, &["pause", "parked", "unparked", "skipped"]);
}

#[test]
fn several_clusters_in_arrival_order() {
    holds(
        Kind::Merging,
        &["cluster_down", "cluster_up", "crash between commits"],
    );
}

#[test]
fn by_timestamp_within_the_allowance_nothing_is_late() {
    holds(
        Kind::TimestampExact,
        &["cluster_down", "crash between commits", "skipped"],
    );
}

#[test]
fn by_timestamp_every_inversion_is_flagged() {
    holds(
        Kind::TimestampRough,
        &["pause", "late", "cluster_down", "crash between commits"],
    );
}

#[test]
fn by_sequence_with_a_sink_nothing_is_late() {
    holds(
        Kind::SequenceExact,
        &["cluster_down", "crash between commits", "skipped"],
    );
}

#[test]
fn by_sequence_without_a_sink_nothing_is_late() {
    holds(
        Kind::SequenceNoSink,
        &["gap", "cluster_down", "crash between commits"],
    );
}

#[test]
fn by_sequence_every_inversion_is_flagged() {
    holds(
        Kind::SequenceRough,
        &["late", "gap", "cluster_down", "crash between commits"],
    );
}

#[test]
fn broken_schedulers_fail() {
    use Violation::*;
    type Expected = fn(&Violation) -> bool;
    let cases: [(Flaw, Kind, Expected); 10] = [
        (Flaw::IgnoresKeys, Kind::Pausing, |found| {
            matches!(found, Overlap(_) | Inversion(_))
        }),
        (Flaw::CommitsWhatItRead, Kind::Pausing, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::SkipsFailedRecords, Kind::Pausing, |found| {
            matches!(found, CommittedUnfinished(_))
        }),
        (Flaw::TrustsFailedCommits, Kind::Pausing, |found| {
            matches!(found, NeverSettled(_))
        }),
        (Flaw::ForgetsToResume, Kind::Pausing, |found| {
            matches!(found, NeverSettled(_))
        }),
        (Flaw::LeaksPayloads, Kind::Pausing, |found| {
            matches!(found, Memory(_))
        }),
        (Flaw::DropsStaleRecords, Kind::Pausing, |found| {
            matches!(found, CommittedUnfinished(_))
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
    ];
    for (flaw, kind, is_expected) in cases {
        let caught = (0..200)
            .any(|seed| group::run(kind, seed, Some(flaw)).is_err_and(|found| is_expected(&found)));
        assert!(caught, "{flaw:?} passed the simulation");
    }
}
