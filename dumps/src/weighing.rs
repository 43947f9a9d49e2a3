//! Decides between two ways to decode a dump's keys (two *readings*), by the records' partitions.
//!
//! A scheme puts wrongly decoded bytes in the record's partition only by chance, so the reading
//! that a writer explains is the right one. With too few records, nothing is decided.

use kpart::audit::{Audit, Key, Options, Record};
use kpart::{PartitionCount, Scheme};

/// The reading that loses must leave this many more records unexplained.
const MARGIN: u64 = 3;

/// How well some writers explain one reading.
#[derive(Default)]
pub struct Support {
    writers: Vec<(Scheme, PartitionCount)>,
    unexplained: u64,
}

impl Support {
    pub fn of<'a>(
        places: impl Iterator<Item = (&'a [u8], i32)>,
        count: Option<PartitionCount>,
    ) -> Self {
        let mut options = Options::default();
        options.partitions = count;
        let mut audit = Audit::new(options);
        for (key, partition) in places {
            // The real read refuses such a record, and says where it is.
            _ = audit.add(&Record::new(Key::Exact(key), partition));
        }
        let report = audit.finish();
        // At one partition every reading fits.
        let writers = report.writers.iter().filter(|it| it.partitions.get() > 1);
        let writers = Vec::from_iter(writers.map(|it| (it.schemes[0], it.partitions)));
        let unexplained = if writers.is_empty() {
            report.records
        } else {
            report.unexplained.records
        };
        Self {
            writers,
            unexplained,
        }
    }

    pub fn names_a_writer(&self) -> bool {
        !self.writers.is_empty()
    }

    fn explains(&self, key: &[u8], partition: i32) -> bool {
        (self.writers.iter()).any(|&(scheme, count)| scheme.partition(key, count) == partition)
    }
}

/// What the first records have shown.
pub struct Weighing {
    support: Support,
    /// The reading that is right for all keys, if one is.
    winner: Option<usize>,
}

pub enum Choice {
    Certain(usize),
    /// The likelier reading, which counts only if a writer explains it.
    Likely(usize),
    /// Only the rejected reading fits. The key may really be of that kind, or may fit by chance.
    Neither,
}

impl Weighing {
    /// Each record has two readings, which are equal where its key is not in question.
    pub fn new(records: &[([&[u8]; 2], i32)], count: Option<PartitionCount>) -> Self {
        let [first, second] =
            [0, 1].map(|at| Support::of(records.iter().map(|it| (it.0[at], it.1)), count));
        let support = if second.unexplained < first.unexplained {
            second
        } else {
            first
        };
        let [only_first, only_second] = [0, 1].map(|at| {
            let fits = |it: &([&[u8]; 2], i32), at: usize| support.explains(it.0[at], it.1);
            records
                .iter()
                .filter(|it| fits(it, at) && !fits(it, 1 - at))
                .count() as u64
        });
        let wins = |own: u64, other: u64| own >= MARGIN && other * 20 <= own;
        let winner = [wins(only_first, only_second), wins(only_second, only_first)];
        Self {
            winner: winner.iter().position(|&it| it),
            support,
        }
    }

    pub fn choose(&self, readings: [&[u8]; 2], partition: i32) -> Choice {
        let fits = readings.map(|key| self.support.explains(key, partition));
        match self.winner {
            Some(winner) if fits[winner] || !fits[1 - winner] => Choice::Certain(winner),
            Some(_) => Choice::Neither,
            None => Choice::Likely(usize::from(fits[1] && !fits[0])),
        }
    }
}
