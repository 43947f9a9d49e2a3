//! A scheme together with its treatment of null and empty keys.

use serde::{Deserialize, Serialize};

use crate::error::{closest_name, excerpt};
use crate::{Client, Error, PartitionCount, Scheme};

const SCHEME_BITS: i32 = 0xffff;
const HASHES_NULL: i32 = 1 << 16;
const SKIPS_EMPTY: i32 = 1 << 17;
const IGNORES_KEY: i32 = 1 << 18;

/// Where any key goes, null and empty ones included.
///
/// A scheme's own rule is Java's: a null key is unkeyed, and an empty key is hashed. Clients differ.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Rule {
    scheme: Option<Scheme>,
    blanks: Blanks,
}

/// What happens to null and empty keys.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub(crate) enum Blanks {
    NullUnkeyed,
    BothUnkeyed,
    BothHashed,
}

impl Rule {
    pub(crate) const IGNORES_KEY: Self = Self {
        scheme: None,
        blanks: Blanks::BothUnkeyed,
    };

    pub(crate) const fn new(scheme: Scheme, blanks: Blanks) -> Self {
        Self {
            scheme: Some(scheme),
            blanks,
        }
    }

    /// The rule of the scheme with this name or, failing that, of the client or librdkafka mode.
    #[inline]
    pub fn from_name(name: &str) -> Result<Self, Error> {
        Scheme::by_name(name)
            .map(Self::from)
            .or_else(|| Client::by_name(name).map(|client| client.rule))
            .ok_or_else(|| Error::UnknownScheme {
                name: excerpt(name),
                suggestion: closest_name(name, Scheme::names().chain(Client::names())),
            })
    }

    /// The rule of a client or librdkafka mode. Here `murmur2` and `fnv1a` are librdkafka's modes,
    /// which hash a null key as empty.
    pub fn from_client(name: &str) -> Result<Self, Error> {
        Client::from_name(name).map(|client| client.rule)
    }

    /// The scheme, or `None` where the key never decides the partition.
    #[inline]
    pub fn scheme(self) -> Option<Scheme> {
        self.scheme
    }

    /// Whether a null key is hashed, as if it were empty.
    #[inline]
    pub fn hashes_null(self) -> bool {
        self.blanks == Blanks::BothHashed
    }

    /// Whether an empty key is hashed.
    #[inline]
    pub fn hashes_empty(self) -> bool {
        self.blanks != Blanks::BothUnkeyed
    }

    /// The partition of a key, or `None` where the key does not decide it.
    #[inline]
    pub fn partition(self, key: Option<&[u8]>, partitions: PartitionCount) -> Option<i32> {
        // Not `map`: its closure would not be inlined, and a caller's fixed scheme would be looked up.
        let (scheme, key) = self.hashed(key)?;
        Some(scheme.partition(key, partitions))
    }

    /// The scheme that places a key, and the bytes that it hashes.
    #[inline]
    pub(crate) fn hashed(self, key: Option<&[u8]>) -> Option<(Scheme, &[u8])> {
        let key = match key {
            None if self.hashes_null() => &[],
            Some(key) if !key.is_empty() || self.hashes_empty() => key,
            _ => return None,
        };
        Some((self.scheme?, key))
    }

    /// A number, never negative, that stands for this rule in every release.
    pub fn id(self) -> i32 {
        match (self.scheme, self.blanks) {
            (None, _) => IGNORES_KEY,
            (Some(scheme), Blanks::NullUnkeyed) => scheme as i32,
            (Some(scheme), Blanks::BothUnkeyed) => scheme as i32 | SKIPS_EMPTY,
            (Some(scheme), Blanks::BothHashed) => scheme as i32 | HASHES_NULL,
        }
    }

    /// The rule that [`id`](Self::id) gave this number for.
    #[inline]
    pub fn from_id(id: i32) -> Option<Self> {
        let blanks = match id & !SCHEME_BITS {
            0 => Blanks::NullUnkeyed,
            SKIPS_EMPTY => Blanks::BothUnkeyed,
            HASHES_NULL => Blanks::BothHashed,
            _ => return (id == IGNORES_KEY).then_some(Self::IGNORES_KEY),
        };
        Some(Self::new(Scheme::by_id(id & SCHEME_BITS)?, blanks))
    }
}

impl From<Scheme> for Rule {
    #[inline]
    fn from(scheme: Scheme) -> Self {
        Self::new(scheme, Blanks::NullUnkeyed)
    }
}
