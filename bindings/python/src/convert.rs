//! Arguments, which are never coerced.

use std::borrow::Cow;

use kpart::key::{KeyFormat, KeyType};
use kpart::{Error, PartitionCount, Rule, Scheme};
use pyo3::exceptions::{PyOverflowError, PyTypeError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyInt, PyMemoryView, PyString};

use crate::clients::Client;
use crate::error::{refused, wrong_type};

/// A key's bytes, borrowed where the object is immutable. `None` is the null key.
#[inline(always)]
pub fn key<'a>(key: &'a Bound<'_, PyAny>) -> PyResult<Option<Cow<'a, [u8]>>> {
    if let Ok(bytes) = key.cast_exact::<PyBytes>() {
        Ok(Some(bytes.as_bytes().into()))
    } else if let Ok(text) = key.cast::<PyString>() {
        Ok(Some(text.to_str()?.as_bytes().into()))
    } else if key.is_none() {
        Ok(None)
    } else {
        buffer_key(key).map(|bytes| Some(bytes.into()))
    }
}

/// The key that a producer with this format makes of a value.
pub fn formatted_key(value: &Bound<'_, PyAny>, format: KeyFormat) -> PyResult<Option<Vec<u8>>> {
    let encode = |bytes: &[u8]| Ok(format.encode(bytes).map_err(refused)?.into_owned());
    let is_bytes = value.is_instance_of::<PyString>() || value.is_instance_of::<PyBytes>();
    if format.key_type.is_some() && !is_bytes && !value.is_none() {
        let takes_uuids = matches!(format.key_type, Some(KeyType::Uuid | KeyType::Text));
        match integer(value, "") {
            Ok(Some(number)) => return format.encode_integer(number).map(Some).map_err(refused),
            // It needs more than 64 bits, which only text can hold.
            Ok(None) => {
                format.encode_integer(0).map_err(refused)?;
                let number = value.py().get_type::<PyInt>().call1((value,))?;
                return encode(number.str()?.to_str()?.as_bytes()).map(Some);
            }
            Err(_) if takes_uuids && is_uuid(value)? => {
                return encode(value.str()?.to_str()?.as_bytes()).map(Some);
            }
            Err(_) => {}
        }
    }
    key(value)?.map(|bytes| encode(&bytes)).transpose()
}

pub fn is_uuid(value: &Bound<'_, PyAny>) -> PyResult<bool> {
    value.is_instance(&value.py().import("uuid")?.getattr("UUID")?)
}

#[inline(always)]
pub fn key_format(
    key_type: Option<&str>,
    schema_id: Option<&Bound<'_, PyAny>>,
) -> PyResult<KeyFormat> {
    if key_type.is_none() && schema_id.is_none() {
        return Ok(KeyFormat::default());
    }
    let schema_id = schema_id.map(|id| number(id, "schema_id must be an int"));
    KeyFormat::new(key_type, schema_id.transpose()?).map_err(refused)
}

pub fn number(value: &Bound<'_, PyAny>, expected: &str) -> PyResult<i64> {
    integer(value, expected)?
        .ok_or_else(|| refused(Error::InvalidKey("the number does not fit 64 bits".into())))
}

#[inline(never)]
fn buffer_key(key: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    byte_buffer(key)?.ok_or_else(|| {
        let advice = ": a value has many encodings, so give an int or a UUID the producer's \
            key_type, such as \"int64\", or use an encoder such as kpart.encode_long";
        wrong_type("a key must be str, bytes or None", key, advice)
    })
}

/// The bytes of a buffer of bytes. NumPy's numbers are buffers too, but in this machine's byte order.
fn byte_buffer(value: &Bound<'_, PyAny>) -> PyResult<Option<Vec<u8>>> {
    let view = match PyMemoryView::from(value) {
        Ok(view) => view,
        Err(error) if error.is_instance_of::<PyTypeError>(value.py()) => return Ok(None),
        Err(error) => return Err(error),
    };
    if view.getattr("itemsize")?.ne(1)? || view.getattr("ndim")?.eq(0)? {
        return Ok(None);
    }
    // NumPy shows a date or a duration as its eight bytes.
    if let Some(dtype) = value.getattr_opt("dtype")?
        && ["M", "m"].contains(&dtype.getattr("kind")?.str()?.to_str()?)
    {
        return Ok(None);
    }
    let bytes = view.call_method0("tobytes")?;
    Ok(Some(bytes.cast::<PyBytes>()?.as_bytes().to_vec()))
}

pub fn payload(value: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    byte_buffer(value)?.ok_or_else(|| wrong_type("the payload must be bytes", value, ""))
}

/// An `int`, or anything else with `__index__` but a `bool`. `None` if it needs more than 64 bits.
#[inline(always)]
pub fn integer(value: &Bound<'_, PyAny>, expected: &str) -> PyResult<Option<i64>> {
    if value.is_exact_instance_of::<PyBool>() {
        return Err(wrong_type(expected, value, ""));
    }
    match value.extract() {
        Ok(number) => Ok(Some(number)),
        Err(error) if error.is_instance_of::<PyOverflowError>(value.py()) => Ok(None),
        Err(_) => Err(wrong_type(expected, value, "")),
    }
}

#[inline(always)]
pub fn count(value: &Bound<'_, PyAny>) -> PyResult<PartitionCount> {
    match integer(value, "the partition count must be an int")? {
        Some(count) => PartitionCount::new(count).map_err(refused),
        None => Err(refused(Error::InvalidPartitionCount(
            "a number of more than 64 bits".into(),
        ))),
    }
}

/// What a `scheme` argument stands for.
#[derive(Clone, Copy)]
pub struct SchemeArgument(pub Rule);

impl SchemeArgument {
    pub fn murmur2() -> Self {
        Self(Scheme::Murmur2.into())
    }
}

impl FromPyObject<'_, '_> for SchemeArgument {
    type Error = PyErr;

    #[inline]
    fn extract(value: Borrowed<'_, '_, PyAny>) -> PyResult<Self> {
        if let Ok(name) = value.cast::<PyString>() {
            Rule::from_name(name.to_str()?).map(Self).map_err(refused)
        } else if let Ok(client) = value.cast::<Client>() {
            Ok(Self(client.get().0.rule))
        } else {
            let expected = "the scheme must be a name or a kpart.Client";
            Err(wrong_type(expected, &value, ""))
        }
    }
}
