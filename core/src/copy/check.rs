//! Reads a copy and its source again, and judges the one by the other.
//!
//! Either topic may have deleted records since, by compaction or retention. The stored progress
//! says what was written, so each side can also be held to that on its own.

use super::align::{Pairing, Side, Spot, align};
use super::carry::Carry;
use super::doubts::Doubter;
use super::progress::Part;
use super::{Carried, Doubts, Limits, Outline, Progress};
use crate::words::{counted, number};

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// Both topics hold exactly the records that were written.
    Exact,
    /// They do, but for records that compaction or retention has deleted since.
    Thinned,
    /// With the reason, as a sentence.
    Unproven(String),
    /// With the fault, as a sentence.
    Failed(String),
}

#[derive(Clone, Debug)]
pub struct Checked {
    pub verdict: Verdict,
    /// Records that both topics hold.
    pub matched: u64,
    pub only_in_source: u64,
    pub only_in_destination: u64,
    pub doubts: Doubts,
    pub groups: Vec<Carried>,
}

/// A topic's settings, and the offsets that each partition had after it was read.
pub struct Log<'a> {
    pub limits: &'a Limits,
    pub starts: &'a [i64],
    /// Where the read ended.
    pub ends: &'a [i64],
}

pub struct Check<'a> {
    progress: &'a Progress,
    read: Read,
    pairs: Pairs,
    may_have_missed_pairs: bool,
}

/// What each topic holds by itself.
struct Read {
    source_records: u64,
    source_sum: u64,
    parts: Vec<Part>,
    /// The first record of the destination that the copy cannot have put there.
    intruder: Option<Outline>,
}

struct Pairs {
    compacts: bool,
    matched: u64,
    only_in_source: u64,
    only_in_destination: u64,
    values_only_in_destination: u64,
    /// For each destination partition.
    gaps: Vec<Gap>,
    doubter: Doubter,
    groups: Vec<Carry>,
}

/// How one destination partition differs from the source.
#[derive(Clone)]
struct Gap {
    /// Source records that it lacks, and that only retention could account for.
    absent: u64,
    newest_absent: Option<Outline>,
    /// For each group, how many of those it has not consumed.
    absent_unread: Vec<u64>,
    /// For each group, whether it has not consumed some record that this partition lacks.
    lacks_unread: Vec<bool>,
    first_extra: Option<Spot>,
}

impl<'a> Check<'a> {
    /// `read` gives a partition's next record: of the source up to the progress's positions, and of
    /// the destination up to its end. `groups` has each group's offsets in the source.
    pub fn read<E>(
        progress: &'a Progress,
        destination: &Limits,
        groups: &[Vec<i64>],
        mut read: impl FnMut(Side, usize) -> Result<Option<Outline>, E>,
    ) -> Result<Self, E> {
        let partitions = progress.parts.len();
        let mut seen = Read {
            source_records: 0,
            source_sum: 0,
            parts: vec![Part::default(); partitions],
            intruder: None,
        };
        let mut pairs = Pairs::new(destination.compacts, partitions, groups);
        let tally = |side, partition| {
            let record = read(side, partition)?;
            Ok(record.inspect(|it| seen.add(side, it, progress)))
        };
        let counts = [progress.positions.len(), partitions];
        let overflowed = align(counts, tally, |pairing| pairs.add(pairing))?;
        Ok(Self {
            progress,
            may_have_missed_pairs: overflowed
                && pairs.only_in_source.min(pairs.only_in_destination) > 0,
            read: seen,
            pairs,
        })
    }

    pub fn finish(mut self, source: &Log<'_>, destination: &Log<'_>, now: i64) -> Checked {
        let verdict = self.judge(source, destination, now);
        let groups = std::mem::take(&mut self.pairs.groups)
            .into_iter()
            .enumerate();
        let groups = groups.map(|(group, carry)| self.carry(group, carry, source, destination));
        Checked {
            verdict,
            groups: groups.collect(),
            matched: self.pairs.matched,
            only_in_source: self.pairs.only_in_source,
            only_in_destination: self.pairs.only_in_destination,
            doubts: self.pairs.doubter.doubts,
        }
    }

    fn judge(&self, source: &Log<'_>, destination: &Log<'_>, now: i64) -> Verdict {
        let (pairs, written) = (&self.pairs, self.progress.records());
        if let Some(fault) = self
            .destination_fault(destination)
            .or(self.source_fault(source))
        {
            return Verdict::Failed(fault);
        }
        let held: u64 = self.read.parts.iter().map(|part| part.records).sum();
        if held == written && self.read.source_records == written {
            return Verdict::Exact;
        }
        if let Some(loss) = self.early_deletion(destination, now) {
            // Compaction can empty the front of a log too.
            return match destination.limits.compacts || self.may_have_missed_pairs {
                true => Verdict::Unproven(loss),
                false => Verdict::Failed(loss),
            };
        }
        let distinct = pairs.matched + pairs.only_in_source + pairs.only_in_destination;
        if distinct > written && self.may_have_missed_pairs {
            let reason = "The topics have deleted so many different records since they were \
                copied that the rest could not be paired.";
            return Verdict::Unproven(reason.to_owned());
        }
        if distinct > written {
            return Verdict::Failed(format!(
                "The two topics hold {} between them, and the copy wrote only {}.",
                counted(distinct, "different record"),
                number(written)
            ));
        }
        if self.progress.totals.may_lack_tombstones && pairs.values_only_in_destination > 0 {
            return Verdict::Unproven(format!(
                "The copy was further behind than the source's delete.retention.ms, and the source \
                 has since dropped {} that it copied. If tombstones deleted those and expired \
                 unread, the destination still has their keys.",
                counted(pairs.values_only_in_destination, "value")
            ));
        }
        Verdict::Thinned
    }

    fn destination_fault(&self, destination: &Log<'_>) -> Option<String> {
        if let Some(Outline {
            partition, offset, ..
        }) = self.read.intruder
        {
            return Some(format!(
                "The record at offset {offset} of the destination's partition {partition} does \
                 not belong there."
            ));
        }
        let mut parts = self.read.parts.iter().zip(&self.progress.parts).enumerate();
        parts.find_map(|(at, (held, written))| {
            let may_shrink = destination.limits.compacts || self.was_trimmed(at, destination);
            let is_right = (held.records, held.chain) == (written.records, written.chain)
                || (held.records < written.records && may_shrink);
            (!is_right).then(|| {
                format!(
                    "The destination's partition {at} holds {}, which are not the {} that were \
                     written to it, in their order.",
                    counted(held.records, "record"),
                    number(written.records)
                )
            })
        })
    }

    fn source_fault(&self, source: &Log<'_>) -> Option<String> {
        let (held, written) = (self.read.source_records, self.progress.records());
        let may_shrink = source.limits.compacts || source.starts.iter().any(|&it| it > 0);
        let is_right = (held, self.read.source_sum) == (written, self.progress.totals.sum)
            || (held < written && may_shrink);
        (!is_right).then(|| {
            format!(
                "The source holds {} up to where it was copied, which are not the {} that were \
                 written.",
                counted(held, "record"),
                number(written)
            )
        })
    }

    fn early_deletion(&self, destination: &Log<'_>, now: i64) -> Option<String> {
        self.pairs.gaps.iter().enumerate().find_map(|(at, gap)| {
            let newest = gap.newest_absent?;
            let is_explained = match self.was_trimmed(at, destination) {
                true => destination.limits.has_expired(newest.timestamp, now),
                false => destination.limits.compacts,
            };
            (!is_explained).then(|| {
                format!(
                    "The destination's partition {at} lacks {} of the source, such as the one at \
                     offset {} of partition {}.",
                    counted(gap.absent, "record"),
                    newest.offset,
                    newest.partition
                )
            })
        })
    }

    fn was_trimmed(&self, partition: usize, destination: &Log<'_>) -> bool {
        destination.limits.deletes
            && destination.starts[partition] > self.progress.parts[partition].start
    }

    fn carry(&self, group: usize, mut carry: Carry, source: &Log<'_>, to: &Log<'_>) -> Carried {
        // Records that only the destination has may then be ones that the group never got.
        let mut starts = source.starts.iter().enumerate();
        let is_overtaken = starts.any(|(at, &start)| !carry.has_consumed(at, start - 1));
        let mut deleted = 0;
        for (at, gap) in self.pairs.gaps.iter().enumerate() {
            let may_be_unread =
                is_overtaken || (self.may_have_missed_pairs && gap.lacks_unread[group]);
            if let Some(extra) = gap.first_extra.filter(|_| may_be_unread) {
                carry.start_by(at, extra);
            }
            if self.was_trimmed(at, to) {
                deleted += gap.absent_unread[group];
            }
        }
        let end = |(&offset, part): (&i64, &Part)| Spot {
            offset,
            index: part.records,
        };
        let ends = Vec::from_iter(to.ends.iter().zip(&self.read.parts).map(end));
        carry.finish(&ends, deleted)
    }
}

impl Read {
    fn add(&mut self, side: Side, record: &Outline, progress: &Progress) {
        let at = record.partition;
        match side {
            Side::Source => {
                self.source_records += 1;
                self.source_sum = self.source_sum.wrapping_add(record.print);
            }
            Side::Destination => {
                self.parts[at].add(record);
                if record.target != at || record.offset >= progress.ends[at] {
                    self.intruder.get_or_insert(*record);
                }
            }
        }
    }
}

impl Pairs {
    fn new(compacts: bool, partitions: usize, groups: &[Vec<i64>]) -> Self {
        let gap = Gap {
            absent: 0,
            newest_absent: None,
            absent_unread: vec![0; groups.len()],
            lacks_unread: vec![false; groups.len()],
            first_extra: None,
        };
        let carry = |committed: &Vec<i64>| Carry::new(committed.clone(), partitions);
        Self {
            compacts,
            matched: 0,
            only_in_source: 0,
            only_in_destination: 0,
            values_only_in_destination: 0,
            gaps: vec![gap; partitions],
            doubter: Doubter::default(),
            groups: groups.iter().map(carry).collect(),
        }
    }

    fn add(&mut self, pairing: Pairing) {
        match pairing {
            Pairing::Both(record, copy) => {
                self.matched += 1;
                self.doubter.add(&record);
                self.groups.iter_mut().for_each(|it| it.add(&record, copy));
            }
            Pairing::SourceOnly(record, near) => self.add_absent(record, near),
            Pairing::CopyOnly(copy, spot) => {
                self.only_in_destination += 1;
                self.values_only_in_destination += u64::from(!copy.is_tombstone);
                let first = &mut self.gaps[copy.partition].first_extra;
                *first = Some(first.map_or(spot, |it| it.min(spot)));
            }
        }
    }

    fn add_absent(&mut self, record: Outline, near: Option<Spot>) {
        self.only_in_source += 1;
        let gap = &mut self.gaps[record.target];
        let needs_retention = !self.compacts || near.is_none_or(|it| it.index == 0);
        if needs_retention {
            gap.absent += 1;
            let both = gap.newest_absent.into_iter().chain([record]);
            gap.newest_absent = both.max_by_key(|it| it.timestamp);
        }
        for (group, carry) in self.groups.iter_mut().enumerate() {
            if !carry.has_consumed(record.partition, record.offset) {
                gap.lacks_unread[group] = true;
                gap.absent_unread[group] += u64::from(needs_retention);
                near.inspect(|&it| carry.start_by(record.target, it));
            }
        }
    }
}
