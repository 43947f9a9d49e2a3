//! The router's calls as JSON, so that a binding converts only those of the send path.

use serde::Deserialize;
use serde_json::json;

use super::{Answer, Record, Router};
use crate::{Error, Rule};

/// Each stands for the router's method of its name.
#[derive(Deserialize)]
#[serde(tag = "call", rename_all = "snake_case")]
enum Call {
    Setup,
    Next,
    Answer(Answer),
    Handed { code: i32 },
    Request { topic: String, ticket: u64 },
    Count { topic: String },
    Lease { topic: String },
    Purge,
}

fn parse<'a, T: Deserialize<'a>>(json: &'a str) -> Result<T, Error> {
    serde_json::from_str(json).map_err(|error| Error::InvalidOption(error.to_string()))
}

impl Router {
    pub fn from_json(rule: Rule, options: &str) -> Result<Self, Error> {
        Self::new(rule, &parse(options)?)
    }

    pub fn admit_json(&mut self, record: Record<'_>, ticket: u64, bytes: u64, now: i64) -> String {
        json!(self.admit(record, ticket, bytes, now)).to_string()
    }

    /// Takes `{"call": NAME}` with the method's arguments, and gives its result.
    pub fn call_json(&mut self, call: &str, now: i64) -> Result<String, Error> {
        let result = match parse(call)? {
            Call::Setup => json!(self.setup()),
            Call::Next => json!(self.next(now)),
            Call::Answer(answer) => json!(self.answer(answer, now)),
            Call::Handed { code } => json!(self.handed(code, now)),
            Call::Request { topic, ticket } => json!(self.request(&topic, ticket, now)),
            Call::Count { topic } => json!(self.count(&topic)),
            Call::Lease { topic } => json!(self.lease(&topic, now)),
            Call::Purge => json!(self.purge()),
        };
        Ok(result.to_string())
    }
}
