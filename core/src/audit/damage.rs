//! The keys that are split, and the keys that are hot.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::observed::Observed;
use super::sample::RecordSample;
use super::table::Placement;

const HOT_KEYS: usize = 10;
/// Fewer sampled records than this do not show that a key is busier than the rest.
const MIN_SAMPLED_RECORDS: u64 = 10;

/// A key with records in several partitions.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SplitKey<'a> {
    /// Its bytes.
    pub key: &'a [u8],
    /// Its partitions, in order.
    pub sites: Vec<Site>,
    /// The partition with its newest record, unless the timestamps are missing or equal.
    pub newest: Option<i32>,
    /// It was deleted in one partition, while an earlier value lives on in another.
    pub missed_tombstone: bool,
}

/// A split key's records in one partition.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Site {
    /// The partition.
    pub partition: i32,
    /// How many there are.
    pub records: u64,
    /// The highest offset.
    pub last_offset: Option<i64>,
    /// The latest timestamp.
    pub last_time: Option<i64>,
    /// Whether the last of them is a tombstone.
    pub ends_in_tombstone: bool,
}

/// One of the keys with the most records.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct HotKey {
    /// Its bytes.
    pub key: Vec<u8>,
    /// How many records it has.
    pub records: u64,
}

/// The split keys that the audit kept: all of them, unless it sampled.
#[derive(Debug)]
pub struct SplitKeys {
    observed: Observed,
    worst_first: Vec<u32>,
}

impl SplitKeys {
    pub(super) fn new(observed: Observed) -> Self {
        let is_split = |&key: &u32| observed.counted(key as usize).nth(1).is_some();
        let mut worst_first: Vec<u32> = (0..observed.key_count() as u32).filter(is_split).collect();
        worst_first.sort_by_cached_key(|&key| {
            let placements = observed.counted(key as usize);
            let records = placements.clone().map(|placement| placement.records);
            let astray = records.clone().sum::<u64>() - records.max().unwrap_or(0);
            Reverse((
                missed_tombstone(placements),
                astray.min(u32::MAX.into()) as u32,
            ))
        });
        Self {
            observed,
            worst_first,
        }
    }

    /// Keys with a missed tombstone first, then by the records outside the key's main partition.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = SplitKey<'_>> {
        self.worst_first.iter().map(|&key| {
            let placements = self.observed.counted(key as usize);
            SplitKey {
                key: self.observed.key(key as usize),
                sites: placements.clone().map(site).collect(),
                newest: newest(placements.clone()),
                missed_tombstone: missed_tombstone(placements),
            }
        })
    }

    pub(super) fn clear(&mut self) {
        self.worst_first.clear();
    }

    pub(super) fn missed_tombstones(&self) -> usize {
        self.worst_first
            .partition_point(|&key| missed_tombstone(self.observed.counted(key as usize)))
    }
}

fn site(placement: &Placement) -> Site {
    Site {
        partition: placement.partition,
        records: placement.records,
        last_offset: placement.offsets.last(),
        last_time: placement.times.last(),
        ends_in_tombstone: placement.ends_in_tombstone,
    }
}

fn newest<'a>(placements: impl Iterator<Item = &'a Placement> + Clone) -> Option<i32> {
    let mut times = placements.clone().map(|placement| placement.times.last());
    let latest = times.try_fold(i64::MIN, |latest, time| Some(latest.max(time?)))?;
    let mut holders = placements.filter(|placement| placement.times.last() == Some(latest));
    let first = holders.next()?;
    holders.next().is_none().then_some(first.partition)
}

fn missed_tombstone<'a>(placements: impl Iterator<Item = &'a Placement> + Clone) -> bool {
    let values = placements.clone().filter(|it| !it.ends_in_tombstone);
    let Some(oldest_value) = values.map(|value| value.times.last()).min() else {
        return false;
    };
    placements
        .filter(|placement| placement.ends_in_tombstone)
        .any(|tombstone| match oldest_value.zip(tombstone.times.last()) {
            Some((written, deleted)) => written <= deleted,
            // With no times, only a tombstone that had nothing to delete is known to have missed.
            None => !tombstone.has_value,
        })
}

pub(super) fn hot_keys(observed: &Observed) -> Vec<HotKey> {
    let records = |key| observed.counted(key).map(|it| it.records).sum();
    let keys = (0..observed.key_count()).map(|key| (observed.key(key), records(key)));
    busiest(keys.filter(|&(_, records)| records > 1))
}

pub(super) fn estimated_hot_keys(sample: &RecordSample) -> Vec<HotKey> {
    let mut counts = BTreeMap::<&[u8], u64>::new();
    for (key, _) in sample.iter() {
        *counts.entry(key).or_default() += 1;
    }
    counts.retain(|key, &mut records| records >= MIN_SAMPLED_RECORDS && !key.is_empty());
    let scaled = |(key, records)| (key, (records as f64 * sample.weight()).round() as u64);
    busiest(counts.into_iter().map(scaled))
}

fn busiest<'a>(keys: impl Iterator<Item = (&'a [u8], u64)>) -> Vec<HotKey> {
    let mut top: Vec<(&[u8], u64)> = Vec::new();
    for (key, records) in keys {
        let rank = top.partition_point(|&(_, more)| more >= records);
        if rank < HOT_KEYS {
            top.insert(rank, (key, records));
            top.truncate(HOT_KEYS);
        }
    }
    let owned = |(key, records): (&[u8], u64)| HotKey {
        key: key.to_vec(),
        records,
    };
    top.into_iter().map(owned).collect()
}
