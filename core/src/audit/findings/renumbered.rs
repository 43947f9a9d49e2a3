//! A known scheme placed the keys, and something then moved whole partitions.

use std::collections::BTreeMap;

use super::Finding;
use super::support::{collision_rate, splits};
use crate::audit::Verdict;
use crate::audit::examine::Topic;
use crate::audit::identify::{Candidate, REQUIRED, commonest, surprise};
use crate::hash::Digest;
use crate::words::some_of;
use crate::{PartitionCount, Scheme};

const PROBED_PLACEMENTS: usize = 2048;
/// The source topic may have had up to this many partitions, or twice this topic's.
const SOURCE_COUNTS: i32 = 128;
const MAX_SOURCE_COUNT: i32 = 1024;
/// -ln of 1 in 3,000: about so many schemes and counts are tried.
const MULTIPLICITY: f64 = 8.0;

pub fn find(topic: &Topic) -> Option<Finding> {
    if !matches!(topic.verdict, Verdict::Mixed | Verdict::Unexplained) {
        return None;
    }
    let index = &topic.placed.index;
    let probe = Vec::from_iter(topic.placed.placements().take(PROBED_PLACEMENTS));
    let observed = Vec::from_iter(probe.iter().map(|it| it.1.partition));
    // The mapping must explain nearly all that the largest writer does not.
    let left = probe.iter().filter(|it| it.2 & 1 == 0).count();
    let allowed = (left / 10).min(probe.len() / 50);
    let own = topic.partitions.get();
    let counts = [own].into_iter().chain(
        2..=SOURCE_COUNTS
            .max(own.saturating_mul(2))
            .min(MAX_SOURCE_COUNT),
    );
    let counts = Vec::from_iter(counts.filter_map(|it| PartitionCount::new(it.into()).ok()));
    let (source, mapping) = Scheme::ALL
        .iter()
        .filter(|_| left >= 8)
        .find_map(|&scheme| {
            let digests = Vec::from_iter(probe.iter().map(|it| scheme.hash(index.key(it.0))));
            let mut candidates = counts.iter().map(|&count| Candidate { scheme, count });
            candidates.find_map(|it| Some((it, mapping(it, &digests, &observed, allowed)?)))
        })?;

    let moved = mapping.iter().filter(|(from, to)| from != to);
    let split = topic.split_keys();
    let split_keys = topic.keys().weigh(split.iter().copied());
    let summary = format!(
        "The keys were placed by {} at {} partitions, and whole partitions were then renumbered or \
         merged: {}. A mirror or a copy that does not keep partition numbers does that. {}",
        source.scheme,
        source.count,
        some_of(moved.map(|(from, to)| format!("{from} to {to}")), 4),
        splits(topic.keys(), split_keys),
    );
    let fix = "Keep the partition numbers when mirroring, into a topic with the same count. Until \
        then a producer that writes here directly splits the keys, and a join with another topic misses.";
    let finding = Finding::hint(summary, fix)
        .fault_if(split_keys > 0)
        .figure("scheme", source.scheme.name())
        .figure("source_partitions", source.count.get())
        .figure(
            "mapping",
            Vec::from_iter(mapping.into_iter().map(|(from, to)| vec![from, to])),
        );
    let elsewhere = probe
        .iter()
        .filter(|it| source.partition(index.key(it.0)) != it.1.partition);
    Some(finding.keys(index, &Vec::from_iter(elsewhere.map(|it| it.0))))
}

/// Where each of the candidate's partitions went, if no more than `allowed` keys went elsewhere.
fn mapping(
    source: Candidate,
    digests: &[Digest],
    observed: &[i32],
    allowed: usize,
) -> Option<BTreeMap<i32, i32>> {
    let reduction = source.scheme.reduction();
    let mut groups = BTreeMap::<i32, Vec<i32>>::new();
    let (mut agreeing, mut differing) = (0, 0);
    for (&digest, &partition) in digests.iter().zip(observed) {
        let group = groups
            .entry(reduction.apply(digest, source.count))
            .or_default();
        match group.last() {
            Some(&last) if last == partition => agreeing += 1,
            Some(_) => differing += 1,
            None => {}
        }
        group.push(partition);
        // Nearly every candidate is wrong, and shows it at once.
        if differing > 8 + agreeing / 4 {
            return None;
        }
    }
    let homes = groups
        .into_iter()
        .filter_map(|(from, to)| Some((from, commonest(to)?)));
    let homes = Vec::from_iter(homes);
    let repeats = observed.len() - homes.len();
    let agreeing: usize = homes.iter().map(|(_, (_, keys))| keys - 1).sum();
    let odds = surprise(agreeing, repeats, collision_rate(observed.iter().copied()));
    let is_identity = homes.iter().all(|&(from, (to, _))| from == to);
    (repeats - agreeing <= allowed && odds >= REQUIRED + MULTIPLICITY && !is_identity).then(|| {
        homes
            .into_iter()
            .map(|(from, (to, _))| (from, to))
            .collect()
    })
}
