//! Core's scheduler, with a clock. `lib/consumer/` drives it, and docs/scheduler.md says how.

use std::time::{Instant, SystemTime};

use kpart::order::{self, CommitResult, Options, Outcome};
use napi::bindgen_prelude::Buffer;
use napi_derive::napi;

use crate::error::{Error, Result, bad_argument};
use crate::value::Value;

#[napi(object)]
pub struct Source {
    pub cluster: u32,
    pub topic: u32,
    pub partition: i32,
}

impl From<Source> for order::Source {
    fn from(source: Source) -> Self {
        Self {
            cluster: source.cluster,
            topic: source.topic,
            partition: source.partition,
        }
    }
}

#[napi(object, object_to_js = false)]
pub struct Record {
    pub source: Source,
    pub offset: i64,
    pub size: u32,
    pub timestamp: i64,
    pub epoch: i64,
}

#[napi(object, object_from_js = false)]
pub struct Job {
    pub id: i64,
    pub kind: String,
    pub attempt: u32,
    pub late: bool,
}

#[napi(object, object_from_js = false, use_nullable = true)]
pub struct Action {
    pub kind: String,
    pub source: Source,
    pub offset: i64,
    pub id: i64,
    pub code: &'static str,
    pub text: String,
    pub key: Option<Buffer>,
}

#[napi(catch_unwind)]
pub fn check_setting(name: String, value: String) -> Result<()> {
    order::check_setting(&name, &value).map_err(|cause| Error::new("unsafe_setting", cause))
}

#[napi(catch_unwind)]
pub fn check_partition_counts(topic: String, counts: Vec<i32>) -> Result<()> {
    order::check_partition_counts(&topic, &counts)
        .map_err(|cause| Error::new("partition_counts_differ", cause))
}

#[napi]
pub struct Scheduler {
    core: order::Scheduler,
    started: Instant,
    started_ms: i64,
}

#[napi]
impl Scheduler {
    #[napi(constructor, catch_unwind)]
    pub fn new(given: Vec<(String, String)>) -> Result<Self> {
        let mut options = Options::default();
        for (name, value) in given {
            options.set(&name, &value).map_err(bad_argument)?;
        }
        let since_epoch = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok(Self {
            core: order::Scheduler::new(options).map_err(bad_argument)?,
            started: Instant::now(),
            started_ms: since_epoch.as_millis() as i64,
        })
    }

    #[napi(catch_unwind)]
    pub fn now(&self) -> i64 {
        self.started_ms + self.started.elapsed().as_millis() as i64
    }

    #[napi(catch_unwind)]
    pub fn option(&self, name: String) -> Option<String> {
        self.core.options().get(&name)
    }

    #[napi(catch_unwind)]
    pub fn topic(&mut self, name: String) -> u32 {
        self.core.topic(&name)
    }

    #[napi(catch_unwind)]
    pub fn assign(&mut self, source: Source, committed: i64, metadata: String, log_ends: Vec<i64>) {
        let (topic, partition, now) = (source.topic, source.partition, self.now());
        let metadata = metadata.as_bytes();
        self.core
            .assign(topic, partition, committed, metadata, &log_ends, now);
    }

    #[napi(catch_unwind)]
    pub fn revoke(&mut self, source: Source) {
        self.core.revoke(source.topic, source.partition, self.now());
    }

    #[napi(catch_unwind)]
    pub fn revoking(&self) -> u32 {
        self.core.revoking() as u32
    }

    #[napi(catch_unwind)]
    pub fn lose(&mut self, source: Source) {
        self.core.lose(source.topic, source.partition);
    }

    #[napi(catch_unwind)]
    pub fn room(&self, reread: bool, cluster: u32) -> u32 {
        match reread {
            true => self.core.reread_room() as u32,
            false => self.core.room(cluster) as u32,
        }
    }

    /// `order` is a number, or the bytes of the header that holds one. Anything else is unreadable.
    #[napi(catch_unwind)]
    pub fn push(
        &mut self,
        reread: bool,
        record: Record,
        key: Value,
        order: Value,
    ) -> Result<Option<i64>> {
        let order = match order.typed_array() {
            Some(header) => self.core.options().header_format.parse(header),
            None => order.integer().unwrap_or(-1).max(-1),
        };
        let now = self.now();
        let id = key.with_key(|key| {
            let record = order::Record {
                source: record.source.into(),
                offset: record.offset,
                key,
                size: record.size as usize,
                timestamp: record.timestamp,
                order,
                epoch: record.epoch as u64,
            };
            match reread {
                true => self.core.refill(&record, now),
                false => self.core.push(&record, now),
            }
        })?;
        Ok(id.map(|id| id as i64))
    }

    #[napi(catch_unwind)]
    pub fn position(&mut self, reread: bool, source: Source, offset: i64, end: bool, epoch: i64) {
        let (source, epoch) = (source.into(), epoch as u64);
        match reread {
            true => self.core.refill_position(source, offset, epoch),
            false => self.core.position(source, offset, end, epoch, self.now()),
        }
    }

    #[napi(catch_unwind)]
    pub fn drained(&mut self, cluster: u32, poll_began: i64) {
        self.core.drained(cluster, poll_began);
    }

    #[napi(catch_unwind)]
    pub fn take(&mut self) -> Option<Job> {
        self.core.take(self.now()).map(|job| Job {
            id: job.id as i64,
            kind: format!("{:?}", job.kind),
            attempt: job.attempt,
            late: job.late,
        })
    }

    #[napi(catch_unwind)]
    pub fn complete(&mut self, id: i64, done: bool) -> Result<bool> {
        let outcome = if done { Outcome::Done } else { Outcome::Failed };
        self.core
            .complete(id as u64, outcome, self.now())
            .map_err(bad_argument)
    }

    #[napi(catch_unwind)]
    pub fn next_action(&mut self) -> Option<Action> {
        self.core.next_action(self.now()).map(|action| Action {
            kind: format!("{:?}", action.kind),
            source: Source {
                cluster: action.source.cluster,
                topic: action.source.topic,
                partition: action.source.partition,
            },
            offset: action.offset,
            id: action.id as i64,
            code: action.code,
            text: action.text,
            key: action.key.map(Buffer::from),
        })
    }

    #[napi(catch_unwind)]
    pub fn deadline(&self) -> i64 {
        self.core.deadline()
    }

    #[napi(catch_unwind)]
    pub fn committed(&mut self, id: i64, result: String) {
        let result = match result.as_str() {
            "Stored" => CommitResult::Stored,
            "MetadataTooLarge" => CommitResult::MetadataTooLarge,
            _ => CommitResult::Failed,
        };
        self.core.committed(id as u64, result, self.now());
    }

    #[napi(catch_unwind)]
    pub fn bounds(&mut self, source: Source, log_start: i64, log_end: i64) {
        self.core
            .bounds(source.into(), log_start, log_end, self.now());
    }

    #[napi(catch_unwind)]
    pub fn cluster_down(&mut self, cluster: u32) {
        self.core.cluster_down(cluster, self.now());
    }

    #[napi(catch_unwind)]
    pub fn expect(&mut self, id: i64, next: i64) {
        self.core.expect(id as u64, next, self.now());
    }

    #[napi(catch_unwind)]
    pub fn shutdown(&mut self) {
        self.core.shutdown(self.now());
    }

    #[napi(catch_unwind)]
    pub fn stats(&self) -> String {
        self.core.stats(self.now()).to_json()
    }
}
