//! Gathers the statistics, and reports stuck keys.

use std::cmp::Reverse;

use super::Scheduler;
use crate::order::notice::show_key;
use crate::order::options::Order;
use crate::order::stats::Tally;
use crate::order::work::{Activity, Key};
use crate::order::{
    KeyStats, Metric, NoticeKind, OrderStats, PartitionStats, Stats, UNKNOWN, later,
};

const KEYS_NAMED: usize = 10;

impl Scheduler {
    /// A snapshot, which names the hot and the stuck keys. It walks every buffered record.
    pub fn stats(&self, now: i64) -> Stats {
        let (queues, context) = (&self.shared.queues, &self.shared.context);
        let now = later(context.now, now);
        let keys = || queues.keys().map(|(_, key)| key);
        let mut hot: Vec<&Key> = keys().filter(|key| key.parked || key.records > 1).collect();
        hot.sort_by_key(|key| Reverse((key.parked, key.records)));
        let mut stuck: Vec<&Key> = self.stuck_keys(now).map(|(_, key)| key).collect();
        stuck.sort_by_key(|key| key.since);
        let describe = |keys: Vec<&Key>| {
            let named = keys.iter().take(KEYS_NAMED);
            named.map(|key| self.key_stats(key, now)).collect()
        };
        let down = self.clusters.iter().filter(|cluster| cluster.health.down);
        Stats {
            buffered: queues.entries().len(),
            buffered_bytes: queues.bytes,
            running: self.shared.jobs.running(),
            futures: self.shared.jobs.detached(),
            stuck: stuck.len(),
            retrying: keys().filter(|key| key.waits_for_retry()).count(),
            keys: keys().count(),
            parked_keys: queues.parked_keys,
            clusters_down: down.map(|cluster| cluster.number as u32).collect(),
            partitions: self.partition_stats(),
            hot_keys: describe(hot),
            stuck_keys: describe(stuck),
            order: (context.options.order != Order::None).then(|| self.order_stats()),
            moves: (self
                .shared
                .trackers
                .iter()
                .filter_map(|it| self.move_stats(it)))
            .collect(),
            ..context.totals
        }
    }

    /// The same figures under the names that Prometheus gets.
    pub fn metrics(&self, now: i64) -> Vec<Metric> {
        let (group, durations) = (
            self.clusters[0].settings.group(),
            &self.shared.jobs.durations,
        );
        Metric::all(group, &self.stats(now), &self.health(now), durations)
    }

    pub(super) fn stuck_keys(&self, now: i64) -> impl Iterator<Item = (u32, &Key)> {
        self.shared.queues.keys().filter(move |(_, key)| {
            let is_paused =
                || key.activity == Activity::Queued && self.partitions[key.lane as usize].on_hold;
            key.attempts > 0 && now - key.since >= self.options().stuck_after_ms && !is_paused()
        })
    }

    /// Sends one notice for each record that has taken too long. Its key stays blocked: the handler may
    /// still run.
    pub(super) fn report_stuck_keys(&mut self) {
        let now = self.shared.context.now;
        let unreported = self.stuck_keys(now).filter(|(_, key)| !key.reported_stuck);
        for slot in Vec::from_iter(unreported.map(|(slot, _)| slot)) {
            self.shared.queues.key_mut(slot).reported_stuck = true;
            let (queues, context) = (&self.shared.queues, &mut self.shared.context);
            let key = queues.key(slot);
            let bytes = key.bytes.as_deref();
            let text = format!(
                "{} has been stuck at offset {} for {} ms, in attempt {}",
                show_key(bytes),
                key.attempted,
                now - key.since,
                key.attempts
            );
            let cluster = queues
                .unfinished(key)
                .next()
                .map_or(0, |entry| entry.cluster);
            let place = &self.partitions[key.lane as usize].streams[usize::from(cluster)].place;
            context.tell(
                place
                    .notice(NoticeKind::Stuck, &text)
                    .at(key.attempted)
                    .about(bytes),
            );
        }
    }

    fn key_stats(&self, key: &Key, now: i64) -> KeyStats {
        let place = self.partitions[key.lane as usize].place();
        let first = self.shared.queues.unfinished(key).next();
        let (offset, age_ms) = match key.attempts {
            0 => (first.map_or(UNKNOWN, |entry| entry.offset), 0),
            _ => (key.attempted, now - key.since),
        };
        KeyStats {
            topic: place.topic.clone(),
            partition: place.partition,
            key: key.bytes.as_deref().map(<[u8]>::to_vec),
            buffered: key.records as usize,
            parked: key.parked,
            offset,
            attempts: key.attempts,
            age_ms,
        }
    }

    fn partition_stats(&self) -> Vec<PartitionStats> {
        let queues = &self.shared.queues;
        let mut buffered = vec![vec![0; self.clusters.len()]; self.partitions.len()];
        for entry in queues.entries() {
            buffered[queues.key(entry.key).lane as usize][usize::from(entry.cluster)] += 1;
        }
        let mut stats = Vec::new();
        for partition in self.partitions.assigned() {
            for (cluster, stream) in self.clusters.iter().zip(&partition.streams) {
                let buffered = buffered[partition.lane][cluster.number];
                let unread = (stream.log_end - stream.position).max(0);
                let lag = unread
                    .saturating_add((buffered as u64 + partition.parking.left_from(0)) as i64);
                stats.push(PartitionStats {
                    cluster: cluster.number as u32,
                    topic: stream.place.topic.clone(),
                    partition: stream.place.partition,
                    position: stream.position,
                    committed: cluster.commits.committed(partition.lane),
                    buffered,
                    lag: if stream.log_end.min(stream.position) < 0 {
                        UNKNOWN
                    } else {
                        lag
                    },
                    paused: partition.is_paused(cluster.number),
                    available: stream.available,
                });
            }
        }
        stats
    }

    fn order_stats(&self) -> OrderStats {
        let (mut tally, mut held) = (Tally::default(), 0);
        for partition in self.partitions.iter() {
            tally.add(&partition.past_tally);
            if let Some(resequencer) = &partition.resequencer {
                tally.add(resequencer.tally());
                held += resequencer.held();
            }
        }
        tally.stats(held)
    }
}
