//! Where each key has been seen, within a memory budget.
//!
//! The table holds every key until the budget is spent. From then on it samples: a key stays, with
//! all its records, while its rank is at least the table's level. Each record outside that sample
//! is checked against the leading writer. It is kept if that writer does not explain it (a stray),
//! and otherwise leaves only a mark with the [`Leader`], which later shows whether a stray's key is
//! split.

use std::collections::BTreeMap;
use std::hint::black_box;

use hashbrown::HashTable;
use serde::{Deserialize, Serialize};

use super::leader::Leader;
use super::{Arena, Ending, Placement, Renumbering};
use crate::audit::identify::Candidate;
use crate::audit::identity::sample_rank;
use crate::audit::span::Span;
use crate::{KeyBuffer, PartitionCount};

/// A placement, its offset in the arena, and the larger of its share of the index and of the
/// analysis's own arrays, which come after the index is freed.
const BYTES_PER_PLACEMENT: usize = size_of::<Placement>() + 8 + 104;
/// Eighths of the budget, once the table samples. The leader has the last one.
const SAMPLE_EIGHTHS: usize = 5;
const STRAY_EIGHTHS: usize = 2;
const MAX_LEVEL: u8 = 63;
/// A sample with this many strays, or with this share of them, shows their writers by itself.
const TELLING_STRAYS: usize = 500;
const TELLING_ONE_IN: usize = 16;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct KeyTable {
    arena: Arena,
    placements: Vec<Placement>,
    #[serde(skip)]
    index: HashTable<u32>,
    budget: usize,
    given_count: Option<PartitionCount>,
    sample: Share,
    strays: Share,
    leader: Option<Leader>,
}

/// The placements that have a rank of `level` or more, and the bytes that they take.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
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
        let terms = self.terms();
        for (key, new) in kept {
            match terms == self.terms() {
                true => self.insert(key, new),
                false => self.add(key, new),
            }
        }
    }

    /// All that decides whether a record is admitted.
    fn terms(&self) -> (u8, u8, Option<Candidate>) {
        let leader = self.leader.as_ref().map(Leader::writer);
        (self.sample.level, self.strays.level, leader)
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
                self.mark_dropped(key, &new);
                return None;
            }
        }
        Some(new)
    }

    fn insert(&mut self, key: &[u8], mut new: Placement) {
        self.reindex();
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
            self.leader = match (self.is_sampling(), self.leader.take(), other.leader) {
                (false, _, theirs) => theirs.map(|it| it.within(self.budget)),
                (true, Some(ours), Some(theirs)) => ours.merged(theirs),
                (true, ..) => None,
            };
            self.sample.level = self.sample.level.max(other.sample.level);
            self.strays.level = self.strays.level.max(other.strays.level);
            self.classify_all();
            self.evict();
            self.fit_budget();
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
            self.reconsider_leader();
            if self.sample_shows_strays() {
                self.leader = None;
                self.classify_all();
                self.evict();
            }
            self.restore_dropped(hot);
        }
        Kept {
            one_key_in: 1 << self.sample.level,
            explains_dropped: (self.leader.map(|it| it.writer()))
                .filter(|_| self.strays.level == 0),
            arena: self.arena,
            placements: self.placements,
        }
    }

    fn classify(&self, key: &[u8], placement: &mut Placement) {
        placement.rank = sample_rank(key);
        placement.is_stray =
            (self.leader.as_ref()).is_some_and(|it| !it.explains(key, placement.partition));
    }

    fn classify_all(&mut self) {
        for at in 0..self.placements.len() {
            let mut placement = self.placements[at];
            self.classify(self.arena.get(placement.slot), &mut placement);
            self.placements[at] = placement;
        }
    }

    fn keeps(&self, placement: &Placement) -> bool {
        placement.rank >= self.sample.level
            || (placement.is_stray && placement.rank >= self.strays.level)
    }

    fn share_of(&mut self, placement: &Placement) -> &mut Share {
        match placement.rank >= self.sample.level {
            true => &mut self.sample,
            false => &mut self.strays,
        }
    }

    fn mark_dropped(&mut self, key: &[u8], placement: &Placement) {
        if let (false, Some(leader)) = (placement.is_stray, &mut self.leader) {
            leader.vouch_for(key, placement);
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
            self.leader =
                Leader::elect(&self.arena, &self.placements, self.given_count, self.budget);
            self.classify_all();
        }
        loop {
            if self.sample.bytes > eighth * SAMPLE_EIGHTHS && self.sample.level < MAX_LEVEL {
                self.sample.level += 1;
            } else if self.strays.bytes > eighth * STRAY_EIGHTHS {
                if self.reconsider_leader() {
                    continue;
                }
                self.strays.level += 1;
            } else {
                return;
            }
            self.evict();
        }
    }

    /// Says whether it has changed the leader.
    fn reconsider_leader(&mut self) -> bool {
        let Some(leader) = &mut self.leader else {
            return false;
        };
        let has_changed = leader.reconsider(&self.arena, &self.placements);
        if has_changed {
            self.classify_all();
            self.evict();
        }
        has_changed
    }

    /// Where strays outgrow their share, other records might have come first and elected another
    /// leader. A report from the sample alone is the same in any order.
    fn sample_shows_strays(&self) -> bool {
        let sampled = (self.placements.iter()).filter(|it| it.rank >= self.sample.level);
        let strays = sampled.clone().filter(|it| it.is_stray);
        let size = |it: &Placement| self.arena.get(it.slot).len() + BYTES_PER_PLACEMENT;
        let bytes = self.strays.bytes + strays.clone().map(size).sum::<usize>();
        (self.strays.level > 0 || bytes > self.budget / 8 * STRAY_EIGHTHS)
            && strays.count() > TELLING_STRAYS.min(sampled.count() / TELLING_ONE_IN)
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
                false => self.mark_dropped(arena.get(placement.slot), placement),
            }
        }
        arena.retain(|slot| self.keeps(&placements[slot]));
        placements.retain(|placement| self.keeps(placement));
        for (placement, slot) in placements.iter_mut().zip(0..) {
            placement.slot = slot;
        }
        (self.arena, self.placements) = (arena, placements);
        self.index.clear();
    }

    /// Brings the index up to date: an eviction empties it, and a stored table has none.
    fn reindex(&mut self) {
        let lot = |&slot: &u32| self.placements[slot as usize].lot();
        for slot in self.index.len() as u32..self.placements.len() as u32 {
            self.index.insert_unique(lot(&slot), slot, lot);
        }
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
        self.restore_homes(&strays, |at| missing.contains_key(&at));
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

    fn restore_homes(&mut self, strays: &[(u64, u32)], is_estimated: impl Fn((u64, i32)) -> bool) {
        let Some(leader) = self.leader.as_ref().filter(|it| it.remembers_keys()) else {
            return;
        };
        for &(key_hash, slot) in strays {
            let stray = self.placements[slot as usize];
            let partition = leader.writer().partition(self.arena.get(slot));
            let was_dropped = stray.rank < self.sample.level && leader.has_vouched_for(key_hash);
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
