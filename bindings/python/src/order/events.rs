//! Reads a poll's worth of confluent-kafka messages, before the scheduler is locked.

use kpart::order::HeaderFormat;
use pyo3::exceptions::PyUnicodeDecodeError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyString};

/// librdkafka's `_PARTITION_EOF`.
const END_OF_PARTITION: i32 = -191;
const UNKNOWN: i64 = -1;

#[derive(Clone, Copy)]
pub enum OrderFrom<'a, 'py> {
    Timestamp,
    Header(&'a str, HeaderFormat),
    Function(&'a Bound<'py, PyAny>),
}

pub struct Batch<'py> {
    pub runs: Vec<Run<'py>>,
}

/// Events that follow one another in one partition.
pub struct Run<'py> {
    pub topic: String,
    pub partition: i32,
    pub epoch: u64,
    pub events: Vec<Event<'py>>,
}

pub struct Event<'py> {
    pub offset: i64,
    /// `None` at the end of the partition.
    pub record: Option<Record<'py>>,
}

pub struct Record<'py> {
    pub message: Bound<'py, PyAny>,
    pub key: Option<Bound<'py, PyBytes>>,
    pub size: usize,
    pub timestamp: i64,
    pub order: i64,
}

impl<'py> Batch<'py> {
    /// Reads from `start` up to the first error.
    pub fn read(
        events: &Bound<'py, PyList>,
        start: usize,
        epochs: &Bound<'py, PyDict>,
        order: OrderFrom<'_, 'py>,
    ) -> PyResult<Self> {
        let py = events.py();
        let mut runs: Vec<Run> = Vec::new();
        for event in events.iter().skip(start) {
            let error = event.call_method0(intern!(py, "error"))?;
            let is_record = error.is_none();
            if !is_record && error.call_method0("code")?.ne(END_OF_PARTITION)? {
                break;
            }
            let name: Bound<PyString> = event.call_method0(intern!(py, "topic"))?.cast_into()?;
            let topic = name.to_str()?;
            let partition = event.call_method0(intern!(py, "partition"))?.extract()?;
            let event = Event {
                offset: event.call_method0(intern!(py, "offset"))?.extract()?,
                record: is_record.then(|| Record::read(event, order)).transpose()?,
            };
            match runs.last_mut() {
                Some(run) if run.partition == partition && run.topic == topic => {
                    run.events.push(event);
                }
                _ => runs.push(Run {
                    topic: topic.to_owned(),
                    partition,
                    epoch: match epochs.get_item((&name, partition))? {
                        Some(epoch) => epoch.extract()?,
                        None => 0,
                    },
                    events: vec![event],
                }),
            }
        }
        Ok(Self { runs })
    }

    pub fn len(&self) -> usize {
        self.runs.iter().map(|run| run.events.len()).sum()
    }
}

impl<'py> Record<'py> {
    fn read(message: Bound<'py, PyAny>, order: OrderFrom<'_, 'py>) -> PyResult<Self> {
        let py = message.py();
        let key: Option<Bound<PyBytes>> = message.call_method0(intern!(py, "key"))?.extract()?;
        let (_, timestamp): (i32, i64) =
            message.call_method0(intern!(py, "timestamp"))?.extract()?;
        Ok(Self {
            // A message's length is its value's.
            size: message.len()? + key.as_ref().map_or(0, |key| key.as_bytes().len()),
            order: match order {
                OrderFrom::Timestamp => timestamp,
                OrderFrom::Header(name, format) => header(&message, name, format)?,
                OrderFrom::Function(function) => function.call1((&message,))?.extract()?,
            },
            message,
            key,
            timestamp,
        })
    }
}

/// The last header of that name counts, as in Java.
fn header(message: &Bound<'_, PyAny>, wanted: &str, format: HeaderFormat) -> PyResult<i64> {
    let py = message.py();
    let headers: Option<Bound<PyList>> = match message.call_method0(intern!(py, "headers")) {
        Ok(headers) => headers.extract()?,
        Err(error) if error.is_instance_of::<PyUnicodeDecodeError>(py) => None,
        Err(error) => return Err(error),
    };
    for header in headers.iter().flat_map(|headers| headers.iter().rev()) {
        let (name, value): (Bound<PyString>, Option<Bound<PyBytes>>) = header.extract()?;
        if name == wanted {
            return Ok(value.map_or(UNKNOWN, |value| format.parse(value.as_bytes())));
        }
    }
    Ok(UNKNOWN)
}
