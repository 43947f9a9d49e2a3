//! The brokers: what producers wrote, what the group committed, and what has gone wrong.

use kpart::order::{ClientError, Edge, Event, PartitionOffset, Request};
use kpart::{PartitionCount, Scheme};

pub const TOPIC: &str = "orders";

/// One logical event, which a producer may have sent twice. `number` is its place among its key's
/// events, and `partition` is where the first of those lies.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Fact {
    pub partition: usize,
    pub key: Option<u32>,
    pub number: i64,
}

#[derive(Clone, Copy, Debug)]
pub struct Written {
    pub fact: Fact,
    pub partition: usize,
    pub offset: i64,
    pub leader_epoch: i32,
    pub written_at: i64,
    pub stamp: i64,
    /// What its header says, and its value's digest.
    pub sequence: i64,
    pub value: Option<u64>,
    pub size: usize,
    /// The checker cannot require any place in the order for this record.
    pub wild: bool,
}

/// One partition in one cluster. Each has a broker to itself.
#[derive(Default)]
pub struct Log {
    pub records: Vec<Written>,
    pub start: i64,
    pub end: i64,
    pub leader_epoch: i32,
    pub dead: bool,
    /// The controller has noticed.
    pub leaderless: bool,
    /// The log's records were changed, so for a while a commit may refer to records that it no longer
    /// has.
    pub rewritten: bool,
    /// A fetch from here on gives this error code.
    pub fetch_error: Option<(i64, i32)>,
    pub committed: Option<PartitionOffset>,
    /// Outside the home cluster a former owner's commit can land last, and set `committed` back.
    pub furthest_commit: i64,
}

#[derive(Default)]
pub struct Cluster {
    pub logs: Vec<Log>,
    pub topic_id: u32,
    pub down: bool,
    /// Every request, or every commit, gets this error code.
    pub refusal: Option<i32>,
    pub commit_refusal: Option<i32>,
    pub metadata_limit: usize,
    /// A fetch that waits less than this comes back empty.
    pub storage_ms: i64,
}

pub fn error(code: i32) -> ClientError {
    let text = format!("error {code}");
    ClientError { code, text }
}

/// Key 0 is the empty key.
pub fn key_bytes(key: u32) -> Vec<u8> {
    match key {
        0 => Vec::new(),
        _ => format!("k{key}").into_bytes(),
    }
}

/// A scheme and a partition count.
pub type Placement = (Scheme, usize);

pub fn place(key: u32, (scheme, count): Placement) -> usize {
    scheme.partition(&key_bytes(key), PartitionCount::new(count as i64).unwrap()) as usize
}

impl Log {
    /// Adds a record, and `markers` offsets after it that hold none.
    pub fn append(&mut self, record: Written, markers: i64) {
        self.records.push(Written {
            offset: self.end,
            leader_epoch: self.leader_epoch,
            ..record
        });
        self.end += 1 + markers;
    }

    pub fn committed_offset(&self) -> i64 {
        self.committed.as_ref().map_or(0, |stored| stored.offset)
    }

    pub fn from(&self, offset: i64) -> &[Written] {
        &self.records[self.records.partition_point(|r| r.offset < offset)..]
    }

    pub fn delete_below(&mut self, offset: i64) {
        self.records.retain(|record| record.offset >= offset);
        self.start = self.start.max(offset);
    }

    /// An unclean election.
    pub fn cut_to(&mut self, offset: i64) {
        self.records.retain(|record| record.offset < offset);
        (self.end, self.leader_epoch, self.rewritten) = (offset, self.leader_epoch + 1, true);
    }
}

impl Cluster {
    pub fn new(partitions: usize) -> Self {
        Self {
            logs: (0..partitions).map(|_| Log::default()).collect(),
            metadata_limit: 4096,
            ..Self::default()
        }
    }

    /// Deletes the topic, with its offsets, and creates it again.
    pub fn remake(&mut self) {
        self.topic_id += 1;
        self.logs.fill_with(|| Log {
            rewritten: true,
            ..Log::default()
        });
    }

    pub fn reachable(&self, partition: i32) -> Option<&Log> {
        let log = self.logs.get(partition as usize);
        log.filter(|log| !self.down && !log.dead)
    }

    /// Whether a request waits for its timeout.
    pub fn ignores(&self, request: &Request) -> bool {
        let is_dead = |each: &PartitionOffset| self.reachable(each.partition).is_none();
        match request {
            Request::ListOffsets { partitions, .. } => partitions.iter().any(is_dead),
            _ => self.down,
        }
    }

    /// `may_commit` says whether the sender is the partition's owner.
    pub fn answer(&mut self, request: Request, may_commit: impl Fn(i32) -> bool) -> Event {
        let failure = (self.ignores(&request).then_some(-185)).or(self.refusal);
        let (id, mut partitions) = match &request {
            &Request::Describe { id, .. } => return self.describe(id, failure),
            // As librdkafka may: no offsets, and no error.
            Request::ListOffsets { id, partitions, .. } if self.down => {
                let (id, partitions, error) = (*id, partitions.clone(), None);
                return Event::Answered {
                    id,
                    partitions,
                    error,
                };
            }
            Request::ListOffsets { id, partitions, .. }
            | Request::FetchCommits { id, partitions, .. }
            | Request::Commit { id, partitions } => (*id, partitions.clone()),
            other => panic!("{other:?} has no answer"),
        };
        partitions.retain(|_| failure.is_none());
        for each in &mut partitions {
            let Some(log) = self.logs.get_mut(each.partition as usize) else {
                each.error = Some(error(3));
                continue;
            };
            match request {
                Request::ListOffsets {
                    edge: Edge::Start, ..
                } => each.offset = log.start,
                Request::ListOffsets { .. } => each.offset = log.end,
                Request::FetchCommits { .. } => {
                    *each = log.committed.clone().unwrap_or(each.clone())
                }
                _ if self.commit_refusal.is_some() => each.error = self.commit_refusal.map(error),
                _ if !may_commit(each.partition) => each.error = Some(error(25)),
                _ if each.metadata.len() > self.metadata_limit => each.error = Some(error(12)),
                _ => {
                    log.committed = Some(each.clone());
                    log.furthest_commit = log.furthest_commit.max(each.offset);
                }
            }
        }
        let error = failure.map(error);
        Event::Answered {
            id,
            partitions,
            error,
        }
    }

    fn describe(&self, id: u64, failure: Option<i32>) -> Event {
        let leader = |(broker, log): (i32, &Log)| if log.leaderless { -1 } else { broker };
        Event::Described {
            id,
            leaders: (0..).zip(&self.logs).map(leader).collect(),
            topic_id: Some(self.topic_id.to_string()),
            error: failure.or(self.logs.is_empty().then_some(3)).map(error),
        }
    }
}
