//! What happened to a client.

use std::ffi::c_char;

use kpart::order::{ClientError, Event, PartitionOffset};

use super::scheduler::{enter, kpart_client, kpart_scheduler};
use super::unknown_constant;
use crate::arguments;
use crate::status::{Failure, KPART_OK, Outcome};

/// The group gave this member `partitions`.
pub const KPART_EVENT_ASSIGNED: i32 = 0;
/// The group wants `partitions` back. Keep it waiting, and serve requests, until KPART_REQUEST_LET_GO.
pub const KPART_EVENT_REVOKED: i32 = 1;
/// `partitions` may have another owner already.
pub const KPART_EVENT_LOST: i32 = 2;
/// `partitions` answer the request `id`. `error` stands for every partition that is not listed.
pub const KPART_EVENT_ANSWERED: i32 = 3;
/// `leaders` and `topic_id`, or else `error`, answer the KPART_REQUEST_DESCRIBE `id`.
pub const KPART_EVENT_DESCRIBED: i32 = 4;
/// A reader has delivered everything before the offset of `partitions[0]`. With `at_end`, the log ends there.
pub const KPART_EVENT_REACHED: i32 = 5;
/// The client reported `error`, about `partitions[0]` if it says which.
pub const KPART_EVENT_ERROR: i32 = 6;
/// The user's function failed to give the number or stamp of the record at `partitions[0]`, because of `cause`.
pub const KPART_EVENT_ORDER_UNREADABLE: i32 = 7;
/// The client cannot be made, or refused a request that has no answer, because of `cause`.
pub const KPART_EVENT_CLIENT_FAILED: i32 = 8;
/// A function of the user's failed for good, because of `cause`.
pub const KPART_EVENT_CALLBACK_FAILED: i32 = 9;
/// The user asks to stop.
pub const KPART_EVENT_STOP: i32 = 10;
/// The user asks to start no more jobs of `partitions` or, if that is NULL, of any partition.
pub const KPART_EVENT_PAUSE: i32 = 11;
/// The user takes that back.
pub const KPART_EVENT_RESUME: i32 = 12;

/// An error as a client reported it.
#[repr(C)]
#[derive(Clone, Copy)]
pub struct kpart_client_error {
    /// Kafka's or librdkafka's code, or 0 for no error.
    pub code: i32,
    /// It may be NULL.
    pub text: *const c_char,
}

/// A partition, with whichever of the other fields its event or request mentions.
#[repr(C)]
pub struct kpart_partition_offset {
    pub topic: *const c_char,
    pub partition: i32,
    pub leader_epoch: i32,
    pub offset: i64,
    /// In an event it may be NULL.
    pub metadata: *const c_char,
    pub error: kpart_client_error,
}

/// Something that happened. Fields that its kind does not mention may be zero.
#[repr(C)]
pub struct kpart_event {
    /// A KPART_EVENT_ constant.
    pub kind: i32,
    pub at_end: u8,
    pub id: u64,
    pub partitions: *const kpart_partition_offset,
    pub partition_count: usize,
    pub error: kpart_client_error,
    /// Each partition's leader, or -1.
    pub leaders: *const i32,
    pub leader_count: usize,
    /// NULL if the client does not give it.
    pub topic_id: *const c_char,
    pub cause: *const c_char,
}

unsafe fn text_or_empty(pointer: *const c_char) -> String {
    // SAFETY: the header's pointer rules.
    unsafe { arguments::optional_text(pointer) }
        .unwrap_or_default()
        .into()
}

impl kpart_client_error {
    unsafe fn read(self) -> Option<ClientError> {
        // SAFETY: the header's pointer rules.
        let (code, text) = (self.code, unsafe { text_or_empty(self.text) });
        (code != 0).then_some(ClientError { code, text })
    }
}

impl kpart_event {
    unsafe fn read(&self) -> Outcome<Event> {
        // SAFETY: the header's pointer rules.
        unsafe {
            let mut partitions = Vec::new();
            for each in arguments::input(self.partitions, self.partition_count, "partitions")? {
                let topic = arguments::text(each.topic, "partitions[].topic")?;
                partitions.push(PartitionOffset {
                    metadata: text_or_empty(each.metadata),
                    error: each.error.read(),
                    ..PartitionOffset::new(&topic, each.partition, each.offset)
                });
            }
            let (id, error, cause) = (self.id, self.error.read(), text_or_empty(self.cause));
            let needs = |what| Failure::argument(format_args!("this kind of event needs {what}"));
            let unless_all = |named| (!self.partitions.is_null()).then_some(named);
            Ok(match self.kind {
                KPART_EVENT_ASSIGNED => Event::Assigned { partitions },
                KPART_EVENT_REVOKED => Event::Revoked { partitions },
                KPART_EVENT_LOST => Event::Lost { partitions },
                KPART_EVENT_ANSWERED => Event::Answered {
                    id,
                    partitions,
                    error,
                },
                KPART_EVENT_DESCRIBED => Event::Described {
                    id,
                    leaders: arguments::input(self.leaders, self.leader_count, "leaders")?.into(),
                    topic_id: arguments::optional_text(self.topic_id).map(String::from),
                    error,
                },
                KPART_EVENT_REACHED => {
                    let place = partitions.pop().ok_or_else(|| needs("a partition"))?;
                    Event::Reached {
                        topic: place.topic,
                        partition: place.partition,
                        offset: place.offset,
                        at_end: self.at_end != 0,
                    }
                }
                KPART_EVENT_ERROR => Event::Error {
                    error: error.ok_or_else(|| needs("an error"))?,
                    partition: partitions.pop(),
                },
                KPART_EVENT_ORDER_UNREADABLE => Event::OrderUnreadable {
                    record: partitions.pop().ok_or_else(|| needs("a partition"))?,
                    cause,
                },
                KPART_EVENT_CLIENT_FAILED => Event::ClientFailed { cause },
                KPART_EVENT_CALLBACK_FAILED => Event::CallbackFailed { cause },
                KPART_EVENT_STOP => Event::Stop,
                KPART_EVENT_PAUSE => Event::Pause {
                    partitions: unless_all(partitions),
                },
                KPART_EVENT_RESUME => Event::Resume {
                    partitions: unless_all(partitions),
                },
                kind => return Err(unknown_constant(kind, "KPART_EVENT_")),
            })
        }
    }
}

/// Reports what happened to `client`. What concerns a partition that is not assigned is ignored.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_handle(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    event: *const kpart_event,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            scheduler.handle(
                client.read()?,
                arguments::shared(event, "event")?.read()?,
                now,
            );
            Ok(KPART_OK)
        })
    }
}

/// The same for an event as JSON, which suits languages that reach C through a foreign interface.
#[unsafe(no_mangle)]
pub unsafe extern "C" fn kpart_scheduler_handle_json(
    scheduler: *mut kpart_scheduler,
    client: kpart_client,
    event: *const c_char,
    now: i64,
) -> i32 {
    // SAFETY: the header's pointer rules.
    unsafe {
        enter(scheduler, |scheduler| {
            let event = Event::from_json(&arguments::text(event, "event")?);
            scheduler.handle(client.read()?, event.map_err(Failure::argument)?, now);
            Ok(KPART_OK)
        })
    }
}
