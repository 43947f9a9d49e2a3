//! What a driver and the scheduler tell each other.
//!
//! Events and requests also have a JSON form, in which `kind` names the variant.

use serde::{Deserialize, Serialize};
use xxhash_rust::xxh3::xxh3_64;

use super::{Error, ErrorKind, Notice, UNKNOWN};

/// What a client is for. Each has requests of its own, so one that blocks delays no other.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Role {
    /// Not a Kafka client. It stands for the application, and gets notices and the end of the run.
    App,
    /// Fetches and commits offsets. In the home cluster it is the group's member. It reads no records.
    Group,
    /// Reads the partitions that it is told to, and is in no group.
    Reader,
    /// A reader for the records of parked keys.
    Rereader,
    /// Asks about topics and the ends of logs. Its requests run side by side.
    Probe,
}

impl Role {
    /// Every role. Bindings pass one as its place in this list.
    pub const ALL: [Self; 5] = [
        Self::App,
        Self::Group,
        Self::Reader,
        Self::Rereader,
        Self::Probe,
    ];
}

/// One of a driver's clients.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Client {
    /// What it is for.
    pub role: Role,
    /// The cluster's place in the user's list. The home cluster is 0.
    pub cluster: u32,
}

impl Client {
    /// The user's side.
    pub const APP: Self = Self {
        role: Role::App,
        cluster: 0,
    };
}

/// An error as a client reported it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct ClientError {
    /// Kafka's error code or, below -1, librdkafka's. Any other failure is -1.
    pub code: i32,
    /// The client's own words.
    pub text: String,
}

/// A partition, with whichever of the other fields its event or request mentions.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
pub struct PartitionOffset {
    /// The topic.
    pub topic: String,
    /// The partition.
    pub partition: i32,
    /// An offset. Any negative number means none.
    pub offset: i64,
    /// The leader epoch to commit, or -1.
    pub leader_epoch: i32,
    /// A commit's metadata.
    pub metadata: String,
    /// In an answer, why the request failed for this partition.
    pub error: Option<ClientError>,
}

impl Default for PartitionOffset {
    fn default() -> Self {
        Self::new("", -1, UNKNOWN)
    }
}

impl PartitionOffset {
    /// One without an epoch, metadata or error.
    pub fn new(topic: &str, partition: i32, offset: i64) -> Self {
        Self {
            topic: topic.to_owned(),
            partition,
            offset,
            leader_epoch: -1,
            metadata: String::new(),
            error: None,
        }
    }
}

/// An end of a log.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Edge {
    /// The first offset.
    Start,
    /// The offset after the last.
    End,
}

/// What the user is told has happened to some partitions.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Hook {
    /// None of their records is handled until the hook has ended.
    Assigned,
    /// Their handlers have ended and are committed. The next owner waits for the hook.
    Revoked,
    /// They may have another owner already.
    Lost,
}

/// Something that happened to a client.
#[derive(Clone, Debug, PartialEq, Eq, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Event {
    /// The group gave this member `partitions`.
    Assigned { partitions: Vec<PartitionOffset> },
    /// The group wants `partitions` back. Keep it waiting, and serve requests, until [`Request::LetGo`].
    Revoked { partitions: Vec<PartitionOffset> },
    /// `partitions` may have another owner already.
    Lost { partitions: Vec<PartitionOffset> },
    /// The answer to the `FetchCommits`, `Commit`, `ListOffsets` or `CallHook` request `id`. `error` stands for
    /// every partition that is not listed.
    Answered {
        id: u64,
        #[serde(default)]
        partitions: Vec<PartitionOffset>,
        error: Option<ClientError>,
    },
    /// The answer to the `Describe` request `id`: each partition's leader or -1, and the topic's id if the
    /// client gives it.
    Described {
        id: u64,
        #[serde(default)]
        leaders: Vec<i32>,
        topic_id: Option<String>,
        error: Option<ClientError>,
    },
    /// A reader has delivered everything before `offset`, which steps over transaction markers. `at_end`
    /// says that the log ends there.
    Reached {
        topic: String,
        partition: i32,
        offset: i64,
        at_end: bool,
    },
    /// The client reported an error, about a partition if it says which.
    Error {
        error: ClientError,
        partition: Option<PartitionOffset>,
    },
    /// The user's function failed to give the number or stamp of `record`.
    OrderUnreadable {
        record: PartitionOffset,
        cause: String,
    },
    /// The client cannot be made, or refused a request that has no answer.
    ClientFailed { cause: String },
    /// A function of the user's failed in a way that no retry mends.
    CallbackFailed { cause: String },
    /// The user asks to start no more jobs of `partitions` or, with none named, of any partition.
    Pause {
        partitions: Option<Vec<PartitionOffset>>,
    },
    /// The user takes that back.
    Resume {
        partitions: Option<Vec<PartitionOffset>>,
    },
    /// The user asks to stop.
    Stop,
}

/// Something for a client to do. A request with an `id` must be answered exactly once.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
#[allow(missing_docs, reason = "each variant explains its fields")]
pub enum Request {
    /// Make the client, in place of any earlier one, with these librdkafka `settings` over the user's.
    Connect { settings: Vec<(String, String)> },
    /// Join the group.
    Subscribe { topics: Vec<String> },
    /// Get the group's stored offset and metadata of each partition.
    FetchCommits {
        id: u64,
        partitions: Vec<PartitionOffset>,
        timeout_ms: u32,
    },
    /// Commit each partition's offset, leader epoch and metadata.
    Commit {
        id: u64,
        partitions: Vec<PartitionOffset>,
    },
    /// The scheduler has finished with the revoked partitions, so the rebalance may go on.
    LetGo,
    /// Stop reading `stop`, and drop what was fetched of them. Then read `start`, each from its offset.
    Read {
        stop: Vec<PartitionOffset>,
        start: Vec<PartitionOffset>,
    },
    /// Get a topic's leaders and id.
    Describe {
        id: u64,
        topic: String,
        timeout_ms: u32,
    },
    /// Get an edge of each partition's log. With `committed_only`, the end is before any open transaction.
    ListOffsets {
        id: u64,
        edge: Edge,
        committed_only: bool,
        partitions: Vec<PartitionOffset>,
        timeout_ms: u32,
    },
    /// Drop the payloads of `records`. It goes to whichever client asks first.
    Release { records: Vec<u64> },
    /// The partition is given up: cancel its running handlers, if the language can. It too goes to any client.
    Cancel { topic: String, partition: i32 },
    /// Cancel this running job, which has had its `handler_timeout_ms`. It too goes to any client.
    TimeOut { job: u64 },
    /// Call the user's function, and answer when it has ended.
    CallHook {
        id: u64,
        hook: Hook,
        partitions: Vec<PartitionOffset>,
    },
    /// Tell the user.
    Notify { notice: Notice },
    /// Close the client. Nothing follows.
    Close,
    /// End the run, with `error` if there is one, when the clients have closed or after `close_ms`.
    Stopped { error: Option<Error>, close_ms: u32 },
}

impl Event {
    /// Reads the JSON form.
    pub fn from_json(text: &str) -> Result<Self, Error> {
        let refuse = |cause| ErrorKind::InvalidOption.because(format!("not an event: {cause}"));
        serde_json::from_str(text).map_err(refuse)
    }
}

impl Request {
    /// The JSON form.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a request holds only numbers, text and lists")
    }
}

/// What a client does until it next asks for requests.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Poll {
    /// Poll for at most this many records. At 0, only wait.
    pub room: usize,
    /// Wait no longer than this.
    pub wait_ms: u32,
}

/// What the scheduler needs to know of a record. The payload stays with the driver.
#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    /// Its offset.
    pub offset: i64,
    /// Its key. Null keys have no order among themselves; the empty key is a key.
    pub key: Option<&'a [u8]>,
    /// What the header `key_header` or the user's key function gives, if there is one of them.
    pub ordering_key: Option<&'a [u8]>,
    /// The bytes of its key, value and headers.
    pub size: usize,
    /// Its own timestamp in Unix milliseconds, or -1.
    pub timestamp: i64,
    /// The epoch of the leader that wrote it, or -1 if the client does not say.
    pub leader_epoch: i32,
    /// The sequence number or timestamp to order by, or -1. Ignored without resequencing.
    pub order: i64,
    /// Any good hash of its value, or `None` for a tombstone. Ignored unless records are ordered by sequence.
    pub digest: Option<u64>,
}

/// A hash to use as [`Record::digest`].
pub fn value_digest(value: &[u8]) -> u64 {
    xxh3_64(value)
}

/// A call for a worker to make. [`Scheduler::batch`](super::Scheduler::batch) says if it has more records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Job {
    /// The id under which the driver keeps the record's payload.
    pub id: u64,
    /// Whom to call.
    pub kind: JobKind,
    /// How many calls the record has been in, this one included. The count goes on in the dead-letter handler.
    pub attempt: u32,
    /// The record could not be put in its place in the order.
    pub late: bool,
}

/// One record of a batch. The fields are as in [`Job`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs, reason = "a job explains them")]
pub struct JobRecord {
    pub id: u64,
    pub attempt: u32,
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
    /// The function that asks the sink for the next sequence number of the record's key.
    Lookup,
}

/// How a job ended. The text of a failure says why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome<'a> {
    /// Its records are finished.
    Done,
    /// Retry with back-off. A panic, exception or cancellation is a failure too.
    Failed(&'a str),
    /// Retry after this many milliseconds. It does not count as a failure.
    RetryAfter(u32),
    /// Give the record to the dead-letter handler. A batch is split to find the record. Without such a handler,
    /// this counts as `Failed`.
    DeadLetter(&'a str),
    /// A lookup's answer: the key's next sequence number, or -1 if the sink has none.
    Next(i64),
}

/// What follows from the end of a job.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Completed {
    /// Drop the payloads of its records.
    pub release: bool,
    /// A `handler_failed` notice will report this failure. Notices come in the order of the failures, so a
    /// driver can attach its own error object.
    pub told: bool,
}
