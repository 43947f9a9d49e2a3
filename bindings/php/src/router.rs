//! Core's router, with a clock. `Kpart\RdKafka\Topic` drives it.

use std::time::Instant;

use ext_php_rs::flags::ClassFlags;
use ext_php_rs::prelude::*;
use kpart::produce::{self, Record};

use crate::arguments::Key;
use crate::error::refused;
use crate::scheme_choice::SchemeChoice;

pub fn register(module: ModuleBuilder) -> ModuleBuilder {
    module.class::<Router>()
}

#[php_class]
#[php(name = "Kpart\\Internal\\Router", flags = ClassFlags::Final)]
pub struct Router {
    core: produce::Router,
    started: Instant,
}

impl Router {
    fn now(&self) -> i64 {
        self.started.elapsed().as_millis() as i64
    }
}

fn record<'a>(topic: &'a str, key: Key<'a>, partition: i32) -> PhpResult<Record<'a>> {
    let key = key.get()?;
    Ok(Record {
        topic,
        key,
        partition,
    })
}

#[php_impl]
impl Router {
    pub fn __construct(scheme: SchemeChoice, options: &str) -> PhpResult<Self> {
        Ok(Self {
            core: produce::Router::from_json(scheme.get()?, options).map_err(refused)?,
            started: Instant::now(),
        })
    }

    pub fn route(&mut self, topic: &str, key: Key, partition: i32) -> PhpResult<Option<i32>> {
        Ok(self.core.route(record(topic, key, partition)?, self.now()))
    }

    /// The caller waits with its one record, which therefore needs no ticket and takes no room.
    pub fn admit(&mut self, topic: &str, key: Key, partition: i32) -> PhpResult<String> {
        Ok(self
            .core
            .admit_json(record(topic, key, partition)?, 0, 0, self.now()))
    }

    pub fn refused(&mut self, topic: &str, key: Key, partition: i32, code: i32) -> PhpResult<bool> {
        Ok(self.core.refused(record(topic, key, partition)?, code))
    }

    pub fn call(&mut self, call: &str) -> PhpResult<String> {
        self.core.call_json(call, self.now()).map_err(refused)
    }
}
