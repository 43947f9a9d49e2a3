//! What the lock guards. Python objects that are done with are handed back, to be dropped outside it.

use std::collections::VecDeque;

use kpart::order::{Client, Event, JobKind, JobRecord, Outcome, Record, Request, Scheduler};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyTuple};
use rustc_hash::FxHashMap;

use super::events::{self, Batch};

pub struct State {
    pub core: Scheduler,
    pub wake: Option<Py<PyAny>>,
    /// A worker is being woken. Waking one at a time avoids contention for the GIL when handlers are quick.
    pub waking: bool,
    payloads: FxHashMap<u64, Payload>,
    /// By address, the messages being handled that are late or have been tried before.
    unusual: FxHashMap<usize, (u32, bool)>,
    /// The errors of the `handler_failed` notices that are on their way.
    pub told: VecDeque<Py<PyAny>>,
}

pub struct Payload {
    message: Py<PyAny>,
    /// Only lookups need it.
    ordering_key: Option<Py<PyBytes>>,
    kind: JobKind,
    /// The handler's last exception, for the dead-letter function.
    error: Option<Py<PyAny>>,
}

/// Python objects that are done with.
#[derive(Default)]
pub struct Garbage {
    own: Option<Payload>,
    others: Vec<Payload>,
    error: Option<Py<PyAny>>,
}

pub struct Job {
    id: u64,
    kind: JobKind,
    message: Py<PyAny>,
    /// An earlier call has seen one of the messages.
    repeats: bool,
    /// Of a batch, all the messages.
    batch: Vec<Py<PyAny>>,
    /// The error to dead-letter with, or the key to look up.
    detail: Option<Py<PyAny>>,
}

impl Job {
    /// The id, the name of the user's function, and its arguments. `lists` says that the handler takes lists
    /// of messages.
    pub fn into_tuple(self, py: Python<'_>, lists: bool) -> PyResult<Bound<'_, PyTuple>> {
        for message in self
            .batch
            .iter()
            .chain([&self.message])
            .filter(|_| self.repeats)
        {
            // Ignore errors: an earlier call of the handler may have changed the headers.
            let _ = events::mended_headers(message.bind(py));
        }
        let message = self.message.into_bound(py);
        let (name, arguments) = match self.kind {
            JobKind::Handle if !lists => (intern!(py, "handler"), (message,).into_pyobject(py)),
            JobKind::Handle if self.batch.is_empty() => {
                (intern!(py, "handler"), ([message],).into_pyobject(py))
            }
            JobKind::Handle => (intern!(py, "handler"), (self.batch,).into_pyobject(py)),
            JobKind::Divert => (intern!(py, "late"), (message,).into_pyobject(py)),
            JobKind::DeadLetter => (
                intern!(py, "dead_letter"),
                (message, self.detail).into_pyobject(py),
            ),
            JobKind::Lookup => {
                // A record without its header has the empty key.
                let key =
                    (self.detail).unwrap_or_else(|| PyBytes::new(py, b"").into_any().unbind());
                let arguments = (message.call_method0("topic")?, key);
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
            unusual: FxHashMap::default(),
            told: VecDeque::new(),
        }
    }

    pub fn push<'py>(&mut self, client: Client, batch: &Batch<'py>, now: i64) {
        let options = self.core.options();
        let (by_sequence, by_own_key) = (options.needs_digests(), !options.has_ordering_key());
        let lookup_key = |read: &events::Record<'py>| match (by_sequence, by_own_key) {
            (false, _) => None,
            (true, true) => read.key.clone(),
            (true, false) => read.ordering_key.clone(),
        };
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
                    ordering_key: read.ordering_key.as_ref().map(|key| key.as_bytes()),
                    size: read.size,
                    timestamp: read.timestamp,
                    leader_epoch: read.leader_epoch,
                    order: read.order,
                    digest: read.digest,
                };
                if let Some(id) = intake.push(&record) {
                    let payload = Payload {
                        message: read.message.clone().unbind(),
                        ordering_key: lookup_key(read).map(Bound::unbind),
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
        if self.waking || !self.core.has_job() {
            return None;
        }
        self.waking = true;
        self.wake.as_ref().map(|wake| wake.clone_ref(py))
    }

    pub fn take(&mut self, py: Python<'_>, now: i64) -> Option<Job> {
        let Some(job) = self.core.take(now) else {
            // A wake-up while every worker was busy reached none of them, so allow another.
            self.waking = false;
            return None;
        };
        let mut repeats = false;
        let mut message_of = |JobRecord { id, attempt, late }| {
            let message = &self.payloads[&id].message;
            repeats |= attempt > 1;
            if late || attempt > 1 {
                self.unusual
                    .insert(message.as_ptr().addr(), (attempt, late));
            }
            message.clone_ref(py)
        };
        let (id, attempt, late) = (job.id, job.attempt, job.late);
        let message = message_of(JobRecord { id, attempt, late });
        let batch = self
            .core
            .batch(id)
            .iter()
            .copied()
            .map(message_of)
            .collect();
        let payload = self.payloads.get_mut(&id).expect("a job has a payload");
        payload.kind = job.kind;
        let detail = match job.kind {
            JobKind::Lookup => {
                (payload.ordering_key.as_ref()).map(|key| key.clone_ref(py).into_any())
            }
            _ => payload.error.as_ref().map(|error| error.clone_ref(py)),
        };
        Some(Job {
            id,
            kind: job.kind,
            message,
            repeats,
            batch,
            detail,
        })
    }

    pub fn complete(
        &mut self,
        py: Python<'_>,
        id: u64,
        outcome: Outcome<'_>,
        error: Option<Py<PyAny>>,
        now: i64,
    ) -> Garbage {
        let others = self.core.batch(id).iter().map(|record| record.id);
        let others = Vec::from_iter(others.filter(|other| *other != id));
        if !self.unusual.is_empty() {
            // A lookup's record may be gone.
            for payload in others
                .iter()
                .chain([&id])
                .filter_map(|id| self.payloads.get(id))
            {
                self.unusual.remove(&payload.message.as_ptr().addr());
            }
        }
        let completed = (self.core.complete(id, outcome, now)).expect("a job is completed once");
        let told = error.as_ref().filter(|_| completed.told);
        self.told.extend(told.map(|error| error.clone_ref(py)));
        let mut garbage = Garbage {
            error,
            ..Garbage::default()
        };
        if completed.release {
            garbage.own = self.payloads.remove(&id);
            garbage.others = others
                .iter()
                .filter_map(|id| self.payloads.remove(id))
                .collect();
        } else if let Some(payload) = self.payloads.get_mut(&id)
            && payload.kind != JobKind::DeadLetter
        {
            std::mem::swap(&mut payload.error, &mut garbage.error);
        }
        garbage
    }

    /// The attempt at a message that is being handled, and whether it is late.
    pub fn standing(&self, message: &Py<PyAny>) -> (u32, bool) {
        let found = self.unusual.get(&message.as_ptr().addr());
        found.copied().unwrap_or((1, false))
    }
}
