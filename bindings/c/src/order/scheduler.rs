//! The scheduler's life, its assignment and its figures.

use std::collections::HashMap;
use std::ffi::{CString, c_char, c_void};
use std::sync::Mutex;

use kpart::order::{Scheduler, Source};

use super::options::{self, kpart_options};
use super::{c_string, lock, refused};
use crate::arguments;
use crate::status::{Failure, KPART_OK, Outcome, guard, guard_pointer};

/// A partition of a topic in a cluster. Cluster 0 is the home cluster.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kpart_source {
    pub cluster: u32,
    /// A number from kpart_scheduler_topic.
    pub topic: u32,
    pub partition: i32,
}

impl From<kpart_source> for Source {
    fn from(source: kpart_source) -> Self {
        Self {
            cluster: source.cluster,
            topic: source.topic,
            partition: source.partition,
        }
    }
}

/// The state machine of an ordered consumer. docs/scheduler.md says when to make each call. `now` is Unix
/// time in milliseconds, and an unknown offset or value is -1. Threads may share one.
pub struct kpart_scheduler(Mutex<State>);

pub(super) struct State {
    pub(super) scheduler: Scheduler,
    // What the caller's pointers lead to.
    pub(super) action_bytes: Vec<Vec<u8>>,
    topic_names: HashMap<u32, CString>,
    stats: CString,
}

impl AsRef<Mutex<State>> for kpart_scheduler {
    fn as_ref(&self) -> &Mutex<State> {
        &self.0
    }
}

/// Runs an entry under the panic guard and the scheduler's lock.
#[inline]
pub(super) unsafe fn enter<T: From<i32>>(
    scheduler: *const kpart_scheduler,
    body: impl FnOnce(&mut Scheduler) -> Outcome<T>,
) -> T {
    // SAFETY: the header's pointer rules.
    guard(|| body(&mut unsafe { lock(scheduler, "scheduler") }?.scheduler))
}

/// The same for a report that cannot be refused.
#[inline]
pub(super) unsafe fn report(
    scheduler: *const kpart_scheduler,
    body: impl FnOnce(&mut Scheduler),
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            body(scheduler);
            Ok(KPART_OK)
        })
    }
}

/// The same for a count.
#[inline]
pub(super) unsafe fn count(
    scheduler: *const kpart_scheduler,
    read: impl FnOnce(&Scheduler) -> usize,
) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, |s| Ok(read(s).try_into().unwrap_or(i64::MAX))) }
}

fn unknown_topic(topic: u32) -> Failure {
    Failure::argument(format_args!(
        "{topic} is not a topic: get one from kpart_scheduler_topic"
    ))
}

/// Stores a new scheduler in `*out`. Options that contradict each other are refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_new(
    options: *const kpart_options,
    out: *mut *mut kpart_scheduler,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        arguments::create(out, || {
            Ok(kpart_scheduler(Mutex::new(State {
                scheduler: Scheduler::new(options::copy(options)?).map_err(refused)?,
                action_bytes: Vec::new(),
                topic_names: HashMap::new(),
                stats: CString::default(),
            })))
        })
    })
}

/// Frees a scheduler, once no thread uses it. NULL is allowed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_free(scheduler: *mut kpart_scheduler) {
    // SAFETY: the pointer is NULL or came from `kpart_scheduler_new`.
    guard(|| unsafe { arguments::destroy(scheduler) });
}

/// A topic's number. The same name always gives the same number.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_topic(
    scheduler: *mut kpart_scheduler,
    name: *const c_char,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            Ok(scheduler.topic(&arguments::text(name, "name")?) as i32)
        })
    }
}

/// A number's topic, which lasts as long as the scheduler. NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_topic_name(
    scheduler: *mut kpart_scheduler,
    topic: u32,
) -> *const c_char {
    guard_pointer(|| {
        // SAFETY: the header's pointer rules.
        let state = &mut *unsafe { lock(scheduler, "scheduler") }?;
        let name = state.scheduler.topic_name(topic);
        let name = name.ok_or_else(|| unknown_topic(topic))?;
        let copy = state.topic_names.entry(topic);
        Ok(copy.or_insert_with(|| c_string(name)).as_ptr())
    })
}

/// The home group assigned a partition, with this committed offset and metadata. `log_ends` has an entry for
/// each cluster; without the home cluster's, the metadata is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_assign(
    scheduler: *mut kpart_scheduler,
    topic: u32,
    partition: i32,
    committed: i64,
    metadata: *const c_void,
    metadata_len: usize,
    log_ends: *const i64,
    clusters: usize,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            if scheduler.topic_name(topic).is_none() {
                return Err(unknown_topic(topic));
            }
            let metadata = arguments::input(metadata.cast(), metadata_len, "metadata")?;
            let log_ends = arguments::input(log_ends, clusters, "log_ends")?;
            scheduler.assign(topic, partition, committed, metadata, log_ends, now);
            Ok(KPART_OK)
        })
    }
}

/// The group takes a partition back. Serve actions until kpart_scheduler_revoking gives 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_revoke(
    scheduler: *mut kpart_scheduler,
    topic: u32,
    partition: i32,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.revoke(topic, partition, now)) }
}

/// How many revoked partitions still wait for a handler or for their last commit.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_revoking(scheduler: *const kpart_scheduler) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { count(scheduler, Scheduler::revoking) }
}

/// A partition is gone already. Nothing is committed for it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_lose(
    scheduler: *mut kpart_scheduler,
    topic: u32,
    partition: i32,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.lose(topic, partition)) }
}

/// The client lost all of a cluster's brokers, or KPART_ACTION_QUERY_BOUNDS failed.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_cluster_down(
    scheduler: *mut kpart_scheduler,
    cluster: u32,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.cluster_down(cluster, now)) }
}

/// Begins to stop. Serve actions until KPART_ACTION_STOPPED.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_shutdown(
    scheduler: *mut kpart_scheduler,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.shutdown(now)) }
}

/// Statistics as JSON, which lasts until the next such call on `scheduler`. NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_stats(
    scheduler: *mut kpart_scheduler,
    now: i64,
) -> *const c_char {
    guard_pointer(|| {
        // SAFETY: the header's pointer rules.
        let mut state = unsafe { lock(scheduler, "scheduler") }?;
        state.stats = c_string(state.scheduler.stats(now).to_json());
        Ok(state.stats.as_ptr())
    })
}
