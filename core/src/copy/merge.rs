//! Merges a topic's partitions into one order that keeps each key's history.
//!
//! A partition's own order always holds. Between partitions the older record goes first. Clocks
//! differ between producers, so the merge looks ahead: a record waits while another partition
//! shows an older one of its key.

use std::collections::{BTreeSet, VecDeque};

use hashbrown::HashTable;

use super::Outline;

/// How far the merge looks ahead, over all partitions.
const WINDOW_RECORDS: usize = 1 << 15;
const WINDOW_BYTES: usize = 16 << 20;
const MIN_LANE_RECORDS: usize = 16;

/// One step of a copy, as two offsets for each partition.
#[derive(Clone, Debug)]
pub struct Round {
    /// Every record before these is taken.
    pub due: Vec<i64>,
    /// The ends of the log a little later. A record that was on its way at the first moment is
    /// among these, and so it still goes before the newer records of its key.
    pub visible: Vec<i64>,
}

/// `T` is whatever the caller needs to write a record.
pub struct Merge<T> {
    lanes: Vec<Lane<T>>,
    /// The lanes that hold records, by rank.
    order: BTreeSet<(i64, usize)>,
    runs: HashTable<Run>,
    /// How many lanes have a record that is due.
    owing: usize,
    max_records: usize,
    max_bytes: usize,
}

/// The next records of one partition.
struct Lane<T> {
    window: VecDeque<Slot<T>>,
    /// The number of the window's first slot.
    taken: u64,
    bytes: usize,
    /// The window holds all that is left of the round.
    is_dry: bool,
    rank: i64,
    due: i64,
    visible: i64,
}

struct Slot<T> {
    outline: Outline,
    item: T,
    next_of_key: u64,
}

/// The first and the last slot with one key in one lane.
struct Run {
    key: u64,
    lane: usize,
    first: u64,
    last: u64,
}

impl<T> Default for Merge<T> {
    fn default() -> Self {
        Self {
            lanes: Vec::new(),
            order: BTreeSet::new(),
            runs: HashTable::new(),
            owing: 0,
            max_records: 0,
            max_bytes: 0,
        }
    }
}

impl<T> Merge<T> {
    /// `read` gives a partition's next record, or `None` at the round's visible end. A later round
    /// may have more partitions.
    pub fn begin<E>(
        &mut self,
        round: &Round,
        read: &mut impl FnMut(usize) -> Result<Option<(Outline, T)>, E>,
    ) -> Result<(), E> {
        let count = round.visible.len();
        self.lanes.resize_with(count, Lane::new);
        self.max_records = (WINDOW_RECORDS / count).max(MIN_LANE_RECORDS);
        self.max_bytes = WINDOW_BYTES / count;
        self.order.clear();
        self.owing = 0;
        for at in 0..count {
            let lane = &mut self.lanes[at];
            lane.is_dry = false;
            lane.due = round.due.get(at).copied().unwrap_or(0);
            lane.visible = round.visible[at];
            self.fill(at, read)?;
        }
        Ok(())
    }

    /// The next record, or `None` when all that are due have been taken. After an error, the merge
    /// is of no more use.
    pub fn next<E>(
        &mut self,
        read: &mut impl FnMut(usize) -> Result<Option<(Outline, T)>, E>,
    ) -> Result<Option<(Outline, T)>, E> {
        let Some(&(_, mut at)) = self.order.first().filter(|_| self.owing > 0) else {
            return Ok(None);
        };
        // After this many steps the lanes wait for each other, and their own order has to win.
        for _ in 0..self.lanes.len() {
            match self.lane_to_wait_for(at) {
                Some(other) => at = other,
                None => break,
            }
        }
        let taken = self.take(at);
        self.fill(at, read)?;
        Ok(taken.map(|slot| (slot.outline, slot.item)))
    }

    /// For each partition, the offset before which every record has been taken.
    pub fn positions(&self) -> Vec<i64> {
        let position = |lane: &Lane<T>| lane.head().map_or(lane.visible, |it| it.offset);
        self.lanes.iter().map(position).collect()
    }

    fn lane_to_wait_for(&self, at: usize) -> Option<usize> {
        let head = self.lanes[at].head()?;
        let key = head.key?;
        let rivals = (self.runs.iter_hash(key)).filter(|run| run.key == key && run.lane != at);
        let firsts = rivals.map(|run| (self.lanes[run.lane].time_of(run.first), run.lane));
        let (time, lane) = firsts.min()?;
        (time < head.timestamp).then_some(lane)
    }

    fn take(&mut self, at: usize) -> Option<Slot<T>> {
        let lane = &mut self.lanes[at];
        let slot = lane.window.pop_front()?;
        self.order.remove(&(lane.rank, at));
        self.owing -= usize::from(slot.outline.offset < lane.due);
        lane.bytes -= slot.outline.size;
        lane.taken += 1;
        if let Some(key) = slot.outline.key
            && let Ok(mut run) = (self.runs).find_entry(key, |it| it.key == key && it.lane == at)
        {
            if run.get().first == run.get().last {
                run.remove();
            } else {
                run.get_mut().first = slot.next_of_key;
            }
        }
        Some(slot)
    }

    fn fill<E>(
        &mut self,
        at: usize,
        read: &mut impl FnMut(usize) -> Result<Option<(Outline, T)>, E>,
    ) -> Result<(), E> {
        let lane = &mut self.lanes[at];
        while !lane.is_dry && lane.window.len() < self.max_records && lane.bytes <= self.max_bytes {
            match read(at)? {
                Some((outline, item)) => lane.push(at, outline, item, &mut self.runs),
                None => lane.is_dry = true,
            }
        }
        if let Some(&head) = lane.head() {
            lane.rank = lane.rank_from(head.timestamp);
            self.order.insert((lane.rank, at));
            self.owing += usize::from(head.offset < lane.due);
        }
        Ok(())
    }
}

impl<T> Lane<T> {
    fn new() -> Self {
        Self {
            window: VecDeque::new(),
            taken: 0,
            bytes: 0,
            is_dry: false,
            rank: 0,
            due: 0,
            visible: 0,
        }
    }

    fn head(&self) -> Option<&Outline> {
        self.window.front().map(|slot| &slot.outline)
    }

    fn time_of(&self, slot: u64) -> i64 {
        self.window[(slot - self.taken) as usize].outline.timestamp
    }

    fn push(&mut self, at: usize, outline: Outline, item: T, runs: &mut HashTable<Run>) {
        let number = self.taken + self.window.len() as u64;
        if let Some(key) = outline.key {
            match runs.find_mut(key, |it| it.key == key && it.lane == at) {
                Some(run) => {
                    self.window[(run.last - self.taken) as usize].next_of_key = number;
                    run.last = number;
                }
                None => {
                    let run = Run {
                        key,
                        lane: at,
                        first: number,
                        last: number,
                    };
                    runs.insert_unique(key, run, |it| it.key);
                }
            }
        }
        self.bytes += outline.size;
        self.window.push_back(Slot {
            outline,
            item,
            next_of_key: number,
        });
    }

    /// One record from a clock that runs ahead must not hold back a partition whose rest is out
    /// of sight. Two later records have to agree, so that one from a slow clock does not rush it.
    fn rank_from(&self, head: i64) -> i64 {
        if self.is_dry {
            return head;
        }
        let time = |at: usize| self.window[at].outline.timestamp;
        let length = self.window.len();
        head.min(time(length / 2).max(time(length - 1)))
    }
}
