//! What `kpart spread` prints.

use std::io::{self, Write};

use kpart::PartitionCount;
use kpart::analysis::{Census, Evenness, HeavyKey, Load, SpreadVerdict};
use kpart::words::{counted, number, shown};
use serde::Serialize;

use super::NamedRule;
use crate::output::{KeyJson, Output};

const HISTOGRAM_ROWS: usize = 24;
const BAR_WIDTH: f64 = 40.0;

pub struct Outcome {
    pub named: NamedRule,
    pub partitions: PartitionCount,
    pub load: Load,
    pub evenness: Evenness,
    pub nanoseconds_per_key: f64,
}

#[derive(Serialize)]
struct SpreadJson<'a> {
    records: u64,
    null_records: u64,
    keys: u64,
    results: Vec<OutcomeJson<'a>>,
    heaviest_keys: Vec<HeavyKeyJson<'a>>,
}

#[derive(Serialize)]
struct OutcomeJson<'a> {
    scheme: &'a str,
    partitions: PartitionCount,
    cv_percent: f64,
    max_minus_min: u64,
    expected_cv_percent: f64,
    distinct_cv_percent: f64,
    chance_cv_percent: [f64; 2],
    verdict: &'static str,
    ns_per_key: f64,
    histogram: &'a [u64],
}

#[derive(Serialize)]
struct HeavyKeyJson<'a> {
    #[serde(flatten)]
    key: KeyJson<'a>,
    records: u64,
}

pub fn print(census: &Census, outcomes: &[Outcome], out: &mut Output) -> io::Result<()> {
    if out.wants_json() {
        let heaviest = census.heaviest().iter().map(|heavy| HeavyKeyJson {
            key: KeyJson::new(Some(&heavy.key), Some(&heavy.key)),
            records: heavy.records,
        });
        return out.json(&SpreadJson {
            records: census.records(),
            null_records: census.null_records(),
            keys: census.distinct_keys(),
            results: outcomes.iter().map(outcome_json).collect(),
            heaviest_keys: heaviest.collect(),
        });
    }

    let records = counted(census.records(), "record");
    let keys = counted(census.distinct_keys(), "distinct key");
    match census.null_records() {
        0 => writeln!(out, "{records}, {keys}")?,
        nulls => writeln!(out, "{records} ({} with a null key), {keys}", number(nulls))?,
    }
    for at_one_count in outcomes.chunk_by(|a, b| a.partitions == b.partitions) {
        print_table(at_one_count, out)?;
        print_histogram(&at_one_count[0], out)?;
    }
    print_heaviest(census, out)
}

fn outcome_json(outcome: &Outcome) -> OutcomeJson<'_> {
    let evenness = &outcome.evenness;
    OutcomeJson {
        scheme: &outcome.named.name,
        partitions: outcome.partitions,
        cv_percent: 100.0 * evenness.variation,
        max_minus_min: evenness.max_minus_min,
        expected_cv_percent: 100.0 * evenness.expected_variation,
        distinct_cv_percent: 100.0 * evenness.distinct_variation,
        chance_cv_percent: evenness.chance_range.map(|bound| 100.0 * bound),
        verdict: evenness.verdict.name(),
        ns_per_key: outcome.nanoseconds_per_key,
        histogram: outcome.load.records(),
    }
}

fn percent(fraction: f64) -> String {
    format!("{:.2}%", 100.0 * fraction)
}

fn print_table(outcomes: &[Outcome], out: &mut Output) -> io::Result<()> {
    let first = &outcomes[0];
    writeln!(
        out,
        "\n{}",
        counted(first.partitions.get() as u64, "partition")
    )?;
    let titles = ["Scheme", "CV", "Max-min", "CV of keys", "ns/key", "Verdict"];
    let mut rows = vec![titles.map(String::from).into()];
    rows.extend(outcomes.iter().map(|outcome| {
        let evenness = &outcome.evenness;
        vec![
            outcome.named.name.clone(),
            percent(evenness.variation),
            number(evenness.max_minus_min),
            percent(evenness.distinct_variation),
            format!("{:.1}", outcome.nanoseconds_per_key),
            evenness.verdict.name().replace('_', " "),
        ]
    }));
    out.table(&rows, &[1, 2, 3, 4])?;

    let [low, high] = first.evenness.chance_range.map(percent);
    let mut reading = format!(
        "CV is the coefficient of variation of records per partition; CV of keys counts each key \
         once. By chance a perfect hash gives a CV of about {}, and 19 times in 20 a CV of keys \
         from {low} to {high}. Do not choose a hash on differences of that size.",
        percent(first.evenness.expected_variation)
    );
    for (verdict, meaning) in [
        (
            SpreadVerdict::HotKeys,
            " Hot keys: a few keys carry the load, and no hash can spread them.",
        ),
        (
            SpreadVerdict::PoorHash,
            " Poor hash: distinct keys bunch up far beyond chance.",
        ),
        (
            SpreadVerdict::TooFewKeys,
            " Too few keys: judging a hash takes five a partition.",
        ),
    ] {
        if outcomes.iter().any(|o| o.evenness.verdict == verdict) {
            reading += meaning;
        }
    }
    writeln!(out)?;
    out.paragraph("  ", &reading)
}

fn print_histogram(outcome: &Outcome, out: &mut Output) -> io::Result<()> {
    let records = outcome.load.records();
    let per_row = records.len().div_ceil(HISTOGRAM_ROWS);
    let name = &outcome.named.name;
    match per_row {
        1 => writeln!(out, "\nRecords per partition with {name}")?,
        _ => writeln!(
            out,
            "\nRecords in the fullest partition of each range with {name}"
        )?,
    }
    let fullest = |counts: &[u64]| counts.iter().copied().max().unwrap_or(0);
    let scale = BAR_WIDTH / fullest(records) as f64;
    let row = |(index, counts): (usize, &[u64])| {
        let first = index * per_row;
        let label = match counts.len() {
            1 => first.to_string(),
            length => format!("{first}-{}", first + length - 1),
        };
        let bar = "█".repeat((fullest(counts) as f64 * scale).ceil() as usize);
        vec![label, number(fullest(counts)), bar]
    };
    let rows: Vec<_> = records.chunks(per_row).enumerate().map(row).collect();
    out.table(&rows, &[0, 1])
}

fn print_heaviest(census: &Census, out: &mut Output) -> io::Result<()> {
    if census.heaviest().is_empty() {
        return writeln!(out, "\nNo key repeats.");
    }
    writeln!(out, "\nHeaviest keys")?;
    let row = |heavy: &HeavyKey| {
        let share = percent(heavy.records as f64 / census.records() as f64);
        vec![number(heavy.records), share, shown(&heavy.key)]
    };
    let rows: Vec<_> = census.heaviest().iter().map(row).collect();
    out.table(&rows, &[0, 1])
}
