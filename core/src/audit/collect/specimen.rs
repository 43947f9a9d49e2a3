//! A *specimen* is a sampled record that is kept with its value and headers, for the findings that
//! look at those.

use serde::{Deserialize, Serialize};

use super::ALLOCATION_BYTES;
use crate::audit::{Header, Key, Record, Value};

/// A longer value is not kept, since a few of them would crowd out every other sampled record.
const MAX_VALUE_BYTES: usize = 32 << 10;
/// Charged against the budget for each sampled record, which bounds their number and the time to
/// search them.
const OVERHEAD_BYTES: usize = 512;

type Bytes = Box<[u8]>;

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Specimen {
    pub key: Option<Bytes>,
    /// `None` for a tombstone too.
    pub value: Option<Bytes>,
    pub headers: Vec<(Bytes, Option<Bytes>)>,
    pub partition: i32,
    pub time: Option<i64>,
}

impl Specimen {
    /// The record's copy, and the bytes that it takes on the heap.
    pub fn of(record: &Record<'_>) -> (Self, usize) {
        let value = record.value.bytes();
        let value = value.as_deref().filter(|it| it.len() <= MAX_VALUE_BYTES);
        let key = record.key.bytes();
        let headers = record.headers.iter();
        let parts = headers.clone().flat_map(|it| [Some(it.name), it.value]);
        let parts = parts.chain([key, value]).flatten();
        let bytes: usize = parts.map(|it| it.len() + 2 * ALLOCATION_BYTES).sum();
        let specimen = Self {
            key: key.map(Into::into),
            value: value.map(Into::into),
            headers: Vec::from_iter(headers.map(|it| (it.name.into(), it.value.map(Into::into)))),
            partition: record.partition,
            time: record.time(),
        };
        (specimen, bytes + OVERHEAD_BYTES)
    }

    pub fn with_record<T>(&self, visit: impl FnOnce(&Record<'_>) -> T) -> T {
        let headers = self.headers.iter().map(|(name, value)| Header {
            name,
            value: value.as_deref(),
        });
        let headers = Vec::from_iter(headers);
        let key = self.key.as_deref().map_or(Key::Null, Key::Exact);
        let mut record = Record::new(key, self.partition);
        record.value = self.value.as_deref().map_or(Value::Unknown, Value::Bytes);
        record.headers = &headers;
        visit(&record)
    }
}
