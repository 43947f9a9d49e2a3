//! The second stage: finds the writers that explain where the keys are.

mod counts;
mod evidence;
mod search;
mod trials;

use std::collections::BTreeMap;

pub(super) use counts::Counts;
pub(super) use evidence::surprise;
pub(super) use search::{Found, REQUIRED, find_writers};

use serde::{Deserialize, Serialize};

use crate::{Keys, PartitionCount, Scheme};

/// A set of writers, one bit each in the order of their list.
pub(super) type WriterSet = u16;

/// A scheme and a count that may have written part of the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Candidate {
    pub scheme: Scheme,
    pub count: PartitionCount,
}

impl Candidate {
    pub(super) fn partition(self, key: &[u8]) -> i32 {
        self.scheme.partition(key, self.count)
    }

    pub(super) fn place(self, keys: &Keys<'_>) -> Vec<i32> {
        let mut partitions = vec![0; keys.len()];
        self.scheme
            .partition_many(keys, self.count, &mut partitions)
            .expect("there is one slot a key");
        partitions
    }
}

/// How often each item occurs.
pub(super) fn histogram<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeMap<T, usize> {
    let mut counts = BTreeMap::new();
    for item in items {
        *counts.entry(item).or_default() += 1;
    }
    counts
}

/// The item that occurs most, the lowest of equals, and how often.
pub(super) fn commonest<T: Ord>(items: impl IntoIterator<Item = T>) -> Option<(T, usize)> {
    histogram(items).into_iter().rev().max_by_key(|it| it.1)
}
