//! Records into the scheduler, and jobs out of it.

use std::ffi::c_void;

use kpart::order::{self, JobKind, Record, Scheduler};

use super::scheduler::{count, enter, kpart_scheduler, kpart_source, report};
use super::{fill, key_in, unknown_constant};
use crate::arguments;
use crate::status::{Failure, KPART_OK, Outcome};

/// Call the handler.
pub const KPART_JOB_HANDLE: i32 = 0;
/// Call the dead-letter handler.
pub const KPART_JOB_DEAD_LETTER: i32 = 1;
/// Call the handler for late records.
pub const KPART_JOB_DIVERT: i32 = 2;

/// The record is finished.
pub const KPART_OUTCOME_DONE: i32 = 0;
/// The handler failed. The options decide when it is tried again.
pub const KPART_OUTCOME_FAILED: i32 = 1;
/// Try again after `retry_after_ms`.
pub const KPART_OUTCOME_RETRY_AFTER: i32 = 2;
/// Give the record to the dead-letter handler now.
pub const KPART_OUTCOME_DEAD_LETTER: i32 = 3;

/// What the scheduler needs to know of a record. The payload stays with the caller.
#[repr(C)]
pub struct kpart_record {
    pub source: kpart_source,
    /// -1 for the null key.
    pub key_len: i32,
    /// Where the key begins in the batch's `keys`.
    pub key_start: usize,
    /// The bytes that the caller keeps for the record.
    pub size: usize,
    pub offset: i64,
    /// The record's own.
    pub timestamp: i64,
    /// The sequence number or timestamp to order by, or -1. Only resequencing reads it.
    pub order: i64,
    /// The reader's epoch when it fetched the record.
    pub epoch: u64,
}

/// One call of a handler.
#[repr(C)]
pub struct kpart_job {
    /// The record's id.
    pub id: u64,
    /// A KPART_JOB_ constant.
    pub kind: i32,
    /// Counts from 1.
    pub attempt: u32,
    /// 1 if resequencing could not put the record in its place.
    pub late: u8,
}

/// A batch as C passes it.
struct Batch {
    records: *const kpart_record,
    count: usize,
    keys: *const c_void,
    keys_len: usize,
    ids: *mut u64,
}

impl Batch {
    unsafe fn feed(self, mut accept: impl FnMut(&Record<'_>) -> Option<u64>) -> Outcome<i32> {
        // SAFETY: the header's pointer rules.
        let (records, keys, ids) = unsafe {
            (
                arguments::input(self.records, self.count, "records")?,
                arguments::input(self.keys.cast(), self.keys_len, "keys")?,
                arguments::output(self.ids, self.count, "ids")?,
            )
        };
        let key = |index: usize| {
            let record = &records[index];
            key_in(keys, record.key_start, record.key_len, index)
        };
        // All are checked first: after a refusal the caller would not keep the payloads of a part.
        (0..records.len()).try_for_each(|index| key(index).map(drop))?;
        for (index, (record, id)) in records.iter().zip(ids).enumerate() {
            let record = Record {
                source: record.source.into(),
                offset: record.offset,
                key: key(index)?,
                size: record.size,
                timestamp: record.timestamp,
                order: record.order,
                epoch: record.epoch,
            };
            *id = accept(&record).unwrap_or(0);
        }
        Ok(KPART_OK)
    }
}

/// The most records to ask a cluster for in the next poll. At 0, do not poll it.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_room(
    scheduler: *const kpart_scheduler,
    cluster: u32,
) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { count(scheduler, |s| s.room(cluster)) }
}

/// Reports polled records. `ids[i]` becomes the id to keep record i's payload under, or 0 to drop it. A batch
/// with a bad record is refused whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_push(
    scheduler: *mut kpart_scheduler,
    records: *const kpart_record,
    count: usize,
    keys: *const c_void,
    keys_len: usize,
    now: i64,
    ids: *mut u64,
) -> i32 {
    let batch = Batch {
        records,
        count,
        keys,
        keys_len,
        ids,
    };
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, |s| batch.feed(|record| s.push(record, now))) }
}

/// The client has delivered everything before `offset`. `at_end` is 1 for an end-of-partition event.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_position(
    scheduler: *mut kpart_scheduler,
    source: kpart_source,
    offset: i64,
    at_end: u8,
    epoch: u64,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        report(scheduler, |scheduler| {
            scheduler.position(source.into(), offset, at_end != 0, epoch, now);
        })
    }
}

/// A poll returned less than was asked for. Only this lets a quiet source count as idle.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_drained(
    scheduler: *mut kpart_scheduler,
    cluster: u32,
    poll_began: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { report(scheduler, |s| s.drained(cluster, poll_began)) }
}

/// As kpart_scheduler_room, for the re-reader of parked keys.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_reread_room(scheduler: *const kpart_scheduler) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { count(scheduler, Scheduler::reread_room) }
}

/// As kpart_scheduler_push, for the re-reader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_refill(
    scheduler: *mut kpart_scheduler,
    records: *const kpart_record,
    count: usize,
    keys: *const c_void,
    keys_len: usize,
    now: i64,
    ids: *mut u64,
) -> i32 {
    let batch = Batch {
        records,
        count,
        keys,
        keys_len,
        ids,
    };
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, |s| batch.feed(|record| s.refill(record, now))) }
}

/// As kpart_scheduler_position, for the re-reader.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_refill_position(
    scheduler: *mut kpart_scheduler,
    source: kpart_source,
    offset: i64,
    epoch: u64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        report(scheduler, |scheduler| {
            scheduler.refill_position(source.into(), offset, epoch);
        })
    }
}

/// How many jobs kpart_scheduler_take would give.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_ready(scheduler: *const kpart_scheduler) -> i64 {
    // SAFETY: the header's pointer rules.
    unsafe { count(scheduler, Scheduler::ready) }
}

/// Writes up to `capacity` jobs, and returns how many. At most "workers" jobs are out at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_take(
    scheduler: *mut kpart_scheduler,
    now: i64,
    jobs: *mut kpart_job,
    capacity: usize,
) -> i32 {
    let convert = |job: order::Job| kpart_job {
        id: job.id,
        kind: match job.kind {
            JobKind::Handle => KPART_JOB_HANDLE,
            JobKind::DeadLetter => KPART_JOB_DEAD_LETTER,
            JobKind::Divert => KPART_JOB_DIVERT,
        },
        attempt: job.attempt,
        late: job.late.into(),
    };
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let jobs = arguments::output(jobs, capacity, "jobs")?;
            Ok(fill(jobs, || scheduler.take(now).map(convert)))
        })
    }
}

/// Reports a job's KPART_OUTCOME_, exactly once. Returns 1 to drop the payload and 0 to keep it. An id that is
/// not running is refused.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_complete(
    scheduler: *mut kpart_scheduler,
    id: u64,
    outcome: i32,
    retry_after_ms: i64,
    now: i64,
) -> i32 {
    let complete = |scheduler: &mut Scheduler| {
        let outcome = match outcome {
            KPART_OUTCOME_DONE => order::Outcome::Done,
            KPART_OUTCOME_FAILED => order::Outcome::Failed,
            // Refusing a delay that is out of range would leave the job running for good.
            KPART_OUTCOME_RETRY_AFTER => {
                order::Outcome::RetryAfter(retry_after_ms.clamp(0, u32::MAX.into()) as u32)
            }
            KPART_OUTCOME_DEAD_LETTER => order::Outcome::DeadLetter,
            _ => return Err(unknown_constant(outcome, "KPART_OUTCOME_")),
        };
        let released = scheduler.complete(id, outcome, now);
        Ok(released.map_err(Failure::argument)?.into())
    };
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, complete) }
}
