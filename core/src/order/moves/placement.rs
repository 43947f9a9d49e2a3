//! Where a topic's keys lie.

use std::fmt;
use std::ops::Range;

use crate::{PartitionCount, Scheme};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Placement {
    /// `None` if it is not known. A key may then lie in any of the partitions.
    pub scheme: Option<Scheme>,
    pub count: PartitionCount,
}

impl Placement {
    pub fn partitions(self) -> Range<i32> {
        0..self.count.get()
    }

    /// The partitions in which a key may lie.
    pub fn of(self, key: &[u8]) -> Range<i32> {
        let partition = self.scheme.map(|scheme| scheme.partition(key, self.count));
        partition.map_or(self.partitions(), |only| only..only + 1)
    }

    /// Null keys have no order to keep, so they belong wherever they lie.
    pub fn allows(self, key: Option<&[u8]>, partition: i32) -> bool {
        key.is_none_or(|key| self.of(key).contains(&partition))
    }
}

impl fmt::Display for Placement {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let scheme = self.scheme.map_or("unknown", Scheme::name);
        write!(f, "{scheme}:{}", self.count)
    }
}
