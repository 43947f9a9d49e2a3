//! The fourth stage: names the causes.
//!
//! Each kind of finding is one file with a function `find`, and one row of [`KINDS`]. It reads the
//! [`Topic`], which is made from summaries that can be merged, so findings need no state of their own.

mod agreement;
mod backward_timestamps;
mod damaged_keys;
mod empty_values;
mod failover;
mod finding;
mod fixed_partition;
mod key_ignored;
mod keys_never_repeat;
mod mixed_writers;
mod no_useful_key;
mod renumbered;
mod repair;
mod routed_by_part;
mod stale_count;
mod succession;
mod support;
mod switched;
mod too_few_keys;
mod twin_keys;
mod unknown_hash;
mod unstable_hash;
mod useless_tombstones;

pub(super) use agreement::way_to_expected;
pub use agreement::{Change, Setting, Way};
pub use finding::{Example, Finding, Sender, Severity};
pub use repair::Repair;
pub(super) use support::about;
pub(super) use twin_keys::TwinGroups;

use super::examine::Topic;

pub(super) struct Kind<Subject> {
    pub code: &'static str,
    pub find: fn(&Subject) -> Option<Finding>,
    /// Earlier kinds that explain the same records better.
    pub yields_to: &'static [&'static str],
}

/// `code` is the name of the module, too.
macro_rules! kind {
    ($code:ident) => {
        kind!($code, yields_to: &[])
    };
    ($code:ident, yields_to: $others:expr) => {
        $crate::audit::findings::Kind {
            code: stringify!($code),
            find: $code::find,
            yields_to: $others,
        }
    };
}
pub(super) use kind;

/// The causes of records that no writer explains. Only the first that fits is reported.
const STRAY_CAUSES: &[&str] = &[
    "failover",
    "routed_by_part",
    "renumbered",
    "fixed_partition",
    "unstable_hash",
    "key_ignored",
];

/// These causes move whole partitions, which can look like a writer at a lower count.
const FALSE_WRITERS: &[&str] = &["failover", "renumbered"];

/// Causes come before their effects.
const KINDS: &[Kind<Topic>] = &[
    kind!(damaged_keys),
    kind!(twin_keys),
    kind!(failover),
    kind!(routed_by_part, yields_to: STRAY_CAUSES),
    kind!(renumbered, yields_to: STRAY_CAUSES),
    kind!(mixed_writers, yields_to: FALSE_WRITERS),
    kind!(switched, yields_to: FALSE_WRITERS),
    kind!(stale_count, yields_to: FALSE_WRITERS),
    kind!(fixed_partition, yields_to: STRAY_CAUSES),
    kind!(unstable_hash, yields_to: STRAY_CAUSES),
    kind!(key_ignored, yields_to: STRAY_CAUSES),
    kind!(unknown_hash, yields_to: STRAY_CAUSES),
    kind!(useless_tombstones),
    kind!(no_useful_key),
    kind!(too_few_keys, yields_to: &["no_useful_key", "routed_by_part", "fixed_partition"]),
    kind!(empty_values),
    kind!(keys_never_repeat, yields_to: &["routed_by_part"]),
    kind!(backward_timestamps),
];

pub(super) fn of(topic: &Topic) -> Vec<Finding> {
    if topic.keys_are_unconfirmed() {
        return Vec::new();
    }
    let mut findings = run(KINDS, topic);
    repair::advise(&mut findings, topic);
    findings
}

/// Faults first, and otherwise in the order of `kinds`.
pub(super) fn run<Subject>(kinds: &[Kind<Subject>], subject: &Subject) -> Vec<Finding> {
    let mut findings: Vec<Finding> = Vec::new();
    for kind in kinds {
        if !findings.iter().any(|it| kind.yields_to.contains(&it.code)) {
            let code = kind.code;
            findings.extend((kind.find)(subject).map(|found| Finding { code, ..found }));
        }
    }
    findings.sort_by_key(|finding| finding.severity);
    findings
}
