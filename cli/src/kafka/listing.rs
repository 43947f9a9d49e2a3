//! Lists a cluster's topics and their offsets in few requests, so that one topic's trouble is its own.
#![allow(unsafe_code)]

use std::collections::{BTreeMap, HashMap};

use anyhow::{Result, anyhow};
use rdkafka::bindings as native;
use rdkafka::error::RDKafkaErrorCode as Code;
use rdkafka::{Offset, TopicPartitionList};

use super::Cluster;
use super::admin::{FINE, Request, listed, text};

/// librdkafka's time to merge the answers grows with the square of this.
const PARTITIONS_AT_ONCE: usize = 500;

pub struct ListedTopic {
    pub name: String,
    /// The broker that leads each partition, or why the topic cannot be read.
    pub leaders: Result<Vec<i32>>,
}

#[derive(Clone, Copy)]
pub enum Edge {
    Start,
    /// The end of the log, whatever transactions are open.
    End,
    /// As far as this client can read.
    ReadableEnd,
}

type Answers = HashMap<(String, i32), Result<i64, Code>>;

impl Cluster {
    /// Every topic that the account may describe.
    pub fn topics(&self) -> Result<Vec<ListedTopic>> {
        let metadata = self.metadata(None)?;
        let topics = metadata.topics().iter().map(|topic| {
            let leaders =
                BTreeMap::from_iter(topic.partitions().iter().map(|it| (it.id(), it.leader())));
            let leaders = match (topic.error(), leaders.iter().find(|it| *it.1 < 0)) {
                (Some(code), _) => Err(self.refusal(code.into(), "")),
                (None, Some((partition, _))) => Err(anyhow!("partition {partition} has no leader")),
                (None, None) => Ok(leaders.into_values().collect()),
            };
            let name = topic.name().to_owned();
            ListedTopic { name, leaders }
        });
        Ok(topics.collect())
    }

    /// For each topic and its leaders, the offset of every partition.
    pub fn edges_of_many(&self, topics: &[(&str, &[i32])], edge: Edge) -> Vec<Result<Vec<i64>>> {
        let mut by_leader = BTreeMap::<i32, Vec<(&str, i32)>>::new();
        for &(topic, leaders) in topics {
            for (&leader, partition) in leaders.iter().zip(0..) {
                by_leader
                    .entry(leader)
                    .or_default()
                    .push((topic, partition));
            }
        }
        let mut answers = Answers::new();
        for partitions in by_leader.values() {
            for some in partitions.chunks(PARTITIONS_AT_ONCE) {
                // A broker that does not answer is not waited for again.
                match self.list_offsets(some, edge) {
                    Ok(more) if !more.is_empty() => answers.extend(more),
                    _ => break,
                }
            }
        }
        let offsets = |&(topic, leaders): &(&str, &[i32])| {
            let offset = |(leader, partition)| match answers.get(&(topic.to_owned(), partition)) {
                Some(&Ok(offset)) => Ok(offset),
                Some(&Err(code)) => Err(self
                    .refusal(code, "")
                    .context(format!("partition {partition}"))),
                None => Err(anyhow!(
                    "broker {leader} gave no offset for partition {partition}"
                )),
            };
            leaders.iter().zip(0..).map(offset).collect()
        };
        topics.iter().map(offsets).collect()
    }

    fn list_offsets(&self, partitions: &[(&str, i32)], edge: Edge) -> Result<Answers> {
        use native::rd_kafka_IsolationLevel_t::*;
        let reads_all = self.settings.config.get("isolation.level") == Some("read_uncommitted");
        let (time, isolation) = match edge {
            Edge::Start => (Offset::Beginning, RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED),
            Edge::ReadableEnd if !reads_all => {
                (Offset::End, RD_KAFKA_ISOLATION_LEVEL_READ_COMMITTED)
            }
            _ => (Offset::End, RD_KAFKA_ISOLATION_LEVEL_READ_UNCOMMITTED),
        };
        let mut asked = TopicPartitionList::with_capacity(partitions.len());
        for &(topic, partition) in partitions {
            asked.add_partition(topic, partition).set_offset(time)?;
        }
        // SAFETY: the request copies the list. The result belongs to the event, which outlives
        // `read`, and each of its entries has a partition.
        unsafe {
            let send = |it: &Request| {
                native::rd_kafka_AdminOptions_set_isolation_level(it.options, isolation);
                native::rd_kafka_ListOffsets(it.client, asked.ptr(), it.options, it.queue);
            };
            self.ask(send, |event| {
                let entries =
                    listed(|count| native::rd_kafka_ListOffsets_result_infos(event, count));
                let answers = entries.iter().filter_map(|&entry| {
                    let answer = &*native::rd_kafka_ListOffsetsResultInfo_topic_partition(entry);
                    let offset = match answer.err {
                        // So it is left when its broker has not answered.
                        FINE if answer.offset < 0 => return None,
                        FINE => Ok(answer.offset),
                        code => Err(code.into()),
                    };
                    Some(((text(answer.topic)?, answer.partition), offset))
                });
                Ok(answers.collect())
            })
        }
    }
}
