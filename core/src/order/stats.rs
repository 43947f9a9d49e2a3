//! What the scheduler and the resequencer report about themselves.

use std::collections::BTreeMap;

use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};

/// A snapshot of a scheduler. Totals count from its start.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Stats {
    /// Unfinished records in memory.
    pub buffered: usize,
    /// Their bytes.
    pub buffered_bytes: u64,
    /// Calls of handlers that have not ended.
    pub running: usize,
    /// Those of them that wait for a future, and hold no worker.
    pub futures: usize,
    /// Keys that wait for a retry.
    pub retrying: usize,
    /// Keys with unfinished records.
    pub keys: usize,
    /// Keys that are parked.
    pub parked_keys: usize,
    /// Keys that have been at one record for `stuck_after_ms`.
    pub stuck: usize,
    /// Records read from assigned partitions, not counting re-reads.
    pub received: u64,
    /// Records that the handler, or the handler for late records, finished.
    pub done: u64,
    /// Calls that failed, or asked for a retry.
    pub failed: u64,
    /// Records that the dead-letter handler finished.
    pub dead_lettered: u64,
    /// Records that the commit metadata showed to be finished already.
    pub skipped: u64,
    /// Records of parked keys that were taken from the re-reader.
    pub reread: u64,
    /// At most this many records were deleted by the broker before they were handled.
    pub deleted: u64,
    /// Commits that were stored.
    pub commits: u64,
    /// Commits that failed.
    pub commit_failures: u64,
    /// The clusters that are down.
    pub clusters_down: Vec<u32>,
    /// Each assigned partition, in each cluster.
    pub partitions: Vec<PartitionStats>,
    /// The ten keys with the most records waiting, parked ones first.
    pub hot_keys: Vec<KeyStats>,
    /// The ten keys that have been at one record the longest, past `stuck_after_ms`.
    pub stuck_keys: Vec<KeyStats>,
    /// With resequencing, its counters.
    pub order: Option<OrderStats>,
    /// Each topic that is moving, of those that it has partitions of.
    pub moves: Vec<MoveStats>,
}

/// Whether a consumer is alive, and what it is doing.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Health {
    /// What it is doing.
    pub state: State,
    /// False if it has ended or hangs, which a restart may mend. Trouble outside the process leaves it true.
    pub healthy: bool,
    /// A sentence about each thing that is wrong, inside the process or outside.
    pub problems: Vec<String>,
}

super::coded! {
    /// What a consumer is doing. The first that applies is the one.
    State {
        /// It has ended, or is ending, with an error.
        Failed = "failed",
        /// It has ended.
        Stopped = "stopped",
        /// It waits for its handlers and its last commit.
        Stopping = "stopping",
        /// No broker of some cluster answers.
        ClusterDown = "cluster_down",
        /// The group stores no commits, so handlers are held back.
        CutOff = "cut_off",
        /// The user has paused all that it has.
        Paused = "paused",
        /// Every key fails.
        Outage = "outage",
        /// It has no partition to read: it is joining, or the group has none to spare.
        Unassigned = "unassigned",
        /// None of the above.
        Running = "running",
    }
}

/// One partition in one cluster.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct PartitionStats {
    /// The cluster.
    pub cluster: u32,
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The next offset to read, or -1.
    pub position: i64,
    /// The last offset known to be stored, or -1.
    pub committed: i64,
    /// Its unfinished records in memory.
    pub buffered: usize,
    /// The buffered records, the parked ones, and the offsets that are yet to be read. -1 until the log's
    /// end is known.
    pub lag: i64,
    /// Whether the user or the scheduler has paused it.
    pub paused: bool,
    /// Whether its leader answers.
    pub available: bool,
}

/// A hot or stuck key.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct KeyStats {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// The key. JSON has it as `key`, in lossy UTF-8, and as `key_hex`.
    #[serde(flatten, serialize_with = "key_fields")]
    pub key: Option<Vec<u8>>,
    /// Its unfinished records in memory.
    pub buffered: usize,
    /// Whether it is parked.
    pub parked: bool,
    /// The offset of the record that it is at, or -1.
    pub offset: i64,
    /// Attempts at that record.
    pub attempts: u32,
    /// Milliseconds since the first of them.
    pub age_ms: i64,
}

/// How far a topic's move is, in the whole group.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct MoveStats {
    /// The topic.
    pub topic: String,
    /// The old scheme and count, such as `crc32:6`.
    pub from: String,
    /// The new scheme and count.
    pub to: String,
    /// The consumer began it when the topic grew, and will end it.
    pub automatic: bool,
    /// How far it is.
    pub state: MoveState,
    /// The old partitions that have unfinished records of moving keys, or had new ones a moment ago.
    pub partitions_left: Vec<i32>,
    /// The offsets that those partitions have yet to finish.
    pub offsets_left: u64,
    /// The records that wait in this member's partitions, at most.
    pub waiting: u64,
}

super::coded! {
    /// How far a move is.
    MoveState {
        /// The group has read no record that only the new placement explains.
        NotBegun = "not_begun",
        /// It is under way.
        Moving = "moving",
        /// Every record of the old placement is finished, and no more are coming in.
        Done = "done",
    }
}

/// A resequencer's counters.
#[derive(Clone, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct OrderStats {
    /// Records that it holds now.
    pub held: usize,
    /// Records that could not be put in their place, including `future` and `unreadable` ones.
    pub late: u64,
    /// Records that were known to be repeats.
    pub duplicates: u64,
    /// Gaps that were given up.
    pub gaps: u64,
    /// Records stamped more than `max_future_ms` ahead.
    pub future: u64,
    /// Records without a sequence number or timestamp.
    pub unreadable: u64,
    /// Records that came after a later stamp, or before an earlier number.
    pub out_of_order: u64,
    /// By timestamp, how far records were behind. By sequence, how long they waited for the one before.
    pub disorder_ms: Disorder,
}

/// Percentiles over all records, in milliseconds: exact below 64, and at most 3.2% too high above.
#[derive(Clone, Copy, Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Disorder {
    /// The median.
    pub p50: i64,
    /// The 99th percentile.
    pub p99: i64,
    /// The 99.9th percentile.
    pub p999: i64,
    /// The greatest.
    pub max: i64,
}

fn key_fields<S: Serializer>(key: &Option<Vec<u8>>, serializer: S) -> Result<S::Ok, S::Error> {
    let mut fields = serializer.serialize_map(Some(2))?;
    fields.serialize_entry("key", &key.as_deref().map(String::from_utf8_lossy))?;
    fields.serialize_entry("key_hex", &key.as_ref().map(hex::encode))?;
    fields.end()
}

pub(super) fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("statistics hold only numbers, text and lists")
}

impl Stats {
    /// One JSON object, with the fields' names.
    pub fn to_json(&self) -> String {
        json(self)
    }
}

impl Health {
    /// One JSON object, with the fields' names.
    pub fn to_json(&self) -> String {
        json(self)
    }
}

impl OrderStats {
    /// One JSON object, with the fields' names.
    pub fn to_json(&self) -> String {
        json(self)
    }
}

/// A resequencer's running totals.
#[derive(Clone, Default)]
pub(super) struct Tally {
    pub counts: OrderStats,
    in_order: u64,
    /// Records by their disorder, rounded up to six significant bits.
    disordered: BTreeMap<i64, u64>,
}

impl Tally {
    pub fn observe(&mut self, disorder_ms: i64) {
        if disorder_ms <= 0 {
            self.in_order += 1;
            return;
        }
        let dropped_bits = disorder_ms.ilog2().saturating_sub(5);
        *self
            .disordered
            .entry(disorder_ms | ((1 << dropped_bits) - 1))
            .or_default() += 1;
        self.counts.disorder_ms.max = self.counts.disorder_ms.max.max(disorder_ms);
    }

    pub fn add(&mut self, other: &Self) {
        let (sum, part) = (&mut self.counts, &other.counts);
        sum.late += part.late;
        sum.duplicates += part.duplicates;
        sum.gaps += part.gaps;
        sum.future += part.future;
        sum.unreadable += part.unreadable;
        sum.out_of_order += part.out_of_order;
        sum.disorder_ms.max = sum.disorder_ms.max.max(part.disorder_ms.max);
        self.in_order += other.in_order;
        for (&disorder, records) in &other.disordered {
            *self.disordered.entry(disorder).or_default() += records;
        }
    }

    pub fn stats(&self, held: usize) -> OrderStats {
        let max = self.counts.disorder_ms.max;
        let total = self.in_order + self.disordered.values().sum::<u64>();
        let percentile = |per_mille: u64| {
            let mut above = 0;
            let found = self.disordered.iter().rev().find(|(_, records)| {
                above += **records;
                above * 1000 > total * (1000 - per_mille)
            });
            found.map_or(0, |(&disorder, _)| disorder.min(max))
        };
        let disorder_ms = Disorder {
            p50: percentile(500),
            p99: percentile(990),
            p999: percentile(999),
            max,
        };
        OrderStats {
            held,
            disorder_ms,
            ..self.counts
        }
    }
}
