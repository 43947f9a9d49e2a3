//! A key's turn: becoming ready, running its first records, and waiting to run them again.

use super::queues::{Activity, END, Entry, Key, Queues};
use super::ready::Retry;
use crate::order::{JobKind, JobRecord};

/// A key that has run this many times without its queue emptying is hot.
const HOT_STREAK: u32 = 16;

impl Queues {
    pub fn head(&self, slot: u32) -> Option<&Entry> {
        self.entries.get(self.key(slot).head as usize)
    }

    /// The same key in the other topics, if they share one order.
    fn twins(&self, key: &Key) -> impl Iterator<Item = u32> {
        let lanes = self.siblings[key.lane as usize].iter();
        lanes.filter_map(|&lane| self.find(lane, key.bytes.as_deref(), key.hash))
    }

    /// The rank from which a key's records must wait for another topic's.
    #[inline(never)]
    fn first_rank_elsewhere(&self, key: &Key) -> u64 {
        let heads = self.twins(key).filter_map(|twin| self.head(twin));
        heads.map(|head| head.rank).min().unwrap_or(u64::MAX)
    }

    fn retry_of(&self, slot: u32) -> Option<Retry> {
        let key = self.key(slot);
        Some(Retry {
            due: key.retry_at?,
            limit: key.trouble.as_ref().map_or(u32::MAX, |it| it.limit),
            key: slot,
            lane: key.lane as usize,
        })
    }

    /// Offers a key that is not running to the workers, if it has a record to run.
    #[inline]
    pub(super) fn make_ready(&mut self, slot: u32) {
        let (key, Some(&Entry { rank, .. })) = (self.key(slot), self.head(slot)) else {
            return;
        };
        let (lane, hot) = (key.lane as usize, key.streak >= HOT_STREAK);
        if !self.siblings[lane].is_empty() && rank > self.first_rank_elsewhere(key) {
            self.key_mut(slot).follows_twin = true;
        } else if let Some(retry) = self.retry_of(slot) {
            self.ready.push_retry(retry);
        } else {
            self.ready.push(lane, (rank, slot), hot);
        }
    }

    /// Offers the same key in the other topics to the workers, since this key's first record has
    /// changed.
    #[inline]
    pub(super) fn wake_twins(&mut self, slot: u32) {
        if !self.siblings[self.key(slot).lane as usize].is_empty() {
            for twin in Vec::from_iter(self.twins(self.key(slot))) {
                if std::mem::take(&mut self.key_mut(twin).follows_twin) {
                    self.make_ready(twin);
                }
            }
        }
    }

    pub(super) fn cancel_retry(&mut self, slot: u32) {
        if let Some(retry) = self.retry_of(slot) {
            self.ready.cancel_retry(retry);
        }
    }

    /// Moves the retry of a key that waits for one.
    pub(super) fn retry_at(&mut self, slot: u32, due: i64) {
        self.cancel_retry(slot);
        self.key_mut(slot).retry_at = Some(due);
        self.make_ready(slot);
    }

    /// Makes a key that waits for a retry the next to run.
    pub(super) fn retry_next(&mut self, slot: u32) {
        self.cancel_retry(slot);
        self.ready
            .push_urgent(self.key(slot).lane as usize, slot, true);
    }

    pub fn set_paused(&mut self, lane: usize, paused: bool) {
        if self.ready.set_paused(lane, paused) && !paused {
            let keys = self.keys_in(lane);
            let waiting = keys.filter(|(_, key)| key.activity == Activity::Queued);
            for slot in Vec::from_iter(waiting.map(|(slot, _)| slot)) {
                self.make_ready(slot);
            }
        }
    }

    /// Starts up to `room` of a key's first records as part of the call `call`, and lists them by rank.
    #[inline]
    pub(super) fn start(
        &mut self,
        slot: u32,
        (call, room): (u32, u32),
        now: i64,
        mut list: impl FnMut(u64, JobRecord),
    ) -> u32 {
        let until = match room {
            1 => u64::MAX,
            _ => self.first_rank_elsewhere(self.key(slot)),
        };
        let key = &mut self.keys[slot as usize];
        let suspects = key.trouble.as_ref().map_or(room, |it| it.suspects);
        let head = &mut self.entries[key.head as usize];
        if key.attempts == 0 {
            (key.since, key.attempted) = (now, head.offset);
        }
        // The key's count outlasts a first record that is dropped and read again.
        head.attempts = head.attempts.max(key.attempts);
        key.attempts = head.attempts.saturating_add(1);
        let mut next = key.head;
        while key.running < room.min(suspects) && next != END {
            let entry = &mut self.entries[next as usize];
            if key.running > 0 && (entry.kind != JobKind::Handle || entry.rank > until) {
                break;
            }
            entry.attempts = entry.attempts.saturating_add(1);
            let record = JobRecord {
                id: entry.id,
                attempt: entry.attempts,
                late: entry.late,
            };
            list(entry.rank, record);
            (next, key.running) = (entry.next, key.running + 1);
        }
        key.streak = key.streak.saturating_add(1);
        (key.activity, key.call) = (Activity::Running, call);
        self.ready.started(key.lane as usize);
        key.running
    }

    /// Returns how many records ran.
    fn stop(&mut self, slot: u32) -> u32 {
        let key = &mut self.keys[slot as usize];
        if std::mem::replace(&mut key.activity, Activity::Queued) == Activity::Running {
            self.ready.stopped(key.lane as usize);
        }
        std::mem::take(&mut key.running)
    }

    /// Has a running key's records run again: at `due`, or else in their turn.
    pub(super) fn run_again(&mut self, slot: u32, due: Option<i64>) {
        self.stop(slot);
        self.key_mut(slot).retry_at = due;
        self.make_ready(slot);
    }

    /// Removes a key's running records, and gives their cost. `each` gets their ids.
    #[inline]
    pub(super) fn finish(&mut self, slot: u32, mut each: impl FnMut(u64)) -> u64 {
        let was_orphaned = self.key(slot).activity == Activity::Orphaned;
        let count = self.stop(slot);
        let key = &mut self.keys[slot as usize];
        let (mut gone, mut cost) = (key.head, 0);
        for _ in 0..count {
            let entry = &self.entries[key.head as usize];
            (key.head, cost) = (entry.next, cost + entry.cost);
        }
        match &mut key.trouble {
            // The bad record of a failed batch may be among the key's remaining ones.
            Some(trouble) if trouble.suspects > count && key.head != END && !was_orphaned => {
                trouble.suspects -= count;
                (key.attempts, key.reported_stuck) = (0, false);
            }
            _ => key.move_on(),
        }
        self.make_ready(slot);
        self.wake_twins(slot);
        for _ in 0..count {
            let Entry { id, next, .. } = self.entries[gone as usize];
            each(id);
            self.discard(id);
            gone = next;
        }
        cost
    }
}
