//! Where each key has been seen, within a memory budget.
//!
//! The table holds every key until the budget is spent. From then on it samples: a key stays, with
//! all its records, while its rank is at least the table's level. Each record outside that sample
//! is checked against the leading writer. It is kept if that writer does not explain it (a stray),
//! and otherwise leaves only a mark in a Bloom filter, which later shows whether a stray's key is
//! split.

use std::collections::BTreeMap;
use std::hint::black_box;

use fastbloom::BloomFilter;
use hashbrown::HashTable;

use super::{Arena, Ending, Placement, Renumbering};
use crate::audit::identify::{Candidate, Counts};
use crate::audit::identity::sample_rank;
use crate::audit::span::Span;
use crate::{KeyBuffer, PartitionCount};

/// A placement, its offset in the arena, and the larger of its share of the index and of the
/// analysis's own arrays, which come after the index is freed.
const BYTES_PER_PLACEMENT: usize = size_of::<Placement>() + 8 + 104;
/// Eighths of the budget, once the table samples. The filter has the last one.
const SAMPLE_EIGHTHS: usize = 5;
const STRAY_EIGHTHS: usize = 2;
const MAX_LEVEL: u8 = 63;
/// The leading writer is the best fit to about this many keys.
const VOTERS: usize = 1024;
const FILTER_HASHES: u32 = 3;
/// A fuller filter is wrong more than once in 40 times.
const MAX_FILTER_DENSITY: f64 = 0.29;

#[derive(Debug)]
pub struct KeyTable {
    arena: Arena,
    placements: Vec<Placement>,
    index: HashTable<u32>,
    budget: usize,
    given_count: Option<PartitionCount>,
    sample: Share,
    strays: Share,
    leader: Option<Candidate>,
    /// The dropped keys that had a record where the leader puts them.
    seen_at_home: Option<BloomFilter>,
}

/// The placements that have a rank of `level` or more, and the bytes that they take.
#[derive(Clone, Copy, Debug, Default)]
struct Share {
    level: u8,
    bytes: usize,
}

/// What a table holds in the end.
pub struct Kept {
    pub arena: Arena,
    pub placements: Vec<Placement>,
    /// The sample has one key in this many.
    pub one_key_in: u64,
    /// The writer that explains every dropped record, if one does.
    pub explains_dropped: Option<Candidate>,
}

impl KeyTable {
    pub fn new(budget: usize, given_count: Option<PartitionCount>) -> Self {
        Self {
            arena: Arena::default(),
            placements: Vec::new(),
            index: HashTable::new(),
            // Slots are 32 bits wide.
            budget: budget.min((i32::MAX as usize).saturating_mul(BYTES_PER_PLACEMENT)),
            given_count,
            sample: Share::default(),
            strays: Share::default(),
            leader: None,
            seen_at_home: None,
        }
    }

    pub fn is_sampling(&self) -> bool {
        self.sample.level > 0
    }

    /// Whether these many keys and bytes could make the table start to sample.
    pub fn is_nearly_full(&self, keys: usize, bytes: usize) -> bool {
        !self.is_sampling()
            && self.sample.bytes + keys * BYTES_PER_PLACEMENT + bytes > self.whole_limit()
    }

    pub fn add_many(&mut self, keys: &KeyBuffer, placements: &[Placement]) {
        let keys = keys.iter().flatten().zip(placements);
        let kept =
            Vec::from_iter(keys.filter_map(|(key, &new)| Some((key, self.admit(key, new)?))));
        // A lookup misses the cache three times in a row. Taken step by step for many keys, the
        // misses overlap.
        let slots = kept
            .iter()
            .filter_map(|it| self.index.find(it.1.lot(), |_| true));
        let slots = Vec::from_iter(slots.copied());
        for &slot in &slots {
            let old = &self.placements[slot as usize];
            black_box((
                old.times,
                old.partition,
                old.is_hot,
                self.arena.get(slot).last().copied(),
            ));
        }
        let levels = (self.sample.level, self.strays.level);
        for (key, new) in kept {
            match levels == (self.sample.level, self.strays.level) {
                true => self.insert(key, new),
                false => self.add(key, new),
            }
        }
    }

    fn add(&mut self, key: &[u8], new: Placement) {
        if let Some(new) = self.admit(key, new) {
            self.insert(key, new);
        }
    }

    /// `None` for a record that is dropped.
    fn admit(&mut self, key: &[u8], mut new: Placement) -> Option<Placement> {
        if self.is_sampling() {
            self.classify(key, &mut new);
            if !self.keeps(&new) {
                self.mark_dropped(&new);
                return None;
            }
        }
        Some(new)
    }

    fn insert(&mut self, key: &[u8], mut new: Placement) {
        let lot = new.lot();
        let same = |&slot: &u32| {
            let old = &self.placements[slot as usize];
            (old.partition, old.label) == (new.partition, new.label) && self.arena.get(slot) == key
        };
        if let Some(&slot) = self.index.find(lot, same) {
            return self.placements[slot as usize].absorb(&new);
        }
        new.slot = self.arena.push(key);
        self.placements.push(new);
        self.index
            .insert_unique(lot, new.slot, |&slot| self.placements[slot as usize].lot());
        self.share_of(&new).bytes += key.len() + BYTES_PER_PLACEMENT;
        self.fit_budget();
    }

    pub fn merge(&mut self, other: Self, renumbering: &Renumbering) {
        if other.is_sampling() {
            if !self.is_sampling() {
                self.start_sampling(other.leader);
            }
            self.sample.level = self.sample.level.max(other.sample.level);
            self.strays.level = self.strays.level.max(other.strays.level);
            match (&mut self.seen_at_home, &other.seen_at_home) {
                (Some(ours), Some(theirs)) if self.leader == other.leader => ours.union(theirs),
                // The two tables have different leading writers, so no one writer explains all
                // dropped records.
                _ => self.leader = None,
            }
            self.evict();
        }
        for placement in &other.placements {
            self.add(
                other.arena.get(placement.slot),
                renumbering.apply(*placement),
            );
        }
    }

    /// `hot` has the placements of the hot keys, as the record sample estimates them.
    pub fn finish(mut self, hot: Vec<(&[u8], Placement)>) -> Kept {
        self.index = HashTable::new();
        if self.is_sampling() {
            self.restore_dropped(hot);
        }
        Kept {
            one_key_in: 1 << self.sample.level,
            explains_dropped: self.leader.filter(|_| self.strays.level == 0),
            arena: self.arena,
            placements: self.placements,
        }
    }

    fn classify(&self, key: &[u8], placement: &mut Placement) {
        placement.rank = sample_rank(key);
        placement.is_stray =
            (self.leader).is_some_and(|leader| leader.partition(key) != placement.partition);
    }

    fn keeps(&self, placement: &Placement) -> bool {
        placement.rank >= self.sample.level
            || (self.leader.is_some() && placement.is_stray && placement.rank >= self.strays.level)
    }

    fn share_of(&mut self, placement: &Placement) -> &mut Share {
        match placement.rank >= self.sample.level {
            true => &mut self.sample,
            false => &mut self.strays,
        }
    }

    fn mark_dropped(&mut self, placement: &Placement) {
        if let (false, Some(filter)) = (placement.is_stray, &mut self.seen_at_home) {
            filter.insert_hash(placement.key_hash);
        }
    }

    fn whole_limit(&self) -> usize {
        self.budget / 8 * (SAMPLE_EIGHTHS + STRAY_EIGHTHS)
    }

    fn fit_budget(&mut self) {
        let eighth = self.budget / 8;
        if !self.is_sampling() {
            if self.sample.bytes <= self.whole_limit() {
                return;
            }
            self.start_sampling(self.elect_leader());
        }
        loop {
            if self.sample.bytes > eighth * SAMPLE_EIGHTHS && self.sample.level < MAX_LEVEL {
                self.sample.level += 1;
            } else if self.strays.bytes > eighth * STRAY_EIGHTHS {
                self.strays.level += 1;
            } else {
                return;
            }
            self.evict();
        }
    }

    fn elect_leader(&self) -> Option<Candidate> {
        let highest = self.placements.iter().map(|it| it.partition).max();
        let counts = Counts::new(self.given_count, highest.unwrap_or(0));
        let odds = self.placements.len().div_ceil(VOTERS) as u64;
        let voters = (self.placements.iter()).filter(|it| it.key_hash.is_multiple_of(odds));
        counts.best_fit(voters.map(|it| (self.arena.get(it.slot), it.partition)))
    }

    fn start_sampling(&mut self, leader: Option<Candidate>) {
        // The filter has a bit for each byte of the budget, which is an eighth of it.
        let filter = BloomFilter::with_num_bits(self.budget.max(64)).seed(&0);
        self.seen_at_home = leader.map(|_| filter.hashes(FILTER_HASHES));
        self.leader = leader;
        for at in 0..self.placements.len() {
            let mut placement = self.placements[at];
            self.classify(self.arena.get(placement.slot), &mut placement);
            self.placements[at] = placement;
        }
    }

    fn evict(&mut self) {
        let mut placements = std::mem::take(&mut self.placements);
        let mut arena = std::mem::take(&mut self.arena);
        (self.sample.bytes, self.strays.bytes) = (0, 0);
        for placement in &placements {
            match self.keeps(placement) {
                true => {
                    let bytes = arena.get(placement.slot).len() + BYTES_PER_PLACEMENT;
                    self.share_of(placement).bytes += bytes;
                }
                false => self.mark_dropped(placement),
            }
        }
        arena.retain(|slot| self.keeps(&placements[slot]));
        placements.retain(|placement| self.keeps(placement));
        self.index.clear();
        for slot in 0..placements.len() as u32 {
            placements[slot as usize].slot = slot;
            let lot = |&slot: &u32| placements[slot as usize].lot();
            self.index.insert_unique(lot(&slot), slot, lot);
        }
        (self.arena, self.placements) = (arena, placements);
    }

    /// Sets how many keys each sampled key stands for, and restores what is known of the dropped
    /// records of hot keys and of keys with strays.
    fn restore_dropped(&mut self, hot: Vec<(&[u8], Placement)>) {
        let mut missing =
            BTreeMap::from_iter(hot.iter().map(|it| ((it.1.key_hash, it.1.partition), it)));
        let mut hot_hashes = Vec::from_iter(hot.iter().map(|it| it.1.key_hash));
        hot_hashes.sort_unstable();
        let strays = self.placements.iter().filter(|it| it.is_stray);
        let mut strays = Vec::from_iter(strays.map(|it| (it.key_hash, it.slot)));
        strays.sort_unstable();
        strays.dedup_by_key(|it| it.0);

        for placement in &self.placements {
            missing.remove(&(placement.key_hash, placement.partition));
        }
        if let Some(leader) = self.leader {
            self.restore_homes(leader, &strays, |at| missing.contains_key(&at));
        } else {
            strays.clear();
        }
        for &&(key, placement) in missing.values() {
            let slot = self.arena.push(key);
            self.placements.push(Placement { slot, ..placement });
        }
        for placement in &mut self.placements {
            placement.is_hot = hot_hashes.binary_search(&placement.key_hash).is_ok();
            let has_stray = || strays.binary_search_by_key(&placement.key_hash, |it| it.0);
            placement.weight_bits = match self.arena.get(placement.slot) {
                key if key.is_empty() || placement.is_hot => 0,
                _ if has_stray().is_ok() => self.strays.level,
                _ => self.sample.level,
            };
        }
    }

    fn restore_homes(
        &mut self,
        leader: Candidate,
        strays: &[(u64, u32)],
        is_estimated: impl Fn((u64, i32)) -> bool,
    ) {
        let reliable = |filter: &BloomFilter| {
            let set: u64 = filter.iter().map(|word| u64::from(word.count_ones())).sum();
            set as f64 <= filter.num_bits() as f64 * MAX_FILTER_DENSITY
        };
        let Some(filter) = self.seen_at_home.take().filter(reliable) else {
            return;
        };
        for &(key_hash, slot) in strays {
            let stray = self.placements[slot as usize];
            let partition = leader.partition(self.arena.get(slot));
            let was_dropped = stray.rank < self.sample.level && filter.contains_hash(key_hash);
            if was_dropped && !is_estimated((key_hash, partition)) {
                // The new entry shares the stray's slot, so that a long key is not held twice.
                self.placements.push(Placement {
                    partition,
                    records: 1,
                    times: Span::default(),
                    offsets: Span::default(),
                    ending: Ending::Unknown,
                    has_value: true,
                    runs_backward: false,
                    is_stray: false,
                    ..stray
                });
            }
        }
    }
}
