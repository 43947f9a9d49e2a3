//! What passes between a [`Router`](super::Router) and its binding. All of it has a JSON form.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

use crate::PartitionCount;

/// librdkafka's error codes, which all of its wrappers pass on.
pub mod code {
    pub const NONE: i32 = 0;
    pub const UNKNOWN_TOPIC_OR_PARTITION: i32 = 3;
    pub const MESSAGE_TOO_LARGE: i32 = 10;
    pub const INVALID_TOPIC: i32 = 17;
    pub const TOPIC_AUTHORIZATION_FAILED: i32 = 29;
    pub const QUEUE_FULL: i32 = -184;
    pub const TIMED_OUT: i32 = -185;
    pub const UNKNOWN_PARTITION: i32 = -190;
    pub const MESSAGE_TIMED_OUT: i32 = -192;
}

pub type Settings = BTreeMap<String, String>;

#[derive(Clone, Debug, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Options {
    /// The user's settings for the client, without its callbacks.
    pub settings: Settings,
    /// Whether the binding builds the client, and so applies [`Setup::settings`].
    pub builds: bool,
    /// Counts that are used whatever the cluster says.
    pub pinned: BTreeMap<String, i64>,
    pub refresh_ms: u32,
    /// How long one request may take, and a caller waits for a count.
    pub timeout_ms: u32,
    /// Before 2.10, librdkafka believes a lagging broker's lower count, and fails the records that it
    /// has queued for the other partitions. Its binding therefore flushes it before asking it about
    /// a topic, and new records must wait until the answer.
    #[serde(default)]
    pub flushes_before_asking: bool,
}

/// How to build and use the clients.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Setup {
    /// To set on the producer, over the user's.
    pub settings: Settings,
    /// Whether the producer then places every record by itself.
    pub exact: bool,
    /// The whole configuration of the lookup client: a second client, which creates no topic when
    /// it asks about one. There is none if it could not log in.
    pub lookup: Option<Settings>,
    /// How long to flush the producer before asking it about a topic, if it needs that.
    pub flush_ms: Option<u32>,
}

#[derive(Clone, Copy, Debug)]
pub struct Record<'a> {
    pub topic: &'a str,
    pub key: Option<&'a [u8]>,
    /// The caller's own choice, or -1.
    pub partition: i32,
}

/// Lets a binding skip the router's call for each record, where that call is costly. For `ms`, the binding may
/// place every hashed key by `count` itself. The lease ends early if the binding tells the router anything
/// about the topic.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub struct Lease {
    pub count: PartitionCount,
    pub ms: u32,
}

/// What becomes of a record that [`Router::route`](super::Router::route) did not place.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Admission {
    Send {
        partition: i32,
    },
    /// Keep the record until a [`Step`] names its ticket, the number that the binding gave it.
    Hold,
    /// Fail the call, as the client would.
    Refuse {
        code: i32,
        text: &'static str,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub enum Step {
    /// Nothing is due for this long, unless the router is called meanwhile.
    Wait { ms: u32 },
    /// Ask the producer, or the lookup client, about a topic. Give the [`Answer`] before the next step.
    Ask {
        topic: String,
        lookup: bool,
        timeout_ms: u32,
    },
    /// Give a held record to the client, and tell [`Router::handed`](super::Router::handed) how it went.
    Send { ticket: u64, partition: i32 },
    /// These held records will not be sent. Report each as the client reports a failed delivery.
    Fail {
        tickets: Vec<u64>,
        code: i32,
        text: String,
    },
    /// Answers [`Router::request`](super::Router::request).
    Count { ticket: u64, count: PartitionCount },
    /// Answers a request for a count that could not be fetched.
    NoCount {
        ticket: u64,
        code: i32,
        text: String,
    },
    /// Log the text, then tell the user's callback.
    Resized {
        topic: String,
        before: PartitionCount,
        after: PartitionCount,
        text: String,
    },
    /// Log the text, then tell the user's callback. The last count stays in use.
    RefreshFailed {
        topic: String,
        code: i32,
        text: String,
    },
}

/// What a client said about the topic of the last [`Step::Ask`].
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Answer {
    /// Leaderless ones too. A topic with none, and with no error, is unknown.
    pub partitions: i64,
    /// The topic's id in base64, where the client shows it.
    pub id: Option<String>,
    /// The error of the request or of the topic.
    pub code: i32,
    pub text: String,
}
