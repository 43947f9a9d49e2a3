//! Why a file was refused. Whatever a message cites of the file is an [`Excerpt`], which can be redacted.

use std::fmt;

use kpart::audit::REDACTED;
use kpart::words::shown;
use serde::{Deserialize, Serialize};

use crate::text::MAX_RECORD_BYTES;

#[derive(Debug, thiserror::Error)]
pub struct Error {
    pub place: Option<Place>,
    pub problem: Problem,
}

/// Both count from 1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Place {
    Line(u64),
    Row(u64),
}

/// Text from the file, quoted and escaped.
#[derive(Debug)]
pub struct Excerpt(Option<String>);

#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Problem {
    #[error("cannot read it: {0}")]
    Io(std::io::Error),
    #[error("is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLong,
    #[error("it is {0}")]
    Unreadable(&'static str),
    /// The message cites nothing of the file.
    #[error("{0}")]
    Malformed(String),
    /// A parser's own message, which may cite the file.
    #[error("{0}: {1}")]
    Unparsable(&'static str, Excerpt),
    #[error("expected a JSON object, not {0}")]
    NotAnObject(Excerpt),
    #[error("found no header row with a column named {wanted}; the first line is {first_line}")]
    NoHeaderRow { wanted: String, first_line: Excerpt },
    #[error(
        "it is not JSON, Parquet or the console consumer's output with print.partition=true, and as CSV or TSV: {0}"
    )]
    UnknownFormat(Box<Error>),
    #[error("{0} does not fit the format string")]
    FormatMismatch(Excerpt),
    #[error("there is no column named {0}")]
    MissingColumn(String),
    #[error("the record has no partition")]
    NoPartition,
    #[error("the partition {0} is not a whole number")]
    BadPartition(Excerpt),
    #[error("{0} {1}")]
    BadKey(Excerpt, &'static str),
    #[error("the dump holds several topics, among them {0} and {1}")]
    SeveralTopics(Excerpt, Excerpt),
    #[error("it has no record of the topic {0}, only of others")]
    NoSuchTopic(String),
    /// The caller refused a record.
    #[error("{0}")]
    Refused(Box<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Removes whatever the message cites of the file's records.
    pub fn redact(&mut self) {
        match &mut self.problem {
            Problem::Unparsable(_, excerpt)
            | Problem::NotAnObject(excerpt)
            | Problem::NoHeaderRow {
                first_line: excerpt,
                ..
            }
            | Problem::FormatMismatch(excerpt)
            | Problem::BadPartition(excerpt)
            | Problem::BadKey(excerpt, _) => excerpt.0 = None,
            Problem::SeveralTopics(first, second) => (first.0, second.0) = (None, None),
            Problem::UnknownFormat(inner) => inner.redact(),
            Problem::Io(_)
            | Problem::TooLong
            | Problem::Unreadable(_)
            | Problem::Malformed(_)
            | Problem::MissingColumn(_)
            | Problem::NoPartition
            | Problem::NoSuchTopic(_)
            | Problem::Refused(_) => {}
        }
    }
}

impl Problem {
    pub fn at(self, place: Place) -> Error {
        Error {
            place: Some(place),
            problem: self,
        }
    }

    pub(crate) fn on_line(self, line: u64) -> Error {
        self.at(Place::Line(line))
    }

    pub(crate) fn malformed(message: impl Into<String>) -> Self {
        Self::Malformed(message.into())
    }
}

impl From<Problem> for Error {
    fn from(problem: Problem) -> Self {
        Self {
            place: None,
            problem,
        }
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        Problem::Io(error).into()
    }
}

impl Excerpt {
    pub(crate) fn of(bytes: &[u8]) -> Self {
        Self(Some(shown(bytes)))
    }

    pub(crate) fn of_message(message: impl fmt::Display) -> Self {
        let start = message.to_string().chars().take(200).collect::<String>();
        Self(Some(start.replace(char::is_control, " ")))
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.place, &self.problem) {
            (Some(place), problem @ Problem::TooLong) => write!(f, "{place} {problem}"),
            (Some(place), problem) => write!(f, "{place}: {problem}"),
            (None, problem) => problem.fmt(f),
        }
    }
}

impl fmt::Display for Excerpt {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.0.as_deref().unwrap_or(REDACTED))
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Line(line) => write!(f, "line {line}"),
            Self::Row(row) => write!(f, "row {row}"),
        }
    }
}
