//! What an audit finds. The serialized form is the command's JSON, whose fields are kept for good.

use std::collections::BTreeMap;
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};

use super::{Expectation, Finding, HotKey, Severity, SplitKeys, shown};
use crate::{Client, ClientKind, PartitionCount, Scheme};

/// Whether the writers explain where the keys' bytes are.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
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

/// An audit's result. Times are milliseconds since the epoch.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct Report {
    /// The answer about placement, in one word.
    pub verdict: Verdict,
    /// The named causes, worst first.
    pub findings: Vec<Finding>,
    /// All records in the window.
    pub records: u64,
    /// How many keys have records in several partitions.
    pub split_keys: u64,
    /// The writers, the largest first.
    pub writers: Vec<Writer>,
    /// The records that fit no writer.
    pub unexplained: Attribution,
    /// The count that was given, or else inferred.
    pub partitions: PartitionCount,
    /// Whether it was inferred.
    pub partitions_inferred: bool,
    /// Whether some of the window was not read.
    pub partial: bool,
    /// Whether the read is partial because the records did not come in the order of the log.
    #[serde(skip)]
    pub out_of_order: bool,
    /// The partitions that must have records, and of which the source has none. They make the read
    /// partial.
    #[serde(skip)]
    pub missing_partitions: Vec<i32>,
    /// Whether the keys were sampled, so that every figure that needs them is an estimate.
    pub estimated: bool,
    /// The sample has one key in this many.
    pub one_key_in: u64,
    /// Whether every keyed record was compared with the largest writer, sampled or not.
    pub every_record_checked: bool,
    /// Distinct keys.
    pub keys: u64,
    /// The records that the verdict rests on.
    pub keyed_records: u64,
    /// Records with no key.
    pub null_key_records: u64,
    /// Records with an empty key, which some clients hash and others spread.
    pub empty_key_records: u64,
    /// Whether those count as having no key, because a likely client spreads them.
    #[serde(skip)]
    pub empty_keys_unkeyed: bool,
    /// Records whose key was lost, or was ambiguous in the dump and fits no writer.
    pub damaged_records: u64,
    /// Records without the part that the declared routing hashes.
    pub unrouted_records: u64,
    /// Records that were left out for being stamped after the window.
    pub later_records: u64,
    /// What was read before the window, if anything was.
    pub earlier: Option<Earlier>,
    /// How many split keys have a tombstone that missed its value.
    pub missed_tombstones: u64,
    /// The split keys themselves.
    #[serde(rename = "worst_split_keys")]
    pub splits: SplitKeys,
    /// The keys with the most records, the busiest first.
    pub hot_keys: Vec<HotKey>,
    /// Records by partition.
    pub load: Vec<u64>,
    /// The writers' shares over time, in equal periods.
    pub timeline: Vec<Period>,
    /// The writers' shares for each value of the chosen header, the commonest first.
    #[serde(rename = "by_header")]
    pub by_label: Vec<LabelShares>,
    /// What a switch to `murmur2` does, unless every keyed record is from `murmur2` already.
    pub fix: Option<Fix>,
    /// The result of [`Options::expect`](super::Options::expect).
    #[serde(skip)]
    pub expectation: Option<Expectation>,
    /// Where the verdict is consistent: a second writer with this share of the keys would have
    /// shown, 19 times in 20.
    #[serde(skip)]
    pub detection_limit: Option<f64>,
}

impl Report {
    /// Whether any finding is a fault.
    pub fn has_fault(&self) -> bool {
        (self.findings.iter()).any(|it| it.severity == Severity::Fault)
    }

    /// Whether the topic needs someone's attention: it has a fault, or records that no one writer
    /// explains.
    pub fn is_troubled(&self) -> bool {
        self.has_fault() || matches!(self.verdict, Verdict::Mixed | Verdict::Unexplained)
    }

    /// Removes every key, and every header's value that was not asked for.
    pub fn redact(&mut self) {
        self.findings.iter_mut().for_each(Finding::redact);
        self.hot_keys.iter_mut().for_each(|hot| hot.key.redact());
        self.splits.redact();
    }
}

/// A scheme and a partition count that together explain a share of the topic.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Writer {
    /// Every scheme that the data cannot tell apart, the most widely used first. Never empty.
    pub schemes: Vec<Scheme>,
    /// The count that it divides by.
    pub partitions: PartitionCount,
    /// Its odds, in a word.
    pub evidence: Strength,
    /// The odds against its matches being chance, as a power of ten.
    pub log10_odds: f64,
    /// Keys with records that it explains and no other writer does.
    pub keys: u64,
    /// The libraries and tools that default to one of its schemes.
    #[serde(serialize_with = "clients_with_fixes")]
    pub clients: Vec<&'static Client>,
    /// Its records.
    #[serde(flatten)]
    pub attribution: Attribution,
}

pub(super) fn default_users(schemes: &[Scheme]) -> Vec<&'static Client> {
    let users = |&scheme: &Scheme| {
        let products = Client::ALL.iter().filter(|it| it.kind != ClientKind::Mode);
        products.filter(move |client| client.rule.scheme() == Some(scheme))
    };
    schemes.iter().flat_map(users).collect()
}

fn clients_with_fixes<S: Serializer>(clients: &[&Client], to: S) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Row {
        name: &'static str,
        fix: Option<String>,
    }
    to.collect_seq(clients.iter().map(|client| Row {
        name: client.name,
        fix: client.fix.advice(),
    }))
}

/// The evidence for a writer, in a word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Strength {
    /// The topic has one partition, where every scheme agrees.
    None,
    /// At least 10,000 to 1 against chance.
    Moderate,
    /// At least a billion to 1 against chance.
    Strong,
}

impl Strength {
    pub(super) fn of(log10_odds: f64) -> Self {
        match log10_odds {
            9.0.. => Self::Strong,
            ..=0.0 => Self::None,
            _ => Self::Moderate,
        }
    }
}

/// The part of the topic that comes from one writer, or from none.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Attribution {
    /// The estimated fraction of the keyed records.
    pub share: f64,
    /// The records that nothing else explains. The other fields are about those.
    pub records: u64,
    /// The first and last timestamp.
    #[serde(flatten, serialize_with = "shown::times")]
    pub times: Option<RangeInclusive<i64>>,
    /// The first and last offset, by partition.
    #[serde(serialize_with = "offset_rows")]
    pub offsets: BTreeMap<i32, RangeInclusive<i64>>,
    /// A few of them, oldest first, by which to find the producer.
    #[serde(skip)]
    pub examples: Vec<SampleRecord>,
}

fn offset_rows<S: Serializer>(
    offsets: &BTreeMap<i32, RangeInclusive<i64>>,
    to: S,
) -> Result<S::Ok, S::Error> {
    #[derive(Serialize)]
    struct Row {
        partition: i32,
        first: i64,
        last: i64,
    }
    to.collect_seq(offsets.iter().map(|(&partition, offsets)| Row {
        partition,
        first: *offsets.start(),
        last: *offsets.end(),
    }))
}

/// Where to look one record up.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SampleRecord {
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: Option<i64>,
    /// Its timestamp.
    #[serde(serialize_with = "shown::time")]
    pub time: Option<i64>,
    /// The names of its headers, which often identify a library or a service.
    pub header_names: Vec<String>,
}

/// The records before the window. Of a live topic they are a sample.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Earlier {
    /// How many were read.
    pub records: u64,
    /// Who wrote them.
    pub writers: Vec<Writer>,
}

/// How some records divide among the writers. The fractions add up to 1.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Shares {
    /// In the order of [`Report::writers`].
    #[serde(rename = "writer_shares")]
    pub writers: Vec<f64>,
    /// The rest.
    #[serde(rename = "unexplained_share")]
    pub unexplained: f64,
}

/// The keyed records of a stretch of time, estimated from a sample in all but small topics.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Period {
    /// Its first and last millisecond.
    #[serde(flatten, serialize_with = "period_times")]
    pub times: RangeInclusive<i64>,
    /// How many there are.
    pub records: u64,
    /// Who wrote them.
    #[serde(flatten)]
    pub shares: Shares,
}

fn period_times<S: Serializer>(times: &RangeInclusive<i64>, to: S) -> Result<S::Ok, S::Error> {
    shown::times(&Some(times.clone()), to)
}

/// The records with one value of the chosen header.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct LabelShares {
    /// The value. It is `None` for records without one, and for the overflow.
    #[serde(rename = "value", serialize_with = "shown::lossy")]
    pub label: Option<Vec<u8>>,
    /// These records have values past the first 1,000, or longer than 1,024 bytes.
    #[serde(rename = "other_values")]
    pub overflow: bool,
    /// How many have a key.
    pub records: u64,
    /// How many have none.
    pub null_key_records: u64,
    /// Who wrote those with a key.
    #[serde(flatten)]
    pub shares: Shares,
}

/// The side effects of moving every producer to `murmur2`.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Fix {
    /// Always `murmur2`.
    pub scheme: Scheme,
    /// The fraction of keys that some producer will send to another partition than it has so far.
    pub moved_key_share: f64,
    /// The partition that will get every empty key, where they are spread now.
    pub empty_keys_pile_on: Option<i32>,
}

impl Serialize for Scheme {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.name())
    }
}

impl Serialize for PartitionCount {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_i32(self.get())
    }
}
