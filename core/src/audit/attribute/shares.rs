//! Divides records among the writers, including those that several of them explain.

use std::collections::BTreeMap;

use crate::PartitionCount;
use crate::audit::Shares;
use crate::audit::identify::WriterSet;

const MAX_ROUNDS: usize = 2000;
const PRECISION: f64 = 1e-9;

/// Records, counted by the set of writers that explain them.
#[derive(Clone, Debug, Default)]
pub(super) struct Mixture(BTreeMap<WriterSet, u64>);

impl Mixture {
    pub(super) fn add(&mut self, explainers: WriterSet, records: u64) {
        if records > 0 {
            *self.0.entry(explainers).or_default() += records;
        }
    }

    pub(super) fn records(&self) -> u64 {
        self.0.values().sum()
    }

    pub(super) fn explained_by_exactly(&self, explainers: WriterSet) -> u64 {
        self.0.get(&explainers).copied().unwrap_or(0)
    }

    /// The most likely shares, by expectation-maximisation. Whatever wrote the unexplained records
    /// also wrote some that match a writer by chance, once in `partitions`.
    pub(super) fn shares(&self, writers: usize, partitions: PartitionCount) -> Shares {
        let total = self.records() as f64;
        // The last source is the unexplained one. Where nothing calls for it, it stays at zero.
        let mut shares = vec![1.0; writers];
        shares.push(self.explained_by_exactly(0).min(1) as f64);
        let likelihood = |source: usize, explainers: WriterSet| match source == writers {
            true => 1.0 / f64::from(partitions.get()),
            false => f64::from((explainers >> source) & 1),
        };
        for _ in 0..MAX_ROUNDS {
            let mut next = vec![0.0; shares.len()];
            for (&explainers, &records) in &self.0 {
                let claim = |source: usize| shares[source] * likelihood(source, explainers);
                let claims: f64 = (0..=writers).map(claim).sum();
                for (source, share) in next.iter_mut().enumerate() {
                    *share += records as f64 / total * claim(source) / claims;
                }
            }
            let settled = (shares.iter().zip(&next)).all(|(a, b)| (a - b).abs() < PRECISION);
            shares = next;
            if settled {
                break;
            }
        }
        Shares {
            unexplained: shares.pop().unwrap_or(0.0),
            writers: shares,
        }
    }
}
