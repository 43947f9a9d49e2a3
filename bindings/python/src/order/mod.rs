//! Core's scheduler for `kpart.confluent`, with a clock, a lock, and the messages that it schedules.
//!
//! No Python code runs under the lock, not even a destructor. So with the GIL nobody ever waits for it,
//! and a signal handler may take it.

mod action;
mod events;
mod state;

use std::sync::{Mutex, MutexGuard};
use std::time::{Instant, SystemTime, UNIX_EPOCH};

use kpart::order::{self, CommitResult, HeaderFormat, Options, Role};
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

pub use self::action::Action;
use self::events::{Batch, OrderFrom};
use self::state::State;
use crate::convert::coded;

fn invalid_option(error: order::Error) -> PyErr {
    coded("invalid_option", error.to_string())
}

/// Refuse a topic whose partition counts differ between clusters. A negative count is unknown.
#[pyfunction]
pub fn check_partition_counts(topic: &str, counts: Vec<i32>) -> PyResult<()> {
    order::check_partition_counts(topic, &counts)
        .map_err(|error| coded("partition_counts_differ", error.to_string()))
}

#[pyfunction]
pub fn error_with_code(code: &str, message: String) -> PyErr {
    coded(code, message)
}

/// The methods are core's, as docs/scheduler.md describes them, with topics by name and no `now`.
#[pyclass(frozen, module = "kpart._native")]
pub struct Scheduler {
    state: Mutex<State>,
    started: (i64, Instant),
    header: Option<(String, HeaderFormat)>,
    #[pyo3(get)]
    workers: usize,
}

impl Scheduler {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the scheduler panicked earlier")
    }

    /// Runs a step that may make jobs ready or drop messages, and sees to both once it has unlocked.
    fn step<T>(&self, py: Python<'_>, step: impl FnOnce(&mut State, i64) -> T) -> PyResult<T> {
        let mut state = self.lock();
        let result = step(&mut state, self.now());
        let wake = state.worker_to_wake(py);
        drop(state);
        if let Some(wake) = wake {
            wake.call0(py)?;
        }
        Ok(result)
    }

    /// Runs a worker's step, then hands that worker its next job.
    fn next_job<'py, T>(
        &self,
        py: Python<'py>,
        step: impl FnOnce(&mut State, i64) -> T,
    ) -> PyResult<(T, Option<Bound<'py, PyTuple>>)> {
        let (result, job) = self.step(py, |state, now| (step(state, now), state.take(py, now)))?;
        Ok((result, job.map(|job| job.into_tuple(py)).transpose()?))
    }
}

#[pymethods]
impl Scheduler {
    #[new]
    fn new(options: Vec<(String, String)>, header: Option<String>) -> PyResult<Self> {
        let mut parsed = Options::default();
        for (name, value) in &options {
            parsed.set(name, value).map_err(invalid_option)?;
        }
        let unix = SystemTime::now().duration_since(UNIX_EPOCH);
        Ok(Self {
            started: (unix.unwrap_or_default().as_millis() as i64, Instant::now()),
            header: header.map(|name| (name, parsed.header_format)),
            workers: parsed.workers(),
            state: State::new(order::Scheduler::new(parsed).map_err(invalid_option)?).into(),
        })
    }

    /// The settings to lay over `config`, for the role "home", "follower" or "rereader".
    fn client_settings(
        &self,
        role: &str,
        config: Vec<(String, String)>,
    ) -> PyResult<Vec<(String, String)>> {
        let role = match role {
            "home" => Role::Home,
            "follower" => Role::Follower,
            _ => Role::Rereader,
        };
        let config: Vec<_> = config.iter().map(|(k, v)| (&**k, &**v)).collect();
        let settings = order::librdkafka_settings(self.lock().core.options(), role, &config);
        settings.map_err(|error| coded("unsafe_setting", error.to_string()))
    }

    fn now(&self) -> i64 {
        self.started.0 + self.started.1.elapsed().as_millis() as i64
    }

    /// Seconds until `actions` is due.
    fn timeout(&self) -> f64 {
        (self.lock().core.deadline() - self.now()).max(0) as f64 / 1000.0
    }

    /// Names the function that sends a worker to `begin`.
    fn wake_with(&self, wake: Option<Py<PyAny>>) {
        let _previous = std::mem::replace(&mut self.lock().wake, wake);
    }

    fn assign(&self, topic: &str, partition: i32, committed: i64, metadata: &str, ends: Vec<i64>) {
        let core = &mut self.lock().core;
        let (topic, metadata) = (core.topic(topic), metadata.as_bytes());
        core.assign(topic, partition, committed, metadata, &ends, self.now());
    }

    fn revoke(&self, topic: &str, partition: i32) {
        let core = &mut self.lock().core;
        let topic = core.topic(topic);
        core.revoke(topic, partition, self.now());
    }

    fn revoking(&self) -> usize {
        self.lock().core.revoking()
    }

    fn lose(&self, topic: &str, partition: i32) {
        let core = &mut self.lock().core;
        let topic = core.topic(topic);
        core.lose(topic, partition);
    }

    fn room(&self, cluster: u32) -> usize {
        self.lock().core.room(cluster)
    }

    fn reread_room(&self) -> usize {
        self.lock().core.reread_room()
    }

    /// Takes a poll's events from `start` up to the first error, and returns where it stopped.
    fn push(
        &self,
        cluster: u32,
        events: &Bound<'_, PyList>,
        start: usize,
        epochs: &Bound<'_, PyDict>,
        number: Option<&Bound<'_, PyAny>>,
    ) -> PyResult<usize> {
        let order = match (number, &self.header) {
            (Some(function), _) => OrderFrom::Function(function),
            (None, Some((name, format))) => OrderFrom::Header(name, *format),
            (None, None) => OrderFrom::Timestamp,
        };
        let batch = Batch::read(events, start, epochs, order)?;
        self.step(events.py(), |state, now| state.push(cluster, &batch, now))?;
        Ok(start + batch.len())
    }

    /// As `push`, for the re-reader.
    fn refill(
        &self,
        events: &Bound<'_, PyList>,
        start: usize,
        epochs: &Bound<'_, PyDict>,
    ) -> PyResult<usize> {
        let batch = Batch::read(events, start, epochs, OrderFrom::Timestamp)?;
        self.step(events.py(), |state, now| state.refill(&batch, now))?;
        Ok(start + batch.len())
    }

    fn drained(&self, cluster: u32, poll_began: i64) {
        self.lock().core.drained(cluster, poll_began);
    }

    /// The first job of a worker that was woken.
    fn begin<'py>(&self, py: Python<'py>) -> PyResult<Option<Bound<'py, PyTuple>>> {
        Ok(self.next_job(py, |state, _| state.waking = false)?.1)
    }

    /// Completes a job, which failed if there is an error, and returns the worker's next.
    #[pyo3(signature = (id, error = None, /))]
    fn finish<'py>(
        &self,
        py: Python<'py>,
        id: u64,
        error: Option<Py<PyAny>>,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let (_garbage, job) = self.next_job(py, |state, now| state.complete(id, error, now))?;
        Ok(job)
    }

    /// Answers a lookup, and returns the worker's next job.
    fn expect<'py>(
        &self,
        py: Python<'py>,
        id: u64,
        next: i64,
    ) -> PyResult<Option<Bound<'py, PyTuple>>> {
        let answer = |state: &mut State, now| state.core.expect(id, next, now);
        Ok(self.next_job(py, answer)?.1)
    }

    /// Every action that is due, but for releases and lookups, which are seen to here.
    fn actions(&self, py: Python<'_>) -> PyResult<Vec<Action>> {
        let (actions, _garbage) = self.step(py, State::actions)?;
        Ok(actions)
    }

    fn committed(&self, id: u64, result: &str) {
        let result = match result {
            "stored" => CommitResult::Stored,
            "metadata_too_large" => CommitResult::MetadataTooLarge,
            _ => CommitResult::Failed,
        };
        self.lock().core.committed(id, result, self.now());
    }

    fn bounds(&self, cluster: u32, topic: &str, partition: i32, log_start: i64, log_end: i64) {
        let mut state = self.lock();
        let source = state.source(cluster, topic, partition);
        state.core.bounds(source, log_start, log_end, self.now());
    }

    fn cluster_down(&self, cluster: u32) {
        self.lock().core.cluster_down(cluster, self.now());
    }

    fn shutdown(&self) {
        let mut state = self.lock();
        state.stopping = true;
        state.core.shutdown(self.now());
    }

    #[getter]
    fn stopping(&self) -> bool {
        self.lock().stopping
    }

    fn is_late(&self, message: &Bound<'_, PyAny>) -> bool {
        self.lock().is_late(message.as_unbound())
    }

    fn stats<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        let json = self.lock().core.stats(self.now()).to_json();
        py.import("json")?.call_method1("loads", (json,))
    }
}
