//! The table's placements, grouped by key, and which candidates explain them.

use std::ops::Range;

use super::table::{Arena, Placement, Table};
use crate::{Keys, PartitionCount, Scheme};

/// A set of writers, one bit each in the order of their list.
pub(super) type WriterSet = u16;

/// A scheme and a count that may have written part of the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Candidate {
    pub scheme: Scheme,
    pub count: PartitionCount,
}

impl Candidate {
    pub(super) fn place(self, keys: &Keys<'_>) -> Vec<i32> {
        let mut partitions = vec![0; keys.len()];
        self.scheme
            .partition_many(keys, self.count, &mut partitions)
            .expect("there is one slot a key");
        partitions
    }
}

/// For each of `places`, a key's position in `keys` and a partition: the writers that put it there.
pub(super) fn explainers(
    writers: &[Candidate],
    keys: &Keys<'_>,
    places: impl ExactSizeIterator<Item = (usize, i32)> + Clone,
) -> Vec<WriterSet> {
    let mut sets = vec![0; places.len()];
    for (bit, writer) in writers.iter().enumerate() {
        let placed = writer.place(keys);
        for (set, (key, partition)) in sets.iter_mut().zip(places.clone()) {
            *set |= WriterSet::from(placed[key] == partition) << bit;
        }
    }
    sets
}

/// The records of one placement that carry one label.
#[derive(Debug)]
pub(super) struct Labelled {
    pub placement: u32,
    pub label: u16,
    pub records: u64,
}

/// Keys are in the order of their hashes, so any run of them is a random sample, and nothing
/// depends on the order in which records came.
#[derive(Debug)]
pub(super) struct Observed {
    pub arena: Arena,
    /// One for each key and partition.
    pub placements: Vec<Placement>,
    /// Empty unless some record has a label.
    pub labelled: Vec<Labelled>,
    /// Where each key's placements start, and where the last key's end.
    starts: Vec<u32>,
}

impl Observed {
    pub(super) fn new(table: Table) -> Self {
        let (arena, mut placements) = table.into_parts();
        let key_order = |a: &Placement, b: &Placement| {
            let by_bytes = || arena.get(a.slot).cmp(arena.get(b.slot));
            a.key_hash.cmp(&b.key_hash).then_with(by_bytes)
        };
        placements.sort_unstable_by(|a, b| {
            key_order(a, b).then((a.partition, a.slot).cmp(&(b.partition, b.slot)))
        });
        let same_place =
            |a: &Placement, b: &Placement| a.partition == b.partition && key_order(a, b).is_eq();

        let mut labelled = Vec::new();
        if placements.iter().any(|placement| placement.label != 0) {
            for (parts, placement) in placements.chunk_by(same_place).zip(0..) {
                labelled.extend(parts.iter().map(|part| Labelled {
                    placement,
                    label: part.label,
                    records: part.records,
                }));
            }
        }
        placements.dedup_by(|next, kept| {
            let same = same_place(kept, next);
            if same {
                kept.absorb(next);
                kept.label = 0;
            }
            same
        });

        let mut starts = vec![0];
        for key in placements.chunk_by(|a, b| key_order(a, b).is_eq()) {
            starts.push(starts[starts.len() - 1] + key.len() as u32);
        }
        Self {
            arena,
            placements,
            labelled,
            starts,
        }
    }

    pub(super) fn key_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The positions of a key's placements.
    pub(super) fn places(&self, key: usize) -> Range<usize> {
        self.starts[key] as usize..self.starts[key + 1] as usize
    }

    pub(super) fn key(&self, key: usize) -> &[u8] {
        self.key_of(&self.placements[self.starts[key] as usize])
    }

    pub(super) fn key_of(&self, placement: &Placement) -> &[u8] {
        self.arena.get(placement.slot)
    }

    /// A key's placements, without those that were [dismissed](Self::dismiss).
    pub(super) fn counted(&self, key: usize) -> impl Iterator<Item = &Placement> + Clone {
        let placements = self.placements[self.places(key)].iter();
        placements.filter(|placement| placement.records > 0)
    }

    /// Takes a placement out of every figure, and returns how many records it had.
    pub(super) fn dismiss(&mut self, placement: usize) -> u64 {
        std::mem::take(&mut self.placements[placement].records)
    }

    /// For each placement, the writers that explain it.
    pub(super) fn explainers(&self, writers: &[Candidate]) -> Vec<WriterSet> {
        let places = (self.placements.iter()).map(|at| (at.slot as usize, at.partition));
        explainers(writers, &self.arena.keys(), places)
    }
}
