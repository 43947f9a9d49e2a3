//! How far a copy is. It is stored as a consumer group's offsets, in the same transaction as the
//! records, so it always describes exactly what the destination holds.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Limits, Outline};

const VERSION: u32 = 1;

/// One partition's entry in a consumer group.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Commit {
    pub partition: usize,
    pub offset: i64,
    pub metadata: Vec<u8>,
}

/// What a copy was started with.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Origin {
    pub source: String,
    pub source_id: Option<String>,
    pub destination_id: Option<String>,
    /// The name that the user gave.
    pub scheme: String,
    /// The id of that name's rule.
    pub rule: i32,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Progress {
    pub origin: Origin,
    /// For each source partition, the offset before which every record is copied.
    pub positions: Vec<i64>,
    /// For each destination partition, the offset after which the copy has committed nothing.
    pub ends: Vec<i64>,
    pub(super) parts: Vec<Part>,
    pub(super) totals: Totals,
}

/// What was written to one partition.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Part {
    /// Where its log started when the copy began.
    pub start: i64,
    pub records: u64,
    /// A hash of the records, in order.
    pub chain: u64,
    pub newest: Option<i64>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Totals {
    /// A hash of all records, in any order.
    pub sum: u64,
    pub aborted: u64,
    /// The copy has every record that the source held at this time, or it began then.
    pub caught_up_at: i64,
    pub may_lack_tombstones: bool,
}

#[derive(Serialize, Deserialize)]
struct Metadata {
    kpart_copy: u32,
    #[serde(skip_serializing_if = "Option::is_none")]
    part: Option<Part>,
    /// Only the destination's first partition has it.
    #[serde(skip_serializing_if = "Option::is_none")]
    whole: Option<Whole>,
}

#[derive(Serialize, Deserialize)]
struct Whole {
    origin: Origin,
    source_partitions: usize,
    partitions: usize,
    totals: Totals,
}

#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum Unreadable {
    #[error("it has format version {0}, which only a later kpart reads")]
    Later(u32),
    #[error("something other than kpart has committed offsets to it")]
    Foreign,
    #[error("some of its offsets are gone, as happens when a topic is deleted")]
    Incomplete,
}

impl Part {
    pub fn add(&mut self, record: &Outline) {
        self.records += 1;
        self.chain = xxh3_64_with_seed(&record.print.to_le_bytes(), self.chain);
        self.newest = self.newest.max(Some(record.timestamp));
    }
}

impl Progress {
    /// A copy that has not begun, given where both topics' partitions start.
    pub fn new(origin: Origin, source: Vec<i64>, destination: Vec<i64>, now: i64) -> Self {
        let part = |&start| Part {
            start,
            ..Part::default()
        };
        Self {
            origin,
            positions: source,
            parts: destination.iter().map(part).collect(),
            ends: destination,
            totals: Totals {
                caught_up_at: now,
                ..Totals::default()
            },
        }
    }

    pub fn records(&self) -> u64 {
        self.parts.iter().map(|part| part.records).sum()
    }

    /// The latest timestamp that was written to a partition.
    pub fn newest(&self, partition: usize) -> Option<i64> {
        self.parts[partition].newest
    }

    /// Records that interrupted transactions have left in the destination.
    pub fn aborted(&self) -> u64 {
        self.totals.aborted
    }

    pub fn add_aborted(&mut self, records: u64) {
        self.totals.aborted += records;
    }

    pub fn add(&mut self, record: &Outline) {
        self.parts[record.target].add(record);
        self.totals.sum = self.totals.sum.wrapping_add(record.print);
    }

    /// Moves on in the source, past offsets that held `records`.
    ///
    /// Kafka removes a tombstone some time after the value that it deletes. A copy that is further
    /// behind than that may have read the value, and find only a hole where the tombstone was.
    pub fn advance(&mut self, positions: Vec<i64>, records: u64, source: &Limits, now: i64) {
        let offsets = positions.iter().sum::<i64>() - self.positions.iter().sum::<i64>();
        let is_late = source.outlasts_tombstones(now - self.totals.caught_up_at);
        self.totals.may_lack_tombstones |= is_late && offsets > records as i64;
        self.positions = positions;
    }

    pub fn catch_up(&mut self, time: i64) {
        self.totals.caught_up_at = time;
    }

    /// The entries for the source's partitions, and those for the destination's.
    pub fn to_commits(&self) -> [Vec<Commit>; 2] {
        let commit = |partition, offset, part, whole| Commit {
            partition,
            offset,
            metadata: serde_json::to_vec(&Metadata {
                kpart_copy: VERSION,
                part,
                whole,
            })
            .expect("plain fields are always JSON"),
        };
        let whole = || Whole {
            origin: self.origin.clone(),
            source_partitions: self.positions.len(),
            partitions: self.parts.len(),
            totals: self.totals,
        };
        let positions = self.positions.iter().enumerate();
        let parts = self.parts.iter().zip(&self.ends).enumerate();
        let of_part = |(at, (&part, &end))| commit(at, end, Some(part), (at == 0).then(whole));
        [
            Vec::from_iter(positions.map(|(at, &offset)| commit(at, offset, None, None))),
            Vec::from_iter(parts.map(of_part)),
        ]
    }

    /// `commits_of` gives the group's entries for a topic, in order of partition.
    pub fn from_commits<'a>(
        destination: &str,
        commits_of: impl Fn(&str) -> &'a [Commit],
    ) -> Result<Option<Self>, Unreadable> {
        let commits = commits_of(destination);
        let Some(first) = commits.first() else {
            return Ok(None);
        };
        let whole = metadata(first)?.whole.ok_or(Unreadable::Incomplete)?;
        let commits = complete(commits, whole.partitions)?;
        let positions = complete(commits_of(&whole.origin.source), whole.source_partitions)?;
        let part = |commit| metadata(commit)?.part.ok_or(Unreadable::Foreign);
        let position = |commit| metadata(commit).map(|_| commit.offset);
        Ok(Some(Self {
            positions: positions.iter().map(position).collect::<Result<_, _>>()?,
            ends: commits.iter().map(|commit| commit.offset).collect(),
            parts: commits.iter().map(part).collect::<Result<_, _>>()?,
            origin: whole.origin,
            totals: whole.totals,
        }))
    }
}

fn complete(commits: &[Commit], count: usize) -> Result<&[Commit], Unreadable> {
    let is_whole = |it: &&[Commit]| it.iter().map(|it| it.partition).eq(0..count);
    (commits.get(..count).filter(is_whole)).ok_or(Unreadable::Incomplete)
}

fn metadata(commit: &Commit) -> Result<Metadata, Unreadable> {
    #[derive(Deserialize)]
    struct Versioned {
        kpart_copy: u32,
    }
    match serde_json::from_slice(&commit.metadata) {
        Ok(Versioned { kpart_copy }) if kpart_copy > VERSION => Err(Unreadable::Later(kpart_copy)),
        _ => serde_json::from_slice(&commit.metadata).map_err(|_| Unreadable::Foreign),
    }
}
