//! The keys that are split, the keys that are out of place, and the keys that are hot.

use std::cmp::Reverse;

use serde::{Serialize, Serializer};

use super::collect::{Ending, Placement};
use super::identify::Candidate;
use super::key_index::KeyIndex;
use super::shown::{self, ShownKey};

const HOT_KEYS: usize = 10;
const SERIALIZED_SPLIT_KEYS: usize = 100;

/// A key with records in several partitions.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct SplitKey<'a> {
    /// Its bytes.
    #[serde(flatten)]
    pub key: ShownKey<'a>,
    /// Its partitions, in order.
    #[serde(rename = "partitions")]
    pub sites: Vec<Site>,
    /// The partition with its newest record, unless the timestamps are missing or equal.
    #[serde(rename = "newest_partition")]
    pub newest: Option<i32>,
    /// It was deleted in one partition, while an earlier value lives on in another.
    pub missed_tombstone: bool,
}

/// A key's records in one partition.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Site {
    /// The partition.
    pub partition: i32,
    /// How many there are. Past the memory budget it may be an estimate, or 1 for "some".
    pub records: u64,
    /// The highest offset.
    pub last_offset: Option<i64>,
    /// The latest timestamp.
    #[serde(serialize_with = "shown::time")]
    pub last_time: Option<i64>,
    /// Whether the last of them is a tombstone.
    pub ends_in_tombstone: bool,
}

/// A key's records outside the partition where it belongs. The key need not be split.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct MisplacedKey<'a> {
    /// Its bytes, or those of the part that the routing hashes.
    pub key: ShownKey<'a>,
    /// Where the records are.
    pub site: Site,
    /// Where the expected scheme puts it, or else the largest writer's.
    pub belongs_in: i32,
}

/// One of the keys with the most records.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct HotKey {
    /// Its bytes.
    #[serde(flatten)]
    pub key: ShownKey<'static>,
    /// How many records it has.
    pub records: u64,
}

/// The split and misplaced keys that the audit kept: all of them, unless they exceeded its memory
/// budget.
#[derive(Debug)]
pub struct SplitKeys {
    hashed: KeyIndex,
    whole_keys: Option<KeyIndex>,
    target: Option<Candidate>,
    worst_first: Vec<u32>,
    redacted: bool,
}

impl SplitKeys {
    /// Lists nothing unless `are_keys`.
    pub(super) fn new(
        hashed: KeyIndex,
        whole_keys: Option<KeyIndex>,
        target: Option<Candidate>,
        are_keys: bool,
    ) -> Self {
        let index = whole_keys.as_ref().unwrap_or(&hashed);
        let split = index.keys().filter(|&key| are_keys && index.is_split(key));
        let mut worst_first = Vec::from_iter(split.map(|key| key as u32));
        worst_first.sort_by_cached_key(|&key| {
            let key = key as usize;
            let most = index.counted(key).map(|placement| placement.records).max();
            let astray = index.records(key) - most.unwrap_or(0);
            Reverse((
                missed_tombstone(index, key),
                astray.min(u32::MAX.into()) as u32,
            ))
        });
        Self {
            hashed,
            whole_keys,
            target: target.filter(|_| are_keys),
            worst_first,
            redacted: false,
        }
    }

    /// Keys with a missed tombstone first, then by the records outside the key's main partition.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = SplitKey<'_>> {
        let index = self.index();
        self.ranked().map(|key| SplitKey {
            key: self.shown(index.key(key)),
            sites: index.counted(key).map(site).collect(),
            newest: newest(index.counted(key)),
            missed_tombstone: missed_tombstone(index, key),
        })
    }

    /// Nothing, where no scheme is expected and no writer was found.
    pub fn misplaced(&self) -> impl Iterator<Item = MisplacedKey<'_>> {
        self.hashed.placements.iter().filter_map(|placement| {
            let key = self.hashed.key_of(placement);
            let belongs_in = self.target?.partition(key);
            (placement.records > 0 && placement.partition != belongs_in).then(|| MisplacedKey {
                key: self.shown(key),
                site: site(placement),
                belongs_in,
            })
        })
    }

    pub(super) fn redact(&mut self) {
        self.redacted = true;
    }

    pub(super) fn estimated_count(&self) -> u64 {
        self.index().weigh(self.ranked())
    }

    pub(super) fn missed_tombstones(&self) -> u64 {
        let index = self.index();
        index.weigh(
            self.ranked()
                .take_while(|&key| missed_tombstone(index, key)),
        )
    }

    fn index(&self) -> &KeyIndex {
        self.whole_keys.as_ref().unwrap_or(&self.hashed)
    }

    fn ranked(&self) -> impl ExactSizeIterator<Item = usize> {
        self.worst_first.iter().map(|&key| key as usize)
    }

    fn shown<'a>(&self, key: &'a [u8]) -> ShownKey<'a> {
        let mut key = ShownKey::new(key);
        if self.redacted {
            key.redact();
        }
        key
    }
}

impl Serialize for SplitKeys {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_seq(self.iter().take(SERIALIZED_SPLIT_KEYS))
    }
}

fn site(placement: &Placement) -> Site {
    Site {
        partition: placement.partition,
        records: placement.records,
        last_offset: placement.offsets.last(),
        last_time: placement.times.last(),
        ends_in_tombstone: placement.ending == Ending::Tombstone,
    }
}

fn newest<'a>(placements: impl Iterator<Item = &'a Placement> + Clone) -> Option<i32> {
    let known_time = |it: &Placement| it.times.last().filter(|_| it.ending != Ending::Unknown);
    let mut times = placements.clone().map(known_time);
    let latest = times.try_fold(i64::MIN, |latest, time| Some(latest.max(time?)))?;
    let mut holders = placements.filter(|placement| placement.times.last() == Some(latest));
    let first = holders.next()?;
    holders.next().is_none().then_some(first.partition)
}

/// Whether `value` is live, and `tombstone`, which lies elsewhere, should have deleted it.
fn survives(value: &Placement, tombstone: &Placement) -> bool {
    matches!(value.ending, Ending::Value | Ending::Empty)
        && tombstone.ending == Ending::Tombstone
        && match value.times.last().zip(tombstone.times.last()) {
            Some((written, deleted)) => written <= deleted,
            // With no times, only a tombstone that had nothing to delete is known to have missed.
            None => !tombstone.has_value,
        }
}

/// Whether some value of the key `live` survives a tombstone of the key `deleted`.
pub(super) fn outlives(index: &KeyIndex, live: usize, deleted: usize) -> bool {
    let values = index
        .counted(live)
        .filter(|it| matches!(it.ending, Ending::Value | Ending::Empty));
    let oldest = values.min_by_key(|it| it.times.last());
    oldest.is_some_and(|value| index.counted(deleted).any(|it| survives(value, it)))
}

pub(super) fn missed_tombstone(index: &KeyIndex, key: usize) -> bool {
    index.is_split(key) && outlives(index, key, key)
}

pub(super) fn hot_keys(index: &KeyIndex) -> Vec<HotKey> {
    let is_sampled = index.one_key_in > 1;
    let mut top: Vec<(usize, u64)> = Vec::new();
    for key in index.keys() {
        let records = index.records(key);
        let rank = top.partition_point(|&(_, more)| more >= records);
        if rank < HOT_KEYS && records > 1 && (!is_sampled || index.counted(key).any(|it| it.is_hot))
        {
            top.insert(rank, (key, records));
            top.truncate(HOT_KEYS);
        }
    }
    let owned = |(key, records)| HotKey {
        key: ShownKey::new(index.key(key).to_vec()),
        records,
    };
    top.into_iter().map(owned).collect()
}
