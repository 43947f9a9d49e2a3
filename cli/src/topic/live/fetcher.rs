//! Fetches partitions with no consumer group, through librdkafka's simple consumer, as `kcat -C` does.
//!
//! rdkafka's own `assign` needs a group id. Even unjoined, a group makes the client look for its
//! coordinator, which takes a permission and makes a new cluster create `__consumer_offsets`.
#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::ffi::{CStr, CString};
use std::marker::PhantomData;
use std::ptr::{self, NonNull};

use anyhow::{Context, Result, ensure};
use kpart::audit::Header;
use rdkafka::bindings as native;
use rdkafka::consumer::{BaseConsumer, Consumer, ConsumerContext};
use rdkafka::message::BorrowedMessage;

/// The records arrive through the consumer's `poll`.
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

    pub fn start(&mut self, partition: i32, offset: i64) -> Result<()> {
        let (topic, queue) = (self.topic.as_ptr(), self.queue.as_ptr());
        // SAFETY: both handles are ours until drop, and their client outlives us.
        let status =
            unsafe { native::rd_kafka_consume_start_queue(topic, partition, offset, queue) };
        ensure!(status == 0, "cannot start to read partition {partition}");
        self.started.insert(partition);
        Ok(())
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

/// rdkafka's own accessors panic on any header whose name is not UTF-8.
pub fn headers<'a>(message: &'a BorrowedMessage<'_>) -> Vec<Header<'a>> {
    let fine = native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
    let mut list = ptr::null_mut();
    // SAFETY: the message is alive.
    if unsafe { native::rd_kafka_message_headers(message.ptr(), &mut list) } != fine {
        return Vec::new();
    }
    let header = |index| {
        let (mut name, mut value, mut length) = (ptr::null(), ptr::null(), 0);
        // SAFETY: the message owns its headers, and each pointer is used only after the call that
        // set it has succeeded.
        unsafe {
            let status =
                native::rd_kafka_header_get_all(list, index, &mut name, &mut value, &mut length);
            (status == fine).then(|| Header {
                name: CStr::from_ptr(name).to_bytes(),
                value: (!value.is_null()).then(|| std::slice::from_raw_parts(value.cast(), length)),
            })
        }
    };
    (0..).map_while(header).collect()
}
