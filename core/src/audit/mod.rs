//! Says who wrote a topic and which keys are split, from its records' keys and partitions.
//!
//! ```
//! use kpart::audit::{Audit, Key, Options, Record, Verdict};
//! use kpart::{PartitionCount, Scheme};
//!
//! let twelve = PartitionCount::new(12)?;
//! let mut audit = Audit::new(Options::default());
//! for id in 0..100 {
//!     let key = format!("user-{id}");
//!     for scheme in [Scheme::Murmur2, Scheme::Crc32] {
//!         let partition = scheme.partition(key.as_bytes(), twelve);
//!         audit.add(&Record::new(Key::Exact(key.as_bytes()), partition))?;
//!     }
//! }
//! assert_eq!(audit.finish().verdict, Verdict::Mixed);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! docs/audit.md describes the method.

mod conclude;
mod damage;
mod evidence;
mod explained;
mod gate;
mod labels;
mod observed;
mod record;
mod report;
mod residual;
mod sample;
mod search;
mod shares;
mod table;

pub use damage::{HotKey, Site, SplitKey, SplitKeys};
pub use gate::{Expectation, Outcome};
pub use record::{Header, Key, Record, Value};
pub use report::{
    Attribution, EmptyKeys, Fix, LabelShares, Period, Report, Shares, Strength, Verdict, Writer,
};

use crate::{PartitionCount, Rule};
use gate::Gate;
use labels::Labels;
use sample::RecordSample;
use table::Table;

/// No real topic comes near this, so a higher number is a misread column.
const MAX_PARTITIONS: i32 = 200_000;

/// What is known before the first record.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Options {
    /// The topic's partition count. Without it, the count is inferred from the records.
    pub partitions: Option<PartitionCount>,
    /// Leaves out records before this time, in milliseconds since the epoch.
    pub since: Option<i64>,
    /// Leaves out records below these offsets, by partition.
    pub start_offsets: Option<std::collections::BTreeMap<i32, i64>>,
    /// The header to break the writers down by.
    pub by_header: Option<Vec<u8>>,
    /// Whether the topic is known to be compacted.
    pub compacted: bool,
    /// Checks every keyed record against this rule.
    pub expect: Option<Rule>,
    /// The bytes that keys may take. Past that, a sample of the keys is kept.
    pub key_memory: usize,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            partitions: None,
            since: None,
            start_offsets: None,
            by_header: None,
            compacted: false,
            expect: None,
            key_memory: 200 << 20,
        }
    }
}

/// Why a record was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The partition is negative, or higher than any real topic's.
    #[error("the partition is not between 0 and {}", MAX_PARTITIONS - 1)]
    ImplausiblePartition,
    /// The partition does not exist at the given count.
    #[error("there is a record in partition {0}, so the topic has more than {1} partitions")]
    PartitionPastCount(i32, PartitionCount),
    /// [`Options::since`] cannot be applied.
    #[error("the record has no timestamp to compare with the starting time")]
    MissingTimestamp,
    /// Without a count, [`Options::expect`] is checked at the end, which takes every key.
    #[error("the keys do not fit in memory, so an exact check needs the partition count")]
    CountNeeded,
}

/// Takes a topic's records, in any order, and then reports on them.
#[derive(Debug)]
pub struct Audit {
    options: Options,
    totals: Totals,
    table: Table,
    sample: RecordSample,
    labels: Labels,
    gate: Option<Gate>,
    partial: bool,
    keys_assumed: bool,
}

/// The figures that stay exact however many keys there are.
#[derive(Debug, Default)]
struct Totals {
    /// Records by partition. Its length covers partitions whose records were all too early, too.
    load: Vec<u64>,
    too_early: u64,
    null: u64,
    empty: u64,
    lost: u64,
}

impl Audit {
    /// An audit with no records yet.
    pub fn new(options: Options) -> Self {
        Self {
            totals: Totals::default(),
            table: Table::new(options.key_memory),
            sample: RecordSample::default(),
            labels: Labels::default(),
            gate: (options.expect.zip(options.partitions))
                .map(|(rule, partitions)| Gate::new(rule, partitions)),
            partial: false,
            keys_assumed: false,
            options,
        }
    }

    /// Counts one record.
    pub fn add(&mut self, record: &Record<'_>) -> Result<(), Error> {
        let slot = self.load_slot(record.partition)?;
        if let Some(since) = self.options.since
            && record.time().ok_or(Error::MissingTimestamp)? < since
        {
            self.totals.too_early += 1;
            return Ok(());
        }
        let starts = self.options.start_offsets.as_ref();
        if record.offset < starts.and_then(|it| it.get(&record.partition).copied()) {
            self.totals.too_early += 1;
            return Ok(());
        }
        self.totals.load[slot] += 1;
        match record.key {
            Key::Null => self.totals.null += 1,
            Key::Lost | Key::Replaced(_) => self.totals.lost += 1,
            Key::Exact(key) | Key::Doubtful(key) => return self.add_keyed(key, record),
        }
        Ok(())
    }

    /// Says that the read stopped early, so that an expectation cannot be met.
    pub fn mark_partial(&mut self) {
        self.partial = true;
    }

    /// Says that what was passed as keys may be something else, such as values. Naming a writer
    /// confirms them; otherwise the verdict is [`Verdict::Inconclusive`].
    pub fn mark_keys_assumed(&mut self) {
        self.keys_assumed = true;
    }

    /// Analyses the records.
    pub fn finish(self) -> Report {
        conclude::report(self)
    }

    fn load_slot(&mut self, partition: i32) -> Result<usize, Error> {
        if !(0..MAX_PARTITIONS).contains(&partition) {
            return Err(Error::ImplausiblePartition);
        }
        if let Some(count) = self.options.partitions
            && partition >= count.get()
        {
            return Err(Error::PartitionPastCount(partition, count));
        }
        let slot = partition as usize;
        if slot >= self.totals.load.len() {
            self.totals.load.resize(slot + 1, 0);
        }
        Ok(slot)
    }

    fn add_keyed(&mut self, key: &[u8], record: &Record<'_>) -> Result<(), Error> {
        self.totals.empty += u64::from(key.is_empty());
        let label = (self.options.by_header.as_ref()).and_then(|name| record.header(name));
        self.table.add(key, record, self.labels.id(label));
        self.sample.add(key, record);
        match &mut self.gate {
            Some(gate) => gate.add(key, table::Placement::of(record)),
            None if self.options.expect.is_some() && self.table.one_in() > 1 => {
                return Err(Error::CountNeeded);
            }
            None => {}
        }
        Ok(())
    }
}
