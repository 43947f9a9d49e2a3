//! Reads partitions of any number of topics through one queue, as fast as their records come.

use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use anyhow::{Context, Error, Result};
use rdkafka::error::RDKafkaErrorCode as Code;

use super::cluster::{is_out_of_range, may_pass};
use super::fetcher::Queue;
use super::{Cluster, Fetcher, Message};

pub struct Inbox<'a> {
    fetchers: HashMap<String, Fetcher<'a>>,
    taken: VecDeque<Message>,
    queue: Queue<'a>,
    cluster: &'a Cluster,
}

/// What a [`Message`] says of its partition.
pub enum Arrival {
    Record,
    /// The partition has nothing more for now. The message's offset is the next one.
    End,
    /// The log no longer has the offset that was asked for, or does not have it yet.
    OutOfRange,
    /// If the read went on, librdkafka might skip records.
    Failure(Error),
    /// librdkafka tries again by itself.
    Hitch,
}

impl<'a> Inbox<'a> {
    pub fn new(cluster: &'a Cluster) -> Result<Self> {
        Ok(Self {
            fetchers: HashMap::new(),
            taken: VecDeque::new(),
            queue: Queue::new(&cluster.consumer)?,
            cluster,
        })
    }

    pub fn start(&mut self, topic: &str, partition: i32, offset: i64) -> Result<()> {
        if !self.fetchers.contains_key(topic) {
            let fetcher = Fetcher::new(&self.cluster.consumer, topic)?;
            self.fetchers.insert(topic.to_owned(), fetcher);
        }
        let fetcher = self.fetchers.get_mut(topic).context("it was just added")?;
        fetcher.start(partition, offset, &self.queue)
    }

    /// Nothing more of the partition arrives, even if it is fetched already.
    pub fn stop(&mut self, topic: &str, partition: i32) {
        if let Some(fetcher) = self.fetchers.get_mut(topic) {
            fetcher.stop(partition);
        }
        (self.taken).retain(|it| (it.partition(), it.topic()) != (partition, topic));
    }

    /// The same for all of a topic's partitions.
    pub fn close(&mut self, topic: &str) {
        self.fetchers.remove(topic);
        self.taken.retain(|it| it.topic() != topic);
    }

    pub fn next(&mut self, wait: Duration) -> Option<(Message, Arrival)> {
        if self.taken.is_empty() {
            self.queue.take(wait, &mut self.taken);
        }
        let message = self.taken.pop_front()?;
        let arrival = match message.error() {
            None => Arrival::Record,
            Some(Code::PartitionEOF) => Arrival::End,
            Some(code) if is_out_of_range(code) => Arrival::OutOfRange,
            Some(code) if may_pass(code) => Arrival::Hitch,
            Some(code) => Arrival::Failure(self.cluster.refusal(code, &message.reason())),
        };
        Some((message, arrival))
    }
}
