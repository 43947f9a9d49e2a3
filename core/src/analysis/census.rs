//! How often each key occurs. Only the heaviest keys' bytes are kept.

use std::collections::HashMap;

use xxhash_rust::xxh3::xxh3_64;

const HEAVY_KEYS: usize = 5;

/// A key that occurs more than once.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct HeavyKey {
    pub key: Vec<u8>,
    pub records: u64,
}

/// Counts records and distinct keys.
#[derive(Debug, Default)]
pub struct Census {
    records_by_fingerprint: HashMap<u64, u64>,
    heaviest: Vec<HeavyKey>,
    records: u64,
    null_records: u64,
    /// Keys that were known to occur once, and so needed no fingerprint.
    lone_keys: u64,
}

impl Census {
    /// Counts a record, and says whether its key is new. A null key is no key, so it never is.
    pub fn add(&mut self, key: Option<&[u8]>) -> bool {
        self.records += 1;
        let Some(key) = key else {
            self.null_records += 1;
            return false;
        };
        let count = self.records_by_fingerprint.entry(xxh3_64(key)).or_default();
        *count += 1;
        let records = *count;
        let to_beat = self.heaviest.get(HEAVY_KEYS - 1).map_or(1, |k| k.records);
        if records > to_beat {
            self.promote(key, records);
        }
        records == 1
    }

    /// Counts records whose keys are not empty and occur nowhere else, in no memory.
    pub fn add_lone_keys(&mut self, keys: u64) {
        self.records += keys;
        self.lone_keys += keys;
    }

    fn promote(&mut self, key: &[u8], records: u64) {
        match self.heaviest.iter_mut().find(|heavy| heavy.key == key) {
            Some(heavy) => heavy.records = records,
            None => self.heaviest.push(HeavyKey {
                key: key.to_vec(),
                records,
            }),
        }
        self.heaviest
            .sort_by_key(|heavy| std::cmp::Reverse(heavy.records));
        self.heaviest.truncate(HEAVY_KEYS);
    }

    /// All records, those with a null key included.
    pub fn records(&self) -> u64 {
        self.records
    }

    pub fn null_records(&self) -> u64 {
        self.null_records
    }

    pub fn records_of(&self, key: &[u8]) -> u64 {
        let count = self.records_by_fingerprint.get(&xxh3_64(key));
        count.copied().unwrap_or(0)
    }

    pub fn distinct_keys(&self) -> u64 {
        self.records_by_fingerprint.len() as u64 + self.lone_keys
    }

    /// The most repeated keys, heaviest first.
    pub fn heaviest(&self) -> &[HeavyKey] {
        &self.heaviest
    }

    /// The sum over keys of their record count squared, which is what makes a load vary.
    pub fn sum_of_squares(&self) -> f64 {
        let counts = self.records_by_fingerprint.values();
        let squares = counts.map(|&count| u128::from(count).pow(2));
        (squares.sum::<u128>() + u128::from(self.lone_keys)) as f64
    }
}
