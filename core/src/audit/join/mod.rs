//! Whether two topics join: whether each key is in the same partition of both.

mod counts_differ;
mod no_common_keys;
mod schemes_differ;
mod twin_keys;

use serde::Serialize;

use super::examine::{self, Topic};
use super::findings::{self, Example, Kind, kind};
use super::key_index::KeyIndex;
use super::summarize;
use super::{Audit, Finding, Repair, Report, Verdict};
use crate::Scheme;

const KINDS: &[Kind<Pair>] = &[
    kind!(twin_keys),
    kind!(no_common_keys, yields_to: &["twin_keys"]),
    kind!(counts_differ),
    kind!(schemes_differ),
];
/// What is wrong with one topic, and still lets it join.
const HARMLESS_TO_JOINS: [&str; 5] = [
    "useless_tombstones",
    "too_few_keys",
    "empty_values",
    "keys_never_repeat",
    "backward_timestamps",
];

/// The answer in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum JoinVerdict {
    /// They have keys in common, and place keys alike.
    Joinable,
    /// There is a fault.
    NotJoinable,
    /// There is too little evidence.
    Inconclusive,
}

/// Two topics, compared.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Join {
    /// The answer in one word.
    pub verdict: JoinVerdict,
    /// What is wrong between the topics, and then within each.
    pub findings: Vec<Finding>,
    /// Keys that both topics have, byte for byte.
    pub common_keys: u64,
    /// Those of them that have records in different partitions.
    pub common_keys_apart: u64,
    /// Each topic's own audit.
    #[serde(skip)]
    pub reports: [Report; 2],
}

struct Pair {
    topics: [Topic; 2],
    /// Each common key's place in the two indexes.
    common: Vec<[usize; 2]>,
}

impl Join {
    /// Compares the topics of two audits.
    pub fn new(audits: [Audit; 2]) -> Self {
        let topics = audits.map(examine::topic);
        let [left, right] = topics.each_ref().map(Topic::keys);
        let common = left
            .keys()
            .filter_map(|key| Some([key, right.find(left.key(key))?]));
        let common = Vec::from_iter(common.filter(|it| !left.key(it[0]).is_empty()));
        let pair = Pair { topics, common };

        let mut findings = findings::run(KINDS, &pair);
        findings
            .iter_mut()
            .for_each(|it| it.add_repair(pair.repair()));
        let own = pair.topics.each_ref().map(findings::of);
        let (common_keys, common_keys_apart) =
            (pair.weigh(&pair.common), pair.weigh(&pair.apart()));
        let meet_anyway = pair.meets_beyond_chance();
        for (topic, own) in own.iter().enumerate() {
            let relevant = own
                .iter()
                .filter(|it| !HARMLESS_TO_JOINS.contains(&it.code));
            findings.extend(relevant.cloned().map(|finding| {
                let breaks_join =
                    finding.is_fault() && !(meet_anyway && finding.code == "unknown_hash");
                Finding {
                    topic: Some(topic),
                    ..finding.fault_if(breaks_join)
                }
            }));
        }
        findings.sort_by_key(|finding| finding.severity);

        let is_whole = |it: &Topic| {
            let damaged_records = it.totals.lost_keys + it.placed.doubts_dismissed;
            !it.source.partial && !it.count_is_unknown() && damaged_records == 0
        };
        let is_proven = (meet_anyway || pair.have_one_scheme())
            && common_keys > 0
            && common_keys_apart == 0
            && pair.topics.iter().all(is_whole);
        let verdict = match is_proven {
            _ if findings.iter().any(Finding::is_fault) => JoinVerdict::NotJoinable,
            true => JoinVerdict::Joinable,
            false => JoinVerdict::Inconclusive,
        };
        let ([left, right], [of_left, of_right]) = (pair.topics, own);
        Self {
            verdict,
            findings,
            common_keys,
            common_keys_apart,
            reports: [
                summarize::report_with(left, of_left),
                summarize::report_with(right, of_right),
            ],
        }
    }

    /// As [`Report::redact`].
    pub fn redact(&mut self) {
        self.findings.iter_mut().for_each(Finding::redact);
        self.reports.iter_mut().for_each(Report::redact);
    }
}

impl Pair {
    fn indexes(&self) -> [&KeyIndex; 2] {
        self.topics.each_ref().map(Topic::keys)
    }

    /// Estimates how many keys these stand for. A common key is seen only if the smaller sample has
    /// it.
    fn weigh(&self, keys: &[[usize; 2]]) -> u64 {
        let [left, right] = self.indexes();
        keys.iter()
            .map(|it| left.weigh([it[0]]).max(right.weigh([it[1]])))
            .sum()
    }

    fn apart(&self) -> Vec<[usize; 2]> {
        let [left, right] = self.indexes();
        let is_apart = |it: &[usize; 2]| {
            left.is_split(it[0]) || left.partitions(it[0]) != right.partitions(it[1])
        };
        Vec::from_iter(self.common.iter().copied().filter(is_apart))
    }

    fn examples(&self, keys: Vec<[usize; 2]>) -> impl Iterator<Item = Example> {
        let [left, right] = self.indexes();
        keys.into_iter()
            .map(|it| Example::of(left, it[0]).with_twin(Example::of(right, it[1])))
    }

    /// Copies one topic as the other is placed. The one that Java's scheme writes stays, because
    /// Kafka Streams needs that, and otherwise the one with more partitions.
    fn repair(&self) -> Option<Repair> {
        let is_model = |side: &usize| {
            let topic = &self.topics[*side];
            topic.verdict == Verdict::Consistent
                && topic.options.routing.is_none()
                && topic
                    .writers
                    .first()
                    .is_some_and(|it| it.partitions == topic.partitions)
        };
        let placement = |side: usize| {
            (
                self.topics[side].writers[0].schemes[0],
                self.topics[side].partitions,
            )
        };
        let kept = [1, 0].into_iter().filter(is_model).max_by_key(|&side| {
            let (scheme, partitions) = placement(side);
            (scheme == Scheme::Murmur2, partitions)
        })?;
        let (scheme, partitions) = placement(kept);
        Some(Repair::new(scheme, partitions, Some(1 - kept)))
    }

    fn have_one_scheme(&self) -> bool {
        let [left, right] = &self.topics;
        self.topics
            .iter()
            .all(|it| it.verdict == Verdict::Consistent)
            && left.writers[0].partitions == right.writers[0].partitions
            && left.writers[0]
                .schemes
                .iter()
                .any(|it| right.writers[0].schemes.contains(it))
    }

    /// Topics with the same custom partitioner join, though no scheme explains either.
    fn meets_beyond_chance(&self) -> bool {
        let count = f64::from(self.topics[0].partitions.get());
        let is_whole = self.topics.iter().all(|it| it.keys().one_key_in == 1);
        is_whole
            && self.apart().is_empty()
            && self.common.len() as f64 * count.ln() >= super::identify::REQUIRED
    }
}
