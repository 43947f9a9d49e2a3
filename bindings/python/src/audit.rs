//! The command's audit, fed from files and Arrow tables.

use std::fs::File;
use std::path::PathBuf;

use kpart::audit;
use kpart_cli::pieces::{self, Settings};
use kpart_dumps::{Dump, Options, Problem, Summary, TypedTable, Visit};
use pyo3::exceptions::PyOSError;
use pyo3::prelude::*;

use crate::arrow::table;
use crate::convert;
use crate::error::coded;

/// A read looks for a Ctrl-C after this many records.
const RECORDS_BETWEEN_SIGNALS: u32 = 1 << 16;

/// `kpart.Audit` wraps it, and lets one thread at a time use it.
#[pyclass(module = "kpart._native")]
pub struct PiecewiseAudit(pieces::PiecewiseAudit);

#[pymethods]
impl PiecewiseAudit {
    #[new]
    #[pyo3(signature = (
        partitions, *, topic = None, key_type = None, schema_id = None, format = None, routing = None,
        by_header = None, expect = None, compacted = false, redact = false, max_memory = None,
    ))]
    #[expect(clippy::too_many_arguments, reason = "Python passes them by name")]
    fn new(
        partitions: Option<&Bound<'_, PyAny>>,
        topic: Option<String>,
        key_type: Option<String>,
        schema_id: Option<&Bound<'_, PyAny>>,
        format: Option<String>,
        routing: Option<String>,
        by_header: Option<String>,
        expect: Option<String>,
        compacted: bool,
        redact: bool,
        max_memory: Option<String>,
    ) -> PyResult<Self> {
        let settings = Settings {
            partitions: partitions.map(convert::count).transpose()?,
            schema_id: convert::key_format(key_type.as_deref(), schema_id)?.schema_id,
            topic,
            key_type,
            format,
            routing,
            by_header,
            expect,
            compacted,
            redact,
            max_memory,
        };
        Ok(Self(pieces::PiecewiseAudit::new(settings).map_err(raised)?))
    }

    fn add_file(&mut self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        let unopened = |error: std::io::Error| {
            let name = path.clone().into_os_string();
            PyOSError::new_err((error.raw_os_error(), error.to_string(), name))
        };
        let file = File::open(&path).map_err(unopened)?;
        self.add(py, |options, visit| {
            Dump::from_reader(file.try_clone()?, Some(file))?.read(options, visit)
        })
    }

    fn add_table(&mut self, table: &Bound<'_, PyAny>) -> PyResult<()> {
        let batches = table::import(table)?;
        self.add(table.py(), |options, visit| {
            table::read(batches, options, visit)
        })
    }

    /// The places, among a table's columns, of those that the audit reads.
    fn columns(&self, names: Vec<String>) -> PyResult<Vec<usize>> {
        let (names, mut columns) = (Vec::from_iter(names.iter().map(String::as_str)), Vec::new());
        let tried = self.0.emptied().add(|options, visit| {
            let table = TypedTable::new(&names, options, visit)?;
            columns = table.columns();
            table.finish()
        });
        tried.map(|()| columns).map_err(raised)
    }

    fn copy(&self, py: Python<'_>) -> Self {
        Self(py.detach(|| self.0.clone()))
    }

    /// Empties `other`.
    fn merge(&mut self, py: Python<'_>, other: &mut Self) -> PyResult<()> {
        py.detach(|| self.0.merge(other.take())).map_err(raised)
    }

    /// Gives the report as JSON, and empties the audit.
    fn finish(&mut self, py: Python<'_>) -> PyResult<String> {
        py.detach(|| self.take().finish()).map_err(raised)
    }

    fn to_bytes(&self, py: Python<'_>) -> Vec<u8> {
        py.detach(|| self.0.to_bytes())
    }

    #[staticmethod]
    fn from_bytes(py: Python<'_>, stored: &[u8]) -> PyResult<Self> {
        let audit = py.detach(|| pieces::PiecewiseAudit::from_bytes(stored));
        Ok(Self(audit.map_err(raised)?))
    }
}

impl PiecewiseAudit {
    fn take(&mut self) -> pieces::PiecewiseAudit {
        let empty = self.0.emptied();
        std::mem::replace(&mut self.0, empty)
    }

    fn add(
        &mut self,
        py: Python<'_>,
        read: impl Send + FnOnce(&Options, Visit<'_>) -> Result<Summary, kpart_dumps::Error>,
    ) -> PyResult<()> {
        let mut records = 0_u32;
        let interruptible = |options: &Options, visit: Visit<'_>| {
            read(options, &mut |record| {
                records = (records + 1) % RECORDS_BETWEEN_SIGNALS;
                if records == 0 {
                    Python::attach(|py| py.check_signals())?;
                }
                visit(record)
            })
        };
        py.detach(|| self.0.add(interruptible)).map_err(raised)
    }
}

fn raised(error: pieces::Error) -> PyErr {
    let (code, advice) = match &error {
        pieces::Error::Setting(..) | pieces::Error::DifferentSettings => ("invalid_option", ""),
        pieces::Error::Stored(_) => ("invalid_batch", ""),
        pieces::Error::Input(input) => match &input.problem {
            Problem::Refused(cause) => {
                if let Some(signal) = cause.downcast_ref::<PyErr>() {
                    return Python::attach(|py| signal.clone_ref(py));
                }
                let advice = match cause.downcast_ref() {
                    Some(audit::Error::PartitionPastCount(..)) => ": correct partitions",
                    Some(audit::Error::CountNeeded) => ": give partitions, or raise max_memory",
                    _ => "",
                };
                ("invalid_batch", advice)
            }
            Problem::SeveralTopics(..) => ("invalid_batch", "; choose one with topic"),
            _ => ("invalid_batch", ""),
        },
    };
    coded(code, format!("{error}{advice}"))
}
