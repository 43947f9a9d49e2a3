//! A value's bytes as Java's serializers write them.

use ext_php_rs::binary::Binary;
use ext_php_rs::prelude::*;
use kpart::{Error, key};

use crate::arguments::{Bytes, Integer};
use crate::error::refused;

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module
        .function(wrap_function!(encode_text))
        .function(wrap_function!(encode_short))
        .function(wrap_function!(encode_int))
        .function(wrap_function!(encode_long))
        .function(wrap_function!(encode_uuid))
        .function(wrap_function!(encode_schema_registry))
}

fn binary(encoded: Result<impl Into<Vec<u8>>, Error>) -> PhpResult<Binary<u8>> {
    encoded.map(Binary::new).map_err(refused)
}

/// A PHP string may hold text in any encoding, and only UTF-8 gives Java's bytes.
#[php_function]
#[php(name = "Kpart\\encode_text")]
fn encode_text(value: Bytes) -> PhpResult<Binary<u8>> {
    let text = str::from_utf8(value.get("value")?)
        .map_err(|cause| Error::InvalidKey(format!("the text is not UTF-8: {cause}")));
    binary(text.map(key::text))
}

#[php_function]
#[php(name = "Kpart\\encode_short")]
fn encode_short(value: Integer) -> PhpResult<Binary<u8>> {
    binary(key::short(value.get("value")?))
}

#[php_function]
#[php(name = "Kpart\\encode_int")]
fn encode_int(value: Integer) -> PhpResult<Binary<u8>> {
    binary(key::int(value.get("value")?))
}

#[php_function]
#[php(name = "Kpart\\encode_long")]
fn encode_long(value: Integer) -> PhpResult<Binary<u8>> {
    Ok(Binary::new(key::long(value.get("value")?)))
}

#[php_function]
#[php(name = "Kpart\\encode_uuid")]
fn encode_uuid(value: Bytes) -> PhpResult<Binary<u8>> {
    binary(key::uuid(&String::from_utf8_lossy(value.get("value")?)))
}

#[php_function]
#[php(name = "Kpart\\encode_schema_registry")]
fn encode_schema_registry(id: Integer, payload: Bytes) -> PhpResult<Binary<u8>> {
    binary(key::schema_registry(id.get("id")?, payload.get("payload")?))
}
