//! What a consumer tells its operator while it goes on.

use serde::Serialize;

super::coded! {
    /// What a [`Notice`] is about.
    NoticeKind {
        /// An attempt at a record failed. Attempts 1, 2, 4, 8 and so on get a notice.
        HandlerFailed = "handler_failed",
        /// Every key fails, so only a few records are tried.
        Outage = "outage",
        /// The outage has ended.
        OutageOver = "outage_over",
        /// A record lacks the header that holds its ordering key.
        KeyMissing = "key_missing",
        /// A key has been at one record for `stuck_after_ms`.
        Stuck = "stuck",
        /// A record was dead-lettered.
        DeadLetter = "dead_letter",
        /// A key's records are left in the log, to be read again.
        Parked = "parked",
        /// A parked key has caught up.
        Unparked = "unparked",
        /// A key that cannot be parked holds up its partition.
        Paused = "paused",
        /// Retention is close to a parked key's backlog.
        RetentionRisk = "retention_risk",
        /// The broker deleted records that were not handled.
        RecordsDeleted = "records_deleted",
        /// The log was cut back or replaced, so reading goes back too.
        OffsetReset = "offset_reset",
        /// Sequence numbers were given up.
        Gap = "gap",
        /// The user's function failed to give a record's number or stamp.
        OrderUnreadable = "order_unreadable",
        /// A partition cannot be read.
        PartitionUnavailable = "partition_unavailable",
        /// The partition can be read again.
        PartitionAvailable = "partition_available",
        /// No broker of a cluster answers.
        ClusterDown = "cluster_down",
        /// A broker of that cluster answers again.
        ClusterUp = "cluster_up",
        /// A client reported an error that may pass.
        ClientError = "client_error",
        /// Fetches came back empty although there were records, so they now wait longer.
        SlowFetch = "slow_fetch",
        /// A commit failed.
        CommitFailed = "commit_failed",
        /// The group stores no commits, so handlers are held back.
        CutOff = "cut_off",
        /// A commit's metadata cannot be trusted.
        MetadataIgnored = "metadata_ignored",
        /// A checkpoint does not fit in a commit's metadata.
        MetadataTooLarge = "metadata_too_large",
        /// Handlers still ran when their partition was given up.
        DrainTimeout = "drain_timeout",
        /// How far a move is.
        MoveProgress = "move_progress",
        /// Every record of a move's old placement is finished.
        MoveDone = "move_done",
        /// A producer still uses a move's old placement.
        OldPlacement = "old_placement",
        /// Keys move in a way that the consumer cannot follow.
        OrderAtRisk = "order_at_risk",
    }
}

/// Something that a consumer's operator should know.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Notice {
    /// What it is about.
    #[serde(rename = "code")]
    pub kind: NoticeKind,
    /// A sentence, which is harmless in a terminal.
    pub text: String,
    /// The notice is for information, and need not be logged as a warning.
    pub routine: bool,
    /// The cluster.
    pub cluster: u32,
    /// The topic, if it concerns one.
    pub topic: Option<String>,
    /// The partition.
    pub partition: Option<i32>,
    /// The offset.
    pub offset: Option<i64>,
    /// The key.
    pub key: Option<Vec<u8>>,
}

/// A partition in a cluster, as notices name it.
#[derive(Clone, Debug)]
pub(super) struct Place {
    pub topic: String,
    pub partition: i32,
    pub cluster: usize,
    pub one_of_several: bool,
}

impl Notice {
    pub(super) fn new(kind: NoticeKind, cluster: usize, text: String) -> Self {
        use NoticeKind::{
            ClusterUp, MoveProgress, OutageOver, Parked, PartitionAvailable, Unparked,
        };
        Self {
            kind,
            text,
            routine: matches!(
                kind,
                Parked | Unparked | ClusterUp | PartitionAvailable | OutageOver | MoveProgress
            ),
            cluster: cluster as u32,
            topic: None,
            partition: None,
            offset: None,
            key: None,
        }
    }

    /// A notice about a whole topic of the home cluster.
    pub(super) fn of_topic(kind: NoticeKind, topic: &str, text: &str) -> Self {
        Self {
            topic: Some(topic.to_owned()),
            ..Self::new(kind, 0, format!("{}: {text}", topic.escape_debug()))
        }
    }

    pub(super) fn at(self, offset: i64) -> Self {
        Self {
            offset: (offset >= 0).then_some(offset),
            ..self
        }
    }

    pub(super) fn about(self, key: Option<&[u8]>) -> Self {
        Self {
            key: key.map(<[u8]>::to_vec),
            ..self
        }
    }
}

impl Place {
    /// A partition of the only cluster.
    pub fn home(topic: &str, partition: i32) -> Self {
        Self {
            topic: topic.to_owned(),
            partition,
            cluster: 0,
            one_of_several: false,
        }
    }

    /// A sentence that begins with the partition's name.
    pub fn say(&self, text: &str) -> String {
        let (topic, partition) = (self.topic.escape_debug(), self.partition);
        match self.one_of_several {
            true => format!("{topic}[{partition}] in cluster {}: {text}", self.cluster),
            false => format!("{topic}[{partition}]: {text}"),
        }
    }

    pub fn notice(&self, kind: NoticeKind, text: &str) -> Notice {
        Notice {
            topic: Some(self.topic.clone()),
            partition: Some(self.partition),
            ..Notice::new(kind, self.cluster, self.say(text))
        }
    }
}

/// A key as a notice shows it: short, and harmless in a terminal.
pub(super) fn show_key(key: Option<&[u8]>) -> String {
    const SHOWN: usize = 64;
    match key {
        None => "a null key".to_owned(),
        Some(key) if key.len() > SHOWN => format!("key \"{}\"...", key[..SHOWN].escape_ascii()),
        Some(key) => format!("key \"{}\"", key.escape_ascii()),
    }
}

/// An error's text as a notice shows it. It may quote a record.
pub(super) fn show_cause(cause: &str) -> String {
    const SHOWN: usize = 500;
    let harmless = |character: char| match character.is_control() {
        true => character.escape_debug().to_string(),
        false => character.to_string(),
    };
    cause.chars().take(SHOWN).map(harmless).collect()
}
