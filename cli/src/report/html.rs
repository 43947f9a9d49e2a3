//! The report as one page, with no script and nothing to fetch. The template escapes all text.

use std::io::{self, Write};

use askama::Template;
use kpart::audit::{Severity, Verdict};
use kpart::words::{brief_times, number, percent, shown, some_of};

use super::charts::{self, Chart};
use super::{Source, View, findings, repair, wording};

const SPLIT_KEYS: usize = 50;
const SITES: usize = 12;
const OFFSET_ROWS: usize = 1000;

#[derive(Template)]
#[template(path = "report.html")]
struct Page<'a> {
    view: &'a View<'a>,
    sources: Vec<Source<'a>>,
    timeline: Option<Chart>,
    load: Chart,
}

/// report.css aligns the columns by `class`.
pub(super) struct Table {
    pub class: &'static str,
    pub titles: Vec<String>,
    pub rows: Vec<Vec<String>>,
}

impl Table {
    pub fn new<'a>(
        class: &'static str,
        titles: impl IntoIterator<Item = &'a str>,
        rows: impl Iterator<Item = Vec<String>>,
    ) -> Self {
        Self {
            class,
            titles: titles.into_iter().map(String::from).collect(),
            rows: rows.collect(),
        }
    }
}

pub fn html(view: &View<'_>, file: &mut dyn Write) -> io::Result<()> {
    let page = Page {
        view,
        sources: view.sources(),
        timeline: charts::timeline(view),
        load: charts::load(&view.report.load),
    };
    page.write_into(file)
}

impl Page<'_> {
    /// The class that colours the headline.
    fn state(&self) -> &'static str {
        let report = self.view.report;
        match (
            report.findings.first().map(|it| it.severity),
            report.verdict,
        ) {
            (Some(Severity::Fault), _) => "fault",
            _ if self.view.gate().is_some_and(|it| it.0 == "FAIL") => "fault",
            (Some(Severity::Hint), _) => "hint",
            _ if report.partial || self.view.gate().is_some_and(|it| it.0 != "PASS") => "",
            (None, Verdict::Consistent) => "sound",
            (None, _) => "",
        }
    }

    fn topic(&self) -> String {
        self.view
            .origin
            .topic
            .as_ref()
            .map(|name| shown(name.as_bytes()))
            .unwrap_or_default()
    }

    fn names(&self) -> impl Iterator<Item = &str> {
        self.sources.iter().map(|source| source.name.as_str())
    }

    fn who(&self) -> Table {
        let rows = self.sources.iter().map(|source| {
            let (evidence, users) = match source.writer {
                Some((_, writer)) => {
                    let ties = Some(&writer.schemes[1..]).filter(|it| !it.is_empty());
                    let ties =
                        ties.map(|it| format!(". These keys fit {} as well", some_of(it, 5)));
                    (
                        self.view.evidence(writer) + &ties.unwrap_or_default(),
                        wording::users(writer, usize::MAX),
                    )
                }
                None => (
                    self.view
                        .about_counted(source.attribution.records, "record"),
                    String::new(),
                ),
            };
            vec![
                source.name.clone(),
                percent(source.attribution.share),
                evidence,
                users,
            ]
        });
        Table::new("who", ["Writer", "Share", "Evidence", "Clients"], rows)
    }

    fn records(&self) -> Table {
        let rows = self.sources.iter().flat_map(|source| {
            (source.attribution.examples.iter())
                .map(|it| vec![source.name.clone(), wording::sample_record(it)])
        });
        Table::new("who", ["Writer", "A record that only it explains"], rows)
    }

    fn offsets(&self) -> Table {
        let row = |partition: i32| {
            let ranges = self
                .sources
                .iter()
                .map(|source| source.attribution.offsets.get(&partition));
            let cells = ranges.map(|it| {
                it.map(|it| format!("{} to {}", it.start(), it.end()))
                    .unwrap_or_default()
            });
            [partition.to_string()].into_iter().chain(cells).collect()
        };
        let has_offsets = self
            .sources
            .iter()
            .any(|it| !it.attribution.offsets.is_empty());
        let partitions = 0..self.view.report.load.len().min(OFFSET_ROWS) as i32;
        Table::new(
            "figures",
            ["Partition"].into_iter().chain(self.names()),
            partitions.filter(|_| has_offsets).map(row),
        )
    }

    fn by_header(&self) -> Table {
        let rows = self.view.report.by_label.iter().map(|row| {
            let share = |source: &Source<'_>| {
                source
                    .writer
                    .map_or(row.shares.unexplained, |it| row.shares.writers[it.0])
            };
            let shares = self
                .sources
                .iter()
                .map(|source| format!("{:.1}%", share(source) * 100.0));
            let counts = [
                wording::label_text(row),
                self.view.about(row.records),
                number(row.null_key_records),
            ];
            counts.into_iter().chain(shares).collect()
        });
        Table::new(
            "figures keyed",
            ["Value", "With a key", "Without"]
                .into_iter()
                .chain(self.names()),
            rows,
        )
    }

    fn split_keys(&self) -> Table {
        let rows = self
            .view
            .report
            .splits
            .iter()
            .take(SPLIT_KEYS)
            .map(|split| {
                let sites = split
                    .sites
                    .iter()
                    .map(|site| format!("{} ({})", site.partition, site.records));
                vec![
                    split.key.to_string(),
                    some_of(sites, SITES),
                    split
                        .newest
                        .map_or_else(|| "unknown".to_owned(), |it| it.to_string()),
                    if split.missed_tombstone {
                        "missed its value"
                    } else {
                        ""
                    }
                    .to_owned(),
                ]
            });
        Table::new(
            "keyed",
            [
                "Split key",
                "Partitions (records)",
                "Newest in",
                "Tombstone",
            ],
            rows,
        )
    }

    fn hot_keys(&self) -> Table {
        let report = self.view.report;
        let rows = report.hot_keys.iter().map(|hot| {
            vec![
                hot.key.to_string(),
                self.view.about(hot.records),
                percent(hot.records as f64 / report.records as f64),
            ]
        });
        Table::new("figures keyed", ["Hot key", "Records", "Share"], rows)
    }
}

impl Source<'_> {
    fn colour(&self) -> String {
        charts::colour(self.writer.map(|it| it.0))
    }

    fn times(&self) -> String {
        self.attribution
            .times
            .as_ref()
            .map(brief_times)
            .unwrap_or_default()
    }
}
