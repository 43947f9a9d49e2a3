//! A watch in virtual time: what it tells, when, and what it forgets.

use std::time::Duration;

use kpart::Scheme::{self, Crc32, Murmur2};
use kpart::audit::{Key, News, Record, Urgency, Watch};
use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use crate::topic::{count, options};

const WINDOW: Duration = Duration::from_secs(60);
const SECOND: Duration = Duration::from_secs(1);
/// The least that the command gives an audit.
const LEAST_MEMORY: usize = 64 << 10;

struct Watched {
    watch: Watch,
    now: Duration,
    offset: i64,
}

impl Watched {
    fn new(partitions: i32, memory: usize) -> Self {
        let mut options = options(Some(partitions));
        options.memory = memory;
        Self {
            watch: Watch::new(options, WINDOW, Duration::ZERO),
            now: Duration::ZERO,
            offset: 0,
        }
    }

    fn write(&mut self, scheme: Scheme, partitions: i32, ids: impl IntoIterator<Item = u64>) {
        for id in ids {
            let key = format!("order-{id}");
            let partition = scheme.partition(key.as_bytes(), count(partitions));
            let mut record = Record::new(Key::Exact(key.as_bytes()), partition);
            self.offset += 1;
            (record.offset, record.timestamp) = (Some(self.offset), Some(self.offset));
            self.watch.add(&record).unwrap();
        }
    }

    /// What it tells while this much time passes.
    fn wait(&mut self, time: Duration) -> Vec<String> {
        let mut told = Vec::new();
        for _ in 0..time.as_secs() {
            self.now += SECOND;
            if self.watch.due(self.now).is_some() {
                let (report, news) = self.watch.examine(self.now);
                told.extend(news.iter().map(|news| match *news {
                    News::Writer(at) => {
                        let writer = &report.writers[at];
                        format!("{} at {}", writer.schemes[0], writer.partitions)
                    }
                    News::Fault(at) => report.findings[at].code.to_owned(),
                    News::Recovered => "recovered".to_owned(),
                }));
            }
        }
        told
    }
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(16), cases: 48, ..Default::default() })]

    #[test]
    fn a_hundred_records_of_a_second_scheme_are_told_in_a_second_however_busy_the_first(
        schemes in Just(Scheme::ALL[..3].to_vec()).prop_shuffle(),
        partitions in 3..64,
        keys in 100..40_000u64,
        memory in prop::sample::select(vec![LEAST_MEMORY, 4 << 20]),
    ) {
        let mut topic = Watched::new(partitions, memory);
        let [first, second] = [schemes[0], schemes[1]];
        let mut told = Vec::new();
        for _ in 0..3 {
            topic.write(first, partitions, 0..keys);
            told.extend(topic.wait(WINDOW));
        }
        prop_assert_eq!(told, [format!("{first} at {partitions}")]);

        for id in 0..100 {
            topic.write(second, partitions, [id]);
            topic.write(first, partitions, (0..keys).skip(id as usize).step_by(100));
        }
        prop_assert_eq!(topic.watch.due(topic.now + SECOND), Some(Urgency::Suspect));
        let told = topic.wait(SECOND);
        prop_assert_eq!(told, [format!("{second} at {partitions}"), "mixed_writers".to_owned()]);
    }
}

fn mixed() -> Watched {
    let mut topic = Watched::new(12, 1 << 20);
    for id in 0..300 {
        topic.write(Murmur2, 12, [id, id + 300]);
        topic.write(Crc32, 12, [id]);
    }
    assert_eq!(
        topic.wait(SECOND),
        ["murmur2 at 12", "crc32 at 12", "mixed_writers"]
    );
    topic
}

#[test]
fn a_fault_passes_within_two_windows_of_its_fix_and_is_told_again_if_it_returns() {
    let mut topic = mixed();
    let mut told = Vec::new();
    for _ in 0..13 {
        topic.write(Murmur2, 12, 0..100);
        told.extend(topic.wait(10 * SECOND));
    }
    assert_eq!(told.last().unwrap(), "recovered");
    assert!(topic.watch.faults().is_empty());

    for id in 0..100 {
        topic.write(Crc32, 12, [id]);
        topic.write(Murmur2, 12, [id]);
    }
    assert_eq!(topic.wait(SECOND), ["crc32 at 12", "mixed_writers"]);
}

#[test]
fn silence_clears_no_fault_and_costs_no_examination() {
    let mut topic = mixed();
    assert!(topic.wait(100 * WINDOW).is_empty());
    assert_eq!(topic.watch.faults(), ["mixed_writers"]);
    assert!(topic.watch.examined_at() < Some(2 * WINDOW));
}

#[test]
fn a_writer_that_replaces_a_long_silent_one_is_a_fault() {
    let mut topic = Watched::new(12, 1 << 20);
    topic.write(Murmur2, 12, 0..1000);
    topic.wait(100 * WINDOW);
    topic.write(Crc32, 12, 0..100);
    assert_eq!(topic.wait(SECOND), ["crc32 at 12", "switched"]);
}

#[test]
fn it_remembers_through_more_partitions_and_less_memory() {
    for keys in [200, 50_000] {
        let mut topic = Watched::new(6, 1 << 20);
        topic.write(Murmur2, 6, 0..keys);
        assert_eq!(topic.wait(SECOND), ["murmur2 at 6"]);
        let mut grown = options(Some(10));
        grown.memory = LEAST_MEMORY;
        topic.watch.refit(grown);
        assert!(topic.wait(5 * SECOND).is_empty());
        topic.write(Murmur2, 10, 0..100);
        assert_eq!(topic.wait(SECOND), ["murmur2 at 10", "switched"]);
    }
}
