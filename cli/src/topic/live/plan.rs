//! Which offsets to read: the window, and a sample of what lies before it.

use std::collections::BTreeMap;
use std::ops::Range;
use std::time::{Duration, Instant};

use anyhow::Result;
use kpart::PartitionCount;
use kpart::audit::Start;
use kpart::words::counted;
use rdkafka::Offset;

use crate::kafka::Cluster;
use crate::signals::was_interrupted;

/// The sample from before the window, over all partitions and stretches.
const EARLIER_OFFSETS: i64 = 24_000;
const MIN_EARLIER_OFFSETS: i64 = 30;
pub const TRANSACTION_POLL: Duration = Duration::from_millis(200);

/// Offsets by partition. None is empty.
pub type Ranges = BTreeMap<i32, Range<i64>>;

pub fn offsets_in(ranges: &Ranges) -> u64 {
    ranges
        .values()
        .map(|range| range.end.abs_diff(range.start))
        .sum()
}

/// A topic's offsets at one moment, by partition.
pub struct Log {
    pub starts: Vec<i64>,
    pub ends: Vec<i64>,
}

impl Log {
    /// Its ends are past any open transaction.
    pub fn of(cluster: &Cluster, topic: &str, count: PartitionCount) -> Result<Self> {
        Ok(Self {
            ends: cluster.uncommitted()?.edges(topic, count, Offset::End)?,
            starts: cluster.edges(topic, count, Offset::Beginning)?,
        })
    }

    /// Whether no partition's end lies past these offsets.
    pub fn is_within(&self, offsets: &[i64]) -> bool {
        (self.ends.iter().zip(offsets)).all(|(end, offset)| end <= offset)
    }
}

pub struct Plan {
    /// Where the window starts in each partition.
    pub starts: BTreeMap<i32, i64>,
    pub window: Ranges,
    /// Stretches from before the window, the newest first.
    pub earlier: Vec<Ranges>,
    /// What the window has that cannot be read, as sentences.
    pub gaps: Vec<String>,
}

pub struct Request<'a> {
    pub topic: &'a str,
    pub count: PartitionCount,
    pub start: &'a Start,
    pub last: Option<i64>,
    pub transaction_wait: Duration,
}

impl Plan {
    pub fn new(cluster: &Cluster, log: &Log, request: &Request<'_>) -> Result<Self> {
        let Request { topic, count, .. } = *request;
        let stable_ends = wait_for_transactions(cluster, log, request)?;
        let timed = match *request.start {
            Start::Time(since) => cluster.offsets(topic, count, Offset::Offset(since.max(0)))?,
            _ => BTreeMap::new(),
        };
        Ok(Self::within(log, &stable_ends, &timed, request))
    }

    /// `timed` has the offsets of the request's starting time, if it has one.
    pub fn within(
        log: &Log,
        stable_ends: &[i64],
        timed: &BTreeMap<i32, i64>,
        request: &Request<'_>,
    ) -> Self {
        let (mut starts, mut window) = (BTreeMap::new(), Ranges::new());
        let (mut deleted, mut undecided) = (0, 0);
        for (partition, at) in (0..request.count.get()).zip(0..) {
            let (first, stable_end) = (log.starts[at], stable_ends[at].min(log.ends[at]));
            let wanted = match request.start {
                Start::Beginning => first,
                // The brokers look a time up only among committed records.
                Start::Time(_) => timed
                    .get(&partition)
                    .map_or(stable_end, |&it| it.min(stable_end)),
                Start::Offsets(offsets) => offsets.get(&partition).copied().unwrap_or(0),
            };
            let start = wanted
                .max(first)
                .max(request.last.map_or(0, |last| stable_end - last));
            deleted += (first - wanted).max(0);
            undecided += (log.ends[at] - stable_end.max(start)).max(0);
            starts.insert(partition, start);
            window.extend((start < stable_end).then_some((partition, start..stable_end)));
        }

        let mut gaps = Vec::new();
        if deleted > 0 {
            let offsets = counted(deleted as u64, "offset");
            gaps.push(format!(
                "The topic has already deleted {offsets} past the start, so those were not read."
            ));
        }
        if undecided > 0 {
            let (offsets, seconds) = (
                counted(undecided as u64, "offset"),
                request.transaction_wait.as_secs(),
            );
            gaps.push(format!(
                "A transaction was still open after {seconds} s, so {offsets} behind it could not be read. \
                 Raise --transaction-wait, or read aborted records too with -X isolation.level=read_uncommitted."
            ));
        }
        let earlier = earlier_stretches(log, &starts, stable_ends);
        Self {
            starts,
            window,
            earlier,
            gaps,
        }
    }
}

/// A healthy transactional producer nearly always has one open, and commits it soon.
fn wait_for_transactions(cluster: &Cluster, log: &Log, request: &Request<'_>) -> Result<Vec<i64>> {
    let started = Instant::now();
    loop {
        let stable_ends = cluster.edges(request.topic, request.count, Offset::End)?;
        let is_settled = log.is_within(&stable_ends);
        if is_settled || started.elapsed() >= request.transaction_wait || was_interrupted() {
            return Ok(stable_ends);
        }
        std::thread::sleep(TRANSACTION_POLL);
    }
}

/// A writer may have ended long before the window, so the middle and the start are sampled too.
fn earlier_stretches(log: &Log, starts: &BTreeMap<i32, i64>, stable_ends: &[i64]) -> Vec<Ranges> {
    let length = (EARLIER_OFFSETS / starts.len() as i64).max(MIN_EARLIER_OFFSETS) / 3;
    let mut stretches = vec![Ranges::new(); 3];
    for (at, (&partition, &start)) in starts.iter().enumerate() {
        let (first, end) = (log.starts[at], start.min(stable_ends[at]));
        let middle = first + (end - first - length) / 2;
        let ranges = match end - first {
            ..=0 => continue,
            all if all <= 3 * length => std::iter::once(first..end).collect(),
            _ => vec![
                end - length..end,
                middle..middle + length,
                first..first + length,
            ],
        };
        for (stretch, range) in stretches.iter_mut().zip(ranges) {
            stretch.insert(partition, range);
        }
    }
    stretches.retain(|stretch| !stretch.is_empty());
    stretches
}
