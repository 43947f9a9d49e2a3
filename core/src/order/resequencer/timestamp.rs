//! Ordering by timestamp: a record waits until every source has been read past it by the allowed disorder.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Held, OutputKind, Stage};
use crate::order::UNKNOWN;

pub(super) struct ByTimestamp {
    /// By stamp, and by arrival among equal stamps. Every stamp here is later than `released`.
    held: BinaryHeap<Reverse<(i64, u64, Held)>>,
    arrivals: u64,
    released: i64,
    /// What had been released before a restart. Only the records that were waiting then may come below it.
    floor: i64,
}

impl ByTimestamp {
    pub fn new(floor: i64) -> Self {
        Self {
            held: BinaryHeap::new(),
            arrivals: 0,
            released: UNKNOWN,
            floor,
        }
    }

    pub fn released(&self) -> i64 {
        self.released.max(self.floor)
    }

    pub fn push(&mut self, stage: &mut Stage, record: Held, was_waiting: bool) {
        if record.stamp > stage.now + stage.options.max_future_ms {
            stage.tally.counts.future += 1;
            return stage.emit(OutputKind::Late, record.id);
        }
        measure(stage, &record);
        advance(stage, &record);
        if record.stamp < self.released || (record.stamp < self.floor && !was_waiting) {
            stage.emit(OutputKind::Late, record.id);
        } else if record.stamp == self.released {
            stage.emit(OutputKind::InOrder, record.id);
        } else {
            // Silence says nothing about stamps that the clock has not reached.
            let record = Held {
                since: record.since.max(record.stamp),
                ..record
            };
            stage.hold(&record);
            self.arrivals += 1;
            self.held
                .push(Reverse((record.stamp, self.arrivals, record)));
        }
    }

    pub fn front(&self) -> Option<Held> {
        self.held.peek().map(|Reverse((_, _, held))| *held)
    }

    /// Releases every record with the lowest stamp, so that one stamp tells released from held.
    pub fn release_front(&mut self, stage: &mut Stage) {
        self.released = self.front().map_or(self.released, |front| front.stamp);
        while let Some(front) = self.front().filter(|front| front.stamp == self.released) {
            self.held.pop();
            stage.unhold(&front);
            stage.emit(OutputKind::InOrder, front.id);
        }
    }

    pub fn held(&self) -> impl Iterator<Item = &Held> {
        self.held.iter().map(|Reverse((_, _, held))| held)
    }
}

/// Counts the allowance that this record needed. A source with a backlog is waited for however far behind
/// the others it is, so they count only if it was idle.
fn measure(stage: &mut Stage, record: &Held) {
    let own = &stage.sources[record.source];
    let furthest = stage
        .sources
        .iter()
        .map(|source| source.reach)
        .fold(own.reach, i64::max);
    stage.tally.counts.out_of_order += u64::from(record.stamp < furthest);
    stage
        .tally
        .observe(if own.quiet { furthest } else { own.reach } - record.stamp);
}

/// Moves a source's reach. In a backlog a wild stamp is not ahead of the clock, so a leap counts only when
/// the next record bears it out, and is taken back when one contradicts it.
fn advance(stage: &mut Stage, record: &Held) {
    let leap = stage.options.max_future_ms + stage.options.max_disorder_ms;
    let stamp = record.stamp;
    let source = &mut stage.sources[record.source];
    source.reach = if source.reach >= 0 && stamp > source.reach + leap {
        source.reach.max(stamp.min(source.last_stamp))
    } else if stamp < source.reach - leap {
        stamp
    } else {
        source.reach.max(stamp)
    };
    source.last_stamp = stamp;
}
