//! What a scheduler says of itself.

use std::ffi::c_char;

use kpart::order::{Metric, Scheduler};

use super::scheduler::kpart_scheduler;
use super::{c_string, lock};
use crate::status::guard_pointer;

unsafe fn report(
    scheduler: *mut kpart_scheduler,
    write: impl FnOnce(&Scheduler) -> String,
) -> *const c_char {
    guard_pointer(|| {
        // SAFETY: the header's pointer rules.
        let mut state = unsafe { lock(scheduler, "scheduler") }?;
        state.report = c_string(write(&state.scheduler));
        Ok(state.report.as_ptr())
    })
}

/// Statistics as JSON. It lasts until the next statistics, health or metrics of `scheduler`. NULL after an error.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_stats(
    scheduler: *mut kpart_scheduler,
    now: i64,
) -> *const c_char {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |it| it.stats(now).to_json()) }
}

/// Health as lines of text: "healthy" or "unhealthy", the state, and then each problem. The text lasts as long
/// as that of kpart_scheduler_stats.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_health(
    scheduler: *mut kpart_scheduler,
    now: i64,
) -> *const c_char {
    let write = |scheduler: &Scheduler| {
        let health = scheduler.health(now);
        let verdict = if health.healthy {
            "healthy"
        } else {
            "unhealthy"
        };
        let problems = health.problems.iter().map(String::as_str);
        Vec::from_iter([verdict, health.state.code()].into_iter().chain(problems)).join("\n")
    };
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, write) }
}

/// Prometheus metrics, as JSON that lasts as long as that of kpart_scheduler_stats. docs/scheduler.md has its
/// fields.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_metrics(
    scheduler: *mut kpart_scheduler,
    now: i64,
) -> *const c_char {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |it| Metric::to_json(&it.metrics(now))) }
}
