//! Topics in memory, and a copy between them.

use std::convert::Infallible;

use kpart::copy::{
    Check, Checked, Content, Layout, Limits, Log, Merge, Origin, Outline, Progress, Round, Side,
};
use kpart::{PartitionCount, Scheme};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

pub const NOW: i64 = 1_800_000_000_000;

pub fn seeded() -> ProptestConfig {
    ProptestConfig {
        rng_seed: RngSeed::Fixed(7),
        failure_persistence: None,
        ..ProptestConfig::default()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Record {
    pub offset: i64,
    pub key: Option<u32>,
    /// Where it is unique, it counts the records in the order that they were really written.
    pub value: Option<u32>,
    pub time: i64,
}

#[derive(Clone, Debug)]
pub struct Topic {
    pub partitions: Vec<Vec<Record>>,
    pub starts: Vec<i64>,
    pub ends: Vec<i64>,
}

impl Record {
    pub fn outline(&self, layout: &Layout, partition: usize) -> Outline {
        let [key, value] = [self.key, self.value].map(|it| it.map(u32::to_be_bytes));
        let content = Content {
            key: key.as_ref().map(|it| &it[..]),
            value: value.as_ref().map(|it| &it[..]),
            timestamp: self.time,
            headers: &[],
        };
        layout.outline(partition, self.offset, &content)
    }
}

impl Topic {
    pub fn new(partitions: usize) -> Self {
        Self {
            partitions: vec![Vec::new(); partitions],
            starts: vec![0; partitions],
            ends: vec![0; partitions],
        }
    }

    pub fn append(&mut self, partition: usize, key: Option<u32>, value: Option<u32>, time: i64) {
        let offset = self.ends[partition];
        self.partitions[partition].push(Record {
            offset,
            key,
            value,
            time,
        });
        self.ends[partition] += 1;
    }

    pub fn records(&self) -> impl Iterator<Item = (usize, Record)> {
        let partitions = self.partitions.iter().enumerate();
        partitions.flat_map(|(at, records)| records.iter().map(move |&it| (at, it)))
    }

    /// Keeps only each key's last record among the first `share` of each partition.
    pub fn compact(&mut self, share: f64) {
        for records in &mut self.partitions {
            let cleaned = &records[..(records.len() as f64 * share) as usize];
            let last: std::collections::HashMap<_, _> =
                cleaned.iter().map(|it| (it.key, it.offset)).collect();
            records.retain(|it| last.get(&it.key).is_none_or(|&last| it.offset >= last));
        }
    }

    pub fn trim(&mut self, partition: usize, start: i64) {
        self.starts[partition] = start;
        self.partitions[partition].retain(|it| it.offset >= start);
    }

    /// Gives each partition's records between two offsets, one at a time.
    pub fn reader(&self, from: &[i64], to: &[i64]) -> impl FnMut(usize) -> Option<Record> + use<> {
        let between = |at: usize| {
            let records = self.partitions[at].iter().copied();
            Vec::from_iter(records.filter(|it| (from[at]..to[at]).contains(&it.offset))).into_iter()
        };
        let mut rests = Vec::from_iter((0..to.len()).map(between));
        move |at| rests[at].next()
    }
}

/// Records with few keys, each in any partition, and with holes between their offsets.
/// `time` gives a timestamp from a record's number and its key.
pub fn topics(time: fn(i64, u32, i64) -> i64) -> impl Strategy<Value = Topic> {
    let record = (0..7_usize, 0..12_u32, 0..3_i64, 0..40_i64);
    (1..7_usize, prop::collection::vec(record, 0..150)).prop_map(move |(count, records)| {
        let mut topic = Topic::new(count);
        for ((partition, key, hole, noise), number) in records.into_iter().zip(0..) {
            topic.ends[partition % count] += hole;
            let time = NOW + time(number, key, noise);
            topic.append(partition % count, Some(key), Some(number as u32), time);
        }
        topic
    })
}

pub fn layout(partitions: usize) -> Layout {
    Layout {
        rule: Scheme::Murmur2.into(),
        partitions: PartitionCount::new(partitions as i64).unwrap(),
    }
}

pub fn limits(settings: &[(&str, &str)]) -> Limits {
    Limits::new(
        &settings
            .iter()
            .map(|it| (it.0.into(), it.1.into()))
            .collect(),
    )
}

pub struct Copy {
    pub source: Topic,
    pub destination: Topic,
    pub layout: Layout,
    pub progress: Progress,
}

impl Copy {
    pub fn begin(source: Topic, partitions: usize) -> Self {
        let origin = Origin {
            source: "orders".into(),
            source_id: Some("1".into()),
            destination_id: None,
            scheme: "murmur2".into(),
            rule: layout(partitions).rule.id(),
        };
        Self {
            progress: Progress::new(origin, source.starts.clone(), vec![0; partitions], NOW),
            source,
            destination: Topic::new(partitions),
            layout: layout(partitions),
        }
    }

    pub fn whole(source: Topic, partitions: usize) -> Self {
        let mut copy = Self::begin(source, partitions);
        copy.go_on(usize::MAX);
        copy
    }

    /// Starts from the progress alone, and copies at most `limit` records. Returns how many.
    pub fn go_on(&mut self, limit: usize) -> usize {
        let ends = self.source.ends.clone();
        let mut next = self.source.reader(&self.progress.positions, &ends);
        let layout = self.layout;
        let mut read = |at| Ok::<_, Infallible>(next(at).map(|it| (it.outline(&layout, at), it)));
        let round = Round {
            due: ends.clone(),
            visible: ends,
        };
        let mut merge = Merge::default();
        let Ok(()) = merge.begin(&round, &mut read);
        let mut count = 0;
        while count < limit
            && let Ok(Some((outline, record))) = merge.next(&mut read)
        {
            (self.destination).append(outline.target, record.key, record.value, record.time);
            self.progress.add(&outline);
            count += 1;
        }
        self.progress.ends = self.destination.ends.clone();
        self.progress
            .advance(merge.positions(), count as u64, &limits(&[]), NOW);
        count
    }

    /// Both topics have `settings`.
    pub fn check(&self, settings: &[(&str, &str)], groups: &[Vec<i64>]) -> Checked {
        let (source, destination) = (&self.source, &self.destination);
        let mut of_source = source.reader(&source.starts, &self.progress.positions);
        let mut of_copy = destination.reader(&destination.starts, &destination.ends);
        let read = |side, at| {
            let record = match side {
                Side::Source => of_source(at),
                Side::Destination => of_copy(at),
            };
            Ok::<_, Infallible>(record.map(|it| it.outline(&self.layout, at)))
        };
        let limits = limits(settings);
        let Ok(check) = Check::read(&self.progress, &limits, groups, read);
        let [source, destination] = [source, destination].map(|it| Log {
            limits: &limits,
            starts: &it.starts,
            ends: &it.ends,
        });
        check.finish(&source, &destination, NOW)
    }
}
