//! The figures that stay exact however many keys there are.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::Renumbering;
use crate::audit::span::Span;

/// Some records, and when they were written.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Tally {
    pub records: u64,
    pub times: Span,
}

impl Tally {
    pub fn add(&mut self, time: Option<i64>) {
        self.records += 1;
        self.times.cover(Span::of(time));
    }

    pub fn merge(&mut self, other: Self) {
        self.records += other.records;
        self.times.cover(other.times);
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Totals {
    /// Records by partition. Its length covers partitions with no record in the window, too.
    pub load: Vec<u64>,
    pub before_window: u64,
    pub after_window: u64,
    pub null_keys: Tally,
    pub empty_keys: Tally,
    /// Keys such as the text `null`.
    pub placeholder_keys: Tally,
    pub other_keys: Tally,
    pub null_keys_by_label: BTreeMap<u16, u64>,
    pub lost_keys: u64,
    /// Records without the part that the declared routing hashes.
    pub unrouted: u64,
    /// Those of them that are tombstones, which cannot have a field of the value.
    pub unrouted_tombstones: u64,
}

/// What serializers and string conversions make of a missing key.
pub fn is_placeholder(key: &[u8]) -> bool {
    matches!(
        key,
        b"null"
            | b"NULL"
            | b"None"
            | b"nil"
            | b"<nil>"
            | b"undefined"
            | b"\"null\""
            | b"\"\""
            | b"{}"
    )
}

impl Totals {
    pub fn records(&self) -> u64 {
        self.load.iter().sum()
    }

    pub fn keys_like(&mut self, key: &[u8]) -> &mut Tally {
        match key {
            [] => &mut self.empty_keys,
            _ if is_placeholder(key) => &mut self.placeholder_keys,
            _ => &mut self.other_keys,
        }
    }

    pub fn merge(&mut self, other: Self, renumbering: &Renumbering) {
        self.load.resize(self.load.len().max(other.load.len()), 0);
        for (ours, theirs) in self.load.iter_mut().zip(other.load) {
            *ours += theirs;
        }
        self.before_window += other.before_window;
        self.after_window += other.after_window;
        self.null_keys.merge(other.null_keys);
        self.empty_keys.merge(other.empty_keys);
        self.placeholder_keys.merge(other.placeholder_keys);
        self.other_keys.merge(other.other_keys);
        for (label, records) in other.null_keys_by_label {
            let label = renumbering.label(label);
            *self.null_keys_by_label.entry(label).or_default() += records;
        }
        self.lost_keys += other.lost_keys;
        self.unrouted += other.unrouted;
        self.unrouted_tombstones += other.unrouted_tombstones;
    }
}
