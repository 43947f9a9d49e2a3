//! Deliberate routing: the part of a record that its producer hashes in place of the key.

use std::borrow::Cow;
use std::fmt;
use std::str::FromStr;

use bstr::ByteSlice;
use serde::{Serialize, Serializer};

use super::{Record, json_fields};
use crate::words::shown;

/// A part of a record. Its text form is `kind:argument`, such as `before:/`.
///
/// A key that lacks the separator, or is too short, is hashed whole.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Routing {
    /// The key up to the first separator.
    Before(String),
    /// The key up to the last separator.
    BeforeLast(String),
    /// The key after the first separator.
    After(String),
    /// The key after the last separator.
    AfterLast(String),
    /// The key less its last bytes, such as the window that Kafka Streams appends.
    DropLast(usize),
    /// A field of a JSON key.
    KeyField(String),
    /// A field of a JSON value.
    ValueField(String),
    /// A header's value.
    Header(String),
    /// The key's first bytes.
    First(usize),
}

impl Routing {
    /// `None` where the record does not have the part.
    pub fn part<'a>(&self, record: &Record<'a>) -> Option<Cow<'a, [u8]>> {
        let field = |json: &[u8], path: &str| {
            let text = json_fields::field(&json_fields::object(json)?, path)?;
            Some(text.into_bytes().into())
        };
        let key = record.key.bytes()?;
        let part = match self {
            Self::Before(mark) => key.split_once_str(mark).map(|it| it.0),
            Self::BeforeLast(mark) => key.rsplit_once_str(mark).map(|it| it.0),
            Self::After(mark) => key.split_once_str(mark).map(|it| it.1),
            Self::AfterLast(mark) => key.rsplit_once_str(mark).map(|it| it.1),
            Self::DropLast(bytes) => key.len().checked_sub(*bytes).map(|end| &key[..end]),
            Self::First(bytes) => key.get(..*bytes),
            Self::KeyField(path) => return field(key, path),
            Self::Header(name) => return record.header(name.as_bytes()).map(Cow::from),
            Self::ValueField(path) => return field(&record.value.bytes()?, path),
        };
        Some(part.unwrap_or(key).into())
    }

    /// The part, as a sentence names it.
    pub fn description(&self) -> String {
        let name = |text: &String| shown(text.as_bytes());
        match self {
            Self::Before(mark) => format!("the key up to its first {}", name(mark)),
            Self::BeforeLast(mark) => format!("the key up to its last {}", name(mark)),
            Self::After(mark) => format!("the key after its first {}", name(mark)),
            Self::AfterLast(mark) => format!("the key after its last {}", name(mark)),
            Self::DropLast(bytes) => format!("the key less its last {bytes} bytes"),
            Self::First(1) => "the key's first byte".to_owned(),
            Self::First(bytes) => format!("the key's prefix of {bytes} bytes"),
            Self::KeyField(path) => format!("the key's field {}", name(path)),
            Self::ValueField(path) => format!("the value's field {}", name(path)),
            Self::Header(header) => format!("the header {}", name(header)),
        }
    }
}

/// What a writer hashes of a record.
pub(super) fn hashed<'a>(routing: Option<&Routing>, record: &Record<'a>) -> Option<Cow<'a, [u8]>> {
    match routing {
        Some(routing) => routing.part(record),
        None => record.key.bytes().map(Cow::from),
    }
}

/// The text is not a routing.
#[derive(Debug, thiserror::Error)]
#[error(
    "expected before:TEXT, before-last:TEXT, after:TEXT, after-last:TEXT, first:BYTES, \
     drop-last:BYTES, key-field:NAME, value-field:NAME or header:NAME"
)]
pub struct InvalidRouting;

impl FromStr for Routing {
    type Err = InvalidRouting;

    fn from_str(spec: &str) -> Result<Self, InvalidRouting> {
        let parts = spec.split_once(':').filter(|it| !it.1.is_empty());
        let (kind, argument) = parts.ok_or(InvalidRouting)?;
        let bytes = argument.parse().ok().filter(|&it| it > 0);
        let text = argument.to_owned();
        Ok(match kind {
            "before" => Self::Before(text),
            "before-last" => Self::BeforeLast(text),
            "after" => Self::After(text),
            "after-last" => Self::AfterLast(text),
            "first" => Self::First(bytes.ok_or(InvalidRouting)?),
            "drop-last" => Self::DropLast(bytes.ok_or(InvalidRouting)?),
            "key-field" => Self::KeyField(text),
            "value-field" => Self::ValueField(text),
            "header" => Self::Header(text),
            _ => return Err(InvalidRouting),
        })
    }
}

impl fmt::Display for Routing {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Before(mark) => write!(f, "before:{mark}"),
            Self::BeforeLast(mark) => write!(f, "before-last:{mark}"),
            Self::After(mark) => write!(f, "after:{mark}"),
            Self::AfterLast(mark) => write!(f, "after-last:{mark}"),
            Self::First(bytes) => write!(f, "first:{bytes}"),
            Self::DropLast(bytes) => write!(f, "drop-last:{bytes}"),
            Self::KeyField(path) => write!(f, "key-field:{path}"),
            Self::ValueField(path) => write!(f, "value-field:{path}"),
            Self::Header(name) => write!(f, "header:{name}"),
        }
    }
}

impl Serialize for Routing {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}
