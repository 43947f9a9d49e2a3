//! Keys as Java's serializers write them.

use kpart::key;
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
