//! What happens when a partition has taken its share of the buffer.
//!
//! All partitions come through one reader, so at first the reader only waits for room. That is best if room
//! comes quickly. If it does not, other partitions' records are stuck behind this one's. Then keys are parked
//! or, failing that, the partition is paused, which throws away what the client has fetched of it.

use super::Shared;
use crate::order::work::SLOT;

/// The time over which the pace of work is judged.
const WINDOW_MS: i64 = 50;
/// A reader serves its client's callbacks, so it may not wait longer than this.
pub const REST_MS: i64 = 3000;
/// After this long, idle workers are reason enough to resume, though stuck keys keep most of the room.
const SHORTEST_PAUSE_MS: i64 = 1000;
/// However small the buffer is, a client fetches about this much ahead.
const LEAST_FETCHED: u64 = 500 * SLOT;
const HELD_UP_MS: i64 = 1000;

/// Judges whether work is too slow for a reader to wait for.
#[derive(Default)]
pub struct Pace {
    /// The cost of all that was finished.
    pub finished: u64,
    /// When the window began, and `finished` then.
    window: Option<(i64, u64)>,
}

/// What a partition needs to know of the others, to decide whether to pause or resume.
#[derive(Clone, Copy)]
pub struct Crowd {
    pub partitions: usize,
    /// The workers are behind with all of them, so there is no need to judge each.
    pub workers_lag: bool,
    /// Resuming costs a fetch, so partitions do it together and not too often.
    pub may_resume: bool,
}

#[derive(Default)]
pub struct Pressure {
    pub pace: Pace,
    /// When the partition filled its share. Cleared once half is free and it has not been full for a window.
    pressed_since: Option<i64>,
    full_at: i64,
    /// When the partition ran out of room altogether.
    blocked_since: Option<i64>,
    paused_since: Option<i64>,
}

/// Workers free a little all the time, so a partition is seldom found with no room at all.
fn is_full(headroom: u64, queued: u64) -> bool {
    headroom * 8 <= queued
}

impl Pace {
    /// At the end of each window, says whether the queued and prefetched records would take more than four
    /// windows to handle.
    pub fn judge(&mut self, queued: u64, now: i64) -> Option<bool> {
        let (began, before) = *self.window.get_or_insert((now, self.finished));
        let elapsed = now - began;
        (elapsed >= WINDOW_MS).then(|| {
            self.window = Some((now, self.finished));
            (self.finished - before) * 4 * WINDOW_MS as u64 / (elapsed as u64)
                < queued + LEAST_FETCHED
        })
    }
}

impl Pressure {
    pub fn is_paused(&self) -> bool {
        self.paused_since.is_some()
    }

    pub fn blocked_for(&self, now: i64) -> i64 {
        self.blocked_since.map_or(0, |since| now - since)
    }

    /// Whether it has been short of room for long.
    pub fn is_held_up(&self, now: i64) -> bool {
        (self.pressed_since).is_some_and(|since| now - since >= HELD_UP_MS)
    }

    /// Says whether the partition has just been found slow.
    pub fn observe(&mut self, lane: usize, shared: &Shared) -> bool {
        let (budget, now) = (&shared.queues.budget, shared.context.now);
        let (headroom, queued) = (budget.headroom(lane), budget.queued(lane));
        self.blocked_since = (headroom == 0).then(|| self.blocked_since.unwrap_or(now));
        if is_full(headroom, queued) && budget.has_its_reserve(lane) {
            self.pressed_since.get_or_insert(now);
            self.full_at = now;
        } else if headroom >= queued && now - self.full_at >= WINDOW_MS {
            (self.pressed_since, self.pace.window) = (None, None);
        }
        self.pressed_since.is_some() && self.pace.judge(queued, now) == Some(true)
    }

    /// Pauses or resumes, and says whether it resumed.
    pub fn decide(&mut self, lane: usize, slow: bool, crowd: Crowd, shared: &Shared) -> bool {
        let (budget, now) = (&shared.queues.budget, shared.context.now);
        let (headroom, queued) = (budget.headroom(lane), budget.queued(lane));
        if let Some(since) = self.paused_since {
            let starved = shared.queues.ready.waiting_in(lane) == 0;
            let resumes = headroom > 0
                && ((headroom >= queued && (crowd.may_resume || starved))
                    || (starved && now - since >= SHORTEST_PAUSE_MS));
            self.paused_since.take_if(|_| resumes);
            return resumes;
        }
        let in_the_way = crowd.partitions > 1 && self.pressed_since.is_some();
        let stays_full = (slow && now - self.full_at < WINDOW_MS)
            || (crowd.workers_lag && is_full(headroom, queued));
        if (in_the_way && stays_full) || (headroom == 0 && self.blocked_for(now) >= REST_MS) {
            self.paused_since = Some(now);
        }
        false
    }
}
