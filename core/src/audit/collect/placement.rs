//! A *placement* is one key's records in one partition, reduced to a few numbers.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use crate::audit::span::Span;
use crate::audit::{Key, Record, Value};

/// How far a key's bytes can be trusted, the best first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Trust {
    Exact,
    /// The dump was ambiguous, and these are the likeliest bytes.
    Doubtful,
    /// The bytes hold U+FFFD, which the dump may have put in place of binary.
    Replaced,
}

/// What the record with the highest offset holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Ending {
    Value,
    Empty,
    Tombstone,
    /// The records were dropped to save memory. It is only known that there were some.
    Unknown,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Placement {
    pub key_hash: u64,
    /// Where the key's bytes are in the arena.
    pub slot: u32,
    pub partition: i32,
    pub records: u64,
    pub times: Span,
    pub offsets: Span,
    /// The value of the header that the writers are broken down by.
    pub label: u16,
    /// The names of the last record's headers.
    pub header_names: u16,
    pub ending: Ending,
    pub trust: Trust,
    /// Some record is not a tombstone.
    pub has_value: bool,
    /// Some record is stamped earlier than one with a lower offset.
    pub runs_backward: bool,
    /// The key stays in the sample while the table's level is no higher than this.
    pub rank: u8,
    /// The key stands for 2 to this power keys of the topic.
    pub weight_bits: u8,
    /// The leading writer puts the key elsewhere.
    pub is_stray: bool,
    /// The record sample shows that the key is busier than the rest.
    pub is_hot: bool,
}

impl Placement {
    /// `key` is the record's key, or the part of the record that stands in for it.
    pub fn of(key: &[u8], record: &Record<'_>) -> Self {
        let ending = match record.value {
            Value::Null => Ending::Tombstone,
            Value::Bytes([]) => Ending::Empty,
            _ => Ending::Value,
        };
        Self {
            key_hash: xxh3_64(key),
            slot: 0,
            partition: record.partition,
            records: 1,
            times: Span::of(record.time()),
            offsets: Span::of(record.offset),
            label: 0,
            header_names: 0,
            ending,
            trust: match record.key {
                Key::Doubtful(_) => Trust::Doubtful,
                Key::Replaced(_) => Trust::Replaced,
                _ => Trust::Exact,
            },
            has_value: ending != Ending::Tombstone,
            runs_backward: false,
            rank: 0,
            weight_bits: 0,
            is_stray: false,
            is_hot: false,
        }
    }

    /// Without offsets, `other` is taken to be the later one.
    pub fn absorb(&mut self, other: &Self) {
        let inverted = |low: &Self, high: &Self| {
            low.offsets.ends_before(high.offsets)
                && (high.times.first().zip(low.times.last())).is_some_and(|(a, b)| a < b)
        };
        self.runs_backward |= other.runs_backward || inverted(self, other) || inverted(other, self);
        if other.offsets.last() >= self.offsets.last() {
            (self.ending, self.header_names) = (other.ending, other.header_names);
        }
        self.records += other.records;
        self.times.cover(other.times);
        self.offsets.cover(other.offsets);
        self.has_value |= other.has_value;
        self.trust = self.trust.min(other.trust);
    }

    /// How many keys of the topic this one stands for.
    pub fn weight(&self) -> u64 {
        1 << self.weight_bits
    }

    /// How many records of the topic these stand for.
    pub fn weighted_records(&self) -> u64 {
        self.records.saturating_mul(self.weight())
    }

    /// A pseudo-random number for sampling and look-ups. It is unrelated to every scheme, and
    /// differs between a key's placements.
    pub fn lot(&self) -> u64 {
        let place = u64::from(self.partition as u32) << 16 | u64::from(self.label);
        xxh3_64(&(u128::from(self.key_hash) << 64 | u128::from(place)).to_le_bytes())
    }
}
