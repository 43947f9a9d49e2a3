//! Reads a live topic up to the end that it has at the start, and changes nothing.

mod cluster;
mod fetcher;
mod settings;

use std::collections::BTreeMap;
use std::ffi::{CStr, CString};
use std::ops::Range;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kpart::audit::{Audit, Header, Key, Record, Value};
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};
use rdkafka::message::{BorrowedMessage, Message};

use super::{Args, MIB, Reading};
use crate::input::key_format::KeyType;
use crate::output::number;
use cluster::Cluster;
use fetcher::Fetcher;
use settings::Settings;

/// librdkafka, its queue and a fetch in flight.
const CLIENT_MEMORY: usize = 28 * MIB;
const POLL_WAIT: Duration = Duration::from_millis(100);
/// Long enough for a leader election.
const PATIENCE: Duration = Duration::from_secs(30);
const EXIT_ON_SIGINT: i32 = 130;

static INTERRUPTED: AtomicBool = AtomicBool::new(false);

pub(super) fn read(args: &Args) -> Result<Reading> {
    ensure!(
        args.key_format.key_type == KeyType::Text && args.key_format.schema_id.is_none(),
        "a live read has the keys' own bytes: --key-type and --schema-id are for dumps"
    );
    let topic = args.topic.as_deref().context("give the topic with -t")?;
    let cluster = Cluster::new(Settings::new(args)?)?;
    let count = cluster.partition_count(topic)?;
    if let Some(given) = args.partitions {
        ensure!(
            given == count,
            "the topic has {count} partitions, not {given}: leave out -n"
        );
    }
    let mut unread = cluster.ranges(topic, count, args.since, args.last)?;
    let planned = offsets_in(&unread);

    ctrlc::set_handler(|| {
        if INTERRUPTED.swap(true, Ordering::Relaxed) {
            std::process::exit(EXIT_ON_SIGINT);
        }
    })?;
    let header = args.by_header.as_deref().map(CString::new).transpose()?;
    let mut audit = Audit::new(args.options(Some(count), CLIENT_MEMORY));
    fetch(&cluster, topic, &mut unread, |message| {
        add(&mut audit, message, header.as_deref())
    })?;

    let mut notes = Vec::new();
    if !unread.is_empty() {
        audit.mark_partial();
        let read = number(planned - offsets_in(&unread));
        notes.push(format!(
            "The read was interrupted after {read} of {} offsets.",
            number(planned)
        ));
    }
    if let Some(last) = args.last {
        notes.push(format!(
            "Only the last {last} offsets of each partition were read."
        ));
    }
    // Closing would wait for any request that a stalled broker has not answered.
    std::mem::forget(cluster);
    Ok(Reading {
        report: audit.finish(),
        topic: Some(topic.to_owned()),
        count_inferred: false,
        notes,
    })
}

/// Empties `unread`, unless Ctrl-C comes first.
fn fetch(
    cluster: &Cluster,
    topic: &str,
    unread: &mut BTreeMap<i32, Range<i64>>,
    mut visit: impl FnMut(&BorrowedMessage<'_>) -> Result<()>,
) -> Result<()> {
    let mut fetcher = Fetcher::new(&cluster.consumer, topic)?;
    for (&partition, offsets) in unread.iter() {
        fetcher.start(partition, offsets.start)?;
    }
    let style =
        ProgressStyle::with_template("{bar:40} {human_pos} of {human_len} offsets, {eta} left")?;
    let bar = ProgressBar::new(offsets_in(unread)).with_style(style);
    let bar = bar.with_finish(ProgressFinish::AndClear);

    let mut idle_since = None;
    while !unread.is_empty() && !INTERRUPTED.load(Ordering::Relaxed) {
        // Transaction markers and compaction leave gaps, so the last offset may never arrive.
        let (partition, next) = match cluster.consumer.poll(POLL_WAIT) {
            Some(Ok(message)) => {
                let (partition, offset) = (message.partition(), message.offset());
                if unread
                    .get(&partition)
                    .is_some_and(|it| it.contains(&offset))
                {
                    visit(&message)?;
                }
                (partition, offset + 1)
            }
            Some(Err(KafkaError::PartitionEOF(partition))) => (partition, i64::MAX),
            Some(Err(error)) if !may_pass(&error) => {
                return Err(cluster.failure("cannot read the topic", error));
            }
            _ if idle_since.get_or_insert_with(Instant::now).elapsed() < PATIENCE => continue,
            _ => {
                let what = format!("no record came for {} s", PATIENCE.as_secs());
                return Err(cluster.failure(&what, "the brokers do not answer"));
            }
        };
        let Some(offsets) = unread.get_mut(&partition) else {
            continue;
        };
        idle_since = None;
        let next = next.clamp(offsets.start, offsets.end);
        bar.inc((next - offsets.start) as u64);
        offsets.start = next;
        if offsets.is_empty() {
            unread.remove(&partition);
            fetcher.stop(partition);
        }
    }
    Ok(())
}

/// librdkafka reconnects by itself. After other errors it may skip records that it cannot decode.
fn may_pass(error: &KafkaError) -> bool {
    matches!(
        error.rdkafka_error_code(),
        Some(
            Code::BrokerTransportFailure
                | Code::AllBrokersDown
                | Code::Resolve
                | Code::OperationTimedOut
        )
    )
}

fn add(audit: &mut Audit, message: &BorrowedMessage<'_>, header: Option<&CStr>) -> Result<()> {
    let mut record = Record::new(
        message.key().map_or(Key::Null, Key::Exact),
        message.partition(),
    );
    record.offset = Some(message.offset());
    record.timestamp = message.timestamp().to_millis();
    record.value = message.payload().map_or(Value::Null, Value::Bytes);
    let headers = Vec::from_iter(header.map(|name| Header {
        name: name.to_bytes(),
        value: fetcher::header(message, name),
    }));
    record.headers = &headers;
    let place = || {
        format!(
            "partition {}, offset {}",
            message.partition(),
            message.offset()
        )
    };
    audit.add(&record).with_context(place)
}

fn offsets_in(ranges: &BTreeMap<i32, Range<i64>>) -> u64 {
    ranges
        .values()
        .map(|range| range.end.abs_diff(range.start))
        .sum()
}
