//! What a scan says of one topic: its state, and its cells in the table.

use kpart::audit::{Report, Verdict};
use kpart::words::{number, percent, some_of};
use serde::Serialize;

use crate::output;
use crate::report::{View, findings};

pub const TITLES: [&str; 7] = [
    "State",
    "Topic",
    "Partitions",
    "Records",
    "Split keys",
    "Writers",
    "Why",
];
pub const NUMERIC_COLUMNS: [usize; 3] = [2, 3, 4];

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

impl State {
    pub(super) const ALL: [Self; 6] = [
        Self::Broken,
        Self::Unexplained,
        Self::Unreadable,
        Self::Partial,
        Self::Healthy,
        Self::Inconclusive,
    ];

    pub(super) fn of(report: &Report, has_failed: bool) -> Self {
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

    pub(super) fn name(self) -> &'static str {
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

pub fn cells(state: State, topic: &str, view: &View<'_>, error: Option<&str>) -> Vec<String> {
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
