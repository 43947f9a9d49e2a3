//! Fetches partitions with no consumer group, through librdkafka's simple consumer, as `kcat -C` does.
//!
//! rdkafka's own `assign` needs a group id. Even unjoined, a group makes the client look for its
//! coordinator, which takes a permission and makes a new cluster create `__consumer_offsets`.
#![allow(unsafe_code)]

use std::collections::{BTreeSet, VecDeque};
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use kpart::audit::Header;
use kpart::copy::{Content, Layout, Outline};
use rdkafka::bindings as native;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::message::BorrowedMessage;

use super::admin::{FINE, bytes, text};

const TAKEN_AT_ONCE: usize = 128;

pub struct Fetcher<'a> {
    topic: NonNull<native::rd_kafka_topic_t>,
    queue: NonNull<native::rd_kafka_queue_t>,
    started: BTreeSet<i32>,
    consumer: PhantomData<&'a ()>,
}

impl<'a> Fetcher<'a> {
    /// `consumer` must have no group id: only then does it poll the main queue.
    pub fn new<C: ConsumerContext>(consumer: &'a BaseConsumer<C>, topic: &str) -> Result<Self> {
        let name = CString::new(topic)?;
        let client = consumer.client().native_ptr();
        // SAFETY: the client is alive, and copies the name. Null selects its default topic settings.
        let topic = unsafe { native::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut()) };
        let topic = NonNull::new(topic).context("librdkafka refused the topic's name")?;
        // SAFETY: the client is alive.
        let queue = unsafe { native::rd_kafka_queue_get_main(client) };
        Ok(Self {
            topic,
            queue: NonNull::new(queue).context("librdkafka has no main queue")?,
            started: BTreeSet::new(),
            consumer: PhantomData,
        })
    }

    /// The records arrive through the consumer's `poll`.
    pub fn start(&mut self, partition: i32, offset: i64) -> Result<()> {
        let (topic, queue) = (self.topic.as_ptr(), self.queue.as_ptr());
        // SAFETY: both handles are ours until drop, and their client outlives us.
        let status =
            unsafe { native::rd_kafka_consume_start_queue(topic, partition, offset, queue) };
        ensure!(status == 0, "cannot start to read partition {partition}");
        self.started.insert(partition);
        Ok(())
    }

    /// The records wait in a queue of their own, for `take`. A partition that is started goes on.
    pub(super) fn start_apart(&mut self, partition: i32, offset: i64) -> Result<()> {
        if !self.started.contains(&partition) {
            // SAFETY: the handle is ours until drop.
            let status =
                unsafe { native::rd_kafka_consume_start(self.topic.as_ptr(), partition, offset) };
            ensure!(status == 0, "cannot start to read partition {partition}");
            self.started.insert(partition);
        }
        Ok(())
    }

    /// Adds what has been fetched to `messages`, and waits only if that is nothing.
    pub(super) fn take(&self, partition: i32, wait: Duration, messages: &mut VecDeque<Message>) {
        let (topic, mut taken) = (self.topic.as_ptr(), [ptr::null_mut(); TAKEN_AT_ONCE]);
        // SAFETY: the handle is ours until drop, and there is room for as many as we ask for.
        let count = unsafe {
            native::rd_kafka_consume_batch(topic, partition, 0, taken.as_mut_ptr(), TAKEN_AT_ONCE)
        };
        if count <= 0 {
            // SAFETY: the handle is ours until drop.
            taken[0] =
                unsafe { native::rd_kafka_consume(topic, partition, wait.as_millis() as i32) };
        }
        let taken = taken.into_iter().take(count.max(1) as usize);
        messages.extend(taken.filter_map(NonNull::new).map(Message));
    }

    pub fn stop(&mut self, partition: i32) {
        if self.started.remove(&partition) {
            // SAFETY: the handle is ours until drop, and the partition was started.
            unsafe { native::rd_kafka_consume_stop(self.topic.as_ptr(), partition) };
        }
    }
}

impl Drop for Fetcher<'_> {
    fn drop(&mut self) {
        while let Some(&partition) = self.started.first() {
            self.stop(partition);
        }
        // SAFETY: each handle is released once, after its last use and before its client.
        unsafe {
            native::rd_kafka_queue_destroy(self.queue.as_ptr());
            native::rd_kafka_topic_destroy(self.topic.as_ptr());
        }
    }
}

/// A record, or an event of its partition. It may outlive its fetcher, whose client is never dropped.
pub struct Message(NonNull<native::rd_kafka_message_t>);

impl Message {
    pub fn offset(&self) -> i64 {
        self.raw().offset
    }

    pub fn outline(&self, layout: &Layout) -> Result<Outline> {
        let (raw, offset) = (self.raw(), self.offset());
        // SAFETY: the message is alive, and owns its key and its value.
        let (key, value, headers) = unsafe {
            (
                bytes(raw.key, raw.key_len),
                bytes(raw.payload, raw.len),
                headers_of(self.ptr()),
            )
        };
        let partition = raw.partition as usize;
        let damaged =
            || format!("the headers at offset {offset} of partition {partition} are damaged");
        let content = Content {
            key,
            value,
            timestamp: self.timestamp(),
            headers: &headers.with_context(damaged)?,
        };
        Ok(layout.outline(partition, offset, &content))
    }

    pub(super) fn timestamp(&self) -> i64 {
        // SAFETY: the message is alive.
        unsafe { native::rd_kafka_message_timestamp(self.ptr(), ptr::null_mut()) }
    }

    pub(super) fn error(&self) -> Option<Code> {
        Some(self.raw().err)
            .filter(|&it| it != FINE)
            .map(Code::from)
    }

    pub(super) fn reason(&self) -> String {
        // SAFETY: the message is alive, and owns the string.
        unsafe { text(native::rd_kafka_message_errstr(self.ptr())) }.unwrap_or_default()
    }

    pub(super) fn ptr(&self) -> *mut native::rd_kafka_message_t {
        self.0.as_ptr()
    }

    fn raw(&self) -> &native::rd_kafka_message_t {
        // SAFETY: the message is ours until drop.
        unsafe { self.0.as_ref() }
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        // SAFETY: the message is ours, and is released once.
        unsafe { native::rd_kafka_message_destroy(self.ptr()) };
    }
}

/// rdkafka's own accessors panic on any header whose name is not UTF-8.
pub fn headers<'a>(message: &'a BorrowedMessage<'_>) -> Vec<Header<'a>> {
    // SAFETY: the message is alive for as long as it is borrowed.
    unsafe { headers_of(message.ptr()) }.unwrap_or_default()
}

/// `None` if they cannot be parsed.
///
/// # Safety
///
/// `message` must live for `'a`.
unsafe fn headers_of<'a>(message: *const native::rd_kafka_message_t) -> Option<Vec<Header<'a>>> {
    let mut list = ptr::null_mut();
    // SAFETY: the caller's promise.
    match unsafe { native::rd_kafka_message_headers(message, &mut list) } {
        FINE => {}
        native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR__NOENT => return Some(Vec::new()),
        _ => return None,
    }
    let header = |index| {
        let (mut name, mut value, mut length) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the message owns its headers, and each pointer is used only after the call that
        // set it has succeeded.
        unsafe {
            let status =
                native::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut length);
            (status == FINE).then(|| Header {
                name: CStr::from_ptr(name).to_bytes(),
                value: bytes(value, length),
            })
        }
    };
    Some((0..).map_while(header).collect())
}
