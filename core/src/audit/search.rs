//! Finds the fewest writers that account for a topic.
//!
//! Candidates are added one at a time, each for what the earlier ones leave. Then each must prove
//! itself on the keys that none of the others explains, or be dropped.

use std::ops::Range;

use super::evidence::{Judge, MIN_KEYS, surprise};
use super::observed::{Candidate, Observed, WriterSet};
use super::residual::Residual;
use crate::{PartitionCount, Scheme};

/// -ln of the accepted risk of naming a writer that does not exist: 1 in 10,000.
pub(super) const REQUIRED: f64 = 9.21;
/// The same for merely considering one.
const PROMISING: f64 = 3.0;
/// -ln of the odds by which one scheme must beat another to break a tie: 1,000 to 1.
const TIE_BREAK: f64 = 6.91;
/// Favours the inferred count over higher ones that fit as well.
const HIGHER_COUNT_HANDICAP: f64 = 7.0;
/// How many candidates at other counts get a second, longer look.
const SHORTLIST: usize = 24;

pub(super) struct Found {
    /// The first of `schemes`, at the writer's count.
    pub candidate: Candidate,
    pub schemes: Vec<Scheme>,
    /// Keys with records that this writer explains and no other does.
    pub keys: usize,
    /// ln of the odds against chance, after allowing for the number of candidates.
    pub log_odds: f64,
}

pub(super) struct Findings {
    pub writers: Vec<Found>,
    /// Some candidate fits every record, though there may be too few to name it.
    pub one_fits_all: bool,
}

pub(super) struct Search<'a> {
    observed: &'a Observed,
    judge: Judge<'a>,
    current: PartitionCount,
    /// Counts above an inferred one: a dump need not have records from the last partitions.
    higher: Range<i32>,
}

impl<'a> Search<'a> {
    pub(super) fn new(observed: &'a Observed, current: PartitionCount, inferred: bool) -> Self {
        let count = current.get();
        Self {
            observed,
            judge: Judge::new(observed, count),
            current,
            higher: match inferred {
                true => count + 1..(2 * count).clamp(1024, count + 4096) + 1,
                false => 0..0,
            },
        }
    }

    pub(super) fn run(&self) -> Findings {
        let everything = Residual::new(self.observed, Vec::new());
        let ranked = self.ranked(&everything);
        let mut one_fits_all = false;
        for &candidate in ranked.iter().filter(|&&it| self.fits_all(&everything, it)) {
            one_fits_all = true;
            let log_odds = self.log_odds(&everything, candidate);
            if log_odds >= REQUIRED {
                let writers = vec![self.with_ties(&everything, candidate, log_odds)];
                return Findings {
                    writers,
                    one_fits_all,
                };
            }
        }
        let writers = match one_fits_all {
            true => Vec::new(),
            false => self.confirm(self.gather(everything, ranked)),
        };
        Findings {
            writers,
            one_fits_all,
        }
    }

    fn fits_all(&self, everything: &Residual<'_>, candidate: Candidate) -> bool {
        let probed = everything.probe.len();
        everything.score(candidate, probed).0 == probed && self.leave_no_stray(&[candidate])
    }

    fn leave_no_stray(&self, writers: &[Candidate]) -> bool {
        let explainers = self.observed.explainers(writers);
        (self.observed.placements.iter().zip(explainers))
            .all(|(placement, by)| by != 0 || self.observed.key_of(placement).is_empty())
    }

    fn gather(&self, mut residual: Residual<'a>, mut ranked: Vec<Candidate>) -> Vec<Candidate> {
        let mut chosen = Vec::new();
        while chosen.len() < WriterSet::BITS as usize {
            let promising = |&candidate: &Candidate| {
                self.judge.promise(&residual, candidate) - self.multiplicity(candidate) >= PROMISING
            };
            let Some(next) = ranked.into_iter().find(promising) else {
                break;
            };
            chosen.push(next);
            drop(residual);
            residual = Residual::new(self.observed, chosen.clone());
            ranked = self.ranked(&residual);
        }
        chosen
    }

    fn confirm(&self, mut chosen: Vec<Candidate>) -> Vec<Found> {
        let left_by_others = |chosen: &[Candidate], index: usize| {
            let others = [&chosen[..index], &chosen[index + 1..]].concat();
            Residual::new(self.observed, others)
        };
        let odds = loop {
            let odds: Vec<f64> = (0..chosen.len())
                .map(|index| self.log_odds(&left_by_others(&chosen, index), chosen[index]))
                .collect();
            // Of equally weak candidates, the one that was added last goes.
            let weakest = (0..odds.len())
                .rev()
                .min_by(|&a, &b| odds[a].total_cmp(&odds[b]));
            match weakest {
                Some(index) if odds[index] < REQUIRED => chosen.remove(index),
                _ => break odds,
            };
        };
        let mut writers = Vec::new();
        for (index, log_odds) in odds.into_iter().enumerate() {
            let found = self.with_ties(&left_by_others(&chosen, index), chosen[index], log_odds);
            chosen[index] = found.candidate;
            writers.push(found);
        }
        writers
    }

    /// Compares the candidate with the other schemes at its count, on every key: one key outside
    /// ASCII can be all that separates two of them.
    fn with_ties(&self, residual: &Residual<'_>, candidate: Candidate, log_odds: f64) -> Found {
        let count = candidate.count;
        let probed_hits = |rival| residual.score(rival, usize::MAX).0;
        let own_hits = probed_hits(candidate);
        let rivals: Vec<(Candidate, usize)> = (Scheme::ALL.iter())
            .map(|&scheme| Candidate { scheme, count })
            .filter(|&rival| probed_hits(rival) * 5 >= own_hits * 4)
            .map(|rival| (rival, residual.hits(self.observed, rival)))
            .collect();
        let most_hits = rivals.iter().rev().max_by_key(|(_, hits)| hits);
        let &(best, best_hits) = most_hits.expect("the candidate is its own rival");

        // Where no record is left over, one more match decides. Among strays it may be chance.
        let strays = !self.leave_no_stray(&[&residual.others[..], &[best]].concat());
        let tied = |&(rival, hits): &(Candidate, usize)| {
            hits == best_hits
                || strays && {
                    let (disputed, [won, lost]) = residual.duel(self.observed, [best, rival]);
                    let surprise = |hits| surprise(hits, disputed, 1.0 / f64::from(count.get()));
                    surprise(won) - surprise(lost) < TIE_BREAK
                }
        };
        let tied = rivals.into_iter().filter(tied);
        let (schemes, hits): (Vec<_>, Vec<_>) = tied.map(|(it, hits)| (it.scheme, hits)).unzip();
        Found {
            candidate: Candidate {
                scheme: schemes[0],
                count,
            },
            schemes,
            keys: hits[0],
            log_odds,
        }
    }

    fn log_odds(&self, residual: &Residual<'_>, candidate: Candidate) -> f64 {
        self.judge.proof(residual, candidate) - self.multiplicity(candidate)
    }

    /// ln of the number of candidates that had the same opportunity to match by chance.
    fn multiplicity(&self, candidate: Candidate) -> f64 {
        let counts = match candidate.count.get() {
            count if count < self.current.get() => self.current.get() as usize,
            count if count > self.current.get() => self.higher.len(),
            _ => 1,
        };
        (Scheme::ALL.len() as f64 * counts as f64).ln()
    }

    /// Candidates by how well they fit, the best first, and the more widely used of equals.
    fn ranked(&self, residual: &Residual<'_>) -> Vec<Candidate> {
        if residual.trials.len() < MIN_KEYS {
            return Vec::new();
        }
        let current = self.current.get();
        let top = residual.trials.iter().map(|trial| trial.partition).max();
        let above_top = top.map_or(0..0, |top| (top + 1).max(2048)..top + 257);
        let lower: Vec<i32> = ((2..2048).chain(above_top))
            .take_while(|&count| count < current)
            .collect();
        let lower_trials = (65_536 / lower.len().max(1)).max(128);

        let mut candidates: Vec<_> = at_counts((current > 1).then_some(current)).collect();
        let lower = self.by_fit(residual, at_counts(lower), lower_trials);
        candidates.extend(lower.take(SHORTLIST));
        let higher = self.by_fit(residual, at_counts(self.higher.clone()), 32);
        candidates.extend(higher.take(SHORTLIST));
        self.by_fit(residual, candidates.into_iter(), usize::MAX)
            .collect()
    }

    fn by_fit<I: Iterator<Item = Candidate>>(
        &self,
        residual: &Residual<'_>,
        candidates: I,
        trials: usize,
    ) -> impl Iterator<Item = Candidate> + use<I> {
        let fit = |candidate: Candidate| {
            let (hits, eligible) = residual.score(candidate, trials);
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
