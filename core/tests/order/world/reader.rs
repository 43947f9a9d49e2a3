//! A client that reads as librdkafka does: all partitions fetch ahead into one queue, and a log that has
//! been replaced is noticed only if the offset is out of range.

use std::collections::{BTreeMap, VecDeque};

use kpart::order::PartitionOffset;

use super::kafka::{Cluster, Written};

pub enum Item {
    Record(Written),
    End(i64),
    Error(i32),
}

#[derive(Default)]
struct Fetcher {
    offset: i64,
    told_end: Option<i64>,
    failed: bool,
    /// It has no part in the fetch that was in flight when it started.
    joined: bool,
}

pub struct Reader {
    fetchers: BTreeMap<i32, Fetcher>,
    pub queue: VecDeque<(i32, Item)>,
    /// When the fetch in flight was sent.
    sent_at: Option<i64>,
    prefetch: usize,
    partition_bytes: usize,
    wait_ms: i64,
    /// It reports a dead broker for each partition, and stops fetching it, as the Node driver does.
    gives_up: bool,
}

impl Reader {
    pub fn new(settings: &[(String, String)], gives_up: bool) -> Self {
        let number = |wanted: &str| -> usize {
            let (_, value) = settings.iter().find(|(name, _)| name == wanted).unwrap();
            value.parse().unwrap()
        };
        Self {
            fetchers: BTreeMap::new(),
            queue: VecDeque::new(),
            sent_at: None,
            prefetch: number("queued.min.messages"),
            partition_bytes: number("max.partition.fetch.bytes"),
            wait_ms: number("fetch.wait.max.ms") as i64,
            gives_up,
        }
    }

    pub fn read(&mut self, stop: &[PartitionOffset], start: &[PartitionOffset]) {
        for each in stop {
            self.fetchers
                .remove(&each.partition)
                .expect("it is being read");
            self.queue
                .retain(|(partition, _)| *partition != each.partition);
        }
        for each in start {
            let fetcher = Fetcher {
                offset: each.offset,
                ..Fetcher::default()
            };
            assert!(self.fetchers.insert(each.partition, fetcher).is_none());
        }
    }

    pub fn fetch(&mut self, cluster: &Cluster, now: i64) {
        if self.sent_at.is_some() {
            self.await_answer(cluster, now);
        } else if self.queue.len() < self.prefetch && !self.fetchers.is_empty() {
            self.sent_at = Some(now);
            (self.fetchers.values_mut()).for_each(|fetcher| fetcher.joined = true);
        }
    }

    /// The broker answers the fetch in flight, even while the client's process is frozen.
    pub fn await_answer(&mut self, cluster: &Cluster, now: i64) {
        let Some(sent_at) = self.sent_at else {
            return;
        };
        let has_news = |(&partition, fetcher): (&i32, &Fetcher)| {
            let log = cluster.reachable(partition);
            fetcher.joined
                && !fetcher.failed
                && log.map_or(self.gives_up, |log| log.end != fetcher.offset)
        };
        let has_news = self.wait_ms >= cluster.storage_ms && self.fetchers.iter().any(has_news);
        if has_news || now - sent_at >= self.wait_ms {
            self.sent_at = None;
            self.receive(cluster);
        }
    }

    fn receive(&mut self, cluster: &Cluster) {
        for (&partition, fetcher) in &mut self.fetchers {
            if !fetcher.joined || fetcher.failed {
                continue;
            }
            let log = cluster.reachable(partition);
            let code = match log {
                None if self.gives_up => Some(-195),
                None => continue,
                Some(log) if !(log.start..=log.end).contains(&fetcher.offset) => Some(-140),
                Some(log) => {
                    (log.fetch_error.filter(|(at, _)| *at <= fetcher.offset)).map(|(_, code)| code)
                }
            };
            fetcher.failed = code.is_some();
            self.queue
                .extend(code.map(|code| (partition, Item::Error(code))));
            let Some(log) = log.filter(|_| !fetcher.failed) else {
                continue;
            };
            if fetcher.offset == log.end && fetcher.told_end.replace(log.end) != Some(log.end) {
                self.queue.push_back((partition, Item::End(log.end)));
            }
            if self.wait_ms < cluster.storage_ms {
                continue;
            }
            let (records, mut bytes) = (log.from(fetcher.offset), 0);
            fetcher.offset = log.end;
            for record in records {
                if bytes >= self.partition_bytes
                    || log.fetch_error.is_some_and(|(at, _)| at <= record.offset)
                {
                    fetcher.offset = record.offset;
                    break;
                }
                bytes += record.size + 20;
                self.queue.push_back((partition, Item::Record(*record)));
            }
        }
    }
}
