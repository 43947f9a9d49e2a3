//! Gathers the statistics.

use std::cmp::Reverse;

use super::Scheduler;
use super::partition::Phase;
use crate::order::options::Order;
use crate::order::queues::Key;
use crate::order::{KeyStats, OrderStats, PartitionStats, Stats, UNKNOWN, later};

const KEYS_NAMED: usize = 10;

impl Scheduler {
    /// A snapshot, which names the hot and the stuck keys. It walks every buffered record.
    pub fn stats(&self, now: i64) -> Stats {
        let now = later(self.now, now);
        let keys = || self.queues.keys().map(|(_, key)| key);
        let mut hot: Vec<&Key> = keys().filter(|key| key.parked || key.records > 1).collect();
        hot.sort_by_key(|key| Reverse((key.parked, key.records)));
        let mut stuck: Vec<&Key> = keys()
            .filter(|key| key.attempts > 0 && now - key.since >= self.options.stuck_after_ms)
            .collect();
        stuck.sort_by_key(|key| key.since);
        let describe = |keys: Vec<&Key>| {
            keys.iter()
                .take(KEYS_NAMED)
                .map(|key| self.key_stats(key, now))
                .collect()
        };
        Stats {
            buffered: self.queues.records(),
            buffered_bytes: self.queues.bytes,
            running: self.queues.running,
            retrying: self.queues.retrying(),
            keys: keys().count(),
            parked_keys: self.parked_keys,
            clusters_down: (0..)
                .zip(&self.clusters)
                .filter(|(_, cluster)| cluster.down)
                .map(|(number, _)| number)
                .collect(),
            partitions: self.partition_stats(),
            hot_keys: describe(hot),
            stuck_keys: describe(stuck),
            order: (self.options.order != Order::None).then(|| self.order_stats()),
            ..self.totals
        }
    }

    fn key_stats(&self, key: &Key, now: i64) -> KeyStats {
        let partition = &self.partitions[key.lane as usize];
        KeyStats {
            topic: self
                .topic_name(partition.topic)
                .unwrap_or_default()
                .to_owned(),
            partition: partition.number,
            key: key.bytes.as_deref().map(<[u8]>::to_vec),
            buffered: key.records as usize,
            parked: key.parked,
            offset: self.queues.head(key).map_or(UNKNOWN, |head| head.offset),
            attempts: key.attempts,
            age_ms: if key.attempts > 0 { now - key.since } else { 0 },
        }
    }

    fn partition_stats(&self) -> Vec<PartitionStats> {
        let mut buffered = vec![vec![0; self.clusters.len()]; self.partitions.len()];
        for entry in self.queues.entries() {
            buffered[self.queues.key(entry.key).lane as usize][usize::from(entry.cluster)] += 1;
        }
        let mut stats = Vec::new();
        for &lane in self
            .lanes
            .values()
            .filter(|&&lane| self.partitions[lane].phase != Phase::Unassigned)
        {
            let partition = &self.partitions[lane];
            stats.extend(
                partition
                    .streams
                    .iter()
                    .enumerate()
                    .map(|(cluster, stream)| PartitionStats {
                        cluster: cluster as u32,
                        topic: self
                            .topic_name(partition.topic)
                            .unwrap_or_default()
                            .to_owned(),
                        partition: partition.number,
                        position: stream.position,
                        committed: stream.committed,
                        buffered: buffered[lane][cluster],
                        paused: stream.paused,
                    }),
            );
        }
        stats
    }

    fn order_stats(&self) -> OrderStats {
        let mut tally = self.past_tally.clone();
        for resequencer in self
            .partitions
            .iter()
            .filter_map(|partition| partition.resequencer.as_ref())
        {
            tally.add(resequencer.tally());
        }
        tally.stats(self.held)
    }
}
