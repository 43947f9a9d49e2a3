//! A queue of unfinished records for each key. A *lane* is a partition's index in the scheduler's list, and a
//! *slot* is a key's or a record's index in its table here.

use hashbrown::HashTable;
use slab::Slab;

use super::budget::Budget;
use super::failures::Trouble;
use super::ready::Ready;
use crate::order::{JobKind, Options, Record, UNKNOWN, bounded_size};

/// The end of a queue.
pub(super) const END: u32 = u32::MAX;
/// A record's id has a serial number in its high bits and its slot in these low bits. Together they fit the 53
/// bits that JavaScript's numbers hold.
const SLOT_BITS: u32 = 28;
const SERIAL_BITS: u32 = 25;

/// An unfinished record.
pub struct Entry {
    pub id: u64,
    pub offset: i64,
    /// Its place among all records that joined a queue.
    pub rank: u64,
    pub cost: u64,
    size: u32,
    pub key: u32,
    pub(super) next: u32,
    /// The calls that it has been in.
    pub(super) attempts: u32,
    pub cluster: u8,
    pub kind: JobKind,
    pub late: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Activity {
    /// Empty, ready or waiting to retry.
    Queued,
    Running,
    /// Running a record of an assignment that has ended.
    Orphaned,
}

/// A key with unfinished records. Each null-keyed record has one to itself.
pub struct Key {
    pub bytes: Option<Box<[u8]>>,
    /// The key's hash in its partition's table.
    pub(super) hash: u64,
    pub lane: u32,
    pub(super) head: u32,
    tail: u32,
    /// Its records, queued or still with the resequencer, and their cost.
    pub records: u32,
    pub cost: u64,
    pub(super) streak: u32,
    /// How many of its first records are running, and in which call.
    pub(super) running: u32,
    pub(super) call: u32,
    pub(super) trouble: Option<Box<Trouble>>,
    /// It is not ready, since the same key has an earlier record in another topic.
    pub(super) follows_twin: bool,
    /// Attempts at the record at offset `attempted`, and when the first began.
    pub attempts: u32,
    pub attempted: i64,
    pub since: i64,
    /// If that record has failed, when it may be tried again.
    pub retry_at: Option<i64>,
    pub activity: Activity,
    pub reported_stuck: bool,
    /// A parked key stays even without records.
    pub parked: bool,
}

pub struct Queues {
    pub(super) entries: Slab<Entry>,
    pub(super) keys: Slab<Key>,
    /// Each partition's keys.
    tables: Vec<HashTable<u32>>,
    /// For each partition, the indexes of the other topics' partitions that share one order with it.
    pub siblings: Vec<Vec<usize>>,
    pub budget: Budget,
    pub ready: Ready,
    serial: u64,
    pub next_rank: u64,
    pub bytes: u64,
    pub parked_keys: usize,
    /// The bytes of the parked keys themselves.
    pub parked_key_bytes: u64,
}

fn slot_of(id: u64) -> usize {
    (id & ((1 << SLOT_BITS) - 1)).wrapping_sub(1) as usize
}

impl Key {
    pub fn waits_for_retry(&self) -> bool {
        self.retry_at.is_some() && self.activity == Activity::Queued
    }

    /// Forgets the attempts at a record that is finished or gone.
    pub fn move_on(&mut self) {
        (self.attempts, self.retry_at, self.reported_stuck) = (0, None, false);
        self.trouble = None;
    }
}

impl Queues {
    pub fn new(options: &Options) -> Self {
        Self {
            entries: Slab::new(),
            keys: Slab::new(),
            tables: Vec::new(),
            siblings: Vec::new(),
            budget: Budget::new(options),
            ready: Ready::new(options.workers),
            serial: 0,
            next_rank: 0,
            bytes: 0,
            parked_keys: 0,
            parked_key_bytes: 0,
        }
    }

    pub fn add_lane(&mut self) -> usize {
        self.tables.push(HashTable::new());
        self.siblings.push(Vec::new());
        self.budget.add_account();
        self.ready.add_lane();
        self.tables.len() - 1
    }

    pub fn key(&self, key: u32) -> &Key {
        &self.keys[key as usize]
    }

    pub fn key_mut(&mut self, key: u32) -> &mut Key {
        &mut self.keys[key as usize]
    }

    pub fn keys(&self) -> impl Iterator<Item = (u32, &Key)> {
        self.keys.iter().map(|(slot, key)| (slot as u32, key))
    }

    pub fn keys_in(&self, lane: usize) -> impl Iterator<Item = (u32, &Key)> {
        self.tables[lane].iter().map(|&key| (key, self.key(key)))
    }

    pub fn entries(&self) -> impl ExactSizeIterator<Item = &Entry> {
        self.entries.iter().map(|(_, entry)| entry)
    }

    /// The record with an id that the scheduler itself holds.
    pub fn entry(&self, id: u64) -> &Entry {
        &self.entries[slot_of(id)]
    }

    pub fn entry_mut(&mut self, id: u64) -> &mut Entry {
        &mut self.entries[slot_of(id)]
    }

    /// The key of an id that the driver gave, if that is its first record and is running.
    pub fn running_key(&self, id: u64) -> Option<&Key> {
        let entry = self.entries.get(slot_of(id)).filter(|e| e.id == id)?;
        let key = self.key(entry.key);
        (key.activity != Activity::Queued && key.head as usize == slot_of(id)).then_some(key)
    }

    /// A key's queued and running records of the present assignment, in order.
    pub fn unfinished(&self, key: &Key) -> impl Iterator<Item = &Entry> {
        let at = |slot: u32| self.entries.get(slot as usize);
        std::iter::successors(at(key.head), move |entry| at(entry.next)).skip(match key.activity {
            Activity::Orphaned => key.running as usize,
            _ => 0,
        })
    }

    pub fn find(&self, lane: usize, bytes: Option<&[u8]>, hash: u64) -> Option<u32> {
        bytes?;
        self.tables[lane]
            .find(hash, |&key| self.key(key).bytes.as_deref() == bytes)
            .copied()
    }

    pub fn add_key(&mut self, lane: usize, bytes: Option<&[u8]>, hash: u64) -> u32 {
        // Null keys all hash alike, so they are spread over the table by their slots.
        let spread = (self.keys.vacant_key() as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let hash = if bytes.is_some() { hash } else { spread };
        let key = self.keys.insert(Key {
            bytes: bytes.map(Box::from),
            hash,
            lane: lane as u32,
            head: END,
            tail: END,
            records: 0,
            cost: 0,
            streak: 0,
            running: 0,
            call: 0,
            trouble: None,
            follows_twin: false,
            attempts: 0,
            attempted: UNKNOWN,
            since: UNKNOWN,
            retry_at: None,
            activity: Activity::Queued,
            reported_stuck: false,
            parked: false,
        }) as u32;
        self.tables[lane].insert_unique(hash, key, |&key| self.keys[key as usize].hash);
        key
    }

    /// Counts a record as unfinished and gives it an id. It runs only after `enqueue`.
    pub fn admit(&mut self, slot: u32, cluster: usize, record: &Record<'_>) -> u64 {
        self.serial = (self.serial + 1) % (1 << SERIAL_BITS);
        let id = self.serial << SLOT_BITS | (self.entries.vacant_key() as u64 + 1);
        let size = bounded_size(record.size);
        let cost = self.budget.price(size);
        self.entries.insert(Entry {
            id,
            offset: record.offset,
            rank: 0,
            cost,
            size: size as u32,
            key: slot,
            next: END,
            attempts: 0,
            cluster: cluster as u8,
            kind: JobKind::Handle,
            late: false,
        });
        self.bytes += size;
        let key = &mut self.keys[slot as usize];
        key.records += 1;
        key.cost += cost;
        self.budget.charge(key.lane as usize, key.parked, cost);
        id
    }

    pub fn enqueue(&mut self, id: u64) {
        let slot = slot_of(id);
        let entry = &mut self.entries[slot];
        entry.rank = self.next_rank;
        self.next_rank += 1;
        let key_slot = entry.key;
        let key = &mut self.keys[key_slot as usize];
        let tail = std::mem::replace(&mut key.tail, slot as u32);
        if key.head == END {
            key.head = slot as u32;
            self.make_ready(key_slot);
        } else {
            self.entries[tail as usize].next = slot as u32;
        }
    }

    /// Removes a record that is in no queue.
    pub fn discard(&mut self, id: u64) {
        let entry = self.entries.remove(slot_of(id));
        self.bytes -= u64::from(entry.size);
        let key = &mut self.keys[entry.key as usize];
        key.records -= 1;
        key.cost -= entry.cost;
        self.budget
            .refund(key.lane as usize, key.parked, entry.cost);
        self.forget_if_empty(entry.key);
    }

    pub fn forget_if_empty(&mut self, slot: u32) {
        let key = &self.keys[slot as usize];
        if key.records == 0 && !key.parked {
            let table = &mut self.tables[key.lane as usize];
            if let Ok(found) = table.find_entry(key.hash, |&key| key == slot) {
                found.remove();
            }
            self.keys.remove(slot as usize);
        }
    }

    /// Moves a key's cost between its partition's account and that of parked keys.
    pub fn set_parked(&mut self, slot: u32, parked: bool) {
        let key = &mut self.keys[slot as usize];
        self.budget.refund(key.lane as usize, key.parked, key.cost);
        self.budget.charge(key.lane as usize, parked, key.cost);
        key.parked = parked;
        let bytes = key.bytes.as_ref().map_or(0, |bytes| bytes.len() as u64);
        (self.parked_keys, self.parked_key_bytes) = match parked {
            true => (self.parked_keys + 1, self.parked_key_bytes + bytes),
            false => (self.parked_keys - 1, self.parked_key_bytes - bytes),
        };
    }

    /// Removes the end of a key's queue, and returns the offsets. The records that begin within `keep`
    /// stay. So do those that run, and the first unless it waits for a retry.
    pub fn shorten(&mut self, slot: u32, keep: u64, released: &mut Vec<u64>) -> Vec<i64> {
        let rest = if keep == 0 && self.key(slot).waits_for_retry() {
            self.cancel_retry(slot);
            std::mem::replace(&mut self.key_mut(slot).head, END)
        } else {
            self.cut(slot, keep.max(1))
        };
        self.discard_from(rest, released)
    }

    /// Ends a key's queue after its running records and those that begin within `keep`. Gives the rest.
    fn cut(&mut self, slot: u32, keep: u64) -> u32 {
        let key = &mut self.keys[slot as usize];
        let (mut next, mut count, mut kept) = (key.head, 0, 0);
        while next != END && (count < key.running || kept < keep) {
            let entry = &self.entries[next as usize];
            (key.tail, next, kept) = (next, entry.next, kept + entry.cost);
            count += 1;
        }
        match count {
            0 => key.head = END,
            _ => self.entries[key.tail as usize].next = END,
        }
        next
    }

    /// Delays the older half of a partition's ready keys until `until`, as if they had failed, so that they
    /// can be parked.
    pub fn set_aside(&mut self, lane: usize, until: i64) {
        for _ in 0..self.ready.waiting_in(lane) / 2 {
            let slot = self.ready.pop_in(lane).expect("it has ready keys");
            let key = &mut self.keys[slot as usize];
            key.attempted = self.entries[key.head as usize].offset;
            key.trouble.get_or_insert_with(|| Box::new(Trouble::new()));
            self.retry_at(slot, until);
        }
    }

    fn discard_from(&mut self, mut slot: u32, released: &mut Vec<u64>) -> Vec<i64> {
        let mut offsets = Vec::new();
        while let Some(entry) = self.entries.get(slot as usize) {
            let id = entry.id;
            offsets.push(entry.offset);
            slot = entry.next;
            released.push(id);
            self.discard(id);
        }
        offsets
    }

    /// Removes a partition's queued records. Its running records are marked `Orphaned`, and still block their
    /// keys.
    pub fn clear(&mut self, lane: usize, released: &mut Vec<u64>) {
        if self.tables[lane].is_empty() {
            return self.ready.reset(lane);
        }
        self.ready.freeze(lane);
        for slot in Vec::from_iter(self.tables[lane].iter().copied()) {
            let key = &mut self.keys[slot as usize];
            if key.activity == Activity::Running {
                key.activity = Activity::Orphaned;
            }
            let rest = self.cut(slot, 0);
            self.wake_twins(slot);
            self.discard_from(rest, released);
        }
        self.ready.reset(lane);
    }

    /// Frees the memory of tables that were once much fuller, so that memory follows the budget and not the
    /// budget times the partitions.
    pub fn shrink(&mut self) {
        for keys in &mut self.tables {
            keys.shrink_to(4 * keys.len() + 1024, |&key| self.keys[key as usize].hash);
        }
        self.ready.shrink();
    }
}
