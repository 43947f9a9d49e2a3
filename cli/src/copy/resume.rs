//! Finds where a copy goes on, and makes sure that the destination holds nothing but its records.

use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use kpart::Rule;
use kpart::copy::{Origin, Progress};

use super::destination::Destination;
use super::{Job, now};
use crate::commands::copy::Args;
use crate::kafka::{Cluster, Streams, Views};

const DEFAULT_SCHEME: &str = "murmur2";
/// A transaction's records can show a moment before its offsets do.
const MARKER_WAIT: Duration = Duration::from_secs(1);

/// The scheme's name and rule.
pub fn scheme(views: &Views, args: &Args, to: &Destination, id: &str) -> Result<(String, Rule)> {
    let Some(given) = &args.scheme else {
        return Ok(match stored(views, to, id)? {
            Some(Progress { origin, .. }) => {
                let rule = Rule::from_id(origin.rule);
                (
                    origin.scheme,
                    rule.context("the copy began with a scheme from a later kpart")?,
                )
            }
            None => (DEFAULT_SCHEME.to_owned(), Rule::from_name(DEFAULT_SCHEME)?),
        });
    };
    ensure!(
        given.rule.scheme().is_some(),
        "{} ignores the key, so it would split every key. Give a scheme such as {DEFAULT_SCHEME}",
        given.name
    );
    Ok((given.name.clone(), given.rule))
}

fn stored(views: &Views, to: &Destination, id: &str) -> Result<Option<Progress>> {
    if to.is_missing {
        return Ok(None);
    }
    let commits = views.groups.commits(id)?;
    let name = &to.topic.name;
    let progress = Progress::from_commits(name, |topic| commits.of(topic)).map_err(|cause| {
        anyhow!(
            "cannot go on from the progress in the group {id}, because {cause}. {}",
            start_over(name)
        )
    })?;
    // The brokers take a moment to forget a deleted topic's offsets.
    Ok(progress.filter(|it| !to.topic.is_other_than(&it.origin.destination_id)))
}

pub fn start_over(destination: &str) -> String {
    format!("To start over, delete {destination}, or name a new topic with --to and -n.")
}

impl Job<'_> {
    /// Changes nothing, so another copy may be running.
    pub(super) fn look_before_writing(&self) -> Result<Progress> {
        let to = &self.destination.topic;
        if self.destination.is_missing {
            return self.progress(vec![0; to.partitions.get() as usize]);
        }
        let look = || {
            let starts = self.views.starts(&to.name, to.partitions)?;
            let ends = self.views.stable_ends(&to.name, to.partitions)?;
            let progress = self.progress(starts.clone())?;
            let intruder = self.first_intruder(&progress, &starts, &ends)?;
            anyhow::Ok((progress, intruder))
        };
        let (mut progress, mut intruder) = look()?;
        if intruder.is_some() {
            std::thread::sleep(MARKER_WAIT);
            (progress, intruder) = look()?;
        }
        self.refuse(intruder).map(|()| progress)
    }

    /// For the writer, when it has no transaction open.
    pub(super) fn recover(&self) -> Result<Progress> {
        let to = &self.destination.topic;
        let starts = self.views.starts(&to.name, to.partitions)?;
        let ends = loop {
            let ends = self.views.ends(&to.name, to.partitions)?;
            if let Some(partition) = self
                .views
                .settle(&to.name, &ends, self.transaction_wait())?
            {
                bail!(
                    "another producer has a transaction open in partition {partition} of {}. Stop \
                     it, or name a new topic with --to and -n",
                    to.name
                );
            }
            // The marker that ended a transaction has an offset too.
            if self.views.ends(&to.name, to.partitions)? == ends {
                break ends;
            }
            let progress = self.progress(starts.clone())?;
            self.refuse(self.first_intruder(&progress, &starts, &ends)?)?;
        };
        let mut progress = self.progress(starts.clone())?;
        if let Some(partition) = (0..ends.len()).find(|&at| ends[at] < progress.ends[at]) {
            bail!(
                "partition {partition} of {} has lost records that were copied to it. {}",
                to.name,
                start_over(&to.name)
            );
        }
        self.refuse(self.first_intruder(&progress, &starts, &ends)?)?;
        let mut tail = self.tail(&self.views.all, &progress, &starts, &ends)?;
        for partition in 0..ends.len() {
            while tail.next(partition)?.is_some() {
                progress.add_aborted(1);
            }
        }
        progress.ends = ends;
        Ok(progress)
    }

    /// The stored progress, or else that of a copy which is about to begin.
    fn progress(&self, starts: Vec<i64>) -> Result<Progress> {
        let (source, to) = (&self.source, &self.destination.topic);
        let Some(progress) = stored(&self.views, &self.destination, &self.id)? else {
            let origin = Origin {
                source: source.name.clone(),
                source_id: source.id.clone(),
                destination_id: to.id.clone(),
                scheme: self.scheme.clone(),
                rule: self.layout.rule.id(),
            };
            let positions = self.views.starts(&source.name, source.partitions)?;
            return Ok(Progress::new(origin, positions, starts, now()));
        };
        let origin = &progress.origin;
        let mismatch = if origin.source != source.name {
            format!("holds a copy of another topic, {}", origin.source)
        } else if source.is_other_than(&origin.source_id) {
            format!(
                "holds a copy of an earlier topic with the name {}",
                source.name
            )
        } else if origin.rule != self.layout.rule.id() {
            format!(
                "holds a copy by {}, and two schemes would split its keys",
                origin.scheme
            )
        } else if progress.ends.len() != starts.len() {
            format!(
                "had {} partitions when the copy began, so its keys would move",
                progress.ends.len()
            )
        } else {
            return Ok(progress);
        };
        bail!("{} {mismatch}. {}", to.name, start_over(&to.name))
    }

    /// The destination past what the copy has committed.
    fn tail<'a>(
        &'a self,
        view: &'a Cluster,
        progress: &Progress,
        starts: &[i64],
        ends: &[i64],
    ) -> Result<Streams<'a>> {
        let from = Vec::from_iter(
            progress
                .ends
                .iter()
                .zip(starts)
                .map(|(end, start)| *end.max(start)),
        );
        Streams::new(view, &self.destination.topic.name, &from, ends)
    }

    fn first_intruder(
        &self,
        progress: &Progress,
        starts: &[i64],
        ends: &[i64],
    ) -> Result<Option<(usize, i64)>> {
        self.tail(&self.views.committed, progress, starts, ends)?
            .find_any()
    }

    fn refuse(&self, intruder: Option<(usize, i64)>) -> Result<()> {
        let Some((partition, offset)) = intruder else {
            return Ok(());
        };
        bail!(
            "{} holds records that this copy did not write, such as offset {offset} of partition \
             {partition}. Name a new topic with --to and -n.",
            self.destination.topic.name
        )
    }
}
