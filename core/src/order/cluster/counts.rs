//! Checks that a topic has the same partition count in every cluster.

use std::collections::BTreeMap;

use super::Cluster;
use crate::order::ErrorKind;
use crate::order::context::Context;

/// Partitions cannot be added to all clusters at once.
const GRACE_MS: i64 = 20_000;

/// For each topic whose counts once agreed, the time at which they began to differ.
#[derive(Default)]
pub struct Counts(BTreeMap<String, Option<i64>>);

impl Counts {
    pub fn check(&mut self, topic: &str, clusters: &[Cluster], context: &mut Context) {
        let known = clusters.iter().filter(|cluster| !cluster.health.down);
        let mut counts: Vec<_> = known
            .map(|cluster| (cluster.number, cluster.topics.get(topic).leaders.len()))
            .collect();
        counts.retain(|(_, count)| *count > 0);
        let [(first, expected), rest @ ..] = &counts[..] else {
            return;
        };
        let Some((other, count)) = rest.iter().find(|(_, count)| count != expected) else {
            if counts.len() == clusters.len() {
                self.0.insert(topic.to_owned(), None);
            }
            return;
        };
        let since = self.0.get_mut(topic);
        if since.is_none_or(|since| context.now - *since.get_or_insert(context.now) >= GRACE_MS) {
            context.fail(ErrorKind::PartitionCountsDiffer.because(format!(
                "partition counts differ: topic {topic:?} has {expected} partitions in cluster {first} and \
                 {count} in cluster {other}, so one key's records would reach different consumers"
            )));
        }
    }
}
