//! Where each key has been seen, within a memory budget.

use hashbrown::HashTable;
use xxhash_rust::xxh3::xxh3_64;

use super::Record;
use crate::Keys;

/// A placement, its offset in the arena, and the larger of its share of the index and of the
/// analysis's own arrays, which come after the index is freed.
const BYTES_PER_PLACEMENT: usize = size_of::<Placement>() + 8 + 56;

/// The lowest and highest of some numbers.
#[derive(Clone, Copy, Debug)]
pub(super) struct Span {
    min: i64,
    max: i64,
}

impl Span {
    pub(super) const EMPTY: Self = Self {
        min: i64::MAX,
        max: i64::MIN,
    };

    pub(super) fn of(value: Option<i64>) -> Self {
        value.map_or(Self::EMPTY, |at| Self { min: at, max: at })
    }

    pub(super) fn cover(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub(super) fn first(self) -> Option<i64> {
        (self.min <= self.max).then_some(self.min)
    }

    pub(super) fn last(self) -> Option<i64> {
        (self.min <= self.max).then_some(self.max)
    }
}

/// One key's records in one partition.
#[derive(Clone, Copy, Debug)]
pub(super) struct Placement {
    pub key_hash: u64,
    /// Where the key's bytes are in the [`Arena`].
    pub slot: u32,
    pub partition: i32,
    pub label: u16,
    pub records: u64,
    pub times: Span,
    pub offsets: Span,
    pub ends_in_tombstone: bool,
    pub has_value: bool,
    pub doubtful: bool,
}

impl Placement {
    pub(super) fn of(record: &Record<'_>) -> Self {
        Self {
            key_hash: 0,
            slot: 0,
            partition: record.partition,
            label: 0,
            records: 1,
            times: Span::of(record.time()),
            offsets: Span::of(record.offset),
            ends_in_tombstone: record.value == super::Value::Null,
            has_value: record.value != super::Value::Null,
            doubtful: record.is_doubtful(),
        }
    }

    pub(super) fn absorb(&mut self, later: &Self) {
        if later.offsets.last() >= self.offsets.last() {
            self.ends_in_tombstone = later.ends_in_tombstone;
        }
        self.records += later.records;
        self.times.cover(later.times);
        self.offsets.cover(later.offsets);
        self.has_value |= later.has_value;
        self.doubtful &= later.doubtful;
    }

    /// A number that is unrelated to every scheme. The key's hash alone would not do: sampling
    /// zeroes its high bits, and a split key has it several times.
    pub(super) fn lot(&self) -> u64 {
        let place = u64::from(self.partition as u32) << 16 | u64::from(self.label);
        xxh3_64(&(u128::from(self.key_hash) << 64 | u128::from(place)).to_le_bytes())
    }
}

/// Keys in Arrow layout. Unlike a `KeyBuffer`, it can drop keys without a second copy.
#[derive(Debug)]
pub(super) struct Arena {
    bytes: Vec<u8>,
    offsets: Vec<i64>,
}

impl Arena {
    pub(super) fn get(&self, slot: u32) -> &[u8] {
        let slot = slot as usize;
        &self.bytes[self.offsets[slot] as usize..self.offsets[slot + 1] as usize]
    }

    pub(super) fn keys(&self) -> Keys<'_> {
        Keys::from_large_offsets(&self.bytes, &self.offsets).expect("offsets only grow")
    }

    fn push(&mut self, key: &[u8]) -> u32 {
        self.bytes.extend_from_slice(key);
        self.offsets.push(self.bytes.len() as i64);
        self.offsets.len() as u32 - 2
    }

    fn retain(&mut self, keep: impl Fn(usize) -> bool) {
        let (mut kept, mut start) = (0, 0);
        for slot in 0..self.offsets.len() - 1 {
            let end = self.offsets[slot + 1];
            if keep(slot) {
                let to = self.offsets[kept];
                self.bytes
                    .copy_within(start as usize..end as usize, to as usize);
                kept += 1;
                self.offsets[kept] = to + end - start;
            }
            start = end;
        }
        self.offsets.truncate(kept + 1);
        self.bytes.truncate(self.offsets[kept] as usize);
    }
}

/// Holds every placement until the budget is spent, and from then on those of the keys whose hash
/// starts with `level` zero bits. A key is therefore in the sample with all its records, or not at all.
#[derive(Debug)]
pub(super) struct Table {
    arena: Arena,
    placements: Vec<Placement>,
    index: HashTable<u32>,
    budget: usize,
    level: u32,
}

impl Table {
    pub(super) fn new(budget: usize) -> Self {
        Self {
            arena: Arena {
                bytes: Vec::new(),
                offsets: vec![0],
            },
            placements: Vec::new(),
            index: HashTable::new(),
            // Slots are 32 bits wide.
            budget: budget.min((i32::MAX as usize).saturating_mul(BYTES_PER_PLACEMENT)),
            level: 0,
        }
    }

    /// How many keys of the topic each key here stands for.
    pub(super) fn one_in(&self) -> u64 {
        1 << self.level
    }

    pub(super) fn add(&mut self, key: &[u8], record: &Record<'_>, label: u16) {
        let key_hash = xxh3_64(key);
        if key_hash.leading_zeros() < self.level {
            return;
        }
        let mut new = Placement {
            key_hash,
            label,
            ..Placement::of(record)
        };
        let lot = new.lot();
        let same = |&slot: &u32| {
            let old = &self.placements[slot as usize];
            (old.partition, old.label) == (new.partition, label) && self.arena.get(slot) == key
        };
        if let Some(&slot) = self.index.find(lot, same) {
            self.placements[slot as usize].absorb(&new);
            return;
        }
        new.slot = self.arena.push(key);
        self.placements.push(new);
        self.index
            .insert_unique(lot, new.slot, |&slot| self.placements[slot as usize].lot());
        while self.bytes_used() > self.budget && self.level < u64::BITS - 1 {
            self.halve();
        }
    }

    pub(super) fn into_parts(self) -> (Arena, Vec<Placement>) {
        (self.arena, self.placements)
    }

    fn bytes_used(&self) -> usize {
        self.arena.bytes.len() + self.placements.len() * BYTES_PER_PLACEMENT
    }

    fn halve(&mut self) {
        self.level += 1;
        let stays = |placement: &Placement| placement.key_hash.leading_zeros() >= self.level;
        self.arena.retain(|slot| stays(&self.placements[slot]));
        self.placements.retain(stays);
        self.index.clear();
        for (placement, slot) in self.placements.iter_mut().zip(0..) {
            placement.slot = slot;
        }
        for placement in &self.placements {
            self.index
                .insert_unique(placement.lot(), placement.slot, |&slot| {
                    self.placements[slot as usize].lot()
                });
        }
    }
}
