//! From a key as a file spells it to its bytes on the wire, and the spellings that cannot be trusted.

use std::borrow::Cow;

use bstr::ByteSlice;
use kpart::key::{KeyFormat, KeyType};

use crate::{Excerpt, Problem};

/// A float holds every whole number of up to this many digits.
const FLOAT_DIGITS: usize = 15;
const WORDS_FOR_NULL: [&[u8]; 6] = [b"NULL", b"null", b"\\N", b"<null>", b"(null)", b"None"];

/// What an export may have done to a key.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mangling {
    /// As `1.23457E+15`, a spreadsheet's idea of a long id, or a data frame's `1.2345e+16`.
    Rounded,
    /// As `42.0`, which is what a data frame makes of a column of whole numbers with a gap.
    ZeroFraction,
    WordForNull,
}

impl Mangling {
    pub fn of(key: &[u8]) -> Option<Self> {
        if is_scientific(key) {
            Some(Self::Rounded)
        } else if WORDS_FOR_NULL.contains(&key) {
            Some(Self::WordForNull)
        } else {
            without_zero_fraction(key).map(|_| Self::ZeroFraction)
        }
    }
}

/// As [`KeyFormat::encode`], except that a number may have a zero fraction.
pub fn encode_key(format: KeyFormat, typed: &[u8]) -> Result<Cow<'_, [u8]>, Problem> {
    let key_type = format.key_type.unwrap_or(KeyType::Text);
    let whole = key_type
        .integer_bytes()
        .and_then(|_| without_zero_fraction(typed));
    let bytes = key_type.read(whole.unwrap_or(typed));
    let bytes = bytes.map_err(|cause| Problem::BadKey(Excerpt::of(typed), cause))?;
    format
        .frame(bytes)
        .map_err(|it| Problem::malformed(it.to_string()))
}

pub(crate) fn decode_hex(typed: &[u8]) -> Result<Vec<u8>, Problem> {
    let hex = KeyFormat {
        key_type: Some(KeyType::Hex),
        schema_id: None,
    };
    encode_key(hex, typed).map(Cow::into_owned)
}

/// `42` of `42.0`.
pub(crate) fn without_zero_fraction(text: &[u8]) -> Option<&[u8]> {
    let whole = text.strip_suffix(b".0").or(text.strip_suffix(b",0"))?;
    let digits = whole.strip_prefix(b"-").unwrap_or(whole);
    (are_digits(digits) && digits.len() <= FLOAT_DIGITS).then_some(whole)
}

fn is_scientific(key: &[u8]) -> bool {
    let [b'1'..=b'9', rest @ ..] = key.strip_prefix(b"-").unwrap_or(key) else {
        return false;
    };
    let Some((fraction, power)) = rest.rsplit_once_str("+") else {
        return false;
    };
    let is_fraction = match fraction {
        [b'.' | b',', digits @ .., b'E' | b'e'] => are_digits(digits),
        other => other.eq_ignore_ascii_case(b"e"),
    };
    is_fraction && are_digits(power)
}

fn are_digits(text: &[u8]) -> bool {
    !text.is_empty() && text.iter().all(u8::is_ascii_digit)
}
