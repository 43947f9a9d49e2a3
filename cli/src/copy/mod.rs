//! `kpart copy`. The core decides the order, the refusals and the verdict. This does the reading
//! and the writing.

mod destination;
mod groups;
mod inspect;
mod report;
mod resume;
mod rounds;
mod topic;
mod transfer;

use std::time::Duration;

use anyhow::{Result, ensure};
use kpart::copy::{Layout, Progress, Verdict};

use crate::Status;
use crate::commands::copy::Args;
use crate::kafka::{Settings, Views};
use crate::output::Output;
use crate::signals::{self, SIGINT, SIGTERM};
use destination::Destination;
use report::{Outcome, Report};
use topic::Topic;

/// All that stays the same during a copy.
struct Job<'a> {
    args: &'a Args,
    settings: Settings,
    views: Views,
    source: Topic,
    destination: Destination,
    /// The name of the layout's rule.
    scheme: String,
    layout: Layout,
    /// The name of both the group that holds the progress, and the writer.
    id: String,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    ensure!(
        args.topic != args.to,
        "a topic cannot be copied into itself: give another name with --to"
    );
    let settings = Settings::new(&args.cluster, "kpart-copy")?.keeping_brokers();
    let (views, _) = Views::connect(&settings, &args.topic)?;
    let source = Topic::existing(&views, &args.topic)?;
    let destination = Destination::find(&views, args, &source, &settings)?;
    let id = format!("kpart-copy-{}", args.to);
    let (scheme, rule) = resume::scheme(&views, args, &destination, &id)?;
    let mut job = Job {
        layout: Layout {
            rule,
            partitions: destination.topic.partitions,
        },
        args,
        settings,
        views,
        source,
        destination,
        scheme,
        id,
    };
    let mut report = Report::new(&job);
    job.copy(&mut report)?;
    report.print(out)?;
    Ok(report.status.exit_status())
}

impl Job<'_> {
    fn copy(&mut self, report: &mut Report) -> Result<()> {
        // Nothing is changed before the first write, not even by ending another copy's writer.
        let before = self.look_before_writing()?;
        let committed = self.group_offsets(!self.args.follow)?;
        let mut rounds = self.rounds()?;
        let forecast = self.survey(&before, &rounds, &committed)?;
        if self.args.dry_run {
            self.destination.validate(&self.views)?;
            report.foresee(self, forecast);
            return Ok(());
        }
        self.destination.create(&self.views, &self.source)?;

        signals::stop_on(&[SIGINT, SIGTERM])?;
        let progress = self.transfer(&mut rounds)?;
        report.count(&before, &progress);
        self.finish(&progress, report)
    }

    fn finish(&self, progress: &Progress, report: &mut Report) -> Result<()> {
        if self.should_stop() {
            report.status = Outcome::Stopped;
            return Ok(());
        }
        let committed = self.group_offsets(true)?;
        let Some(checked) = self.check(progress, &committed)? else {
            report.status = Outcome::Stopped;
            return Ok(());
        };
        report.judge(&checked, self.left_behind(progress)?, self.args);
        if !matches!(checked.verdict, Verdict::Failed(_)) {
            self.carry(&committed, checked.groups, report)?;
        }
        Ok(())
    }

    /// To a copy that follows, the first signal means that it is time to finish.
    fn should_stop(&self) -> bool {
        signals::was_interrupted() && !self.args.follow
    }

    fn transaction_wait(&self) -> Duration {
        Duration::from_secs(self.args.transaction_wait)
    }
}

fn now() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}
