//! Keyed records, summarised both by key and as a sample of single records.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use super::key_table::KeyTable;
use super::sample::Sample;
use super::{Ending, Placement, Renumbering, Trust};
use crate::audit::key_index::KeyIndex;
use crate::audit::span::Span;
use crate::audit::{Key, Record};
use crate::{KeyBuffer, PartitionCount};

const BATCH_KEYS: usize = 128;
const BATCH_BYTES: usize = 64 << 10;
const MAX_SAMPLE_BYTES: usize = 5 << 20;
/// Fewer sampled records than this do not show that a key is busier than the rest.
const HOT_SAMPLED_RECORDS: usize = 10;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Stream {
    table: KeyTable,
    sample: Sample<Sighting>,
    #[serde(with = "crate::audit::stored::keys")]
    waiting_keys: KeyBuffer,
    waiting: Vec<Placement>,
}

/// One sampled record, without its value or headers.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighting {
    pub key: Box<[u8]>,
    pub partition: i32,
    pub offset: Option<i64>,
    pub time: Option<i64>,
    pub trust: Trust,
}

/// A stream after its last record.
pub struct Collected {
    pub index: KeyIndex,
    /// In order of time.
    pub sightings: Vec<Sighting>,
    /// How many records each sampled record stands for.
    pub records_per_sighting: f64,
}

impl Stream {
    pub fn new(budget: usize, given_count: Option<PartitionCount>) -> Self {
        let sample_bytes = (budget / 8).min(MAX_SAMPLE_BYTES);
        Self {
            table: KeyTable::new(budget - sample_bytes, given_count),
            sample: Sample::new(sample_bytes),
            waiting_keys: KeyBuffer::new(),
            waiting: Vec::new(),
        }
    }

    pub fn is_sampling(&self) -> bool {
        self.table.is_sampling()
    }

    pub fn add(&mut self, key: &[u8], record: Placement) {
        self.waiting_keys.push(Some(key));
        self.waiting.push(record);
        let (keys, bytes) = (self.waiting.len(), self.waiting_keys.byte_len());
        // Flush early enough that no buffered key could change the answer of `is_sampling`.
        if keys == BATCH_KEYS || bytes >= BATCH_BYTES || self.table.is_nearly_full(keys, bytes) {
            self.flush();
        }
        self.sample.add(&record, || {
            let sighting = Sighting {
                key: key.into(),
                partition: record.partition,
                offset: record.offsets.last(),
                time: record.times.last(),
                trust: record.trust,
            };
            (sighting, key.len() + super::ALLOCATION_BYTES)
        });
    }

    pub fn merge(&mut self, mut other: Self, renumbering: &Renumbering) {
        self.flush();
        other.flush();
        self.table.merge(other.table, renumbering);
        self.sample.merge(other.sample);
    }

    pub fn finish(mut self) -> Collected {
        self.flush();
        let (mut sightings, records_per_sighting) = self.sample.finish();
        sightings.sort_by_key(|sighting| sighting.time);
        let hot = match self.table.is_sampling() {
            true => hot_placements(&sightings, records_per_sighting),
            false => Vec::new(),
        };
        let mut index = KeyIndex::new(self.table.finish(hot));
        // The table sees a record's time run backwards only if it comes after its neighbours.
        for [_, late] in inversions(&sightings) {
            let places = index.find(&late.key).map_or(0..0, |key| index.places(key));
            for placement in &mut index.placements[places] {
                placement.runs_backward |= placement.partition == late.partition;
            }
        }
        Collected {
            index,
            sightings,
            records_per_sighting,
        }
    }

    fn flush(&mut self) {
        self.table.add_many(&self.waiting_keys, &self.waiting);
        self.waiting_keys.clear();
        self.waiting.clear();
    }
}

/// Pairs of one key's records in one partition, of which the later has the earlier time.
pub fn inversions(sightings: &[Sighting]) -> Vec<[&Sighting; 2]> {
    let is_placed = |it: &&Sighting| it.offset.is_some() && it.time.is_some();
    let mut sorted = Vec::from_iter(sightings.iter().filter(is_placed));
    sorted.sort_by_key(|it| (it.partition, &it.key, it.offset));
    let pairs = sorted.windows(2).map(|it| [it[0], it[1]]);
    Vec::from_iter(pairs.filter(|[early, late]| {
        (early.partition, &early.key) == (late.partition, &late.key) && late.time < early.time
    }))
}

fn hot_placements(sightings: &[Sighting], weight: f64) -> Vec<(&[u8], Placement)> {
    let mut by_key = BTreeMap::<&[u8], Vec<&Sighting>>::new();
    for sighting in sightings {
        by_key.entry(&sighting.key).or_default().push(sighting);
    }
    by_key.retain(|_, seen| seen.len() >= HOT_SAMPLED_RECORDS);
    let mut hot = Vec::new();
    for (key, mut seen) in by_key {
        seen.sort_by_key(|sighting| sighting.partition);
        for group in seen.chunk_by(|a, b| a.partition == b.partition) {
            let placement = Placement {
                records: (group.len() as f64 * weight).round() as u64,
                times: group.iter().map(|it| Span::of(it.time)).collect(),
                ending: Ending::Unknown,
                trust: group[0].trust,
                ..Placement::of(key, &Record::new(Key::Exact(key), group[0].partition))
            };
            hot.push((key, placement));
        }
    }
    hot
}
