//! Reads a stream of Arrow tables as a topic's records.

use arrow_array::cast::AsArray;
use arrow_array::ffi_stream::RecordBatchStreamReader;
use arrow_array::types::*;
use arrow_array::{Array, ArrowPrimitiveType, OffsetSizeTrait, RecordBatchReader};
use arrow_schema::{ArrowError, DataType, Field, TimeUnit};
use kpart_dumps::{Cell, Error, Options, Problem, Summary, TypedTable, Visit};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::PyCapsule;

use super::import::STREAM_CAPSULE;

/// Gives one column's cell in each row.
type Cells<'a> = Box<dyn Fn(usize) -> Cell<'a> + 'a>;

pub fn import(table: &Bound<'_, PyAny>) -> PyResult<RecordBatchStreamReader> {
    let capsule = table.call_method0("__arrow_c_stream__")?;
    let stream = capsule
        .cast::<PyCapsule>()?
        .pointer_checked(Some(STREAM_CAPSULE))?;
    // SAFETY: a capsule of this name holds a stream, and moving out marks it as released.
    unsafe { RecordBatchStreamReader::from_raw(stream.cast().as_ptr()) }.map_err(|error| {
        PyTypeError::new_err(format!(
            "the records must be a table with the columns key and partition: {error}"
        ))
    })
}

pub fn read(
    batches: RecordBatchStreamReader,
    options: &Options,
    visit: Visit<'_>,
) -> Result<Summary, Error> {
    let schema = batches.schema();
    let names = Vec::from_iter(schema.fields().iter().map(|it| it.name().as_str()));
    let mut table = TypedTable::new(&names, options, visit)?;
    let wanted = table.columns();
    for batch in batches {
        let batch = batch.map_err(unreadable)?;
        let column = |&at: &usize| cells(batch.column(at), schema.field(at));
        let columns = Vec::from_iter(wanted.iter().map(column));
        for row in 0..batch.num_rows() {
            table.add_row(columns.iter().map(|column| column(row)))?;
        }
    }
    table.finish()
}

fn unreadable(error: ArrowError) -> Error {
    Problem::Io(std::io::Error::other(error)).into()
}

fn cells<'a>(array: &'a dyn Array, field: &Field) -> Cells<'a> {
    let values = values(array, field);
    match array.logical_nulls() {
        Some(nulls) => Box::new(move |row| match nulls.is_null(row) {
            true => Cell::Null,
            false => values(row),
        }),
        None => values,
    }
}

/// As [`cells`], for the rows that are not null.
fn values<'a>(array: &'a dyn Array, field: &Field) -> Cells<'a> {
    macro_rules! each {
        ($typed:expr, $cell:expr) => {{
            let typed = $typed;
            Box::new(move |row| $cell(typed.value(row)))
        }};
    }
    match (array.data_type(), field.extension_type_name()) {
        (DataType::FixedSizeBinary(_), None) => each!(array.as_fixed_size_binary(), Cell::Bytes),
        (DataType::FixedSizeBinary(_), Some("arrow.uuid")) => {
            each!(array.as_fixed_size_binary(), Cell::Uuid)
        }
        (DataType::Binary, _) => each!(array.as_binary::<i32>(), Cell::Bytes),
        (DataType::LargeBinary, _) => each!(array.as_binary::<i64>(), Cell::Bytes),
        (DataType::BinaryView, _) => each!(array.as_binary_view(), Cell::Bytes),
        (DataType::Utf8, _) => each!(array.as_string::<i32>(), Cell::Text),
        (DataType::LargeUtf8, _) => each!(array.as_string::<i64>(), Cell::Text),
        (DataType::Utf8View, _) => each!(array.as_string_view(), Cell::Text),
        (DataType::Int8, _) => numbers::<Int8Type>(array, Some),
        (DataType::Int16, _) => numbers::<Int16Type>(array, Some),
        (DataType::Int32, _) => numbers::<Int32Type>(array, Some),
        (DataType::Int64, _) => numbers::<Int64Type>(array, Some),
        (DataType::UInt8, _) => numbers::<UInt8Type>(array, Some),
        (DataType::UInt16, _) => numbers::<UInt16Type>(array, Some),
        (DataType::UInt32, _) => numbers::<UInt32Type>(array, Some),
        (DataType::UInt64, _) => numbers::<UInt64Type>(array, Some),
        (DataType::Float64, _) => each!(array.as_primitive::<Float64Type>(), Cell::Double),
        (DataType::Timestamp(unit, _), _) => match unit {
            TimeUnit::Second => numbers::<TimestampSecondType>(array, |it| it.checked_mul(1000)),
            TimeUnit::Millisecond => numbers::<TimestampMillisecondType>(array, Some),
            TimeUnit::Microsecond => {
                numbers::<TimestampMicrosecondType>(array, |it| Some(it / 1000))
            }
            TimeUnit::Nanosecond => {
                numbers::<TimestampNanosecondType>(array, |it| Some(it / 1_000_000))
            }
        },
        (DataType::Dictionary(..), _) => {
            let dictionary = array.as_any_dictionary();
            let values = cells(dictionary.values(), field);
            // Such a dictionary has only null rows, and arrow-rs would panic.
            if dictionary.values().is_empty() {
                return values;
            }
            let indices = dictionary.normalized_keys();
            Box::new(move |row| values(indices[row]))
        }
        (DataType::List(_), _) => {
            let list = array.as_list::<i32>();
            pairs(list.values(), list.value_offsets())
        }
        (DataType::LargeList(_), _) => {
            let list = array.as_list::<i64>();
            pairs(list.values(), list.value_offsets())
        }
        (DataType::Map(..), _) => pairs(array.as_map().entries(), array.as_map().value_offsets()),
        _ => Box::new(|_| Cell::Other),
    }
}

fn numbers<T: ArrowPrimitiveType<Native: TryInto<i64>>>(
    array: &dyn Array,
    convert: fn(i64) -> Option<i64>,
) -> Cells<'_> {
    let typed = array.as_primitive::<T>();
    Box::new(move |row| {
        let number = typed.value(row).try_into().ok().and_then(convert);
        number.map_or(Cell::Other, Cell::Number)
    })
}

fn pairs<'a>(elements: &'a dyn Array, offsets: &'a [impl OffsetSizeTrait]) -> Cells<'a> {
    let Some(structs) = elements.as_struct_opt().filter(|it| it.num_columns() >= 2) else {
        return Box::new(|_| Cell::Other);
    };
    let parts = [0, 1].map(|at| cells(structs.column(at), &structs.fields()[at]));
    Box::new(move |row| {
        let own = offsets[row].as_usize()..offsets[row + 1].as_usize();
        let own = own.filter(|&at| structs.is_valid(at));
        Cell::Pairs(
            own.map(|at| parts.each_ref().map(|part| part(at)))
                .collect(),
        )
    })
}
