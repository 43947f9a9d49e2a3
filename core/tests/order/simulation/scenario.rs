//! What one seed's run is like.

use kpart::order::Options;
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::Random;

/// Producers write, and things go wrong, until this time.
pub const CHAOS_ENDS: i64 = START + 2500;
pub const START: i64 = 1_700_000_000_000;

/// The exact kinds stay within what resequencing promises. The rough ones go beyond it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pausing,
    Parking,
    Merging,
    TimestampExact,
    TimestampRough,
    SequenceExact,
    SequenceNoSink,
    SequenceRough,
}

#[derive(Debug)]
pub struct Scenario {
    pub kind: Kind,
    pub partitions: usize,
    pub clusters: usize,
    pub keys: u32,
    pub hot_share: f64,
    pub workers: usize,
    pub max_buffered: usize,
    pub max_bytes: usize,
    /// The size of the batches of a client that takes no notice of `room`.
    pub whole_batches: Option<usize>,
    pub broker_metadata_limit: usize,
    settings: Vec<(&'static str, &'static str)>,
}

impl Kind {
    pub fn is_rough(self) -> bool {
        matches!(self, Self::TimestampRough | Self::SequenceRough)
    }

    pub fn by_sequence(self) -> bool {
        matches!(
            self,
            Self::SequenceExact | Self::SequenceNoSink | Self::SequenceRough
        )
    }
}

fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

impl Scenario {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let random = &mut Random::seed_from_u64(!seed);
        let one_log = matches!(kind, Kind::Pausing | Kind::Parking);
        let exact = matches!(
            kind,
            Kind::TimestampExact | Kind::SequenceExact | Kind::SequenceNoSink
        );
        let mut settings = vec![
            ("commit_interval_ms", pick(random, &["10", "80"])),
            ("drain_timeout_ms", pick(random, &["5", "500"])),
            ("dead_letter_after", pick(random, &["0", "3"])),
            ("retry_backoff_ms", "5"),
            ("retry_backoff_max_ms", "60"),
            ("stuck_after_ms", "300"),
        ];
        settings.extend(match kind {
            Kind::Pausing => vec![("metadata_bytes", pick(random, &["0", "60", "4096", "4096"]))],
            Kind::Parking => vec![
                ("hot_keys", "park"),
                ("max_per_key", pick(random, &["0", "1", "5"])),
            ],
            Kind::Merging => vec![],
            Kind::TimestampExact | Kind::TimestampRough => vec![("order", "timestamp")],
            Kind::SequenceExact => vec![
                ("order", "sequence"),
                ("unknown_keys", "lookup"),
                ("gap_timeout_ms", "3600000"),
            ],
            Kind::SequenceNoSink => vec![("order", "sequence"), ("gap_timeout_ms", "100")],
            Kind::SequenceRough => vec![
                ("order", "sequence"),
                ("unknown_keys", "lookup"),
                ("gap_timeout_ms", "50"),
                ("duplicates", "late"),
            ],
        });
        if !exact {
            settings.push(("cluster_down", pick(random, &["wait", "continue"])));
            settings.push(("late", pick(random, &["flag", "divert"])));
        }
        Self {
            kind,
            partitions: random.random_range(1..=3),
            clusters: if one_log {
                1
            } else {
                pick(random, &[1, 2, 2, 3])
            },
            keys: pick(random, &[2, 10, 60]),
            hot_share: pick(random, &[0.0, 0.3, 0.7]),
            workers: pick(random, &[1, 3, 8]),
            max_buffered: match kind {
                // After a restart every key waits out the gap timeout, and all that comes meanwhile is held.
                Kind::SequenceNoSink => 10_000,
                _ if exact => pick(random, &[120, 1000]),
                _ => pick(random, &[8, 40, 1000]),
            },
            max_bytes: if exact {
                1 << 20
            } else {
                pick(random, &[1500, 1 << 20, 1 << 20])
            },
            whole_batches: (!exact && random.random_ratio(1, 4)).then_some(25),
            broker_metadata_limit: if one_log {
                pick(random, &[50, 4096])
            } else {
                4096
            },
            settings,
        }
    }

    pub fn options(&self) -> Options {
        let mut options = Options::default();
        for (name, value) in &self.settings {
            options.set(name, value).unwrap();
        }
        for (name, value) in [
            ("clusters", self.clusters),
            ("workers", self.workers),
            ("max_buffered", self.max_buffered),
            ("max_buffered_bytes", self.max_bytes),
        ] {
            options.set(name, &value.to_string()).unwrap();
        }
        options
    }
}
