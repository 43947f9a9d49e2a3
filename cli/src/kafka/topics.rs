//! Describes and creates topics.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::CString;
use std::ptr;

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::copy::{Limits, Settings};
use rdkafka::bindings as native;

use super::Cluster;
use super::admin::{Request, listed, only, text};

/// Each topic's answer takes some tens of kilobytes.
const SETTINGS_AT_ONCE: usize = 100;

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
        Ok(self.topic_ids(&[topic])?.remove(topic))
    }

    /// The same for those of several topics that have one.
    pub fn topic_ids(&self, topics: &[&str]) -> Result<BTreeMap<String, String>> {
        let names: Vec<_> = topics
            .iter()
            .map(|&it| CString::new(it))
            .collect::<Result<_, _>>()?;
        let mut names = Vec::from_iter(names.iter().map(|it| it.as_ptr()));
        // SAFETY: the request copies the collection, which copies the names. The result belongs to
        // the event, which outlives `read`, and each pointer is checked before it is followed.
        unsafe {
            let send = |it: &Request| {
                let topics = native::rd_kafka_TopicCollection_of_topic_names(
                    names.as_mut_ptr(),
                    names.len(),
                );
                native::rd_kafka_DescribeTopics(it.client, topics, it.options, it.queue);
                native::rd_kafka_TopicCollection_destroy(topics);
            };
            self.ask(send, |event| {
                let topics =
                    listed(|count| native::rd_kafka_DescribeTopics_result_topics(event, count));
                let ids = topics.iter().filter_map(|&topic| {
                    let id = native::rd_kafka_TopicDescription_topic_id(topic).as_ref()?;
                    let high = native::rd_kafka_Uuid_most_significant_bits(id) as u64;
                    let low = native::rd_kafka_Uuid_least_significant_bits(id) as u64;
                    let id =
                        Some(uuid::Uuid::from_u64_pair(high, low)).filter(|it| !it.is_nil())?;
                    Some((
                        text(native::rd_kafka_TopicDescription_name(topic))?,
                        id.to_string(),
                    ))
                });
                Ok(ids.collect())
            })
        }
    }

    /// This takes a permission that a reader may lack.
    pub fn topic_settings(&self, topic: &str) -> Result<TopicSettings> {
        let answer = self.settings_of(&[topic])?.remove(topic);
        answer.context("the brokers gave an empty answer")?
    }

    /// Those of the topics that are known to be compacted.
    pub fn compacted_topics(&self, topics: &[&str]) -> BTreeSet<String> {
        let answers = topics
            .chunks(SETTINGS_AT_ONCE)
            .map_while(|some| self.settings_of(some).ok());
        let compacts = |it: &TopicSettings| Limits::new(&it.all).compacts;
        let compacted = answers
            .flatten()
            .filter(|it| it.1.as_ref().is_ok_and(compacts));
        compacted.map(|it| it.0).collect()
    }

    fn settings_of(&self, topics: &[&str]) -> Result<BTreeMap<String, Result<TopicSettings>>> {
        ensure!(!topics.contains(&""), "a topic's name cannot be empty");
        let names: Vec<_> = topics
            .iter()
            .map(|&it| CString::new(it))
            .collect::<Result<_, _>>()?;
        let kind = native::rd_kafka_ResourceType_t::RD_KAFKA_RESOURCE_TOPIC;
        // SAFETY: as for `topic_ids`. librdkafka makes a resource of any name that is not empty.
        unsafe {
            let send = |it: &Request| {
                let resource =
                    |name: &CString| native::rd_kafka_ConfigResource_new(kind, name.as_ptr());
                let mut resources = Vec::from_iter(names.iter().map(resource));
                let (start, count) = (resources.as_mut_ptr(), resources.len());
                native::rd_kafka_DescribeConfigs(it.client, start, count, it.options, it.queue);
                native::rd_kafka_ConfigResource_destroy_array(start, count);
            };
            self.ask(send, |event| {
                let topics =
                    listed(|count| native::rd_kafka_DescribeConfigs_result_resources(event, count));
                let answers = topics.iter().filter_map(|&topic| {
                    let name = text(native::rd_kafka_ConfigResource_name(topic))?;
                    Some((name, self.settings_in(topic)))
                });
                Ok(answers.collect())
            })
        }
    }

    /// # Safety
    ///
    /// `topic` must be alive.
    unsafe fn settings_in(
        &self,
        topic: *const native::rd_kafka_ConfigResource_t,
    ) -> Result<TopicSettings> {
        let own = native::rd_kafka_ConfigSource_t::RD_KAFKA_CONFIG_SOURCE_DYNAMIC_TOPIC_CONFIG;
        // SAFETY: the caller's promise, and the resource owns its entries and its strings.
        unsafe {
            self.unless_refused(
                native::rd_kafka_ConfigResource_error(topic),
                native::rd_kafka_ConfigResource_error_string(topic),
            )?;
            let mut settings = TopicSettings::default();
            for &entry in listed(|count| native::rd_kafka_ConfigResource_configs(topic, count)) {
                let name = text(native::rd_kafka_ConfigEntry_name(entry));
                let setting = name.zip(text(native::rd_kafka_ConfigEntry_value(entry)));
                if native::rd_kafka_ConfigEntry_source(entry) == own {
                    settings.own.extend(setting.clone());
                }
                settings.all.extend(setting);
            }
            Ok(settings)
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
        // SAFETY: as for `topic_ids`. An error's text has no room, so none is written.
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
