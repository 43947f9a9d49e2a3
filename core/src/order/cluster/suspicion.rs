//! Decides when a read must go back and check its log, because there was time to make the topic again.
//!
//! A check throws away what the client has fetched ahead, so it is made only after a lull. Without a topic
//! id, nothing else would show a new topic that is longer than the old one.

use crate::order::UNKNOWN;

/// A client that has seen its topic go takes longer than this to fetch from it again.
const REMAKE_MS: i64 = 400;
/// One that stood still has seen nothing, but making a topic again and writing to it takes longer than this.
const UNSEEN_REMAKE_MS: i64 = 20;
/// How far a producer's clock may be from this one.
const SKEW_MS: i64 = 1000;

/// What a read has delivered so far.
#[derive(Clone, Copy)]
pub struct Heard {
    /// When it last delivered anything.
    pub at: i64,
    pub at_end: bool,
    /// The highest stamp of its records.
    pub newest: i64,
    /// The client gives the topic's id, which shows a new topic before long.
    pub has_id: bool,
}

pub struct Suspicion {
    /// When the read began, which it does with a check.
    checked_at: i64,
    /// The process has stood still since then.
    stood_still: bool,
    /// There was a lull at the log's end, so whatever comes next is checked.
    lull_at_end: bool,
    /// The offset with no record that last caused a check, which is not made twice for it.
    doubted: i64,
}

impl Heard {
    /// The end is reported one fetch after the last record, so a fresh record stands for it.
    fn was_silent_at_end(self, now: i64) -> bool {
        let fresh = self.newest..self.newest.saturating_add(REMAKE_MS);
        !self.has_id && now - self.at >= REMAKE_MS && (self.at_end || fresh.contains(&self.at))
    }
}

impl Suspicion {
    pub fn new() -> Self {
        Self {
            checked_at: 0,
            stood_still: false,
            lull_at_end: false,
            doubted: UNKNOWN,
        }
    }

    pub fn read_begins(&mut self, now: i64) {
        (self.checked_at, self.stood_still) = (now, false);
    }

    pub fn stand_still(&mut self, at_end: bool) {
        self.stood_still = true;
        self.lull_at_end |= at_end;
    }

    /// Whether the next record, which has this stamp, may be from another topic.
    pub fn doubts_record(&mut self, stamp: i64, heard: Heard, now: i64) -> bool {
        std::mem::take(&mut self.lull_at_end)
            || heard.was_silent_at_end(now)
            || (!heard.has_id && self.stamps_show_a_lull(heard.newest, stamp, now))
    }

    /// The read has passed everything before `offset`. Says whether that may be in another topic.
    pub fn doubts_progress(
        &mut self,
        (position, offset): (i64, i64),
        at_end: bool,
        heard: Heard,
        now: i64,
    ) -> bool {
        // News of the end may have waited while the process stood still.
        self.lull_at_end |= heard.was_silent_at_end(now) || (at_end && self.stood_still);
        let doubts = self.lull_at_end && offset > position && offset != self.doubted;
        if doubts {
            (self.doubted, self.lull_at_end) = (offset, false);
        }
        doubts
    }

    /// What was fetched ahead arrives without its lulls, but the stamps still show them.
    fn stamps_show_a_lull(&self, newest: i64, stamp: i64, now: i64) -> bool {
        let lull = match self.stood_still {
            true => UNSEEN_REMAKE_MS,
            false => REMAKE_MS,
        };
        let since_the_check = self.checked_at - SKEW_MS..now + SKEW_MS;
        stamp >= newest.saturating_add(lull) && since_the_check.contains(&stamp)
    }
}
