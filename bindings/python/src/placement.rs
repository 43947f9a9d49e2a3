//! Placing keys that are Python objects.

use kpart::hash::Digest;
use kpart::{KeyBuffer, Scheme, UNKEYED};
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyInt, PyList, PyString, PyType};

use crate::convert::{self, SchemeArgument};
use crate::error::refused;

/// Getting the GIL back can take a whole switch interval, so smaller batches keep it.
const BYTES_WORTH_RELEASING_THE_GIL: usize = 1 << 16;

#[inline(always)]
fn place(rule: kpart::Rule, key: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    let partitions = convert::count(n)?;
    Ok(rule.partition(convert::key(key)?.as_deref(), partitions))
}

/// Return the partition that Java's producer gives `key` among `n`, or None for a null key.
#[pyfunction]
pub fn murmur2_partition(key: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    place(Scheme::Murmur2.into(), key, n)
}

/// Return the partition of `key` among `n` by librdkafka's default hash, or None for a null key.
///
/// An empty key is hashed. For librdkafka's whole rule, use `partition(key, n, "librdkafka")`.
#[pyfunction]
pub fn crc32_partition(key: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    place(Scheme::Crc32.into(), key, n)
}

/// Return the partition that sarama gives `key` among `n`, or None for a null key.
#[pyfunction]
pub fn fnv1a_partition(key: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
    place(Scheme::Fnv1a.into(), key, n)
}

/// Return the partition of `key` among `n`, or None where the key does not decide it.
///
/// `scheme` is the name of a scheme, a client or a librdkafka mode, or a `Client`. `key_type` says how
/// the producer turns the value into bytes, and `schema_id` puts Schema Registry's framing before them.
#[pyfunction]
#[pyo3(signature = (key, n, scheme = SchemeArgument::murmur2(), key_type = None, schema_id = None))]
#[pyo3(text_signature = "(key, n, scheme='murmur2', key_type=None, schema_id=None)")]
pub fn partition(
    key: &Bound<'_, PyAny>,
    n: &Bound<'_, PyAny>,
    scheme: SchemeArgument,
    key_type: Option<&str>,
    schema_id: Option<&Bound<'_, PyAny>>,
) -> PyResult<Option<i32>> {
    // A format that does nothing would still double the time of the usual call.
    if key_type.is_none() && schema_id.is_none() {
        return place(scheme.0, key, n);
    }
    let partitions = convert::count(n)?;
    let key = convert::formatted_key(key, convert::key_format(key_type, schema_id)?)?;
    Ok(scheme.0.partition(key.as_deref(), partitions))
}

/// Return the scheme's hash of `key`, unsigned and before any reduction to a partition.
#[pyfunction]
#[pyo3(signature = (key, scheme = "murmur2"))]
pub fn key_hash<'py>(key: &Bound<'py, PyAny>, scheme: &str) -> PyResult<Bound<'py, PyAny>> {
    let py = key.py();
    let scheme: Scheme = scheme.parse().map_err(refused)?;
    let key = convert::key(key)?.ok_or_else(|| PyTypeError::new_err("a null key has no hash"))?;
    match scheme.hash(&key) {
        Digest::Word(word) => Ok(PyInt::new(py, word).into_any()),
        Digest::Wide(words) => {
            let bytes = PyBytes::new(py, words.map(u32::to_be_bytes).as_flattened());
            py.get_type::<PyInt>().call_method1("from_bytes", (bytes,))
        }
        other => unreachable!("no conversion for {other:?}"),
    }
}

#[pyfunction]
#[pyo3(signature = (keys, n, scheme, key_type, schema_id))]
pub fn partition_iterable<'py>(
    keys: &Bound<'py, PyAny>,
    n: &Bound<'py, PyAny>,
    scheme: SchemeArgument,
    key_type: Option<&str>,
    schema_id: Option<&Bound<'py, PyAny>>,
) -> PyResult<Bound<'py, PyList>> {
    let (py, format) = (keys.py(), convert::key_format(key_type, schema_id)?);
    let partitions = convert::count(n)?;
    let mut buffer = KeyBuffer::new();
    let is_plain = key_type.is_none() && schema_id.is_none();
    for key in keys.try_iter()? {
        let key = key?;
        let pushed = match is_plain {
            true => convert::key(&key).map(|key| buffer.push(key.as_deref())),
            false => convert::formatted_key(&key, format).map(|key| buffer.push(key.as_deref())),
        };
        if let Err(error) = pushed {
            error.add_note(py, format!("at index {} of the keys", buffer.len()))?;
            return Err(error);
        }
    }
    let mut placed = vec![0; buffer.len()];
    let mut fill = || (scheme.0).partition_many(&buffer.keys(), partitions, &mut placed);
    match buffer.byte_len() < BYTES_WORTH_RELEASING_THE_GIL {
        true => fill(),
        false => py.detach(fill),
    }
    .map_err(refused)?;
    PyList::new(py, placed.iter().map(|&at| (at != UNKEYED).then_some(at)))
}

/// A `scheme` argument resolved once, for the adapters.
#[pyclass(frozen, module = "kpart._native")]
pub struct Rule {
    rule: kpart::Rule,
    scheme: Py<PyAny>,
}

#[pymethods]
impl Rule {
    #[new]
    fn new(scheme: Bound<'_, PyAny>) -> PyResult<Self> {
        Ok(Self {
            rule: scheme.extract::<SchemeArgument>()?.0,
            scheme: scheme.unbind(),
        })
    }

    fn partition(&self, key: &Bound<'_, PyAny>, n: &Bound<'_, PyAny>) -> PyResult<Option<i32>> {
        place(self.rule, key, n)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&Py<PyAny>,)) {
        (py.get_type::<Self>(), (&self.scheme,))
    }
}

/// Chooses a partition for every record: by the scheme for keyed ones, round-robin for the rest.
///
/// Threads may share one. A pickled copy keeps the scheme, and starts its round-robin afresh.
#[pyclass(frozen, module = "kpart")]
pub struct Partitioner {
    partitioner: kpart::Partitioner,
    /// The scheme or client that it was made with.
    #[pyo3(get)]
    scheme: Py<PyAny>,
}

#[pymethods]
impl Partitioner {
    #[new]
    #[pyo3(signature = (scheme = None), text_signature = "(scheme='murmur2')")]
    fn new(py: Python<'_>, scheme: Option<Bound<'_, PyAny>>) -> PyResult<Self> {
        let default = || PyString::new(py, Scheme::Murmur2.name()).into_any();
        let Rule { rule, scheme } = Rule::new(scheme.unwrap_or_else(default))?;
        Ok(Self {
            partitioner: kpart::Partitioner::new(rule),
            scheme,
        })
    }

    /// Return the partition for a record, among `n`.
    ///
    /// Only unkeyed records keep to `available`, and they use every partition if it is empty. A key
    /// keeps its partition even while that has no leader, because rerouting would reorder it.
    #[pyo3(signature = (key, n, available = Vec::new()), text_signature = "($self, key, n, available=())")]
    fn partition(
        &self,
        key: &Bound<'_, PyAny>,
        n: &Bound<'_, PyAny>,
        available: Vec<i32>,
    ) -> PyResult<i32> {
        let (key, partitions) = (convert::key(key)?, convert::count(n)?);
        self.partitioner
            .partition(key.as_deref(), partitions, &available)
            .map_err(refused)
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> (Bound<'py, PyType>, (&Py<PyAny>,)) {
        (py.get_type::<Self>(), (&self.scheme,))
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!(
            "kpart.Partitioner({})",
            self.scheme.bind(py).repr()?
        ))
    }
}
