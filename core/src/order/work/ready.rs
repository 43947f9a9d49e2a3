//! Chooses the key that a free worker gets.
//!
//! Partitions take turns, and one that has its share of the workers is passed over. Within a partition, the
//! key with the oldest record goes first. Retries take every other turn at most, and never all the workers.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, VecDeque};

/// A key's slot, after the rank of its first record.
type Ranked = (u64, u32);

/// The ready keys of one partition.
#[derive(Default)]
struct Lane {
    /// Keys that became ready in order of rank, as most do.
    in_order: VecDeque<Ranked>,
    cold: BinaryHeap<Reverse<Ranked>>,
    hot: BinaryHeap<Reverse<Ranked>>,
    hot_went_last: bool,
    frozen: bool,
    /// Not counting jobs of an assignment that has ended.
    running: usize,
}

pub struct Ready {
    workers: usize,
    lanes: Vec<Lane>,
    /// The lanes that have ready keys.
    turns: VecDeque<usize>,
    waiting: usize,
    /// Keys whose first record failed: when it is due again, the key and its lane.
    retries: BTreeSet<(i64, u32, usize)>,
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
        if keys.frozen {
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

    pub fn push_retry(&mut self, lane: usize, key: u32, due: i64) {
        if !self.lanes[lane].frozen {
            self.retries.insert((due, key, lane));
        }
    }

    pub fn cancel_retry(&mut self, lane: usize, key: u32, due: i64) {
        self.retries.remove(&(due, key, lane));
    }

    /// The next key to run. It counts as running until `stop`.
    pub fn pop(&mut self, now: i64) -> Option<u32> {
        let retry_may_go = self.waiting == 0 || !self.retry_went_last;
        self.retry_went_last = retry_may_go && self.due_retries(now, 1) > 0;
        if self.retry_went_last {
            let (_, key, lane) = self.retries.pop_first()?;
            self.running_retries += 1;
            self.lanes[lane].running += 1;
            return Some(key);
        }
        // Fewer than `workers` are running, so some lane is below its share.
        while self.lanes[*self.turns.front()?].running * self.turns.len() >= self.workers {
            self.turns.rotate_left(1);
        }
        let lane = self.turns.pop_front()?;
        let keys = &mut self.lanes[lane];
        let key = keys.pop()?;
        keys.running += 1;
        self.waiting -= 1;
        if keys.len() > 0 {
            self.turns.push_back(lane);
        }
        Some(key)
    }

    /// A job has ended. `lane` is `None` if its assignment ended first.
    pub fn stop(&mut self, lane: Option<usize>, was_retry: bool) {
        self.running_retries -= usize::from(was_retry);
        if let Some(lane) = lane {
            self.lanes[lane].running -= 1;
        }
    }

    /// How many keys `pop` would give, up to `limit`.
    pub fn count(&self, now: i64, limit: usize) -> usize {
        let waiting = self.waiting.min(limit);
        waiting + self.due_retries(now, limit - waiting)
    }

    fn due_retries(&self, now: i64, limit: usize) -> usize {
        if self.retries.is_empty() {
            return 0;
        }
        let allowed = (self.workers * 3 / 4).max(1) - self.running_retries;
        let first = self.retries.iter().take(allowed.min(limit));
        first.take_while(|(due, ..)| *due <= now).count()
    }

    /// When the next retry falls due, unless one is due already.
    pub fn next_retry(&self, now: i64) -> Option<i64> {
        let (due, ..) = self.retries.first()?;
        Some(*due).filter(|due| *due > now)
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
        let keys = &mut self.lanes[lane];
        if keys.len() > 0 {
            self.waiting -= keys.len();
            self.turns.retain(|other| *other != lane);
        }
        *keys = Lane {
            frozen: true,
            running: keys.running,
            ..Lane::default()
        };
        self.retries.retain(|(_, _, other)| *other != lane);
    }

    /// Makes a frozen partition ready for a new assignment.
    pub fn reset(&mut self, lane: usize) {
        self.lanes[lane] = Lane::default();
    }

    /// Gives back the room of a partition that once had many more ready keys.
    pub fn shrink(&mut self) {
        for keys in &mut self.lanes {
            keys.in_order.shrink_to(4 * keys.in_order.len() + 64);
            keys.cold.shrink_to(4 * keys.cold.len() + 64);
        }
    }
}
