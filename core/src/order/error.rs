//! Why a consumer cannot start, or cannot go on.

use serde::Serialize;

super::coded! {
    /// The cause of an [`Error`].
    ErrorKind {
        /// An option, a topic list or a call is not valid.
        InvalidOption = "invalid_option",
        /// A client setting is missing, or would break the guarantee.
        UnsafeSetting = "unsafe_setting",
        /// A topic does not exist.
        UnknownTopic = "unknown_topic",
        /// The broker refuses the credentials, or access to a topic or the group.
        AccessDenied = "access_denied",
        /// The group does not take this member as it is configured.
        GroupRefused = "group_refused",
        /// Another process took this one's `group.instance.id`.
        Fenced = "fenced",
        /// The client cannot decode a batch of records.
        Undecodable = "undecodable",
        /// The group has no offset, and `auto.offset.reset` is `error`.
        NoOffset = "no_offset",
        /// A topic's partition count differs between clusters, or from that of a topic that shares its order.
        PartitionCountsDiffer = "partition_counts_differ",
        /// Topics share one order, but the group gave a partition of only some of them to this member.
        TopicsApart = "topics_apart",
        /// A record was late, and `late` is `fail`.
        Late = "late",
        /// Handlers still ran when the stop could wait no longer.
        DrainTimeout = "drain_timeout",
        /// The last commit failed.
        CommitFailed = "commit_failed",
        /// The client cannot be made, or has failed for good.
        ClientFailed = "client_failed",
        /// A function of the user's, other than a handler, failed.
        CallbackFailed = "callback_failed",
    }
}

/// A refused option, setting or call, or what ended a consumer.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, thiserror::Error)]
#[error("{text}")]
pub struct Error {
    /// The cause, for programs.
    #[serde(rename = "code")]
    pub kind: ErrorKind,
    /// The cause, for people.
    pub text: String,
}

impl ErrorKind {
    pub(super) fn because(self, text: impl Into<String>) -> Error {
        Error {
            kind: self,
            text: text.into(),
        }
    }
}
