//! Core's scheduler for `kpart.confluent`, with a clock, a lock, and the messages that it schedules.
//!
//! No Python code runs under the lock, not even a destructor. So with the GIL nobody ever waits for it,
//! and a signal handler may take it.

mod events;
mod state;

use std::sync::{Mutex, MutexGuard};
use std::time::{Instant, UNIX_EPOCH};

use kpart::order::{self, Client, Config, Event, Metric, Options, Outcome, Role};
use pyo3::prelude::*;
use pyo3::types::{PyList, PyTuple};

use self::events::{Batch, Needs, Readers};
use self::state::{Garbage, State};
use crate::error::coded;

/// A role's place in `Role::ALL`, and a cluster.
type ClientId = (usize, u32);
type NextJob<'py> = PyResult<Option<Bound<'py, PyTuple>>>;

fn client_of((role, cluster): ClientId) -> Client {
    let role = Role::ALL[role];
    Client { role, cluster }
}

fn refused(error: order::Error) -> PyErr {
    coded(error.kind.code(), error.text)
}

/// An exception, its text, the milliseconds if it asks for a retry, and whether it asks for a dead letter.
#[derive(FromPyObject)]
struct Failure(Py<PyAny>, String, Option<u32>, bool);

impl Failure {
    fn end(self, py: Python<'_>, id: u64, state: &mut State, now: i64) -> Garbage {
        let Self(error, cause, retry_ms, dead_letter) = self;
        let outcome = match retry_ms {
            Some(delay) => Outcome::RetryAfter(delay),
            None if dead_letter => Outcome::DeadLetter(&cause),
            None => Outcome::Failed(&cause),
        };
        state.complete(py, id, outcome, Some(error), now)
    }
}

/// The methods are core's, as docs/scheduler.md describes them, with JSON for events and requests.
#[pyclass(frozen, module = "kpart._native")]
pub struct Scheduler {
    state: Mutex<State>,
    started: (i64, Instant),
    needs: Needs,
    /// The handler takes lists of messages.
    lists: bool,
    #[pyo3(get)]
    workers: usize,
}

impl Scheduler {
    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().expect("the scheduler panicked earlier")
    }

    fn now(&self) -> i64 {
        self.started.0 + self.started.1.elapsed().as_millis() as i64
    }

    /// Runs a step that may make jobs ready or drop messages, and wakes a worker and drops the messages
    /// after unlocking.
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
    ) -> NextJob<'py> {
        let (_garbage, job) =
            self.step(py, |state, now| (step(state, now), state.take(py, now)))?;
        job.map(|job| job.into_tuple(py, self.lists)).transpose()
    }
}

#[pymethods]
impl Scheduler {
    #[new]
    fn new(options: Config, topics: Vec<String>, configs: Vec<Config>) -> PyResult<Self> {
        let mut parsed = Options::default();
        for (name, value) in &options {
            parsed.set(name, value).map_err(refused)?;
        }
        let header = (parsed.header.clone(), parsed.header_format);
        Ok(Self {
            started: (
                UNIX_EPOCH.elapsed().unwrap_or_default().as_millis() as i64,
                Instant::now(),
            ),
            needs: Needs {
                header: Some(header).filter(|(name, _)| !name.is_empty()),
                key_header: parsed.key_header.clone(),
                digests: parsed.needs_digests(),
                vigilance: 0.into(),
            },
            lists: options.iter().any(|(name, _)| name == "batch"),
            workers: parsed.workers(),
            state: State::new(order::Scheduler::new(parsed, &topics, configs).map_err(refused)?)
                .into(),
        })
    }

    fn clients(&self) -> Vec<ClientId> {
        let clients = self.lock().core.clients().into_iter();
        clients
            .map(|client| (client.role as usize, client.cluster))
            .collect()
    }

    /// Names the function that sends a worker to `begin`.
    fn wake_with(&self, wake: Option<Py<PyAny>>) {
        let _previous = std::mem::replace(&mut self.lock().wake, wake);
    }

    /// The next request. `Release` requests are performed here, and never reach Python.
    fn next_request(&self, py: Python<'_>, client: ClientId) -> PyResult<Option<String>> {
        let client = client_of(client);
        let (request, _garbage) = self.step(py, |state, now| state.next_request(client, now))?;
        Ok(request.map(|request| request.to_json()))
    }

    /// The room, and the wait in seconds.
    fn next_poll(&self, client: ClientId) -> (usize, f64) {
        let client = client_of(client);
        let poll = self.lock().core.next_poll(client, self.now());
        (poll.room, f64::from(poll.wait_ms) / 1000.0)
    }

    fn handle(&self, py: Python<'_>, client: ClientId, event: &str) -> PyResult<()> {
        let (client, event) = (client_of(client), Event::from_json(event).map_err(refused)?);
        self.step(py, |state, now| state.core.handle(client, event, now))
    }

    /// Takes a poll's messages from `start` up to the first error, and returns where it stopped.
    fn push<'py>(
        &self,
        client: ClientId,
        messages: &Bound<'py, PyList>,
        start: usize,
        readers: Readers<'py>,
    ) -> PyResult<usize> {
        let (client, batch) = (
            client_of(client),
            Batch::read(messages, start, &self.needs, &readers)?,
        );
        self.step(messages.py(), |state, now| state.push(client, &batch, now))?;
        Ok(start + batch.len())
    }

    /// The first job of a worker that was woken. The four methods below each free a worker, and return its
    /// next job.
    fn begin<'py>(&self, py: Python<'py>) -> NextJob<'py> {
        self.next_job(py, |state, _| state.waking = false)
    }

    #[pyo3(signature = (id, /))]
    fn finish<'py>(&self, py: Python<'py>, id: u64) -> NextJob<'py> {
        self.next_job(py, |state, now| {
            state.complete(py, id, Outcome::Done, None, now)
        })
    }

    #[pyo3(signature = (id, failure, /))]
    fn fail<'py>(&self, py: Python<'py>, id: u64, failure: Failure) -> NextJob<'py> {
        self.next_job(py, |state, now| failure.end(py, id, state, now))
    }

    #[pyo3(signature = (id, /))]
    fn detach<'py>(&self, py: Python<'py>, id: u64) -> NextJob<'py> {
        self.next_job(py, |state, _| state.core.detach(id).expect("the job runs"))
    }

    #[pyo3(signature = (id, next, /))]
    fn answer<'py>(&self, py: Python<'py>, id: u64, next: i64) -> NextJob<'py> {
        self.next_job(py, |state, now| {
            state.complete(py, id, Outcome::Next(next), None, now)
        })
    }

    /// The error of the `handler_failed` notice that has just come.
    fn told_error(&self) -> Option<Py<PyAny>> {
        self.lock().told.pop_front()
    }

    /// Ends a job that was detached.
    #[pyo3(signature = (id, failure, /))]
    fn settle(&self, py: Python<'_>, id: u64, failure: Option<Failure>) -> PyResult<()> {
        let end = |state: &mut State, now| match failure {
            Some(failure) => failure.end(py, id, state, now),
            None => state.complete(py, id, Outcome::Done, None, now),
        };
        self.step(py, end).map(drop)
    }

    /// The attempt at a message that is being handled, and whether it is late.
    fn standing(&self, message: &Bound<'_, PyAny>) -> (u32, bool) {
        self.lock().standing(message.as_unbound())
    }

    fn stats(&self) -> String {
        self.lock().core.stats(self.now()).to_json()
    }

    fn health(&self) -> String {
        self.lock().core.health(self.now()).to_json()
    }

    fn metrics(&self) -> String {
        Metric::to_json(&self.lock().core.metrics(self.now()))
    }
}
