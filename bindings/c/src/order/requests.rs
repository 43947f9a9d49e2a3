//! The I/O that the scheduler asks for, and the answers to it.

use std::ffi::c_char;
use std::ptr;

use kpart::order::{Action, ActionKind, CommitResult, Scheduler};

use super::scheduler::{enter, kpart_scheduler, kpart_source, report};
use super::{c_string, fill, lock, unknown_constant};
use crate::arguments;
use crate::status::{KPART_OK, guard};

/// Outside the home cluster, assign `source` at `offset`. In any cluster, then set its epoch to `id`.
pub const KPART_ACTION_ASSIGN: i32 = 0;
/// Outside the home cluster, unassign `source`.
pub const KPART_ACTION_UNASSIGN: i32 = 1;
/// Seek `source` to `offset`, then set its cluster's epoch to `id`.
pub const KPART_ACTION_SEEK: i32 = 2;
/// Pause `source`.
pub const KPART_ACTION_PAUSE: i32 = 3;
/// Resume `source`.
pub const KPART_ACTION_RESUME: i32 = 4;
/// Commit `offset` with the metadata `text` for `source`, then call kpart_scheduler_committed with `id`.
pub const KPART_ACTION_COMMIT: i32 = 5;
/// Drop the payload `id`.
pub const KPART_ACTION_RELEASE: i32 = 6;
/// Assign `source` to the re-reader at `offset`, then set the re-reader's epoch to `id`.
pub const KPART_ACTION_REREAD: i32 = 7;
/// Remove `source` from the re-reader.
pub const KPART_ACTION_STOP_REREAD: i32 = 8;
/// Ask the broker for the first and end offsets of `source`, then call kpart_scheduler_bounds.
pub const KPART_ACTION_QUERY_BOUNDS: i32 = 9;
/// Ask the sink for the next sequence number of `key`, then call kpart_scheduler_expect with `id`.
pub const KPART_ACTION_LOOKUP: i32 = 10;
/// Tell the user: `code` is stable and `text` is a sentence.
pub const KPART_ACTION_NOTICE: i32 = 11;
/// As a notice, but the scheduler has begun to shut down.
pub const KPART_ACTION_FATAL: i32 = 12;
/// Close the clients. `id` is the number of handlers that still run.
pub const KPART_ACTION_STOPPED: i32 = 13;

/// The broker stored the commit.
pub const KPART_COMMIT_STORED: i32 = 0;
/// The commit failed.
pub const KPART_COMMIT_FAILED: i32 = 1;
/// The broker answered OFFSET_METADATA_TOO_LARGE.
pub const KPART_COMMIT_METADATA_TOO_LARGE: i32 = 2;

/// Something for the driver to do. Its pointers last until the next kpart_scheduler_actions.
#[repr(C)]
pub struct kpart_action {
    /// A KPART_ACTION_ constant, which says what the other fields mean.
    pub kind: i32,
    pub source: kpart_source,
    pub offset: i64,
    pub id: u64,
    /// Never NULL.
    pub code: *const c_char,
    /// Never NULL.
    pub text: *const c_char,
    /// NULL if there is no key.
    pub key: *const u8,
    pub key_len: usize,
}

/// Keeps a key or text alive in `kept`. The empty key still gets an address that C may use.
pub(super) fn keep(bytes: Option<Vec<u8>>, kept: &mut Vec<Vec<u8>>) -> (*const u8, usize) {
    match bytes {
        None => (ptr::null(), 0),
        Some(bytes) if bytes.is_empty() => (c"".as_ptr().cast(), 0),
        Some(bytes) => {
            let view = (bytes.as_ptr(), bytes.len());
            kept.push(bytes);
            view
        }
    }
}

fn keep_text(text: impl Into<String>, kept: &mut Vec<Vec<u8>>) -> *const c_char {
    let mut bytes = text.into().into_bytes();
    if !bytes.is_empty() {
        bytes = c_string(bytes).into_bytes_with_nul();
    }
    keep(Some(bytes), kept).0.cast()
}

fn convert(action: Action, kept: &mut Vec<Vec<u8>>) -> kpart_action {
    let (key, key_len) = keep(action.key, kept);
    kpart_action {
        kind: match action.kind {
            ActionKind::Assign => KPART_ACTION_ASSIGN,
            ActionKind::Unassign => KPART_ACTION_UNASSIGN,
            ActionKind::Seek => KPART_ACTION_SEEK,
            ActionKind::Pause => KPART_ACTION_PAUSE,
            ActionKind::Resume => KPART_ACTION_RESUME,
            ActionKind::Commit => KPART_ACTION_COMMIT,
            ActionKind::Release => KPART_ACTION_RELEASE,
            ActionKind::Reread => KPART_ACTION_REREAD,
            ActionKind::StopReread => KPART_ACTION_STOP_REREAD,
            ActionKind::QueryBounds => KPART_ACTION_QUERY_BOUNDS,
            ActionKind::Lookup => KPART_ACTION_LOOKUP,
            ActionKind::Notice => KPART_ACTION_NOTICE,
            ActionKind::Fatal => KPART_ACTION_FATAL,
            ActionKind::Stopped => KPART_ACTION_STOPPED,
        },
        source: kpart_source {
            cluster: action.source.cluster,
            topic: action.source.topic,
            partition: action.source.partition,
        },
        offset: action.offset,
        id: action.id,
        code: keep_text(action.code, kept),
        text: keep_text(action.text, kept),
        key,
        key_len,
    }
}

/// Runs the timers, writes up to `capacity` actions and returns how many. Perform them in order, and call again
/// until it returns 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_actions(
    scheduler: *mut kpart_scheduler,
    now: i64,
    actions: *mut kpart_action,
    capacity: usize,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let state = &mut *lock(scheduler, "scheduler")?;
        let actions = arguments::output(actions, capacity, "actions")?;
        state.action_bytes.clear();
        Ok(fill(actions, || {
            let action = state.scheduler.next_action(now)?;
            Some(convert(action, &mut state.action_bytes))
        }))
    })
}

/// The latest time for the next kpart_scheduler_actions. Use it to bound a poll's timeout.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_deadline(scheduler: *const kpart_scheduler) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, |scheduler| Ok(scheduler.deadline().max(0))) }
}

/// The answer to KPART_ACTION_COMMIT: a KPART_COMMIT_ constant.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_committed(
    scheduler: *mut kpart_scheduler,
    id: u64,
    result: i32,
    now: i64,
) -> i32 {
    let committed = |scheduler: &mut Scheduler| {
        let result = match result {
            KPART_COMMIT_STORED => CommitResult::Stored,
            KPART_COMMIT_FAILED => CommitResult::Failed,
            KPART_COMMIT_METADATA_TOO_LARGE => CommitResult::MetadataTooLarge,
            _ => return Err(unknown_constant(result, "KPART_COMMIT_")),
        };
        scheduler.committed(id, result, now);
        Ok(KPART_OK)
    };
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, committed) }
}

/// The answer to KPART_ACTION_QUERY_BOUNDS. It also marks the cluster as up.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_bounds(
    scheduler: *mut kpart_scheduler,
    source: kpart_source,
    log_start: i64,
    log_end: i64,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        report(scheduler, |scheduler| {
            scheduler.bounds(source.into(), log_start, log_end, now);
        })
    }
}

/// The answer to KPART_ACTION_LOOKUP: the key's next sequence number, or -1 if the sink has none.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_expect(
    scheduler: *mut kpart_scheduler,
    id: u64,
    next: i64,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.expect(id, next, now)) }
}
