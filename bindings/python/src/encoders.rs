//! The key encoders.

use kpart::key;
use pyo3::prelude::*;
use pyo3::types::PyBytes;

use crate::convert;
use crate::error::refused;

fn number(value: &Bound<'_, PyAny>) -> PyResult<i64> {
    convert::number(value, "the number must be an int")
}

/// Return `value` as Java's StringSerializer writes it: UTF-8.
#[pyfunction]
pub fn encode_text(value: &str) -> &[u8] {
    key::text(value)
}

/// Return `value` as Java's ShortSerializer writes it: two bytes, big-endian.
#[pyfunction]
pub fn encode_short(value: &Bound<'_, PyAny>) -> PyResult<[u8; 2]> {
    key::short(number(value)?).map_err(refused)
}

/// Return `value` as Java's IntegerSerializer writes it: four bytes, big-endian.
#[pyfunction]
pub fn encode_int(value: &Bound<'_, PyAny>) -> PyResult<[u8; 4]> {
    key::int(number(value)?).map_err(refused)
}

/// Return `value` as Java's LongSerializer writes it: eight bytes, big-endian.
#[pyfunction]
pub fn encode_long(value: &Bound<'_, PyAny>) -> PyResult<[u8; 8]> {
    Ok(key::long(number(value)?))
}

/// Return a `uuid.UUID`, or its text, as Java's UUIDSerializer writes it: 36 lower-case characters.
#[pyfunction]
pub fn encode_uuid(value: &Bound<'_, PyAny>) -> PyResult<[u8; 36]> {
    let text = match convert::is_uuid(value)? {
        true => value.str()?,
        false => value.cast()?.clone(),
    };
    key::uuid(text.to_str()?).map_err(refused)
}

/// Return an encoded key in Schema Registry's framing: a zero, the schema's id, then `payload`.
///
/// The id is hashed with the rest, so a new version of a key's schema moves the key.
#[pyfunction]
pub fn encode_schema_registry<'py>(
    schema_id: &Bound<'py, PyAny>,
    payload: &Bound<'py, PyAny>,
) -> PyResult<Bound<'py, PyBytes>> {
    let framed = key::schema_registry(number(schema_id)?, &convert::payload(payload)?);
    Ok(PyBytes::new(payload.py(), &framed.map_err(refused)?))
}
