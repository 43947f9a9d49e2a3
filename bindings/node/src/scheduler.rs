//! Core's scheduler, with a clock. `lib/consumer/` drives it, and docs/scheduler.md says how.

use std::time::{Instant, SystemTime};

use kpart::order::{
    self, Client, Completed, ErrorKind, Event, Metric, Options, Outcome, Record, Role, value_digest,
};
use napi_derive::napi;

use crate::error::{Error, Result, bad_argument};
use crate::value::Value;

#[napi(object, object_from_js = false)]
pub struct Job {
    pub id: i64,
    /// Its place in core's `JobKind`.
    pub kind: u32,
    pub attempt: u32,
    pub late: bool,
    /// Whether `batch` has its records.
    pub is_batch: bool,
}

/// A client is one number: its cluster, times the number of roles, plus its role's place among them.
fn client_of(number: u32) -> Client {
    let roles = Role::ALL.len() as u32;
    Client {
        role: Role::ALL[(number % roles) as usize],
        cluster: number / roles,
    }
}

fn refused(error: order::Error) -> Error {
    match error.kind {
        ErrorKind::InvalidOption => bad_argument(error),
        kind => Error::new(kind.code(), error),
    }
}

#[napi]
pub struct Scheduler {
    core: order::Scheduler,
    started: Instant,
    started_ms: i64,
}

impl Scheduler {
    fn now(&self) -> i64 {
        self.started_ms + self.started.elapsed().as_millis() as i64
    }

    fn complete(&mut self, id: i64, outcome: Outcome<'_>) -> Result<Completed> {
        self.core
            .complete(id as u64, outcome, self.now())
            .map_err(refused)
    }
}

#[napi]
impl Scheduler {
    #[napi(constructor, catch_unwind)]
    pub fn new(
        given: Vec<(String, String)>,
        topics: Vec<String>,
        configs: Vec<Vec<(String, String)>>,
    ) -> Result<Self> {
        let mut options = Options::default();
        for (name, value) in given {
            options.set(&name, &value).map_err(refused)?;
        }
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            core: order::Scheduler::new(options, &topics, configs).map_err(refused)?,
            started: Instant::now(),
            started_ms: since_epoch.as_millis() as i64,
        })
    }

    #[napi(catch_unwind)]
    pub fn clients(&self) -> Vec<u32> {
        let number = |client: Client| client.cluster * Role::ALL.len() as u32 + client.role as u32;
        self.core.clients().into_iter().map(number).collect()
    }

    #[napi(catch_unwind)]
    pub fn next_request(&mut self, client: u32) -> Option<String> {
        let request = self.core.next_request(client_of(client), self.now());
        request.map(|request| request.to_json())
    }

    /// The room, and the wait in milliseconds.
    #[napi(catch_unwind)]
    pub fn next_poll(&mut self, client: u32) -> Vec<u32> {
        let poll = self.core.next_poll(client_of(client), self.now());
        vec![poll.room as u32, poll.wait_ms]
    }

    #[napi(catch_unwind)]
    pub fn handle(&mut self, client: u32, event: String) -> Result<()> {
        let event = Event::from_json(&event).map_err(refused)?;
        self.core.handle(client_of(client), event, self.now());
        Ok(())
    }

    /// `order` is a number, or the bytes of the header that holds one. Anything else is unreadable.
    /// The fields are separate arguments, since an object for each record costs far more.
    #[napi(catch_unwind)]
    #[allow(clippy::too_many_arguments)]
    pub fn push(
        &mut self,
        client: u32,
        topic: String,
        partition: i32,
        offset: i64,
        key: Value,
        ordering_key: Value,
        value: Value,
        size: u32,
        timestamp: i64,
        leader_epoch: i32,
        order: Value,
    ) -> Result<Option<i64>> {
        let (options, now) = (self.core.options(), self.now());
        let order = match order.typed_array() {
            Some(header) => options.header_format.parse(header),
            None => order.integer().unwrap_or(-1).max(-1),
        };
        let digest = options
            .needs_digests()
            .then(|| value.typed_array().map(value_digest));
        let ordering_key = ordering_key.typed_array();
        let id = key.with_key(|key| {
            let mut intake = self.core.intake(client_of(client), &topic, partition, now);
            intake.push(&Record {
                offset,
                key,
                ordering_key,
                size: size as usize,
                timestamp,
                leader_epoch,
                order,
                digest: digest.flatten(),
            })
        })?;
        Ok(id.map(|id| id as i64))
    }

    #[napi(catch_unwind)]
    pub fn take(&mut self) -> Option<Job> {
        self.core.take(self.now()).map(|job| Job {
            id: job.id as i64,
            kind: job.kind as u32,
            attempt: job.attempt,
            late: job.late,
            is_batch: !self.core.batch(job.id).is_empty(),
        })
    }

    /// Each record's id, attempt, and 1 if it is late.
    #[napi(catch_unwind)]
    pub fn batch(&self, id: i64) -> Vec<i64> {
        let records = self.core.batch(id as u64).iter();
        (records.flat_map(|it| [it.id as i64, it.attempt.into(), it.late.into()])).collect()
    }

    #[napi(catch_unwind)]
    pub fn detach(&mut self, id: i64) -> Result<()> {
        self.core.detach(id as u64).map_err(refused)
    }

    #[napi(catch_unwind)]
    pub fn finish(&mut self, id: i64) -> Result<bool> {
        Ok(self.complete(id, Outcome::Done)?.release)
    }

    /// Whether to drop the payload, and whether a notice will report the failure.
    #[napi(catch_unwind)]
    pub fn fail(
        &mut self,
        id: i64,
        cause: String,
        retry_ms: Option<u32>,
        dead_letter: bool,
    ) -> Result<Vec<bool>> {
        let outcome = match retry_ms {
            Some(delay) => Outcome::RetryAfter(delay),
            None if dead_letter => Outcome::DeadLetter(&cause),
            None => Outcome::Failed(&cause),
        };
        let Completed { release, told } = self.complete(id, outcome)?;
        Ok(vec![release, told])
    }

    #[napi(catch_unwind)]
    pub fn answer(&mut self, id: i64, next: i64) -> Result<bool> {
        Ok(self.complete(id, Outcome::Next(next))?.release)
    }

    #[napi(catch_unwind)]
    pub fn stats(&self) -> String {
        self.core.stats(self.now()).to_json()
    }

    #[napi(catch_unwind)]
    pub fn health(&self) -> String {
        self.core.health(self.now()).to_json()
    }

    #[napi(catch_unwind)]
    pub fn metrics(&self) -> String {
        Metric::to_json(&self.core.metrics(self.now()))
    }
}
