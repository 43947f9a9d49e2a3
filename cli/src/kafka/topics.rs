//! Describes and creates topics.
#![allow(unsafe_code)]

use std::ffi::CString;
use std::ptr;

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::copy::Settings;
use rdkafka::bindings as native;

use super::Cluster;
use super::admin::{Request, listed, only, text};

#[derive(Clone, Default)]
pub struct TopicSettings {
    pub all: Settings,
    /// Those that were set on the topic, and do not come from the brokers' defaults.
    pub own: Settings,
}

pub struct NewTopic {
    pub name: String,
    pub partitions: PartitionCount,
    pub replicas: usize,
    pub settings: Settings,
}

impl Cluster {
    /// It changes when a topic is deleted and made again. Brokers before Kafka 2.8 have none.
    pub fn topic_id(&self, topic: &str) -> Result<Option<String>> {
        let name = CString::new(topic)?;
        // SAFETY: the request copies the collection, which copies the name. The result belongs to
        // the event, which outlives `read`, and each pointer is checked before it is followed.
        unsafe {
            let send = |it: &Request| {
                let topics = native::rd_kafka_TopicCollection_of_topic_names(&mut name.as_ptr(), 1);
                native::rd_kafka_DescribeTopics(it.client, topics, it.options, it.queue);
                native::rd_kafka_TopicCollection_destroy(topics);
            };
            self.ask(send, |event| {
                let topic =
                    only(|count| native::rd_kafka_DescribeTopics_result_topics(event, count))?;
                let Some(id) = native::rd_kafka_TopicDescription_topic_id(topic).as_ref() else {
                    return Ok(None);
                };
                let high = native::rd_kafka_Uuid_most_significant_bits(id) as u64;
                let low = native::rd_kafka_Uuid_least_significant_bits(id) as u64;
                let id = uuid::Uuid::from_u64_pair(high, low);
                Ok((!id.is_nil()).then(|| id.to_string()))
            })
        }
    }

    /// This takes a permission that a reader may lack.
    pub fn topic_settings(&self, topic: &str) -> Result<TopicSettings> {
        let name = CString::new(topic)?;
        let kind = native::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
        let own = native::rd_kafka_ConfigSource_t::RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG;
        // SAFETY: as for `topic_id`.
        unsafe {
            let mut resource = native::rd_kafka_ConfigResource_new(kind, name.as_ptr());
            ensure!(!resource.is_null(), "a topic's name cannot be empty");
            let send = |it: &Request| {
                native::rd_kafka_DescribeConfigs(it.client, &mut resource, 1, it.options, it.queue);
                native::rd_kafka_ConfigResource_destroy(resource);
            };
            self.ask(send, |event| {
                let topic =
                    only(|count| native::rd_kafka_DescribeConfigs_result_resources(event, count))?;
                self.unless_refused(
                    native::rd_kafka_ConfigResource_error(topic),
                    native::rd_kafka_ConfigResource_error_string(topic),
                )?;
                let mut settings = TopicSettings::default();
                for &entry in listed(|count| native::rd_kafka_ConfigResource_configs(topic, count))
                {
                    let name = text(native::rd_kafka_ConfigEntry_name(entry));
                    let setting = name.zip(text(native::rd_kafka_ConfigEntry_value(entry)));
                    if native::rd_kafka_ConfigEntry_source(entry) == own {
                        settings.own.extend(setting.clone());
                    }
                    settings.all.extend(setting);
                }
                Ok(settings)
            })
        }
    }

    /// With `only_validate`, the brokers judge the request and create nothing.
    pub fn create_topic(&self, topic: &NewTopic, only_validate: bool) -> Result<()> {
        let name = CString::new(topic.name.as_str())?;
        let pair = |(name, value): (&String, &String)| {
            Ok((CString::new(name.as_str())?, CString::new(value.as_str())?))
        };
        let settings: Vec<_> = topic.settings.iter().map(pair).collect::<Result<_>>()?;
        let (partitions, replicas) = (topic.partitions.get(), topic.replicas as i32);
        let nowhere = ptr::null_mut();
        // SAFETY: as for `topic_id`. An error's text has no room, so none is written.
        unsafe {
            let new =
                native::rd_kafka_NewTopic_new(name.as_ptr(), partitions, replicas, nowhere, 0);
            let mut new = (!new.is_null())
                .then_some(new)
                .context("librdkafka creates at most 100,000 partitions")?;
            for (name, value) in &settings {
                native::rd_kafka_NewTopic_set_config(new, name.as_ptr(), value.as_ptr());
            }
            let send = |it: &Request| {
                let flag = only_validate.into();
                native::rd_kafka_AdminOptions_set_validate_only(it.options, flag, nowhere, 0);
                native::rd_kafka_CreateTopics(it.client, &mut new, 1, it.options, it.queue);
                native::rd_kafka_NewTopic_destroy(new);
            };
            self.ask(send, |event| {
                let result =
                    only(|count| native::rd_kafka_CreateTopics_result_topics(event, count))?;
                match native::rd_kafka_topic_result_error(result) {
                    // An earlier try may have succeeded without an answer.
                    native::rd_kafka_resp_err_t::RD_KAFKA_RESP_ERR_TOPIC_ALREADY_EXISTS => Ok(()),
                    code => self
                        .unless_refused(code, native::rd_kafka_topic_result_error_string(result)),
                }
            })
        }
    }
}
