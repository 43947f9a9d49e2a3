//! The report for a terminal: the causes first, and then the facts.

use std::io::{self, Write};

use kpart::audit::{Finding, LabelShares, Way};
use kpart::words::{brief_times, counted, number, percent, shown, some_of};

use super::findings::DRAIN;
use super::{NO_SCHEME, Source, View, findings, wording};
use crate::output::Output;

const SOURCES: usize = 5;
const SPLIT_KEYS: usize = 3;
const LABELS: usize = 4;
/// A key is worth a mention from this many times the mean number of records.
const HOT: u64 = 2;
/// A smaller share of a label's records is within the noise of chance matches.
const NOTABLE_SHARE: f64 = 0.0005;

pub fn print(view: &View<'_>, out: &mut Output) -> io::Result<()> {
    let report = view.report;
    if let Some((word, sentence)) = view.gate() {
        out.paragraph(&format!("{word}: "), &sentence)?;
    }
    let (word, sentence) = view.headline();
    out.paragraph(&format!("{word}: "), &sentence)?;
    out.paragraph("", &view.scope())?;
    print_findings(&report.findings, out)?;

    let placement = (!report.findings.is_empty()).then(|| view.verdict());
    let sections = [
        (
            "Verdict",
            Vec::from_iter(
                placement.map(|(word, text)| format!("{}: {text}", word.to_lowercase())),
            ),
        ),
        ("Who", who(view)),
        ("Header", by_header(view)),
        ("Damage", damage(view)),
        ("Load", load(view)),
        (
            "Fix",
            view.way_to_pass().map_or_else(Vec::new, |way| {
                [vec![DRAIN.to_owned()], way_in_full(way)].concat()
            }),
        ),
        ("Note", view.notes()),
    ];
    if sections.iter().any(|(_, lines)| !lines.is_empty()) {
        writeln!(out)?;
    }
    sections
        .iter()
        .try_for_each(|(title, lines)| section(title, lines, out))
}

/// What follows a tab in a line hangs in a column of its own.
pub fn section(mut title: &str, lines: &[String], out: &mut Output) -> io::Result<()> {
    for line in lines {
        let (lead, text) = line.split_once('\t').unwrap_or(("", line));
        out.paragraph(&format!("{title:<8}{lead}"), text)?;
        title = "";
    }
    Ok(())
}

pub fn print_findings(findings: &[Finding], out: &mut Output) -> io::Result<()> {
    for finding in findings {
        writeln!(out)?;
        let mut summary = vec![format!("{}: {}", findings::title(finding), finding.summary)];
        summary.extend(findings::sender(finding));
        section(&findings::severity(finding).to_uppercase(), &summary, out)?;
        section(
            "  Keys",
            &Vec::from_iter(finding.examples.iter().map(findings::example)),
            out,
        )?;

        let mut fix = vec![finding.fix.clone()];
        // The page and the JSON have the settings for the costlier ways too.
        fix.extend(finding.ways.iter().take(1).flat_map(way_in_full));
        fix.extend(finding.ways.iter().skip(1).map(findings::way));
        section("  Fix", &fix, out)?;
        // On one line, however long, so that it can be pasted.
        if let Some(command) = finding.copy.as_ref().and_then(|it| it.command.as_ref()) {
            writeln!(out, "  Copy  {command}")?;
        }
    }
    Ok(())
}

fn way_in_full(way: &Way) -> Vec<String> {
    let mut lines = vec![findings::way(way)];
    for change in &way.changes {
        lines.push(findings::change(change, way));
        lines.extend(
            change
                .settings
                .iter()
                .map(|it| format!("  \t{}: {}", it.clients.join(", "), it.setting)),
        );
    }
    lines
}

fn who(view: &View<'_>) -> Vec<String> {
    let sources = view.sources();
    let listed = &sources[..sources.len().min(SOURCES)];
    let width = listed.iter().map(|it| it.name.len()).max().unwrap_or(0) + 2;
    let mut lines = Vec::new();
    for Source {
        name,
        writer,
        attribution,
    } in listed.iter().filter(|_| view.report.partitions.get() > 1)
    {
        let evidence = match writer {
            Some((_, writer)) => {
                format!("{}. {}", view.evidence(writer), wording::users(writer, 3))
            }
            None => format!("{}.", view.about_counted(attribution.records, "record")),
        };
        lines.push(format!(
            "{name:<width$}\t{}, {evidence}",
            percent(attribution.share)
        ));
        let mut facts = Vec::from_iter(
            attribution
                .times
                .as_ref()
                .map(|it| format!("Seen {}.", brief_times(it))),
        );
        // They help to tell producers apart, which a sole writer does not need.
        if view.report.writers.len() != 1 || sources.len() > 1 {
            facts.extend(attribution.examples.iter().map(wording::sample_record));
        }
        lines.extend(facts.iter().map(|fact| format!("{:width$}\t{fact}", "")));
    }
    if let more @ 1.. = sources.len().saturating_sub(SOURCES) {
        lines.push(format!("and {more} more, in --json and --html"));
    }
    lines
}

fn by_header(view: &View<'_>) -> Vec<String> {
    let report = view.report;
    let header = shown(
        view.read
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
            SOURCES,
        );
        let keyed = (row.records > 0)
            .then(|| format!("{}: {parts}", view.about_counted(row.records, "record")));
        let null = (row.null_key_records > 0)
            .then(|| format!("{} without a key", counted(row.null_key_records, "record")));
        let counts = Vec::from_iter(keyed.into_iter().chain(null)).join("; ");
        format!("{header} = {}, {counts}", wording::label_text(row))
    };
    // The producer at fault may write few records, so order by the records that are not the main
    // writer's.
    let astray = |row: &LabelShares| {
        let main_share = row.shares.writers.first().copied().unwrap_or(0.0);
        (row.records as f64 * (1.0 - main_share)).round() as u64 + row.null_key_records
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
    let mut lines: Vec<_> = splits.map(|split| wording::split_text(&split)).collect();
    if let more @ 1.. = view.report.split_keys.saturating_sub(lines.len() as u64) {
        lines.push(format!(
            "and {} more; --split-keys FILE lists them",
            view.about(more)
        ));
    }
    lines
}

fn load(view: &View<'_>) -> Vec<String> {
    let report = view.report;
    let stands_out =
        |records: u64| records.saturating_mul(report.keys) >= HOT * report.keyed_records;
    let hottest = report
        .hot_keys
        .first()
        .filter(|hot| stands_out(hot.records))
        .map(|hot| {
            format!(
                " Hottest key: {}, {} of records.",
                hot.key,
                percent(hot.records as f64 / report.records as f64)
            )
        });
    Vec::from_iter(view.load().map(|text| text + &hottest.unwrap_or_default()))
}
