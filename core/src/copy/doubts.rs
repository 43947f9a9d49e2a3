//! Counts the keys whose order between partitions the timestamps did not settle.

use hashbrown::HashTable;
use serde::Serialize;

use super::Outline;

/// The records that raise a doubt are close in time, so only recent keys are kept.
const RECENT_KEYS: usize = 28_000;
const EXAMPLES: usize = 3;

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Doubts {
    /// Two records of a key, in different partitions, have the same timestamp.
    pub tied: Doubt,
    /// A record follows a newer one of its key from another partition.
    pub against_time: Doubt,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Doubt {
    /// A key counts again if it raises a doubt after it was forgotten.
    pub keys: u64,
    /// Pairs of source records, in the order of the copy.
    pub examples: Vec<[Place; 2]>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Place {
    pub partition: usize,
    pub offset: i64,
}

#[derive(Default)]
pub(super) struct Doubter {
    recent: HashTable<Latest>,
    earlier: HashTable<Latest>,
    pub doubts: Doubts,
}

#[derive(Clone, Copy)]
struct Latest {
    key: u64,
    print: u64,
    timestamp: i64,
    place: Place,
    /// Whether the key counts as tied, and as against time.
    is_counted: [bool; 2],
}

impl Doubter {
    /// Each key's records must come in the order of the copy.
    pub fn add(&mut self, record: &Outline) {
        let Some(key) = record.key else { return };
        let mut latest = Latest {
            key,
            print: record.print,
            timestamp: record.timestamp,
            place: Place {
                partition: record.partition,
                offset: record.offset,
            },
            is_counted: [false; 2],
        };
        if let Some(known) = self.recent.find_mut(key, |it| it.key == key) {
            self.doubts.compare(known, &mut latest);
            *known = latest;
            return;
        }
        if let Some(known) = self.earlier.find(key, |it| it.key == key) {
            self.doubts.compare(known, &mut latest);
        }
        if self.recent.len() == RECENT_KEYS {
            std::mem::swap(&mut self.recent, &mut self.earlier);
            self.recent.clear();
        }
        self.recent.insert_unique(key, latest, |it| it.key);
    }
}

impl Doubts {
    fn compare(&mut self, before: &Latest, after: &mut Latest) {
        after.is_counted = before.is_counted;
        let is_settled = before.place.partition == after.place.partition
            || before.timestamp < after.timestamp
            || before.print == after.print;
        let is_against = before.timestamp > after.timestamp;
        if is_settled || std::mem::replace(&mut after.is_counted[usize::from(is_against)], true) {
            return;
        }
        let doubt = match is_against {
            true => &mut self.against_time,
            false => &mut self.tied,
        };
        doubt.keys += 1;
        if doubt.examples.len() < EXAMPLES {
            doubt.examples.push([before.place, after.place]);
        }
    }
}
