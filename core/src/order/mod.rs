//! Consuming in parallel without losing each key's order. `docs/scheduler.md` explains the design.
//!
//! Of several clusters, the *home* cluster is the first: its group assigns the partitions, and its
//! commits hold the checkpoints. The *sink* is whatever the user's handler writes to. A *stamp* is
//! a record's timestamp.

mod checkpoint;
mod cluster;
mod context;
mod error;
mod metrics;
mod moves;
mod notice;
mod options;
mod partition;
mod protocol;
mod resequencer;
mod scheduler;
mod settings;
mod stats;
mod work;

pub use error::{Error, ErrorKind};
pub use metrics::{Metric, MetricKind, Sample};
pub use notice::{Notice, NoticeKind};
pub use options::{HeaderFormat, Options};
pub use protocol::{
    Client, ClientError, Completed, Edge, Event, Hook, Job, JobKind, JobRecord, Outcome,
    PartitionOffset, Poll, Record, Request, Role, value_digest,
};
pub use resequencer::{Arrival, Output, OutputKind, Resequencer};
pub use scheduler::{Intake, Scheduler};
pub use settings::Config;
pub use stats::{
    Disorder, Health, KeyStats, MoveState, MoveStats, OrderStats, PartitionStats, State, Stats,
};

/// An offset, time or sequence number that is not known.
const UNKNOWN: i64 = -1;

/// The later of two times, kept low enough that adding durations cannot overflow.
fn later(current: i64, reported: i64) -> i64 {
    current.max(reported.min(1 << 60))
}

/// A record's size, kept low enough that sums cannot overflow.
fn bounded_size(size: usize) -> u64 {
    (size as u64).min(u32::MAX.into())
}

/// Declares an enum whose variants have stable names, which are the same in every language.
macro_rules! coded {
    ($(#[$doc:meta])* $name:ident { $($(#[$about:meta])* $variant:ident = $code:literal,)* }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
        #[non_exhaustive]
        pub enum $name { $($(#[$about])* #[serde(rename = $code)] $variant),* }

        impl $name {
            /// The stable name.
            pub fn code(self) -> &'static str {
                match self { $(Self::$variant => $code),* }
            }
        }
    };
}
use coded;
