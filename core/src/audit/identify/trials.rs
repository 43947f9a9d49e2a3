//! The keys that the writers found so far leave unexplained. Each is a *trial*: an independent test of
//! the next candidate.

use std::cell::OnceCell;

use super::Candidate;
use crate::audit::key_index::KeyIndex;
use crate::hash::Digest;
use crate::{KeyBuffer, Scheme};

/// Enough to name a writer with a few percent of what is left.
const PROBED_TRIALS: usize = 8192;
const BATCH_BYTES: usize = 256 << 10;

/// Some keys, hashed by each scheme on first use, to be reduced at many counts.
pub(super) struct Probe<'a> {
    keys: Vec<&'a [u8]>,
    digests: Vec<OnceCell<Vec<Digest>>>,
}

impl<'a> Probe<'a> {
    pub(super) fn new(keys: Vec<&'a [u8]>) -> Self {
        let digests = vec![OnceCell::new(); Scheme::ALL.len()];
        Self { keys, digests }
    }

    pub(super) fn len(&self) -> usize {
        self.keys.len()
    }

    pub(super) fn key(&self, index: usize) -> &'a [u8] {
        self.keys[index]
    }

    pub(super) fn digests(&self, scheme: Scheme) -> &[Digest] {
        self.digests[scheme as usize].get_or_init(|| {
            let mut digests = Vec::with_capacity(self.keys.len());
            let mut batch = KeyBuffer::new();
            for (index, key) in self.keys.iter().enumerate() {
                batch.push(Some(key));
                if batch.byte_len() >= BATCH_BYTES || index + 1 == self.keys.len() {
                    let hashed = scheme.hash_many(&batch.keys());
                    digests.extend(hashed.expect("a buffer's keys are well formed"));
                    batch.clear();
                }
            }
            digests
        })
    }

    pub(super) fn place(&self, candidate: Candidate) -> impl Iterator<Item = i32> {
        let reduction = candidate.scheme.reduction();
        let digests = self.digests(candidate.scheme).iter();
        digests.map(move |&digest| reduction.apply(digest, candidate.count))
    }
}

/// A key, and the partition in which a candidate must put it to score.
#[derive(Clone, Copy)]
pub(super) struct Trial {
    pub key: u32,
    pub slot: u32,
    pub partition: i32,
}

/// One trial for each key that has unexplained records: its busiest unexplained partition.
/// However often a key is repeated, and however widely it is scattered, it is one piece of evidence.
pub(super) struct Trials<'a> {
    /// The writers that left these trials.
    pub others: Vec<Candidate>,
    pub all: Vec<Trial>,
    /// The keys of the first trials.
    pub probe: Probe<'a>,
}

impl<'a> Trials<'a> {
    /// The records in the partition `ignored` are left out.
    pub(super) fn new(index: &'a KeyIndex, others: Vec<Candidate>, ignored: Option<i32>) -> Self {
        let explainers = index.explainers(&others);
        let trial = |key: usize| {
            let unexplained = index.places(key).filter(|&at| explainers[at] == 0);
            let busiest = unexplained
                .map(|at| &index.placements[at])
                .filter(|placement| Some(placement.partition) != ignored)
                .max_by_key(|placement| (placement.records, placement.lot()))?;
            // Clients differ on whether an empty key is a key, so it says nothing of the scheme.
            (!index.key_of(busiest).is_empty()).then_some(Trial {
                key: key as u32,
                slot: busiest.slot,
                partition: busiest.partition,
            })
        };
        let trials: Vec<Trial> = (0..index.key_count()).filter_map(trial).collect();
        let probed = trials.iter().take(PROBED_TRIALS);
        let probe = Probe::new(probed.map(|trial| index.arena.get(trial.slot)).collect());
        Self {
            others,
            all: trials,
            probe,
        }
    }

    /// Keys and their partitions that are in no index, and so can only be [scored](Self::score).
    pub(super) fn loose(places: impl Iterator<Item = (&'a [u8], i32)>) -> Self {
        let trial = |(key, partition), at| {
            (
                key,
                Trial {
                    key: at,
                    slot: at,
                    partition,
                },
            )
        };
        let (keys, all) = places.zip(0..).map(|(place, at)| trial(place, at)).unzip();
        Self {
            others: Vec::new(),
            all,
            probe: Probe::new(keys),
        }
    }

    /// Of the first `limit` trials: how many the candidate matches, and how many are within its count.
    pub(super) fn score(&self, candidate: Candidate, limit: usize) -> (usize, usize) {
        let (mut hits, mut eligible) = (0, 0);
        for (placed, trial) in self.probe.place(candidate).zip(&self.all).take(limit) {
            hits += usize::from(placed == trial.partition);
            eligible += usize::from(trial.partition < candidate.count.get());
        }
        (hits, eligible)
    }

    /// How many of all the trials, probed or not, the candidate matches.
    pub(super) fn hits(&self, index: &KeyIndex, candidate: Candidate) -> usize {
        let placed = candidate.place(&index.arena.keys());
        let matches = |trial: &&Trial| placed[trial.slot as usize] == trial.partition;
        self.all.iter().filter(matches).count()
    }

    /// On how many trials two candidates disagree, and how many of those each one matches.
    pub(super) fn duel(&self, index: &KeyIndex, pair: [Candidate; 2]) -> (usize, [usize; 2]) {
        let placed = pair.map(|candidate| candidate.place(&index.arena.keys()));
        let (mut disputed, mut hits) = (0, [0; 2]);
        for trial in &self.all {
            let [first, second] = [0, 1].map(|side| placed[side][trial.slot as usize]);
            if first != second {
                disputed += 1;
                hits[0] += usize::from(first == trial.partition);
                hits[1] += usize::from(second == trial.partition);
            }
        }
        (disputed, hits)
    }
}
