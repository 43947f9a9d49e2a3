//! What each Kafka client and tool does with a key when nobody has configured it.

mod table;

use crate::error::{closest_name, excerpt};
use crate::{Error, Rule};

/// A library, tool or librdkafka mode, as configured by default.
#[derive(Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Client {
    /// The name that selects it.
    pub name: &'static str,
    /// What sort of thing it is.
    pub kind: ClientKind,
    /// The release that was checked, where one was noted.
    pub version: Option<&'static str>,
    /// How it was checked.
    pub evidence: Evidence,
    /// Where it puts keys.
    pub rule: Rule,
    /// How to make it agree with Java.
    pub fix: JavaFix,
    /// What surprises its users.
    pub traps: &'static [&'static str],
    /// Its other names, such as that of its package. Only the generator of Go's tables reads them.
    #[doc(hidden)]
    pub aliases: &'static [&'static str],
}

/// What sort of thing a [`Client`] is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ClientKind {
    /// A client library.
    Library,
    /// A program that produces records.
    Tool,
    /// A value of librdkafka's `partitioner` property.
    Mode,
}

/// How a [`Client`]'s behaviour is known.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Evidence {
    /// Its own code was run.
    Ran,
    /// Its source was read.
    Read,
}

/// What it takes for a [`Client`] to place keys where Java does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum JavaFix {
    /// It already does, for every non-null key.
    NotNeeded,
    /// This setting.
    Setting(&'static str),
    /// There is no setting: a custom partitioner must be plugged in here.
    Hook(&'static str),
    /// There is no setting and no hook.
    Impossible,
}

impl Client {
    /// Every client: libraries, then tools, then librdkafka's modes.
    pub const ALL: &'static [Client] = table::CLIENTS;

    /// Looks a client up by its name, or by the name of its package.
    pub fn from_name(name: &str) -> Result<&'static Self, Error> {
        Self::by_name(name).ok_or_else(|| Error::UnknownClient {
            name: excerpt(name),
            suggestion: closest_name(name, Self::names()),
        })
    }

    pub(crate) fn by_name(name: &str) -> Option<&'static Self> {
        Self::ALL
            .iter()
            .find(|client| client.name == name || client.aliases.contains(&name))
    }

    pub(crate) fn names() -> impl Iterator<Item = &'static str> {
        Self::ALL.iter().map(|client| client.name)
    }
}

impl ClientKind {
    /// `library`, `tool` or `mode`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Library => "library",
            Self::Tool => "tool",
            Self::Mode => "mode",
        }
    }
}

impl Evidence {
    /// `ran` or `read`.
    pub fn name(self) -> &'static str {
        match self {
            Self::Ran => "ran",
            Self::Read => "read",
        }
    }
}

impl JavaFix {
    /// What to do, in one line, or `None` where nothing is needed.
    pub fn advice(self) -> Option<String> {
        match self {
            Self::NotNeeded => None,
            Self::Setting(setting) => Some(setting.to_owned()),
            Self::Hook(hook) => Some(format!("no setting; plug murmur2 into {hook}")),
            Self::Impossible => Some("no setting and no hook".to_owned()),
        }
    }
}
