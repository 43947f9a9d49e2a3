//! Keys and times on their way into a report.

use std::borrow::Cow;
use std::fmt;
use std::ops::RangeInclusive;

use serde::{Serialize, Serializer};

use crate::words::{exact_time, shown};

/// What stands in place of redacted bytes.
pub const REDACTED: &str = "[redacted]";

/// The only form in which a report holds a key. Once redacted it has no bytes to leak.
///
/// It prints quoted and escaped. In JSON it is `key`, where it is UTF-8, and `key_hex`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ShownKey<'a>(Option<Cow<'a, [u8]>>);

impl<'a> ShownKey<'a> {
    /// A key that may be shown.
    pub fn new(key: impl Into<Cow<'a, [u8]>>) -> Self {
        Self(Some(key.into()))
    }

    /// `None` once it is redacted.
    pub fn bytes(&self) -> Option<&[u8]> {
        self.0.as_deref()
    }

    pub(super) fn redact(&mut self) {
        self.0 = None;
    }
}

impl fmt::Display for ShownKey<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.bytes().map_or_else(|| REDACTED.to_owned(), shown))
    }
}

impl Serialize for ShownKey<'_> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        #[derive(Serialize)]
        struct Spellings<'a> {
            key: Option<&'a str>,
            key_hex: Option<String>,
        }
        let spellings = Spellings {
            key: self.bytes().and_then(|key| str::from_utf8(key).ok()),
            key_hex: self.bytes().map(hex::encode),
        };
        spellings.serialize(serializer)
    }
}

pub(super) fn time<S: Serializer>(time: &Option<i64>, serializer: S) -> Result<S::Ok, S::Error> {
    time.map(exact_time).serialize(serializer)
}

/// As the fields `first_time` and `last_time`.
pub(super) fn times<S: Serializer>(
    times: &Option<RangeInclusive<i64>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    let (first, last) = times.clone().map(RangeInclusive::into_inner).unzip();
    let ends = [("first_time", first), ("last_time", last)];
    serializer.collect_map(ends.map(|(name, time)| (name, time.map(exact_time))))
}

pub(super) fn lossy<S: Serializer>(
    text: &Option<Vec<u8>>,
    serializer: S,
) -> Result<S::Ok, S::Error> {
    (text.as_deref().map(String::from_utf8_lossy)).serialize(serializer)
}
