//! What the lock guards. Python objects that are done with are handed back, to be dropped outside it.

use std::collections::{HashMap, HashSet, VecDeque};

use kpart::order::{ActionKind, JobKind, Outcome, Record, Scheduler, Source};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::action::Action;
use super::events::{self, Batch};

pub struct State {
    pub core: Scheduler,
    pub stopping: bool,
    pub wake: Option<Py<PyAny>>,
    /// A worker is on its way. Waking one at a time spares the GIL a crowd when handlers are quick.
    pub waking: bool,
    payloads: HashMap<u64, Payload>,
    /// The addresses of the late messages that are being handled.
    late: HashSet<usize>,
    lookups: VecDeque<Job>,
}

pub struct Payload {
    message: Py<PyAny>,
    /// The handler's last, for the dead-letter function.
    error: Option<Py<PyAny>>,
    kind: JobKind,
}

pub struct Job {
    id: u64,
    attempt: u32,
    call: Call,
}

enum Call {
    Handler(Py<PyAny>),
    DeadLetter(Py<PyAny>, Option<Py<PyAny>>),
    Late(Py<PyAny>),
    Lookup(String, Option<Vec<u8>>),
}

impl Job {
    /// The id, the name of the user's function, its arguments and the attempt.
    pub fn into_tuple(self, py: Python<'_>) -> PyResult<Bound<'_, PyTuple>> {
        let (name, arguments) = match self.call {
            Call::Handler(message) => (intern!(py, "handler"), (message,).into_pyobject(py)),
            Call::Late(message) => (intern!(py, "late"), (message,).into_pyobject(py)),
            Call::Lookup(topic, key) => (intern!(py, "lookup"), (topic, key).into_pyobject(py)),
            Call::DeadLetter(message, error) => {
                let arguments = (message, error).into_pyobject(py);
                (intern!(py, "dead_letter"), arguments)
            }
        };
        (self.id, name, arguments?, self.attempt).into_pyobject(py)
    }
}

impl State {
    pub fn new(core: Scheduler) -> Self {
        Self {
            core,
            stopping: false,
            wake: None,
            waking: false,
            payloads: HashMap::new(),
            late: HashSet::new(),
            lookups: VecDeque::new(),
        }
    }

    pub fn source(&mut self, cluster: u32, topic: &str, partition: i32) -> Source {
        Source {
            cluster,
            topic: self.core.topic(topic),
            partition,
        }
    }

    pub fn push(&mut self, cluster: u32, batch: &Batch<'_>, now: i64) {
        self.read(
            cluster,
            batch,
            |core, record| core.push(record, now),
            |core, source, offset, epoch| core.position(source, offset, true, epoch, now),
        );
    }

    pub fn refill(&mut self, batch: &Batch<'_>, now: i64) {
        let refill = |core: &mut Scheduler, record: &Record<'_>| core.refill(record, now);
        self.read(0, batch, refill, Scheduler::refill_position);
    }

    fn read(
        &mut self,
        cluster: u32,
        batch: &Batch<'_>,
        on_record: impl Fn(&mut Scheduler, &Record<'_>) -> Option<u64>,
        on_end: impl Fn(&mut Scheduler, Source, i64, u64),
    ) {
        for run in &batch.runs {
            let source = self.source(cluster, &run.topic, run.partition);
            for &events::Event { offset, ref record } in &run.events {
                let Some(read) = record else {
                    on_end(&mut self.core, source, offset, run.epoch);
                    continue;
                };
                let record = Record {
                    source,
                    offset,
                    key: read.key.as_ref().map(|key| key.as_bytes()),
                    size: read.size,
                    timestamp: read.timestamp,
                    order: read.order,
                    epoch: run.epoch,
                };
                if let Some(id) = on_record(&mut self.core, &record) {
                    let payload = Payload {
                        message: read.message.clone().unbind(),
                        error: None,
                        kind: JobKind::Handle,
                    };
                    self.payloads.insert(id, payload);
                }
            }
        }
    }

    pub fn worker_to_wake(&mut self, py: Python<'_>) -> Option<Py<PyAny>> {
        let has_lookup = !self.stopping && !self.lookups.is_empty();
        if self.waking || (!has_lookup && self.core.ready() == 0) {
            return None;
        }
        self.waking = true;
        self.wake.as_ref().map(|wake| wake.clone_ref(py))
    }

    pub fn take(&mut self, py: Python<'_>, now: i64) -> Option<Job> {
        if !self.stopping && !self.lookups.is_empty() {
            return self.lookups.pop_front();
        }
        let Some(job) = self.core.take(now) else {
            // A wake that came while every worker was busy has sent nobody.
            self.waking = false;
            return None;
        };
        let payload = self.payloads.get_mut(&job.id).expect("a job has a payload");
        payload.kind = job.kind;
        let message = payload.message.clone_ref(py);
        if job.late {
            self.late.insert(message.as_ptr().addr());
        }
        let call = match job.kind {
            JobKind::Handle => Call::Handler(message),
            JobKind::Divert => Call::Late(message),
            JobKind::DeadLetter => {
                Call::DeadLetter(message, payload.error.as_ref().map(|e| e.clone_ref(py)))
            }
        };
        Some(Job {
            id: job.id,
            attempt: job.attempt,
            call,
        })
    }

    pub fn complete(
        &mut self,
        id: u64,
        mut error: Option<Py<PyAny>>,
        now: i64,
    ) -> (Option<Payload>, Option<Py<PyAny>>) {
        let payload = self.payloads.get_mut(&id).expect("a job has a payload");
        if !self.late.is_empty() {
            self.late.remove(&payload.message.as_ptr().addr());
        }
        let outcome = match error {
            None => Outcome::Done,
            Some(_) => Outcome::Failed,
        };
        if !matches!(payload.kind, JobKind::DeadLetter) {
            std::mem::swap(&mut payload.error, &mut error);
        }
        let released = self.core.complete(id, outcome, now);
        let released = released.expect("a job is completed once");
        (released.then(|| self.payloads.remove(&id)).flatten(), error)
    }

    pub fn actions(&mut self, now: i64) -> (Vec<Action>, Vec<Payload>) {
        let (mut actions, mut released) = (Vec::new(), Vec::new());
        while let Some(action) = self.core.next_action(now) {
            if matches!(action.kind, ActionKind::Release) {
                released.extend(self.payloads.remove(&action.id));
                continue;
            }
            self.stopping |= matches!(action.kind, ActionKind::Fatal);
            let topic = self.core.topic_name(action.source.topic);
            let topic = topic.unwrap_or_default().to_owned();
            match action.kind {
                ActionKind::Lookup => self.lookups.push_back(Job {
                    id: action.id,
                    attempt: 1,
                    call: Call::Lookup(topic, action.key),
                }),
                _ => actions.push(Action::new(action, topic)),
            }
        }
        (actions, released)
    }

    pub fn is_late(&self, message: &Py<PyAny>) -> bool {
        self.late.contains(&message.as_ptr().addr())
    }
}
