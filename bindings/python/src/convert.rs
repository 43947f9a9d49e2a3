//! Arguments in, errors out. Nothing is coerced.

use std::borrow::Cow;

use kpart::{Error, PartitionCount, Rule, Scheme};
use pyo3::exceptions::{PyOverflowError, PyTypeError, PyValueError};
use pyo3::prelude::*;
use pyo3::types::{PyBool, PyBytes, PyMemoryView, PyString};

use crate::clients::Client;

pyo3::create_exception!(
    kpart,
    KpartError,
    PyValueError,
    "A value, setting or record that kpart refuses. `code` names the kind of fault."
);

#[cold]
pub fn coded(code: &str, message: String) -> PyErr {
    let error = KpartError::new_err(message);
    match Python::attach(|py| error.value(py).setattr("code", code)) {
        Ok(()) => error,
        Err(failure) => failure,
    }
}

#[cold]
pub fn refused(error: Error) -> PyErr {
    coded(error.code(), error.to_string())
}

#[cold]
fn wrong_type(expected: &str, value: &Bound<'_, PyAny>, advice: &str) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{expected}, not {found}{advice}")),
        Err(failure) => failure,
    }
}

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

#[inline(never)]
fn buffer_key(key: &Bound<'_, PyAny>) -> PyResult<Vec<u8>> {
    byte_buffer(key)?.ok_or_else(|| {
        let advice = ": a value has many encodings, so choose the producer's with \
            kpart.encode_long, encode_int, encode_short, encode_uuid or encode_text";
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
