//! `kpart trace`

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use kpart::PartitionCount;
use kpart::audit::{Explanation, Trace, TraceReport, TracedRecord};
use kpart::key::{KeyFormat, KeyType};
use kpart::words::{counted, exact_time, number, partitions, shown, some_of};
use kpart_dumps::encode_key;
use serde::Serialize;

use crate::Status;
use crate::input::key_args::{KeyArgs, key_type_parser};
use crate::output::Output;
use crate::report::{self, View};
use crate::topic::{ReadArgs, TopicArgs};

/// A long history is printed as several tables, so that none is large in memory.
const TABLE_ROWS: usize = 1000;

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 the records are under one key in one partition, 1 they are not, 2 a bad call or bad input,
3 there are none, or some may have been missed.")]
pub struct Args {
    /// The key. A number or a UUID also finds its binary encodings
    #[arg(allow_negative_numbers = true)]
    key: OsString,
    #[command(flatten)]
    source: TopicArgs,
    #[command(flatten)]
    key_format: KeyArgs,
    /// How the dump spells its keys, where that is as hex, base64 or numbers
    #[arg(long, value_name = "TYPE", ignore_case = true, value_parser = key_type_parser(), hide_possible_values = true)]
    dump_key_type: Option<KeyType>,
    #[command(flatten)]
    read: ReadArgs,
}

#[derive(Serialize)]
struct TraceJson<'a> {
    topic: Option<&'a str>,
    partitions: PartitionCount,
    split: bool,
    partial: bool,
    #[serde(flatten)]
    trace: &'a TraceReport,
    notes: &'a [String],
}

pub fn run(args: Args, out: &mut Output) -> Result<Status> {
    let key = encode_key(args.key_format.get(), args.key.as_encoded_bytes())?;
    let dump_keys = KeyFormat {
        key_type: args.dump_key_type,
        schema_id: None,
    };
    let source = args.source.source(&args.read, dump_keys);
    let (trace, origin) = source.read(source.options(), |options| Trace::new(&key, options))?;
    let mut trace = trace.finish();
    if args.read.redact {
        trace.redact();
    }

    let view = View::new(&trace.report, &origin, &args.read);
    let partial =
        trace.report.partial || trace.report.damaged_records > 0 || trace.omitted_records > 0;
    let notes = notes(&trace, &view);
    if out.wants_json() {
        let (topic, partitions) = (origin.topic.as_deref(), trace.report.partitions);
        out.json(&TraceJson {
            topic,
            partitions,
            split: trace.is_split(),
            partial,
            trace: &trace,
            notes: &notes,
        })?;
    } else {
        print(&trace, &view, partial, out)?;
        if !notes.is_empty() {
            writeln!(out)?;
        }
        report::section("Note", &notes, out)?;
    }
    Ok(match trace.is_split() {
        true => Status::Finding,
        false if partial || trace.records.is_empty() => Status::TooLittleEvidence,
        false => Status::Fine,
    })
}

fn notes(trace: &TraceReport, view: &View<'_>) -> Vec<String> {
    let mut notes = view.notes_on_the_read();
    // In `trace`, --key-type describes the key that was asked for, and --dump-key-type the dump's
    // keys.
    notes
        .iter_mut()
        .for_each(|note| *note = note.replace("--key-type", "--dump-key-type"));
    if trace.omitted_records > 0 {
        let records = counted(trace.omitted_records, "record");
        notes.push(format!("The oldest {records} did not fit in --max-memory, and are left out. --until shows them."));
    }
    if trace.twins_may_be_chance {
        notes.push("The topic as a whole shows no ids in two encodings, so these keys may be different entities with the same number.".to_owned());
    }
    if trace
        .records
        .iter()
        .any(|it| !it.schemes_are_writers && !it.schemes.is_empty())
    {
        let count = trace.report.partitions;
        notes.push(format!("A scheme with a question mark fits that record, but is not proven to write this topic. Any scheme fits 1 key in {count} by chance."));
    }
    if trace.report.has_fault() {
        notes.push(format!(
            "The topic has {}. kpart audit explains, and gives the fix.",
            report::tally(&trace.report.findings)
        ));
    }
    notes
}

fn print(trace: &TraceReport, view: &View<'_>, partial: bool, out: &mut Output) -> io::Result<()> {
    let records = counted(trace.records.len() as u64, "record");
    let mut all = Vec::from_iter(
        trace
            .keys
            .iter()
            .flat_map(|key| key.partitions.iter().copied()),
    );
    all.sort_unstable();
    all.dedup();
    let extent = format!(
        "{records} under {} in {}",
        counted(trace.keys.len() as u64, "key"),
        partitions(&all)
    );
    let (word, sentence) = match trace.records.len() {
        0 => (
            "NOT FOUND",
            "no record that was read has this key, or another encoding of it.".to_owned(),
        ),
        _ if trace.is_split() && all.len() > 1 => (
            "SPLIT",
            format!("{extent}. Kafka keeps no order between partitions."),
        ),
        _ if trace.is_split() => (
            "SPLIT",
            format!("{extent}. Kafka takes the keys for different ones."),
        ),
        _ => ("TOGETHER", format!("{extent}.")),
    };
    out.paragraph(
        &format!("{word}{}: ", if partial { " (partial)" } else { "" }),
        &sentence,
    )?;
    out.paragraph("", &view.scope())?;
    if trace.records.is_empty() {
        return Ok(());
    }

    writeln!(out)?;
    for (key, label) in trace.keys.iter().zip(1..) {
        let encoding = key
            .encoding
            .as_ref()
            .map(|it| format!(", the same id as {it}"))
            .unwrap_or_default();
        let line = format!(
            "{}{encoding}: {} in {}",
            key.key,
            counted(key.records, "record"),
            partitions(&key.partitions)
        );
        report::section(&format!("Key {label}"), &[line], out)?;
    }
    let mut titles =
        Vec::from(["Time", "Key", "Partition", "Offset", "Value", "Placed by"].map(String::from));
    titles.extend(
        view.read
            .by_header
            .as_ref()
            .map(|name| shown(name.as_bytes())),
    );
    for records in trace.records.chunks(TABLE_ROWS) {
        let rows = records
            .iter()
            .map(|record| row(record, trace.report.partitions));
        writeln!(out)?;
        out.table(
            &Vec::from_iter([titles.clone()].into_iter().chain(rows)),
            &[1, 2, 3],
        )?;
    }
    Ok(())
}

fn row(record: &TracedRecord, count: PartitionCount) -> Vec<String> {
    let doubt = if record.schemes_are_writers { "" } else { "?" };
    let name = |it: &Explanation| match it.partitions == count {
        true => format!("{}{doubt}", it.scheme),
        false => format!("{} at {}{doubt}", it.scheme, it.partitions),
    };
    let mut row = vec![
        record.time.map_or_else(|| "-".to_owned(), exact_time),
        (record.key + 1).to_string(),
        record.partition.to_string(),
        record
            .offset
            .map_or_else(|| "-".to_owned(), |it| it.to_string()),
        match record.value_bytes {
            _ if record.tombstone => "tombstone".to_owned(),
            Some(bytes) => format!("{} B", number(bytes as u64)),
            None => "-".to_owned(),
        },
        match &record.schemes[..] {
            _ if count.get() == 1 => "any scheme".to_owned(),
            [] => report::NO_SCHEME.to_owned(),
            schemes => some_of(schemes.iter().map(name), 3),
        },
    ];
    row.extend(record.header.as_deref().map(shown));
    row
}
