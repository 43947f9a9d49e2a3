//! Reads ranges of offsets to their ends, and accounts for every offset that it could not.

use std::collections::BTreeMap;
use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result};
use kpart::audit::Record;
use kpart::words::{counted, number};
use rdkafka::consumer::Consumer;

use super::plan::{Ranges, offsets_in};
use crate::kafka::{Arrival, Cluster, Inbox, Message};
use crate::signals::was_interrupted;

const POLL_WAIT: Duration = Duration::from_millis(100);
/// Long enough for a leader election.
const PATIENCE: Duration = Duration::from_secs(30);

/// Takes a record and its topic's place among those that are read. A break ends that topic's read.
pub type Visit<'a> = &'a mut dyn FnMut(usize, &Record<'_>) -> Result<ControlFlow<()>>;

/// Offsets that were not read.
#[derive(Default)]
pub struct Missed {
    /// The read was stopped before them.
    pub unread: u64,
    /// Retention or a truncation took them first.
    pub deleted: u64,
}

impl Missed {
    /// As sentences. The read was of `planned` offsets, and only Ctrl-C could stop it.
    pub fn gaps(&self, planned: u64) -> Vec<String> {
        let deleted = (self.deleted > 0).then(|| {
            let offsets = counted(self.deleted, "offset");
            format!("The topic deleted {offsets} during the read, before they could be read.")
        });
        let unread = was_interrupted().then(|| {
            let (read, planned) = (number(planned - self.unread), number(planned));
            format!("The read was interrupted after {read} of {planned} offsets.")
        });
        deleted.into_iter().chain(unread).collect()
    }
}

struct Read<'a> {
    topic: &'a str,
    place: usize,
    unread: Ranges,
    deleted: u64,
}

/// Reads the topics side by side. One that fails does not stop the others. `advance` is told of the
/// offsets that are passed.
pub fn read(
    cluster: &Cluster,
    topics: Vec<(&str, Ranges)>,
    visit: Visit<'_>,
    advance: &mut dyn FnMut(u64),
) -> Result<Vec<Result<Missed>>> {
    let mut inbox = Inbox::new(cluster)?;
    let mut results = Vec::from_iter(topics.iter().map(|_| Ok(Missed::default())));
    let mut reads = BTreeMap::new();
    for (place, (topic, unread)) in topics
        .into_iter()
        .enumerate()
        .filter(|it| !it.1.1.is_empty())
    {
        let started =
            (unread.iter()).try_for_each(|(&at, offsets)| inbox.start(topic, at, offsets.start));
        match started {
            Ok(()) => drop(reads.insert(
                topic,
                Read {
                    topic,
                    place,
                    unread,
                    deleted: 0,
                },
            )),
            Err(error) => results[place] = Err(error),
        }
    }

    let mut idle_since = None;
    while !reads.is_empty() && !was_interrupted() {
        if idle_since.is_some_and(|since: Instant| since.elapsed() > PATIENCE) {
            let what = format!("no record came for {} s", PATIENCE.as_secs());
            let reason = cluster
                .failure(&what, "the brokers do not answer")
                .to_string();
            for read in std::mem::take(&mut reads).into_values() {
                results[read.place] = Err(anyhow::Error::msg(reason.clone()));
            }
            break;
        }
        let Some((message, arrival)) = inbox.next(POLL_WAIT) else {
            cluster.serve_events();
            idle_since.get_or_insert_with(Instant::now);
            continue;
        };
        let Some(read) = reads.get_mut(message.topic()) else {
            continue;
        };
        match arrival {
            Arrival::Record | Arrival::End => idle_since = None,
            _ => _ = idle_since.get_or_insert_with(Instant::now),
        }
        let step = match arrival {
            Arrival::Record => read.hand_over(&message, visit),
            Arrival::OutOfRange => read.restart(message.partition(), cluster, &mut inbox),
            Arrival::Failure(error) => Err(error.context("cannot read the topic")),
            // Transaction markers and compaction leave gaps, so the last offset may never arrive.
            Arrival::End => Ok(ControlFlow::Continue(message.offset())),
            Arrival::Hitch => continue,
        };
        if let Ok(ControlFlow::Continue(next)) = step {
            advance(read.pass(message.partition(), next, &mut inbox));
            if !read.unread.is_empty() {
                continue;
            }
        }
        let topic = read.topic;
        results[read.place] = step.map(|_| read.missed());
        inbox.close(topic);
        reads.remove(topic);
    }
    for read in reads.values() {
        results[read.place] = Ok(read.missed());
    }
    Ok(results)
}

/// Each step gives the partition's next offset, or a break.
impl Read<'_> {
    fn hand_over(&self, message: &Message, visit: Visit<'_>) -> Result<ControlFlow<(), i64>> {
        let (partition, offset) = (message.partition(), message.offset());
        if (self.unread.get(&partition)).is_some_and(|it| it.contains(&offset)) {
            let flow = message.with_record(|record| visit(self.place, record));
            let flow = flow.with_context(|| format!("partition {partition}, offset {offset}"))?;
            return Ok(flow.map_continue(|()| offset + 1));
        }
        Ok(ControlFlow::Continue(offset + 1))
    }

    /// Narrows the partition's range to what the log still has.
    fn restart(
        &mut self,
        partition: i32,
        cluster: &Cluster,
        inbox: &mut Inbox<'_>,
    ) -> Result<ControlFlow<(), i64>> {
        let log = cluster
            .consumer
            .fetch_watermarks(self.topic, partition, PATIENCE);
        let (start, end) =
            log.map_err(|it| cluster.failure("cannot get a partition's offsets", it))?;
        inbox.stop(self.topic, partition);
        let Some(offsets) = self.unread.get_mut(&partition) else {
            return Ok(ControlFlow::Continue(start));
        };
        let left = offsets.start.max(start)..offsets.end.min(end).max(offsets.start.max(start));
        self.deleted += offsets.end.abs_diff(offsets.start) - left.end.abs_diff(left.start);
        *offsets = left;
        inbox.start(self.topic, partition, offsets.start)?;
        Ok(ControlFlow::Continue(offsets.start))
    }

    /// Returns how many offsets that passes.
    fn pass(&mut self, partition: i32, next: i64, inbox: &mut Inbox<'_>) -> u64 {
        let Some(offsets) = self.unread.get_mut(&partition) else {
            return 0;
        };
        let next = next.clamp(offsets.start, offsets.end);
        let passed = next.abs_diff(std::mem::replace(&mut offsets.start, next));
        if offsets.is_empty() {
            self.unread.remove(&partition);
            inbox.stop(self.topic, partition);
        }
        passed
    }

    fn missed(&self) -> Missed {
        Missed {
            unread: offsets_in(&self.unread),
            deleted: self.deleted,
        }
    }
}
