//! Decides when a read must go back and check its log, because the topic may have been recreated.
//!
//! A check discards what the client has prefetched, so it is made only after a *lull*: a gap in the records
//! that is long enough to recreate the topic in. Without a topic id, nothing else would reveal a new topic
//! that is longer than the old one.

use crate::order::UNKNOWN;

/// A client that has seen its topic deleted takes longer than this to fetch from it again.
const REMAKE_MS: i64 = 400;
/// A suspended client never sees the deletion, but recreating a topic and writing to it takes longer than
/// this.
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
    /// When the read began. Every read begins with a check.
    checked_at: i64,
    /// The process has been suspended since then.
    stood_still: bool,
    /// There was a lull at the log's end, so whatever comes next is checked.
    lull_at_end: bool,
    /// The offset without a record that last caused a check, so that it does not cause another.
    doubted: i64,
}

impl Heard {
    /// The end of the log is reported one fetch late, so a newly written record counts as the end too.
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
        // The end-of-log event may have been waiting while the process was suspended.
        self.lull_at_end |= heard.was_silent_at_end(now) || (at_end && self.stood_still);
        let doubts = self.lull_at_end && offset > position && offset != self.doubted;
        if doubts {
            (self.doubted, self.lull_at_end) = (offset, false);
        }
        doubts
    }

    /// Prefetched records arrive without pauses, but their timestamps still show the gaps.
    fn stamps_show_a_lull(&self, newest: i64, stamp: i64, now: i64) -> bool {
        let lull = match self.stood_still {
            true => UNSEEN_REMAKE_MS,
            false => REMAKE_MS,
        };
        let since_the_check = self.checked_at - SKEW_MS..now + SKEW_MS;
        stamp >= newest.saturating_add(lull) && since_the_check.contains(&stamp)
    }
}
