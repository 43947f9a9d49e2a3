//! Made-up topics.

use kpart::audit::{Audit, Header, Key, Options, Record, Report, Value};
use kpart::{PartitionCount, Scheme};
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

pub const SHAPES: u64 = 10;

pub fn rng(seed: u64) -> ChaCha8Rng {
    ChaCha8Rng::seed_from_u64(seed)
}

pub fn count(partitions: i32) -> PartitionCount {
    PartitionCount::new(partitions.into()).unwrap()
}

/// Distinct keys as applications make them, most with a pattern that a weak hash keeps.
pub fn keys(shape: u64, how_many: usize, rng: &mut ChaCha8Rng) -> Vec<Vec<u8>> {
    let first: u64 = [0, 1, 1000, 987_654][rng.random_range(0..4)];
    let key = |id: u64| match shape % SHAPES {
        0 => format!("user-{id}").into_bytes(),
        1 => id.to_string().into_bytes(),
        2 => id.to_be_bytes().to_vec(),
        3 => (id as u32).to_le_bytes().to_vec(),
        4 => format!("{:032x}", rng.random::<u128>()).into_bytes(),
        5 => format!("{{\"tenant\":{},\"id\":{}}}", id % 7, id / 7).into_bytes(),
        6 => format!("{id}-café-é").into_bytes(),
        7 => format!("ORD{:010}", id * 1000).into_bytes(),
        8 => format!("10.0.{}.{}", id / 256, id % 256).into_bytes(),
        _ => format!("{id}:{id}").into_bytes(),
    };
    (first..first + how_many as u64).map(key).collect()
}

pub fn users(ids: std::ops::Range<u32>) -> Vec<Vec<u8>> {
    ids.map(|id| format!("user-{id}").into_bytes()).collect()
}

pub fn options(partitions: Option<i32>) -> Options {
    let mut options = Options::default();
    options.partitions = partitions.map(count);
    options.by_header = Some(b"service".to_vec());
    options
}

/// A topic in which each record is a millisecond later than the one before.
pub struct Topic {
    pub audit: Audit,
    pub now: i64,
    pub label: Option<&'static [u8]>,
}

impl Topic {
    pub fn new(partitions: i32) -> Self {
        Self::with(options(Some(partitions)))
    }

    pub fn with(options: Options) -> Self {
        Self {
            audit: Audit::new(options),
            now: 0,
            label: None,
        }
    }

    pub fn put(&mut self, key: &[u8], partition: i32) {
        self.add(Record::new(Key::Exact(key), partition));
    }

    pub fn delete(&mut self, key: &[u8], partition: i32) {
        let mut record = Record::new(Key::Exact(key), partition);
        record.value = Value::Null;
        self.add(record);
    }

    pub fn add(&mut self, record: Record<'_>) {
        let (name, value) = (&b"service"[..], self.label);
        let (headers, mut record) = ([Header { name, value }], record);
        self.now += 1;
        record.timestamp = Some(self.now);
        record.offset = Some(self.now);
        record.headers = &headers;
        self.audit.add(&record).unwrap();
    }

    pub fn write(&mut self, scheme: Scheme, partitions: i32, keys: &[Vec<u8>]) {
        for key in keys {
            self.put(key, scheme.partition(key, count(partitions)));
        }
    }

    pub fn round_robin(&mut self, partitions: i32, keys: &[Vec<u8>]) {
        for key in keys {
            self.put(key, (self.now % i64::from(partitions)) as i32);
        }
    }

    pub fn report(self) -> Report {
        self.audit.finish()
    }
}

/// Each writer's first scheme and its count.
pub fn writers(report: &Report) -> Vec<(Scheme, i32)> {
    let writers = report.writers.iter();
    writers
        .map(|it| (it.schemes[0], it.partitions.get()))
        .collect()
}

pub fn names(report: &Report, scheme: Scheme, partitions: i32) -> bool {
    (report.writers.iter())
        .any(|it| it.schemes.contains(&scheme) && it.partitions.get() == partitions)
}
