//! The exact check of every keyed record against one rule.

use super::table::{Placement, Span};
use crate::{KeyBuffer, PartitionCount, Rule, UNKEYED};

const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;

/// Whether the records bear an expectation out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// There are keyed records, and all of them match.
    Met,
    /// A keyed record is in another partition.
    Broken,
    /// Nothing contradicts it, but there were no keyed records, or some could not be checked.
    Unproven,
}

/// The result of [`Options::expect`](super::Options::expect). Its figures are never estimates.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Expectation {
    /// The answer.
    pub outcome: Outcome,
    /// Records that are where the rule puts them.
    pub matched: u64,
    /// Records that are not.
    pub mismatched: u64,
    /// Those of the mismatched records whose key is empty.
    pub mismatched_empty: u64,
    /// Records whose key the source did not keep.
    pub unchecked: u64,
    /// The time of the latest mismatched record.
    pub last_mismatch: Option<i64>,
}

#[derive(Debug)]
pub(super) struct Gate {
    rule: Rule,
    partitions: PartitionCount,
    keys: KeyBuffer,
    waiting: Vec<Placement>,
    mismatch_times: Span,
    result: Expectation,
}

impl Gate {
    pub(super) fn new(rule: Rule, partitions: PartitionCount) -> Self {
        Self {
            rule,
            partitions,
            keys: KeyBuffer::new(),
            waiting: Vec::new(),
            mismatch_times: Span::EMPTY,
            result: Expectation {
                outcome: Outcome::Unproven,
                matched: 0,
                mismatched: 0,
                mismatched_empty: 0,
                unchecked: 0,
                last_mismatch: None,
            },
        }
    }

    pub(super) fn add(&mut self, key: &[u8], placement: Placement) {
        self.keys.push(Some(key));
        self.waiting.push(placement);
        if self.waiting.len() == BATCH_KEYS || self.keys.byte_len() >= BATCH_BYTES {
            self.check_waiting();
        }
    }

    /// `provable` is false where a match of every record would still prove nothing.
    pub(super) fn finish(mut self, lost: u64, provable: bool) -> Expectation {
        self.check_waiting();
        let mut result = self.result;
        result.unchecked += lost;
        result.last_mismatch = self.mismatch_times.last();
        if result.mismatched > 0 {
            result.outcome = Outcome::Broken;
        } else if provable && result.matched > 0 && result.unchecked == 0 {
            result.outcome = Outcome::Met;
        }
        result
    }

    fn check_waiting(&mut self) {
        let mut due = vec![0; self.waiting.len()];
        self.rule
            .partition_many(&self.keys.keys(), self.partitions, &mut due)
            .expect("there is one slot a key");
        for ((placement, due), key) in self.waiting.drain(..).zip(due).zip(self.keys.iter()) {
            let records = placement.records;
            match due {
                UNKEYED => {}
                _ if due == placement.partition => self.result.matched += records,
                _ if placement.doubtful => self.result.unchecked += records,
                _ => {
                    self.result.mismatched += records;
                    self.mismatch_times.cover(placement.times);
                    if key.is_some_and(<[u8]>::is_empty) {
                        self.result.mismatched_empty += records;
                    }
                }
            }
        }
        self.keys.clear();
    }
}
