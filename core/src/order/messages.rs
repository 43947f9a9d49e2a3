//! What a driver and the scheduler tell each other.

use super::UNKNOWN;

/// One partition in one cluster.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Source {
    /// The cluster's place in the user's list. The home cluster is 0.
    pub cluster: u32,
    /// The number that [`Scheduler::topic`](super::Scheduler::topic) gave.
    pub topic: u32,
    /// The partition.
    pub partition: i32,
}

/// What the scheduler needs to know of a record. The payload stays with the driver.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Where it was read.
    pub source: Source,
    /// Its offset there.
    pub offset: i64,
    /// Its key. Null keys have no order among themselves; the empty key is a key.
    pub key: Option<&'a [u8]>,
    /// The bytes that the driver keeps for it.
    pub size: usize,
    /// Its own timestamp in Unix milliseconds, or -1.
    pub timestamp: i64,
    /// The sequence number or timestamp to order by, or -1. Ignored without resequencing.
    pub order: i64,
    /// The reader's epoch when the poll that returned it began.
    pub epoch: u64,
}

/// A record for a worker to handle.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The id under which the driver keeps the payload.
    pub id: u64,
    /// Whom to call.
    pub kind: JobKind,
    /// Counts from 1, and goes on counting when the record is dead-lettered.
    pub attempt: u32,
    /// The record could not be put in its place in the order.
    pub late: bool,
}

/// Which of the user's functions a job is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum JobKind {
    /// The handler.
    Handle,
    /// The dead-letter handler.
    DeadLetter,
    /// The handler for late records.
    Divert,
}

/// How a job ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The record is finished.
    Done,
    /// Retry with back-off. A panic, exception or cancellation is a failure too.
    Failed,
    /// Retry after this many milliseconds.
    RetryAfter(u32),
    /// Give the record to the dead-letter handler.
    DeadLetter,
}

/// How a commit ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum CommitResult {
    /// The broker acknowledged it.
    Stored,
    /// It failed, or its outcome is not known.
    Failed,
    /// The broker answered `OFFSET_METADATA_TOO_LARGE`.
    MetadataTooLarge,
}

/// What an [`Action`] asks of the driver.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ActionKind {
    /// Outside the home cluster, read `source` from `offset`. Then set the cluster's epoch to `id`.
    Assign,
    /// Outside the home cluster, stop reading `source`.
    Unassign,
    /// Seek `source` to `offset`, then set the cluster's epoch to `id`.
    Seek,
    /// Pause `source`.
    Pause,
    /// Resume `source`.
    Resume,
    /// Commit `offset` with the metadata `text`, then call `committed` with `id`.
    Commit,
    /// Drop the payload `id`.
    Release,
    /// Have the re-reader read `source` from `offset`, then set its epoch to `id`.
    Reread,
    /// Remove `source` from the re-reader.
    StopReread,
    /// Ask for `source`'s first and end offsets, then call `bounds` or `cluster_down`.
    QueryBounds,
    /// Ask the user's sink for the next sequence number of `key`, then call `expect` with `id`.
    Lookup,
    /// Tell the user `text`.
    Notice,
    /// The scheduler is shutting down because of `text`.
    Fatal,
    /// Close the clients. `id` is the number of handlers that still run.
    Stopped,
}

/// Something for the driver to do. Fields that the kind does not mention are empty.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Action {
    /// What to do.
    pub kind: ActionKind,
    /// Where. Its partition is -1 if the action concerns none.
    pub source: Source,
    /// An offset, or -1.
    pub offset: i64,
    /// A payload, commit, lookup or epoch, or 0.
    pub id: u64,
    /// The stable name of a notice or fatal error.
    pub code: &'static str,
    /// A sentence for the user, or a commit's metadata.
    pub text: String,
    /// The key concerned.
    pub key: Option<Vec<u8>>,
}

impl Source {
    pub(super) const NONE: Self = Self {
        cluster: 0,
        topic: 0,
        partition: -1,
    };
}

impl Action {
    pub(super) fn new(kind: ActionKind, source: Source) -> Self {
        Self {
            kind,
            source,
            offset: UNKNOWN,
            id: 0,
            code: "",
            text: String::new(),
            key: None,
        }
    }

    pub(super) fn notice(code: &'static str, source: Source, text: String) -> Self {
        Self {
            code,
            text,
            ..Self::new(ActionKind::Notice, source)
        }
    }

    pub(super) fn at(self, offset: i64) -> Self {
        Self { offset, ..self }
    }

    pub(super) fn with_id(self, id: u64) -> Self {
        Self { id, ..self }
    }

    pub(super) fn about(self, key: Option<&[u8]>) -> Self {
        Self {
            key: key.map(<[u8]>::to_vec),
            ..self
        }
    }
}
