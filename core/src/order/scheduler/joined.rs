//! With `across_topics`, keeps the same-numbered partitions of all topics together.

use std::collections::BTreeMap;

use super::partitions::Partitions;
use crate::order::cluster::Cluster;
use crate::order::partition::{Partition, Phase, Shared};
use crate::order::{Error, ErrorKind};

/// Topics cannot be grown at once, and a group may hand their partitions over one by one.
const GRACE_MS: i64 = 20_000;

pub(super) struct Joined {
    topics: Vec<String>,
    /// For each partition number, the indexes of those partitions in order of topic name.
    lanes: BTreeMap<i32, Vec<usize>>,
    /// Whether the counts have ever agreed.
    agreed: bool,
    apart_since: Option<i64>,
}

impl Joined {
    pub fn new(topics: &[String]) -> Result<Self, Error> {
        if let Some(pattern) = topics.iter().find(|topic| topic.starts_with('^')) {
            let text =
                format!("across_topics needs the topics' names, not the pattern {pattern:?}");
            return Err(ErrorKind::InvalidOption.because(text));
        }
        let mut topics = topics.to_vec();
        topics.sort();
        topics.dedup();
        Ok(Self {
            topics,
            lanes: BTreeMap::new(),
            agreed: false,
            apart_since: None,
        })
    }

    /// Takes in a partition that was never assigned before.
    pub fn add(&mut self, lane: usize, partitions: &Partitions, shared: &mut Shared) {
        let lanes = self
            .lanes
            .entry(partitions[lane].place().partition)
            .or_default();
        for &other in lanes.iter() {
            shared.queues.siblings[other].push(lane);
            shared.queues.siblings[lane].push(other);
        }
        lanes.push(lane);
        lanes.sort_by_key(|&lane| &partitions[lane].place().topic);
    }

    /// Queues the records whose turn it is. Topics that are not partitioned alike get none, and end the run.
    pub fn merge(&mut self, partitions: &mut Partitions, home: &Cluster, shared: &mut Shared) {
        let mut fault = self.count_fault(home);
        let counts_agree = fault.is_none();
        for lanes in self.lanes.values().filter(|_| counts_agree) {
            let all = || lanes.iter().map(|&lane| &partitions[lane]);
            let assigned = all().filter(|it| it.phase != Phase::Unassigned).count();
            match all().find(|it| it.is_active()) {
                Some(one) if assigned < self.topics.len() => {
                    let text = "this member has it, but not that partition of every topic. All members \
                                must read the same topics, and use the range assignor";
                    fault = Some(ErrorKind::TopicsApart.because(one.place().say(text)));
                }
                Some(_) if all().all(Partition::is_active) => {
                    Partition::merge(partitions, lanes, shared)
                }
                _ => {}
            }
        }
        let now = shared.context.now;
        self.apart_since = fault.as_ref().map(|_| self.apart_since.unwrap_or(now));
        let has_lasted = self
            .apart_since
            .is_some_and(|since| now - since >= GRACE_MS);
        if let Some(fault) = fault.filter(|_| has_lasted || !(counts_agree || self.agreed)) {
            shared.context.fail(fault);
        }
    }

    fn count_fault(&mut self, home: &Cluster) -> Option<Error> {
        let counts = self
            .topics
            .iter()
            .map(|name| (name, home.topics.get(name).leaders.len()));
        let mut known = counts.clone().filter(|(_, count)| *count > 0);
        let (first, expected) = known.next()?;
        self.agreed |= counts.clone().all(|(_, count)| count == expected);
        let (other, count) = known.find(|(_, count)| *count != expected)?;
        Some(ErrorKind::PartitionCountsDiffer.because(format!(
            "partition counts differ: topic {first:?} has {expected} partitions and topic {other:?} has \
             {count}, so across_topics cannot keep one key's records together"
        )))
    }
}
