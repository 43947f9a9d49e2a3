//! The records in memory: their queues, the room that they take, and the workers that they get.

mod budget;
mod failures;
mod jobs;
mod lookups;
mod outage;
mod queues;
mod ready;
mod turns;

pub(super) use self::budget::SLOT;
pub(super) use self::jobs::{Completion, Jobs};
pub(super) use self::lookups::Lookup;
pub(super) use self::queues::{Activity, Entry, Key, Queues};
