//! Reads a live topic up to the end that it has at the start, and changes nothing.

mod plan;
mod reader;
mod survey;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kpart::PartitionCount;
use kpart::audit::{Options, Record, Start};
use kpart::key::{KeyFormat, KeyType};

use super::bookmark::Bookmark;
use super::{MIB, Origin, ReadArgs, Sink, Source};
use crate::kafka::{Cluster, Settings};
use crate::signals::{self, SIGINT};
use plan::{Log, Ranges};
pub use plan::{Plan, Request, TRANSACTION_POLL, offsets_in};
pub use reader::read as read_ranges;
use reader::{Missed, Visit};
pub use survey::{Surveyed, survey};

const CLIENT_ID: &str = "kpart-audit";
/// librdkafka, its queue and a fetch in flight.
pub const CLIENT_MEMORY: usize = 28 * MIB;
/// A stretch from before the window ends early if its records are large.
const MAX_STRETCH_BYTES: usize = 32 * MIB;
const MIN_SAMPLED_OFFSETS: i64 = 20;
/// A fetch is unpacked all at once, and gzip can shrink records a thousandfold.
const FETCHES_IN_MEMORY: usize = 1024;
/// A short queue keeps librdkafka within its share of `--max-memory`.
const DEFAULTS: [(&str, &str); 4] = [
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "10000"),
];

pub fn connect(args: &ReadArgs, client_id: &str) -> Result<Cluster> {
    let settings = Settings::new(&args.cluster, client_id)?;
    Cluster::new(for_reading(
        settings,
        (args.max_memory / FETCHES_IN_MEMORY).min(MIB),
    ))
}

/// Bounds what librdkafka fetches ahead, unless the user has said otherwise.
pub fn for_reading(mut settings: Settings, fetch_bytes: usize) -> Settings {
    for (name, value) in DEFAULTS {
        settings.prefer(name, value);
    }
    // librdkafka refuses a fetch that is smaller than a message. A broker sends a larger batch anyway.
    let limits = ["fetch.max.bytes", "message.max.bytes"];
    if limits
        .iter()
        .all(|name| settings.config.get(name).is_none())
    {
        for name in limits {
            settings.force(name, fetch_bytes);
        }
    }
    settings
}

/// Where the topic ends now.
pub(super) fn bookmark(source: &Source<'_>, topic: &str) -> Result<Bookmark> {
    let cluster = connect(source.args, CLIENT_ID)?;
    let log = Log::of(&cluster, topic, cluster.partition_count(topic)?)?;
    Ok(Bookmark::new(
        Some(topic.to_owned()),
        cluster.topic_id(topic).ok().flatten(),
        log.ends,
    ))
}

pub(super) fn read<S: Sink>(
    source: &Source<'_>,
    topic: &str,
    mut options: Options,
    make: impl FnOnce(Options) -> S,
) -> Result<(S, Origin)> {
    let args = source.args;
    ensure!(
        matches!(
            source.key_format,
            KeyFormat {
                key_type: None | Some(KeyType::Text),
                schema_id: None
            }
        ) && args.format.is_none(),
        "a live read has the keys' own bytes: --format, and the options for a dump's keys, are for dumps"
    );
    let cluster = connect(args, CLIENT_ID)?;
    let count = cluster.partition_count(topic)?;
    if let Some(given) = source.partitions {
        ensure!(
            given == count,
            "the topic has {count} partitions, not {given}: leave out -n"
        );
    }
    let log = Log::of(&cluster, topic, count)?;
    if let Some(bookmark) = source.bookmark {
        bookmark.check_name(topic)?;
        bookmark.check_log(cluster.topic_id(topic).ok().flatten(), &log.ends)?;
    }
    signals::stop_on(&[SIGINT])?;
    let request = Request {
        topic,
        count,
        start: &options.start,
        last: args.last,
        transaction_wait: Duration::from_secs(args.transaction_wait),
    };
    let plan = Plan::new(&cluster, &log, &request)?;
    if options.start != Start::Beginning || args.last.is_some() {
        options.start = Start::Offsets(plan.starts);
    }
    options.partitions = Some(count);
    options.compacted |= cluster.compacted_topics(&[topic]).contains(topic);
    options.memory -= CLIENT_MEMORY / source.memory_shares;
    let mut sink = make(options);
    sink.audit().mark_exact();

    // The window comes first, because retention may be about to delete its oldest records.
    let planned = offsets_in(&plan.window);
    let missed = read_with_bar(&cluster, topic, plan.window, &mut |_, record| {
        Ok(ControlFlow::Continue(sink.add(record)?))
    })?;
    for stretch in plan.earlier {
        let mut bytes = 0;
        read_with_bar(&cluster, topic, stretch, &mut |_, record| {
            sink.add(record)?;
            bytes += bytes_in(record);
            Ok(if bytes < MAX_STRETCH_BYTES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
    }
    let mut notes = plan.gaps;
    notes.extend(missed.gaps(planned));
    if !notes.is_empty() {
        sink.audit().mark_partial();
    }
    notes.extend(args.last.map(only_the_last));
    Ok((sink, Origin::of_live(topic, notes, false)))
}

fn read_with_bar(
    cluster: &Cluster,
    topic: &str,
    ranges: Ranges,
    visit: Visit<'_>,
) -> Result<Missed> {
    let template = "{bar:40} {human_pos} of {human_len} offsets, {eta} left";
    let bar = ProgressBar::new(offsets_in(&ranges))
        .with_style(ProgressStyle::with_template(template)?)
        .with_finish(ProgressFinish::AndClear);
    read_ranges(cluster, vec![(topic, ranges)], visit, &mut |offsets| {
        bar.inc(offsets)
    })?
    .remove(0)
}

pub fn only_the_last(offsets: i64) -> String {
    format!("Only the last {offsets} offsets of each partition were judged.")
}

/// Each partition's share of a sample of so many offsets.
pub fn share_of(offsets: i64, count: PartitionCount) -> i64 {
    (offsets / i64::from(count.get())).max(MIN_SAMPLED_OFFSETS)
}

pub fn bytes_in(record: &Record<'_>) -> usize {
    let headers = record
        .headers
        .iter()
        .flat_map(|it| [Some(it.name), it.value]);
    let value = record.value.bytes();
    let parts = headers.chain([record.key.bytes(), value.as_deref()]);
    parts.flatten().map(<[u8]>::len).sum()
}
