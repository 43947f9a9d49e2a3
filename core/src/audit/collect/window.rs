//! Which records an audit is about.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::audit::span::Span;
use crate::audit::{Error, Record};

/// Where an audit starts in each partition.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Start {
    /// At the first record.
    #[default]
    Beginning,
    /// At the first record stamped at or after this time. Every record from there on counts,
    /// whatever its own stamp, because a backfill carries old times.
    Time(i64),
    /// At these offsets. A partition without one starts at its first record.
    Offsets(BTreeMap<i32, i64>),
}

pub enum Zone {
    Before,
    Inside,
    After,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Window {
    start: Start,
    until: Option<i64>,
    partitions: BTreeMap<i32, Edge>,
    /// Records that were left out for their stamps, came after later ones, and have no offsets.
    unordered: u64,
}

/// The offsets on each side of a starting time.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct Edge {
    is_passed: bool,
    before: Span,
    inside: Span,
}

impl Window {
    pub fn new(start: Start, until: Option<i64>) -> Self {
        Self {
            start,
            until,
            partitions: BTreeMap::new(),
            unordered: 0,
        }
    }

    pub fn zone(&mut self, record: &Record<'_>) -> Result<Zone, Error> {
        let has_started = match &self.start {
            Start::Beginning => true,
            &Start::Time(since) => self.is_past(since, record)?,
            Start::Offsets(starts) => {
                let offset = record.offset.ok_or(Error::MissingOffset)?;
                starts.get(&record.partition).is_none_or(|&it| offset >= it)
            }
        };
        Ok(match self.until {
            _ if !has_started => Zone::Before,
            Some(until) if record.time().ok_or(Error::MissingTimestamp)? > until => Zone::After,
            _ => Zone::Inside,
        })
    }

    /// Whether records were left out that lie past the start, or may. That takes a source which
    /// is not in the order of the log.
    pub fn missed_records(&self) -> bool {
        let overlaps = |edge: &Edge| {
            (edge.inside.first().zip(edge.before.last())).is_some_and(|(start, out)| out > start)
        };
        self.unordered > 0 || self.partitions.values().any(overlaps)
    }

    pub fn merge(&mut self, other: Self) {
        self.unordered += other.unordered;
        for (partition, theirs) in other.partitions {
            let ours = self.partitions.entry(partition).or_default();
            ours.is_passed |= theirs.is_passed;
            ours.before.cover(theirs.before);
            ours.inside.cover(theirs.inside);
        }
    }

    fn is_past(&mut self, since: i64, record: &Record<'_>) -> Result<bool, Error> {
        let edge = self.partitions.entry(record.partition).or_default();
        let offset = Span::of(record.offset);
        let follows_start = Span::of(edge.inside.first()).ends_before(offset);
        let is_past = follows_start || record.time().ok_or(Error::MissingTimestamp)? >= since;
        if is_past {
            edge.is_passed = true;
            edge.inside.cover(offset);
        } else {
            edge.before.cover(offset);
            self.unordered += u64::from(edge.is_passed && record.offset.is_none());
        }
        Ok(is_past)
    }
}
