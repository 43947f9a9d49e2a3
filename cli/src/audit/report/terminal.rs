//! The report for a terminal: the verdict first, and no more than a screen.

use std::io::{self, Write};

use kpart::audit::{Attribution, LabelShares, Verdict, Writer};

use super::wording::{self, NO_SCHEME};
use super::{View, percent, some_of};
use crate::audit::time;
use crate::output::{Output, number, shown};

const WRITERS: usize = 4;
const SPLIT_KEYS: usize = 3;
const LABELS: usize = 4;
/// A key is worth a mention from this many times the mean number of records.
const HOT: u64 = 2;
/// A smaller share of a label's records is within the noise of chance matches.
const NOTABLE_SHARE: f64 = 0.0005;

pub fn print(view: &View<'_>, out: &mut Output) -> io::Result<()> {
    if let Some((word, sentence)) = view.gate() {
        out.paragraph(&format!("{word}: "), &sentence)?;
    }
    let (word, sentence) = view.headline();
    out.paragraph(&format!("{word}: "), &sentence)?;
    out.paragraph("", &view.scope())?;
    let sections = [
        ("Who", who(view)),
        ("When", when(view)),
        ("Header", by_header(view)),
        ("Damage", damage(view)),
        ("Load", load(view)),
        ("Fix", fix(view)),
        ("Proof", Vec::from_iter(view.proof().map(str::to_owned))),
        ("Note", view.notes()),
    ];
    if sections.iter().any(|(_, lines)| !lines.is_empty()) {
        writeln!(out)?;
    }
    for (mut title, lines) in sections {
        for line in lines {
            // What follows a tab hangs in a column of its own.
            let (lead, text) = line.split_once('\t').unwrap_or(("", &line));
            out.paragraph(&format!("{title:<8}{lead}"), text)?;
            title = "";
        }
    }
    Ok(())
}

/// The largest writers, then `None` for any unexplained records. Their names have one width.
fn sources<'a>(view: &View<'a>) -> Vec<(String, Option<&'a Writer>, &'a Attribution)> {
    let report = view.report;
    let writers = report.writers.iter().take(WRITERS);
    let mut sources: Vec<_> = writers
        .map(|it| (view.writer_name(it), Some(it), &it.attribution))
        .collect();
    if report.unexplained.records > 0 {
        sources.push((NO_SCHEME.to_owned(), None, &report.unexplained));
    }
    let width = sources
        .iter()
        .map(|source| source.0.len())
        .max()
        .unwrap_or(0);
    for (name, ..) in &mut sources {
        *name = format!("{name:<width$}  ");
    }
    sources
}

fn who(view: &View<'_>) -> Vec<String> {
    if view.report.partitions.get() == 1 {
        return Vec::new();
    }
    let line = |(name, writer, attribution): (String, Option<&Writer>, &Attribution)| {
        let share = percent(attribution.share);
        let Some(writer) = writer else {
            return format!("{name}\t{share}, {}", view.unexplained_causes());
        };
        let (evidence, users) = (view.evidence(writer), wording::users(writer, 3));
        let ties = wording::ties(writer).unwrap_or_default();
        format!("{name}\t{share}, {evidence}. {users} {ties}")
    };
    let mut lines: Vec<_> = sources(view).into_iter().map(line).collect();
    if let more @ 1.. = view.report.writers.len().saturating_sub(WRITERS) {
        lines.push(format!("and {more} more, in --json and --html"));
    }
    lines
}

fn when(view: &View<'_>) -> Vec<String> {
    let line = |(name, _, attribution): (String, _, &Attribution)| {
        let offsets = attribution
            .offsets
            .first_key_value()
            .map(|(partition, offsets)| {
                let (first, last) = (offsets.start(), offsets.end());
                let more = if attribution.offsets.len() > 1 {
                    ", etc."
                } else {
                    ""
                };
                format!("offsets {first}-{last} in partition {partition}{more}")
            });
        let parts = attribution
            .times
            .as_ref()
            .map(time::brief_range)
            .into_iter()
            .chain(offsets);
        let text = parts.collect::<Vec<_>>().join("; ");
        (!text.is_empty()).then(|| format!("{name}\t{text}"))
    };
    sources(view).into_iter().filter_map(line).collect()
}

fn by_header(view: &View<'_>) -> Vec<String> {
    let report = view.report;
    let header = shown(
        view.args
            .by_header
            .as_deref()
            .unwrap_or_default()
            .as_bytes(),
    );
    let line = |row: &&LabelShares| {
        let names = report.writers.iter().map(|writer| view.writer_name(writer));
        let parts = names.zip(row.shares.writers.iter().copied());
        let parts = parts.chain([(NO_SCHEME.to_owned(), row.shares.unexplained)]);
        let parts = parts.filter(|&(_, share)| share >= NOTABLE_SHARE);
        let parts = some_of(
            parts.map(|(name, share)| format!("{name} {:.1}%", share * 100.0)),
            WRITERS,
        );
        let records = view.about_counted(row.records, "record");
        let label = wording::label_text(row);
        format!("{header} = {label}, {records}: {parts}")
    };
    // The culprit may be small, so order by the records that are not the main writer's.
    let astray = |row: &LabelShares| {
        let main_share = row.shares.writers.first().copied().unwrap_or(0.0);
        (row.records as f64 * (1.0 - main_share)).round() as u64
    };
    let mut rows: Vec<_> = report.by_label.iter().collect();
    rows.sort_by_key(|row| std::cmp::Reverse(astray(row)));
    let mut lines: Vec<_> = rows.iter().take(LABELS).map(line).collect();
    if let more @ 1.. = rows.len().saturating_sub(LABELS) {
        lines.push(format!(
            "and {} more, in --json and --html",
            number(more as u64)
        ));
    }
    lines
}

fn damage(view: &View<'_>) -> Vec<String> {
    let splits = view.report.splits.iter().take(SPLIT_KEYS);
    let mut lines: Vec<_> = splits.map(|split| view.split_text(&split)).collect();
    if let more @ 1.. = view.report.split_keys.saturating_sub(lines.len() as u64) {
        lines.push(format!(
            "and {} more; --split-keys FILE lists them",
            view.about(more)
        ));
    }
    lines.extend(view.tombstones());
    lines
}

fn load(view: &View<'_>) -> Vec<String> {
    let Some(mut text) = view.load() else {
        return Vec::new();
    };
    let report = view.report;
    let stands_out =
        |records: u64| records.saturating_mul(report.keys) >= HOT * report.keyed_records;
    if let Some(hot) = report
        .hot_keys
        .first()
        .filter(|hot| stands_out(hot.records))
    {
        let share = percent(hot.records as f64 / report.records as f64);
        text += &format!(
            " Hottest key: {}, {share} of records.",
            view.key_text(&hot.key)
        );
    }
    vec![text]
}

fn fix(view: &View<'_>) -> Vec<String> {
    let report = view.report;
    let mut lines = Vec::from_iter(view.resize());
    if report.verdict == Verdict::Consistent && view.suspects().next().is_some() {
        lines.push("Nothing is broken. Only to co-partition with Java:".to_owned());
    }
    for writer in view.suspects().take(WRITERS) {
        let name = view.writer_name(writer);
        let setting = writer
            .clients()
            .find_map(|it| Some((it.name, it.fix.advice()?)));
        lines.push(match setting {
            Some((client, advice)) => format!("{name} to murmur2, in {client}: {advice}"),
            None => format!("{name} to murmur2: replace the partitioner with Java's."),
        });
    }
    if view
        .suspects()
        .any(|writer| writer.clients().nth(1).is_some())
    {
        lines.push("For another client's setting: kpart clients NAME".to_owned());
    }
    if report.unexplained.records > 0 && report.fix.is_some() {
        lines.push("Find the producer that fits no scheme (--by-header may name it), and put it on murmur2.".to_owned());
    }
    if !lines.is_empty() {
        lines.extend(view.consequences());
    }
    lines
}
