//! The writers' shares over time, and by the value of a header.

use std::collections::BTreeMap;

use super::Attributed;
use super::shares::Mixture;
use crate::audit::collect::{ABSENT, OVERFLOW};
use crate::audit::{LabelShares, Period};

const PERIODS: i64 = 60;

impl Attributed {
    pub fn timeline(&self) -> Vec<Period> {
        let times = || self.sightings.iter().filter_map(|it| it.time);
        let Some((first, last)) = times().min().zip(times().max()) else {
            return Vec::new();
        };
        let length = (last - first) / PERIODS + 1;
        let mut periods = vec![Mixture::default(); ((last - first) / length + 1) as usize];
        for sighting in &self.sightings {
            if let Some(time) = sighting.time {
                let by = self.explainers_of(&sighting.key, sighting.partition);
                periods[((time - first) / length) as usize].add(by, 1);
            }
        }
        let period = |(mixture, index): (&Mixture, i64)| {
            let start = first + index * length;
            Period {
                times: start..=start.saturating_add(length - 1),
                records: (mixture.records() as f64 * self.records_per_sighting).round() as u64,
                shares: mixture.shares(self.found.len(), self.partitions),
            }
        };
        periods.iter().zip(0..).map(period).collect()
    }

    /// Empty where no record has the header.
    pub fn by_label(
        &self,
        names: &BTreeMap<u16, Vec<u8>>,
        null_keys: &BTreeMap<u16, u64>,
    ) -> Vec<LabelShares> {
        let mut mixtures =
            BTreeMap::from_iter(null_keys.keys().map(|&id| (id, Mixture::default())));
        for part in &self.index.labelled {
            let at = part.placement as usize;
            let placement = &self.index.placements[at];
            if placement.records > 0 {
                let records = part.records.saturating_mul(placement.weight());
                let mixture = mixtures.entry(part.label).or_default();
                mixture.add(self.explainers[at], records);
            }
        }
        if mixtures.keys().all(|&id| id == ABSENT) {
            return Vec::new();
        }
        if self.index.labelled.is_empty() && self.placements().next().is_some() {
            mixtures.insert(ABSENT, self.mixture());
        }
        let row = |(id, mixture): (u16, Mixture)| LabelShares {
            label: names.get(&id).cloned(),
            overflow: id == OVERFLOW,
            records: mixture.records(),
            null_key_records: null_keys.get(&id).copied().unwrap_or(0),
            shares: mixture.shares(self.found.len(), self.partitions),
        };
        let mut rows: Vec<_> = mixtures.into_iter().map(row).collect();
        rows.sort_by(|a, b| (b.records, &a.label).cmp(&(a.records, &b.label)));
        rows
    }
}
