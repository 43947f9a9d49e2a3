//! An even sample of the records, within a memory budget.
//!
//! A sample of keys takes all of a hot key's records or none, and keeps no single record's time.
//! This sample fills both gaps. A record's own place and time decide whether it is in, so the order
//! of arrival does not.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::Placement;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sample<T> {
    entries: Vec<Entry<T>>,
    seen: u64,
    bytes: usize,
    budget: usize,
    level: u32,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Entry<T> {
    /// A pseudo-random number. The entry stays in the sample while this starts with `level` zero
    /// bits.
    lot: u64,
    bytes: usize,
    item: T,
}

impl<T> Sample<T> {
    pub fn new(budget: usize) -> Self {
        Self {
            entries: Vec::new(),
            seen: 0,
            bytes: 0,
            budget,
            level: 0,
        }
    }

    /// Calls `make`, for the item and its bytes on the heap, only if the record is chosen.
    pub fn add(&mut self, record: &Placement, make: impl FnOnce() -> (T, usize)) {
        self.seen += 1;
        let words = [
            record.key_hash,
            record.partition as u64,
            record.offsets.last().map_or(self.seen, |it| it as u64),
            record.times.last().unwrap_or(0) as u64,
        ];
        let lot = xxh3_64(words.map(u64::to_le_bytes).as_flattened());
        if lot.leading_zeros() >= self.level {
            let (item, bytes) = make();
            let bytes = bytes + size_of::<Entry<T>>();
            self.entries.push(Entry { lot, bytes, item });
            self.bytes += bytes;
            if self.bytes > self.budget {
                self.fit_budget();
            }
        }
    }

    pub fn merge(&mut self, mut other: Self) {
        self.entries.append(&mut other.entries);
        self.seen += other.seen;
        self.level = self.level.max(other.level);
        self.fit_budget();
    }

    /// The items in a random order, and how many records each one stands for.
    pub fn finish(mut self) -> (Vec<T>, f64) {
        self.entries.sort_unstable_by_key(|entry| entry.lot);
        let weight = self.seen as f64 / self.entries.len().max(1) as f64;
        let items = self.entries.into_iter().map(|entry| entry.item);
        (items.collect(), weight)
    }

    fn fit_budget(&mut self) {
        loop {
            (self.entries).retain(|entry| entry.lot.leading_zeros() >= self.level);
            self.bytes = self.entries.iter().map(|entry| entry.bytes).sum();
            if self.bytes <= self.budget {
                return;
            }
            self.level += 1;
        }
    }
}
