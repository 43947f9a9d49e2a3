//! The third stage: divides the records among the writers that were found.

mod breakdown;
mod shares;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::f64::consts::LN_10;

use super::NAME_SEPARATOR;
use super::collect::{Collected, Ending, Placement, Sighting, Trust};
use super::identify::{Candidate, Found, REQUIRED, WriterSet, surprise};
use super::key_index::KeyIndex;
use super::report::{Attribution, SampleRecord, Strength, Writer, default_users};
use super::span::Span;
use crate::{Client, PartitionCount, Scheme};
use shares::Mixture;

/// Lists of headers' names, by id.
pub(super) type HeaderNames = BTreeMap<u16, Vec<u8>>;

/// The records, each with the writers that explain it.
pub(super) struct Attributed {
    pub index: KeyIndex,
    /// The sampled records that count, in order of time.
    pub sightings: Vec<Sighting>,
    records_per_sighting: f64,
    /// The largest first.
    pub found: Vec<Found>,
    partitions: PartitionCount,
    /// For each placement, the writers that explain it.
    explainers: Vec<WriterSet>,
    pub empty_keys_unkeyed: bool,
    /// The topic itself holds the keys that have replacement characters.
    pub replacements_are_real: bool,
    pub doubts_dismissed: u64,
    /// Some keys that the dump left ambiguous fit no writer and were left out, though so many others
    /// fit that the dump must have been read correctly. Those left out may then be another producer's.
    pub doubts_hide_strays: bool,
}

impl Attributed {
    pub(super) fn new(
        collected: Collected,
        found: Vec<Found>,
        partitions: PartitionCount,
        source_is_exact: bool,
    ) -> Self {
        let spreads_empty_keys = |found: &Found| {
            let mut spreaders = Client::ALL.iter().filter(|it| !it.rule.hashes_empty());
            spreaders.any(|it| (it.rule.scheme()).is_some_and(|it| found.schemes.contains(&it)))
        };
        let mut topic = Self {
            empty_keys_unkeyed: found.is_empty() || found.iter().any(spreads_empty_keys),
            index: collected.index,
            sightings: collected.sightings,
            records_per_sighting: collected.records_per_sighting,
            found,
            partitions,
            explainers: Vec::new(),
            replacements_are_real: false,
            doubts_dismissed: 0,
            doubts_hide_strays: false,
        };
        topic.explain();
        let (fit_beyond_chance, all_fit) = topic.fit_of(Trust::Doubtful);
        topic.doubts_hide_strays = fit_beyond_chance && !all_fit;
        // If a writer explains keys with replacement characters, the producer hashed those characters,
        // so the dump did not add them.
        topic.replacements_are_real = source_is_exact || topic.fit_of(Trust::Replaced).0;
        topic.dismiss_what_does_not_count();
        topic.sort_writers();
        topic
    }

    /// The writers that put `key` in `partition`.
    pub(super) fn explainers_of(&self, key: &[u8], partition: i32) -> WriterSet {
        let fits = self
            .found
            .iter()
            .map(|it| it.candidate.partition(key) == partition);
        (fits.enumerate()).fold(0, |set, (bit, fits)| set | WriterSet::from(fits) << bit)
    }

    /// The placements that count, each with its key and the writers that explain it.
    pub(super) fn placements(
        &self,
    ) -> impl Iterator<Item = (usize, &Placement, WriterSet)> + Clone {
        self.placements_where(|_| true)
    }

    /// The placements that none of `writers` explains, each with its key.
    pub(super) fn strays(
        &self,
        writers: WriterSet,
    ) -> impl Iterator<Item = (usize, &Placement)> + Clone {
        self.placements_where(move |by| by & writers == 0)
            .map(|it| (it.0, it.1))
    }

    fn placements_where(
        &self,
        is_wanted: impl Fn(WriterSet) -> bool + Clone,
    ) -> impl Iterator<Item = (usize, &Placement, WriterSet)> + Clone {
        let places = |key| self.index.places(key).map(move |at| (key, at));
        ((0..self.index.key_count()).flat_map(places))
            .filter(move |&(_, at)| is_wanted(self.explainers[at]))
            .map(|(key, at)| (key, &self.index.placements[at], self.explainers[at]))
            .filter(|(_, placement, _)| placement.records > 0)
    }

    /// The keys that some producer would send elsewhere than it has, if all used `target`.
    /// Records of that scheme at an earlier count were moved by the resize, and are left out.
    pub(super) fn keys_moved_by(&self, scheme: Scheme) -> u64 {
        let count = self.partitions;
        let on_target = self.index.explainers(&[Candidate { scheme, count }]);
        let untouched = (self.found.iter().enumerate())
            .filter(|(_, found)| found.schemes.contains(&scheme))
            .fold(0, |set: WriterSet, (bit, _)| set | 1 << bit);
        let moves = |at: usize| {
            let counts = self.index.placements[at].records > 0;
            counts && on_target[at] == 0 && self.explainers[at] & untouched == 0
        };
        let moved = self
            .index
            .keys()
            .filter(|&key| self.index.places(key).any(moves));
        self.index.weigh(moved)
    }

    /// The writers, and the records that fit none.
    pub(super) fn writers(&self, names: &HeaderNames) -> (Vec<Writer>, Attribution) {
        let shares = self.mixture().shares(self.found.len(), self.partitions);
        let writers = self.found.iter().enumerate().map(|(bit, found)| {
            let (attribution, keys) = self.explained_by_exactly(1 << bit, names);
            let share = shares.writers[bit];
            Writer {
                schemes: found.schemes.clone(),
                partitions: found.candidate.count,
                evidence: Strength::of(found.log_odds / LN_10),
                log10_odds: found.log_odds / LN_10,
                keys,
                clients: default_users(&found.schemes),
                attribution: Attribution {
                    share,
                    ..attribution
                },
            }
        });
        let (rest, share) = (self.explained_by_exactly(0, names).0, shares.unexplained);
        (writers.collect(), Attribution { share, ..rest })
    }

    fn explain(&mut self) {
        let writers: Vec<_> = self.found.iter().map(|found| found.candidate).collect();
        self.explainers = self.index.explainers(&writers);
    }

    /// Whether the writers explain more keys of this kind than chance would, and whether all.
    fn fit_of(&self, trust: Trust) -> (bool, bool) {
        let of_kind = self.placements().filter(|it| it.1.trust == trust);
        let (all, fitting) = (
            of_kind.clone().count(),
            of_kind.filter(|it| it.2 != 0).count(),
        );
        let chance = (self.found.len() as f64 / f64::from(self.partitions.get())).min(1.0);
        (surprise(fitting, all, chance) >= REQUIRED, fitting == all)
    }

    fn is_too_doubtful(&self, trust: Trust, explainers: WriterSet) -> bool {
        match trust {
            Trust::Exact => false,
            Trust::Doubtful => explainers == 0,
            Trust::Replaced => !self.replacements_are_real,
        }
    }

    fn dismiss_what_does_not_count(&mut self) {
        for at in 0..self.explainers.len() {
            let placement = &self.index.placements[at];
            if self.empty_keys_unkeyed && self.index.key_of(placement).is_empty() {
                self.index.dismiss(at);
            } else if self.is_too_doubtful(placement.trust, self.explainers[at]) {
                self.doubts_dismissed += self.index.dismiss(at);
            }
        }
        let mut sightings = std::mem::take(&mut self.sightings);
        sightings.retain(|it| {
            let is_unkeyed = self.empty_keys_unkeyed && it.key.is_empty();
            !is_unkeyed
                && !self.is_too_doubtful(it.trust, self.explainers_of(&it.key, it.partition))
        });
        self.sightings = sightings;
    }

    fn sort_writers(&mut self) {
        if self.found.len() < 2 {
            return;
        }
        let shares = self.mixture().shares(self.found.len(), self.partitions);
        let mut ranked: Vec<_> = self.found.drain(..).zip(shares.writers).collect();
        // Rounded, so that equal writers go by how widely they are used.
        ranked.sort_by_key(|(found, share)| {
            (Reverse((share * 1e6).round() as u64), found.schemes[0])
        });
        self.found = ranked.into_iter().map(|(found, _)| found).collect();
        self.explain();
    }

    /// Counts records by the writers that explain them. Once keys are sampled, the key table no longer
    /// counts explained records evenly, so those come from the record sample.
    fn mixture(&self) -> Mixture {
        let mut mixture = Mixture::default();
        let is_sampled = self.index.one_key_in > 1;
        for (_, placement, by) in self.placements() {
            if !is_sampled || by == 0 {
                mixture.add(by, placement.weighted_records());
            }
        }
        if is_sampled {
            let sampled = self
                .sightings
                .iter()
                .map(|it| self.explainers_of(&it.key, it.partition));
            for by in sampled.filter(|&by| by != 0) {
                mixture.add(by, self.records_per_sighting.round() as u64);
            }
        }
        mixture
    }

    /// The records that exactly this set of writers explains, and the number of their keys.
    fn explained_by_exactly(
        &self,
        explainers: WriterSet,
        names: &HeaderNames,
    ) -> (Attribution, u64) {
        let own = self.placements_where(move |by| by == explainers);
        let (mut records, mut times) = (0_u64, Span::default());
        let mut offsets = BTreeMap::<i32, Span>::new();
        let mut keys = Vec::new();
        for (key, placement, _) in own.clone() {
            records = records.saturating_add(placement.weighted_records());
            times.cover(placement.times);
            let span = offsets.entry(placement.partition).or_default();
            span.cover(placement.offsets);
            keys.push(key);
        }
        keys.dedup();
        let attribution = Attribution {
            share: 0.0,
            records,
            times: times.range(),
            offsets: (offsets.into_iter())
                .filter_map(|(partition, span)| Some((partition, span.range()?)))
                .collect(),
            examples: sample_records(own.map(|it| it.1), names),
        };
        (attribution, self.index.weigh(keys))
    }
}

/// The last records of three placements: the one that ends first, any one, and the one that ends last.
fn sample_records<'a>(
    placements: impl Iterator<Item = &'a Placement> + Clone,
    names: &HeaderNames,
) -> Vec<SampleRecord> {
    // Elsewhere the latest time is not that of the last offset.
    let mut usable = placements.filter(|it| !it.runs_backward && it.ending != Ending::Unknown);
    let end = |it: &&Placement| (it.times.last(), it.offsets.last(), it.partition);
    let ends = [
        usable.clone().min_by_key(end),
        usable.clone().max_by_key(end),
    ];
    let mut chosen = Vec::from_iter(ends.into_iter().flatten().chain(usable.next()));
    chosen.sort_by_key(end);
    chosen.dedup_by_key(|it| end(&*it));
    let record = |placement: &Placement| {
        let list = names.get(&placement.header_names).into_iter();
        let list = list.flat_map(|it| it.split(|&byte| byte == NAME_SEPARATOR));
        SampleRecord {
            partition: placement.partition,
            offset: placement.offsets.last(),
            time: placement.times.last(),
            header_names: Vec::from_iter(list.map(|it| String::from_utf8_lossy(it).into_owned())),
        }
    };
    chosen.into_iter().map(record).collect()
}
