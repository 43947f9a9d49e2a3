//! Attributes the records to the writers: in all, over time and by label.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use super::evidence::surprise;
use super::labels::{Labels, OVERFLOW};
use super::observed::{self, Candidate, Observed, WriterSet};
use super::report::{Attribution, EmptyKeys, Fix, LabelShares, Period, Writer};
use super::sample::RecordSample;
use super::search::{Found, REQUIRED};
use super::shares::Mixture;
use super::table::Span;
use crate::{Client, PartitionCount, Scheme};

const PERIODS: i64 = 60;

/// The records, each with the writers that explain it.
pub(super) struct Explained {
    pub observed: Observed,
    pub sample: RecordSample,
    writers: Vec<Found>,
    partitions: PartitionCount,
    one_key_in: u64,
    /// By placement.
    explainers: Vec<WriterSet>,
    /// The time and explainers of the sampled records that count.
    sampled: Vec<(Option<i64>, WriterSet)>,
    pub empty_keys_unkeyed: bool,
    pub doubts_dismissed: u64,
    /// Doubtful keys were dismissed, though so many others fit a writer that the reading must be
    /// right. The dismissed ones may then be another producer's.
    pub doubts_hide_strays: bool,
}

impl Explained {
    pub(super) fn new(
        observed: Observed,
        sample: RecordSample,
        writers: Vec<Found>,
        partitions: PartitionCount,
        one_key_in: u64,
    ) -> Self {
        let spreads_empty_keys = |found: &Found| {
            let mut spreaders = Client::ALL.iter().filter(|it| !it.rule.hashes_empty());
            spreaders.any(|it| (it.rule.scheme()).is_some_and(|it| found.schemes.contains(&it)))
        };
        let mut topic = Self {
            empty_keys_unkeyed: writers.is_empty() || writers.iter().any(spreads_empty_keys),
            observed,
            sample,
            writers,
            partitions,
            one_key_in,
            explainers: Vec::new(),
            sampled: Vec::new(),
            doubts_dismissed: 0,
            doubts_hide_strays: false,
        };
        topic.explain();
        let doubts =
            (topic.observed.placements.iter().zip(&topic.explainers)).filter(|it| it.0.doubtful);
        let (all, fitting) = (
            doubts.clone().count(),
            doubts.filter(|it| *it.1 != 0).count(),
        );
        topic.doubts_hide_strays =
            fitting < all && surprise(fitting, all, 1.0 / f64::from(partitions.get())) >= REQUIRED;
        for at in 0..topic.explainers.len() {
            let placement = &topic.observed.placements[at];
            if topic.empty_keys_unkeyed && topic.observed.key_of(placement).is_empty() {
                topic.observed.dismiss(at);
            } else if placement.doubtful && topic.explainers[at] == 0 {
                topic.doubts_dismissed += topic.observed.dismiss(at).saturating_mul(one_key_in);
            }
        }
        topic.sort_writers();
        topic
    }

    fn explain(&mut self) {
        let writers: Vec<_> = self.writers.iter().map(|found| found.candidate).collect();
        self.explainers = self.observed.explainers(&writers);
        let places = self
            .sample
            .records
            .iter()
            .map(|it| it.partition)
            .enumerate();
        let explainers = observed::explainers(&writers, &self.sample.keys.keys(), places);
        self.sampled = (self.sample.iter().zip(explainers))
            .filter(|((key, _), _)| !(self.empty_keys_unkeyed && key.is_empty()))
            .filter(|&((_, record), by)| !(record.doubtful && by == 0))
            .map(|((_, record), by)| (record.time, by))
            .collect();
    }

    fn sort_writers(&mut self) {
        if self.writers.len() < 2 {
            return;
        }
        let shares = self.mixture().shares(self.writers.len(), self.partitions);
        let mut ranked: Vec<_> = self.writers.drain(..).zip(shares.writers).collect();
        // Rounded, so that equal writers go by how widely they are used.
        ranked.sort_by_key(|(found, share)| {
            (Reverse((share * 1e6).round() as u64), found.schemes[0])
        });
        self.writers = ranked.into_iter().map(|(found, _)| found).collect();
        self.explain();
    }

    pub(super) fn keys(&self) -> impl Iterator<Item = usize> {
        (0..self.observed.key_count()).filter(|&key| self.observed.counted(key).next().is_some())
    }

    fn mixture(&self) -> Mixture {
        let mut mixture = Mixture::default();
        if self.one_key_in > 1 {
            self.sampled.iter().for_each(|&(_, by)| mixture.add(by, 1));
        } else {
            for (placement, &by) in self.observed.placements.iter().zip(&self.explainers) {
                mixture.add(by, placement.records);
            }
        }
        mixture
    }

    pub(super) fn attribute(&self) -> (Vec<Writer>, Attribution) {
        let mixture = self.mixture();
        let shares = mixture.shares(self.writers.len(), self.partitions);
        let attribution = |explainers: WriterSet, share: f64| {
            let mut attribution = self.explained_by_exactly(explainers);
            attribution.share = share;
            if self.one_key_in > 1 {
                let estimate =
                    mixture.explained_by_exactly(explainers) as f64 * self.sample.weight();
                attribution.records = attribution.records.max(estimate as u64);
            }
            attribution
        };
        let writers = self.writers.iter().enumerate().map(|(bit, found)| Writer {
            schemes: found.schemes.clone(),
            partitions: found.candidate.count,
            keys: (found.keys as u64).saturating_mul(self.one_key_in),
            log10_odds: found.log_odds / LN_10,
            attribution: attribution(1 << bit, shares.writers[bit]),
        });
        (writers.collect(), attribution(0, shares.unexplained))
    }

    fn explained_by_exactly(&self, explainers: WriterSet) -> Attribution {
        let mut records = 0;
        let mut times = Span::EMPTY;
        let mut offsets = BTreeMap::new();
        for (placement, &by) in self.observed.placements.iter().zip(&self.explainers) {
            if by == explainers && placement.records > 0 {
                records += placement.records;
                times.cover(placement.times);
                let span = offsets.entry(placement.partition).or_insert(Span::EMPTY);
                span.cover(placement.offsets);
            }
        }
        let range = |span: Span| Some(span.first()?..=span.last()?);
        Attribution {
            share: 0.0,
            records,
            times: range(times),
            only_partition: offsets
                .keys()
                .next()
                .copied()
                .filter(|_| offsets.len() == 1),
            offsets: (offsets.into_iter())
                .filter_map(|(partition, span)| Some((partition, range(span)?)))
                .collect(),
        }
    }

    pub(super) fn timeline(&self) -> Vec<Period> {
        let timed = || (self.sampled.iter()).filter_map(|&(time, by)| Some((time?, by)));
        let times = || timed().map(|(time, _)| time);
        let Some((first, last)) = times().min().zip(times().max()) else {
            return Vec::new();
        };
        let length = (last - first) / PERIODS + 1;
        let mut periods = vec![Mixture::default(); ((last - first) / length + 1) as usize];
        for (time, by) in timed() {
            periods[((time - first) / length) as usize].add(by, 1);
        }
        let period = |(mixture, index): (&Mixture, i64)| {
            let start = first + index * length;
            Period {
                times: start..=start.saturating_add(length - 1),
                records: (mixture.records() as f64 * self.sample.weight()).round() as u64,
                shares: mixture.shares(self.writers.len(), self.partitions),
            }
        };
        periods.iter().zip(0..).map(period).collect()
    }

    pub(super) fn by_label(&self, labels: Labels) -> Vec<LabelShares> {
        let mut mixtures = BTreeMap::<u16, Mixture>::new();
        for part in &self.observed.labelled {
            let at = part.placement as usize;
            if self.observed.placements[at].records > 0 {
                let mixture = mixtures.entry(part.label).or_default();
                mixture.add(self.explainers[at], part.records);
            }
        }
        let mut names = labels.into_names();
        let row = |(id, mixture): (u16, Mixture)| LabelShares {
            label: names.remove(&id),
            overflow: id == OVERFLOW,
            records: mixture.records().saturating_mul(self.one_key_in),
            shares: mixture.shares(self.writers.len(), self.partitions),
        };
        let mut rows: Vec<_> = mixtures.into_iter().map(row).collect();
        rows.sort_by(|a, b| (b.records, &a.label).cmp(&(a.records, &b.label)));
        rows
    }

    pub(super) fn fix(&self, empty_keys: EmptyKeys) -> Option<Fix> {
        let target = Candidate {
            scheme: Scheme::Murmur2,
            count: self.partitions,
        };
        let on_target = self.observed.explainers(&[target]);
        // Records of murmur2 at an earlier count were moved by the resize, not by this fix.
        let untouched = (self.writers.iter().enumerate())
            .filter(|(_, found)| found.candidate.scheme == target.scheme)
            .fold(0, |set: WriterSet, (bit, _)| set | 1 << bit);
        let moves = |at: usize| {
            let counts = self.observed.placements[at].records > 0;
            counts && on_target[at] == 0 && self.explainers[at] & untouched == 0
        };
        let moved = (self
            .keys()
            .filter(|&key| self.observed.places(key).any(moves)))
        .count();
        (moved > 0).then(|| Fix {
            moved_key_share: moved as f64 / self.keys().count() as f64,
            empty_keys_pile_on: (empty_keys.unkeyed && empty_keys.records > 0)
                .then(|| target.scheme.partition(b"", target.count)),
        })
    }
}
