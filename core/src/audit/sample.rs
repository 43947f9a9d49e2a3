//! An even sample of the keyed records.
//!
//! A sample of keys has a hot key whole or not at all, so it cannot estimate anything that is
//! counted in records. This one can, and it also keeps each record's own time.

use xxhash_rust::xxh3::xxh3_64;

use super::Record;
use crate::KeyBuffer;

const MAX_RECORDS: usize = 1 << 16;
const MAX_KEY_BYTES: usize = 2 << 20;

#[derive(Clone, Copy, Debug)]
pub(super) struct Sampled {
    pub partition: i32,
    pub time: Option<i64>,
    pub doubtful: bool,
    /// The record stays while the sample's level is no higher than this.
    rank: u8,
}

#[derive(Debug, Default)]
pub(super) struct RecordSample {
    pub keys: KeyBuffer,
    pub records: Vec<Sampled>,
    seen: u64,
    level: u8,
}

impl RecordSample {
    pub(super) fn add(&mut self, key: &[u8], record: &Record<'_>) {
        self.seen += 1;
        let rank = xxh3_64(&self.seen.to_le_bytes()).leading_zeros() as u8;
        if rank < self.level {
            return;
        }
        self.keys.push(Some(key));
        self.records.push(Sampled {
            partition: record.partition,
            time: record.time(),
            doubtful: record.is_doubtful(),
            rank,
        });
        while self.records.len() > MAX_RECORDS
            || (self.keys.byte_len() > MAX_KEY_BYTES && self.records.len() > 1)
        {
            self.halve();
        }
    }

    /// How many records each one here stands for.
    pub(super) fn weight(&self) -> f64 {
        self.seen as f64 / self.records.len().max(1) as f64
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&[u8], &Sampled)> {
        self.keys.iter().flatten().zip(&self.records)
    }

    fn halve(&mut self) {
        self.level += 1;
        let level = self.level;
        let staying = self.iter().filter(|(_, record)| record.rank >= level);
        self.keys = staying.map(|(key, _)| Some(key)).collect();
        self.records.retain(|record| record.rank >= level);
    }
}
