//! Ordering by timestamp: a record waits until every source has been read past it by the allowed disorder.

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use super::{Held, OutputKind, Stage};
use crate::order::UNKNOWN;
use crate::order::checkpoint::Standing;

pub(super) struct ByTimestamp {
    /// By stamp, and by arrival among equal stamps, each with whether it is late. Every stamp here is later
    /// than `released`.
    held: BinaryHeap<Reverse<(i64, u64, Held, bool)>>,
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

    /// Whether a record missed its turn before a restart. It still waits for those that are repeated.
    pub fn missed_its_turn(&self, stamp: i64, standing: Standing) -> bool {
        standing == Standing::Late || (standing == Standing::New && stamp < self.floor)
    }

    pub fn push(&mut self, stage: &mut Stage, record: Held, standing: Standing) {
        if record.stamp > stage.now + stage.options.max_future_ms {
            stage.tally.counts.future += 1;
            return stage.emit(OutputKind::Late, record.id);
        }
        measure(stage, &record);
        advance(stage, &record);
        let late = record.stamp < self.released || self.missed_its_turn(record.stamp, standing);
        if record.stamp <= self.released {
            stage.emit(output_kind(late), record.id);
        } else {
            // Silence says nothing about stamps that the clock has not reached.
            let record = Held {
                since: record.since.max(record.stamp),
                ..record
            };
            stage.hold(&record);
            self.arrivals += 1;
            self.held
                .push(Reverse((record.stamp, self.arrivals, record, late)));
        }
    }

    pub fn front(&self) -> Option<Held> {
        self.held.peek().map(|Reverse((_, _, held, _))| *held)
    }

    /// Releases every record with the lowest stamp, so that one stamp tells released from held.
    pub fn release_front(&mut self, stage: &mut Stage) {
        self.released = self.front().map_or(self.released, |front| front.stamp);
        while let Some(&Reverse((stamp, _, front, late))) = self.held.peek()
            && stamp == self.released
        {
            self.held.pop();
            stage.unhold(&front);
            stage.emit(output_kind(late), front.id);
        }
    }

    pub fn held(&self) -> impl Iterator<Item = &Held> {
        self.held.iter().map(|Reverse((_, _, held, _))| held)
    }
}

fn output_kind(late: bool) -> OutputKind {
    match late {
        true => OutputKind::Late,
        false => OutputKind::InOrder,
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
