//! Reads ranges of offsets to their ends, and accounts for every offset that it could not.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kpart::PartitionCount;
use kpart::audit::{Key, Record, Value};
use rdkafka::Offset;
use rdkafka::error::KafkaError;
use rdkafka::message::{BorrowedMessage, Message};

use super::plan::{Ranges, offsets_in};
use crate::kafka::{self, Cluster, Fetcher, is_out_of_range, may_pass};
use crate::signals::was_interrupted;

const POLL_WAIT: Duration = Duration::from_millis(100);
/// Long enough for a leader election.
const PATIENCE: Duration = Duration::from_secs(30);

pub type Visit<'a> = &'a mut dyn FnMut(&Record<'_>) -> Result<ControlFlow<()>>;

pub struct Reader<'a> {
    pub cluster: &'a Cluster,
    pub topic: &'a str,
    pub count: PartitionCount,
}

/// Offsets that were not read.
pub struct Missed {
    /// The read was stopped before them.
    pub unread: u64,
    /// Retention or a truncation took them first.
    pub deleted: u64,
}

impl Reader<'_> {
    pub fn read(&self, mut unread: Ranges, visit: Visit<'_>) -> Result<Missed> {
        let Self { cluster, topic, .. } = *self;
        let mut fetcher = Fetcher::new(&cluster.consumer, topic)?;
        for (&partition, offsets) in &unread {
            fetcher.start(partition, offsets.start)?;
        }
        let style = ProgressStyle::with_template(
            "{bar:40} {human_pos} of {human_len} offsets, {eta} left",
        )?;
        let bar = ProgressBar::new(offsets_in(&unread)).with_style(style);
        let bar = bar.with_finish(ProgressFinish::AndClear);

        let (mut idle_since, mut deleted) = (None, 0);
        while !unread.is_empty() && !was_interrupted() {
            let is_patient = || idle_since.is_none_or(|since: Instant| since.elapsed() < PATIENCE);
            // Transaction markers and compaction leave gaps, so the last offset may never arrive.
            let (partition, next) = match cluster.consumer.poll(POLL_WAIT) {
                Some(Ok(message)) => {
                    let (partition, offset) = (message.partition(), message.offset());
                    let is_wanted = unread
                        .get(&partition)
                        .is_some_and(|it| it.contains(&offset));
                    if is_wanted && hand_over(&message, visit)?.is_break() {
                        break;
                    }
                    (partition, offset + 1)
                }
                Some(Err(KafkaError::PartitionEOF(partition))) => (partition, i64::MAX),
                Some(Err(error))
                    if error.rdkafka_error_code().is_some_and(is_out_of_range) && is_patient() =>
                {
                    deleted += self.restart(&mut fetcher, &mut unread)?;
                    idle_since.get_or_insert_with(Instant::now);
                    continue;
                }
                Some(Err(error)) if !error.rdkafka_error_code().is_some_and(may_pass) => {
                    return Err(cluster.failure("cannot read the topic", error));
                }
                _ if is_patient() => {
                    idle_since.get_or_insert_with(Instant::now);
                    continue;
                }
                _ => {
                    let what = format!("no record came for {} s", PATIENCE.as_secs());
                    return Err(cluster.failure(&what, "the brokers do not answer"));
                }
            };
            let Some(offsets) = unread.get_mut(&partition) else {
                continue;
            };
            idle_since = None;
            let next = next.clamp(offsets.start, offsets.end);
            bar.inc((next - offsets.start) as u64);
            offsets.start = next;
            if offsets.is_empty() {
                unread.remove(&partition);
                fetcher.stop(partition);
            }
        }
        Ok(Missed {
            unread: offsets_in(&unread),
            deleted,
        })
    }

    /// Narrows `unread` to what the log still has, and returns how many offsets that cost. The
    /// error does not say which partition stopped, so all start again.
    fn restart(&self, fetcher: &mut Fetcher<'_>, unread: &mut Ranges) -> Result<u64> {
        let planned = offsets_in(unread);
        let starts = self
            .cluster
            .edges(self.topic, self.count, Offset::Beginning)?;
        let ends = self.cluster.edges(self.topic, self.count, Offset::End)?;
        for (&partition, offsets) in unread.iter_mut() {
            fetcher.stop(partition);
            *offsets = offsets.start.max(starts[partition as usize])
                ..offsets.end.min(ends[partition as usize]);
        }
        unread.retain(|_, offsets| !offsets.is_empty());
        for (&partition, offsets) in unread.iter() {
            fetcher.start(partition, offsets.start)?;
        }
        Ok(planned - offsets_in(unread))
    }
}

fn hand_over(message: &BorrowedMessage<'_>, visit: Visit<'_>) -> Result<ControlFlow<()>> {
    let (partition, offset) = (message.partition(), message.offset());
    let headers = kafka::headers(message);
    let mut record = Record::new(message.key().map_or(Key::Null, Key::Exact), partition);
    record.offset = Some(offset);
    record.timestamp = message.timestamp().to_millis();
    record.value = message.payload().map_or(Value::Null, Value::Bytes);
    record.headers = &headers;
    visit(&record).with_context(|| format!("partition {partition}, offset {offset}"))
}
