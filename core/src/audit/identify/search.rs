//! Finds the fewest writers that account for a topic.
//!
//! Candidates are added one at a time, each for what the earlier ones leave. Then each must prove
//! itself on the keys that none of the others explains, or be dropped.

use super::evidence::{Judge, surprise};
use super::trials::Trials;
use super::{Candidate, Counts, WriterSet, commonest};
use crate::audit::key_index::KeyIndex;
use crate::{PartitionCount, Scheme};

/// -ln of the accepted risk of naming a writer that does not exist: 1 in 10,000.
pub const REQUIRED: f64 = 9.21;
/// The same for merely considering one.
const PROMISING: f64 = 3.0;
/// -ln of the odds by which one scheme must beat another to break a tie: 1,000 to 1.
const TIE_BREAK: f64 = 6.91;
/// A partition with this many times the mean number of keys may be one that a producer sets.
const OVERLOAD: f64 = 1.25;

pub struct Found {
    /// The first of `schemes`, at the writer's count.
    pub candidate: Candidate,
    pub schemes: Vec<Scheme>,
    /// ln of the odds against chance, after allowing for the number of candidates.
    pub log_odds: f64,
}

pub struct Identified {
    pub writers: Vec<Found>,
    /// Some candidate fits every record, though there may be too few to name it.
    pub one_fits_all: bool,
}

struct Search<'a> {
    index: &'a KeyIndex,
    judge: Judge<'a>,
    counts: &'a Counts,
    ignored: Option<i32>,
}

pub fn find_writers(index: &KeyIndex, counts: &Counts) -> Identified {
    if counts.is_given() && counts.current.get() == 1 {
        return every_scheme(index, counts.current);
    }
    let mut search = Search {
        index,
        judge: Judge::new(index, counts.current.get()),
        counts,
        ignored: None,
    };
    let mut identified = search.run();
    // A producer that fills one partition can hide the real writer, or pass for a hash that favours it.
    search.ignored = overloaded(index, counts.current).filter(|_| !identified.one_fits_all);
    if search.ignored.is_some() && search.leaves_most_unexplained(&identified.writers) {
        let writers = search.run().writers;
        if !writers.is_empty() {
            identified.writers = writers;
        }
    }
    identified
}

/// In a topic of one partition no key can be split, and every scheme explains every record.
fn every_scheme(index: &KeyIndex, count: PartitionCount) -> Identified {
    let found = Found {
        candidate: Candidate {
            scheme: Scheme::ALL[0],
            count,
        },
        schemes: Scheme::ALL.to_vec(),
        log_odds: 0.0,
    };
    Identified {
        writers: Vec::from_iter((index.key_count() > 0).then_some(found)),
        one_fits_all: true,
    }
}

fn overloaded(index: &KeyIndex, count: PartitionCount) -> Option<i32> {
    let (partition, keys) = commonest(index.placements.iter().map(|it| it.partition))?;
    let mean = index.placements.len() as f64 / f64::from(count.get());
    (keys as f64 > OVERLOAD * mean).then_some(partition)
}

impl<'a> Search<'a> {
    fn trials(&self, others: Vec<Candidate>) -> Trials<'a> {
        Trials::new(self.index, others, self.ignored)
    }

    fn leaves_most_unexplained(&self, writers: &[Found]) -> bool {
        let writers = writers.iter().map(|found| found.candidate).collect();
        self.trials(writers).all.len() * 2 > self.trials(Vec::new()).all.len()
    }

    fn run(&self) -> Identified {
        let everything = self.trials(Vec::new());
        let ranked = self.counts.ranked(&everything);
        let mut one_fits_all = false;
        for &candidate in ranked.iter().filter(|&&it| self.fits_all(&everything, it)) {
            one_fits_all = true;
            let log_odds = self.log_odds(&everything, candidate);
            if log_odds >= REQUIRED {
                let writers = vec![self.with_ties(&everything, candidate, log_odds)];
                return Identified {
                    writers,
                    one_fits_all,
                };
            }
        }
        let writers = match one_fits_all {
            true => Vec::new(),
            false => self.confirm(self.gather(everything, ranked)),
        };
        Identified {
            writers,
            one_fits_all,
        }
    }

    fn fits_all(&self, everything: &Trials<'_>, candidate: Candidate) -> bool {
        let probed = everything.probe.len();
        everything.score(candidate, probed).0 == probed && self.leave_no_stray(&[candidate])
    }

    fn leave_no_stray(&self, writers: &[Candidate]) -> bool {
        let explainers = self.index.explainers(writers);
        (self.index.placements.iter().zip(explainers))
            .all(|(placement, by)| by != 0 || self.index.key_of(placement).is_empty())
    }

    fn gather(&self, mut trials: Trials<'a>, mut ranked: Vec<Candidate>) -> Vec<Candidate> {
        let mut chosen = Vec::new();
        while chosen.len() < WriterSet::BITS as usize {
            let promising = |&candidate: &Candidate| {
                self.judge.promise(&trials, candidate) - self.counts.multiplicity(candidate)
                    >= PROMISING
            };
            let Some(next) = ranked.into_iter().find(promising) else {
                break;
            };
            chosen.push(next);
            drop(trials);
            trials = self.trials(chosen.clone());
            ranked = self.counts.ranked(&trials);
        }
        chosen
    }

    fn confirm(&self, mut chosen: Vec<Candidate>) -> Vec<Found> {
        let left_by_others = |chosen: &[Candidate], index: usize| {
            let others = [&chosen[..index], &chosen[index + 1..]].concat();
            self.trials(others)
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
    fn with_ties(&self, trials: &Trials<'_>, candidate: Candidate, log_odds: f64) -> Found {
        let count = candidate.count;
        let probed_hits = |rival| trials.score(rival, usize::MAX).0;
        let own_hits = probed_hits(candidate);
        let rivals: Vec<(Candidate, usize)> = (Scheme::ALL.iter())
            .map(|&scheme| Candidate { scheme, count })
            .filter(|&rival| probed_hits(rival) * 5 >= own_hits * 4)
            .map(|rival| (rival, trials.hits(self.index, rival)))
            .collect();
        let most_hits = rivals.iter().rev().max_by_key(|(_, hits)| hits);
        let &(best, best_hits) = most_hits.expect("the candidate is its own rival");

        // If every record is explained, one more match decides. Otherwise an extra match may be chance.
        let strays = !self.leave_no_stray(&[&trials.others[..], &[best]].concat());
        let tied = |&(rival, hits): &(Candidate, usize)| {
            hits == best_hits
                || strays && {
                    let (disputed, [won, lost]) = trials.duel(self.index, [best, rival]);
                    let surprise = |hits| surprise(hits, disputed, 1.0 / f64::from(count.get()));
                    surprise(won) - surprise(lost) < TIE_BREAK
                }
        };
        let tied = rivals.into_iter().filter(tied);
        let schemes: Vec<_> = tied.map(|(it, _)| it.scheme).collect();
        Found {
            candidate: Candidate {
                scheme: schemes[0],
                count,
            },
            schemes,
            log_odds,
        }
    }

    fn log_odds(&self, trials: &Trials<'_>, candidate: Candidate) -> f64 {
        self.judge.proof(trials, candidate) - self.counts.multiplicity(candidate)
    }
}
