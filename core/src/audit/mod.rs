//! Says who wrote a topic and what is wrong with it, from its records.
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
//! let report = audit.finish();
//! assert_eq!((report.verdict, report.findings[0].code), (Verdict::Mixed, "mixed_writers"));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! The stages are `collect`, which keeps bounded summaries of the records, `identify`, which finds
//! the writers, `attribute`, which divides the records among them, `findings`, which names the
//! causes, and `summarize`, which writes the report. `examine` runs the second and third, and gives
//! the verdict.
//!
//! A *writer* is a scheme and a partition count that explain some of the records. A *stray* is a
//! record that no writer explains. The *window* is the range of offsets or times that is audited.

mod attribute;
mod collect;
mod examine;
mod expectation;
mod findings;
mod identify;
mod identity;
mod join;
mod json_fields;
mod key_index;
mod options;
mod record;
mod report;
mod routing;
mod shown;
mod span;
mod split_keys;
mod stored;
mod summarize;
mod trace;
mod watch;

pub use collect::Start;
pub use expectation::{Expectation, Outcome, RequiredProducer};
pub use findings::{Change, Example, Finding, Repair, Sender, Setting, Severity, Way};
pub use join::{Join, JoinVerdict};
pub use options::{Error, Options, Requirement};
pub use record::{Header, Key, Record, Value};
pub use report::{
    Attribution, Earlier, Fix, LabelShares, Period, Report, SampleRecord, Shares, Strength,
    Verdict, Writer,
};
pub use routing::{InvalidRouting, Routing};
pub use shown::{REDACTED, ShownKey};
pub use split_keys::{HotKey, MisplacedKey, Site, SplitKey, SplitKeys};
pub use trace::{Explanation, Trace, TraceReport, TracedKey, TracedRecord};
pub use watch::{News, Urgency, Watch};

use serde::{Deserialize, Serialize};

use collect::{
    Ending, Gate, Names, Placement, Presence, Renumbering, Sample, Specimen, Stream, Totals,
    Window, Zone,
};
use options::MAX_PARTITIONS;

const MAX_SPECIMEN_BYTES: usize = 3 << 20;
/// Joins the names of a record's headers.
const NAME_SEPARATOR: u8 = 0;

/// Takes a topic's records, in any order, and then reports on them.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Audit {
    options: Options,
    window: Window,
    totals: Totals,
    /// The records by what is hashed: the key, or the part that the routing names.
    placed: Stream,
    /// The records by key, where that is not what is hashed.
    whole_keys: Option<Stream>,
    /// As `placed`, for the records before the window.
    earlier: Stream,
    specimens: Sample<Specimen>,
    labels: Names,
    header_names: Names,
    gate: Option<Gate>,
    required: Vec<Presence>,
    source: Source,
    scratch: Vec<u8>,
}

/// What the source has said about itself.
#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
struct Source {
    partial: bool,
    keys_assumed: bool,
    may_lack_partitions: bool,
    exact: bool,
}

impl Audit {
    /// An audit with no records yet.
    pub fn new(options: Options) -> Self {
        let specimen_bytes = (options.memory / 16).min(MAX_SPECIMEN_BYTES);
        let earlier_bytes = match options.start {
            Start::Beginning => 0,
            _ => options.memory / 8,
        };
        let streams = 1 + usize::from(options.routing.is_some());
        let stream_bytes = (options.memory - specimen_bytes - earlier_bytes) / streams;
        let stream = |bytes| Stream::new(bytes, options.partitions);
        Self {
            window: Window::new(options.start.clone(), options.until),
            totals: Totals::default(),
            placed: stream(stream_bytes),
            whole_keys: options.routing.as_ref().map(|_| stream(stream_bytes)),
            earlier: stream(earlier_bytes),
            specimens: Sample::new(specimen_bytes),
            labels: Names::default(),
            header_names: Names::default(),
            gate: (options.expect.zip(options.partitions))
                .map(|(rule, partitions)| Gate::new(rule, partitions)),
            required: Vec::from_iter(options.require.iter().map(|_| Presence::default())),
            source: Source::default(),
            scratch: Vec::new(),
            options,
        }
    }

    /// What it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// Counts one record.
    pub fn add(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.add_if_inside(record).map(drop)
    }

    /// Takes in an audit of other records of the same topic.
    ///
    /// The result is that of one pass, within the limits that docs/audit-method.md gives.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        if self.options != other.options {
            return Err(Error::DifferentOptions);
        }
        self.absorb(other);
        Ok(())
    }

    /// Goes on under another partition count or memory budget.
    fn refit(&mut self, options: Options) {
        let old = std::mem::replace(self, Self::new(options));
        self.source = old.source;
        self.absorb(old);
    }

    fn absorb(&mut self, other: Self) {
        let renumbering = Renumbering {
            labels: self.labels.merge(other.labels),
            header_names: self.header_names.merge(other.header_names),
        };
        self.window.merge(other.window);
        self.totals.merge(other.totals, &renumbering);
        self.placed.merge(other.placed, &renumbering);
        self.earlier.merge(other.earlier, &renumbering);
        if let Some((ours, theirs)) = self.whole_keys.as_mut().zip(other.whole_keys) {
            ours.merge(theirs, &renumbering);
        }
        self.specimens.merge(other.specimens);
        if let Some((ours, theirs)) = self.gate.as_mut().zip(other.gate) {
            ours.merge(theirs);
        }
        for (ours, theirs) in self.required.iter_mut().zip(other.required) {
            ours.merge(theirs);
        }
        self.source.partial |= other.source.partial;
        self.source.keys_assumed |= other.source.keys_assumed;
        self.source.may_lack_partitions |= other.source.may_lack_partitions;
        self.source.exact &= other.source.exact;
    }

    /// Says that some of the window was not read, so that the report cannot give an all-clear.
    pub fn mark_partial(&mut self) {
        self.source.partial = true;
    }

    /// Says that what was passed as keys may be something else, such as values. Naming a writer
    /// confirms them; otherwise the verdict is [`Verdict::Inconclusive`].
    pub fn mark_keys_assumed(&mut self) {
        self.source.keys_assumed = true;
    }

    /// Says that the source may have only some of the topic's partitions, as a dump may.
    pub fn mark_may_lack_partitions(&mut self) {
        self.source.may_lack_partitions = true;
    }

    /// Says that the source keeps keys' bytes, so that no finding is blamed on it.
    pub fn mark_exact(&mut self) {
        self.source.exact = true;
    }

    /// Analyses the records.
    pub fn finish(self) -> Report {
        summarize::report(examine::topic(self))
    }

    /// Says whether the record is in the window.
    fn add_if_inside(&mut self, record: &Record<'_>) -> Result<bool, Error> {
        let slot = self.load_slot(record.partition)?;
        let zone = self.window.zone(record)?;
        match zone {
            Zone::Before => self.add_earlier(record),
            Zone::After => self.totals.after_window += 1,
            Zone::Inside => {
                self.totals.load[slot] += 1;
                self.add_inside(record);
            }
        }
        match self.options.expect.is_some() && self.gate.is_none() && self.placed.is_sampling() {
            true => Err(Error::CountNeeded),
            false => Ok(matches!(zone, Zone::Inside)),
        }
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

    fn add_earlier(&mut self, record: &Record<'_>) {
        self.totals.before_window += 1;
        if let Some(hashed) = routing::hashed(self.options.routing.as_ref(), record) {
            self.earlier.add(&hashed, Placement::of(&hashed, record));
        }
    }

    fn add_inside(&mut self, record: &Record<'_>) {
        let key = record.key.bytes();
        let mut placement = Placement::of(key.unwrap_or_default(), record);
        let label = (self.options.by_header.as_ref()).and_then(|name| record.header(name));
        placement.label = self.labels.id(label);
        placement.header_names = self.header_names_id(record);
        match (record.key, key) {
            (Key::Lost, _) => return self.totals.lost_keys += 1,
            (_, Some(key)) => self.totals.keys_like(key).add(record.time()),
            (_, None) => {
                self.totals.null_keys.add(record.time());
                let by_label = self.totals.null_keys_by_label.entry(placement.label);
                *by_label.or_default() += 1;
            }
        }
        self.specimens.add(&placement, || Specimen::of(record));

        let Some(key) = key else { return };
        let Some((routing, whole_keys)) =
            self.options.routing.as_ref().zip(self.whole_keys.as_mut())
        else {
            return self.add_hashed(key, placement, record);
        };
        whole_keys.add(key, placement);
        match routing.part(record) {
            Some(part) => {
                placement.key_hash = Placement::of(&part, record).key_hash;
                self.add_hashed(&part, placement, record);
            }
            None => {
                self.totals.unrouted += 1;
                self.totals.unrouted_tombstones += u64::from(placement.ending == Ending::Tombstone);
            }
        }
    }

    fn add_hashed(&mut self, hashed: &[u8], placement: Placement, record: &Record<'_>) {
        self.placed.add(hashed, placement);
        if let Some(gate) = &mut self.gate {
            gate.add(hashed, placement);
        }
        if !hashed.is_empty() {
            for (presence, wanted) in self.required.iter_mut().zip(&self.options.require) {
                presence.add(wanted, record, &placement);
            }
        }
    }

    fn header_names_id(&mut self, record: &Record<'_>) -> u16 {
        self.scratch.clear();
        for header in record.headers {
            self.scratch.extend_from_slice(header.name);
            self.scratch.push(NAME_SEPARATOR);
        }
        let names = self.scratch.split_last().map(|(_, names)| names);
        self.header_names.id(names)
    }
}
