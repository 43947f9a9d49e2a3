//! The brokers: what producers wrote, and what the group committed.

use std::collections::BTreeMap;

use rand::Rng;

use super::Random;
use super::scenario::{CHAOS_ENDS, Kind, START, Scenario};

pub const MAX_SIZE: usize = 100;

/// A thing that happened, which a producer may have sent twice. `number` is its place among its key's.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Event {
    pub partition: usize,
    pub key: Option<u32>,
    pub number: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub event: Event,
    pub offset: i64,
    /// The log's end once this record, and any transaction markers after it, are written.
    pub end: i64,
    pub written_at: i64,
    pub stamp: i64,
    pub size: usize,
    /// Its stamp is nonsense, so it has no place in the order.
    pub wild: bool,
    /// Its handler fails for as long as things go wrong.
    pub poison: bool,
}

/// One partition in one cluster.
#[derive(Default)]
pub struct Log {
    pub records: Vec<Written>,
    pub committed: Option<(i64, String)>,
    /// Outside the home cluster a former owner's commit can land last, and set `committed` back.
    pub furthest_commit: i64,
}

pub struct Cluster {
    pub logs: Vec<Log>,
    pub down_until: i64,
}

/// Key 0 is the empty key.
pub fn key_bytes(key: u32) -> Vec<u8> {
    vec![b'k'; key as usize]
}

impl Log {
    pub fn committed_offset(&self) -> i64 {
        self.committed.as_ref().map_or(0, |(offset, _)| *offset)
    }

    pub fn from(&self, offset: i64) -> &[Written] {
        &self.records[self
            .records
            .partition_point(|record| record.offset < offset)..]
    }

    pub fn written_by(&self, now: i64) -> &[Written] {
        &self.records[..self
            .records
            .partition_point(|record| record.written_at <= now)]
    }

    pub fn end(&self, now: i64) -> i64 {
        self.written_by(now).last().map_or(0, |record| record.end)
    }
}

pub fn produce(scenario: &Scenario, random: &mut Random) -> Vec<Cluster> {
    let kind = scenario.kind;
    let empty = || Cluster {
        logs: (0..scenario.partitions).map(|_| Log::default()).collect(),
        down_until: 0,
    };
    let mut clusters: Vec<Cluster> = (0..scenario.clusters).map(|_| empty()).collect();
    let skews: Vec<i64> = clusters
        .iter()
        .map(|_| random.random_range(-30..30))
        .collect();
    let reordered = !matches!(kind, Kind::Pausing | Kind::Parking | Kind::Merging);
    let mut numbers = BTreeMap::new();
    let mut now = START;
    while now < CHAOS_ENDS {
        now += if random.random_ratio(1, 150) {
            200
        } else {
            random.random_range(1..4)
        };
        let key = if random.random_bool(scenario.hot_share) {
            1
        } else {
            random.random_range(0..scenario.keys)
        };
        let key = Some(key).filter(|_| !random.random_ratio(1, 20));
        let partition = random.random_range(0..scenario.partitions);
        let number = numbers.entry((partition, key)).or_insert(0);
        let loses_numbers = matches!(kind, Kind::SequenceNoSink | Kind::SequenceRough);
        *number += 1 + i64::from(loses_numbers && random.random_ratio(1, 100));
        let sent_twice =
            matches!(kind, Kind::SequenceExact | Kind::SequenceRough) && random.random_ratio(1, 30);
        for _ in 0..=u8::from(sent_twice) {
            // Without resequencing, a key has an order only if it keeps to one cluster.
            let cluster = if reordered {
                random.random_range(0..clusters.len())
            } else {
                key.unwrap_or(0) as usize % clusters.len()
            };
            let straggles = kind.is_rough() && random.random_ratio(1, 40);
            let delay = if straggles {
                200
            } else if reordered {
                random.random_range(2..=10)
            } else {
                0
            };
            let wild = kind == Kind::TimestampRough && random.random_ratio(1, 100);
            clusters[cluster].logs[partition].records.push(Written {
                event: Event {
                    partition,
                    key,
                    number: *number,
                },
                offset: 0,
                end: 0,
                written_at: now + delay,
                stamp: match kind.by_sequence() {
                    true => now + skews[cluster],
                    false if wild => [-1, now + 86_400_000][random.random_range(0..2)],
                    false => now,
                },
                size: random.random_range(0..=MAX_SIZE),
                wild,
                poison: random.random_ratio(1, 1500),
            });
        }
    }
    for log in clusters.iter_mut().flat_map(|cluster| &mut cluster.logs) {
        number_offsets(log, random);
    }
    clusters
}

fn number_offsets(log: &mut Log, random: &mut Random) {
    log.records.sort_by_key(|record| record.written_at);
    let mut end = 0;
    for record in &mut log.records {
        record.offset = end;
        end += match random.random_range(0..200) {
            0 => 1 << 32,
            1..40 => random.random_range(2..5),
            _ => 1,
        };
        record.end = end;
    }
}
