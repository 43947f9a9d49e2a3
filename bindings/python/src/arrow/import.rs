//! Takes a column over from its exporter.

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::ffi::FFI_ArrowSchema;
use arrow_schema::{DataType, Field};
use kpart::Error;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::column::Column;
use crate::convert::refused;

pub const SCHEMA_CAPSULE: &CStr = c"arrow_schema";
pub const ARRAY_CAPSULE: &CStr = c"arrow_array";
const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// The C stream interface. arrow-rs's own reader takes streams of tables only, not of columns.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

pub fn column(keys: &Bound<'_, PyAny>) -> PyResult<Column> {
    match keys.getattr_opt("__arrow_c_array__")? {
        Some(export) => from_array(export.call0()?.extract()?),
        None => from_stream(keys.call_method0("__arrow_c_stream__")?.cast()?),
    }
}

fn from_array((schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>)) -> PyResult<Column> {
    let schema = schema.pointer_checked(Some(SCHEMA_CAPSULE))?;
    let array = array.pointer_checked(Some(ARRAY_CAPSULE))?;
    // SAFETY: capsules of these names hold these structs, and moving out marks them as released.
    let (schema, array) = unsafe {
        (
            FFI_ArrowSchema::from_raw(schema.cast().as_ptr()),
            FFI_ArrowArray::from_raw(array.cast().as_ptr()),
        )
    };
    if array.is_released() {
        return Err(already_consumed());
    }
    Ok(Column {
        key_type: key_type(&schema)?,
        chunks: vec![array],
    })
}

fn from_stream(capsule: &Bound<'_, PyCapsule>) -> PyResult<Column> {
    let stream: *mut Stream = capsule
        .pointer_checked(Some(STREAM_CAPSULE))?
        .cast()
        .as_ptr();
    // SAFETY: a capsule of this name holds a stream, which it releases when it is dropped.
    let Stream {
        get_schema: Some(get_schema),
        get_next: Some(get_next),
        get_last_error: Some(get_last_error),
        release: Some(_),
        ..
    } = (unsafe { stream.read() })
    else {
        return Err(already_consumed());
    };
    let check = |status: c_int| {
        if status == 0 {
            return Ok(());
        }
        // SAFETY: after a failure the stream gives null or a C string, valid until its next call.
        let reason = unsafe {
            get_last_error(stream)
                .as_ref()
                .map(|text| CStr::from_ptr(text))
        };
        Err(refused(Error::InvalidBatch(format!(
            "the Arrow stream failed with status {status}: {}",
            reason.unwrap_or(c"no reason given").to_string_lossy()
        ))))
    };
    let mut schema = FFI_ArrowSchema::empty();
    // SAFETY: the stream is live, and writes over an empty struct.
    check(unsafe { get_schema(stream, &mut schema) })?;
    let key_type = key_type(&schema)?;
    let mut chunks = Vec::new();
    loop {
        let mut chunk = FFI_ArrowArray::empty();
        // SAFETY: as above. Chunks outlive the stream.
        check(unsafe { get_next(stream, &mut chunk) })?;
        if chunk.is_released() {
            return Ok(Column { key_type, chunks });
        }
        chunks.push(chunk);
    }
}

fn already_consumed() -> PyErr {
    refused(Error::InvalidBatch(
        "the Arrow data was already consumed".into(),
    ))
}

fn key_type(schema: &FFI_ArrowSchema) -> PyResult<DataType> {
    if schema.release().is_none() {
        return Err(already_consumed());
    }
    let field = Field::try_from(schema)
        .map_err(|error| PyTypeError::new_err(format!("the column cannot hold keys: {error}")))?;
    let values = match field.data_type() {
        DataType::Dictionary(_, values) => values,
        other => other,
    };
    use DataType::*;
    let problem = match (values, field.extension_type_name()) {
        // Java writes a UUID as text, so hashing the 16 stored bytes would be confidently wrong.
        (FixedSizeBinary(_), Some(extension)) => {
            format!("{extension} has several encodings: convert it to the producer's text or bytes")
        }
        (Null | Utf8 | LargeUtf8 | Utf8View, _)
        | (Binary | LargeBinary | BinaryView | FixedSizeBinary(_), _) => {
            return Ok(field.data_type().clone());
        }
        (Struct(_), _) => "this is a table: pass its column of keys".to_owned(),
        (other, _) => format!(
            "{other} has many encodings: cast the column to text, or use an encoder such as kpart.encode_long"
        ),
    };
    Err(PyTypeError::new_err(format!(
        "keys must be a column of strings or bytes, and {problem}"
    )))
}
