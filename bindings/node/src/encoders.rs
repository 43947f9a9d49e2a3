//! Keys as Java's serializers write them.

use kpart::key::{self, KeyFormat};
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

use crate::error::{Error, Result, thrown};
use crate::value::Value;

fn refused(expected: &str, value: Value) -> Error {
    let message = format!("expected {expected}, not {}", value.describe());
    thrown(kpart::Error::InvalidKey(message))
}

fn integer(value: Value) -> Result<i64> {
    value.integer().ok_or_else(|| {
        let expected = "a safe integer, or a BigInt that fits 64 bits with its sign";
        refused(expected, value)
    })
}

fn string(value: Value) -> Result<String> {
    value.string().ok_or_else(|| refused("a string", value))
}

fn buffer(encoded: std::result::Result<impl Into<Vec<u8>>, kpart::Error>) -> Result<Buffer> {
    Ok(encoded.map_err(thrown)?.into().into())
}

pub(crate) fn key_format(key_type: Value, schema_id: Value) -> Result<KeyFormat> {
    let key_type = (!key_type.is_nullish()).then(|| string(key_type));
    let schema_id = (!schema_id.is_nullish()).then(|| integer(schema_id));
    KeyFormat::new(key_type.transpose()?.as_deref(), schema_id.transpose()?).map_err(thrown)
}

/// Lends `read` the key that a producer with this format makes of a value.
#[inline]
pub(crate) fn with_formatted_key<T>(
    value: Value,
    format: KeyFormat,
    read: impl FnOnce(Option<&[u8]>) -> T,
) -> Result<T> {
    if format.key_type.is_some() && value.is_numeric() {
        return Ok(read(Some(
            &format.encode_integer(integer(value)?).map_err(thrown)?,
        )));
    }
    value.with_key(|bytes| {
        let key = bytes.map(|bytes| format.encode(bytes)).transpose();
        key.map(|key| read(key.as_deref())).map_err(thrown)
    })?
}

#[napi(catch_unwind)]
pub fn text_key(value: Value) -> Result<Buffer> {
    buffer(Ok(key::text(&string(value)?)))
}

#[napi(catch_unwind)]
pub fn short_key(value: Value) -> Result<Buffer> {
    buffer(key::short(integer(value)?))
}

#[napi(catch_unwind)]
pub fn int_key(value: Value) -> Result<Buffer> {
    buffer(key::int(integer(value)?))
}

#[napi(catch_unwind)]
pub fn long_key(value: Value) -> Result<Buffer> {
    buffer(Ok(key::long(integer(value)?)))
}

#[napi(catch_unwind)]
pub fn uuid_key(value: Value) -> Result<Buffer> {
    buffer(key::uuid(&string(value)?))
}

#[napi(catch_unwind)]
pub fn schema_registry_key(schema_id: Value, payload: Value) -> Result<Buffer> {
    let schema_id = integer(schema_id)?;
    buffer(payload.with_bytes(|payload| key::schema_registry(schema_id, payload))?)
}
