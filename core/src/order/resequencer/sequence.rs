//! Ordering by sequence number: a key's next number is released at once, and higher ones wait for it.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use hashbrown::HashTable;
use slab::Slab;
use xxhash_rust::xxh3::xxh3_64;

use super::{Held, Output, OutputKind, Stage};
use crate::order::UNKNOWN;
use crate::order::options::UnknownKeys;

/// Beyond this many, a key's oldest gaps merge, so that a duplicate between them is taken for late.
const REMEMBERED_GAPS: usize = 8;

/// What a key's `next` rests on.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Basis {
    /// Only `first_sequence`: the key may have been first seen midway.
    Guess,
    /// Nothing, until the sink answers.
    Asked,
    Known,
}

struct KeyState {
    key: Box<[u8]>,
    basis: Basis,
    /// Unsigned, so that there is a number after the highest.
    next: u64,
    held: BTreeMap<u64, Held>,
    /// Numbers that were passed over. They tell a late record from a duplicate.
    given_up: Vec<Range<u64>>,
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
}

impl KeyState {
    fn waiting_since(&self) -> Option<i64> {
        self.held
            .values()
            .next()
            .filter(|_| self.basis != Basis::Asked)
            .map(|held| held.since)
    }

    fn skip_to(&mut self, number: u64) {
        // A key that starts midway has passed over every lower number.
        let from = if self.basis == Basis::Guess {
            0
        } else {
            self.next
        };
        self.given_up.push(from..number);
        if self.given_up.len() > REMEMBERED_GAPS {
            self.given_up[0].end = self.given_up.remove(1).end;
        }
        self.next = number;
    }

    /// Lets out a record whose number is not above the next.
    fn pass(&mut self, stage: &mut Stage, number: u64, record: &Held) {
        let kind = if number == self.next {
            self.next += 1;
            self.basis = Basis::Known;
            stage.tally.observe(stage.now - record.since);
            OutputKind::InOrder
        } else if number < stage.options.first_sequence as u64
            || self.given_up.iter().any(|gap| gap.contains(&number))
        {
            OutputKind::Late
        } else {
            OutputKind::Duplicate
        };
        stage.emit(kind, record.id);
    }

    fn pass_held(&mut self, stage: &mut Stage) {
        while let Some(first) = self
            .held
            .first_entry()
            .filter(|first| *first.key() <= self.next)
        {
            let (number, record) = first.remove_entry();
            stage.unhold(&record);
            self.pass(stage, number, &record);
        }
        if self.held.is_empty() {
            // An emptied map keeps its last node, which is far larger than an idle key.
            self.held = BTreeMap::new();
        }
    }
}

impl BySequence {
    pub fn push(&mut self, stage: &mut Stage, key: &[u8], number: i64, record: Held) {
        let number = number as u64;
        let slot = self.find(key).unwrap_or_else(|| self.add(stage, key));
        self.arrivals += 1;
        self.keys[slot].seen = self.arrivals;
        self.update(slot, |state| {
            if state.basis == Basis::Guess
                && stage.options.unknown_keys == UnknownKeys::Adopt
                && number > state.next
            {
                state.skip_to(number);
            }
            if state.basis != Basis::Asked && number <= state.next {
                state.pass(stage, number, &record);
                state.pass_held(stage);
            } else if state.held.contains_key(&number) {
                stage.emit(OutputKind::Duplicate, record.id);
            } else {
                stage.tally.counts.out_of_order += u64::from(state.basis == Basis::Known);
                stage.hold(&record);
                state.held.insert(number, record);
            }
        });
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
        self.keys[*slot].held.values().next().copied()
    }

    /// Gives up the gap that has been open the longest.
    pub fn release_front(&mut self, stage: &mut Stage) {
        let Some(&(_, slot)) = self.waiting.first() else {
            return;
        };
        self.update(slot, |state| {
            let Some(&to) = state.held.keys().next() else {
                return;
            };
            if state.basis == Basis::Known {
                stage.tally.counts.gaps += 1;
                let key = Some(state.key.to_vec());
                stage.outputs.push_back(Output {
                    kind: OutputKind::Gap,
                    id: 0,
                    key,
                    from: state.next as i64,
                    to: to as i64,
                });
            }
            state.skip_to(to);
            state.pass_held(stage);
        });
    }

    pub fn held(&self) -> impl Iterator<Item = &Held> {
        let slots = self.waiting.iter().map(|(_, slot)| slot).chain(&self.asked);
        slots.flat_map(|&slot| self.keys[slot].held.values())
    }

    fn answer(&mut self, stage: &mut Stage, slot: usize, next: i64) {
        if self.asked.remove(&slot) {
            self.update(slot, |state| {
                state.basis = Basis::Known;
                state.next = u64::try_from(next).unwrap_or(state.next);
                state.pass_held(stage);
            });
        }
    }

    /// Changes a key, and keeps its place among the waiting ones right.
    fn update(&mut self, slot: usize, change: impl FnOnce(&mut KeyState)) {
        let state = &mut self.keys[slot];
        let before = state.waiting_since();
        change(state);
        let after = state.waiting_since();
        if before != after {
            if let Some(since) = before {
                self.waiting.remove(&(since, slot));
            }
            self.waiting.extend(after.map(|since| (since, slot)));
        }
    }

    fn find(&self, key: &[u8]) -> Option<usize> {
        self.index
            .find(xxh3_64(key), |&slot| *self.keys[slot].key == *key)
            .copied()
    }

    fn add(&mut self, stage: &mut Stage, key: &[u8]) -> usize {
        self.forget_idle_keys(stage.options.max_idle_keys);
        let asks = stage.options.unknown_keys == UnknownKeys::Lookup;
        let slot = self.keys.insert(KeyState {
            key: key.into(),
            basis: if asks { Basis::Asked } else { Basis::Guess },
            next: stage.options.first_sequence as u64,
            held: BTreeMap::new(),
            given_up: Vec::new(),
            seen: 0,
        });
        self.index
            .insert_unique(xxh3_64(key), slot, |&slot| xxh3_64(&self.keys[slot].key));
        if asks {
            self.asked.insert(slot);
            let key = Some(key.to_vec());
            stage.outputs.push_back(Output {
                kind: OutputKind::Lookup,
                id: 0,
                key,
                from: UNKNOWN,
                to: UNKNOWN,
            });
        }
        slot
    }

    /// At the limit, forgets the quarter of idle keys that were seen longest ago.
    fn forget_idle_keys(&mut self, limit: usize) {
        if self.keys.len() - self.waiting.len() - self.asked.len() < limit {
            return;
        }
        let idle = self.keys.iter().filter(|(_, state)| state.held.is_empty());
        let mut seen: Vec<u64> = idle.map(|(_, state)| state.seen).collect();
        let last_forgotten = seen.len() - limit * 3 / 4 - 1;
        let (_, &mut cutoff, _) = seen.select_nth_unstable(last_forgotten);
        self.keys
            .retain(|_, state| state.seen > cutoff || !state.held.is_empty());
        self.index.retain(|slot| self.keys.contains(*slot));
    }
}
