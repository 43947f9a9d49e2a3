//! Chooses the key that a free worker gets.
//!
//! Partitions take turns, and one that has its share of the workers is passed over. Within a partition, the
//! key with the oldest record goes first. Retries take every other turn at most, and never all the workers.
//! An *urgent* key is one chosen to test whether an outage is over. It goes first, and in an outage no
//! other key goes.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

/// The rank of a key's first record, and the key's slot.
type Ranked = (u64, u32);

/// A key that waits to run again. Those that may share a batch lie side by side.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Retry {
    pub due: i64,
    /// The largest batch that it may join.
    pub limit: u32,
    pub key: u32,
    pub lane: usize,
}

/// One busy worker: the partition that it counts against, and whether it runs a retry.
#[derive(Clone, Copy)]
pub struct Seat {
    lane: usize,
    is_retry: bool,
    /// The largest batch that it may run.
    pub limit: u32,
}

/// The ready keys of one partition.
#[derive(Default)]
struct Lane {
    /// Keys that became ready in order of rank, as most do.
    in_order: VecDeque<Ranked>,
    cold: BinaryHeap<Reverse<Ranked>>,
    hot: BinaryHeap<Reverse<Ranked>>,
    hot_went_last: bool,
    /// The partition is being given up, so none of its keys may start.
    frozen: bool,
    paused: bool,
    /// Its running keys, not counting those of an assignment that has ended.
    running: usize,
    /// The workers that are busy with this partition.
    seats: usize,
}

pub struct Ready {
    workers: usize,
    lanes: Vec<Lane>,
    /// The indexes of the partitions that have ready keys, in the order of their turns.
    turns: VecDeque<usize>,
    waiting: usize,
    urgent: VecDeque<(u32, Seat)>,
    pub only_urgent: bool,
    retries: BTreeSet<Retry>,
    retry_went_last: bool,
    running_retries: usize,
}

impl Lane {
    fn len(&self) -> usize {
        self.in_order.len() + self.cold.len() + self.hot.len()
    }

    /// Hot keys always have the oldest records, so they never go twice in a row while a cold key waits.
    fn pop(&mut self) -> Option<u32> {
        let (first, other) = (self.in_order.front(), self.cold.peek().map(|top| &top.0));
        let cold = first.into_iter().chain(other).min();
        self.hot_went_last = match (self.hot.peek(), cold) {
            (Some(Reverse(hot)), Some(cold)) => hot < cold && !self.hot_went_last,
            (hot, _) => hot.is_some(),
        };
        let (_, key) = if self.hot_went_last {
            self.hot.pop()?.0
        } else if cold == first {
            self.in_order.pop_front()?
        } else {
            self.cold.pop()?.0
        };
        Some(key)
    }
}

impl Ready {
    pub fn new(workers: usize) -> Self {
        Self {
            workers,
            lanes: Vec::new(),
            turns: VecDeque::new(),
            waiting: 0,
            urgent: VecDeque::new(),
            only_urgent: false,
            retries: BTreeSet::new(),
            retry_went_last: false,
            running_retries: 0,
        }
    }

    pub fn add_lane(&mut self) {
        self.lanes.push(Lane::default());
    }

    pub fn push(&mut self, lane: usize, key: Ranked, hot: bool) {
        let keys = &mut self.lanes[lane];
        if keys.frozen || keys.paused {
            return;
        }
        if keys.len() == 0 {
            self.turns.push_back(lane);
        }
        self.waiting += 1;
        if hot {
            keys.hot.push(Reverse(key));
        } else if keys.in_order.back().is_none_or(|last| *last < key) {
            keys.in_order.push_back(key);
        } else {
            keys.cold.push(Reverse(key));
        }
    }

    pub fn push_retry(&mut self, retry: Retry) {
        let keys = &self.lanes[retry.lane];
        if !keys.frozen && !keys.paused {
            self.retries.insert(retry);
        }
    }

    pub fn cancel_retry(&mut self, retry: Retry) {
        self.retries.remove(&retry);
        self.urgent.retain(|(key, _)| *key != retry.key);
    }

    pub fn retries(&self) -> impl Iterator<Item = &Retry> {
        self.retries.iter()
    }

    /// An urgent key runs one record.
    pub fn push_urgent(&mut self, lane: usize, key: u32, is_retry: bool) {
        let limit = 1;
        self.urgent.push_back((
            key,
            Seat {
                lane,
                is_retry,
                limit,
            },
        ));
    }

    /// Makes a ready key of the next partition urgent: its newest, or the one that `random` picks.
    pub fn urge_untried(&mut self, random: Option<u64>) {
        let Some(&lane) = self.turns.front() else {
            return;
        };
        self.turns.rotate_left(1);
        let keys = &mut self.lanes[lane];
        let count = keys.in_order.len().max(1);
        let place = random.map_or(count - 1, |random| random as usize % count);
        let key = keys.in_order.remove(place).map(|(_, key)| key);
        if let Some(key) = key.or_else(|| keys.pop()) {
            self.push_urgent(lane, key, false);
        }
        self.note_taken(lane);
    }

    /// Takes a partition's next key out of turn.
    pub fn pop_in(&mut self, lane: usize) -> Option<u32> {
        let key = self.lanes[lane].pop()?;
        self.note_taken(lane);
        Some(key)
    }

    fn note_taken(&mut self, lane: usize) {
        self.waiting -= 1;
        if self.lanes[lane].len() == 0 {
            self.turns.retain(|other| *other != lane);
        }
    }

    /// The next key to run, and its worker, which is taken until `vacate`.
    #[inline]
    pub fn pop(&mut self, now: i64) -> Option<(u32, Seat)> {
        let seat = |lane, is_retry, limit| Seat {
            lane,
            is_retry,
            limit,
        };
        let (key, seat) = if self.only_urgent || !self.urgent.is_empty() {
            self.urgent.pop_front()?
        } else if (self.waiting == 0 || !self.retry_went_last) && self.retry_may_go(now) {
            let retry = self.retries.pop_first()?;
            (retry.key, seat(retry.lane, true, retry.limit))
        } else {
            // Some worker is free, so some partition is below its share.
            while self.lanes[*self.turns.front()?].seats * self.turns.len() >= self.workers {
                self.turns.rotate_left(1);
            }
            let (key, lane) = self.pop_in_turn()?;
            (key, seat(lane, false, u32::MAX))
        };
        self.retry_went_last = seat.is_retry;
        self.running_retries += usize::from(seat.is_retry);
        self.lanes[seat.lane].seats += 1;
        Some((key, seat))
    }

    fn pop_in_turn(&mut self) -> Option<(u32, usize)> {
        let lane = self.turns.pop_front()?;
        let keys = &mut self.lanes[lane];
        let key = keys.pop()?;
        self.waiting -= 1;
        if keys.len() > 0 {
            self.turns.push_back(lane);
        }
        Some((key, lane))
    }

    /// Another key for a worker's batch. Records that have failed are kept apart from the rest.
    pub fn pop_beside(&mut self, seat: Seat, now: i64) -> Option<u32> {
        if !seat.is_retry {
            return Some(self.pop_in_turn()?.0);
        }
        (self.retries.first()).filter(|next| next.due <= now && next.limit == seat.limit)?;
        Some(self.retries.pop_first()?.key)
    }

    pub fn vacate(&mut self, seat: Seat) {
        self.running_retries -= usize::from(seat.is_retry);
        self.lanes[seat.lane].seats -= 1;
    }

    pub fn started(&mut self, lane: usize) {
        self.lanes[lane].running += 1;
    }

    pub fn stopped(&mut self, lane: usize) {
        self.lanes[lane].running -= 1;
    }

    /// Whether `pop` would give a key.
    pub fn any(&self, now: i64) -> bool {
        !self.urgent.is_empty()
            || (!self.only_urgent && (self.waiting > 0 || self.retry_may_go(now)))
    }

    fn retry_may_go(&self, now: i64) -> bool {
        self.retries.first().is_some_and(|retry| retry.due <= now)
            && self.running_retries < (self.workers * 3 / 4).max(1)
    }

    /// When the next retry falls due, unless one is due already.
    pub fn next_retry(&self, now: i64) -> Option<i64> {
        Some(self.retries.first()?.due).filter(|due| *due > now)
    }

    /// How many of a partition's keys wait for nothing but a worker.
    pub fn waiting_in(&self, lane: usize) -> usize {
        self.lanes[lane].len()
    }

    pub fn waiting(&self) -> usize {
        self.waiting
    }

    pub fn running_in(&self, lane: usize) -> usize {
        self.lanes[lane].running
    }

    /// Starts nothing more in a partition.
    pub fn freeze(&mut self, lane: usize) {
        self.lanes[lane].frozen = true;
        self.empty(lane);
    }

    /// Returns whether the state changed. A partition that resumes has no ready keys, so push them again.
    pub fn set_paused(&mut self, lane: usize, paused: bool) -> bool {
        let changes = std::mem::replace(&mut self.lanes[lane].paused, paused) != paused;
        if changes {
            self.empty(lane);
        }
        changes
    }

    fn empty(&mut self, lane: usize) {
        let keys = &mut self.lanes[lane];
        if keys.len() > 0 {
            self.waiting -= keys.len();
            self.turns.retain(|other| *other != lane);
        }
        (keys.in_order, keys.cold, keys.hot) = Default::default();
        self.retries.retain(|retry| retry.lane != lane);
        self.urgent.retain(|(_, seat)| seat.lane != lane);
    }

    /// Makes a frozen partition ready for a new assignment.
    pub fn reset(&mut self, lane: usize) {
        let keys = &mut self.lanes[lane];
        (keys.frozen, keys.hot_went_last, keys.running) = (false, false, 0);
    }

    /// Frees the memory of a partition that once had many more ready keys.
    pub fn shrink(&mut self) {
        for keys in &mut self.lanes {
            keys.in_order.shrink_to(4 * keys.in_order.len() + 64);
            keys.cold.shrink_to(4 * keys.cold.len() + 64);
        }
    }
}
