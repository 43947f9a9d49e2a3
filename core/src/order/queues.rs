//! A queue for each key, and the choice of which key runs next.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use hashbrown::HashTable;
use slab::Slab;

use super::{JobKind, Record, UNKNOWN, bounded_size};

/// The end of a queue.
const END: u32 = u32::MAX;
/// An id is a serial number above a slot. Together they fit the 53 bits that JavaScript's numbers hold.
const SLOT_BITS: u32 = 28;
const SERIAL_BITS: u32 = 25;
/// A key that has run this many records without its queue emptying is hot.
const HOT_STREAK: u32 = 16;

/// An unfinished record.
pub(super) struct Entry {
    pub id: u64,
    pub offset: i64,
    /// Its place among all records that joined a queue.
    pub rank: u64,
    pub size: u64,
    pub key: u32,
    next: u32,
    pub cluster: u8,
    pub kind: JobKind,
    pub late: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Activity {
    /// Empty, ready or waiting to retry.
    Queued,
    Running,
    /// Running a record of an assignment that has ended.
    Orphaned,
}

/// A key with unfinished records. Each null-keyed record has one to itself.
pub(super) struct Key {
    pub bytes: Option<Box<[u8]>>,
    /// Its hash in its lane's table.
    hash: u64,
    pub lane: u32,
    head: u32,
    tail: u32,
    /// Its records, queued or still with the resequencer, and their bytes.
    pub records: u32,
    pub size: u64,
    streak: u32,
    /// Attempts at the head record, and when the first began.
    pub attempts: u32,
    pub since: i64,
    pub activity: Activity,
    pub reported_stuck: bool,
    /// A parked key stays even without records.
    pub parked: bool,
}

/// The keys of one partition.
#[derive(Default)]
struct Lane {
    keys: HashTable<u32>,
    frozen: bool,
    /// Not counting orphans.
    running: usize,
}

type Earliest<T> = BinaryHeap<Reverse<(T, u32)>>;

#[derive(Default)]
pub(super) struct Queues {
    entries: Slab<Entry>,
    keys: Slab<Key>,
    lanes: Vec<Lane>,
    /// Ready keys, by the rank of their head.
    cold: Earliest<u64>,
    hot: Earliest<u64>,
    hot_went_last: bool,
    /// Keys whose head failed, by the time of the retry.
    retries: Earliest<i64>,
    serial: u64,
    pub next_rank: u64,
    pub bytes: u64,
    pub running: usize,
}

fn slot_of(id: u64) -> usize {
    (id & ((1 << SLOT_BITS) - 1)).wrapping_sub(1) as usize
}

impl Queues {
    pub fn add_lane(&mut self) {
        self.lanes.push(Lane::default());
    }

    pub fn records(&self) -> usize {
        self.entries.len()
    }

    pub fn ready(&self) -> usize {
        self.cold.len() + self.hot.len()
    }

    pub fn retrying(&self) -> usize {
        self.retries.len()
    }

    pub fn next_retry(&self) -> Option<i64> {
        self.retries.peek().map(|Reverse((due, _))| *due)
    }

    pub fn running_in(&self, lane: usize) -> usize {
        self.lanes[lane].running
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

    pub fn keys_in(&self, lane: usize) -> impl Iterator<Item = &Key> {
        self.lanes[lane].keys.iter().map(|&key| self.key(key))
    }

    pub fn entries(&self) -> impl Iterator<Item = &Entry> {
        self.entries.iter().map(|(_, entry)| entry)
    }

    /// The record with an id that the scheduler itself holds.
    pub fn entry(&self, id: u64) -> &Entry {
        &self.entries[slot_of(id)]
    }

    pub fn entry_mut(&mut self, id: u64) -> &mut Entry {
        &mut self.entries[slot_of(id)]
    }

    /// The record with an id that the driver gave, if it is running.
    pub fn running_entry(&self, id: u64) -> Option<&Entry> {
        let entry = self
            .entries
            .get(slot_of(id))
            .filter(|entry| entry.id == id)?;
        let key = self.key(entry.key);
        (key.activity != Activity::Queued && key.head as usize == slot_of(id)).then_some(entry)
    }

    pub fn head(&self, key: &Key) -> Option<&Entry> {
        self.entries.get(key.head as usize)
    }

    /// A key's first queued record of the present assignment.
    pub fn first_unfinished(&self, key: &Key) -> Option<&Entry> {
        let head = self.head(key)?;
        match key.activity {
            Activity::Orphaned => self.entries.get(head.next as usize),
            _ => Some(head),
        }
    }

    pub fn find(&self, lane: usize, bytes: Option<&[u8]>, hash: u64) -> Option<u32> {
        bytes?;
        self.lanes[lane]
            .keys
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
            size: 0,
            streak: 0,
            attempts: 0,
            since: UNKNOWN,
            activity: Activity::Queued,
            reported_stuck: false,
            parked: false,
        }) as u32;
        self.lanes[lane]
            .keys
            .insert_unique(hash, key, |&key| self.keys[key as usize].hash);
        key
    }

    /// Counts a record as unfinished and gives it an id. It runs only after `enqueue`.
    pub fn admit(&mut self, key: u32, record: &Record<'_>) -> u64 {
        self.serial = (self.serial + 1) % (1 << SERIAL_BITS);
        let id = self.serial << SLOT_BITS | (self.entries.vacant_key() as u64 + 1);
        let size = bounded_size(record.size);
        self.entries.insert(Entry {
            id,
            offset: record.offset,
            rank: 0,
            size,
            key,
            next: END,
            cluster: record.source.cluster as u8,
            kind: JobKind::Handle,
            late: false,
        });
        self.bytes += size;
        let key = self.key_mut(key);
        key.records += 1;
        key.size += size;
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

    fn make_ready(&mut self, slot: u32) {
        let key = &self.keys[slot as usize];
        if !self.lanes[key.lane as usize].frozen {
            let heap = if key.streak >= HOT_STREAK {
                &mut self.hot
            } else {
                &mut self.cold
            };
            heap.push(Reverse((self.entries[key.head as usize].rank, slot)));
        }
    }

    pub fn wake_retries(&mut self, now: i64) {
        while let Some(&Reverse((due, key))) = self.retries.peek()
            && due <= now
        {
            self.retries.pop();
            self.make_ready(key);
        }
    }

    /// Starts the oldest ready record. Hot keys always have the oldest, so they never go twice in a row
    /// while a cold key waits.
    pub fn start_next(&mut self, now: i64) -> Option<(&Entry, u32)> {
        self.hot_went_last = match (self.hot.peek(), self.cold.peek()) {
            (Some(Reverse(hot)), Some(Reverse(cold))) => hot < cold && !self.hot_went_last,
            (hot, _) => hot.is_some(),
        };
        let Reverse((_, slot)) = if self.hot_went_last {
            self.hot.pop()
        } else {
            self.cold.pop()
        }?;
        let key = &mut self.keys[slot as usize];
        if key.attempts == 0 {
            key.since = now;
        }
        key.attempts = key.attempts.saturating_add(1);
        key.streak = key.streak.saturating_add(1);
        key.activity = Activity::Running;
        self.running += 1;
        self.lanes[key.lane as usize].running += 1;
        Some((&self.entries[key.head as usize], key.attempts))
    }

    fn stop_running(&mut self, slot: u32) {
        let key = &mut self.keys[slot as usize];
        if key.activity == Activity::Running {
            self.lanes[key.lane as usize].running -= 1;
        }
        key.activity = Activity::Queued;
        self.running -= 1;
    }

    /// Frees the worker of a running key, which stays blocked until `due`.
    pub fn retry_at(&mut self, key: u32, due: i64) {
        self.stop_running(key);
        if !self.lanes[self.key(key).lane as usize].frozen {
            self.retries.push(Reverse((due, key)));
        }
    }

    /// Removes the running head of a key.
    pub fn finish(&mut self, slot: u32) {
        self.stop_running(slot);
        let key = &mut self.keys[slot as usize];
        let Entry { id, next, .. } = self.entries[key.head as usize];
        key.head = next;
        key.attempts = 0;
        key.reported_stuck = false;
        if next != END {
            self.make_ready(slot);
        }
        self.discard(id);
    }

    /// Removes a record that is in no queue.
    pub fn discard(&mut self, id: u64) {
        let entry = self.entries.remove(slot_of(id));
        self.bytes -= entry.size;
        let key = self.key_mut(entry.key);
        key.records -= 1;
        key.size -= entry.size;
        self.forget_if_empty(entry.key);
    }

    pub fn forget_if_empty(&mut self, slot: u32) {
        let key = &self.keys[slot as usize];
        if key.records == 0 && !key.parked {
            if let Ok(found) = self.lanes[key.lane as usize]
                .keys
                .find_entry(key.hash, |&key| key == slot)
            {
                found.remove();
            }
            self.keys.remove(slot as usize);
        }
    }

    /// Stops dispatch in a partition.
    pub fn freeze(&mut self, lane: usize) {
        if !std::mem::replace(&mut self.lanes[lane].frozen, true)
            && !self.lanes[lane].keys.is_empty()
        {
            let elsewhere = |key: u32| self.keys[key as usize].lane as usize != lane;
            self.cold.retain(|Reverse((_, key))| elsewhere(*key));
            self.hot.retain(|Reverse((_, key))| elsewhere(*key));
            self.retries.retain(|Reverse((_, key))| elsewhere(*key));
        }
    }

    /// Removes a partition's queued records and returns their ids. Its running records become orphans,
    /// which still block their keys.
    pub fn clear(&mut self, lane: usize) -> Vec<u64> {
        self.freeze(lane);
        let mut dropped = Vec::new();
        for &key in &self.lanes[lane].keys {
            let key = &mut self.keys[key as usize];
            let mut next = if key.activity == Activity::Queued {
                std::mem::replace(&mut key.head, END)
            } else {
                key.activity = Activity::Orphaned;
                key.tail = key.head;
                std::mem::replace(&mut self.entries[key.head as usize].next, END)
            };
            while let Some(entry) = self.entries.get(next as usize) {
                dropped.push(entry.id);
                next = entry.next;
            }
        }
        dropped.iter().for_each(|&id| self.discard(id));
        self.lanes[lane].running = 0;
        self.lanes[lane].frozen = false;
        dropped
    }

    /// Gives back the room of tables that were once much fuller, so that memory follows the budget and not
    /// the budget times the partitions.
    pub fn shrink(&mut self) {
        for Lane { keys, .. } in &mut self.lanes {
            keys.shrink_to(4 * keys.len() + 1024, |&key| self.keys[key as usize].hash);
        }
    }
}
