//! A scan's report: a row for each topic, the worst first.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use askama::Template;
use kpart::audit::{Audit, Report, Verdict};
use kpart::words::{counted, number, percent, some_of};
use serde::Serialize;

use super::html::Table;
use super::{AuditJson, View, findings, prepared, repair, section};
use crate::output::{self, Output};
use crate::topic::{Origin, ReadArgs};

const TITLES: [&str; 7] = [
    "State",
    "Topic",
    "Partitions",
    "Records",
    "Split keys",
    "Writers",
    "Why",
];
const NUMERIC_COLUMNS: [usize; 3] = [2, 3, 4];
/// The terminal gives the command that audits each of this many flagged topics.
const NEXT_STEPS: usize = 5;

/// One topic, read or not.
pub struct Scanned {
    pub audit: Audit,
    pub origin: Origin,
    pub failure: Option<String>,
}

/// In the order of the report.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum State {
    Broken,
    Unexplained,
    Unreadable,
    Partial,
    Healthy,
    Inconclusive,
}

/// It keeps little of each report, since a report holds all its topic's keys.
pub struct Ranking<'a> {
    read: &'a ReadArgs,
    rows: BTreeMap<Rank, Row>,
    /// The topics' JSON, in the order in which they came.
    json: Option<BufWriter<File>>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Rank {
    state: State,
    split_keys_per_million: Reverse<u64>,
    topic: String,
}

struct Row {
    cells: Vec<String>,
    json: Range<u64>,
    /// A flagged topic's part of the page.
    html: String,
}

#[derive(Serialize)]
struct TopicJson<'a> {
    state: State,
    error: Option<&'a str>,
    #[serde(flatten)]
    audit: AuditJson<'a>,
}

#[derive(Template)]
#[template(path = "scan.html")]
struct Page<'a> {
    ranking: &'a Ranking<'a>,
    table: Table,
}

#[derive(Template)]
#[template(path = "scanned_topic.html")]
struct Part<'a> {
    view: &'a View<'a>,
    topic: &'a str,
}

impl State {
    const ALL: [Self; 6] = [
        Self::Broken,
        Self::Unexplained,
        Self::Unreadable,
        Self::Partial,
        Self::Healthy,
        Self::Inconclusive,
    ];

    fn of(report: &Report, has_failed: bool) -> Self {
        match report.verdict {
            _ if has_failed => Self::Unreadable,
            _ if report.has_fault() => Self::Broken,
            _ if report.is_troubled() => Self::Unexplained,
            _ if report.partial => Self::Partial,
            Verdict::Consistent => Self::Healthy,
            _ => Self::Inconclusive,
        }
    }

    /// Whether an audit of the same records exits with 1.
    pub fn is_flagged(self) -> bool {
        matches!(self, Self::Broken | Self::Unexplained)
    }

    fn name(self) -> &'static str {
        match self {
            Self::Broken => "broken",
            Self::Unexplained => "unexplained",
            Self::Unreadable => "unreadable",
            Self::Partial => "partial",
            Self::Healthy => "healthy",
            Self::Inconclusive => "inconclusive",
        }
    }
}

impl<'a> Ranking<'a> {
    pub fn new(read: &'a ReadArgs, with_json: bool) -> Result<Self> {
        let json = with_json.then(tempfile::tempfile).transpose();
        Ok(Self {
            read,
            rows: BTreeMap::new(),
            json: json
                .context("cannot make a temporary file")?
                .map(BufWriter::new),
        })
    }

    pub fn len(&self) -> usize {
        self.rows.len()
    }

    /// It is `Healthy` only if no topic is worse.
    pub fn worst(&self) -> Option<State> {
        self.rows.keys().next().map(|it| it.state)
    }

    pub fn add(&mut self, scanned: Scanned) -> Result<()> {
        let report = prepared(scanned.audit.finish(), &scanned.origin, self.read);
        let view = View::new(&report, &scanned.origin, self.read);
        let error = scanned.failure.as_deref();
        let state = State::of(&report, error.is_some());
        let topic = scanned.origin.topic.clone().unwrap_or_default();
        let mut json = 0..0;
        if let Some(file) = &mut self.json {
            json.start = file.stream_position()?;
            let audit = view.json();
            serde_json::to_writer(
                &mut *file,
                &TopicJson {
                    state,
                    error,
                    audit,
                },
            )?;
            json.end = file.stream_position()?;
        }
        let part = state.is_flagged().then(|| {
            Part {
                view: &view,
                topic: &topic,
            }
            .render()
        });
        let row = Row {
            cells: cells(state, &topic, &view, error),
            json,
            html: part.transpose()?.unwrap_or_default(),
        };
        let rank = Rank {
            state,
            split_keys_per_million: Reverse(report.split_keys * 1_000_000 / report.keys.max(1)),
            topic,
        };
        self.rows.insert(rank, row);
        Ok(())
    }

    pub fn print(&mut self, out: &mut Output) -> io::Result<()> {
        if let Some(file) = self.json.take() {
            return self.print_json(file.into_inner()?, out);
        }
        let (word, sentence) = self.headline();
        out.paragraph(&format!("{word}: "), &sentence)?;
        if self.rows.is_empty() {
            return Ok(());
        }
        writeln!(out)?;
        let titles = TITLES.map(String::from).to_vec();
        let rows = self.rows.values().map(|it| it.cells.clone());
        out.table(
            &Vec::from_iter([titles].into_iter().chain(rows)),
            &NUMERIC_COLUMNS,
        )?;
        writeln!(out)?;
        // A long table has pushed its first rows off the screen.
        let titles = ["Next"].into_iter().chain(std::iter::repeat(""));
        for (rank, title) in (self.rows.keys().filter(|it| it.state.is_flagged()))
            .take(NEXT_STEPS)
            .zip(titles)
        {
            writeln!(
                out,
                "{title:<8}{}",
                repair::audit_command(&rank.topic, self.read, false)
            )?;
        }
        section("Total", &[format!("{}.", self.tally())], out)?;
        section("Note", &[Self::SCOPE.to_owned()], out)
    }

    pub fn html(&self, file: &mut dyn Write) -> io::Result<()> {
        let table = Table::new(
            "ranking",
            TITLES,
            self.rows.values().map(|it| it.cells.clone()),
        );
        Page {
            ranking: self,
            table,
        }
        .write_into(file)
    }

    const SCOPE: &'static str =
        "Only each topic's newest records were judged. kpart audit reads a whole topic.";

    fn print_json(&self, mut file: File, out: &mut Output) -> io::Result<()> {
        let counts = State::ALL.map(|it| (it.name().to_owned(), self.in_state(it).count().into()));
        write!(out, r#"{{"states":"#)?;
        out.json_part(&serde_json::Map::from_iter(counts))?;
        write!(out, r#","topics":["#)?;
        for (at, row) in self.rows.values().enumerate() {
            let mut json = String::new();
            file.seek(SeekFrom::Start(row.json.start))?;
            (&file)
                .take(row.json.end - row.json.start)
                .read_to_string(&mut json)?;
            out.write_all(if at == 0 { b"\n" } else { b",\n" })?;
            out.json_text(&json)?;
        }
        writeln!(out, "\n]}}")
    }

    fn in_state(&self, state: State) -> impl Iterator<Item = &Rank> {
        self.rows.keys().filter(move |it| it.state == state)
    }

    fn headline(&self) -> (&'static str, String) {
        let all = counted(self.len() as u64, "topic");
        let some = |states: &[State]| {
            let ranks = Vec::from_iter(states.iter().flat_map(|&it| self.in_state(it)));
            let names = some_of(ranks.iter().map(|it| output::inert(&it.topic)), 4);
            format!("{} of {all} ({names})", number(ranks.len() as u64))
        };
        match self.worst() {
            Some(State::Broken) => ("BROKEN", format!("{}.", some(&[State::Broken]))),
            Some(State::Unexplained) => {
                let routed = some(&[State::Unexplained]);
                (
                    "CHECK",
                    format!("no fault was found, but no scheme explains the keys of {routed}."),
                )
            }
            Some(State::Unreadable | State::Partial) => {
                let unread = some(&[State::Unreadable, State::Partial]);
                (
                    "INCOMPLETE",
                    format!(
                        "nothing is known to be broken, but {unread} could not be read in full."
                    ),
                )
            }
            Some(State::Healthy) => {
                let healthy = number(self.in_state(State::Healthy).count() as u64);
                (
                    "HEALTHY",
                    format!(
                        "one scheme writes each of {healthy} of {all}, and none is known to be broken."
                    ),
                )
            }
            Some(State::Inconclusive) => (
                "INCONCLUSIVE",
                format!("none of {all} has the keys to show who writes it."),
            ),
            None => ("INCONCLUSIVE", "there is no topic to scan.".to_owned()),
        }
    }

    fn tally(&self) -> String {
        let counts = State::ALL.map(|it| (self.in_state(it).count() as u64, it.name()));
        let parts = counts
            .iter()
            .filter(|it| it.0 > 0)
            .map(|it| format!("{} {}", number(it.0), it.1));
        some_of(parts, State::ALL.len())
    }
}

fn cells(state: State, topic: &str, view: &View<'_>, error: Option<&str>) -> Vec<String> {
    let report = view.report;
    let writers = report.writers.iter().map(|it| match report.verdict {
        Verdict::Consistent => view.writer_name(it),
        _ => format!("{} {}", view.writer_name(it), percent(it.attribution.share)),
    });
    let why = match state {
        State::Unreadable => error.unwrap_or_default().to_owned(),
        State::Partial => view.notes_on_the_read().remove(0),
        State::Inconclusive => view.verdict().1.trim_end_matches('.').to_owned(),
        State::Broken | State::Unexplained | State::Healthy => findings::tally(&report.findings),
    };
    let figures = [
        report.partitions.to_string(),
        number(report.records),
        view.about(report.split_keys),
    ];
    let figures = figures.map(|it| if error.is_some() { String::new() } else { it });
    let name = match state {
        State::Healthy | State::Inconclusive => state.name().to_owned(),
        _ => state.name().to_uppercase(),
    };
    let cells = [name, topic.to_owned()]
        .into_iter()
        .chain(figures)
        .chain([some_of(writers, 3), why]);
    cells.map(|it| output::inert(&it)).collect()
}

impl Page<'_> {
    /// The class that colours the headline.
    fn state(&self) -> &'static str {
        match self.ranking.worst() {
            Some(State::Broken) => "fault",
            Some(State::Unexplained) => "hint",
            Some(State::Healthy) => "sound",
            _ => "",
        }
    }
}
