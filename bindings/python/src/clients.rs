//! Core's table of clients.

use pyo3::prelude::*;
use pyo3::types::PyTuple;

use crate::error::refused;

/// A library, tool or librdkafka mode, as configured by default. It can stand for a scheme.
#[pyclass(frozen, eq, module = "kpart")]
#[derive(PartialEq)]
pub struct Client(pub &'static kpart::Client);

#[pymethods]
impl Client {
    /// The name that selects it.
    #[getter]
    fn name(&self) -> &'static str {
        self.0.name
    }

    /// "library", "tool" or "mode".
    #[getter]
    fn kind(&self) -> &'static str {
        self.0.kind.name()
    }

    /// The release that was checked, where one was noted.
    #[getter]
    fn version(&self) -> Option<&'static str> {
        self.0.version
    }

    /// "ran" if its own code was run, "read" if only its source was read.
    #[getter]
    fn evidence(&self) -> &'static str {
        self.0.evidence.name()
    }

    /// Its scheme, or None if it ignores the key.
    #[getter]
    fn scheme(&self) -> Option<&'static str> {
        self.0.rule.scheme().map(kpart::Scheme::name)
    }

    /// Whether it hashes a null key, as if it were empty.
    #[getter]
    fn hashes_null(&self) -> bool {
        self.0.rule.hashes_null()
    }

    /// Whether it hashes an empty key.
    #[getter]
    fn hashes_empty(&self) -> bool {
        self.0.rule.hashes_empty()
    }

    /// How to make it agree with Java, or None if it does already.
    #[getter]
    fn java_fix(&self) -> Option<String> {
        self.0.fix.advice()
    }

    /// What surprises its users.
    #[getter]
    fn traps<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, self.0.traps)
    }

    fn __hash__(&self, py: Python<'_>) -> PyResult<isize> {
        self.0.name.into_pyobject(py)?.hash()
    }

    fn __reduce__<'py>(&self, py: Python<'py>) -> PyResult<(Bound<'py, PyAny>, (&'static str,))> {
        Ok((py.import("kpart")?.getattr("client")?, (self.0.name,)))
    }

    fn __repr__(&self) -> String {
        format!("kpart.client('{}')", self.0.name)
    }
}

/// Return the client, tool or librdkafka mode of this name.
#[pyfunction]
pub fn client(name: &str) -> PyResult<Client> {
    kpart::Client::from_name(name).map(Client).map_err(refused)
}

/// Return every client that kpart knows: libraries, then tools, then librdkafka's modes.
#[pyfunction]
pub fn clients() -> Vec<Client> {
    kpart::Client::ALL.iter().map(Client).collect()
}
