//! Reads each partition of a topic at its own pace, up to an end that can be moved on.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kpart::words::shown;

use super::failure::PATIENCE;
use super::{Arrival, Cluster, Fetcher, Message};

const POLL_WAIT: Duration = Duration::from_millis(100);

/// The log no longer has the offset that was to be read next.
#[derive(Debug, thiserror::Error)]
#[error("partition {partition} no longer has offset {offset}")]
pub struct Deleted {
    pub partition: usize,
    pub offset: i64,
}

pub struct Streams<'a> {
    lanes: Vec<Lane>,
    fetcher: Fetcher<'a>,
    cluster: &'a Cluster,
    topic: &'a str,
}

#[derive(Default)]
struct Lane {
    /// Every record before this has been given out.
    next: i64,
    end: i64,
    ahead: VecDeque<Message>,
}

impl<'a> Streams<'a> {
    /// No transaction may be open before `ends`.
    pub fn new(cluster: &'a Cluster, topic: &'a str, starts: &[i64], ends: &[i64]) -> Result<Self> {
        let lane = |&next| Lane {
            next,
            ..Lane::default()
        };
        let mut streams = Self {
            lanes: starts.iter().map(lane).collect(),
            fetcher: Fetcher::new(&cluster.consumer, topic)?,
            cluster,
            topic,
        };
        streams.extend(ends)?;
        Ok(streams)
    }

    /// A new partition is read from offset 0.
    pub fn extend(&mut self, ends: &[i64]) -> Result<()> {
        self.cluster.serve_events();
        self.lanes.resize_with(ends.len(), Lane::default);
        for ((lane, &end), partition) in self.lanes.iter_mut().zip(ends).zip(0..) {
            lane.end = end;
            if lane.next < end {
                self.fetcher.start_apart(partition, lane.next)?;
            }
        }
        Ok(())
    }

    /// Goes on from `offset`, after [`Deleted`].
    pub fn skip_to(&mut self, partition: usize, offset: i64) -> Result<()> {
        self.lanes[partition].next = offset;
        self.lanes[partition].ahead.clear();
        self.fetcher.stop(partition as i32);
        self.fetcher.start_apart(partition as i32, offset)
    }

    /// `None` at the partition's end.
    pub fn next(&mut self, partition: usize) -> Result<Option<Message>> {
        self.wait_for_next(partition)
            .with_context(|| format!("cannot read the topic {}", shown(self.topic.as_bytes())))
    }

    /// The partition and offset of a record, if any partition has one before its end.
    pub fn find_any(mut self) -> Result<Option<(usize, i64)>> {
        for partition in 0..self.lanes.len() {
            if let Some(message) = self.next(partition)? {
                return Ok(Some((partition, message.offset())));
            }
        }
        Ok(None)
    }

    fn wait_for_next(&mut self, partition: usize) -> Result<Option<Message>> {
        let lane = &mut self.lanes[partition];
        let mut idle_since = None;
        while lane.next < lane.end {
            if lane.ahead.is_empty() {
                (self.fetcher).take(partition as i32, POLL_WAIT, &mut lane.ahead);
            }
            let Some(message) = lane.ahead.pop_front() else {
                self.cluster.serve_events();
                if idle_since.get_or_insert_with(Instant::now).elapsed() > PATIENCE {
                    let what = format!("no record came for {} s", PATIENCE.as_secs());
                    return Err(self.cluster.failure(&what, "the brokers do not answer"));
                }
                continue;
            };
            let offset = message.offset();
            match self.cluster.arrival(&message) {
                // After a truncation, librdkafka may go back in the log.
                Arrival::Record if offset < lane.next => {
                    bail!("partition {partition} has been truncated")
                }
                Arrival::Record if offset < lane.end => {
                    lane.next = offset + 1;
                    return Ok(Some(message));
                }
                Arrival::Record => {
                    lane.next = offset;
                    lane.ahead.push_front(message);
                }
                // Transaction markers and compaction leave gaps, so the last offset may never come.
                Arrival::End => lane.next = lane.next.max(offset),
                Arrival::OutOfRange => bail!(Deleted {
                    partition,
                    offset: lane.next
                }),
                Arrival::Hitch => {}
                Arrival::Failure(error) => return Err(error),
            }
        }
        Ok(None)
    }
}
