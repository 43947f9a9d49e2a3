//! What a copy has done or would do, as sentences and as JSON.

use std::io::{self, Write};

use kpart::copy::{Carried, Checked, Doubt, Doubts, Forecast, Progress, Verdict};
use kpart::words::{counted, number, shown};
use serde::Serialize;

use super::Job;
use crate::Status;
use crate::commands::copy::Args;
use crate::output::Output;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Planned,
    Copied,
    /// A cut-over was meant, but the source has newer records.
    Behind,
    Stopped,
    Unproven,
    Failed,
}

#[derive(Serialize)]
pub struct Report {
    pub status: Outcome,
    source: String,
    destination: String,
    scheme: String,
    partitions: i32,
    created: bool,
    /// With those of earlier runs.
    records: u64,
    new_records: u64,
    aborted_records: u64,
    offsets_left_behind: u64,
    plan: Option<Plan>,
    check: Option<Check>,
    doubts: Doubts,
    groups: Vec<Group>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Plan {
    records_by_partition: Vec<u64>,
    moved_records: u64,
    settings: kpart::copy::Settings,
}

#[derive(Serialize)]
struct Check {
    exact: bool,
    problem: Option<String>,
    matched: u64,
    only_in_source: u64,
    only_in_destination: u64,
}

#[derive(Serialize)]
struct Group {
    group: String,
    carried: bool,
    unread: u64,
    repeats: u64,
    deleted_unread: u64,
    offsets: Option<Vec<i64>>,
}

impl Outcome {
    pub fn exit_status(self) -> Status {
        match self {
            Self::Planned | Self::Copied => Status::Fine,
            Self::Failed => Status::Finding,
            Self::Behind | Self::Stopped | Self::Unproven => Status::TooLittleEvidence,
        }
    }
}

impl Report {
    pub fn new(job: &Job<'_>) -> Self {
        Self {
            status: Outcome::Planned,
            source: job.args.topic.clone(),
            destination: job.args.to.clone(),
            scheme: job.scheme.clone(),
            partitions: job.layout.partitions.get(),
            created: job.destination.is_missing,
            records: 0,
            new_records: 0,
            aborted_records: 0,
            offsets_left_behind: 0,
            plan: None,
            check: None,
            doubts: Doubts::default(),
            groups: Vec::new(),
            notes: job.destination.notes.clone(),
        }
    }

    pub fn foresee(&mut self, job: &Job<'_>, forecast: Forecast) {
        self.records = forecast.records.iter().sum();
        self.new_records = forecast.pending;
        self.doubts = forecast.doubts;
        let groups = job.args.groups.iter().zip(forecast.groups);
        self.groups = Vec::from_iter(groups.map(|(name, it)| Group::new(name, it, false)));
        self.plan = Some(Plan {
            records_by_partition: forecast.records,
            moved_records: forecast.moved,
            settings: job.destination.topic.settings.own.clone(),
        });
    }

    pub fn count(&mut self, before: &Progress, after: &Progress) {
        self.records = after.records();
        self.new_records = self.records.saturating_sub(before.records());
        self.aborted_records = after.aborted();
    }

    pub fn judge(&mut self, checked: &Checked, left_behind: u64, args: &Args) {
        let is_cut_over = args.follow || !args.groups.is_empty();
        let problem;
        (self.status, problem) = match &checked.verdict {
            Verdict::Failed(fault) => (Outcome::Failed, Some(fault.clone())),
            Verdict::Unproven(reason) => (Outcome::Unproven, Some(reason.clone())),
            _ if is_cut_over && left_behind > 0 => (Outcome::Behind, None),
            Verdict::Exact | Verdict::Thinned => (Outcome::Copied, None),
        };
        self.offsets_left_behind = left_behind;
        self.doubts = checked.doubts.clone();
        self.check = Some(Check {
            exact: checked.verdict == Verdict::Exact,
            problem,
            matched: checked.matched,
            only_in_source: checked.only_in_source,
            only_in_destination: checked.only_in_destination,
        });
    }

    pub fn add_group(&mut self, name: &str, carried: Carried, had_offsets: bool) {
        let is_carried = carried.deleted == 0;
        if !is_carried {
            self.status = Outcome::Failed;
        } else if had_offsets {
            let (name, to) = (shown(name.as_bytes()), &self.destination);
            self.notes.push(format!(
                "The group {name} already had offsets in {to}. They were replaced."
            ));
        }
        self.groups.push(Group::new(name, carried, is_carried));
    }

    pub fn print(&self, out: &mut Output) -> io::Result<()> {
        if out.wants_json() {
            return out.json(self);
        }
        let word = format!("{:?}  ", self.status).to_uppercase();
        out.paragraph(&word, &self.headline())?;
        let paragraphs = [
            self.plan.as_ref().map(|plan| self.planned(plan)),
            self.check.as_ref().map(|check| self.checked(check)),
            self.left_behind(),
        ];
        let doubts = [
            doubted(
                &self.doubts.tied,
                "have the same timestamp, so their order is a guess",
            ),
            doubted(
                &self.doubts.against_time,
                "are not in order of time, to keep a partition's own order",
            ),
            self.aborted(),
        ];
        let groups = self.groups.iter().map(|group| self.carried(group));
        let all = (paragraphs.into_iter().flatten().chain(groups))
            .chain(doubts.into_iter().flatten())
            .chain(self.notes.iter().cloned());
        for paragraph in all {
            writeln!(out)?;
            out.paragraph("", &paragraph)?;
        }
        Ok(())
    }

    fn headline(&self) -> String {
        let Self {
            source,
            destination,
            scheme,
            ..
        } = self;
        let records = counted(self.records, "record");
        let partitions = counted(self.partitions as u64, "partition");
        let what =
            format!("{records} from {source} to {destination}, by {scheme} in {partitions}.");
        let new = number(self.new_records);
        let is_resumed = self.new_records != self.records;
        match self.status {
            Outcome::Planned if is_resumed => {
                format!("Nothing was changed. The copy is of {what} It has {new} to go.")
            }
            Outcome::Planned => format!("Nothing was changed. The copy would write {what}"),
            Outcome::Stopped => format!(
                "The copy has written {what} It is not checked, and may not be complete. Run the same command to go on."
            ),
            _ if is_resumed => format!("The copy has written {what} This run wrote {new} of them."),
            _ => format!("The copy has written {what}"),
        }
    }

    fn planned(&self, plan: &Plan) -> String {
        let counts = || plan.records_by_partition.iter().copied();
        let mut text = format!(
            "{} would change partition. A partition would hold between {} and {}.",
            counted(plan.moved_records, "record"),
            number(counts().min().unwrap_or(0)),
            counted(counts().max().unwrap_or(0), "record")
        );
        if self.created {
            let settings = plan
                .settings
                .iter()
                .map(|(name, value)| format!("{name}={value}"));
            let settings = match Vec::from_iter(settings).join(", ") {
                none if none.is_empty() => "the brokers' default settings".to_owned(),
                some => some,
            };
            text += &format!(" {} would be created with {settings}.", self.destination);
        }
        text
    }

    fn checked(&self, check: &Check) -> String {
        let matched = counted(check.matched, "record");
        match (&check.problem, check.exact) {
            (Some(problem), _) => {
                format!("{problem} {}", super::resume::start_over(&self.destination))
            }
            (None, true) => {
                format!("Both topics were read again, and they hold the same {matched}.")
            }
            (None, false) => format!(
                "Both topics were read again, and they share {matched}. Compaction or retention has \
                 since removed {} of the source's records from the destination, and {} of the \
                 destination's from the source.",
                number(check.only_in_source),
                number(check.only_in_destination)
            ),
        }
    }

    fn left_behind(&self) -> Option<String> {
        (self.offsets_left_behind > 0).then(|| {
            format!(
                "{} is still being written, and has {} past the copy. Stop its producers and run \
                 the copy again before any reader moves.",
                self.source,
                counted(self.offsets_left_behind, "offset")
            )
        })
    }

    fn carried(&self, group: &Group) -> String {
        let (name, to) = (shown(group.group.as_bytes()), &self.destination);
        let (unread, repeats) = (
            counted(group.unread, "record"),
            counted(group.repeats, "record"),
        );
        match (self.status, group.carried) {
            (Outcome::Planned, _) => {
                format!("The group {name} has {unread} to read, and would repeat {repeats}.")
            }
            (_, true) => format!(
                "The group {name} can go on in {to}. It has {unread} to read, and repeats {repeats}."
            ),
            (_, false) => format!(
                "The group {name} was not carried over, because {to} has already deleted {} that \
                 it has not read. Let it drain {} first, with kpart wait.",
                counted(group.deleted_unread, "record"),
                self.source
            ),
        }
    }

    fn aborted(&self) -> Option<String> {
        (self.aborted_records > 0).then(|| {
            format!(
                "Interrupted runs have left {} in {}. A reader sees them as repeats unless it has \
                 isolation.level=read_committed, which is not the default of Java's consumer.",
                counted(self.aborted_records, "aborted record"),
                self.destination
            )
        })
    }
}

impl Group {
    fn new(name: &str, carried: Carried, is_carried: bool) -> Self {
        Self {
            group: name.to_owned(),
            carried: is_carried,
            unread: carried.unread,
            repeats: carried.repeats,
            deleted_unread: carried.deleted,
            offsets: is_carried.then_some(carried.offsets),
        }
    }
}

fn doubted(doubt: &Doubt, what: &str) -> Option<String> {
    let [first, second] = doubt.examples.first()?;
    Some(format!(
        "For {}, records from different partitions {what}. In the source, offset {} of partition \
         {} was put before offset {} of partition {}, for example.",
        counted(doubt.keys, "key"),
        first.offset,
        first.partition,
        second.offset,
        second.partition
    ))
}
