//! How evenly a placement loads the partitions, against what a perfect hash would do.

use crate::PartitionCount;

/// Standard deviations that chance exceeds once in 30,000, as one run judges dozens of placements.
const BEYOND_CHANCE: f64 = 4.0;
/// Standard deviations that hold 95% of chance outcomes between them.
const USUAL: f64 = 1.96;
/// Below this many keys a partition, the chi-squared approximation does not hold.
const KEYS_PER_PARTITION_TO_JUDGE: f64 = 5.0;
/// Repeats count as hot keys once they would double the variation under a perfect hash.
const HOT_KEY_FACTOR: f64 = 2.0;

/// Records and distinct keys in each partition.
#[derive(Clone, Debug)]
pub struct Load {
    records: Vec<u64>,
    keys: Vec<u64>,
}

/// What explains a load.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum SpreadVerdict {
    /// No worse than chance.
    Even,
    /// Distinct keys are spread well, but some repeat so often that no hash would help.
    HotKeys,
    /// Distinct keys bunch up more than chance explains.
    PoorHash,
    TooFewKeys,
}

/// Variations are coefficients of variation, from the population standard deviation.
#[derive(Clone, Debug)]
pub struct Evenness {
    pub variation: f64,
    pub max_minus_min: u64,
    /// A perfect hash's typical variation, given how often these keys repeat.
    pub expected_variation: f64,
    /// The variation when each key counts once.
    pub distinct_variation: f64,
    /// Where a perfect hash puts `distinct_variation` 19 times in 20.
    pub chance_range: [f64; 2],
    pub verdict: SpreadVerdict,
}

impl Load {
    pub fn new(partitions: PartitionCount) -> Self {
        let empty = vec![0; partitions.get() as usize];
        Self {
            records: empty.clone(),
            keys: empty,
        }
    }

    /// Adds a batch's partitions, leaving out unkeyed records.
    pub fn add(&mut self, partitions: &[i32], key_is_new: &[bool]) {
        for (&partition, &is_new) in partitions.iter().zip(key_is_new) {
            if let Ok(partition) = usize::try_from(partition) {
                self.records[partition] += 1;
                self.keys[partition] += u64::from(is_new);
            }
        }
    }

    pub fn records(&self) -> &[u64] {
        &self.records
    }

    /// `sum_of_squares` is that of the placed keys' record counts. `None` if no record was placed.
    pub fn evenness(&self, sum_of_squares: f64) -> Option<Evenness> {
        let records = self.records.iter().sum::<u64>() as f64;
        let keys = self.keys.iter().sum::<u64>().max(1) as f64;
        if records == 0.0 {
            return None;
        }
        let freedom = self.records.len() as f64 - 1.0;
        let by_chance = |deviations| (chi_squared_at(deviations, freedom) / keys).sqrt();

        let record_variation = variation(&self.records);
        let distinct_variation = variation(&self.keys);
        let expected_variation = (freedom * sum_of_squares).sqrt() / records;
        let enough_keys = keys >= KEYS_PER_PARTITION_TO_JUDGE * (freedom + 1.0);
        let repeats_dominate = expected_variation > HOT_KEY_FACTOR * (freedom / keys).sqrt();

        let verdict = if enough_keys && distinct_variation > by_chance(BEYOND_CHANCE) {
            SpreadVerdict::PoorHash
        } else if repeats_dominate && record_variation > by_chance(USUAL) {
            SpreadVerdict::HotKeys
        } else if enough_keys {
            SpreadVerdict::Even
        } else {
            SpreadVerdict::TooFewKeys
        };
        Some(Evenness {
            variation: record_variation,
            max_minus_min: self.records.iter().max()? - self.records.iter().min()?,
            expected_variation,
            distinct_variation,
            chance_range: [by_chance(-USUAL), by_chance(USUAL)],
            verdict,
        })
    }
}

impl SpreadVerdict {
    pub fn name(self) -> &'static str {
        match self {
            Self::Even => "even",
            Self::HotKeys => "hot_keys",
            Self::PoorHash => "poor_hash",
            Self::TooFewKeys => "too_few_keys",
        }
    }
}

fn variation(counts: &[u64]) -> f64 {
    let mean = counts.iter().sum::<u64>() as f64 / counts.len() as f64;
    if mean == 0.0 {
        return 0.0;
    }
    let squares: f64 = counts.iter().map(|&n| (n as f64 - mean).powi(2)).sum();
    (squares / counts.len() as f64).sqrt() / mean
}

/// The chi-squared quantile at a normal deviate, by Wilson and Hilferty's approximation.
fn chi_squared_at(deviations: f64, freedom: f64) -> f64 {
    if freedom == 0.0 {
        return 0.0;
    }
    let variance = 2.0 / (9.0 * freedom);
    let root = 1.0 - variance + deviations * variance.sqrt();
    freedom * root.max(0.0).powi(3)
}
