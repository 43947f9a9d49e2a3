//! Judges whether a partition's leaving records have stopped coming.

use crate::order::checkpoint::{Progress, Stage};
use crate::order::moves::End;
use crate::order::{Options, UNKNOWN};

const QUIET_MS: i64 = 5000;

/// Turns progress through a log into a time: all that had been written by then has been passed.
#[derive(Default)]
struct Milestone {
    next: Option<End>,
    passed_at: i64,
}

pub struct Departures {
    pub quiet_since: i64,
    read: Milestone,
    finished: Milestone,
}

impl Milestone {
    fn advance(&mut self, reached: i64, latest: Option<End>) {
        for end in [self.next.take(), latest].into_iter().flatten() {
            if reached >= end.offset {
                (self.next, self.passed_at) = (None, self.passed_at.max(end.asked_at));
            } else if self.next.is_none_or(|next| end.offset < next.offset) {
                self.next = Some(end);
            }
        }
    }
}

fn quiet_ms(stage: Stage, options: &Options) -> i64 {
    match stage {
        Stage::Busy => UNKNOWN,
        Stage::Quiet => QUIET_MS,
        Stage::Settled => QUIET_MS.max(options.growth_wait_ms),
    }
}

impl Departures {
    /// Goes on from what an earlier owner has stored of the same move, if anything.
    pub fn new(stored: Option<&Progress>, now: i64, options: &Options) -> Self {
        let quiet_since = stored.map_or(now, |it| it.quiet_since.min(now));
        let quiet = stored.map_or(0, |it| quiet_ms(it.stage, options));
        Self {
            quiet_since,
            read: Milestone::default(),
            finished: Milestone {
                next: None,
                passed_at: quiet_since + quiet,
            },
        }
    }

    pub fn read_to(&mut self, position: i64, latest: Option<End>) {
        self.read.advance(position, latest);
    }

    /// When the record that is read next was written. Its own timestamp is too early if it was long on its way,
    /// or if it is the time of an event.
    pub fn written_at(&self, timestamp: i64, now: i64) -> i64 {
        timestamp.min(now).max(self.read.passed_at)
    }

    /// The stage, given that no leaving record below `finished` is unfinished.
    pub fn stage(&mut self, finished: i64, latest: Option<End>, options: &Options) -> Stage {
        self.finished.advance(finished, latest);
        let quiet = self.finished.passed_at - self.quiet_since;
        let mut stages = [Stage::Settled, Stage::Quiet].into_iter();
        (stages.find(|&stage| quiet >= quiet_ms(stage, options))).unwrap_or(Stage::Busy)
    }
}
