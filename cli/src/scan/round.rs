//! Reads the newest records of a few topics side by side, and audits each.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::Result;
use kpart::PartitionCount;
use kpart::audit::{Audit, Options, Record, Start};

use crate::kafka::{Cluster, Edge};
use crate::report::ranking::Scanned;
use crate::signals::was_interrupted;
use crate::topic::Origin;
use crate::topic::live::{self, Plan, Request, Surveyed, TRANSACTION_POLL, bytes_in, offsets_in};

const TOPIC_OFFSETS: i64 = 10_000;
/// A topic whose sample is larger than this is read again, from nearer its end.
const TOPIC_BYTES: usize = 32 << 20;

pub struct Round<'a> {
    pub cluster: &'a Cluster,
    /// For each topic's audit.
    pub options: Options,
    pub last: Option<i64>,
    /// When the topics' ends were taken.
    pub started: Instant,
    pub transaction_wait: Duration,
}

struct Sample<'a> {
    name: &'a str,
    topic: &'a Surveyed,
    readable_ends: Vec<i64>,
    is_compacted: bool,
    /// How many offsets to read of each partition.
    last: i64,
}

struct Intake {
    audit: Audit,
    records: i64,
    bytes: usize,
    max_bytes: usize,
}

impl Round<'_> {
    pub fn scan(
        &self,
        topics: &[(String, Surveyed)],
        tick: &mut dyn FnMut(),
    ) -> Result<Vec<Scanned>> {
        let names = Vec::from_iter(topics.iter().map(|it| it.0.as_str()));
        let compacted = self.cluster.compacted_topics(&names);
        let (mut scanned, mut samples) = (Vec::new(), Vec::new());
        for ((name, topic), ends) in topics.iter().zip(self.readable_ends(topics)) {
            match ends {
                Ok(readable_ends) => samples.push(Sample {
                    name,
                    topic,
                    readable_ends,
                    is_compacted: compacted.contains(name),
                    last: (self.last).unwrap_or(live::share_of(TOPIC_OFFSETS, topic.count)),
                }),
                Err(reason) => {
                    scanned.push(unread(name, Some(topic.count), &format!("{reason:#}")))
                }
            }
        }
        while !samples.is_empty() {
            samples = self.read(samples, &mut scanned, tick)?;
        }
        Ok(scanned)
    }

    /// A healthy transactional producer nearly always has one open, and commits it soon. All rounds
    /// share the wait, since it is for the transactions that were open at the start.
    fn readable_ends(&self, topics: &[(String, Surveyed)]) -> Vec<Result<Vec<i64>>> {
        let asked = Vec::from_iter(topics.iter().map(|it| (it.0.as_str(), &it.1.leaders[..])));
        loop {
            let ends = self.cluster.edges_of_many(&asked, Edge::ReadableEnd);
            let is_settled = (ends.iter().zip(topics))
                .all(|(ends, (_, topic))| ends.iter().all(|it| topic.log.is_within(it)));
            if is_settled || self.started.elapsed() >= self.transaction_wait || was_interrupted() {
                return ends;
            }
            std::thread::sleep(TRANSACTION_POLL);
        }
    }

    /// Returns the samples that were too large, each made smaller.
    fn read<'s>(
        &self,
        samples: Vec<Sample<'s>>,
        scanned: &mut Vec<Scanned>,
        tick: &mut dyn FnMut(),
    ) -> Result<Vec<Sample<'s>>> {
        let plans = Vec::from_iter(samples.iter().map(|it| self.plan(it)));
        let mut intakes = Vec::from_iter(samples.iter().map(|it| self.intake(it)));
        let windows = (samples.iter().zip(&plans)).map(|(it, plan)| (it.name, plan.window.clone()));
        let visit = &mut |at: usize, record: &Record<'_>| intakes[at].add(record);
        let results = live::read_ranges(self.cluster, windows.collect(), visit, &mut |_| tick())?;

        let mut too_large = Vec::new();
        for ((sample, plan), (intake, missed)) in
            (samples.into_iter().zip(plans)).zip(intakes.into_iter().zip(results))
        {
            let Sample {
                name, topic, last, ..
            } = sample;
            match missed {
                Err(reason) => {
                    scanned.push(unread(name, Some(topic.count), &format!("{reason:#}")))
                }
                Ok(_) if intake.bytes > intake.max_bytes && !was_interrupted() => {
                    let fitting = intake.records * 3 / 4 / plan.window.len() as i64;
                    let last = fitting.clamp(1, last - 1);
                    too_large.push(Sample { last, ..sample });
                }
                Ok(missed) => {
                    let mut audit = intake.audit;
                    let is_whole = (plan.starts.values()).eq(&topic.log.starts);
                    let mut notes = plan.gaps;
                    notes.extend(missed.gaps(offsets_in(&plan.window)));
                    if !notes.is_empty() {
                        audit.mark_partial();
                    }
                    notes.extend((!is_whole).then(|| live::only_the_last(last)));
                    let origin = Origin::of_live(name, notes, !is_whole);
                    scanned.push(Scanned {
                        audit,
                        origin,
                        failure: None,
                    });
                }
            }
        }
        Ok(too_large)
    }

    fn plan(&self, sample: &Sample<'_>) -> Plan {
        let request = Request {
            topic: sample.name,
            count: sample.topic.count,
            start: &Start::Beginning,
            last: Some(sample.last),
            transaction_wait: self.transaction_wait,
        };
        Plan::within(
            &sample.topic.log,
            &sample.readable_ends,
            &Default::default(),
            &request,
        )
    }

    fn intake(&self, sample: &Sample<'_>) -> Intake {
        let mut options = self.options.clone();
        (options.partitions, options.compacted) = (Some(sample.topic.count), sample.is_compacted);
        let mut audit = Audit::new(options);
        audit.mark_exact();
        let may_shrink = self.last.is_none() && sample.last > 1;
        Intake {
            audit,
            records: 0,
            bytes: 0,
            max_bytes: if may_shrink { TOPIC_BYTES } else { usize::MAX },
        }
    }
}

impl Intake {
    fn add(&mut self, record: &Record<'_>) -> Result<ControlFlow<()>> {
        self.audit.add(record)?;
        self.records += 1;
        self.bytes += bytes_in(record);
        Ok(match self.bytes > self.max_bytes {
            true => ControlFlow::Break(()),
            false => ControlFlow::Continue(()),
        })
    }
}

/// A topic that could not be read has an audit too, of no records.
pub fn unread(name: &str, partitions: Option<PartitionCount>, reason: &str) -> Scanned {
    let mut options = Options::default();
    options.partitions = partitions;
    let mut audit = Audit::new(options);
    audit.mark_partial();
    let notes = vec![format!("The topic could not be read: {reason}.")];
    Scanned {
        audit,
        origin: Origin::of_live(name, notes, false),
        failure: Some(reason.to_owned()),
    }
}
