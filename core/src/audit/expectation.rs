//! The result of checking every keyed record against an expected rule.

use serde::Serialize;

use super::collect::{Checks, Tally, Trust, keys_for_proof};
use super::examine::Topic;
use super::findings::{Finding, Way, way_to_expected};
use super::shown;

/// Whether the records bear an expectation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Outcome {
    /// There are keyed records, all of them match, and the window has no fault.
    Pass,
    /// A keyed record is in another partition, or the window has a fault.
    Fail,
    /// No record contradicts the rule, but some that are needed were not read or could not be
    /// checked.
    Unproven,
}

/// The result of [`Options::expect`](super::Options::expect). Its figures are never estimates.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Expectation {
    /// The answer.
    pub outcome: Outcome,
    /// Records that are where the rule puts them.
    pub matched: u64,
    /// Records that are not.
    pub mismatched: u64,
    /// Those of the mismatched records whose key is empty.
    #[serde(skip)]
    pub mismatched_empty: u64,
    /// Records whose key the source did not keep, or that lack the part which is hashed.
    pub unchecked: u64,
    /// Records that no rule places, because they have no key to hash.
    pub unkeyed: u64,
    /// The time of the latest mismatched record.
    #[serde(rename = "last_mismatch_time", serialize_with = "shown::time")]
    pub last_mismatch: Option<i64>,
    /// One for each of [`Options::require`](super::Options::require).
    pub required: Vec<RequiredProducer>,
    /// What the writers must change to pass, unless a finding already says so.
    pub way: Option<Way>,
}

/// What a required producer wrote in the window.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct RequiredProducer {
    /// The header that names it.
    pub header: String,
    /// That header's value.
    pub value: String,
    /// Its keyed records.
    pub records: u64,
    /// How many more distinct keys it must write before luck is ruled out.
    pub keys_missing: u64,
}

impl Expectation {
    pub(super) fn new(checks: &Checks, topic: &Topic, findings: &[Finding]) -> Self {
        let has_fault = findings.iter().any(Finding::is_fault);
        let [exact, doubtful, replaced] =
            [Trust::Exact, Trust::Doubtful, Trust::Replaced].map(|trust| trust as usize);
        let totals = &topic.totals;
        let mut matched = checks.matched[exact] + checks.matched[doubtful];
        let mut mismatched: Tally = checks.mismatched[exact];
        let mut unchecked = checks.mismatched[doubtful].records + totals.lost_keys;
        unchecked += totals.unrouted - totals.unrouted_tombstones;
        if topic.placed.replacements_are_real {
            matched += checks.matched[replaced];
            mismatched.merge(checks.mismatched[replaced]);
        } else {
            unchecked += checks.matched[replaced] + checks.mismatched[replaced].records;
        }

        let needed = keys_for_proof(topic.partitions);
        let required = topic.options.require.iter().zip(&topic.required);
        let required = Vec::from_iter(required.map(|(wanted, seen)| RequiredProducer {
            header: String::from_utf8_lossy(&wanted.header).into_owned(),
            value: String::from_utf8_lossy(&wanted.value).into_owned(),
            records: seen.records,
            keys_missing: needed.saturating_sub(seen.keys.len() as u64),
        }));
        let is_proven = matched > 0
            && unchecked == 0
            && !topic.source.partial
            && !topic.count_is_unknown()
            && required.iter().all(|it| it.keys_missing == 0);
        Self {
            outcome: match is_proven {
                _ if mismatched.records > 0 || has_fault => Outcome::Fail,
                true => Outcome::Pass,
                false => Outcome::Unproven,
            },
            matched,
            mismatched: mismatched.records,
            mismatched_empty: checks.mismatched_empty,
            unchecked,
            unkeyed: totals.null_keys.records + totals.unrouted_tombstones + checks.unhashed,
            last_mismatch: mismatched.times.last(),
            required,
            way: way_to_expected(topic)
                .filter(|_| mismatched.records > 0 && findings.iter().all(|it| it.ways.is_empty())),
        }
    }
}
