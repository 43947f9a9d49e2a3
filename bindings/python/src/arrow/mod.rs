//! Columns of keys and tables of records in, and columns of partitions out, through Arrow's PyCapsule interface.

mod column;
mod import;
mod place;
pub mod table;

use arrow_buffer::{BooleanBuffer, Buffer, NullBuffer};
use arrow_data::ArrayData;
use arrow_data::ffi::FFI_ArrowArray;
use arrow_schema::DataType;
use arrow_schema::ffi::FFI_ArrowSchema;
use kpart::UNKEYED;
use pyo3::exceptions::PyIndexError;
use pyo3::prelude::*;
use pyo3::types::{PyCapsule, PyIterator, PyList};

use crate::convert::{self, SchemeArgument};
use crate::error::refused;

#[pyfunction]
#[pyo3(signature = (keys, n, scheme, key_type, schema_id))]
pub fn partition_arrow(
    keys: &Bound<'_, PyAny>,
    n: &Bound<'_, PyAny>,
    scheme: SchemeArgument,
    key_type: Option<&str>,
    schema_id: Option<&Bound<'_, PyAny>>,
) -> PyResult<PartitionArray> {
    let job = column::Job {
        rule: scheme.0,
        partitions: convert::count(n)?,
        format: convert::key_format(key_type, schema_id)?,
    };
    let column = import::column(keys, job.format)?;
    keys.py()
        .detach(|| place::column(&column, job).map(PartitionArray::new))
        .map_err(refused)
}

/// Partitions as an Arrow int32 array, null where unkeyed. Any Arrow library can import it.
#[pyclass(frozen, sequence, module = "kpart")]
pub struct PartitionArray(ArrayData);

impl PartitionArray {
    fn new(placed: place::Placed) -> Self {
        let values = placed.partitions;
        let nulls = placed.may_have_unkeyed.then(|| {
            NullBuffer::new(BooleanBuffer::collect_bool(values.len(), |index| {
                values[index] != UNKEYED
            }))
        });
        let array = ArrayData::builder(DataType::Int32)
            .len(values.len())
            .nulls(nulls)
            .add_buffer(Buffer::from_vec(values));
        Self(array.build().expect("one value and one bit a key"))
    }

    fn get(&self, index: usize) -> Option<i32> {
        let value = self.0.buffer::<i32>(0)[index];
        (value != UNKEYED).then_some(value)
    }
}

#[pymethods]
impl PartitionArray {
    #[pyo3(signature = (requested_schema = None))]
    fn __arrow_c_array__<'py>(
        &self,
        py: Python<'py>,
        requested_schema: Option<Bound<'py, PyAny>>,
    ) -> PyResult<(Bound<'py, PyCapsule>, Bound<'py, PyCapsule>)> {
        // The protocol lets a producer answer in its own type, and the consumer then casts.
        let _ = requested_schema;
        let field = arrow_schema::Field::new("partition", DataType::Int32, true);
        let schema = FFI_ArrowSchema::try_from(field).expect("int32 has a format");
        Ok((
            PyCapsule::new_with_value(py, schema, import::SCHEMA_CAPSULE)?,
            PyCapsule::new_with_value(py, FFI_ArrowArray::new(&self.0), import::ARRAY_CAPSULE)?,
        ))
    }

    fn __len__(&self) -> usize {
        self.0.len()
    }

    fn __getitem__(&self, index: isize) -> PyResult<Option<i32>> {
        let from = if index < 0 { self.0.len() } else { 0 };
        match from.checked_add_signed(index) {
            Some(index) if index < self.0.len() => Ok(self.get(index)),
            _ => Err(PyIndexError::new_err("PartitionArray index out of range")),
        }
    }

    fn __iter__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyIterator>> {
        PyList::new(py, (0..self.0.len()).map(|index| self.get(index)))?.try_iter()
    }
}
