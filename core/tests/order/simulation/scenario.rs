//! What one seed's run is like.

use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use super::moves::{Plan, WARM_UP_MS};
use crate::world::{FLAVOURS, Random, START, World};

/// The exact kinds stay within what resequencing promises. The rough ones go beyond it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    Pausing,
    Parking,
    /// Each member that starts has another ordering key.
    Regrouping,
    /// The topic changes its scheme, and mostly its count, as an option says.
    Moving,
    /// The topic grows, and no option says so.
    Growing,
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
    /// Not counting the last, which is quiet and has no faults of its own. A topic that moves has no such one.
    pub partitions: usize,
    pub clusters: usize,
    pub keys: u32,
    pub hot_share: f64,
    /// The most milliseconds between two records.
    pub pace: i64,
    pub broker_metadata_limit: usize,
    pub plan: Option<Plan>,
    settings: Vec<(&'static str, &'static str)>,
}

impl Kind {
    pub fn is_rough(self) -> bool {
        matches!(self, Self::TimestampRough | Self::SequenceRough)
    }

    pub fn is_exact(self) -> bool {
        matches!(
            self,
            Self::TimestampExact | Self::SequenceExact | Self::SequenceNoSink
        )
    }

    pub fn is_reordered(self) -> bool {
        self.is_exact() || self.is_rough()
    }

    pub fn by_sequence(self) -> bool {
        matches!(
            self,
            Self::SequenceExact | Self::SequenceNoSink | Self::SequenceRough
        )
    }
}

pub fn pick<T: Copy>(random: &mut Random, choices: &[T]) -> T {
    *choices.choose(random).unwrap()
}

impl Scenario {
    pub fn new(kind: Kind, seed: u64) -> Self {
        let random = &mut Random::seed_from_u64(!seed);
        let plan = Plan::new(kind, random);
        let one_log =
            plan.is_some() || matches!(kind, Kind::Pausing | Kind::Parking | Kind::Regrouping);
        let exact = kind.is_exact();
        let mut settings = vec![
            ("commit_interval_ms", pick(random, &["10", "80"])),
            ("drain_timeout_ms", pick(random, &["5", "500"])),
            ("dead_letter_after", pick(random, &["0", "3"])),
            ("retry_backoff_ms", "5"),
            ("retry_backoff_max_ms", "60"),
            ("stuck_after_ms", "300"),
            ("poison_wait_ms", "300"),
            ("batch", pick(random, &["1", "1", "4", "50"])),
            ("handler_timeout_ms", pick(random, &["0", "50"])),
            ("has_hooks", pick(random, &["false", "true"])),
        ];
        settings.extend(match kind {
            Kind::Pausing => vec![
                ("hot_keys", "pause"),
                ("metadata_bytes", pick(random, &["0", "90", "4096", "4096"])),
            ],
            Kind::Parking => vec![("max_per_key", pick(random, &["0", "0", "1", "5"]))],
            Kind::Merging | Kind::Regrouping => vec![],
            Kind::Moving | Kind::Growing => vec![
                ("hot_keys", pick(random, &["auto", "auto", "pause"])),
                ("growth_wait_ms", "5000"),
            ],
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
        let clusters = if one_log {
            "1"
        } else {
            pick(random, &["1", "2", "2", "3"])
        };
        let max_buffered = match kind {
            // After a restart every key waits out the gap timeout, and all that comes meanwhile is held.
            Kind::SequenceNoSink => "10000",
            // Keys that fail for ever would fill a smaller buffer, and a full buffer cuts waits short.
            _ if exact && settings.contains(&("dead_letter_after", "0")) => "1000",
            _ if exact => pick(random, &["200", "1000"]),
            Kind::Moving | Kind::Growing => pick(random, &["1", "2", "5", "12", "40", "1000"]),
            _ => pick(random, &["12", "40", "1000"]),
        };
        settings.extend([
            ("clusters", clusters),
            ("workers", pick(random, &["1", "3", "8"])),
            ("max_buffered", max_buffered),
            (
                "max_buffered_bytes",
                if exact {
                    "9999999"
                } else {
                    pick(random, &["1500", "9999999", "9999999"])
                },
            ),
        ]);
        Self {
            kind,
            partitions: plan.map_or_else(|| random.random_range(1..=3), |plan| plan.from.1),
            clusters: clusters.parse().unwrap(),
            keys: pick(random, &[plan.map_or(2, |_| 2000), 10, 60]),
            hot_share: pick(random, &[0.0, 0.3, 0.7]),
            pace: pick(random, &[4, 12]),
            broker_metadata_limit: if one_log && plan.is_none() {
                pick(random, &[50, 4096, 4096])
            } else {
                4096
            },
            plan,
            settings,
        }
    }

    /// When things may begin to go wrong.
    pub fn warm_at(&self) -> i64 {
        START + self.plan.map_or(0, |_| WARM_UP_MS)
    }

    /// Whether commits can carry the last record's hash, which shows whether a log has changed.
    pub fn has_metadata(&self) -> bool {
        self.broker_metadata_limit == 4096 && !self.settings.contains(&("metadata_bytes", "0"))
    }

    /// A record then shares its calls with many that are slow or fail.
    pub fn has_large_batches(&self) -> bool {
        self.settings.contains(&("batch", "50"))
    }

    /// Whether the reserve, an eighth of the buffer, holds a record of every partition.
    pub fn has_room_for_all(&self) -> bool {
        let tiny = [("max_buffered", "12"), ("max_buffered_bytes", "1500")];
        !tiny.iter().any(|setting| self.settings.contains(setting))
    }

    pub fn world(&self, seed: u64) -> World {
        let mut world = World::new(
            self.partitions + usize::from(self.plan.is_none()),
            &self.settings,
        );
        world.random = Random::seed_from_u64(seed);
        world.flavour = pick(&mut world.random, &FLAVOURS);
        world.returns_futures = world.random.random_ratio(1, 3);
        world.clusters[0].metadata_limit = self.broker_metadata_limit;
        self.plan.inspect(|plan| plan.prepare(&mut world));
        world
    }
}
