//! Reads a poll's worth of confluent-kafka messages, before the scheduler is locked.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

use kpart::order::{HeaderFormat, value_digest};
use pyo3::exceptions::PySystemError;
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyList, PyString, PyTuple};

/// librdkafka's `_PARTITION_EOF`.
const END_OF_PARTITION: i32 = -191;
const UNKNOWN: i64 = -1;

/// Headers of this many bytes could matter to the buffer.
const LARGE_HEADERS: usize = 1024;
/// After a record with large headers, the headers of this many more records are all measured.
const VIGILANCE: usize = 100_000;

/// What the options need of each record.
pub struct Needs {
    /// The header that holds the order, if one does.
    pub header: Option<(String, HeaderFormat)>,
    /// The header that holds the ordering key. Empty if none does.
    pub key_header: String,
    pub digests: bool,
    /// How many more records' headers must be measured.
    pub vigilance: AtomicUsize,
}

impl Needs {
    /// Building a record's headers costs confluent-kafka a third of all that a record costs. So while they
    /// are small, one record in 16 is measured, chosen by a hash, and the rest count as the last one did.
    fn wants_headers_of(&self, offset: i64) -> bool {
        let counted_down = self
            .vigilance
            .fetch_update(Relaxed, Relaxed, |left| left.checked_sub(1));
        counted_down.is_ok()
            || self.header.is_some()
            || !self.key_header.is_empty()
            || (offset as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 60 == 0
    }
}

/// The user's functions of a message.
#[derive(FromPyObject)]
pub struct Readers<'py>(
    /// The function that gives the number to order by.
    Option<Bound<'py, PyAny>>,
    /// The function that gives the ordering key.
    Option<Bound<'py, PyAny>>,
);

/// What a record's headers hold.
#[derive(Clone)]
struct Headers<'py> {
    bytes: usize,
    order: i64,
    ordering_key: Option<Bound<'py, PyBytes>>,
}

pub struct Batch<'py> {
    pub runs: Vec<Run<'py>>,
}

/// Events that follow one another in one partition.
pub struct Run<'py> {
    pub topic: String,
    pub partition: i32,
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
    pub ordering_key: Option<Bound<'py, PyBytes>>,
    pub size: usize,
    pub timestamp: i64,
    pub leader_epoch: i32,
    pub order: i64,
    pub digest: Option<u64>,
}

impl<'py> Batch<'py> {
    /// Reads from `start` up to the first error.
    pub fn read(
        events: &Bound<'py, PyList>,
        start: usize,
        needs: &Needs,
        readers: &Readers<'py>,
    ) -> PyResult<Self> {
        let py = events.py();
        let mut runs: Vec<Run> = Vec::new();
        let mut headers = None;
        for event in events.iter().skip(start) {
            let error = event.call_method0(intern!(py, "error"))?;
            let is_record = error.is_none();
            if !is_record && error.call_method0("code")?.ne(END_OF_PARTITION)? {
                break;
            }
            let name: Bound<PyString> = event.call_method0(intern!(py, "topic"))?.cast_into()?;
            let topic = name.to_str()?;
            let partition = event.call_method0(intern!(py, "partition"))?.extract()?;
            let offset = event.call_method0(intern!(py, "offset"))?.extract()?;
            if is_record && (headers.is_none() || needs.wants_headers_of(offset)) {
                headers = Some(read_headers(&event, needs)?);
            }
            let record = headers
                .clone()
                .filter(|_| is_record)
                .map(|headers| Record::read(event, headers, needs, readers));
            let event = Event {
                offset,
                record: record.transpose()?,
            };
            match runs.last_mut() {
                Some(run) if run.partition == partition && run.topic == topic => {
                    run.events.push(event);
                }
                _ => runs.push(Run {
                    topic: topic.to_owned(),
                    partition,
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
    fn read(
        message: Bound<'py, PyAny>,
        headers: Headers<'py>,
        needs: &Needs,
        Readers(number, key_function): &Readers<'py>,
    ) -> PyResult<Self> {
        let py = message.py();
        let bytes =
            |name| PyResult::<Option<Bound<PyBytes>>>::Ok(message.call_method0(name)?.extract()?);
        let key = bytes(intern!(py, "key"))?;
        let (_, timestamp): (i32, i64) =
            message.call_method0(intern!(py, "timestamp"))?.extract()?;
        let epoch: Option<i32> = message
            .call_method0(intern!(py, "leader_epoch"))?
            .extract()?;
        let value = needs
            .digests
            .then(|| bytes(intern!(py, "value")))
            .transpose()?;
        Ok(Self {
            // A message's length is its value's.
            size: message.len()?
                + headers.bytes
                + key.as_ref().map_or(0, |key| key.as_bytes().len()),
            order: match number {
                Some(function) => function.call1((&message,))?.extract()?,
                None if needs.header.is_some() => headers.order,
                None => timestamp,
            },
            ordering_key: match key_function {
                Some(function) => function.call1((&message,))?.extract()?,
                None => headers.ordering_key,
            },
            digest: value.flatten().map(|value| value_digest(value.as_bytes())),
            leader_epoch: epoch.unwrap_or(-1),
            message,
            key,
            timestamp,
        })
    }
}

/// The last header of a name counts, as in Java.
fn read_headers<'py>(message: &Bound<'py, PyAny>, needs: &Needs) -> PyResult<Headers<'py>> {
    let headers = mended_headers(message)?;
    let (mut bytes, mut order, mut ordering_key) = (0, UNKNOWN, None);
    for header in headers.iter().flatten() {
        let (name, value): (Bound<PyString>, Option<Bound<PyBytes>>) = header.extract()?;
        let name = name.to_str()?;
        if !needs.key_header.is_empty() && name == needs.key_header {
            ordering_key.clone_from(&value);
        }
        let value = value.as_ref().map(|value| value.as_bytes());
        bytes += name.len() + value.map_or(0, <[u8]>::len);
        if let Some((_, format)) = needs.header.as_ref().filter(|(wanted, _)| wanted == name) {
            order = value.map_or(UNKNOWN, |value| format.parse(value));
        }
    }
    if bytes >= LARGE_HEADERS {
        needs.vigilance.store(VIGILANCE, Relaxed);
    }
    Ok(Headers {
        bytes,
        order,
        ordering_key,
    })
}

/// For a header's name that is not UTF-8, confluent-kafka raises once, and then gives a tuple with a hole
/// that crashes the interpreter. This puts U+FFFD in the hole.
pub fn mended_headers<'py>(message: &Bound<'py, PyAny>) -> PyResult<Option<Bound<'py, PyList>>> {
    let py = message.py();
    let read = || message.call_method0(intern!(py, "headers"));
    let headers: Option<Bound<PyList>> = match read() {
        Err(error) if error.is_instance_of::<PySystemError>(py) => read(),
        result => result,
    }?
    .extract()?;
    for (place, header) in headers.iter().flatten().enumerate() {
        if let (Some(list), Ok(pair)) = (&headers, header.cast::<PyTuple>())
            && pair.get_item(0).is_err()
        {
            list.set_item(place, ("\u{fffd}", pair.get_item(1)?))?;
        }
    }
    Ok(headers)
}
