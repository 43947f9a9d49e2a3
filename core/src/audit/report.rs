//! What an audit finds.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use super::{Expectation, HotKey, SplitKeys};
use crate::{Client, ClientKind, PartitionCount, Scheme};

/// The answer in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    /// One writer explains every keyed record.
    Consistent,
    /// There are several writers.
    Mixed,
    /// There is at most one writer, and some records fit none.
    Unexplained,
    /// There is too little evidence.
    Inconclusive,
}

/// An audit's findings. Times are milliseconds since the epoch.
#[derive(Debug)]
#[non_exhaustive]
pub struct Report {
    /// The answer in one word.
    pub verdict: Verdict,
    /// The count that was given, or else inferred.
    pub partitions: PartitionCount,
    /// Whether the read stopped early.
    pub partial: bool,
    /// One key in this many was kept. Above 1, every figure that needs the keys is an estimate.
    pub one_key_in: u64,
    /// Records by partition.
    pub load: Vec<u64>,
    /// All records, but for those before [`Options::since`](super::Options::since).
    pub records: u64,
    /// The records before that time.
    pub earlier_records: u64,
    /// The records that the verdict rests on.
    pub keyed_records: u64,
    /// Records with no key.
    pub null_records: u64,
    /// Records whose key was lost, or was doubtful and fits no writer.
    pub damaged_records: u64,
    /// Records with an empty key.
    pub empty_keys: EmptyKeys,
    /// Distinct keys.
    pub keys: u64,
    /// The writers, the largest first.
    pub writers: Vec<Writer>,
    /// The records that fit no writer.
    pub unexplained: Attribution,
    /// Where the verdict is consistent: a second writer with this share of the keys would have
    /// shown, 19 times in 20.
    pub detection_limit: Option<f64>,
    /// How many keys have records in several partitions.
    pub split_keys: u64,
    /// How many of them have a tombstone that missed its value.
    pub missed_tombstones: u64,
    /// The split keys themselves.
    pub splits: SplitKeys,
    /// The keys with the most records, the busiest first.
    pub hot_keys: Vec<HotKey>,
    /// The writers' shares over time, in equal periods.
    pub timeline: Vec<Period>,
    /// The writers' shares for each label, the commonest first.
    pub by_label: Vec<LabelShares>,
    /// What a switch to `murmur2` does, unless every keyed record is from `murmur2` already.
    pub fix: Option<Fix>,
    /// The result of [`Options::expect`](super::Options::expect).
    pub expectation: Option<Expectation>,
}

/// A scheme and a partition count that together explain a share of the topic.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Writer {
    /// Every scheme that the data cannot tell apart, the most widely used first. Never empty.
    pub schemes: Vec<Scheme>,
    /// The count that it divides by.
    pub partitions: PartitionCount,
    /// Keys with records that it explains and no other writer does.
    pub keys: u64,
    /// The odds against its matches being chance, as a power of ten.
    pub log10_odds: f64,
    /// Its records.
    pub attribution: Attribution,
}

/// The evidence for a writer, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Strength {
    /// The topic has one partition, where every scheme agrees.
    None,
    /// At least 10,000 to 1 against chance.
    Moderate,
    /// At least a billion to 1 against chance.
    Strong,
}

impl Writer {
    /// The evidence in a word.
    pub fn strength(&self) -> Strength {
        match self.log10_odds {
            9.0.. => Strength::Strong,
            ..=0.0 => Strength::None,
            _ => Strength::Moderate,
        }
    }

    /// The libraries and tools that default to one of its schemes.
    pub fn clients(&self) -> impl Iterator<Item = &'static Client> {
        self.schemes.iter().flat_map(|&scheme| {
            let defaults_to_it = move |client: &&Client| {
                client.kind != ClientKind::Mode && client.rule.scheme() == Some(scheme)
            };
            Client::ALL.iter().filter(defaults_to_it)
        })
    }
}

/// The part of the topic that comes from one writer, or from none.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Attribution {
    /// The estimated fraction of the keyed records.
    pub share: f64,
    /// The records that nothing else explains. The times and offsets are theirs.
    pub records: u64,
    /// The first and last timestamp.
    pub times: Option<RangeInclusive<i64>>,
    /// The first and last offset, by partition.
    pub offsets: BTreeMap<i32, RangeInclusive<i64>>,
    /// The partition that holds all of them, if one does.
    pub only_partition: Option<i32>,
}

/// Records whose key is empty, which some clients hash and others spread.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct EmptyKeys {
    /// How many there are.
    pub records: u64,
    /// Whether they count as having no key, because a likely client spreads them.
    pub unkeyed: bool,
}

/// How some records divide among the writers. The fractions add up to 1.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Shares {
    /// In the order of [`Report::writers`].
    pub writers: Vec<f64>,
    /// The rest.
    pub unexplained: f64,
}

/// The keyed records of a stretch of time, estimated from a sample in all but small topics.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Period {
    /// Its first and last millisecond.
    pub times: RangeInclusive<i64>,
    /// How many there are.
    pub records: u64,
    /// Who wrote them.
    pub shares: Shares,
}

/// The keyed records with one label.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct LabelShares {
    /// The label. It is `None` for records without one, and for the overflow.
    pub label: Option<Vec<u8>>,
    /// These records have labels past the first 1,000, or longer than 1,024 bytes.
    pub overflow: bool,
    /// How many there are.
    pub records: u64,
    /// Who wrote them.
    pub shares: Shares,
}

/// The side effects of moving every producer to `murmur2`.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Fix {
    /// The fraction of keys that some producer will send to another partition than it has so far.
    pub moved_key_share: f64,
    /// The partition that will get every empty key, where they are spread now.
    pub empty_keys_pile_on: Option<i32>,
}
