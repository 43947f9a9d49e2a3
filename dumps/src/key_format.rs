//! From a key as typed to its bytes on the wire.

use std::borrow::Cow;

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use kpart::key;

use crate::{Excerpt, Problem};

/// A float holds every whole number of up to this many digits.
const FLOAT_DIGITS: usize = 15;

/// How a producer turns a key into bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyType {
    Text,
    Hex,
    Base64,
    Int16,
    Int32,
    Int64,
    Uuid,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct KeyFormat {
    /// `None` is text, unless the file suggests something else.
    pub key_type: Option<KeyType>,
    /// Puts Schema Registry's framing, with this id, before the bytes.
    pub schema_id: Option<i64>,
}

impl KeyFormat {
    pub fn encode<'a>(&self, typed: &'a [u8]) -> Result<Cow<'a, [u8]>, Problem> {
        let bad = |cause| Problem::BadKey(Excerpt::of(typed), cause);
        let number = || {
            let parsed = without_zero_fraction(typed)
                .unwrap_or(typed)
                .to_str_lossy()
                .parse();
            parsed.map_err(|_| bad("is not a whole number that fits 64 bits"))
        };
        let bytes: Cow<[u8]> = match self.key_type.unwrap_or(KeyType::Text) {
            KeyType::Text => typed.into(),
            KeyType::Hex => decode_hex(typed)?.into(),
            KeyType::Base64 => BASE64_STANDARD
                .decode(typed)
                .map_err(|_| bad("is not base64"))?
                .into(),
            KeyType::Int16 => {
                Vec::from(key::short(number()?).map_err(|_| bad("does not fit a 16-bit short"))?)
                    .into()
            }
            KeyType::Int32 => {
                Vec::from(key::int(number()?).map_err(|_| bad("does not fit a 32-bit int"))?).into()
            }
            KeyType::Int64 => Vec::from(key::long(number()?)).into(),
            KeyType::Uuid => {
                Vec::from(key::uuid(&typed.to_str_lossy()).map_err(|_| bad("is not a UUID"))?)
                    .into()
            }
        };
        match self.schema_id.map(|id| key::schema_registry(id, &bytes)) {
            Some(framed) => Ok(framed
                .map_err(|it| Problem::malformed(it.to_string()))?
                .into()),
            None => Ok(bytes),
        }
    }

    /// Whether the file's text spells out every byte.
    pub(crate) fn is_lossless(&self) -> bool {
        matches!(self.key_type, Some(KeyType::Hex | KeyType::Base64))
    }
}

/// With or without the `0x` of most tools, or PostgreSQL's `\x`.
pub(crate) fn decode_hex(typed: &[u8]) -> Result<Vec<u8>, Problem> {
    let prefixes: [&[u8]; 4] = [b"0x", b"0X", b"\\x", b"\\\\x"];
    let digits = prefixes
        .iter()
        .find_map(|prefix| typed.strip_prefix(*prefix));
    hex::decode(digits.unwrap_or(typed))
        .map_err(|_| Problem::BadKey(Excerpt::of(typed), "is not hex"))
}

/// `42` of `42.0`, which is what a data frame makes of a column of whole numbers with a gap.
pub(crate) fn without_zero_fraction(text: &[u8]) -> Option<&[u8]> {
    let whole = text.strip_suffix(b".0").or(text.strip_suffix(b",0"))?;
    let digits = whole.strip_prefix(b"-").unwrap_or(whole);
    let is_number =
        (1..=FLOAT_DIGITS).contains(&digits.len()) && digits.iter().all(u8::is_ascii_digit);
    is_number.then_some(whole)
}
