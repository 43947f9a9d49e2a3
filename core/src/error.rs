//! The one error taxonomy that every binding converts.

/// Why a placement call was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// Holds the refused count as the caller's language would print it.
    #[error("the partition count must be a whole number from 1 to 2147483647, not {0}")]
    InvalidPartitionCount(String),
    /// No scheme or client has this name.
    #[error("unknown scheme or client {name:?}{}", did_you_mean(*.suggestion))]
    UnknownScheme {
        /// The name that was asked for.
        name: String,
        /// A known name that is spelt nearly the same.
        suggestion: Option<&'static str>,
    },
    /// No client has this name.
    #[error("unknown client {name:?}{}", did_you_mean(*.suggestion))]
    UnknownClient {
        /// The name that was asked for.
        name: String,
        /// A known name that is spelt nearly the same.
        suggestion: Option<&'static str>,
    },
    /// A value cannot be encoded as the requested kind of key.
    #[error("{0}")]
    InvalidKey(String),
    /// An option is not valid, or a client's setting conflicts with the scheme.
    #[error("{0}")]
    InvalidOption(String),
    /// A batch's offsets, views or lengths do not fit together.
    #[error("invalid batch: {0}")]
    InvalidBatch(String),
    /// A partition named as available does not exist.
    #[error("available partition {partition} is outside a topic of {partitions} partitions")]
    InvalidPartition {
        /// The partition that was named.
        partition: i32,
        /// The topic's partition count.
        partitions: i32,
    },
}

impl Error {
    /// A name for the kind of error that stays the same across releases and languages.
    pub fn code(&self) -> &'static str {
        match self {
            Self::InvalidPartitionCount(_) => "invalid_partition_count",
            Self::UnknownScheme { .. } => "unknown_scheme",
            Self::UnknownClient { .. } => "unknown_client",
            Self::InvalidKey(_) => "invalid_key",
            Self::InvalidOption(_) => "invalid_option",
            Self::InvalidBatch(_) => "invalid_batch",
            Self::InvalidPartition { .. } => "invalid_partition",
        }
    }
}

fn did_you_mean(suggestion: Option<&str>) -> String {
    suggestion.map_or_else(String::new, |name| format!("; did you mean {name:?}?"))
}

/// Keeps a message short when a whole payload is passed where a name belongs.
pub(crate) fn excerpt(text: &str) -> String {
    text.chars().take(64).collect()
}

pub(crate) fn closest_name(
    typed: &str,
    known: impl Iterator<Item = &'static str>,
) -> Option<&'static str> {
    let typed = excerpt(typed).to_lowercase();
    known
        .map(|name| (1.0 - strsim::jaro(&typed, name), name))
        .filter(|(distance, _)| *distance < 0.25)
        .min_by(|a, b| a.0.total_cmp(&b.0))
        .map(|(_, name)| name)
}
