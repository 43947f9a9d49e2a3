//! The measures and phrases that several kinds of finding share.

use super::Sender;
use crate::audit::collect::{Placement, Sighting, Specimen};
use crate::audit::examine::Topic;
use crate::audit::identify::{WriterSet, histogram};
use crate::audit::key_index::KeyIndex;
use crate::audit::span::Span;
use crate::audit::{Verdict, Writer};
use crate::words::{brief_times, counted};

const MIN_CULPRITS: usize = 3;
/// A sender's records are at fault this many times as often as the others.
const SENDER_CONTRAST: f64 = 5.0;

/// A count with its noun, marked as an estimate where `index` is a sample.
pub fn about(index: &KeyIndex, count: u64, noun: &str) -> String {
    let mark = if index.one_key_in > 1 { "~" } else { "" };
    format!("{mark}{}", counted(count, noun))
}

/// What a cause does to the keys, as a sentence.
pub fn splits(index: &KeyIndex, keys: u64) -> String {
    match keys {
        0 if index.one_key_in > 1 => {
            "No key is known to be split, but the audit kept only some.".to_owned()
        }
        0 => "No key is split.".to_owned(),
        _ => format!(
            "That splits {} between partitions.",
            about(index, keys, "key")
        ),
    }
}

/// The times in brackets, or nothing where there are no times.
pub fn when(times: Span) -> String {
    let range = times.range();
    range.map_or_else(String::new, |it| format!(" ({})", brief_times(&it)))
}

/// How often two of these partitions, drawn at random, are the same.
pub fn collision_rate(partitions: impl IntoIterator<Item = i32>) -> f64 {
    let counts = histogram(partitions);
    let all: usize = counts.values().sum();
    let squares = counts.values().map(|&it| (it as f64 / all as f64).powi(2));
    squares.sum()
}

/// How often a record, in order of time, is `step` partitions after the one before it. Records
/// that repeat the key before them are passed over.
pub fn step_rate(sightings: &[&Sighting], step: i32, partitions: i32) -> f64 {
    let pairs = sightings
        .windows(2)
        .filter(|it| it[0].key != it[1].key && it[0].time.is_some());
    let stepped = |it: &&[&Sighting]| (it[0].partition + step) % partitions == it[1].partition;
    pairs.clone().filter(stepped).count() as f64 / pairs.count().max(1) as f64
}

/// The records with values that fit no writer. Misplaced tombstones have a finding of their own.
pub struct Strays<'a> {
    /// Each with its key.
    pub placements: Vec<(usize, &'a Placement)>,
    pub keys: Vec<usize>,
    pub records: u64,
    pub times: Span,
}

impl Topic {
    /// `None` where there are none, or too few keys to say that they fit no writer.
    pub(super) fn strays(&self) -> Option<Strays<'_>> {
        self.strays_beside(WriterSet::MAX)
            .filter(|it| !self.predate_growth(it))
    }

    /// Whether the unexplained records date from when the topic had one partition. Every scheme
    /// agrees there, so they point to none.
    pub(super) fn predate_growth(&self, strays: &Strays<'_>) -> bool {
        let others = || {
            self.placed
                .placements()
                .filter(|it| it.1.partition != 0)
                .map(|it| it.1.times)
        };
        !self.writers.is_empty()
            && strays.keys.len() >= MIN_CULPRITS
            && strays.placements.iter().all(|it| it.1.partition == 0)
            && strays.times.ends_before(others().collect())
    }

    /// The records that would be unexplained if there were only these writers.
    pub(super) fn strays_beside(&self, writers: WriterSet) -> Option<Strays<'_>> {
        let strays = self.placed.strays(writers);
        let placements =
            Vec::from_iter(strays.filter(|it| it.1.has_value || self.writers.is_empty()));
        let mut keys = Vec::from_iter(placements.iter().map(|it| it.0));
        keys.dedup();
        (self.verdict != Verdict::Inconclusive && !keys.is_empty()).then(|| Strays {
            records: placements.iter().map(|it| it.1.weighted_records()).sum(),
            times: placements.iter().map(|it| it.1.times).collect(),
            keys,
            placements,
        })
    }

    /// In order of time.
    pub(super) fn stray_sightings(&self) -> Vec<&Sighting> {
        let sightings = self.placed.sightings.iter();
        Vec::from_iter(sightings.filter(|it| self.placed.explainers_of(&it.key, it.partition) == 0))
    }

    pub(super) fn split_keys(&self) -> Vec<usize> {
        let index = self.keys();
        Vec::from_iter(index.keys().filter(|&key| index.is_split(key)))
    }

    /// A writer's name, with its partition count if the writers' counts differ.
    pub(super) fn name(&self, writer: &Writer) -> String {
        let earlier = self.earlier.iter().flat_map(|it| &it.1);
        match (self.writers.iter().chain(earlier)).all(|it| it.partitions == self.partitions) {
            true => writer.schemes[0].to_string(),
            false => format!("{} at {} partitions", writer.schemes[0], writer.partitions),
        }
    }

    pub(super) fn sender_of_strays(&self) -> Option<Sender> {
        self.sender(|specimen| self.explainers_of(specimen) == Some(0))
    }

    /// The header whose value sets apart the sampled records that are `at_fault`.
    pub(super) fn sender(&self, at_fault: impl Fn(&Specimen) -> bool) -> Option<Sender> {
        let (culprits, others): (Vec<_>, Vec<_>) =
            self.specimens.iter().partition(|it| at_fault(it));
        if culprits.len().min(others.len()) < MIN_CULPRITS {
            return None;
        }
        let [guilty, innocent] = [&culprits, &others]
            .map(|specimens| histogram(specimens.iter().flat_map(|it| &it.headers)));
        let is_chosen = |name: &[u8]| self.options.by_header.as_deref() == Some(name);
        let sets_apart = guilty.into_iter().filter(|&(header, culprits_with)| {
            let others_with = innocent.get(header).copied().unwrap_or(0);
            let culprits_without = culprits.len().saturating_sub(culprits_with);
            let without = culprits_without + others.len().saturating_sub(others_with);
            let rate_with = culprits_with as f64 / (culprits_with + others_with) as f64;
            culprits_with * 10 >= culprits.len() * 9
                && without >= MIN_CULPRITS
                && rate_with >= SENDER_CONTRAST * (culprits_without + 1) as f64 / without as f64
        });
        let ((name, value), _) =
            sets_apart.max_by_key(|&((name, _), count)| (is_chosen(name), count))?;
        Some(Sender {
            header: String::from_utf8_lossy(name).into_owned(),
            value: Some(value.as_deref()?.to_vec()),
            is_chosen: is_chosen(name),
        })
    }
}
