//! Records into the scheduler, and jobs out of it.

use std::ffi::{c_char, c_void};

use kpart::order::{self, JobKind, JobRecord, Record};

use super::scheduler::{enter, kpart_client, kpart_scheduler};
use super::{fill, key_in, unknown_constant};
use crate::arguments;
use crate::status::{Failure, KPART_OK};

/// Call the handler.
pub const KPART_JOB_HANDLE: i32 = 0;
/// Call the dead-letter handler.
pub const KPART_JOB_DEAD_LETTER: i32 = 1;
/// Call the handler for late records.
pub const KPART_JOB_DIVERT: i32 = 2;
/// Ask the sink for the next sequence number of the record's key.
pub const KPART_JOB_LOOKUP: i32 = 3;

/// The job's records are finished.
pub const KPART_OUTCOME_DONE: i32 = 0;
/// The call failed because of `cause`. The options decide when it is tried again.
pub const KPART_OUTCOME_FAILED: i32 = 1;
/// Try again after `number` milliseconds.
pub const KPART_OUTCOME_RETRY_AFTER: i32 = 2;
/// Give the record to the dead-letter handler now, because of `cause`.
pub const KPART_OUTCOME_DEAD_LETTER: i32 = 3;
/// A lookup's answer: `number` is next, or is -1 if the sink has none.
pub const KPART_OUTCOME_NEXT: i32 = 4;

/// The payloads of the job's records can be dropped.
pub const KPART_COMPLETED_RELEASE: i32 = 1;
/// A "handler_failed" notice will report this failure. Notices come in the order of the failures.
pub const KPART_COMPLETED_TOLD: i32 = 2;

/// What the scheduler needs to know of a record. The payload stays with the caller.
#[repr(C)]
pub struct kpart_record {
    /// -1 if the client does not say.
    pub leader_epoch: i32,
    /// -1 for the null key.
    pub key_len: i32,
    /// Where the key begins in the batch's `keys`.
    pub key_start: usize,
    /// The length of the key from "key_header" or the user's key function, or -1. Without either, it is not
    /// read.
    pub ordering_key_len: i32,
    pub ordering_key_start: usize,
    /// The bytes of its key, value and headers.
    pub size: usize,
    pub offset: i64,
    /// The record's own timestamp.
    pub timestamp: i64,
    /// The sequence number or timestamp to order by, or -1. Only resequencing reads it.
    pub order: i64,
    /// Any good hash of its value. Only ordering by sequence reads it, and `is_tombstone`.
    pub digest: u64,
    pub is_tombstone: u8,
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
    /// How many records kpart_scheduler_batch gives. At 0, the job has only the record `id`.
    pub batch_count: u32,
}

/// One record of a batch. The fields are as in a job.
#[repr(C)]
pub struct kpart_job_record {
    pub id: u64,
    pub attempt: u32,
    pub late: u8,
}

/// Reports records that `client` has polled from one partition. `ids[i]` becomes the id to keep record i's
/// payload under, or 0 to drop it. A batch with a bad record is refused whole.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_push(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    topic: *const c_char,
    partition: i32,
    records: *const kpart_record,
    count: usize,
    keys: *const c_void,
    keys_len: usize,
    now: i64,
    ids: *mut u64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let records = arguments::input(records, count, "records")?;
            let keys = arguments::input(keys.cast(), keys_len, "keys")?;
            let ids = arguments::output(ids, count, "ids")?;
            let both_keys = |index: usize| {
                let record = &records[index];
                let ordering = key_in(
                    keys,
                    record.ordering_key_start,
                    record.ordering_key_len,
                    index,
                )?;
                Ok::<_, Failure>((
                    key_in(keys, record.key_start, record.key_len, index)?,
                    ordering,
                ))
            };
            // Check every record first, since after an error the caller keeps none of the payloads.
            (0..records.len()).try_for_each(|index| both_keys(index).map(drop))?;
            let topic = arguments::text(topic, "topic")?;
            let mut intake = scheduler.intake(client.read()?, &topic, partition, now);
            for (index, (record, id)) in records.iter().zip(ids).enumerate() {
                let (key, ordering_key) = both_keys(index)?;
                let record = Record {
                    offset: record.offset,
                    key,
                    ordering_key,
                    size: record.size,
                    timestamp: record.timestamp,
                    leader_epoch: record.leader_epoch,
                    order: record.order,
                    digest: (record.is_tombstone == 0).then_some(record.digest),
                };
                *id = intake.push(&record).unwrap_or(0);
            }
            Ok(KPART_OK)
        })
    }
}

/// 1 if kpart_scheduler_take would give a job, or else 0.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_has_job(scheduler: *const kpart_scheduler) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe { enter(scheduler, |scheduler| Ok(scheduler.has_job().into())) }
}

/// Writes up to `capacity` jobs, and returns how many. At most "workers" jobs hold a worker at once.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_take(
    scheduler: *mut kpart_scheduler,
    now: i64,
    jobs: *mut kpart_job,
    capacity: usize,
) -> i32 {
    let convert = |job: order::Job, batch_count: usize| kpart_job {
        id: job.id,
        kind: match job.kind {
            JobKind::Handle => KPART_JOB_HANDLE,
            JobKind::DeadLetter => KPART_JOB_DEAD_LETTER,
            JobKind::Divert => KPART_JOB_DIVERT,
            JobKind::Lookup => KPART_JOB_LOOKUP,
        },
        attempt: job.attempt,
        late: job.late.into(),
        batch_count: batch_count as u32,
    };
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let jobs = arguments::output(jobs, capacity, "jobs")?;
            Ok(fill(jobs, || {
                let job = scheduler.take(now)?;
                Some(convert(job, scheduler.batch(job.id).len()))
            }))
        })
    }
}

/// Writes up to `capacity` of a running job's records, in order, and returns how many.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_batch(
    scheduler: *const kpart_scheduler,
    id: u64,
    records: *mut kpart_job_record,
    capacity: usize,
) -> i32 {
    let convert = |JobRecord { id, attempt, late }| kpart_job_record {
        id,
        attempt,
        late: late.into(),
    };
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let mut all = scheduler.batch(id).iter().copied().map(convert);
            Ok(fill(
                arguments::output(records, capacity, "records")?,
                || all.next(),
            ))
        })
    }
}

/// A running job has returned a future, so its worker is free. Complete it when the future has ended.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_detach(scheduler: *mut kpart_scheduler, id: u64) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            scheduler.detach(id).map_err(Failure::argument)?;
            Ok(KPART_OK)
        })
    }
}

/// Reports a job's KPART_OUTCOME_, exactly once. Returns the sum of its KPART_COMPLETED_ flags. An id that is
/// not running is refused. `cause` may be NULL.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_complete(
    scheduler: *mut kpart_scheduler,
    id: u64,
    outcome: i32,
    number: i64,
    cause: *const c_char,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let cause = &*arguments::optional_text(cause).unwrap_or_default();
            let outcome = match outcome {
                KPART_OUTCOME_DONE => order::Outcome::Done,
                KPART_OUTCOME_FAILED => order::Outcome::Failed(cause),
                // Refusing a delay that is out of range would leave the job running for good.
                KPART_OUTCOME_RETRY_AFTER => {
                    order::Outcome::RetryAfter(number.clamp(0, u32::MAX.into()) as u32)
                }
                KPART_OUTCOME_DEAD_LETTER => order::Outcome::DeadLetter(cause),
                KPART_OUTCOME_NEXT => order::Outcome::Next(number),
                _ => return Err(unknown_constant(outcome, "KPART_OUTCOME_")),
            };
            let completed = scheduler
                .complete(id, outcome, now)
                .map_err(Failure::argument)?;
            Ok(i32::from(completed.release) * KPART_COMPLETED_RELEASE
                + i32::from(completed.told) * KPART_COMPLETED_TOLD)
        })
    }
}
