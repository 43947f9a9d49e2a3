//! Moves the records, in transactions that hold the copy's progress too.

use std::time::{Duration, Instant};

use anyhow::{Context, Error, Result, ensure};
use kpart::copy::{Merge, Outline, Progress};
use kpart::words::counted;

use super::rounds::{Rounds, Step};
use super::{Job, now};
use crate::kafka::{Aborted, Failure, Message, Streams, Writer};
use crate::meter::{Meter, offsets_between};
use crate::output::tell;

/// A transaction ends at the first of these, so a killed copy loses little work.
const MAX_RECORDS: u64 = 250_000;
const MAX_BYTES: usize = 64 << 20;
const MAX_TIME: Duration = Duration::from_secs(1);
/// Reading the clock for each record would slow the copy.
const RECORDS_BETWEEN_CLOCKS: u64 = 256;
/// The brokers forget offsets that nobody commits for a week.
const MAX_TIME_WITHOUT_COMMIT: Duration = Duration::from_secs(3600);
const MAX_FAILURES_IN_A_ROW: u32 = 5;

/// The records that were sent since the last commit.
struct Transaction {
    counts: Vec<i64>,
    records: u64,
    bytes: usize,
    began: Instant,
}

/// A copy from one recovery to its end, or to the next failure.
struct Attempt<'a> {
    job: &'a Job<'a>,
    writer: &'a mut Writer,
    progress: Progress,
    /// The destination's ends, with the markers of the committed transactions.
    log_ends: Vec<i64>,
    transaction: Transaction,
    has_committed: bool,
    meter: Meter,
    now: i64,
}

impl Job<'_> {
    pub(super) fn transfer(&self, rounds: &mut Rounds) -> Result<Progress> {
        let to = &self.destination;
        let mut settings = self.settings.clone();
        settings.force("compression.type", &to.compression);
        let writer = Writer::new(
            settings,
            &to.topic.name,
            &self.id,
            to.topic.limits.max_batch_bytes,
        );
        let mut writer =
            writer.with_context(|| format!("cannot start transactions as {}", self.id))?;
        let progress = self.attempts(&mut writer, rounds);
        writer.abandon();
        progress.map_err(|error| self.explain_write(error))
    }

    fn attempts(&self, writer: &mut Writer, rounds: &mut Rounds) -> Result<Progress> {
        let mut failures = 0;
        loop {
            let mut attempt = Attempt::new(self, writer, self.recover()?);
            let error = match attempt.run(rounds) {
                Ok(()) => return Ok(attempt.progress),
                Err(error) => error,
            };
            failures = if attempt.has_committed {
                1
            } else {
                failures + 1
            };
            drop(attempt);
            if !error.is::<Aborted>() || failures == MAX_FAILURES_IN_A_ROW {
                return Err(error);
            }
            writer.abort()?;
            tell(format_args!(
                "A transaction failed, so the copy goes on from the one before: {error:#}"
            ));
        }
    }

    fn explain_write(&self, error: Error) -> Error {
        let to = &self.args.to;
        match error.downcast_ref::<Failure>() {
            Some(failure) if failure.is_fenced() => Error::msg(format!(
                "another copy to {to} has taken over, or this one stalled for longer than its \
                 transaction may last. If no other is running, run it again"
            )),
            _ if error.is::<Aborted>() => error.context(format!("cannot write to {to}")),
            _ => error,
        }
    }
}

impl<'a> Attempt<'a> {
    fn new(job: &'a Job<'a>, writer: &'a mut Writer, progress: Progress) -> Self {
        Self {
            job,
            writer,
            log_ends: progress.ends.clone(),
            transaction: Transaction::new(progress.ends.len()),
            progress,
            has_committed: false,
            meter: Meter::new("Copying"),
            now: now(),
        }
    }

    fn run(&mut self, rounds: &mut Rounds) -> Result<()> {
        let job = self.job;
        let starts = self.progress.positions.clone();
        let mut streams = Streams::new(&job.views.committed, &job.source.name, &starts, &starts)?;
        let mut merge = Merge::default();
        let mut has_caught_up = false;
        loop {
            let step = job.next_step(rounds, &self.progress.positions)?;
            self.now = now();
            streams.extend(&step.round.visible)?;
            self.copy_round(&step, &starts, &mut merge, &mut |partition| {
                let message = streams.next(partition).map_err(|it| job.explain_read(it))?;
                message
                    .map(|it| Ok((it.outline(&job.layout)?, it)))
                    .transpose()
            })?;
            if step.is_last {
                return Ok(());
            }
            job.ensure_destination_is_unchanged()?;
            if !std::mem::replace(&mut has_caught_up, true) {
                self.meter.tell(format_args!(
                    "Caught up after {}, and following. To finish, stop the producers and press Ctrl-C once.",
                    counted(self.progress.records(), "record")
                ));
            }
        }
    }

    fn copy_round(
        &mut self,
        step: &Step,
        starts: &[i64],
        merge: &mut Merge<Message>,
        read: &mut impl FnMut(usize) -> Result<Option<(Outline, Message)>>,
    ) -> Result<()> {
        let destination = &self.job.destination;
        let all = offsets_between(starts, &step.round.visible);
        merge.begin(&step.round, read)?;
        while let Some((record, message)) = merge.next(read)? {
            let newest = self.progress.newest(record.target);
            if let Err(unfit) = destination.topic.limits.admit(&record, newest, self.now) {
                let mut positions = merge.positions();
                positions[record.partition] = record.offset;
                self.commit(positions, None)?;
                return Err(destination.refusal(unfit));
            }
            self.writer.send(message, record.target)?;
            self.progress.add(&record);
            if self.transaction.add(&record) {
                self.commit(merge.positions(), None)?;
                self.meter
                    .show(offsets_between(starts, &self.progress.positions), all);
                if self.job.should_stop() {
                    return Ok(());
                }
            }
        }
        let positions = merge.positions();
        let is_stale =
            !self.has_committed || self.transaction.began.elapsed() > MAX_TIME_WITHOUT_COMMIT;
        match positions != self.progress.positions || is_stale {
            true => self.commit(positions, Some(step.time))?,
            false => self.progress.catch_up(step.time),
        }
        self.meter
            .show(offsets_between(starts, &self.progress.positions), all);
        Ok(())
    }

    fn commit(&mut self, positions: Vec<i64>, caught_up_at: Option<i64>) -> Result<()> {
        let Job {
            source, views, id, ..
        } = self.job;
        let to = &self.job.destination.topic;
        self.now = now();
        (self.progress).advance(
            positions,
            self.transaction.records,
            &source.limits,
            self.now,
        );
        if let Some(time) = caught_up_at {
            self.progress.catch_up(time);
        }
        let written = || {
            self.transaction
                .counts
                .iter()
                .enumerate()
                .filter(|it| *it.1 > 0)
        };
        for (partition, count) in written() {
            self.log_ends[partition] += count;
            self.progress.ends[partition] = self.log_ends[partition];
        }
        let cannot_write = || format!("cannot write to {}", to.name);
        let cannot_store = || format!("cannot store the progress in the group {id}");
        self.writer.flush().with_context(cannot_write)?;
        for (topic, commits) in [&source.name, &to.name]
            .into_iter()
            .zip(self.progress.to_commits())
        {
            self.writer
                .send_commits(id, topic, &commits)
                .with_context(cannot_store)?;
        }
        // The progress must not vouch for an offset that holds another producer's record.
        ensure!(
            views.ends(&to.name, to.partitions)? == self.log_ends,
            Aborted(format!(
                "{} does not end where the copy's records do",
                to.name
            ))
        );
        self.writer.commit().with_context(cannot_write)?;
        for (partition, _) in written() {
            self.log_ends[partition] += 1;
        }
        self.transaction = Transaction::new(self.log_ends.len());
        self.has_committed = true;
        Ok(())
    }
}

impl Transaction {
    fn new(partitions: usize) -> Self {
        Self {
            counts: vec![0; partitions],
            records: 0,
            bytes: 0,
            began: Instant::now(),
        }
    }

    /// Returns whether it is time to commit.
    fn add(&mut self, record: &Outline) -> bool {
        if self.records == 0 {
            self.began = Instant::now();
        }
        self.counts[record.target] += 1;
        self.records += 1;
        self.bytes += record.size;
        self.records == MAX_RECORDS
            || self.bytes >= MAX_BYTES
            || (self.records.is_multiple_of(RECORDS_BETWEEN_CLOCKS)
                && self.began.elapsed() >= MAX_TIME)
    }
}
