//! What only librdkafka's admin calls tell of a topic. They take permissions that a reader may
//! lack, so each answer is optional.
#![allow(unsafe_code)]

use std::ffi::{CStr, CString, c_char};
use std::ptr;

use rdkafka::bindings as native;
use rdkafka::consumer::Consumer;

use super::cluster::Cluster;

const WAIT_MS: i32 = 5000;

impl Cluster {
    /// It changes when a topic is deleted and made again. Brokers before Kafka 2.8 have none.
    pub fn topic_id(&self, topic: &str) -> Option<String> {
        let name = CString::new(topic).ok()?;
        // SAFETY: the request copies the collection, which copies the name. The result belongs to
        // the event, which outlives `read`, and each pointer is checked before it is followed.
        unsafe {
            let send = |client, queue| {
                let topics = native::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
                native::rd_kafka_DescribeTopics(client, topics, ptr::null(), queue);
                native::rd_kafka_TopicCollection_destroy(topics);
            };
            self.ask(send, |event| {
                let result = native::rd_kafka_event_DescribeTopics_result(event).as_ref()?;
                let topic =
                    *listed(|count| native::rd_kafka_DescribeTopics_result_topics(result, count))
                        .first()?;
                let id = native::rd_kafka_TopicDescription_topic_id(topic).as_ref()?;
                let high = native::rd_kafka_Uuid_most_significant_bits(id) as u64;
                let low = native::rd_kafka_Uuid_least_significant_bits(id) as u64;
                Some(uuid::Uuid::from_u64_pair(high, low))
                    .filter(|it| !it.is_nil())
                    .map(|it| it.to_string())
            })
        }
    }

    pub fn is_compacted(&self, topic: &str) -> Option<bool> {
        let name = CString::new(topic).ok()?;
        // SAFETY: as for `topic_id`.
        unsafe {
            let send = |client, queue| {
                let kind = native::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
                let mut resource = native::rd_kafka_ConfigResource_new(kind, name.as_ptr());
                if !resource.is_null() {
                    native::rd_kafka_DescribeConfigs(client, &mut resource, 1, ptr::null(), queue);
                    native::rd_kafka_ConfigResource_destroy(resource);
                }
            };
            let text = |pointer: *const c_char| {
                (!pointer.is_null()).then(|| CStr::from_ptr(pointer).to_string_lossy())
            };
            self.ask(send, |event| {
                let result = native::rd_kafka_event_DescribeConfigs_result(event).as_ref()?;
                let topic = *listed(|count| {
                    native::rd_kafka_DescribeConfigs_result_resources(result, count)
                })
                .first()?;
                let entries = listed(|count| native::rd_kafka_ConfigResource_configs(topic, count));
                let is_policy = |it: &&_| {
                    text(native::rd_kafka_ConfigEntry_name(**it)).as_deref()
                        == Some("cleanup.policy")
                };
                let policy = text(native::rd_kafka_ConfigEntry_value(
                    *entries.iter().find(is_policy)?,
                ))?;
                Some(policy.contains("compact"))
            })
        }
    }

    /// Sends one request, and reads its answer if that comes in time and is no error.
    fn ask<T>(
        &self,
        send: impl FnOnce(*mut native::rd_kafka_t, *mut native::rd_kafka_queue_t),
        read: impl FnOnce(*mut native::rd_kafka_event_t) -> Option<T>,
    ) -> Option<T> {
        let client = self.consumer.client().native_ptr();
        let fine = native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_NO_ERROR;
        // SAFETY: the client is alive. The queue and the event are released once, after their last
        // use, and librdkafka drops an answer that comes later.
        unsafe {
            let queue = native::rd_kafka_queue_new(client);
            send(client, queue);
            let event = native::rd_kafka_queue_poll(queue, WAIT_MS);
            let has_answer = !event.is_null() && native::rd_kafka_event_error(event) == fine;
            let answer = has_answer.then(|| read(event)).flatten();
            native::rd_kafka_event_destroy(event);
            native::rd_kafka_queue_destroy(queue);
            answer
        }
    }
}

/// # Safety
///
/// `list` must return null, or as many items as it has counted, which live for `'a`.
unsafe fn listed<'a, T>(list: impl FnOnce(*mut usize) -> *mut *const T) -> &'a [*const T] {
    let mut count = 0;
    let items = list(&mut count);
    if items.is_null() {
        return &[];
    }
    // SAFETY: the caller's promise.
    unsafe { std::slice::from_raw_parts(items, count) }
}
