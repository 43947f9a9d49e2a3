//! How the parts of an [`Audit`](super::Audit) that cannot derive it are stored.
//!
//! Users keep stored audits. A change to any stored field needs a new version of the format in
//! cli/src/pieces/stored.rs, and a way to open the old one.

use std::fmt::Display;
use std::str::FromStr;

use serde::de::Error;
use serde::{Deserialize, Deserializer};

use super::Routing;
use crate::{PartitionCount, Scheme};

fn parsed<'de, T: FromStr<Err: Display>, D: Deserializer<'de>>(from: D) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(Error::custom)
}

impl<'de> Deserialize<'de> for Scheme {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parsed(from)
    }
}

impl<'de> Deserialize<'de> for Routing {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        parsed(from)
    }
}

impl<'de> Deserialize<'de> for PartitionCount {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        Self::new(i32::deserialize(from)?.into()).map_err(Error::custom)
    }
}

/// Key by key, so that no stored bytes can make a buffer with bad offsets.
pub(super) mod keys {
    use serde::{Deserialize, Deserializer, Serialize, Serializer};

    use crate::KeyBuffer;

    pub fn serialize<S: Serializer>(keys: &KeyBuffer, to: S) -> Result<S::Ok, S::Error> {
        Vec::from_iter(keys.iter()).serialize(to)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<KeyBuffer, D::Error> {
        let mut keys = KeyBuffer::new();
        for key in Vec::<Option<Vec<u8>>>::deserialize(from)? {
            keys.push(key.as_deref());
        }
        Ok(keys)
    }
}
