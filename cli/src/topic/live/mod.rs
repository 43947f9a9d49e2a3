//! Reads a live topic up to the end that it has at the start, and changes nothing.

mod plan;
mod reader;

use std::ops::ControlFlow;
use std::time::Duration;

use anyhow::{Result, ensure};
use kpart::audit::{Options, Start, Value};
use kpart::copy::Limits;
use kpart::key::{KeyFormat, KeyType};
use kpart::words::{counted, number};

use super::bookmark::Bookmark;
use super::{MIB, Origin, ReadArgs, Sink, Source};
use crate::kafka::{Cluster, Settings};
use crate::signals::{self, SIGINT, was_interrupted};
use plan::{Log, Plan, Request, offsets_in};
use reader::Reader;

/// librdkafka, its queue and a fetch in flight.
const CLIENT_MEMORY: usize = 28 * MIB;
/// A stretch from before the window ends early if its records are large.
const MAX_STRETCH_BYTES: usize = 32 * MIB;
/// A fetch is unpacked all at once, and gzip can shrink records a thousandfold.
const FETCHES_IN_MEMORY: usize = 1024;
/// A short queue keeps librdkafka within its share of `--max-memory`.
const DEFAULTS: [(&str, &str); 4] = [
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "10000"),
];

fn connect(args: &ReadArgs) -> Result<Cluster> {
    let mut settings = Settings::new(&args.cluster, "kpart-audit")?;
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
            settings.force(name, (args.max_memory / FETCHES_IN_MEMORY).min(MIB));
        }
    }
    Cluster::new(settings)
}

/// Where the topic ends now.
pub(super) fn bookmark(source: &Source<'_>, topic: &str) -> Result<Bookmark> {
    let cluster = connect(source.args)?;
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
    let cluster = connect(args)?;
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
    let mut plan = Plan::new(&cluster, &log, &request)?;
    if options.start != Start::Beginning || args.last.is_some() {
        options.start = Start::Offsets(plan.starts);
    }
    options.partitions = Some(count);
    let settings = cluster.topic_settings(topic);
    options.compacted |= settings.is_ok_and(|it| Limits::new(&it.all).compacts);
    options.memory -= CLIENT_MEMORY / source.memory_shares;
    let mut sink = make(options);
    sink.audit().mark_exact();

    // The window comes first, because retention may be about to delete its oldest records.
    let reader = Reader {
        cluster: &cluster,
        topic,
        count,
    };
    let planned = offsets_in(&plan.window);
    let missed = reader.read(plan.window, &mut |record| {
        Ok(ControlFlow::Continue(sink.add(record)?))
    })?;
    for stretch in plan.earlier {
        let mut bytes = 0;
        reader.read(stretch, &mut |record| {
            sink.add(record)?;
            bytes += if let Value::Bytes(value) = record.value {
                value.len()
            } else {
                0
            };
            Ok(if bytes < MAX_STRETCH_BYTES {
                ControlFlow::Continue(())
            } else {
                ControlFlow::Break(())
            })
        })?;
    }
    if missed.deleted > 0 {
        let offsets = counted(missed.deleted, "offset");
        plan.gaps.push(format!(
            "The topic deleted {offsets} during the read, before they could be read."
        ));
    }
    if was_interrupted() {
        let (read, planned) = (number(planned - missed.unread), number(planned));
        plan.gaps.push(format!(
            "The read was interrupted after {read} of {planned} offsets."
        ));
    }
    if !plan.gaps.is_empty() {
        sink.audit().mark_partial();
    }
    let mut notes = plan.gaps;
    notes.extend(
        args.last
            .map(|last| format!("Only the last {last} offsets of each partition were judged.")),
    );
    Ok((
        sink,
        Origin {
            topic: Some(topic.to_owned()),
            notes,
            dump: None,
            is_sample: false,
        },
    ))
}
