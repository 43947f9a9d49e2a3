//! A producer's choice of partition, for records with and without a key.

use std::sync::atomic::{AtomicU64, Ordering};

use crate::{Error, PartitionCount, Rule};

/// Places keyed records by a [`Rule`], and deals unkeyed ones round-robin. Threads may share one.
#[derive(Debug)]
pub struct Partitioner {
    rule: Rule,
    unkeyed_so_far: AtomicU64,
}

impl Partitioner {
    /// A partitioner for a scheme or a client's rule.
    pub fn new(rule: impl Into<Rule>) -> Self {
        Self {
            rule: rule.into(),
            unkeyed_so_far: AtomicU64::new(0),
        }
    }

    /// The rule for keyed records.
    pub fn rule(&self) -> Rule {
        self.rule
    }

    /// The partition for a record.
    ///
    /// Only unkeyed records look at `available`, and they use every partition if it is empty. A key
    /// keeps its partition even while that has no leader, because rerouting would reorder it.
    #[inline]
    pub fn partition(
        &self,
        key: Option<&[u8]>,
        partitions: PartitionCount,
        available: &[i32],
    ) -> Result<i32, Error> {
        match self.rule.partition(key, partitions) {
            Some(partition) => Ok(partition),
            None => self.deal(partitions.get(), available),
        }
    }

    fn deal(&self, partitions: i32, available: &[i32]) -> Result<i32, Error> {
        if let Some(&partition) = available.iter().find(|p| !(0..partitions).contains(p)) {
            return Err(Error::InvalidPartition {
                partition,
                partitions,
            });
        }
        let turn = self.unkeyed_so_far.fetch_add(1, Ordering::Relaxed);
        Ok(match available.len() {
            0 => (turn % partitions as u64) as i32,
            choices => available[(turn % choices as u64) as usize],
        })
    }
}
