//! Every record of one key, and of the keys that spell the same id in another encoding (its twins).

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::identity::{Form, Frames, Id, is_unlikely, readings};
use super::{
    Audit, Error, Options, Record, Report, ShownKey, Value, examine, routing, shown, summarize,
};
use crate::{PartitionCount, Scheme};

/// What a record takes, in the map and then in the report, beside its own bytes.
const BYTES_PER_RECORD: usize = 448;

/// Takes a topic's records, and keeps those of one id. It audits all of them too, because a scheme
/// explains one record by chance, and only a whole topic shows which schemes are in use.
#[derive(Debug)]
pub struct Trace {
    key: Vec<u8>,
    ids: Vec<(Form, Id)>,
    audit: Audit,
    /// By time, partition, offset and arrival.
    kept: BTreeMap<(Option<i64>, i32, Option<i64>, u64), Kept>,
    seen: u64,
    bytes: usize,
    budget: usize,
}

#[derive(Debug)]
struct Kept {
    key: Box<[u8]>,
    /// The bytes that were hashed, if they are not the key.
    hashed: Option<Box<[u8]>>,
    form: Option<Form>,
    /// The encoding that had to be assumed for this key to match the id, if it is an unlikely one.
    guess: Option<Form>,
    value_bytes: Option<usize>,
    is_tombstone: bool,
    label: Option<Vec<u8>>,
}

/// One id's history.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TraceReport {
    /// The spellings of the id that were found, the one that was asked for first.
    pub keys: Vec<TracedKey>,
    /// Their records in order of time, and then of partition and offset.
    pub records: Vec<TracedRecord>,
    /// The oldest records, which did not fit in memory.
    pub omitted_records: u64,
    /// The id is a number, and the topic as a whole shows no twins. So the other keys may be
    /// other kinds of entity with the same number.
    pub twins_may_be_chance: bool,
    /// The audit of the whole topic.
    #[serde(skip)]
    pub report: Report,
}

/// One spelling of the id.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TracedKey {
    /// Its bytes.
    #[serde(flatten)]
    pub key: ShownKey<'static>,
    /// How it encodes the id, unless it is the very key that was asked for.
    pub encoding: Option<String>,
    /// How many records it has.
    pub records: u64,
    /// Where they are.
    pub partitions: Vec<i32>,
}

/// One record of the id.
#[derive(Debug, Serialize)]
#[non_exhaustive]
pub struct TracedRecord {
    /// Its key's place in [`TraceReport::keys`].
    #[serde(rename = "key_index")]
    pub key: usize,
    /// Its timestamp.
    #[serde(serialize_with = "shown::time")]
    pub time: Option<i64>,
    /// Its partition.
    pub partition: i32,
    /// Its offset.
    pub offset: Option<i64>,
    /// Whether its value is null.
    pub tombstone: bool,
    /// The length of its value, where the source has one.
    pub value_bytes: Option<usize>,
    /// The value of the header that the options name.
    #[serde(serialize_with = "shown::lossy")]
    pub header: Option<Vec<u8>>,
    /// The schemes that put its key there, each with its count.
    pub schemes: Vec<Explanation>,
    /// Whether those are writers of the topic. Otherwise they may fit this key by chance.
    pub schemes_are_writers: bool,
}

/// A scheme and a count that put a key in its partition.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Explanation {
    /// The scheme.
    pub scheme: Scheme,
    /// The count.
    pub partitions: PartitionCount,
}

impl Trace {
    /// Half of the options' memory is for the key's records.
    pub fn new(key: &[u8], mut options: Options) -> Self {
        options.memory /= 2;
        let mut ids = Vec::new();
        readings(key, &Frames::Any, &mut |form, id| ids.push((form, id)));
        Self {
            key: key.to_vec(),
            ids,
            budget: options.memory,
            audit: Audit::new(options),
            kept: BTreeMap::new(),
            seen: 0,
            bytes: 0,
        }
    }

    /// The audit, so that the source can call its `mark_` methods.
    pub fn audit(&mut self) -> &mut Audit {
        &mut self.audit
    }

    /// Looks at one record.
    pub fn add(&mut self, record: &Record<'_>) -> Result<(), Error> {
        let is_inside = self.audit.add_if_inside(record)?;
        let Some(key) = record.key.bytes().filter(|_| is_inside) else {
            return Ok(());
        };
        let (form, guess) = match self.twin(key) {
            _ if key == self.key => (None, None),
            Some((form, guess)) => (Some(form), guess),
            None => return Ok(()),
        };
        let options = &self.audit.options;
        let hashed = routing::hashed(options.routing.as_ref(), record);
        let kept = Kept {
            key: key.into(),
            hashed: hashed.filter(|it| **it != *key).map(Into::into),
            form,
            guess,
            value_bytes: record.value.bytes().map(|it| it.len()),
            is_tombstone: matches!(record.value, Value::Null),
            label: (options.by_header.as_ref())
                .and_then(|it| record.header(it))
                .map(Into::into),
        };
        self.seen += 1;
        self.bytes += kept.bytes();
        self.kept.insert(
            (record.time(), record.partition, record.offset, self.seen),
            kept,
        );
        while self.bytes > self.budget && self.kept.len() > 1 {
            self.bytes -= self.kept.pop_first().map_or(0, |oldest| oldest.1.bytes());
        }
        Ok(())
    }

    /// Explains the records.
    pub fn finish(mut self) -> TraceReport {
        let topic = examine::topic(self.audit);
        let confirmed = BTreeSet::from_iter(topic.twins().iter().flat_map(|group| group.forms));
        let report = summarize::report(topic);
        let omitted_records = self.seen - self.kept.len() as u64;
        let is_number = self.ids.iter().any(|it| matches!(it.1, Id::Number(_)));
        let twins_may_be_chance = is_number && confirmed.is_empty();
        // Among dense integers, one that reads the same in another byte order is simply another id.
        let is_credible = |it: &Kept| it.guess.is_none_or(|form| confirmed.contains(&form));
        if self.kept.values().any(is_credible) {
            self.kept.retain(|_, kept| is_credible(kept));
        }
        let mut places = BTreeMap::new();
        for kept in self.kept.values() {
            places.entry((kept.form, kept.key.clone())).or_insert(0);
        }
        let mut keys = Vec::new();
        for ((form, key), place) in &mut places {
            *place = keys.len();
            keys.push(TracedKey {
                key: ShownKey::new(key.to_vec()),
                encoding: form.map(|it| it.to_string()),
                records: 0,
                partitions: Vec::new(),
            });
        }
        let records = self
            .kept
            .into_iter()
            .map(|((time, partition, offset, _), kept)| {
                let (schemes, schemes_are_writers) = explain(
                    &report,
                    kept.hashed.as_ref().unwrap_or(&kept.key),
                    partition,
                );
                let key = places[&(kept.form, kept.key)];
                keys[key].records += 1;
                if let Err(at) = keys[key].partitions.binary_search(&partition) {
                    keys[key].partitions.insert(at, partition);
                }
                TracedRecord {
                    key,
                    time,
                    partition,
                    offset,
                    tombstone: kept.is_tombstone,
                    value_bytes: kept.value_bytes,
                    header: kept.label,
                    schemes,
                    schemes_are_writers,
                }
            });
        let records = records.collect();
        TraceReport {
            twins_may_be_chance: twins_may_be_chance && keys.len() > 1,
            keys,
            records,
            omitted_records,
            report,
        }
    }

    /// The form in which `key` has the id, and the unlikely reading that this takes, if any.
    fn twin(&self, key: &[u8]) -> Option<(Form, Option<Form>)> {
        let mut found = Vec::new();
        readings(key, &Frames::Any, &mut |form, id| {
            for &(own, _) in self
                .ids
                .iter()
                .filter(|it| it.1 == id && it.0.may_pair(form))
            {
                let sides = [(form, key), (own, &self.key)];
                found.push((
                    form,
                    sides
                        .iter()
                        .find(|it| is_unlikely(it.0, it.1))
                        .map(|it| it.0),
                ));
            }
        });
        found.into_iter().min_by_key(|it| it.1.is_some())
    }
}

impl Kept {
    fn bytes(&self) -> usize {
        let optional = [self.hashed.as_deref(), self.label.as_deref()];
        BYTES_PER_RECORD
            + self.key.len()
            + optional
                .into_iter()
                .flatten()
                .map(<[u8]>::len)
                .sum::<usize>()
    }
}

impl TraceReport {
    /// Whether the id's records are under several keys or in several partitions.
    pub fn is_split(&self) -> bool {
        (self.keys.len() > 1 && !self.twins_may_be_chance)
            || self.keys.iter().any(|it| it.partitions.len() > 1)
    }

    /// As [`Report::redact`].
    pub fn redact(&mut self) {
        self.keys.iter_mut().for_each(|it| it.key.redact());
        self.report.redact();
    }
}

/// The topic's writers that put `key` in `partition`, or else the common schemes that do.
fn explain(report: &Report, key: &[u8], partition: i32) -> (Vec<Explanation>, bool) {
    let fitting = |(scheme, partitions): (Scheme, PartitionCount)| {
        (scheme.partition(key, partitions) == partition)
            .then_some(Explanation { scheme, partitions })
    };
    let writers = report
        .writers
        .iter()
        .map(|it| (it.schemes[0], it.partitions));
    let common = Scheme::COMMON.map(|it| (it, report.partitions));
    match Vec::from_iter(writers.filter_map(fitting)) {
        writers if writers.is_empty() => (common.into_iter().filter_map(fitting).collect(), false),
        writers => (writers, true),
    }
}
