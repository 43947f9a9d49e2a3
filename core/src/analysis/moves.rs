//! Which keys change partition when the scheme or the count changes.

use std::collections::HashMap;

use super::Census;
use crate::{Error, KeyBuffer, PartitionCount, Rule, UNKEYED};

type Placement = (Rule, PartitionCount);

/// The keys that one partition had and another gets. `None` is unkeyed.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Flow {
    pub from: Option<i32>,
    pub to: Option<i32>,
    pub keys: u64,
    pub records: u64,
}

/// Null or empty keys that were spread before the change, and all go to one partition after it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Pileup {
    pub key: Option<&'static [u8]>,
    pub partition: i32,
    /// How many such records the input had.
    pub records: u64,
}

/// Follows keys from one placement to another.
#[derive(Debug)]
pub struct Moves {
    from: Placement,
    to: Placement,
    census: Census,
    /// Keys and records by route. There may be as many routes as keys, so an entry holds no more.
    moved: HashMap<(i32, i32), (u64, u64)>,
}

impl Moves {
    pub fn new(from: Placement, to: Placement) -> Self {
        Self {
            from,
            to,
            census: Census::default(),
            moved: HashMap::new(),
        }
    }

    pub fn add(&mut self, keys: &KeyBuffer) -> Result<(), Error> {
        let place = |(rule, partitions): Placement| {
            let mut placed = vec![0; keys.len()];
            rule.partition_many(&keys.keys(), partitions, &mut placed)
                .map(|()| placed)
        };
        let pairs = place(self.from)?.into_iter().zip(place(self.to)?);
        for (key, (from, to)) in keys.iter().zip(pairs) {
            let is_new = self.census.add(key);
            // A key that neither side hashes has no fixed partition, so it does not count as
            // unmoved.
            if key.is_some() && (from != to || from == UNKEYED) {
                let (keys, records) = self.moved.entry((from, to)).or_default();
                *keys += u64::from(is_new);
                *records += 1;
            }
        }
        Ok(())
    }

    pub fn census(&self) -> &Census {
        &self.census
    }

    /// Every way in which keys fail to keep their partition, the largest first.
    pub fn into_flows(self) -> Vec<Flow> {
        drop(self.census);
        let flow = |((from, to), (keys, records))| Flow {
            from: (from != UNKEYED).then_some(from),
            to: (to != UNKEYED).then_some(to),
            keys,
            records,
        };
        let mut flows = Vec::from_iter(self.moved.into_iter().map(flow));
        flows.sort_unstable_by_key(|flow| (std::cmp::Reverse(flow.keys), flow.from, flow.to));
        flows
    }

    /// Reported whether or not the input had null or empty keys, since a file of lines cannot show
    /// them.
    pub fn pileups(&self) -> Vec<Pileup> {
        let place = |(rule, partitions): Placement, key| rule.partition(key, partitions);
        [
            (Some(&[][..]), self.census.records_of(&[])),
            (None, self.census.null_records()),
        ]
        .into_iter()
        .filter(|(key, _)| place(self.from, *key).is_none())
        .filter_map(|(key, records)| {
            Some(Pileup {
                key,
                partition: place(self.to, key)?,
                records,
            })
        })
        .collect()
    }
}
