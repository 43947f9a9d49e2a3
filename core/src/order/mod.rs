//! Consuming in parallel without losing each key's order.

mod checkpoint;
mod messages;
mod options;
mod queues;
mod resequencer;
mod scheduler;
mod settings;
mod stats;

pub use messages::{Action, ActionKind, CommitResult, Job, JobKind, Outcome, Record, Source};
pub use options::{HeaderFormat, Options};
pub use resequencer::{Arrival, Output, OutputKind, Resequencer};
pub use scheduler::Scheduler;
pub use settings::{Role, check_partition_counts, check_setting, librdkafka_settings};
pub use stats::{Disorder, KeyStats, OrderStats, PartitionStats, Stats};

/// A refused option, setting or call. The message names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

/// An offset, time or sequence number that is not known.
const UNKNOWN: i64 = -1;

/// The later of two times, kept low enough that adding durations cannot overflow.
fn later(current: i64, reported: i64) -> i64 {
    current.max(reported.min(1 << 60))
}

/// A record's size, kept low enough that sums cannot overflow.
fn bounded_size(size: usize) -> u64 {
    (size as u64).min(u32::MAX.into())
}
