//! What is known before an audit's first record, and why a record may be refused.

use serde::{Deserialize, Serialize};

use super::{Routing, Start};
use crate::{PartitionCount, Rule};

/// No real topic comes near this, so a higher number is a misread column.
pub(super) const MAX_PARTITIONS: i32 = 200_000;

/// What is known before the first record.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Options {
    /// The topic's partition count. Without it, the count is inferred from the records.
    pub partitions: Option<PartitionCount>,
    /// Where the window starts. Records before it only show who wrote the topic then.
    pub start: Start,
    /// Leaves out records stamped later than this, in milliseconds since the epoch.
    pub until: Option<i64>,
    /// Checks every keyed record against this rule.
    pub expect: Option<Rule>,
    /// Producers whose records that check must include.
    pub require: Vec<Requirement>,
    /// The part of each record that the producers hash on purpose, in place of the key.
    pub routing: Option<Routing>,
    /// The header to break the writers down by.
    pub by_header: Option<Vec<u8>>,
    /// Whether the topic is known to be compacted.
    pub compacted: bool,
    /// The bytes that the audit may take. Past that, a sample of the keys is kept.
    pub memory: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            partitions: None,
            start: Start::Beginning,
            until: None,
            expect: None,
            require: Vec::new(),
            routing: None,
            by_header: None,
            compacted: false,
            memory: 200 << 20,
        }
    }
}

/// A producer, named by a header that it puts on its records.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Requirement {
    /// The header's name.
    pub header: Vec<u8>,
    /// Its value.
    pub value: Vec<u8>,
}

/// Why a record, or another audit, was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The partition is negative, or higher than any real topic's.
    #[error("the partition is not between 0 and {}", MAX_PARTITIONS - 1)]
    ImplausiblePartition,
    /// The partition does not exist at the given count.
    #[error("there is a record in partition {0}, so the topic has more than {1} partitions")]
    PartitionPastCount(i32, PartitionCount),
    /// The window is given in times.
    #[error("the record has no timestamp to compare with the window")]
    MissingTimestamp,
    /// The window is given in offsets.
    #[error("the record has no offset to compare with the starting offsets")]
    MissingOffset,
    /// Without a count, [`Options::expect`] is checked at the end, which takes every key.
    #[error("the keys do not fit in memory, so an exact check needs the partition count")]
    CountNeeded,
    /// Only audits with equal options can be merged.
    #[error("the audits have different options")]
    DifferentOptions,
}
