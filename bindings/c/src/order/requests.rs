//! What the scheduler asks of a client.

use std::ffi::c_char;
use std::ptr;

use kpart::order::{Edge, Hook, Notice, PartitionOffset, Request};

use super::events::{kpart_client_error, kpart_partition_offset};
use super::scheduler::{kpart_client, kpart_scheduler, kpart_setting};
use super::{c_string, keep, lock};
use crate::arguments;
use crate::status::guard;

/// Make the client, in place of any earlier one, with `settings` over the user's.
pub const KPART_REQUEST_CONNECT: i32 = 0;
/// Join the group, for `topics`.
pub const KPART_REQUEST_SUBSCRIBE: i32 = 1;
/// Get the group's stored offset and metadata of `partitions`, within `timeout_ms`. Answer `id`.
pub const KPART_REQUEST_FETCH_COMMITS: i32 = 2;
/// Commit the offset, leader epoch and metadata of `partitions`. Answer `id`.
pub const KPART_REQUEST_COMMIT: i32 = 3;
/// The scheduler has finished with the revoked partitions, so the rebalance may go on.
pub const KPART_REQUEST_LET_GO: i32 = 4;
/// Stop reading `stop`, and drop what was fetched of them. Then read `partitions`, each from its offset.
pub const KPART_REQUEST_READ: i32 = 5;
/// Get the leaders and id of `topics[0]`, within `timeout_ms`. Answer `id`.
pub const KPART_REQUEST_DESCRIBE: i32 = 6;
/// Get the first offset of `partitions`, or with `at_end` their end, within `timeout_ms`. Answer `id`.
pub const KPART_REQUEST_LIST_OFFSETS: i32 = 7;
/// Drop the payloads of `records`.
pub const KPART_REQUEST_RELEASE: i32 = 8;
/// `partitions[0]` is given up. Cancel its running handlers, if that is possible.
pub const KPART_REQUEST_CANCEL: i32 = 9;
/// Tell the user `notice`.
pub const KPART_REQUEST_NOTIFY: i32 = 10;
/// Close the client. Nothing follows.
pub const KPART_REQUEST_CLOSE: i32 = 11;
/// End the run when the clients have closed, or after `timeout_ms`. It has failed if `error_code` is not NULL.
pub const KPART_REQUEST_STOPPED: i32 = 12;
/// Cancel the running job `id`, which has had its "handler_timeout_ms".
pub const KPART_REQUEST_TIME_OUT: i32 = 13;
/// Call the user's hook for `partitions`, which were assigned. Answer `id` when it has ended.
pub const KPART_REQUEST_HOOK_ASSIGNED: i32 = 14;
/// The same for `partitions` that were given up.
pub const KPART_REQUEST_HOOK_REVOKED: i32 = 15;
/// The same for `partitions` that may have another owner already.
pub const KPART_REQUEST_HOOK_LOST: i32 = 16;

/// Something that the operator should know. What does not apply is NULL or -1.
#[repr(C)]
pub struct kpart_notice {
    pub code: *const c_char,
    pub text: *const c_char,
    /// 1 if the notice is for information, and need not be logged as a warning.
    pub routine: u8,
    pub cluster: u32,
    pub topic: *const c_char,
    pub partition: i32,
    pub offset: i64,
    pub key: *const u8,
    pub key_len: usize,
}

/// Something for a client to do. Fields that its kind does not mention are zero.
#[repr(C)]
pub struct kpart_request {
    /// A KPART_REQUEST_ constant.
    pub kind: i32,
    pub timeout_ms: i32,
    pub id: u64,
    pub at_end: u8,
    /// A log's end is before any open transaction.
    pub committed_only: u8,
    pub partitions: *const kpart_partition_offset,
    pub partition_count: usize,
    pub stop: *const kpart_partition_offset,
    pub stop_count: usize,
    pub settings: *const kpart_setting,
    pub setting_count: usize,
    pub topics: *const *const c_char,
    pub topic_count: usize,
    pub records: *const u64,
    pub record_count: usize,
    pub notice: kpart_notice,
    pub error_code: *const c_char,
    pub error_text: *const c_char,
}

/// What the pointers of a client's last request lead to.
#[derive(Default)]
pub(super) struct Kept {
    bytes: Vec<Vec<u8>>,
    partitions: Vec<kpart_partition_offset>,
    stop: Vec<kpart_partition_offset>,
    settings: Vec<kpart_setting>,
    topics: Vec<*const c_char>,
    records: Vec<u64>,
}

impl Kept {
    fn text(&mut self, text: impl Into<Vec<u8>>) -> *const c_char {
        keep(Some(c_string(text).into_bytes_with_nul()), &mut self.bytes)
            .0
            .cast()
    }

    fn list(&mut self, partitions: Vec<PartitionOffset>) -> Vec<kpart_partition_offset> {
        let convert = |each: PartitionOffset| kpart_partition_offset {
            topic: self.text(each.topic),
            partition: each.partition,
            leader_epoch: each.leader_epoch,
            offset: each.offset,
            metadata: self.text(each.metadata),
            error: kpart_client_error {
                code: 0,
                text: ptr::null(),
            },
        };
        partitions.into_iter().map(convert).collect()
    }

    fn notice(&mut self, notice: Notice) -> kpart_notice {
        let (key, key_len) = keep(notice.key, &mut self.bytes);
        kpart_notice {
            code: self.text(notice.kind.code()),
            text: self.text(notice.text),
            routine: notice.routine.into(),
            cluster: notice.cluster,
            topic: notice.topic.map_or(ptr::null(), |topic| self.text(topic)),
            partition: notice.partition.unwrap_or(-1),
            offset: notice.offset.unwrap_or(-1),
            key,
            key_len,
        }
    }

    fn request(&mut self, request: Request, cluster: u32) -> kpart_request {
        // SAFETY: it holds only numbers and pointers, for which zero is valid.
        let mut out: kpart_request = unsafe { std::mem::zeroed() };
        let (mut listed, mut named, mut timeout) = (Vec::new(), Vec::new(), 0);
        out.kind = match request {
            Request::Connect { settings } => {
                for (name, value) in settings {
                    let (name, value) = (self.text(name), self.text(value));
                    self.settings.push(kpart_setting {
                        cluster,
                        name,
                        value,
                    });
                }
                KPART_REQUEST_CONNECT
            }
            Request::Subscribe { topics } => {
                named = topics;
                KPART_REQUEST_SUBSCRIBE
            }
            Request::FetchCommits {
                id,
                partitions,
                timeout_ms,
            } => {
                (out.id, listed, timeout) = (id, partitions, timeout_ms);
                KPART_REQUEST_FETCH_COMMITS
            }
            Request::Commit { id, partitions } => {
                (out.id, listed) = (id, partitions);
                KPART_REQUEST_COMMIT
            }
            Request::LetGo => KPART_REQUEST_LET_GO,
            Request::Read { stop, start } => {
                (self.stop, listed) = (self.list(stop), start);
                KPART_REQUEST_READ
            }
            Request::Describe {
                id,
                topic,
                timeout_ms,
            } => {
                (out.id, named, timeout) = (id, vec![topic], timeout_ms);
                KPART_REQUEST_DESCRIBE
            }
            Request::ListOffsets {
                id,
                edge,
                committed_only,
                partitions,
                timeout_ms,
            } => {
                (out.id, listed, timeout) = (id, partitions, timeout_ms);
                (out.at_end, out.committed_only) =
                    ((edge == Edge::End).into(), committed_only.into());
                KPART_REQUEST_LIST_OFFSETS
            }
            Request::Release { records } => {
                self.records = records;
                KPART_REQUEST_RELEASE
            }
            Request::Cancel { topic, partition } => {
                listed = vec![PartitionOffset::new(&topic, partition, -1)];
                KPART_REQUEST_CANCEL
            }
            Request::TimeOut { job } => {
                out.id = job;
                KPART_REQUEST_TIME_OUT
            }
            Request::CallHook {
                id,
                hook,
                partitions,
            } => {
                (out.id, listed) = (id, partitions);
                match hook {
                    Hook::Assigned => KPART_REQUEST_HOOK_ASSIGNED,
                    Hook::Revoked => KPART_REQUEST_HOOK_REVOKED,
                    Hook::Lost => KPART_REQUEST_HOOK_LOST,
                }
            }
            Request::Notify { notice } => {
                out.notice = self.notice(notice);
                KPART_REQUEST_NOTIFY
            }
            Request::Close => KPART_REQUEST_CLOSE,
            Request::Stopped { error, close_ms } => {
                if let Some(error) = error {
                    (out.error_code, out.error_text) =
                        (self.text(error.kind.code()), self.text(error.text));
                }
                timeout = close_ms;
                KPART_REQUEST_STOPPED
            }
        };
        out.timeout_ms = timeout as i32;
        self.partitions = self.list(listed);
        self.topics = named.into_iter().map(|topic| self.text(topic)).collect();
        (out.partitions, out.partition_count) = view(&self.partitions);
        (out.stop, out.stop_count) = view(&self.stop);
        (out.settings, out.setting_count) = view(&self.settings);
        (out.topics, out.topic_count) = view(&self.topics);
        (out.records, out.record_count) = view(&self.records);
        out
    }
}

fn view<T>(items: &[T]) -> (*const T, usize) {
    (
        items.first().map_or(ptr::null(), |_| items.as_ptr()),
        items.len(),
    )
}

unsafe fn next<T>(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    now: i64,
    out: *mut T,
    convert: impl FnOnce(&mut Kept, Request) -> T,
) -> i32 {
    // SAFETY: the header's pointer rules.
    guard(|| unsafe {
        let (client, out) = (client.read()?, arguments::output(out, 1, "out")?);
        let state = &mut *lock(scheduler, "scheduler")?;
        let Some(request) = state.scheduler.next_request(client, now) else {
            return Ok(0);
        };
        let kept = state.requests.entry(client).or_default();
        *kept = Kept::default();
        out[0] = convert(kept, request);
        Ok(1)
    })
}

/// Stores the next thing for `client` to do in `*out` and returns 1, or returns 0 if there is none. Its pointers
/// last until that client's next request.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_next_request(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    now: i64,
    out: *mut kpart_request,
) -> i32 {
    let convert = |kept: &mut Kept, request| kept.request(request, client.cluster);
    // SAFETY: the header's pointer rules.
    unsafe { next(scheduler, client, now, out, convert) }
}

/// The same, with the request as JSON.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_next_request_json(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    now: i64,
    out: *mut *const c_char,
) -> i32 {
    let convert = |kept: &mut Kept, request: Request| kept.text(request.to_json());
    // SAFETY: the header's pointer rules.
    unsafe { next(scheduler, client, now, out, convert) }
}
