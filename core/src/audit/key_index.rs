//! The placements that were kept, grouped by key.

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

use super::collect::{ABSENT, Arena, Ending, Kept, Placement};
use super::identify::{Candidate, WriterSet};

/// A second copy of keys this short fits in the memory that is set aside for the analysis.
const SHORT_KEY_BYTES: usize = 48;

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
pub(super) struct KeyIndex {
    pub arena: Arena,
    /// One for each key and partition.
    pub placements: Vec<Placement>,
    /// Empty unless some record has a label.
    pub labelled: Vec<Labelled>,
    /// Where each key's placements start, and where the last key's end.
    starts: Vec<u32>,
    /// Where each key is in the arena.
    slots: Vec<u32>,
    has_dismissed: bool,
    /// The sample has one key in this many. Hot keys, and keys with unexplained records, are kept
    /// in addition.
    pub one_key_in: u64,
    /// The writer that explains every record that was dropped, if one does.
    pub explains_dropped: Option<Candidate>,
}

impl KeyIndex {
    pub(super) fn new(kept: Kept) -> Self {
        let (mut arena, mut placements) = (kept.arena, kept.placements);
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
        if placements.iter().any(|placement| placement.label != ABSENT) {
            for (parts, placement) in placements.chunk_by(same_place).zip(0..) {
                let parts = parts.iter().filter(|part| part.ending != Ending::Unknown);
                labelled.extend(parts.map(|part| Labelled {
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
            }
            same
        });
        placements.iter_mut().for_each(|it| it.label = ABSENT);

        let mut starts = vec![0];
        for key in placements.chunk_by(|a, b| key_order(a, b).is_eq()) {
            starts.push(starts[starts.len() - 1] + key.len() as u32);
        }
        // Every later pass goes through the keys in this order, and is much faster if they lie so.
        if arena.byte_len() <= SHORT_KEY_BYTES * placements.len() {
            let mut sorted = Arena::default();
            for ends in starts.windows(2) {
                let places = &mut placements[ends[0] as usize..ends[1] as usize];
                let slot = sorted.push(arena.get(places[0].slot));
                places.iter_mut().for_each(|it| it.slot = slot);
            }
            arena = sorted;
        }
        let firsts = starts[..starts.len() - 1].iter();
        Self {
            slots: firsts.map(|&at| placements[at as usize].slot).collect(),
            has_dismissed: false,
            arena,
            placements,
            labelled,
            starts,
            one_key_in: kept.one_key_in,
            explains_dropped: kept.explains_dropped,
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
        self.arena.get(self.slots[key])
    }

    pub(super) fn key_of(&self, placement: &Placement) -> &[u8] {
        self.arena.get(placement.slot)
    }

    /// A key's placements, without those that were [dismissed](Self::dismiss).
    pub(super) fn counted(&self, key: usize) -> impl Iterator<Item = &Placement> + Clone {
        let placements = self.placements[self.places(key)].iter();
        placements.filter(|placement| placement.records > 0)
    }

    /// The keys that have placements which count.
    pub(super) fn keys(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.key_count())
            .filter(|&key| !self.has_dismissed || self.counted(key).next().is_some())
    }

    /// How many keys of the topic `keys` stand for.
    pub(super) fn weigh(&self, keys: impl IntoIterator<Item = usize>) -> u64 {
        let weight = |key: usize| match self.one_key_in {
            1 => 1,
            _ => self.placements[self.starts[key] as usize].weight(),
        };
        keys.into_iter().map(weight).fold(0, u64::saturating_add)
    }

    pub(super) fn records(&self, key: usize) -> u64 {
        self.counted(key).map(|placement| placement.records).sum()
    }

    pub(super) fn partitions(&self, key: usize) -> Vec<i32> {
        self.counted(key).map(|it| it.partition).collect()
    }

    pub(super) fn is_split(&self, key: usize) -> bool {
        self.places(key).len() > 1 && self.counted(key).nth(1).is_some()
    }

    pub(super) fn find(&self, key: &[u8]) -> Option<usize> {
        let wanted = (xxh3_64(key), key);
        let found = self.starts[..self.key_count()].binary_search_by(|&start| {
            let placement = &self.placements[start as usize];
            (placement.key_hash, self.key_of(placement)).cmp(&wanted)
        });
        found.ok().filter(|&key| self.counted(key).next().is_some())
    }

    /// Takes a placement out of every figure, and returns how many records it stood for.
    pub(super) fn dismiss(&mut self, placement: usize) -> u64 {
        let records = self.placements[placement].weighted_records();
        self.placements[placement].records = 0;
        self.has_dismissed = true;
        records
    }

    /// For each placement, the writers that explain it.
    pub(super) fn explainers(&self, writers: &[Candidate]) -> Vec<WriterSet> {
        let mut sets = vec![0; self.placements.len()];
        for (bit, writer) in writers.iter().enumerate() {
            let placed = writer.place(&self.arena.keys());
            for (set, at) in sets.iter_mut().zip(&self.placements) {
                *set |= WriterSet::from(placed[at.slot as usize] == at.partition) << bit;
            }
        }
        sets
    }
}
