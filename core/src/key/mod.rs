//! A value's bytes as Java's serializers write them.
//!
//! The partition depends on the bytes, so producers agree only if they encode a key alike. Numbers
//! come in as `i64` and are refused, never truncated, when they do not fit.

mod format;

use uuid::Uuid;

pub use format::{KeyFormat, KeyType};

use crate::Error;
use crate::error::excerpt;

/// As `StringSerializer`: UTF-8.
pub fn text(value: &str) -> &[u8] {
    value.as_bytes()
}

/// As `ShortSerializer`: two bytes, big-endian.
pub fn short(value: i64) -> Result<[u8; 2], Error> {
    narrow(value, "a 16-bit short").map(i16::to_be_bytes)
}

/// As `IntegerSerializer`: four bytes, big-endian.
pub fn int(value: i64) -> Result<[u8; 4], Error> {
    narrow(value, "a 32-bit int").map(i32::to_be_bytes)
}

/// As `LongSerializer`: eight bytes, big-endian.
pub fn long(value: i64) -> [u8; 8] {
    value.to_be_bytes()
}

/// As `UUIDSerializer`: 36 lower-case characters, however `value` spells the UUID.
pub fn uuid(value: &str) -> Result<[u8; 36], Error> {
    let uuid = Uuid::try_parse(value)
        .map_err(|_| Error::InvalidKey(format!("{:?} is not a UUID", excerpt(value))))?;
    let mut encoded = [0; 36];
    uuid.hyphenated().encode_lower(&mut encoded);
    Ok(encoded)
}

/// As Schema Registry's serializers frame an encoded key: a zero, the schema's id, then `payload`.
///
/// The id is hashed with the rest, so a new version of a key's schema moves the key.
pub fn schema_registry(schema_id: i64, payload: &[u8]) -> Result<Vec<u8>, Error> {
    match i32::try_from(schema_id) {
        Ok(id) if id >= 0 => Ok([&[0][..], &id.to_be_bytes(), payload].concat()),
        _ => Err(Error::InvalidKey(format!(
            "a schema id runs from 0 to 2147483647, not {schema_id}"
        ))),
    }
}

fn narrow<T: TryFrom<i64>>(value: i64, what: &str) -> Result<T, Error> {
    T::try_from(value).map_err(|_| Error::InvalidKey(format!("{value} does not fit {what}")))
}
