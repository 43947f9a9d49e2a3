//! What an audit needs to know of a record.

use std::borrow::Cow;

/// A record's key, and how far its source can be trusted with the bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Key<'a> {
    /// The record has no key.
    Null,
    /// The key's own bytes.
    Exact(&'a [u8]),
    /// The likeliest bytes, where a dump is ambiguous. The record counts if a writer explains it,
    /// and is otherwise treated as [`Lost`](Self::Lost).
    Doubtful(&'a [u8]),
    /// Bytes from a dump that hold U+FFFD. The dump may have put that in place of binary, or the
    /// topic may hold it.
    Replaced(&'a [u8]),
    /// The dump did not keep the bytes. The record stays out of the verdict.
    Lost,
}

impl<'a> Key<'a> {
    /// The bytes that the source shows, even if they may be wrong.
    pub fn bytes(self) -> Option<&'a [u8]> {
        match self {
            Self::Exact(key) | Self::Doubtful(key) | Self::Replaced(key) => Some(key),
            Self::Null | Self::Lost => None,
        }
    }
}

/// A record's value, as far as its source shows it.
#[derive(Clone, Copy, Debug)]
pub enum Value<'a> {
    /// The source leaves it out, or does not tell a null value from an empty one.
    Unknown,
    /// There is none, so the record is a tombstone.
    Null,
    /// Its bytes, or its text where the source has decoded it.
    Bytes(&'a [u8]),
    /// A value that is not empty, as encoded bytes and the function that decodes them. The audit
    /// looks at few values, so most are never decoded.
    Encoded(&'a [u8], fn(&[u8]) -> Vec<u8>),
}

impl<'a> Value<'a> {
    /// `None` where it is null or unknown.
    pub fn bytes(self) -> Option<Cow<'a, [u8]>> {
        match self {
            Self::Unknown | Self::Null => None,
            Self::Bytes(bytes) => Some(bytes.into()),
            Self::Encoded(input, decode) => Some(decode(input).into()),
        }
    }
}

/// One of a record's headers.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Header<'a> {
    /// Its name, which need not be UTF-8, and may repeat.
    pub name: &'a [u8],
    /// Its value.
    pub value: Option<&'a [u8]>,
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
    /// Its value.
    pub value: Value<'a>,
    /// Its headers, in order.
    pub headers: &'a [Header<'a>],
}

impl<'a> Record<'a> {
    /// A record of which nothing else is known.
    pub fn new(key: Key<'a>, partition: i32) -> Self {
        Self {
            key,
            partition,
            offset: None,
            timestamp: None,
            value: Value::Unknown,
            headers: &[],
        }
    }

    /// The value of the last header with this name.
    pub fn header(&self, name: &[u8]) -> Option<&'a [u8]> {
        self.headers.iter().rfind(|it| it.name == name)?.value
    }

    /// Kafka writes -1 for a missing timestamp, and some clients write 0.
    pub(super) fn time(&self) -> Option<i64> {
        self.timestamp.filter(|&time| time > 0)
    }
}
