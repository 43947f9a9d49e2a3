//! Reads a live topic up to the end that it has at the start, and changes nothing.

mod cluster;
mod describe;
mod fetcher;
mod java_settings;
mod plan;
mod reader;
mod settings;

use std::ops::ControlFlow;
use std::sync::Once;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use anyhow::{Result, ensure};
use kpart::audit::{Options, Start, Value};
use kpart::key::{KeyFormat, KeyType};
use kpart::words::{counted, number};

use super::bookmark::Bookmark;
use super::{MIB, Origin, Sink, Source};
use cluster::Cluster;
use plan::{Log, Plan, Request, offsets_in};
use reader::Reader;

/// librdkafka, its queue and a fetch in flight.
const CLIENT_MEMORY: usize = 28 * MIB;
/// A stretch from before the window ends early if its records are large.
const MAX_STRETCH_BYTES: usize = 32 * MIB;
const EXIT_ON_SIGINT: i32 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

fn was_interrupted() -> bool {
    INTERRUPTED.load(Ordering::Relaxed)
}

/// Where the topic ends now.
pub(super) fn bookmark(source: &Source<'_>, topic: &str) -> Result<Bookmark> {
    let cluster = Cluster::new(source.args)?;
    let log = Log::of(&cluster, topic, cluster.partition_count(topic)?)?;
    Ok(Bookmark::new(
        Some(topic.to_owned()),
        cluster.topic_id(topic),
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
    let cluster = Cluster::new(args)?;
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
        bookmark.check_log(cluster.topic_id(topic), &log.ends)?;
    }
    stop_on_ctrl_c()?;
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
    options.compacted |= cluster.is_compacted(topic) == Some(true);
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
        },
    ))
}

/// A second Ctrl-C exits at once.
fn stop_on_ctrl_c() -> Result<()> {
    static HANDLER: Once = Once::new();
    let mut result = Ok(());
    HANDLER.call_once(|| {
        result = ctrlc::set_handler(|| {
            if INTERRUPTED.swap(true, Ordering::Relaxed) {
                std::process::exit(EXIT_ON_SIGINT);
            }
        });
    });
    Ok(result?)
}
