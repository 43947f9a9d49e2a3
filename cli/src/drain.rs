//! `kpart wait`: watches consumer groups until they have committed all that a topic held.

use std::io::Write;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use kpart::PartitionCount;
use kpart::words::{self, counted, shown};
use serde::Serialize;

use crate::Status;
use crate::commands::wait::Args;
use crate::kafka::{Commits, Deleted, Settings, Streams, Views};
use crate::meter::{Meter, offsets_between};
use crate::output::{Output, tell};

const POLL: Duration = Duration::from_millis(250);
/// Compaction can remove the last record that a group was still to read.
const BETWEEN_LOOKS: Duration = Duration::from_secs(5);

#[derive(Serialize)]
struct Report<'a> {
    topic: &'a str,
    drained: bool,
    ends: &'a [i64],
    groups: Vec<Lag<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct Lag<'a> {
    group: &'a str,
    /// Offsets that it has not committed, in the partitions that still hold a record for it.
    behind: u64,
    partitions: Vec<i32>,
}

/// The topic as it was at the start.
struct Goal<'a> {
    views: &'a Views,
    topic: &'a str,
    count: PartitionCount,
    starts: Vec<i64>,
    ends: Vec<i64>,
}

struct Group<'a> {
    name: &'a str,
    /// Where it would go on in each partition.
    positions: Vec<i64>,
    /// For each partition, an offset from which no record lies before the end.
    empty_from: Vec<i64>,
    next_look: Instant,
}

pub fn run(args: &Args, out: &mut Output) -> Result<Status> {
    let started = Instant::now();
    let topic = &args.topic;
    let settings = Settings::new(&args.cluster, "kpart-wait")?.keeping_brokers();
    let (views, count) = Views::connect(&settings, topic)?;
    let goal = Goal {
        views: &views,
        topic,
        count,
        ends: views.ends(topic, count)?,
        starts: views.starts(topic, count)?,
    };
    let mut notes = Vec::new();
    let mut groups = Vec::new();
    for name in &args.groups {
        let commits = views.groups.commits(name)?;
        notes.extend(goal.doubt_about(name, &commits)?);
        groups.push(Group {
            name,
            positions: goal.positions(&commits),
            empty_from: goal.ends.clone(),
            next_look: started,
        });
    }
    let lag = |group: &Group<'_>| group.lag(&goal).behind;
    let at_first: u64 = groups.iter().map(lag).sum();
    if at_first > 0 {
        notes.iter().for_each(tell);
    }
    let mut meter = Meter::new("Waiting");
    loop {
        let is_last = started.elapsed() >= args.timeout;
        for group in &mut groups {
            group.update(&goal, is_last)?;
        }
        let behind: u64 = groups.iter().map(lag).sum();
        if behind == 0 || is_last {
            break;
        }
        meter.show(at_first.saturating_sub(behind), at_first);
        std::thread::sleep(POLL);
    }
    drop(meter);

    let groups = Vec::from_iter(groups.iter().map(|group| group.lag(&goal)));
    let report = Report {
        topic,
        drained: groups.iter().all(|it| it.behind == 0),
        ends: &goal.ends,
        groups,
        notes,
    };
    report.print(out)?;
    Ok(if report.drained {
        Status::Fine
    } else {
        Status::Finding
    })
}

impl Goal<'_> {
    fn positions(&self, commits: &Commits) -> Vec<i64> {
        let offsets = commits.offsets(self.topic, self.ends.len());
        let pairs = offsets.iter().zip(&self.starts);
        pairs.map(|(it, start)| *it.max(start)).collect()
    }

    fn doubt_about(&self, group: &str, commits: &Commits) -> Result<Option<String>> {
        let offsets = commits.offsets(self.topic, self.ends.len());
        // The group may have read on since the goal was set.
        let ends = self.views.ends(self.topic, self.count)?;
        let name = shown(group.as_bytes());
        ensure!(
            offsets_between(&ends, &offsets) == 0,
            "the group {name} has committed offsets past the topic's end, so they do not say what \
             it has read. Reset them"
        );
        let deleted = offsets_between(&offsets, &self.starts);
        Ok(if commits.of(self.topic).is_empty() {
            Some(format!(
                "The group {name} had committed nothing on this topic. Check its name."
            ))
        } else {
            let offsets = counted(deleted, "offset");
            (deleted > 0).then(|| {
                format!("The topic had deleted {offsets} that the group {name} had not committed.")
            })
        })
    }

    /// Whether a consumer at `position` would get a record before the end, or would have.
    fn has_record(&self, partition: usize, position: i64) -> Result<bool> {
        let mut starts = self.ends.clone();
        starts[partition] = position;
        let mut streams = Streams::new(&self.views.committed, self.topic, &starts, &self.ends)?;
        match streams.next(partition) {
            Err(error) if error.is::<Deleted>() => Ok(true),
            next => Ok(next?.is_some()),
        }
    }
}

impl<'a> Group<'a> {
    /// A group commits the offset after its last record. Transaction markers, aborted records and
    /// holes from compaction may lie between that and the end, so only a look can tell.
    fn update(&mut self, goal: &Goal<'_>, is_last: bool) -> Result<()> {
        let positions = goal.positions(&goal.views.groups.commits(self.name)?);
        if positions != self.positions {
            self.positions = positions;
            self.next_look = Instant::now() + POLL / 2;
        }
        if Instant::now() < self.next_look && !is_last {
            return Ok(());
        }
        let stable_ends = goal.views.stable_ends(goal.topic, goal.count)?;
        let mut wait = BETWEEN_LOOKS;
        for at in self.lag(goal).partitions.into_iter().map(|it| it as usize) {
            if stable_ends[at] < goal.ends[at] {
                wait = POLL;
            } else if !goal.has_record(at, self.positions[at])? {
                self.empty_from[at] = self.positions[at];
            } else if !is_last {
                break;
            }
        }
        self.next_look = Instant::now() + wait;
        Ok(())
    }

    fn lag(&self, goal: &Goal<'_>) -> Lag<'a> {
        let pending = (0..goal.ends.len()).filter(|&at| self.positions[at] < self.empty_from[at]);
        Lag {
            group: self.name,
            behind: pending
                .clone()
                .map(|at| (goal.ends[at] - self.positions[at]) as u64)
                .sum(),
            partitions: pending.map(|at| at as i32).collect(),
        }
    }
}

impl Report<'_> {
    fn print(&self, out: &mut Output) -> std::io::Result<()> {
        if out.wants_json() {
            return out.json(self);
        }
        let topic = self.topic;
        match self.drained {
            true => out.paragraph(
                "DRAINED  ",
                &format!("Every group has committed all that {topic} held."),
            )?,
            false => out.paragraph(
                "BEHIND  ",
                &format!("The time ran out before {topic} was drained."),
            )?,
        }
        let lags = self.groups.iter().filter(|it| it.behind > 0).map(|lag| {
            format!(
                "The group {} is {} behind, in {}.",
                shown(lag.group.as_bytes()),
                counted(lag.behind, "offset"),
                words::partitions(&lag.partitions)
            )
        });
        for sentence in lags.chain(self.notes.iter().cloned()) {
            writeln!(out)?;
            out.paragraph("", &sentence)?;
        }
        Ok(())
    }
}
