//! How unlikely a candidate's matches are, if it wrote nothing.
//!
//! A random hash matches once in `n`. Real hashes on real keys can match far more often without
//! having written anything, so the test takes the highest of several rates as the rate of chance.

use std::collections::{BTreeMap, HashSet};

use super::Candidate;
use super::trials::{Probe, Trials};
use crate::audit::key_index::KeyIndex;
use crate::hash::{Digest, HashFunction};

/// Fewer keys name no writer, however many partitions there are.
pub(super) const MIN_KEYS: usize = 8;
const BACKGROUND_KEYS: usize = 2048;

/// The Chernoff bound on `hits` or more in `trials` at the rate `chance`, as -ln of the probability.
/// This is called the *surprise*: the higher it is, the less chance explains the hits.
pub fn surprise(hits: usize, trials: usize, chance: f64) -> f64 {
    let (hits, misses) = (hits as f64, (trials - hits) as f64);
    let expected = (hits + misses) * chance;
    if hits <= expected {
        return 0.0;
    }
    let term = |seen: f64, due: f64| match seen > 0.0 {
        true => seen * (seen / due).ln(),
        false => 0.0,
    };
    term(hits, expected) + term(misses, hits + misses - expected)
}

impl Candidate {
    /// On sequential ids these hashes count up, much as a round-robin producer does.
    pub(super) fn is_polynomial(self) -> bool {
        use HashFunction::{JavaString, JavaStringPositive};
        matches!(self.scheme.hash_function(), JavaString | JavaStringPositive)
    }

    /// The match rate that the candidate needs, on a scale from chance (0) to perfect (1). A hash
    /// that keeps its keys' patterns can partly agree with a custom partitioner.
    fn least_effect(self) -> f64 {
        use HashFunction::{Crc32, Crc32CharLength, Crc32Utf16, Fnv1a};
        let count = self.count.get();
        let keeps_low_bits = count.count_ones() == 1 && count <= 16;
        match self.scheme.hash_function() {
            _ if self.is_polynomial() => 0.95,
            Crc32 | Crc32CharLength | Crc32Utf16 | Fnv1a if keeps_low_bits => 1.4 / count as f64,
            _ => 0.0,
        }
    }
}

/// One trial, as one candidate fares in it.
struct Attempt {
    observed: i32,
    placed: i32,
    sign_bit: bool,
    /// Another writer puts the key where the candidate does, so this trial cannot be a hit.
    shadowed: bool,
    /// How often the candidate puts the topic's other keys in the observed partition.
    usual_rate: f64,
    /// The key's [serial number](serial_number), for a hash that counts up with it.
    serial: Option<u64>,
}

/// The last run of digits in a key, or else its last byte.
fn serial_number(key: &[u8]) -> u64 {
    let mut runs = key.rsplit(|byte| !byte.is_ascii_digit());
    match runs.find(|run| !run.is_empty()) {
        Some(digits) => digits.iter().fold(0, |number: u64, digit| {
            number.wrapping_mul(10).wrapping_add((digit - b'0').into())
        }),
        None => key.last().copied().map_or(0, u64::from),
    }
}

/// Tests a candidate's matches against how its hash spreads this topic's keys anyway.
pub(super) struct Judge<'a> {
    background: Probe<'a>,
    /// The data is a dump of one partition, or else the work of a producer that uses only one.
    one_partition: bool,
    current_count: i32,
}

impl<'a> Judge<'a> {
    pub(super) fn new(index: &'a KeyIndex, current_count: i32) -> Self {
        let keys = 0..index.key_count().min(BACKGROUND_KEYS);
        let placements = &index.placements;
        Self {
            background: Probe::new(keys.map(|key| index.key(key)).collect()),
            one_partition: placements.is_sorted_by(|a, b| a.partition == b.partition),
            current_count,
        }
    }

    /// A first score, which decides whether to consider a candidate. Writers not yet found may look
    /// like the patterns that [`proof`](Self::proof) rejects, so this ignores them.
    pub(super) fn promise(&self, trials: &Trials<'_>, candidate: Candidate) -> f64 {
        let attempts = self.attempts(trials, candidate);
        let tally = Tally::new(attempts.iter(), candidate);
        tally.surprise(tally.plain_chance())
    }

    /// The final score: the surprise that is left after allowing for every other cause of the
    /// matches.
    pub(super) fn proof(&self, trials: &Trials<'_>, candidate: Candidate) -> f64 {
        let attempts = self.attempts(trials, candidate);
        // An unknown reduction of a known hash agrees with the known ones while the sign bit is
        // clear. A real writer does as well on both halves.
        let [clear, set] = [false, true].map(|bit| {
            let half = attempts.iter().filter(|a| a.sign_bit == bit && !a.shadowed);
            Tally::new(half, candidate)
        });
        let tally = match clear.differs_from(&set) {
            true if clear.rate() < set.rate() => clear,
            true => set,
            false => Tally::new(attempts.iter(), candidate),
        };
        let chance = tally.plain_chance().max(tally.patterned_chance());
        if tally.rate() < chance + (1.0 - chance) * candidate.least_effect() {
            return 0.0;
        }
        tally.surprise(chance)
    }

    fn attempts(&self, trials: &Trials<'_>, candidate: Candidate) -> Vec<Attempt> {
        let habits = Habits::new(&self.background, &trials.others, candidate);
        // In a dump of one partition, all keys hash alike because of how they were selected. That is
        // no bias of the hash.
        let preselected = self.one_partition
            && candidate.count.get() >= self.current_count
            && !candidate.is_polynomial()
            && candidate.count.get() > 4;
        let others: Vec<Vec<i32>> = (trials.others.iter())
            .map(|&other| trials.probe.place(other).collect())
            .collect();
        let digests = trials.probe.digests(candidate.scheme);
        let mut seen = HashSet::with_capacity(digests.len());
        let mut attempts = Vec::with_capacity(digests.len());
        for (index, placed) in trials.probe.place(candidate).enumerate() {
            // Keys that the hash cannot tell apart are one key to it.
            if !seen.insert(digests[index]) {
                continue;
            }
            let trial = trials.all[index];
            let in_background = (trial.key as usize) < self.background.len();
            attempts.push(Attempt {
                observed: trial.partition,
                placed,
                sign_bit: matches!(digests[index], Digest::Word(hash) if hash >> 31 == 1),
                shadowed: others.iter().any(|other| other[index] == placed),
                serial: (candidate.is_polynomial()).then(|| serial_number(trials.probe.key(index))),
                usual_rate: match preselected {
                    true => 0.0,
                    false => habits.rate(trial.partition, in_background.then_some(placed)),
                },
            });
        }
        attempts
    }
}

/// Where a candidate puts the topic's keys when the other writers put them elsewhere. It exposes
/// a hash that favours some partitions, or that mirrors another writer's.
struct Habits {
    keys: usize,
    /// By partition: the keys that another writer puts there, and those that only the candidate does.
    counts: BTreeMap<i32, (usize, usize)>,
}

impl Habits {
    fn new(background: &Probe<'_>, others: &[Candidate], candidate: Candidate) -> Self {
        let mut counts = BTreeMap::<i32, (usize, usize)>::new();
        let mut others: Vec<_> = others.iter().map(|&it| background.place(it)).collect();
        let mut taken = Vec::new();
        for placed in background.place(candidate) {
            taken.clear();
            taken.extend(others.iter_mut().filter_map(Iterator::next));
            taken.sort_unstable();
            taken.dedup();
            for &partition in &taken {
                counts.entry(partition).or_default().0 += 1;
            }
            counts.entry(placed).or_default().1 += usize::from(!taken.contains(&placed));
        }
        Self {
            keys: background.len(),
            counts,
        }
    }

    /// How often the candidate puts a key in `partition`. `own` is where it puts the key being
    /// tested, which is left out of the rate.
    fn rate(&self, partition: i32, own: Option<i32>) -> f64 {
        let (taken, placed) = self.counts.get(&partition).copied().unwrap_or_default();
        let placed = placed - usize::from(own == Some(partition));
        let free = self.keys - taken - usize::from(own.is_some());
        placed as f64 / free.max(1) as f64
    }
}

#[derive(Default)]
struct Tally {
    count: i32,
    /// Trials in a partition that exists at the candidate's count.
    eligible: usize,
    hits: usize,
    usual_hits: f64,
    /// Misses, by how many partitions they were off.
    shifts: BTreeMap<i32, usize>,
    /// Trials, by how far their partition is from their serial number.
    serial_shifts: BTreeMap<i32, usize>,
    /// Trials past the candidate's count, and those of them that match modulo that count.
    beyond: usize,
    echoes: usize,
}

impl Tally {
    fn new<'a>(attempts: impl Iterator<Item = &'a Attempt>, candidate: Candidate) -> Self {
        let count = candidate.count.get();
        let mut tally = Self {
            count,
            ..Self::default()
        };
        for attempt in attempts {
            let shift = (attempt.observed - attempt.placed).rem_euclid(count);
            if attempt.observed >= count {
                tally.beyond += 1;
                tally.echoes += usize::from(shift == 0);
                continue;
            }
            tally.eligible += 1;
            tally.usual_hits += attempt.usual_rate;
            if let Some(serial) = attempt.serial {
                let counted_to = (serial % count as u64) as i32;
                let shift = (attempt.observed - counted_to).rem_euclid(count);
                *tally.serial_shifts.entry(shift).or_default() += 1;
            }
            match shift {
                0 => tally.hits += 1,
                _ => *tally.shifts.entry(shift).or_default() += 1,
            }
        }
        tally
    }

    fn rate(&self) -> f64 {
        self.hits as f64 / self.eligible.max(1) as f64
    }

    fn plain_chance(&self) -> f64 {
        (self.usual_hits / self.eligible.max(1) as f64).max(1.0 / f64::from(self.count))
    }

    /// A hash that merely resembles the placement does as well when it is rotated by some
    /// partitions, and a count that divides the true one does as well past its last partition.
    /// Round-robin over sequential ids does as well as a hash that counts up with them.
    fn patterned_chance(&self) -> f64 {
        // Keeps a few trials from setting a rate of 1.
        const DAMPING: usize = 4;
        let best_shift = (self.shifts.values().chain(self.serial_shifts.values())).max();
        let best_shift = best_shift.copied().unwrap_or(0);
        let rotated = best_shift as f64 / self.eligible.max(1) as f64;
        rotated.max(self.echoes as f64 / (self.beyond + DAMPING) as f64)
    }

    fn surprise(&self, chance: f64) -> f64 {
        match self.hits >= MIN_KEYS {
            true => surprise(self.hits, self.eligible, chance),
            false => 0.0,
        }
    }

    /// Whether the two hit rates are more than four standard errors apart.
    fn differs_from(&self, other: &Self) -> bool {
        if self.eligible == 0 || other.eligible == 0 {
            return false;
        }
        let (a, b) = (self.eligible as f64, other.eligible as f64);
        let pooled = (self.hits + other.hits) as f64 / (a + b);
        let variance = pooled * (1.0 - pooled) * (1.0 / a + 1.0 / b);
        (self.rate() - other.rate()).powi(2) > 16.0 * variance
    }
}
