//! The *leader*: the writer that answers for the records which a full table of keys drops.

use fastbloom::BloomFilter;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Arena, Placement};
use crate::audit::identify::{Candidate, Counts};
use crate::{PartitionCount, Scheme};

/// The leader is the best fit to about this many keys.
const VOTERS: usize = 1024;
const FILTER_HASHES: u32 = 3;
/// A fuller filter is wrong more than once in 40 times.
const MAX_FILTER_DENSITY: f64 = 0.29;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Leader {
    writer: Candidate,
    /// Every scheme that explains the same dropped records, the most widely used first. Some differ
    /// only outside ASCII, or only in some partitions, so the first keys may have elected a twin.
    equals: Vec<Scheme>,
    /// The keys that had a dropped record. It is `None` once the budget has changed.
    #[serde(serialize_with = "store_filter", deserialize_with = "load_filter")]
    dropped: Option<BloomFilter>,
}

impl Leader {
    pub fn elect(
        arena: &Arena,
        placements: &[Placement],
        given_count: Option<PartitionCount>,
        budget: usize,
    ) -> Option<Self> {
        let highest = placements.iter().map(|it| it.partition).max();
        let counts = Counts::new(given_count, highest.unwrap_or(0));
        let odds = placements.len().div_ceil(VOTERS) as u64;
        let voters = (placements.iter()).filter(|it| it.key_hash.is_multiple_of(odds));
        Some(Self {
            writer: counts.best_fit(voters.map(|it| (arena.get(it.slot), it.partition)))?,
            equals: Scheme::ALL.to_vec(),
            dropped: Some(filter_of(vec![0; filter_words(budget)])),
        })
    }

    pub fn writer(&self) -> Candidate {
        self.writer
    }

    pub fn explains(&self, key: &[u8], partition: i32) -> bool {
        self.writer.partition(key) == partition
    }

    /// Takes note of a placement that it explains, and that the table drops.
    pub fn vouch_for(&mut self, key: &[u8], placement: &Placement) {
        let Candidate { scheme, count } = self.writer;
        (self.equals).retain(|&it| it == scheme || it.partition(key, count) == placement.partition);
        if let Some(filter) = &mut self.dropped {
            filter.insert_hash(placement.key_hash);
        }
    }

    /// Whether `has_vouched_for` can be trusted.
    pub fn remembers_keys(&self) -> bool {
        self.dropped.as_ref().is_some_and(|filter| {
            let set: u64 = filter.iter().map(|word| u64::from(word.count_ones())).sum();
            set as f64 <= filter.num_bits() as f64 * MAX_FILTER_DENSITY
        })
    }

    pub fn has_vouched_for(&self, key_hash: u64) -> bool {
        (self.dropped.as_ref()).is_some_and(|filter| filter.contains_hash(key_hash))
    }

    /// Takes the equal that explains the most kept placements, and says whether that is a change.
    pub fn reconsider(&mut self, arena: &Arena, placements: &[Placement]) -> bool {
        let Candidate { scheme, count } = self.writer;
        let strays = |scheme: &Scheme| {
            let is_stray =
                |it: &&Placement| scheme.partition(arena.get(it.slot), count) != it.partition;
            placements.iter().filter(is_stray).count()
        };
        self.writer.scheme = (self.equals.iter().copied().min_by_key(strays)).unwrap_or(scheme);
        self.writer.scheme != scheme
    }

    /// `None` if no one writer explains what both have vouched for.
    pub fn merged(mut self, other: Self) -> Option<Self> {
        let is_same_count = self.writer.count == other.writer.count;
        (self.equals).retain(|it| is_same_count && other.equals.contains(it));
        if !self.equals.contains(&self.writer.scheme) {
            self.writer.scheme = *self.equals.first()?;
        }
        match (&mut self.dropped, &other.dropped) {
            (Some(ours), Some(theirs)) => ours.union(theirs),
            _ => self.dropped = None,
        }
        Some(self)
    }

    /// The same leader for a table with this budget.
    pub fn within(mut self, budget: usize) -> Self {
        (self.dropped).take_if(|it| it.as_slice().len() != filter_words(budget));
        self
    }
}

/// The filter has a bit for each byte of the budget, which is an eighth of it.
fn filter_words(budget: usize) -> usize {
    budget.div_ceil(64).max(1)
}

fn filter_of(words: Vec<u64>) -> BloomFilter {
    BloomFilter::from_vec(words).seed(&0).hashes(FILTER_HASHES)
}

fn store_filter<S: Serializer>(filter: &Option<BloomFilter>, to: S) -> Result<S::Ok, S::Error> {
    filter.as_ref().map(BloomFilter::as_slice).serialize(to)
}

fn load_filter<'de, D: Deserializer<'de>>(from: D) -> Result<Option<BloomFilter>, D::Error> {
    Ok(Option::deserialize(from)?.map(filter_of))
}
