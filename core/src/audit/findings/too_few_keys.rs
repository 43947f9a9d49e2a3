//! Partitions stay empty only because there are few keys.

use super::Finding;
use crate::audit::examine::Topic;
use crate::words::{counted, number};

/// With fewer records a key, the read is merely short, and more keys are to come.
const RECORDS_PER_KEY: u64 = 5;

pub fn find(topic: &Topic) -> Option<Finding> {
    let (index, count) = (&topic.placed.index, topic.partitions.get() as u64);
    let keys = Vec::from_iter(index.keys());
    let distinct = index.weigh(keys.iter().copied());
    let empty = count
        - topic
            .totals
            .load
            .iter()
            .filter(|&&records| records > 0)
            .count() as u64;
    let by_chance = count as f64 * (1.0 - 1.0 / count as f64).powf(distinct as f64);
    let is_due = distinct > 0
        && topic.totals.other_keys.records >= RECORDS_PER_KEY * distinct
        && empty * 8 >= count
        && empty as f64 <= 2.0 * by_chance + 1.0
        && by_chance >= 0.5;
    let summary = format!(
        "Nothing is written to {} of {}, because the topic has only {}. Any hash would leave about {by_chance:.0} empty.",
        number(empty),
        counted(count, "partition"),
        counted(distinct, "key"),
    );
    let fix = "No other hash would help. For more parallel work use a finer key, if order allows it. Otherwise the spare partitions do no harm.";
    let finding = Finding::hint(summary, fix)
        .figure("keys", distinct)
        .figure("empty_partitions", empty);
    is_due.then(|| finding.keys(index, &keys))
}
