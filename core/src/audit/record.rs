//! What an audit needs to know of a record.

/// A record's key, and how far its source can be trusted with the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key<'a> {
    /// The record has no key.
    Null,
    /// The key's own bytes.
    Exact(&'a [u8]),
    /// The likeliest reading of an ambiguous dump. It counts where a writer explains it, and as
    /// [`Lost`](Self::Lost) elsewhere.
    Doubtful(&'a [u8]),
    /// The dump did not keep the bytes. The record stays out of the verdict.
    Lost,
}

/// One record of a topic.
#[derive(Clone, Copy, Debug)]
#[non_exhaustive]
pub struct Record<'a> {
    /// Its key.
    pub key: Key<'a>,
    /// The partition that holds it.
    pub partition: i32,
    /// Its offset. Without offsets, each partition's records must come in order.
    pub offset: Option<i64>,
    /// Milliseconds since the epoch.
    pub timestamp: Option<i64>,
    /// Whether its value is known to be null.
    pub tombstone: bool,
    /// What to break the writers down by, such as a header's value.
    pub label: Option<&'a [u8]>,
}

impl<'a> Record<'a> {
    /// A record of which nothing else is known.
    pub fn new(key: Key<'a>, partition: i32) -> Self {
        Self {
            key,
            partition,
            offset: None,
            timestamp: None,
            tombstone: false,
            label: None,
        }
    }

    /// Kafka writes -1 for a missing timestamp, and some clients write 0.
    pub(super) fn time(&self) -> Option<i64> {
        self.timestamp.filter(|&time| time > 0)
    }

    pub(super) fn is_doubtful(&self) -> bool {
        matches!(self.key, Key::Doubtful(_))
    }
}
