//! An audit's report for a terminal, a browser, a program and a spreadsheet.

mod charts;
mod export;
mod findings;
mod html;
mod notes;
#[cfg(feature = "live")]
pub mod ranking;
mod repair;
mod terminal;
mod wording;

use kpart::audit::{Attribution, Expectation, Report, SampleRecord, Way, Writer};
use kpart::words::number;
use serde::Serialize;

pub use export::{misplaced_keys, split_keys};
#[cfg(feature = "live")]
pub use findings::sender;
pub use findings::tally;
pub use html::html;
pub use repair::add_commands;
#[cfg(feature = "live")]
pub use repair::audit_command;
pub use terminal::{print, print_findings, section};
#[cfg(feature = "live")]
pub use wording::users;

use crate::topic::{Bookmark, Origin, ReadArgs};

pub const NO_SCHEME: &str = "no known scheme";

/// The report, redacted if that is asked for, and with the commands that its findings advise.
pub fn prepared(mut report: Report, origin: &Origin, read: &ReadArgs) -> Report {
    if read.redact {
        report.redact();
    }
    add_commands(&mut report.findings, std::slice::from_ref(origin), read);
    report
}

/// A report, with how its topic was read.
pub struct View<'a> {
    pub report: &'a Report,
    pub origin: &'a Origin,
    pub read: &'a ReadArgs,
    /// The name that the user gave to `--expect`.
    pub expected: Option<&'a str>,
    pub bookmark: Option<&'a Bookmark>,
}

/// docs/audit-json.md lists the fields, which are kept for good.
#[derive(Serialize)]
pub struct AuditJson<'a> {
    topic: Option<&'a str>,
    #[serde(flatten)]
    report: &'a Report,
    example_records: Vec<ExampleJson<'a>>,
    expect: Option<GateJson<'a>>,
    notes: Vec<String>,
}

#[derive(Serialize)]
struct ExampleJson<'a> {
    /// Its place among the writers.
    writer: Option<usize>,
    #[serde(flatten)]
    record: &'a SampleRecord,
}

#[derive(Serialize)]
struct GateJson<'a> {
    scheme: &'a str,
    #[serde(flatten)]
    result: &'a Expectation,
}

/// A writer, or with no writer the records that none explains.
struct Source<'a> {
    name: String,
    /// With its place among the writers.
    writer: Option<(usize, &'a Writer)>,
    attribution: &'a Attribution,
}

impl<'a> View<'a> {
    pub fn new(report: &'a Report, origin: &'a Origin, read: &'a ReadArgs) -> Self {
        Self {
            report,
            origin,
            read,
            expected: None,
            bookmark: None,
        }
    }

    pub fn json(&self) -> AuditJson<'a> {
        let gate = self.expected.zip(self.report.expectation.as_ref());
        let examples = self.sources().into_iter().flat_map(|source| {
            let writer = source.writer.map(|it| it.0);
            (source.attribution.examples.iter()).map(move |record| ExampleJson { writer, record })
        });
        AuditJson {
            example_records: examples.collect(),
            topic: self.origin.topic.as_deref(),
            report: self.report,
            expect: gate.map(|(scheme, result)| GateJson { scheme, result }),
            notes: self.notes(),
        }
    }

    fn way_to_pass(&self) -> Option<&'a Way> {
        self.report.expectation.as_ref()?.way.as_ref()
    }

    fn sources(&self) -> Vec<Source<'a>> {
        let report = self.report;
        let writers = report
            .writers
            .iter()
            .enumerate()
            .map(|(index, writer)| Source {
                name: self.writer_name(writer),
                writer: Some((index, writer)),
                attribution: &writer.attribution,
            });
        let rest = (report.unexplained.records > 0).then(|| Source {
            name: NO_SCHEME.to_owned(),
            writer: None,
            attribution: &report.unexplained,
        });
        writers.chain(rest).collect()
    }

    /// A figure that is an estimate where the keys were sampled.
    fn about(&self, figure: u64) -> String {
        let mark = if self.report.estimated { "~" } else { "" };
        format!("{mark}{}", number(figure))
    }

    /// The same with its noun.
    fn about_counted(&self, figure: u64, noun: &str) -> String {
        let plural = if figure == 1 { "" } else { "s" };
        format!("{} {noun}{plural}", self.about(figure))
    }
}
