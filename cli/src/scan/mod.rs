//! `kpart scan`: audits a sample of each topic, a few topics at a time.

mod round;

use std::path::Path;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};

use crate::Status;
use crate::commands::cluster_wide::ScanArgs;
use crate::files::{check_distinct, save};
use crate::meter::Meter;
use crate::output::Output;
use crate::report::ranking::{Ranking, State};
use crate::signals::{self, SIGINT, was_interrupted};
use crate::topic::live::{self, CLIENT_MEMORY, Surveyed, survey};
use round::{Round, unread};

/// An audit with this much holds every key of a usual sample.
const AUDIT_MEMORY: usize = 6 << 20;
const ROUND_TOPICS: usize = 32;
const ROUND_PARTITIONS: usize = 2000;

pub fn run(args: &ScanArgs, out: &mut Output) -> Result<Status> {
    let read = args.judging.read_args();
    ensure!(
        args.html.as_deref() != Some(Path::new("-")),
        "standard output has the report, so --html needs a file name"
    );
    check_distinct([&args.html, &read.cluster.settings_file])?;
    let cluster = live::connect(&read, "kpart-scan")?;
    let surveyed = survey(&cluster, &args.topics)?;
    signals::stop_on(&[SIGINT])?;
    let mut ranking = Ranking::new(&read, out.wants_json())?;
    let mut meter = Meter::counting("Scanning", "topics");
    let all = surveyed.len() as u64;

    let mut waiting = Vec::new();
    for (name, topic) in surveyed.into_iter().rev() {
        match topic {
            Ok(topic) => waiting.push((name, topic)),
            Err(reason) => ranking.add(unread(&name, None, &format!("{reason:#}")))?,
        }
    }
    let mut options = read.options();
    options.memory -= CLIENT_MEMORY;
    let at_once = (options.memory / AUDIT_MEMORY).clamp(1, ROUND_TOPICS);
    options.memory /= at_once.min(waiting.len()).max(1);
    let round = Round {
        cluster: &cluster,
        options,
        last: args.last,
        started: Instant::now(),
        transaction_wait: Duration::from_secs(args.transaction_wait),
    };
    let mut stopped_by = None;
    while !waiting.is_empty() && stopped_by.is_none() {
        let topics = next_topics(&mut waiting, at_once);
        let done = ranking.len() as u64;
        let mut has_failed = false;
        for scanned in round.scan(&topics, &mut || meter.show(done, all))? {
            has_failed |= scanned.failure.is_some();
            ranking.add(scanned)?;
        }
        meter.show(ranking.len() as u64, all);
        // With the brokers gone, each further round would wait for them in vain.
        let outage = has_failed.then(|| cluster.topics().err()).flatten();
        stopped_by = (was_interrupted().then(|| "the scan was interrupted".to_owned()))
            .or(outage.map(|it| format!("{it:#}")));
    }
    for (name, topic) in waiting {
        ranking.add(unread(
            &name,
            Some(topic.count),
            stopped_by.as_deref().unwrap_or_default(),
        ))?;
    }
    drop(meter);

    ranking.print(out)?;
    save(args.html.as_deref(), |file| ranking.html(file))?;
    Ok(match ranking.worst() {
        Some(state) if state.is_flagged() => Status::Finding,
        Some(State::Healthy) => Status::Fine,
        _ => Status::TooLittleEvidence,
    })
}

fn next_topics(waiting: &mut Vec<(String, Surveyed)>, at_once: usize) -> Vec<(String, Surveyed)> {
    let (mut topics, mut partitions) = (Vec::new(), 0);
    while topics.len() < at_once
        && partitions < ROUND_PARTITIONS
        && let Some(topic) = waiting.pop()
    {
        partitions += topic.1.leaders.len();
        topics.push(topic);
    }
    topics
}
