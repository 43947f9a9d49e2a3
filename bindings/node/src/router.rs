//! Core's router, with a clock. `lib/routing.ts` drives it.

use std::time::Instant;

use kpart::produce::{self, Record};
use napi_derive::napi;

use crate::error::{Result, bad_argument, thrown};
use crate::placement::rule_of;
use crate::value::Value;

#[napi]
pub struct Router {
    core: produce::Router,
    started: Instant,
}

impl Router {
    fn now(&self) -> i64 {
        self.started.elapsed().as_millis() as i64
    }
}

#[inline]
fn with_record<T>(
    topic: Value,
    key: Value,
    partition: i32,
    then: impl FnOnce(Record<'_>) -> T,
) -> Result<T> {
    topic.with_bytes(|topic| {
        let topic = str::from_utf8(topic).map_err(bad_argument)?;
        key.with_key(|key| {
            then(Record {
                topic,
                key,
                partition,
            })
        })
    })?
}

#[napi]
impl Router {
    #[napi(constructor, catch_unwind)]
    pub fn new(rule: i32, options: String) -> Result<Self> {
        Ok(Self {
            core: produce::Router::from_json(rule_of(rule)?, &options).map_err(thrown)?,
            started: Instant::now(),
        })
    }

    #[napi(catch_unwind)]
    pub fn route(&mut self, topic: Value, key: Value, partition: i32) -> Result<Option<i32>> {
        let now = self.now();
        with_record(topic, key, partition, |it| self.core.route(it, now))
    }

    #[napi(catch_unwind)]
    pub fn admit(
        &mut self,
        topic: Value,
        key: Value,
        partition: i32,
        ticket: i64,
        size: u32,
    ) -> Result<String> {
        let now = self.now();
        with_record(topic, key, partition, |it| {
            self.core.admit_json(it, ticket as u64, size.into(), now)
        })
    }

    #[napi(catch_unwind)]
    pub fn refused(&mut self, topic: Value, key: Value, partition: i32, code: i32) -> Result<bool> {
        with_record(topic, key, partition, |it| self.core.refused(it, code))
    }

    #[napi(catch_unwind)]
    pub fn call(&mut self, call: String) -> Result<String> {
        self.core.call_json(&call, self.now()).map_err(thrown)
    }
}
