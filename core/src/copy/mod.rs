//! The rules of `kpart copy`: the order and place of each record, what a destination must allow,
//! the stored progress, the final check, and where a consumer group goes on.
//!
//! Records are pulled one partition at a time through a closure, so memory does not depend on the
//! size of the topic.

mod align;
mod carry;
mod check;
mod doubts;
mod limits;
mod merge;
mod outline;
mod progress;
mod survey;

pub use align::Side;
pub use carry::Carried;
pub use check::{Check, Checked, Log, Verdict};
pub use doubts::{Doubt, Doubts, Place};
pub use limits::{Limits, Settings, Unfit};
pub use merge::{Merge, Round};
pub use outline::{Content, Layout, Outline};
pub use progress::{Commit, Origin, Progress, Unreadable};
pub use survey::{Forecast, Survey};
