//! Reads partitions of any number of topics through one queue, as fast as their records come.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, VecDeque};
use std::time::Duration;

use anyhow::Result;

use super::fetcher::Queue;
use super::{Arrival, Cluster, Fetcher, Message};

pub struct Inbox<'a> {
    fetchers: HashMap<String, Fetcher<'a>>,
    taken: VecDeque<Message>,
    queue: Queue<'a>,
    cluster: &'a Cluster,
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
        let fetcher = match self.fetchers.entry(topic.to_owned()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(Fetcher::new(&self.cluster.consumer, topic)?),
        };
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
        let arrival = self.cluster.arrival(&message);
        Some((message, arrival))
    }
}
