//! What the scheduler asks of the driver.

use kpart::order::{self, ActionKind};
use pyo3::prelude::*;

/// Core's action, with its kind and topic by name.
#[pyclass(frozen, get_all, module = "kpart._native")]
pub struct Action {
    kind: &'static str,
    cluster: u32,
    topic: String,
    partition: i32,
    offset: i64,
    id: u64,
    code: &'static str,
    text: String,
    key: Option<Vec<u8>>,
}

impl Action {
    pub fn new(action: order::Action, topic: String) -> Self {
        let kind = match action.kind {
            ActionKind::Assign => "assign",
            ActionKind::Unassign => "unassign",
            ActionKind::Seek => "seek",
            ActionKind::Pause => "pause",
            ActionKind::Resume => "resume",
            ActionKind::Commit => "commit",
            ActionKind::Release => "release",
            ActionKind::Reread => "reread",
            ActionKind::StopReread => "stop_reread",
            ActionKind::QueryBounds => "query_bounds",
            ActionKind::Lookup => "lookup",
            ActionKind::Notice => "notice",
            ActionKind::Fatal => "fatal",
            ActionKind::Stopped => "stopped",
        };
        Self {
            kind,
            cluster: action.source.cluster,
            topic,
            partition: action.source.partition,
            offset: action.offset,
            id: action.id,
            code: action.code,
            text: action.text,
            key: action.key,
        }
    }
}
