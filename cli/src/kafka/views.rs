//! A cluster seen through both of Kafka's isolation levels, by a command that outlasts a broker's
//! restart.

use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kpart::PartitionCount;
use kpart::words::shown;
use rdkafka::Offset;

use super::groups::Groups;
use super::{Cluster, Settings, patiently};

/// These bound what librdkafka has fetched ahead, over all partitions of a topic.
const QUEUED_BYTES: usize = 3 << 20;
const QUEUED_RECORDS: usize = 1 << 14;
const PARTITION_BYTES: (usize, usize) = (16 << 10, 512 << 10);
/// A fetch is unpacked all at once, and may then be a hundred times as large.
const PARTITION_FETCH_BYTES: usize = 64 << 10;
const FETCH_BYTES: usize = 2 << 20;
const TRANSACTION_POLL: Duration = Duration::from_millis(50);

pub struct Views {
    /// Sees the ends of the logs, and aborted records. It also describes and creates topics.
    pub all: Cluster,
    /// Sees only what transactions have committed.
    pub committed: Cluster,
    pub groups: Groups,
}

impl Views {
    /// Fails soon if the brokers or the topic are not there. Returns the topic's partition count.
    pub fn connect(settings: &Settings, topic: &str) -> Result<(Self, PartitionCount)> {
        let all = reader(settings, "read_uncommitted", usize::MAX)?;
        let count = all.partition_count(topic)?;
        let committed = reader(settings, "read_committed", count.get() as usize)?;
        let groups = Groups::new(&all.settings);
        Ok((
            Self {
                all,
                committed,
                groups,
            },
            count,
        ))
    }

    pub fn starts(&self, topic: &str, count: PartitionCount) -> Result<Vec<i64>> {
        edges(&self.all, topic, count, Offset::Beginning)
    }

    pub fn ends(&self, topic: &str, count: PartitionCount) -> Result<Vec<i64>> {
        edges(&self.all, topic, count, Offset::End)
    }

    /// Where each partition's first open transaction begins, or else its end.
    pub fn stable_ends(&self, topic: &str, count: PartitionCount) -> Result<Vec<i64>> {
        edges(&self.committed, topic, count, Offset::End)
    }

    /// Waits for the transactions before `ends`. Returns a partition where one is still open.
    pub fn settle(&self, topic: &str, ends: &[i64], wait: Duration) -> Result<Option<usize>> {
        let count = PartitionCount::new(ends.len() as i64)?;
        let started = Instant::now();
        loop {
            let stable_ends = self.stable_ends(topic, count)?;
            let open = (stable_ends.iter().zip(ends)).position(|(stable, end)| stable < end);
            if open.is_none() || started.elapsed() >= wait {
                return Ok(open);
            }
            std::thread::sleep(TRANSACTION_POLL);
        }
    }
}

fn edges(view: &Cluster, topic: &str, count: PartitionCount, edge: Offset) -> Result<Vec<i64>> {
    // librdkafka would go on using its old partitions and leaders for minutes.
    let refresh = |_: &_| drop(view.shape(topic));
    patiently(|| view.edges(topic, count, edge).inspect_err(refresh))
        .with_context(|| format!("the topic {}", shown(topic.as_bytes())))
}

/// Each partition has a queue of its own, and librdkafka's limits apply to each queue.
fn reader(settings: &Settings, isolation: &str, partitions: usize) -> Result<Cluster> {
    let bytes = (QUEUED_BYTES / partitions).clamp(PARTITION_BYTES.0, PARTITION_BYTES.1);
    let mut settings = settings.clone();
    settings.prefer(
        "max.partition.fetch.bytes",
        bytes.min(PARTITION_FETCH_BYTES),
    );
    settings.prefer("queued.max.messages.kbytes", bytes >> 10);
    settings.prefer("queued.min.messages", (QUEUED_RECORDS / partitions).max(64));
    settings.prefer("fetch.queue.backoff.ms", 2);
    settings.prefer("fetch.wait.max.ms", 20);
    settings.prefer("fetch.error.backoff.ms", 100);
    // A broker sends a larger batch anyway, and librdkafka refuses a fetch below this limit.
    settings.force("message.max.bytes", FETCH_BYTES);
    settings.force("fetch.max.bytes", FETCH_BYTES);
    settings.force("receive.message.max.bytes", i32::MAX);
    settings.force("isolation.level", isolation);
    settings.force("check.crcs", true);
    Cluster::new(settings)
}
