//! `kpart audit`: reads a topic or a dump into [`kpart::audit`], and reports what it finds.

mod dump;
#[cfg(feature = "live")]
mod live;
mod report;
mod time;

use std::fs::{self, File};
use std::io::{self, BufWriter, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use kpart::PartitionCount;
use kpart::audit::{Options, Outcome, Report, Verdict};

use crate::Status;
use crate::commands::NamedRule;
use crate::input::key_format::KeyFormat;
use crate::input::source;
use crate::output::Output;

const MIB: usize = 1 << 20;
const MIN_MEMORY: usize = 64 * MIB;
/// The program, its buffers, and the parts of the analysis that have a fixed size.
const FIXED_MEMORY: usize = 28 * MIB;

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 consistent, 1 mixed or unexplained, 2 a bad call or bad input, 3 too little evidence.
With --expect: 0 only when there are keyed records and all of them match.")]
pub struct Args {
    /// A dump from kcat -J, kafka-console-consumer, rpk or kafkactl, or JSON, CSV or TSV; - is standard input
    #[arg(
        required_unless_present_any = ["brokers", "settings_file", "settings"],
        conflicts_with_all = ["brokers", "settings_file", "settings", "last"]
    )]
    file: Option<PathBuf>,
    /// The topic to read, or to pick from a dump of several
    #[arg(short, long, required_unless_present = "file")]
    topic: Option<String>,
    /// The topic's partition count, which no dump holds
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    partitions: Option<PartitionCount>,
    /// Leave out earlier records: RFC 3339, epoch milliseconds, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time::parse_since)]
    since: Option<i64>,
    /// Check every keyed record against this scheme or client
    #[arg(long, value_name = "SCHEME")]
    expect: Option<NamedRule>,
    /// Break the writers down by this header
    #[arg(long, value_name = "NAME")]
    by_header: Option<String>,
    /// Past this, such as 512M or 2G, per-key figures come from a sample
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_memory)]
    max_memory: usize,

    /// Also write the report as one web page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Also write every split key as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    split_keys: Option<PathBuf>,
    /// Hide the keys in every output
    #[arg(long, help_heading = "Output")]
    redact: bool,

    /// Read from these brokers, without joining a group or changing anything
    #[arg(short, long, help_heading = "A live topic")]
    brokers: Option<String>,
    /// A librdkafka property, as for kcat
    #[arg(short = 'X', value_name = "KEY=VALUE", help_heading = "A live topic")]
    settings: Vec<String>,
    /// A file of such properties, as for kcat
    #[arg(short = 'F', value_name = "FILE", help_heading = "A live topic")]
    settings_file: Option<PathBuf>,
    /// Read only the last N offsets of each partition
    #[arg(long, value_name = "N", value_parser = 1..i64::MAX, help_heading = "A live topic")]
    last: Option<i64>,

    #[command(
        flatten,
        next_help_heading = "A dump that shows its keys as hex, base64 or numbers"
    )]
    key_format: KeyFormat,
}

/// What a read found, and what its source has to add.
struct Reading {
    report: Report,
    topic: Option<String>,
    count_inferred: bool,
    notes: Vec<String>,
}

pub fn run(args: Args, out: &mut Output) -> Result<Status> {
    args.check()?;
    let reading = match &args.file {
        Some(path) => dump::read(path, &args).with_context(|| source::name(path))?,
        #[cfg(feature = "live")]
        None => live::read(&args)?,
        #[cfg(not(feature = "live"))]
        None => {
            bail!("this build reads only dumps, because it was made without the feature `live`")
        }
    };

    // The files come last, so that a bad path does not waste a long read.
    let view = report::View::new(&reading, &args);
    match out.wants_json() {
        true => out.json(&report::json(&view))?,
        false => report::print(&view, out)?,
    }
    if let Some(path) = &args.html {
        save(path, |file| report::html(&view, file))?;
    }
    if let Some(path) = &args.split_keys {
        save(path, |file| report::split_keys(&view, file))?;
    }
    Ok(status(&reading.report))
}

impl Args {
    fn check(&self) -> Result<()> {
        if let Some(NamedRule { name, rule }) = &self.expect {
            ensure!(
                rule.scheme().is_some(),
                "{name} ignores the key, so there is no placement to expect"
            );
        }
        let paths = [
            &self.file,
            &self.settings_file,
            &self.html,
            &self.split_keys,
        ];
        let paths: Vec<PathBuf> = (paths.into_iter().flatten())
            .map(|path| fs::canonicalize(path).unwrap_or_else(|_| path.clone()))
            .collect();
        for (index, path) in paths.iter().enumerate() {
            if paths[..index].contains(path) {
                bail!(
                    "{} is named twice, and would be overwritten",
                    source::name(path)
                );
            }
        }
        for path in [&self.html, &self.split_keys].into_iter().flatten() {
            ensure!(
                path != Path::new("-"),
                "standard output has the report, so --html and --split-keys need a file name"
            );
        }
        Ok(())
    }

    /// `reader_memory` is what the source needs for itself.
    fn options(&self, partitions: Option<PartitionCount>, reader_memory: usize) -> Options {
        let mut options = Options::default();
        options.partitions = partitions;
        options.since = self.since;
        options.by_header = self.by_header.clone().map(String::into_bytes);
        options.expect = self.expect.as_ref().map(|expected| expected.rule);
        options.key_memory = self.max_memory - FIXED_MEMORY - reader_memory;
        options
    }
}

fn parse_memory(text: &str) -> Result<usize> {
    let digits = text.bytes().take_while(u8::is_ascii_digit).count();
    let unit = match text[digits..].trim().to_ascii_lowercase().as_str() {
        "" | "m" | "mb" | "mib" => Some(MIB),
        "g" | "gb" | "gib" => Some(MIB << 10),
        _ => None,
    };
    let number = text[..digits].parse::<usize>().ok();
    let bytes = number.zip(unit).and_then(|(n, unit)| n.checked_mul(unit));
    let bytes = bytes.context("give whole megabytes or gigabytes, such as 512M or 2G")?;
    ensure!(bytes >= MIN_MEMORY, "the least is {}M", MIN_MEMORY / MIB);
    Ok(bytes)
}

fn save(path: &Path, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    let saved = File::create(path).and_then(|file| {
        let mut file = BufWriter::new(file);
        write(&mut file)?;
        file.flush()
    });
    saved.with_context(|| format!("cannot write {}", source::name(path)))
}

fn status(report: &Report) -> Status {
    match (report.expectation.as_ref(), report.verdict) {
        (Some(expectation), _) => match expectation.outcome {
            Outcome::Met => Status::Fine,
            Outcome::Broken => Status::Finding,
            Outcome::Unproven => Status::TooLittleEvidence,
        },
        (None, Verdict::Mixed | Verdict::Unexplained) => Status::Finding,
        (None, Verdict::Consistent) if !report.partial => Status::Fine,
        (None, _) => Status::TooLittleEvidence,
    }
}
