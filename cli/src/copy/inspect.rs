//! The passes that only read: the survey before a copy, and the check after it.

use anyhow::{Result, ensure};
use kpart::PartitionCount;
use kpart::copy::{Check, Checked, Forecast, Log, Merge, Outline, Progress, Side, Survey};

use super::resume::start_over;
use super::rounds::Rounds;
use super::{Job, now};
use crate::kafka::{Deleted, PATIENCE, Streams};
use crate::meter::{Meter, offsets_between};

/// The oldest records are the ones that retention threatens, and they come first.
const SURVEYED_RECORDS: u64 = 20_000;
const RECORDS_BETWEEN_UPDATES: u64 = 4096;

#[derive(Debug, thiserror::Error)]
#[error("stopped")]
struct Stopped;

/// Reads a topic that may be deleting its oldest records meanwhile.
struct Reader<'a> {
    job: &'a Job<'a>,
    topic: &'a str,
    streams: Streams<'a>,
    starts: Vec<i64>,
    positions: Vec<i64>,
    ends: Vec<i64>,
}

impl<'a> Reader<'a> {
    fn new(job: &'a Job<'a>, topic: &'a str, starts: Vec<i64>, ends: &[i64]) -> Result<Self> {
        Ok(Self {
            streams: Streams::new(&job.views.committed, topic, &starts, ends)?,
            positions: starts.clone(),
            ends: ends.to_vec(),
            job,
            topic,
            starts,
        })
    }

    fn whole(job: &'a Job<'a>, topic: &'a str, ends: &[i64]) -> Result<Self> {
        Self::new(job, topic, job.starts_of(topic, ends)?, ends)
    }

    fn next(&mut self, partition: usize) -> Result<Option<Outline>> {
        loop {
            match self.streams.next(partition) {
                Ok(Some(message)) => {
                    self.positions[partition] = message.offset();
                    return message.outline(&self.job.layout).map(Some);
                }
                Ok(None) => return Ok(None),
                Err(error) => {
                    let Some(&Deleted { offset, .. }) = error.downcast_ref() else {
                        return Err(error);
                    };
                    let start = self.job.starts_of(self.topic, &self.ends)?[partition];
                    ensure!(start > offset, error);
                    self.streams.skip_to(partition, start)?;
                }
            }
        }
    }

    /// How many offsets it has read, and how many there are.
    fn share(&self) -> [u64; 2] {
        [&self.positions, &self.ends].map(|it| offsets_between(&self.starts, it))
    }
}

impl Job<'_> {
    /// A dry run goes through the whole source. A real one looks as far as a refusal is likely.
    pub(super) fn survey(
        &self,
        progress: &Progress,
        rounds: &Rounds,
        groups: &[Vec<i64>],
    ) -> Result<Forecast> {
        let (source, limits) = (&self.source, &self.destination.topic.limits);
        let round = self.present_round(rounds)?;
        let mut starts = self.starts_of(&source.name, &round.visible)?;
        for (partition, (start, &offset)) in starts.iter_mut().zip(&progress.positions).enumerate()
        {
            if *start > offset && progress.records() > 0 {
                return Err(self.explain_read(Deleted { partition, offset }.into()));
            }
            if !self.args.dry_run {
                *start = offset.max(*start);
            }
        }
        let is_whole = self.args.dry_run || limits.is_stricter_than(&source.limits);
        let mut reader = Reader::new(self, &source.name, starts, &round.visible)?;
        let mut survey = Survey::new(progress, limits, groups);
        let mut meter = Meter::new("Reading");
        let mut merge = Merge::default();
        merge.begin(&round, &mut |at| reader.next(at).map(|it| it.zip(Some(()))))?;
        let started = now();
        for count in 1..=if is_whole { u64::MAX } else { SURVEYED_RECORDS } {
            let next = merge.next(&mut |at| reader.next(at).map(|it| it.zip(Some(()))))?;
            let Some((record, ())) = next else { break };
            survey
                .add(&record, started)
                .map_err(|it| self.destination.refusal(it))?;
            if count.is_multiple_of(RECORDS_BETWEEN_UPDATES) {
                let [done, all] = reader.share();
                meter.show(done, all);
            }
        }
        Ok(survey.finish())
    }

    /// `None` if it was stopped.
    pub(super) fn check(
        &self,
        progress: &Progress,
        groups: &[Vec<i64>],
    ) -> Result<Option<Checked>> {
        let (source, to) = (&self.source, &self.destination.topic);
        source.count_again(&self.views)?;
        self.ensure_destination_is_unchanged()?;
        // The brokers write a transaction's markers just after they have confirmed it.
        let open = self.views.settle(&to.name, &progress.ends, PATIENCE)?;
        ensure!(
            open.is_none(),
            "the copy's last transaction has not ended in {}",
            to.name
        );
        let ends = self.views.stable_ends(&to.name, to.partitions)?;
        let mut readers = [
            Reader::whole(self, &source.name, &progress.positions)?,
            Reader::whole(self, &to.name, &ends)?,
        ];
        let (mut meter, mut count) = (Meter::new("Checking"), 0_u64);
        let read = |side, partition| {
            count += 1;
            if count.is_multiple_of(RECORDS_BETWEEN_UPDATES) {
                ensure!(!self.should_stop(), Stopped);
                let [done, all] = readers[1].share();
                meter.show(done, all);
            }
            readers[usize::from(side == Side::Destination)].next(partition)
        };
        let check = match Check::read(progress, &to.limits, groups, read) {
            Err(error) if error.is::<Stopped>() => return Ok(None),
            check => check?,
        };
        let source = Log {
            limits: &source.limits,
            starts: &self.starts_of(&source.name, &progress.positions)?,
            ends: &progress.positions,
        };
        let destination = Log {
            limits: &to.limits,
            starts: &self.starts_of(&to.name, &ends)?,
            ends: &ends,
        };
        Ok(Some(check.finish(&source, &destination, now())))
    }

    /// How many offsets the source has past the copy, unless none of them can be a record.
    pub(super) fn left_behind(&self, progress: &Progress) -> Result<u64> {
        let (views, topic) = (&self.views, &self.source.name);
        let count = self.source.count_again(views)?;
        let ends = views.ends(topic, count)?;
        let offsets = offsets_between(&progress.positions, &ends);
        if offsets == 0 || offsets_between(&views.stable_ends(topic, count)?, &ends) > 0 {
            return Ok(offsets);
        }
        let streams = Streams::new(&views.committed, topic, &progress.positions, &ends)?;
        let record = streams.find_any().map_err(|it| self.explain_read(it))?;
        Ok(record.map_or(0, |_| offsets))
    }

    pub(super) fn ensure_destination_is_unchanged(&self) -> Result<()> {
        let to = &self.destination.topic;
        ensure!(
            to.count_again(&self.views)? == to.partitions,
            "{} has been given more partitions during the copy, so its keys would move. {}",
            to.name,
            start_over(&to.name)
        );
        Ok(())
    }

    /// Of as many partitions as `ends` has.
    fn starts_of(&self, topic: &str, ends: &[i64]) -> Result<Vec<i64>> {
        self.views
            .starts(topic, PartitionCount::new(ends.len() as i64)?)
    }
}
