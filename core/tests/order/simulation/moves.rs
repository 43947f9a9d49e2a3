//! How a topic's placement changes during a run.

use kpart::Scheme;
use rand::Rng;

use super::scenario::{Kind, pick};
use crate::world::checker::{Verdict, Violation};
use crate::world::kafka::{Placement, Written};
use crate::world::{Random, START, World};

/// Nothing goes wrong until the group has read enough keys to know their scheme.
pub const WARM_UP_MS: i64 = 1000;
const WARM_UP_KEYS: u32 = 60;
/// No two of these agree on more keys than chance would have them.
const DISTINCT: [Scheme; 5] = [
    Scheme::Murmur2,
    Scheme::Crc32,
    Scheme::Fnv1a,
    Scheme::Sha1,
    Scheme::Murmur3,
];

#[derive(Clone, Copy, Debug)]
pub struct Plan {
    pub from: Placement,
    to: Placement,
    has_option: bool,
    /// The records that wait before the group starts.
    backlog: u32,
    grows_at: i64,
    /// How long the group then takes to assign the added partitions.
    unnoticed_ms: i64,
    /// Each key has one of three producers, and they switch this far apart.
    stagger_ms: i64,
    /// How long a record of the old placement is on its way. Its producer does not wait for it.
    old_delay_ms: i64,
}

impl Plan {
    pub fn new(kind: Kind, random: &mut Random) -> Option<Self> {
        let (old, new, least) = match kind {
            Kind::Moving => (pick(random, Scheme::ALL), pick(random, Scheme::ALL), 0),
            Kind::Growing => {
                let scheme = pick(random, &DISTINCT);
                (scheme, scheme, 1)
            }
            _ => return None,
        };
        let count = random.random_range(1..=6);
        Some(Self {
            from: (old, count),
            to: (new, count + random.random_range(least..=6)),
            has_option: kind == Kind::Moving,
            backlog: pick(random, &[0, 0, 1500]),
            grows_at: START + WARM_UP_MS + random.random_range(0..3000),
            unnoticed_ms: pick(random, &[0, 2500]),
            stagger_ms: pick(random, &[0, 900]),
            old_delay_ms: pick(random, &[0, 300]),
        })
    }

    pub fn prepare(&self, world: &mut World) {
        if self.has_option {
            let (from, to) = (format!("{}:{}", self.from.0, self.from.1), self.to.0.name());
            world.options.set("move_from", &from).unwrap();
            world.options.set("move_to", to).unwrap();
        }
        let keys = (0..WARM_UP_KEYS).chain((0..self.backlog).map(|number| number % 300));
        world.write_placed(keys, self.from, self.from);
    }

    pub fn grow(&self, world: &mut World) {
        if world.now == self.grows_at {
            world.grow(self.to.1);
        }
        let is_noticed = !(self.grows_at..self.grows_at + self.unnoticed_ms).contains(&world.now);
        world.group.hidden = if is_noticed {
            0
        } else {
            self.to.1 - self.from.1
        };
    }

    /// A key's next record, and when it reaches its log.
    pub fn send(&self, key: Option<u32>, world: &mut World) -> (i64, Written) {
        let now = world.now;
        let Some(key) = key else {
            let count = world.clusters[0].logs.len();
            let partition = world.random.random_range(0..count);
            return (now, world.record(partition, None));
        };
        let has_switched = now >= self.grows_at + i64::from(key % 3) * self.stagger_ms;
        let record = world.placed(
            key,
            self.from,
            if has_switched { self.to } else { self.from },
        );
        // A producer keeps the order of what it sends to one partition.
        let is_delayed = record.partition == record.fact.partition;
        (now + i64::from(is_delayed) * self.old_delay_ms, record)
    }

    pub fn check_notices(&self, world: &World) -> Verdict {
        let mut alarms = world.told("order_at_risk");
        if self.stagger_ms == 0 {
            alarms.extend(world.told("old_placement"));
        }
        (alarms.first()).map_or(Ok(()), |it| Err(Violation::FalseAlarm(it.text.clone())))
    }
}
