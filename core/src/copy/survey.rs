//! Goes through a copy without writing: to refuse it early, and for a dry run.

use super::align::Spot;
use super::carry::Carry;
use super::doubts::Doubter;
use super::{Carried, Doubts, Limits, Outline, Progress, Unfit};

/// Records share a batch's header. A few of its bytes stay, for a later record's longer deltas.
const UNSHARED_BYTES: usize = 56;

/// What a copy would do.
#[derive(Clone, Debug)]
pub struct Forecast {
    /// How many records each destination partition would hold.
    pub records: Vec<u64>,
    /// How many of all these are not copied yet.
    pub pending: u64,
    /// How many would change their partition's number.
    pub moved: u64,
    pub doubts: Doubts,
    /// Their offsets leave out the markers that end each transaction.
    pub groups: Vec<Carried>,
}

pub struct Survey<'a> {
    destination: &'a Limits,
    progress: Progress,
    records: Vec<u64>,
    bytes: Vec<u64>,
    pending: u64,
    moved: u64,
    doubter: Doubter,
    groups: Vec<Carry>,
}

impl<'a> Survey<'a> {
    /// `groups` has each group's offsets in the source.
    pub fn new(progress: &Progress, destination: &'a Limits, groups: &[Vec<i64>]) -> Self {
        let partitions = progress.ends.len();
        let carry = |committed: &Vec<i64>| Carry::new(committed.clone(), partitions);
        Self {
            destination,
            progress: progress.clone(),
            records: vec![0; partitions],
            bytes: vec![0; partitions],
            pending: 0,
            moved: 0,
            doubter: Doubter::default(),
            groups: groups.iter().map(carry).collect(),
        }
    }

    /// Takes the source's records in the order of the merge.
    pub fn add(&mut self, record: &Outline, now: i64) -> Result<(), Unfit> {
        let target = record.target;
        let position = self.progress.positions.get(record.partition);
        if position.is_none_or(|&it| record.offset >= it) {
            (self.destination).admit(record, self.progress.newest(target), now)?;
            self.progress.add(record);
            self.pending += 1;
            self.bytes[target] += (record.size - UNSHARED_BYTES) as u64;
            self.destination.hold(target, self.bytes[target])?;
        }
        let spot = spot_after(self.records[target]);
        self.groups.iter_mut().for_each(|it| it.add(record, spot));
        self.records[target] += 1;
        self.moved += u64::from(record.partition != target);
        self.doubter.add(record);
        Ok(())
    }

    pub fn finish(self) -> Forecast {
        let ends = Vec::from_iter(self.records.iter().copied().map(spot_after));
        Forecast {
            records: self.records,
            pending: self.pending,
            moved: self.moved,
            doubts: self.doubter.doubts,
            groups: Vec::from_iter(self.groups.into_iter().map(|it| it.finish(&ends, 0))),
        }
    }
}

fn spot_after(index: u64) -> Spot {
    Spot {
        offset: index as i64,
        index,
    }
}
