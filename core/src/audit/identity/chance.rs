//! Whether two sets of numbers share more than their density would give by chance.

use crate::audit::identify::{REQUIRED, surprise};

/// The density near a number is taken over this many neighbours on each side.
const NEIGHBOURS: usize = 32;
/// Allows for the several pairs of forms that are tried.
const MULTIPLICITY: f64 = 3.0;
/// Ids cluster, so the density is only an estimate, and a real overlap must clear it well.
const LEAST_EFFECT: f64 = 1.5;

/// Numbers in order, as one key in `one_in` shows them.
pub struct Population {
    numbers: Vec<i64>,
    /// Every difference between them is a multiple of this.
    stride: u64,
    one_in: u64,
}

impl Population {
    pub fn new(numbers: Vec<i64>, one_in: u64) -> Self {
        let gcd = |mut a: u64, mut b: u64| {
            while b != 0 {
                (a, b) = (b, a % b);
            }
            a
        };
        let gaps = numbers.windows(2).map(|pair| pair[0].abs_diff(pair[1]));
        // A few numbers have a common stride by luck.
        let stride = if numbers.len() < 8 {
            1
        } else {
            gaps.fold(0, gcd).max(1)
        };
        Self {
            numbers,
            stride,
            one_in,
        }
    }

    pub fn numbers(&self) -> &[i64] {
        &self.numbers
    }

    /// Whether luck would not put `hits` of the `probes` among these numbers.
    pub fn is_beyond_chance(&self, probes: impl Iterator<Item = i64>, hits: usize) -> bool {
        let (trials, expected) = probes.fold((0, 0.0), |(trials, expected), probe| {
            (trials + 1, expected + self.density_near(probe))
        });
        let chance = (expected / trials as f64).max(f64::MIN_POSITIVE);
        hits as f64 >= LEAST_EFFECT * expected
            && surprise(hits.min(trials), trials, chance) >= REQUIRED + MULTIPLICITY
    }

    /// The share of the possible numbers around `number` that are here, leaving itself out.
    fn density_near(&self, number: i64) -> f64 {
        let below = self.numbers.partition_point(|&it| it < number);
        let above = self.numbers.partition_point(|&it| it <= number);
        let lower = &self.numbers[below.saturating_sub(NEIGHBOURS)..below];
        let upper = &self.numbers[above..self.numbers.len().min(above + NEIGHBOURS)];
        let span = lower
            .first()
            .unwrap_or(&number)
            .abs_diff(*upper.last().unwrap_or(&number));
        let present = (lower.len() + upper.len()) as f64 * self.one_in as f64;
        match span / self.stride {
            0 => 1.0,
            places => (present / places as f64).min(1.0),
        }
    }
}
