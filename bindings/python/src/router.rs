//! Core's router, with a clock. `kpart.confluent.Producer` drives it.

use std::sync::{Mutex, MutexGuard};
use std::time::Instant;

use kpart::produce::{self, Record};
use pyo3::prelude::*;

use crate::convert::{self, SchemeArgument};
use crate::error::refused;

#[pyclass(frozen, module = "kpart._native")]
pub struct Router {
    core: Mutex<produce::Router>,
    started: Instant,
}

impl Router {
    #[inline]
    fn enter(&self) -> (MutexGuard<'_, produce::Router>, i64) {
        let core = self.core.lock().expect("the router has not panicked");
        (core, self.started.elapsed().as_millis() as i64)
    }
}

#[inline]
fn with_record<T>(
    topic: &str,
    key: &Bound<'_, PyAny>,
    partition: i32,
    then: impl FnOnce(Record<'_>) -> T,
) -> PyResult<T> {
    let key = convert::key(key)?;
    let key = key.as_deref();
    Ok(then(Record {
        topic,
        key,
        partition,
    }))
}

#[pymethods]
impl Router {
    #[new]
    fn new(scheme: SchemeArgument, options: &str) -> PyResult<Self> {
        let core = produce::Router::from_json(scheme.0, options).map_err(refused)?;
        Ok(Self {
            core: Mutex::new(core),
            started: Instant::now(),
        })
    }

    fn route(&self, topic: &str, key: &Bound<'_, PyAny>, partition: i32) -> PyResult<Option<i32>> {
        with_record(topic, key, partition, |record| {
            let (mut core, now) = self.enter();
            core.route(record, now)
        })
    }

    fn admit(
        &self,
        topic: &str,
        key: &Bound<'_, PyAny>,
        partition: i32,
        ticket: u64,
        size: u64,
    ) -> PyResult<String> {
        with_record(topic, key, partition, |record| {
            let (mut core, now) = self.enter();
            core.admit_json(record, ticket, size, now)
        })
    }

    fn refused(
        &self,
        topic: &str,
        key: &Bound<'_, PyAny>,
        partition: i32,
        code: i32,
    ) -> PyResult<bool> {
        with_record(topic, key, partition, |record| {
            self.enter().0.refused(record, code)
        })
    }

    fn call(&self, call: &str) -> PyResult<String> {
        let (mut core, now) = self.enter();
        let result = core.call_json(call, now);
        drop(core);
        result.map_err(refused)
    }
}
