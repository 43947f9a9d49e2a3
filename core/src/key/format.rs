//! A producer's way of turning an id into a key, chosen by name.

use std::borrow::Cow;
use std::str::FromStr;

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;

use crate::Error;
use crate::error::excerpt;
use crate::words::shown;

/// How a producer turns a value into bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    /// The bytes as they are, and a number in decimal.
    Text,
    /// Any bytes, two digits each.
    Hex,
    /// Any bytes.
    Base64,
    /// As Java's `ShortSerializer`.
    Int16,
    /// As Java's `IntegerSerializer`.
    Int32,
    /// As Java's `LongSerializer`.
    Int64,
    /// As Java's `UUIDSerializer`.
    Uuid,
}

/// A key type, and Schema Registry's framing if the producer adds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyFormat {
    /// `None` takes bytes as they are, and refuses a number.
    pub key_type: Option<KeyType>,
    /// Puts Schema Registry's framing, with this id, before the bytes.
    pub schema_id: Option<i64>,
}

impl KeyType {
    /// Every key type.
    pub const ALL: [Self; 7] = [
        Self::Text,
        Self::Hex,
        Self::Base64,
        Self::Int16,
        Self::Int32,
        Self::Int64,
        Self::Uuid,
    ];

    /// Its name, then its other names.
    pub fn names(self) -> &'static [&'static str] {
        match self {
            Self::Text => &["text", "string"],
            Self::Hex => &["hex"],
            Self::Base64 => &["base64"],
            Self::Int16 => &["int16", "short"],
            Self::Int32 => &["int32", "int"],
            Self::Int64 => &["int64", "long"],
            Self::Uuid => &["uuid"],
        }
    }

    /// The size of a key, for the types that hold a number in binary.
    pub fn integer_bytes(self) -> Option<usize> {
        match self {
            Self::Int16 => Some(2),
            Self::Int32 => Some(4),
            Self::Int64 => Some(8),
            Self::Text | Self::Hex | Self::Base64 | Self::Uuid => None,
        }
    }

    /// The bytes that `text` spells. The error completes a sentence that starts with the text.
    pub fn read(self, text: &[u8]) -> Result<Cow<'_, [u8]>, &'static str> {
        let number = || {
            let parsed = text.to_str_lossy().parse();
            parsed.map_err(|_| "is not a whole number that fits 64 bits")
        };
        Ok(Cow::Owned(match self {
            Self::Text => return Ok(text.into()),
            Self::Hex => hex::decode(without_hex_prefix(text)).map_err(|_| "is not hex")?,
            Self::Base64 => BASE64_STANDARD.decode(text).map_err(|_| "is not base64")?,
            Self::Int16 => super::short(number()?)
                .map_err(|_| "does not fit a 16-bit short")?
                .into(),
            Self::Int32 => super::int(number()?)
                .map_err(|_| "does not fit a 32-bit int")?
                .into(),
            Self::Int64 => super::long(number()?).into(),
            Self::Uuid => super::uuid(&text.to_str_lossy())
                .map_err(|_| "is not a UUID")?
                .into(),
        }))
    }
}

/// Without the `0x` of most tools, or PostgreSQL's `\x`.
fn without_hex_prefix(text: &[u8]) -> &[u8] {
    let prefixes: [&[u8]; 4] = [b"0x", b"0X", b"\\x", b"\\\\x"];
    let digits = prefixes.iter().find_map(|it| text.strip_prefix(*it));
    digits.unwrap_or(text)
}

impl FromStr for KeyType {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self, Error> {
        let is_named = |it: &Self| it.names().iter().any(|it| it.eq_ignore_ascii_case(name));
        Self::ALL.into_iter().find(is_named).ok_or_else(|| {
            let (name, known) = (excerpt(name), Self::ALL.map(|it| it.names()[0]).join(", "));
            Error::InvalidOption(format!("unknown key type {name:?}; the types are {known}"))
        })
    }
}

impl KeyFormat {
    /// Checks both before any key is read.
    pub fn new(key_type: Option<&str>, schema_id: Option<i64>) -> Result<Self, Error> {
        let key_type = key_type.map(str::parse).transpose()?;
        let format = Self {
            key_type,
            schema_id,
        };
        format.frame(Cow::default()).map(|_| format)
    }

    /// Whether every key is its own bytes.
    #[inline]
    pub fn is_plain(self) -> bool {
        matches!(self.key_type, None | Some(KeyType::Text)) && self.schema_id.is_none()
    }

    /// The key for a value that is given as text or bytes.
    #[inline]
    pub fn encode(self, value: &[u8]) -> Result<Cow<'_, [u8]>, Error> {
        let bytes = self.key_type.unwrap_or(KeyType::Text).read(value);
        self.frame(bytes.map_err(|cause| Error::InvalidKey(format!("{} {cause}", shown(value))))?)
    }

    /// The key for a number.
    pub fn encode_integer(self, value: i64) -> Result<Vec<u8>, Error> {
        let bytes = match self.integer_type()? {
            KeyType::Int16 => super::short(value)?.into(),
            KeyType::Int32 => super::int(value)?.into(),
            KeyType::Int64 => super::long(value).into(),
            _ => value.to_string().into_bytes(),
        };
        Ok(self.frame(bytes.into())?.into_owned())
    }

    /// The key type, if it is one that a number can have.
    pub(crate) fn integer_type(self) -> Result<KeyType, Error> {
        let takes_numbers = |it: &KeyType| *it == KeyType::Text || it.integer_bytes().is_some();
        self.key_type.filter(takes_numbers).ok_or_else(|| {
            let advice = "choose the producer's key type: int16, int32, int64 or text";
            Error::InvalidKey(format!("a number has many encodings, so {advice}"))
        })
    }

    /// Adds the framing, if there is one, to an encoded key.
    #[inline]
    pub fn frame(self, bytes: Cow<'_, [u8]>) -> Result<Cow<'_, [u8]>, Error> {
        match self.schema_id {
            Some(id) => super::schema_registry(id, &bytes).map(Cow::Owned),
            None => Ok(bytes),
        }
    }
}
