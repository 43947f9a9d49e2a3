//! What producers write, and how it is delayed, repeated and mis-stamped on its way.

use std::collections::BTreeMap;

use rand::Rng;

use super::scenario::{Kind, Scenario};
use crate::world::World;
use crate::world::kafka::Written;

#[derive(Default)]
pub struct Producers {
    next_at: i64,
    /// By the time of arrival: the cluster and the record.
    on_the_way: BTreeMap<i64, Vec<(usize, Written)>>,
}

impl Producers {
    pub fn are_done(&self) -> bool {
        self.on_the_way.is_empty()
    }

    pub fn send(&mut self, scenario: &Scenario, world: &mut World) {
        let (kind, now) = (scenario.kind, world.now);
        if let Some(plan) = scenario.plan {
            plan.grow(world);
        } else if now % 250 == 0 {
            let record = world.record(scenario.partitions, Some((now / 250 % 1000) as u32));
            self.on_the_way.entry(now).or_default().push((0, record));
        }
        if now < self.next_at {
            return;
        }
        let random = &mut world.random;
        let lull = random.random_ratio(1, 200);
        self.next_at = now
            + if lull {
                500
            } else {
                random.random_range(1..scenario.pace)
            };
        let hot = random.random_bool(scenario.hot_share);
        let key = if hot {
            1
        } else {
            random.random_range(0..scenario.keys)
        };
        let key = Some(key).filter(|_| !random.random_ratio(1, 20));
        if let Some(plan) = scenario.plan {
            let (lands_at, record) = plan.send(key, world);
            return self
                .on_the_way
                .entry(lands_at)
                .or_default()
                .push((0, record));
        }
        let partition = random.random_range(0..scenario.partitions);
        if matches!(kind, Kind::SequenceNoSink | Kind::SequenceRough) && random.random_ratio(1, 100)
        {
            world.record(partition, key);
        }
        let mut record = world.record(partition, key);
        let random = &mut world.random;
        record.size = random.random_range(0..=100);
        let sent_twice =
            matches!(kind, Kind::SequenceExact | Kind::SequenceRough) && random.random_ratio(1, 30);
        for _ in 0..=u8::from(sent_twice) {
            // Without resequencing, a key has an order only if it keeps to one cluster.
            let (cluster, mut delay) = match kind.is_reordered() {
                true => (
                    random.random_range(0..scenario.clusters),
                    random.random_range(2..=10),
                ),
                false => (key.unwrap_or(0) as usize % scenario.clusters, 0),
            };
            if kind.is_rough() && random.random_ratio(1, 40) {
                delay = 200;
            }
            record.wild = kind == Kind::TimestampRough && random.random_ratio(1, 100);
            record.stamp = match kind.by_sequence() {
                true => now + [0, -30, 30][cluster],
                false if record.wild => [-1, now + 86_400_000][random.random_range(0..2)],
                false => now,
            };
            self.on_the_way
                .entry(now + delay)
                .or_default()
                .push((cluster, record));
        }
    }

    pub fn deliver(&mut self, world: &mut World) {
        for (cluster, record) in self.on_the_way.remove(&world.now).unwrap_or_default() {
            let markers = match world.random.random_range(0..400) {
                0 => 1 << 32,
                1..80 => world.random.random_range(1..4),
                _ => 0,
            };
            world.clusters[cluster].logs[record.partition].append(record, markers);
        }
    }
}
