//! Where a consumer group goes on in the destination: in each partition, at the first record that
//! it had not consumed. That repeats some records, and skips none.

use super::Outline;
use super::align::Spot;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Carried {
    /// For each destination partition.
    pub offsets: Vec<i64>,
    /// Records from there on that the group has not consumed.
    pub unread: u64,
    /// Records from there on that it has.
    pub repeats: u64,
    /// Records that it has not consumed, and that the destination has already deleted.
    pub deleted: u64,
}

pub(super) struct Carry {
    /// For each source partition. Past the end of this, the group has consumed nothing.
    committed: Vec<i64>,
    /// For each destination partition.
    firsts: Vec<Option<Spot>>,
    unread: u64,
}

impl Carry {
    pub fn new(committed: Vec<i64>, partitions: usize) -> Self {
        Self {
            committed,
            firsts: vec![None; partitions],
            unread: 0,
        }
    }

    pub fn has_consumed(&self, partition: usize, offset: i64) -> bool {
        offset < self.committed.get(partition).copied().unwrap_or(0)
    }

    pub fn add(&mut self, record: &Outline, copy: Spot) {
        if !self.has_consumed(record.partition, record.offset) {
            self.unread += 1;
            self.start_by(record.target, copy);
        }
    }

    pub fn start_by(&mut self, partition: usize, spot: Spot) {
        let first = &mut self.firsts[partition];
        *first = Some(first.map_or(spot, |it| it.min(spot)));
    }

    /// `ends` are the spots after each destination partition's last record.
    pub fn finish(self, ends: &[Spot], deleted: u64) -> Carried {
        let starts =
            (self.firsts.iter().zip(ends)).map(|(first, &end)| (first.unwrap_or(end), end));
        let ahead = starts.clone().map(|(start, end)| end.index - start.index);
        Carried {
            offsets: starts.map(|(start, _)| start.offset).collect(),
            unread: self.unread,
            repeats: ahead.sum::<u64>() - self.unread,
            deleted,
        }
    }
}
