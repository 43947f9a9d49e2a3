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
use kpart::audit::{Header, Key, Record, Value};
use kpart::copy::{Content, Layout, Outline};
use rdkafka::bindings as native;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::admin::{FINE, bytes, text};

const TAKEN_AT_ONCE: usize = 128;

pub struct Fetcher<'a> {
    topic: NonNull<native::rd_kafka_topic_t>,
    started: BTreeSet<i32>,
    consumer: PhantomData<&'a ()>,
}

impl<'a> Fetcher<'a> {
    pub fn new<C: ConsumerContext>(consumer: &'a BaseConsumer<C>, topic: &str) -> Result<Self> {
        let name = CString::new(topic)?;
        let client = consumer.client().native_ptr();
        // SAFETY: the client is alive, and copies the name. Null selects its default topic settings.
        let topic = unsafe { native::rd_kafka_topic_new(client, name.as_ptr(), ptr::null_mut()) };
        let topic = NonNull::new(topic).context("librdkafka refused the topic's name")?;
        Ok(Self {
            topic,
            started: BTreeSet::new(),
            consumer: PhantomData,
        })
    }

    pub(super) fn start(&mut self, partition: i32, offset: i64, queue: &Queue<'_>) -> Result<()> {
        let (topic, queue) = (self.topic.as_ptr(), queue.0.as_ptr());
        // SAFETY: both handles are alive, and the partition takes its own reference to the queue.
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
        let topic = self.topic.as_ptr();
        // SAFETY: the handle is ours until drop, and the first call writes no more than it is asked for.
        unsafe {
            take(
                |to, most| native::rd_kafka_consume_batch(topic, partition, 0, to, most),
                || native::rd_kafka_consume(topic, partition, wait.as_millis() as i32),
                messages,
            );
        }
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
        // SAFETY: the handle is released once, after its last use and before its client.
        unsafe { native::rd_kafka_topic_destroy(self.topic.as_ptr()) };
    }
}

/// Where the records of any partitions wait together. librdkafka's limits apply to all of it.
pub(super) struct Queue<'a>(NonNull<native::rd_kafka_queue_t>, PhantomData<&'a ()>);

impl<'a> Queue<'a> {
    pub fn new<C: ConsumerContext>(consumer: &'a BaseConsumer<C>) -> Result<Self> {
        // SAFETY: the client is alive.
        let queue = unsafe { native::rd_kafka_queue_new(consumer.client().native_ptr()) };
        let queue = NonNull::new(queue).context("librdkafka gave no queue")?;
        Ok(Self(queue, PhantomData))
    }

    /// As [`Fetcher::take`].
    pub fn take(&self, wait: Duration, messages: &mut VecDeque<Message>) {
        let queue = self.0.as_ptr();
        // SAFETY: as there.
        unsafe {
            take(
                |to, most| native::rd_kafka_consume_batch_queue(queue, 0, to, most),
                || native::rd_kafka_consume_queue(queue, wait.as_millis() as i32),
                messages,
            );
        }
    }
}

impl Drop for Queue<'_> {
    fn drop(&mut self) {
        // SAFETY: the handle is released once, before its client.
        unsafe { native::rd_kafka_queue_destroy(self.0.as_ptr()) };
    }
}

/// A batch that may wait would wait until it is full.
///
/// # Safety
///
/// Both calls must give messages that the caller then owns.
unsafe fn take(
    ready: impl FnOnce(*mut *mut native::rd_kafka_message_t, usize) -> isize,
    wait_for_one: impl FnOnce() -> *mut native::rd_kafka_message_t,
    messages: &mut VecDeque<Message>,
) {
    let mut taken = [ptr::null_mut(); TAKEN_AT_ONCE];
    let count = ready(taken.as_mut_ptr(), TAKEN_AT_ONCE);
    if count <= 0 {
        taken[0] = wait_for_one();
    }
    let taken = taken.into_iter().take(count.max(1) as usize);
    messages.extend(taken.filter_map(NonNull::new).map(Message));
}

/// A record, or an event of its partition. It may outlive its fetcher, whose client is never dropped.
pub struct Message(NonNull<native::rd_kafka_message_t>);

impl Message {
    pub fn offset(&self) -> i64 {
        self.raw().offset
    }

    pub fn partition(&self) -> i32 {
        self.raw().partition
    }

    /// It is empty for an event of no topic.
    pub fn topic(&self) -> &str {
        let topic = NonNull::new(self.raw().rkt);
        // SAFETY: the message holds a reference to its topic, which owns its name.
        let name =
            topic.map(|it| unsafe { CStr::from_ptr(native::rd_kafka_topic_name(it.as_ptr())) });
        name.and_then(|it| it.to_str().ok()).unwrap_or_default()
    }

    pub fn with_record<T>(&self, visit: impl FnOnce(&Record<'_>) -> T) -> T {
        let ([key, value], headers) = self.contents();
        let mut record = Record::new(key.map_or(Key::Null, Key::Exact), self.partition());
        record.offset = Some(self.offset());
        record.timestamp = Some(self.timestamp()).filter(|&it| it >= 0);
        record.value = value.map_or(Value::Null, Value::Bytes);
        record.headers = headers.as_deref().unwrap_or_default();
        visit(&record)
    }

    pub fn outline(&self, layout: &Layout) -> Result<Outline> {
        let ([key, value], headers) = self.contents();
        let (partition, offset) = (self.partition() as usize, self.offset());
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

    /// The key, the value and the headers.
    fn contents(&self) -> ([Option<&[u8]>; 2], Option<Vec<Header<'_>>>) {
        let raw = self.raw();
        // SAFETY: the message is alive, and owns all three.
        unsafe {
            let parts = [bytes(raw.key, raw.key_len), bytes(raw.payload, raw.len)];
            (parts, headers_of(self.ptr()))
        }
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

/// `None` if they cannot be parsed. rdkafka's own accessors panic on a name that is not UTF-8.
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
