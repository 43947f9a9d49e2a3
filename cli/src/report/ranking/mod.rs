//! A scan's report: a row for each topic, the worst first.

mod page;
mod row;

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufWriter, Read, Seek, SeekFrom, Write};
use std::ops::Range;

use anyhow::{Context, Result};
use askama::Template;
use kpart::audit::Audit;
use kpart::words::{counted, number, some_of};
use serde::Serialize;

use super::{AuditJson, View, prepared, repair, section};
use crate::output::{self, Output};
use crate::topic::{Origin, ReadArgs};
use page::Part;
pub use row::State;
use row::{NUMERIC_COLUMNS, TITLES, cells};

/// The terminal gives the command that audits each of this many flagged topics.
const NEXT_STEPS: usize = 5;

/// One topic, read or not.
pub struct Scanned {
    pub audit: Audit,
    pub origin: Origin,
    pub failure: Option<String>,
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
