//! The *gate*: the exact check of every keyed record against the rule that the user expects.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::{Placement, Tally, Trust};
use crate::audit::identify::REQUIRED;
use crate::audit::{Record, Requirement};
use crate::{KeyBuffer, PartitionCount, Rule, UNKEYED};

const BATCH_KEYS: usize = 1024;
const BATCH_BYTES: usize = 256 << 10;
/// As many as [`keys_for_proof`] asks for at two partitions.
const MAX_PROOF_KEYS: usize = 14;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Gate {
    rule: Rule,
    partitions: PartitionCount,
    #[serde(with = "crate::audit::stored::keys")]
    keys: KeyBuffer,
    waiting: Vec<Placement>,
    checks: Checks,
}

/// Counts of records, indexed by their keys' [`Trust`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Checks {
    pub matched: [u64; 3],
    pub mismatched: [Tally; 3],
    pub mismatched_empty: u64,
    /// Empty keys that the rule does not hash.
    pub unhashed: u64,
}

impl Gate {
    pub fn new(rule: Rule, partitions: PartitionCount) -> Self {
        Self {
            rule,
            partitions,
            keys: KeyBuffer::new(),
            waiting: Vec::new(),
            checks: Checks::default(),
        }
    }

    pub fn add(&mut self, key: &[u8], placement: Placement) {
        self.keys.push(Some(key));
        self.waiting.push(placement);
        if self.waiting.len() == BATCH_KEYS || self.keys.byte_len() >= BATCH_BYTES {
            self.check_waiting();
        }
    }

    pub fn merge(&mut self, other: Self) {
        let (ours, theirs) = (&mut self.checks, other.finish());
        for trust in 0..ours.matched.len() {
            ours.matched[trust] += theirs.matched[trust];
            ours.mismatched[trust].merge(theirs.mismatched[trust]);
        }
        ours.mismatched_empty += theirs.mismatched_empty;
        ours.unhashed += theirs.unhashed;
    }

    pub fn finish(mut self) -> Checks {
        self.check_waiting();
        self.checks
    }

    fn check_waiting(&mut self) {
        let mut due = vec![0; self.waiting.len()];
        self.rule
            .partition_many(&self.keys.keys(), self.partitions, &mut due)
            .expect("there is one slot a key");
        for ((placement, due), key) in self.waiting.drain(..).zip(due).zip(self.keys.iter()) {
            let Placement { records, times, .. } = placement;
            let trust = placement.trust as usize;
            match due {
                UNKEYED => self.checks.unhashed += records,
                _ if due == placement.partition => self.checks.matched[trust] += records,
                _ => {
                    self.checks.mismatched[trust].merge(Tally { records, times });
                    if key.is_some_and(<[u8]>::is_empty) {
                        self.checks.mismatched_empty += records;
                    }
                }
            }
        }
        self.keys.clear();
    }
}

/// What one of the required producers has written.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Presence {
    pub records: u64,
    /// The hashes of a few of its keys.
    pub keys: BTreeSet<u64>,
}

impl Presence {
    pub fn add(&mut self, wanted: &Requirement, record: &Record<'_>, placement: &Placement) {
        if placement.trust == Trust::Exact && record.header(&wanted.header) == Some(&wanted.value) {
            self.records += 1;
            self.insert(placement.key_hash);
        }
    }

    pub fn merge(&mut self, other: Self) {
        self.records += other.records;
        other.keys.into_iter().for_each(|key| self.insert(key));
    }

    fn insert(&mut self, key_hash: u64) {
        if self.keys.len() < MAX_PROOF_KEYS {
            self.keys.insert(key_hash);
        }
    }
}

/// A wrong scheme matches one key in `partitions`, so it takes this many to rule out luck.
pub fn keys_for_proof(partitions: PartitionCount) -> u64 {
    match partitions.get() {
        1 => 1,
        count => (REQUIRED / f64::from(count).ln()).ceil() as u64,
    }
}
