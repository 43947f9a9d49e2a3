//! Takes a column over from its exporter.

use std::ffi::{CStr, c_char, c_int, c_void};

use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use kpart::Error;
use kpart::key::{KeyFormat, KeyType};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::column::Column;
use crate::error::refused;

pub const SCHEMA_CAPSULE: &CStr = c"arrow_schema";
pub const ARRAY_CAPSULE: &CStr = c"arrow_array";
const EXTENSION_NAME: &str = "ARROW:extension:name";
pub const STREAM_CAPSULE: &CStr = c"arrow_array_stream";

/// The C stream interface. arrow-rs's own reader takes streams of tables only, not of columns.
#[repr(C)]
struct Stream {
    get_schema: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowSchema) -> c_int>,
    get_next: Option<unsafe extern "C" fn(*mut Stream, *mut FFI_ArrowArray) -> c_int>,
    get_last_error: Option<unsafe extern "C" fn(*mut Stream) -> *const c_char>,
    release: Option<unsafe extern "C" fn(*mut Stream)>,
    private_data: *mut c_void,
}

pub fn column(keys: &Bound<'_, PyAny>, format: KeyFormat) -> PyResult<Column> {
    match keys.getattr_opt("__arrow_c_array__")? {
        Some(export) => from_array(export.call0()?.extract()?, format),
        None => from_stream(keys.call_method0("__arrow_c_stream__")?.cast()?, format),
    }
}

fn from_array(
    (schema, array): (Bound<'_, PyCapsule>, Bound<'_, PyCapsule>),
    format: KeyFormat,
) -> PyResult<Column> {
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
    let mut column = empty_column(&schema, format)?;
    column.chunks.push(array);
    Ok(column)
}

fn from_stream(capsule: &Bound<'_, PyCapsule>, format: KeyFormat) -> PyResult<Column> {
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
    let mut column = empty_column(&schema, format)?;
    loop {
        let mut chunk = FFI_ArrowArray::empty();
        // SAFETY: as above. Chunks outlive the stream.
        check(unsafe { get_next(stream, &mut chunk) })?;
        if chunk.is_released() {
            return Ok(column);
        }
        column.chunks.push(chunk);
    }
}

fn already_consumed() -> PyErr {
    refused(Error::InvalidBatch(
        "the Arrow data was already consumed".into(),
    ))
}

/// Refuses a type whose bytes on the wire depend on a serializer that `format` does not name.
fn empty_column(schema: &FFI_ArrowSchema, format: KeyFormat) -> PyResult<Column> {
    if schema.release().is_none() {
        return Err(already_consumed());
    }
    let unreadable = |error| PyTypeError::new_err(format!("the column cannot hold keys: {error}"));
    let key_type = DataType::try_from(schema).map_err(unreadable)?;
    let of_values = schema.dictionary().unwrap_or(schema);
    let values = DataType::try_from(of_values).map_err(unreadable)?;
    let extension_of = |it: &FFI_ArrowSchema| it.metadata().map(|mut it| it.remove(EXTENSION_NAME));
    let extension = extension_of(of_values).map_err(unreadable)?;
    let extension = extension.or(extension_of(schema).map_err(unreadable)?);
    let holds_uuids = extension.as_deref() == Some("arrow.uuid");

    use DataType::*;
    let takes_uuids = matches!(format.key_type, Some(KeyType::Uuid | KeyType::Text));
    let problem = match (&values, extension) {
        (FixedSizeBinary(16), _) if holds_uuids && takes_uuids => None,
        // Java writes a UUID as text, so hashing the 16 stored bytes would be confidently wrong.
        _ if holds_uuids => Some(
            "a UUID has several encodings: for Java's, pass key_type=\"uuid\"".to_owned(),
        ),
        (Null | Utf8 | LargeUtf8 | Utf8View | Binary | LargeBinary | BinaryView, _)
        | (FixedSizeBinary(_), None) => None,
        (Struct(_), None) => Some("this is a table: pass its column of keys".to_owned()),
        (_, None) if values.is_integer() => format.key_type.is_none().then(|| {
            format!("{values} has many encodings: pass the producer's key_type, such as \"int64\" for Java's Long or \"text\" for digits")
        }),
        (_, None) if values.is_floating() => Some(format!(
            "{values} may have rounded its ids: read the column as integers that can be null, such as pandas' \"Int64\""
        )),
        (_, extension) => Some(format!(
            "{} has many encodings: convert it to the text or bytes that the producer sends",
            extension.unwrap_or_else(|| values.to_string())
        )),
    };
    match problem {
        Some(problem) => Err(PyTypeError::new_err(format!(
            "keys must be a column of strings or bytes, and {problem}"
        ))),
        None => Ok(Column {
            key_type,
            holds_uuids,
            chunks: Vec::new(),
        }),
    }
}
