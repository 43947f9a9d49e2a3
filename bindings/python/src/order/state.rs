//! What the lock guards. Python objects that are done with are handed back, to be dropped outside it.

use std::collections::{HashSet, VecDeque};

use kpart::order::{Client, Event, JobKind, Outcome, Record, Request, Scheduler};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;
use rustc_hash::FxHashMap;

use super::events::{self, Batch};

pub struct State {
    pub core: Scheduler,
    pub wake: Option<Py<PyAny>>,
    /// A worker is on its way. Waking one at a time spares the GIL a crowd when handlers are quick.
    pub waking: bool,
    payloads: FxHashMap<u64, Payload>,
    /// The addresses of the late messages that are being handled.
    late: HashSet<usize>,
    /// The errors of the `handler_failed` notices that are on their way.
    pub told: VecDeque<Py<PyAny>>,
}

pub struct Payload {
    message: Py<PyAny>,
    kind: JobKind,
    /// The handler's last, for the dead-letter function.
    error: Option<Py<PyAny>>,
}

pub struct Job {
    id: u64,
    kind: JobKind,
    message: Py<PyAny>,
    error: Option<Py<PyAny>>,
}

impl Job {
    /// The id, the name of the user's function, and its arguments.
    pub fn into_tuple(self, py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
        let message = self.message.into_bound(py);
        let (name, arguments) = match self.kind {
            JobKind::Handle => (intern!(py, "handler"), (message,).into_pyobject(py)),
            JobKind::Divert => (intern!(py, "late"), (message,).into_pyobject(py)),
            JobKind::DeadLetter => (
                intern!(py, "dead_letter"),
                (message, self.error).into_pyobject(py),
            ),
            JobKind::Lookup => {
                let arguments = (message.call_method0("topic")?, message.call_method0("key")?);
                (intern!(py, "lookup"), arguments.into_pyobject(py))
            }
        };
        (self.id, name, arguments?).into_pyobject(py)
    }
}

impl State {
    pub fn new(core: Scheduler) -> Self {
        Self {
            core,
            wake: None,
            waking: false,
            payloads: FxHashMap::default(),
            late: HashSet::new(),
            told: VecDeque::new(),
        }
    }

    pub fn push(&mut self, client: Client, batch: &Batch<'_>, now: i64) {
        for run in &batch.runs {
            let mut intake = self.core.intake(client, &run.topic, run.partition, now);
            for &events::Event { offset, ref record } in &run.events {
                let Some(read) = record else {
                    let (topic, partition, at_end) = (run.topic.clone(), run.partition, true);
                    (self.core).handle(
                        client,
                        Event::Reached {
                            topic,
                            partition,
                            offset,
                            at_end,
                        },
                        now,
                    );
                    intake = self.core.intake(client, &run.topic, partition, now);
                    continue;
                };
                let record = Record {
                    offset,
                    key: read.key.as_ref().map(|key| key.as_bytes()),
                    size: read.size,
                    timestamp: read.timestamp,
                    leader_epoch: read.leader_epoch,
                    order: read.order,
                    digest: read.digest,
                };
                if let Some(id) = intake.push(&record) {
                    let payload = Payload {
                        message: read.message.clone().unbind(),
                        kind: JobKind::Handle,
                        error: None,
                    };
                    self.payloads.insert(id, payload);
                }
            }
        }
    }

    /// The next request, and the payloads that were released before it.
    pub fn next_request(&mut self, client: Client, now: i64) -> (Option<Request>, Vec<Payload>) {
        let mut released = Vec::new();
        loop {
            match self.core.next_request(client, now) {
                Some(Request::Release { records }) => {
                    released.extend(records.iter().filter_map(|id| self.payloads.remove(id)));
                }
                // Python cannot cancel a thread.
                Some(Request::Cancel { .. }) => {}
                request => return (request, released),
            }
        }
    }

    pub fn worker_to_wake(&mut self, py: Python<'_>) -> Option<Py<PyAny>> {
        if self.waking || self.core.ready() == 0 {
            return None;
        }
        self.waking = true;
        self.wake.as_ref().map(|wake| wake.clone_ref(py))
    }

    pub fn take(&mut self, py: Python<'_>, now: i64) -> Option<Job> {
        let Some(job) = self.core.take(now) else {
            // A wake that came while every worker was busy has sent nobody.
            self.waking = false;
            return None;
        };
        let payload = self.payloads.get_mut(&job.id).expect("a job has a payload");
        payload.kind = job.kind;
        if job.late {
            self.late.insert(payload.message.as_ptr().addr());
        }
        Some(Job {
            id: job.id,
            kind: job.kind,
            message: payload.message.clone_ref(py),
            error: payload.error.as_ref().map(|error| error.clone_ref(py)),
        })
    }

    /// Hands back what is no longer needed: the payload, and an earlier error.
    pub fn complete(
        &mut self,
        py: Python<'_>,
        id: u64,
        outcome: Outcome<'_>,
        mut error: Option<Py<PyAny>>,
        now: i64,
    ) -> (Option<Payload>, Option<Py<PyAny>>) {
        let completed = self
            .core
            .complete(id, outcome, now)
            .expect("a job is completed once");
        let told = error.as_ref().filter(|_| completed.told);
        self.told.extend(told.map(|error| error.clone_ref(py)));
        let mut removed = completed
            .release
            .then(|| self.payloads.remove(&id))
            .flatten();
        // A lookup's record may be gone.
        if let Some(payload) = removed.as_mut().or_else(|| self.payloads.get_mut(&id)) {
            if !self.late.is_empty() {
                self.late.remove(&payload.message.as_ptr().addr());
            }
            if payload.kind != JobKind::DeadLetter {
                std::mem::swap(&mut payload.error, &mut error);
            }
        }
        (removed, error)
    }

    pub fn is_late(&self, message: &Py<PyAny>) -> bool {
        self.late.contains(&message.as_ptr().addr())
    }
}
