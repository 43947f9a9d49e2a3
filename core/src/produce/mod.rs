//! The rules of the producer adapters for librdkafka's wrappers, which have no partitioner hook.
//!
//! A [`Router`] chooses each record's partition, and says when to ask for a partition count and
//! what to make of the answer. A record is *held* while it waits for that count. A binding only
//! calls its client. docs/producers.md has the rules.
//!
//! This serves the bindings and may change with them. Times are milliseconds on any steady clock.

mod count;
mod json;
mod protocol;
mod router;
mod settings;
mod topic;

pub use protocol::{Admission, Answer, Lease, Options, Record, Setup, Step, code};
pub use router::Router;
pub use settings::check_partitioner;
