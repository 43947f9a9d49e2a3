//! Reads a dump, and rewords the reader's remarks in terms of the command's options.

use std::path::Path;

use anyhow::{Context, Result, anyhow};
use kpart::audit::{self, Options, Report, Verdict};
use kpart::words::{number, partitions};
use kpart_dumps::{Error, Flaw, Problem, Summary, Visit};

use super::bookmark::Bookmark;
use super::{Origin, Sink, Source};
use crate::input::names::parse_topic;
use crate::input::source;

pub(super) fn read<S: Sink>(
    source: &Source<'_>,
    path: &Path,
    options: Options,
    make: impl FnOnce(Options) -> S,
) -> Result<(S, Origin)> {
    let headers = headers_for(&options);
    let mut sink = make(options);
    let summary = feed(source, path, headers, &mut |record| Ok(sink.add(record)?))?;
    if let Some((bookmark, topic)) = source.bookmark.zip(summary.topic.as_deref()) {
        bookmark.check_name(topic)?;
    }
    let origin = Origin::of_dump(summary, sink.audit());
    Ok((sink, origin))
}

/// The headers that an audit with these options looks for.
pub fn headers_for(options: &Options) -> Vec<String> {
    let wanted = options
        .by_header
        .iter()
        .chain(options.require.iter().map(|it| &it.header));
    let mut headers = Vec::from_iter(wanted.map(|it| String::from_utf8_lossy(it).into_owned()));
    if let Some(audit::Routing::Header(name)) = &options.routing {
        headers.push(name.clone());
    }
    headers
}

impl Origin {
    /// Also tells the dump's audit how far the dump can be trusted.
    pub fn of_dump(summary: Summary, audit: &mut audit::Audit) -> Self {
        audit.mark_may_lack_partitions();
        if summary.keys_assumed {
            audit.mark_keys_assumed();
        }
        if summary.is_exact {
            audit.mark_exact();
        }
        Self {
            topic: summary.topic.clone(),
            notes: Vec::new(),
            dump: Some(summary),
            is_sample: false,
        }
    }
}

/// Where the dump ends.
pub(super) fn bookmark(source: &Source<'_>, path: &Path) -> Result<Bookmark> {
    let mut audit = audit::Audit::new(source.options());
    let mut ends = Vec::new();
    let summary = feed(source, path, Vec::new(), &mut |record| {
        // The audit refuses an impossible partition number.
        audit.add(&audit::Record::new(audit::Key::Null, record.partition))?;
        let (at, offset) = (
            record.partition as usize,
            record.offset.ok_or(audit::Error::MissingOffset)?,
        );
        ends.resize(ends.len().max(at + 1), 0);
        ends[at] = offset.saturating_add(1).max(ends[at]);
        Ok(())
    })?;
    Ok(Bookmark::new(summary.topic, None, ends))
}

fn feed(
    source: &Source<'_>,
    path: &Path,
    headers: Vec<String>,
    visit: Visit<'_>,
) -> Result<Summary> {
    let options = kpart_dumps::Options {
        topic: source.topic.map(str::to_owned),
        partitions: source.partitions,
        key_format: source.key_format,
        kcat_format: source.args.format.clone(),
        headers,
    };
    let read = source::open(path, true).and_then(|dump| {
        let summary = dump.read(&options, visit);
        let summary = summary.and_then(|it| it.check_topic().map(|()| it));
        summary.map_err(|mut error| {
            if source.args.redact {
                error.redact();
            }
            anyhow!("{error}{}", way_out(&error))
        })
    });
    read.with_context(|| source::name(path))
}

fn way_out(error: &Error) -> String {
    let advice = match &error.problem {
        Problem::UnknownFormat(_) => {
            return format!(
                ". If kcat -f wrote it, give the same format string with --format. {}",
                better_dump(None)
            );
        }
        Problem::NoPartition => return format!(". {}", better_dump(None)),
        Problem::SeveralTopics(..) => "; choose one with -t",
        Problem::Refused(cause) => match cause.downcast_ref() {
            Some(audit::Error::PartitionPastCount(..)) => ": correct -n",
            Some(audit::Error::MissingTimestamp) => {
                ": --since and --until need each record's time, in RFC 3339 or epoch milliseconds"
            }
            Some(audit::Error::MissingOffset) => ": --bookmark needs each record's offset",
            Some(audit::Error::CountNeeded) => ": give -n, or raise --max-memory",
            _ => "",
        },
        _ => "",
    };
    advice.to_owned()
}

pub(super) fn notes(summary: &Summary, report: &Report) -> Vec<String> {
    let better_dump = better_dump(summary.topic.as_deref());
    let mut notes = Vec::new();
    if report.out_of_order {
        notes.push(
            "Records stamped before --since follow later ones in the dump, and were left out. They may \
             be a backfill that lies past the start. Sort the dump by offset, and keep the offsets in it."
                .to_owned(),
        );
    }
    if !report.missing_partitions.is_empty() {
        notes.push(format!(
            "The dump has nothing from {}, which so many keys would not leave empty. So it is only part of the topic. {better_dump}",
            partitions(&report.missing_partitions)
        ));
    }
    if report.damaged_records > 0 {
        let causes = (summary.flaws.iter())
            .map(|(&flaw, seen)| format!("{flaw} (first on {}){}", seen.first, question(flaw)));
        notes.push(format!(
            "The dump has lost, or may have lost, the key's bytes in {} of its records, so the \
             verdict leaves those out: {}. {better_dump}",
            number(report.damaged_records),
            Vec::from_iter(causes).join("; "),
        ));
    }
    if report.records > 0 && report.null_key_records == report.records {
        notes.push(format!(
            "If the topic has keys, the dump was made without them. {better_dump}"
        ));
    } else if summary.keys_assumed && report.writers.is_empty() {
        notes.push(format!(
            "The dump does not show which field is the key. The console consumer needs \
             print.key=true. {better_dump}"
        ));
    } else if report.verdict == Verdict::Unexplained
        && report.writers.is_empty()
        && !summary.is_exact
    {
        let is_unknown = report.findings.iter().any(|it| it.code == "unknown_hash");
        notes.extend(is_unknown.then(|| {
            "If the dump shows keys as hex, base64 or numbers, say so with --key-type.".to_owned()
        }));
    }
    notes.extend(summary.notes());
    notes
}

/// The question to ask the user about a key that can be read in two ways.
fn question(flaw: Flaw) -> &'static str {
    match flaw {
        Flaw::Number => ", so say which with --key-type text, int32 or int64",
        Flaw::ZeroFraction => {
            ", so say what the keys are with --key-type: text takes them as written, int32 or int64 as integers"
        }
        Flaw::Uuid => ", so give --key-type uuid for Java's, or make the column binary",
        Flaw::Padded => ", so give --key-type text if it is part of the key",
        Flaw::MaybeBase64 => {
            ", so say which with --key-type text or base64, or dump with its --key-encoding hex and give --key-type hex"
        }
        _ => "",
    }
}

fn better_dump(topic: Option<&str>) -> String {
    // The name comes from the dump, and the command will be pasted into a shell.
    let topic = topic
        .filter(|it| parse_topic(it).is_ok())
        .unwrap_or("TOPIC");
    format!("For an exact dump: kcat -C -b BROKERS -t {topic} -e -J > dump.jsonl")
}
