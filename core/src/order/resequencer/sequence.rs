//! Ordering by sequence number: a key's next number is released at once, and higher ones wait for it.

use std::collections::BTreeSet;

use hashbrown::HashTable;
use slab::Slab;
use xxhash_rust::xxh3::xxh3_64;

use super::numbering::{Item, Numbering};
use super::{Held, Output, OutputKind, Stage};
use crate::order::UNKNOWN;
use crate::order::options::UnknownKeys;

/// How many of a key's last values are remembered, to tell a repeat. It falls when there are many keys.
const MAX_DEPTH: usize = 4096;
const MIN_DEPTH: usize = 16;
/// The values remembered for each key that `max_idle_keys` allows, on average.
const MEAN_DEPTH: usize = 32;

struct KeyState {
    key: Box<[u8]>,
    numbering: Numbering,
    /// The count of arrivals when it was last seen.
    seen: u64,
}

#[derive(Default)]
pub(super) struct BySequence {
    keys: Slab<KeyState>,
    index: HashTable<usize>,
    /// Keys that wait at a gap, by when the record after the gap came.
    waiting: BTreeSet<(i64, usize)>,
    asked: BTreeSet<usize>,
    arrivals: u64,
    digests: usize,
    /// How often the depth has been halved.
    halvings: u32,
    /// Looking for idle keys is not worth it before there are this many keys.
    sweep_at: usize,
}

impl BySequence {
    pub fn push(&mut self, stage: &mut Stage, key: &[u8], item: Item) {
        let slot = match self.find(key) {
            Some(slot) => slot,
            None if item.number.is_none() && item.digest.is_some() => {
                return stage.emit(OutputKind::Late, item.record.id);
            }
            // Look nothing up for an unnumbered tombstone: handling it would make the sink's answer
            // stale.
            None => self.add(stage, key, item.number.is_some()),
        };
        self.arrivals += 1;
        self.keys[slot].seen = self.arrivals;
        self.update(slot, |numbering| numbering.push(stage, item));
    }

    pub fn expect(&mut self, stage: &mut Stage, key: &[u8], next: i64) {
        if let Some(slot) = self.find(key) {
            self.answer(stage, slot, next);
        }
    }

    pub fn abandon_lookups(&mut self, stage: &mut Stage) {
        while let Some(&slot) = self.asked.first() {
            self.answer(stage, slot, UNKNOWN);
        }
    }

    pub fn awaits_answer(&self) -> bool {
        !self.asked.is_empty()
    }

    pub fn front(&self) -> Option<Held> {
        let (_, slot) = self.waiting.first()?;
        self.keys[*slot].numbering.front()
    }

    /// Gives up the gap that has been open the longest.
    pub fn release_front(&mut self, stage: &mut Stage) {
        let Some(&(_, slot)) = self.waiting.first() else {
            return;
        };
        let before_its_records = stage.outputs.len();
        if let Some(gap) = self.update(slot, |numbering| numbering.give_up(stage)) {
            stage.tally.counts.gaps += 1;
            let output = Output {
                kind: OutputKind::Gap,
                id: 0,
                key: Some(self.keys[slot].key.to_vec()),
                from: gap.start as i64,
                to: gap.end as i64,
            };
            stage.outputs.insert(before_its_records, output);
        }
    }

    pub fn held(&self) -> impl Iterator<Item = &Held> {
        let slots = self.waiting.iter().map(|(_, slot)| slot).chain(&self.asked);
        slots.flat_map(|&slot| self.keys[slot].numbering.held())
    }

    /// Past the limit, forgets the quarter of idle keys that were seen longest ago.
    pub fn forget_idle_keys(&mut self, limit: usize, is_busy: impl Fn(&[u8]) -> bool) {
        if self.digests > (MEAN_DEPTH * limit).max(MAX_DEPTH) && self.depth() > MIN_DEPTH {
            self.halvings += 1;
            for slot in Vec::from_iter(self.keys.iter().map(|(slot, _)| slot)) {
                self.update(slot, |_| ());
                self.keys[slot].numbering.digests.shrink_to_fit();
            }
        }
        if self.keys.len() <= limit.max(self.sweep_at) {
            return;
        }
        let is_idle = |state: &KeyState| !state.numbering.is_waiting() && !is_busy(&state.key);
        let idle = self.keys.iter().filter(|(_, state)| is_idle(state));
        let mut idle: Vec<_> = idle.map(|(slot, state)| (state.seen, slot)).collect();
        let busy = self.keys.len() - idle.len();
        if idle.len() > limit {
            let forgotten = idle.len() - (limit * 3).div_ceil(4);
            for &(_, slot) in &*idle.select_nth_unstable(forgotten).0 {
                self.digests -= self.keys.remove(slot).numbering.digests.len();
            }
            self.index.retain(|slot| self.keys.contains(*slot));
        }
        self.sweep_at = self.keys.len() + busy / 4;
    }

    fn depth(&self) -> usize {
        MAX_DEPTH >> self.halvings
    }

    fn answer(&mut self, stage: &mut Stage, slot: usize, next: i64) {
        if self.asked.remove(&slot) {
            self.update(slot, |key| key.answer(stage, next.try_into().ok()));
        }
    }

    /// Changes a key, and keeps its place among the waiting ones and its memory of values right.
    fn update<T>(&mut self, slot: usize, change: impl FnOnce(&mut Numbering) -> T) -> T {
        let depth = self.depth();
        let numbering = &mut self.keys[slot].numbering;
        let before = numbering.front().map(|front| front.since);
        self.digests -= numbering.digests.len();
        let result = change(numbering);
        while numbering.digests.len() > depth {
            numbering.digests.pop_front();
        }
        self.digests += numbering.digests.len();
        let after = numbering.front().map(|front| front.since);
        if before != after {
            if let Some(since) = before {
                self.waiting.remove(&(since, slot));
            }
            self.waiting.extend(after.map(|since| (since, slot)));
        }
        result
    }

    fn find(&self, key: &[u8]) -> Option<usize> {
        self.index
            .find(xxh3_64(key), |&slot| *self.keys[slot].key == *key)
            .copied()
    }

    fn add(&mut self, stage: &mut Stage, key: &[u8], may_ask: bool) -> usize {
        let asks = may_ask && stage.options.unknown_keys == UnknownKeys::Lookup;
        let slot = self.keys.insert(KeyState {
            key: key.into(),
            numbering: Numbering::new(stage, asks),
            seen: 0,
        });
        self.index
            .insert_unique(xxh3_64(key), slot, |&slot| xxh3_64(&self.keys[slot].key));
        if asks {
            self.asked.insert(slot);
            stage.outputs.push_back(Output {
                kind: OutputKind::Lookup,
                id: 0,
                key: Some(key.to_vec()),
                from: UNKNOWN,
                to: UNKNOWN,
            });
        }
        slot
    }
}
