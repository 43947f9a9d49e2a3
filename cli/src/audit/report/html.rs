//! The report as one page, with no script and nothing to fetch.

use std::io::{self, Write};

use kpart::Client;
use kpart::audit::{Attribution, Verdict};

use super::wording::{self, NO_SCHEME};
use super::{View, charts, percent, some_of, verdict_name};
use crate::audit::time;
use crate::output::shown;

const STYLE: &str = include_str!("report.css");
const SPLIT_KEYS: usize = 50;
const SITES: usize = 12;
const OFFSET_ROWS: usize = 1000;

/// Everything that is given to it as text is escaped.
struct Page(String);

pub fn html(view: &View<'_>, file: &mut dyn Write) -> io::Result<()> {
    let (word, sentence) = view.headline();
    let mut page = Page(format!(
        "<!doctype html>\n<html lang=\"en\">\n<meta charset=\"utf-8\">\n\
         <meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n\
         <meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src 'unsafe-inline'\">\n\
         <style>\n{STYLE}</style>\n"
    ));
    let topic = view
        .reading
        .topic
        .as_ref()
        .map(|name| shown(name.as_bytes()));
    page.text(
        "title",
        &format!("{word}: kpart audit {}", topic.unwrap_or_default()),
    );
    page.0 += &format!("<header class=\"{}\">\n", verdict_name(view.report.verdict));
    page.text("h1", &format!("{word}: {sentence}"));
    page.text("p", &view.scope());
    if let Some((word, sentence)) = view.gate() {
        page.text("h3", &format!("{word}: {sentence}"));
    }
    page.0 += "</header>\n";
    view.notes()
        .iter()
        .for_each(|note| page.text("aside", note));
    for section in [who, when, by_header, damage, load, fix] {
        section(view, &mut page);
    }
    page.text("footer", concat!("kpart ", env!("CARGO_PKG_VERSION")));
    page.0 += "</html>\n";
    file.write_all(page.0.as_bytes())
}

impl Page {
    fn text(&mut self, tag: &str, text: &str) {
        self.0 += &format!("<{tag}>{}</{tag}>\n", html_escape::encode_text(text));
    }

    /// report.css aligns the columns by `class`.
    fn table(&mut self, class: &str, titles: &[&str], rows: impl IntoIterator<Item = Vec<String>>) {
        self.0 += &format!("<div class=\"scroll\"><table class=\"{class}\">\n<tr>");
        titles.iter().for_each(|title| self.text("th", title));
        for row in rows {
            self.0 += "<tr>";
            row.iter().for_each(|cell| self.text("td", cell));
        }
        self.0 += "</table></div>\n";
    }
}

/// Each writer's position, name and records, and then the unexplained records, if any.
fn sources<'a>(view: &View<'a>) -> Vec<(Option<usize>, String, &'a Attribution)> {
    let report = view.report;
    let writers = report.writers.iter().enumerate();
    let writers = writers.map(|(index, it)| (Some(index), view.writer_name(it), &it.attribution));
    let rest =
        (report.unexplained.records > 0).then(|| (None, NO_SCHEME.to_owned(), &report.unexplained));
    writers.chain(rest).collect()
}

fn who(view: &View<'_>, page: &mut Page) {
    let row = |(index, name, part): (Option<usize>, String, &Attribution)| {
        let Some(writer) = index.map(|index| &view.report.writers[index]) else {
            return vec![
                name,
                String::new(),
                percent(part.share),
                String::new(),
                view.unexplained_causes(),
            ];
        };
        let ties = wording::ties(writer).unwrap_or_default();
        let evidence = format!("{}. {ties}", view.evidence(writer));
        let users = wording::users(writer, usize::MAX);
        vec![
            name,
            writer.partitions.to_string(),
            percent(part.share),
            evidence,
            users,
        ]
    };
    let rows: Vec<_> = sources(view).into_iter().map(row).collect();
    if !rows.is_empty() && view.report.partitions.get() > 1 {
        page.text("h2", "Who");
        page.table(
            "who",
            &["Writer", "Partitions", "Share", "Evidence", "Suspects"],
            rows,
        );
    }
}

fn when(view: &View<'_>, page: &mut Page) {
    let sources = sources(view);
    let has_offsets = sources.iter().any(|(.., part)| !part.offsets.is_empty());
    let chart = charts::timeline(view);
    if chart.is_none() && !has_offsets {
        return;
    }
    page.text("h2", "When");
    if let Some(chart) = chart {
        page.0 += &chart;
        page.0 += "<ul class=\"legend\">\n";
        for (index, name, part) in &sources {
            page.0 += &format!("<li><i class=\"{}\"></i>", charts::colour(*index));
            page.text("b", name);
            page.text(
                "span",
                &part
                    .times
                    .as_ref()
                    .map(time::brief_range)
                    .unwrap_or_default(),
            );
        }
        page.0 += "</ul>\n";
    }
    if has_offsets {
        let names = sources.iter().map(|(_, name, _)| name.as_str());
        let row = |partition: i32| {
            let offsets = sources
                .iter()
                .map(|(.., part)| part.offsets.get(&partition));
            let cells = offsets.map(|it| it.map(|it| format!("{} to {}", it.start(), it.end())));
            let cells = [Some(partition.to_string())].into_iter().chain(cells);
            cells.map(Option::unwrap_or_default).collect()
        };
        page.0 += "<details>";
        page.text(
            "summary",
            "Offsets of the records that only one writer explains",
        );
        let partitions = 0..view.report.load.len().min(OFFSET_ROWS) as i32;
        page.table(
            "figures",
            &Vec::from_iter(["Partition"].into_iter().chain(names)),
            partitions.map(row),
        );
        if view.report.load.len() > OFFSET_ROWS {
            page.text("p", "--json has the other partitions.");
        }
        page.0 += "</details>\n";
    }
}

fn by_header(view: &View<'_>, page: &mut Page) {
    let Some(name) = view
        .args
        .by_header
        .as_ref()
        .filter(|_| !view.report.by_label.is_empty())
    else {
        return;
    };
    page.text("h2", &format!("By the header {}", shown(name.as_bytes())));
    let sources = sources(view);
    let names = sources.iter().map(|(_, name, _)| name.as_str());
    let rows = view.report.by_label.iter().map(|row| {
        let share = |index: Option<usize>| {
            index.map_or(row.shares.unexplained, |at| row.shares.writers[at])
        };
        let shares = sources
            .iter()
            .map(|&(index, ..)| format!("{:.1}%", share(index) * 100.0));
        [wording::label_text(row), view.about(row.records)]
            .into_iter()
            .chain(shares)
            .collect()
    });
    page.table(
        "figures keyed",
        &Vec::from_iter(["Value", "Records"].into_iter().chain(names)),
        rows,
    );
}

fn damage(view: &View<'_>, page: &mut Page) {
    let report = view.report;
    if report.split_keys == 0 {
        return;
    }
    page.text("h2", "Damage");
    view.tombstones()
        .iter()
        .for_each(|text| page.text("p", text));
    let rows = report.splits.iter().take(SPLIT_KEYS).map(|split| {
        let sites = split
            .sites
            .iter()
            .map(|site| format!("{} ({})", site.partition, site.records));
        vec![
            view.key_text(split.key),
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
    let listed = rows.len() as u64;
    page.0 += "<div class=\"long\" tabindex=\"0\">";
    page.table(
        "keyed",
        &[
            "Split key",
            "Partitions (records)",
            "Newest in",
            "Tombstone",
        ],
        rows,
    );
    page.0 += "</div>\n";
    if report.split_keys > listed {
        let all = view.about(report.split_keys);
        page.text(
            "p",
            &format!("These are the worst {listed} of {all}. --split-keys FILE lists them."),
        );
    }
}

fn load(view: &View<'_>, page: &mut Page) {
    let report = view.report;
    let Some(summary) = view.load() else { return };
    page.text("h2", "Load");
    page.text("p", &summary);
    page.0 += &charts::load(&report.load);
    if !report.hot_keys.is_empty() {
        let rows = report.hot_keys.iter().map(|hot| {
            let share = percent(hot.records as f64 / report.records as f64);
            vec![view.key_text(&hot.key), view.about(hot.records), share]
        });
        page.table("figures keyed", &["Hot key", "Records", "Share"], rows);
    }
}

fn fix(view: &View<'_>, page: &mut Page) {
    let report = view.report;
    let row = |name: &str, client: &Client| {
        let advice = client.fix.advice()?;
        Some(vec![name.to_owned(), client.name.to_owned(), advice])
    };
    let mut rows = Vec::new();
    for writer in view.suspects() {
        let (name, before) = (view.writer_name(writer), rows.len());
        rows.extend(writer.clients().filter_map(|client| row(&name, client)));
        if rows.len() == before {
            let users = writer.schemes[0].used_by().to_owned();
            rows.push(vec![
                name,
                users,
                "replace the partitioner with Java's".to_owned(),
            ]);
        }
    }
    if report.fix.is_some() && report.unexplained.records > 0 {
        rows.extend(wording::key_ignorers().filter_map(|client| row(NO_SCHEME, client)));
    }
    let resize = view.resize();
    if rows.is_empty() && resize.is_none() {
        return;
    }
    page.text("h2", "Fix");
    resize.iter().for_each(|text| page.text("p", text));
    if !rows.is_empty() {
        if report.verdict == Verdict::Consistent {
            page.text(
                "p",
                "Nothing is broken. Switch only to co-partition with Java.",
            );
        }
        page.table(
            "settings",
            &["Writer", "Client", "To place keys by murmur2, as Java does"],
            rows,
        );
    }
    view.consequences()
        .iter()
        .for_each(|text| page.text("p", text));
    view.proof().iter().for_each(|text| page.text("p", text));
}
