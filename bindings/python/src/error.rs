//! A wrong type is a `TypeError`. A wrong value is a `KpartError`, which is a `ValueError`.

use kpart::Error;
use pyo3::exceptions::{PyTypeError, PyValueError};
use pyo3::prelude::*;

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
pub fn wrong_type(expected: &str, value: &Bound<'_, PyAny>, advice: &str) -> PyErr {
    match value.get_type().name() {
        Ok(found) => PyTypeError::new_err(format!("{expected}, not {found}{advice}")),
        Err(failure) => failure,
    }
}
