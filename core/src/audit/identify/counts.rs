//! The partition counts that a writer may use, and the candidates at them that fit best.

use std::ops::Range;

use super::Candidate;
use super::evidence::{MIN_KEYS, surprise};
use super::trials::Trials;
use crate::{PartitionCount, Scheme};

/// Favours the inferred count over higher ones that fit as well.
const HIGHER_COUNT_HANDICAP: f64 = 7.0;
/// How many candidates at other counts get a second, longer look.
const SHORTLIST: usize = 24;

pub struct Counts {
    /// The given count, or else the lowest that holds every record.
    pub current: PartitionCount,
    /// Counts above an inferred one: a dump need not have records from the last partitions.
    higher: Range<i32>,
}

impl Counts {
    pub fn new(given: Option<PartitionCount>, highest_partition: i32) -> Self {
        let count = highest_partition + 1;
        let lowest = || PartitionCount::new(count.into()).expect("partitions are few");
        Self {
            current: given.unwrap_or_else(lowest),
            higher: match given {
                None => count + 1..(2 * count).clamp(1024, count + 4096) + 1,
                Some(_) => 0..0,
            },
        }
    }

    pub fn is_given(&self) -> bool {
        self.higher.is_empty()
    }

    /// The likeliest writer of some keys in their partitions, with no test against chance.
    pub fn best_fit<'a>(&self, places: impl Iterator<Item = (&'a [u8], i32)>) -> Option<Candidate> {
        self.ranked(&Trials::loose(places)).first().copied()
    }

    /// ln of the number of candidates that had the same opportunity to match by chance.
    pub(super) fn multiplicity(&self, candidate: Candidate) -> f64 {
        let counts = match candidate.count.get() {
            count if count < self.current.get() => self.current.get() as usize,
            count if count > self.current.get() => self.higher.len(),
            _ => 1,
        };
        (Scheme::ALL.len() as f64 * counts as f64).ln()
    }

    /// Candidates by how well they fit, the best first, and the more widely used of equals.
    pub(super) fn ranked(&self, trials: &Trials<'_>) -> Vec<Candidate> {
        if trials.all.len() < MIN_KEYS {
            return Vec::new();
        }
        let current = self.current.get();
        let top = trials.all.iter().map(|trial| trial.partition).max();
        let above_top = top.map_or(0..0, |top| (top + 1).max(2048)..top + 257);
        let lower: Vec<i32> = ((2..2048).chain(above_top))
            .take_while(|&count| count < current)
            .collect();
        let lower_trials = (65_536 / lower.len().max(1)).max(128);

        let mut candidates: Vec<_> = at_counts((current > 1).then_some(current)).collect();
        let lower = self.by_fit(trials, at_counts(lower), lower_trials);
        candidates.extend(lower.take(SHORTLIST));
        let higher = self.by_fit(trials, at_counts(self.higher.clone()), 32);
        candidates.extend(higher.take(SHORTLIST));
        self.by_fit(trials, candidates.into_iter(), usize::MAX)
            .collect()
    }

    fn by_fit<I: Iterator<Item = Candidate>>(
        &self,
        trials: &Trials<'_>,
        candidates: I,
        limit: usize,
    ) -> impl Iterator<Item = Candidate> + use<I> {
        let fit = |candidate: Candidate| {
            let (hits, eligible) = trials.score(candidate, limit);
            let (count, handicap) = match candidate.count > self.current {
                // A short key's polynomial hash is below all the higher counts, and fits each alike.
                true if candidate.is_polynomial() => (self.current, HIGHER_COUNT_HANDICAP),
                true => (candidate.count, HIGHER_COUNT_HANDICAP),
                false => (candidate.count, 0.0),
            };
            let surprise = surprise(hits, eligible, 1.0 / f64::from(count.get()));
            let fit = surprise - self.multiplicity(candidate) - handicap;
            (hits > 0).then_some((fit, candidate))
        };
        let mut scored: Vec<_> = candidates.filter_map(fit).collect();
        scored.sort_by(|a, b| b.0.total_cmp(&a.0));
        scored.into_iter().map(|(_, candidate)| candidate)
    }
}

fn at_counts(counts: impl IntoIterator<Item = i32>) -> impl Iterator<Item = Candidate> {
    (counts.into_iter())
        .filter_map(|count| PartitionCount::new(count.into()).ok())
        .flat_map(|count| (Scheme::ALL.iter()).map(move |&scheme| Candidate { scheme, count }))
}
