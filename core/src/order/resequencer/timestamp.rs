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

    /// Whether a record is late because later ones were released before a restart. It still waits behind
    /// the earlier records that are replayed.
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
            // A source's silence proves nothing about future timestamps, so the wait starts no earlier than
            // the timestamp.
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

    /// Releases every record with the lowest stamp, so that a single timestamp separates released records
    /// from held ones.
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

/// Records the `max_disorder_ms` that this record would have needed. A source with a backlog is always
/// waited for, so the record is compared with other sources only if its own was idle.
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

/// Updates the timestamp that a source has been read up to. In a backlog, a wrong timestamp may not be in
/// the future. So a large jump counts only when the next record confirms it, and is undone when one
/// contradicts it.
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
