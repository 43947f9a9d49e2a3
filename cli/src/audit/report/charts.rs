//! Stacked bars in SVG. Their text is only numbers, times and schemes' names, so none is escaped.

use super::View;
use super::wording::NO_SCHEME;
use crate::audit::time;
use crate::output::{counted, number};

const WIDTH: f64 = 900.0;
const HEIGHT: f64 = 220.0;
const LEFT: f64 = 76.0;
const TOP: f64 = 12.0;
const BOTTOM: f64 = 192.0;
const MAX_BARS: usize = 200;
const MAX_TICKS: usize = 24;
/// As many as report.css has.
const COLOURS: usize = 6;

struct Bar {
    /// A colour's class and a height, from the bottom up.
    parts: Vec<(String, f64)>,
    tooltip: String,
}

/// The class that colours a writer, or the unexplained records.
pub fn colour(writer: Option<usize>) -> String {
    writer.map_or_else(
        || "none".to_owned(),
        |index| format!("w{}", index % COLOURS),
    )
}

pub fn timeline(view: &View<'_>) -> Option<String> {
    let report = view.report;
    let (first, last) = report.timeline.first().zip(report.timeline.last())?;
    let bars = report.timeline.iter().map(|period| {
        let mut bar = Bar {
            parts: Vec::new(),
            tooltip: time::brief_range(&period.times),
        };
        let writers = period
            .shares
            .writers
            .iter()
            .enumerate()
            .map(|(at, &share)| (Some(at), share));
        for (writer, share) in writers.chain([(None, period.shares.unexplained)]) {
            let records = (period.records as f64 * share).round();
            if records > 0.0 {
                let name = writer.map(|index| view.writer_name(&report.writers[index]));
                let name = name.as_deref().unwrap_or(NO_SCHEME);
                bar.tooltip += &format!("\n{name}: about {}", number(records as u64));
                bar.parts.push((colour(writer), records));
            }
        }
        bar
    });
    let (start, end) = (
        time::exact(*first.times.start()),
        time::exact(*last.times.end()),
    );
    let axis = tick(LEFT, "start", &start) + &tick(WIDTH, "end", &end);
    Some(chart(
        "Keyed records over time, by writer",
        &Vec::from_iter(bars),
        &axis,
    ))
}

/// Where there are too many partitions, each bar shows the busiest of several.
pub fn load(load: &[u64]) -> String {
    let per_bar = load.len().div_ceil(MAX_BARS).max(1);
    let bar = |(index, group): (usize, &[u64])| {
        let partitions = (index * per_bar..).zip(group.iter().copied());
        let (partition, records) = partitions.max_by_key(|it| it.1).unwrap_or_default();
        Bar {
            parts: vec![("load".to_owned(), records as f64)],
            tooltip: format!("Partition {partition}: {}", counted(records, "record")),
        }
    };
    let bars: Vec<_> = load.chunks(per_bar).enumerate().map(bar).collect();
    let ticks = if per_bar > 1 {
        MAX_TICKS / 2
    } else {
        MAX_TICKS
    };
    let labelled = (0..bars.len()).step_by(bars.len().div_ceil(ticks).max(1));
    let axis = labelled.map(|index| {
        let x = LEFT + (WIDTH - LEFT) * (index as f64 + 0.5) / bars.len() as f64;
        tick(x, "middle", &(index * per_bar).to_string())
    });
    chart("Records by partition", &bars, &axis.collect::<String>())
}

fn tick(x: f64, anchor: &str, text: &str) -> String {
    format!(
        r#"<text x="{x:.1}" y="{}" text-anchor="{anchor}">{text}</text>"#,
        BOTTOM + 20.0
    )
}

fn chart(description: &str, bars: &[Bar], axis: &str) -> String {
    let height = |bar: &Bar| bar.parts.iter().map(|part| part.1).sum::<f64>();
    let step = grid_step(bars.iter().map(height).fold(1.0, f64::max));
    let lines = (bars.iter().map(height).fold(1.0, f64::max) / step).ceil();
    let y = |records: f64| BOTTOM - (BOTTOM - TOP) * records / (step * lines);

    let mut svg =
        format!(r#"<svg viewBox="0 0 {WIDTH} {HEIGHT}" role="img" aria-label="{description}">"#);
    for line in 0..=lines as u32 {
        let records = step * f64::from(line);
        let (y, label) = (y(records), number(records as u64));
        svg += &format!(r#"<line x1="{LEFT}" x2="{WIDTH}" y1="{y:.1}" y2="{y:.1}"/>"#);
        svg += &format!(
            r#"<text x="{}" y="{:.1}" text-anchor="end">{label}</text>"#,
            LEFT - 8.0,
            y + 4.0
        );
    }
    let pitch = (WIDTH - LEFT) / bars.len() as f64;
    for (index, bar) in bars.iter().enumerate() {
        let (x, width) = (LEFT + pitch * (index as f64 + 0.08), pitch * 0.84);
        svg += &format!("<g><title>{}</title>", bar.tooltip);
        let mut below = 0.0;
        for (class, records) in &bar.parts {
            let (top, height) = (y(below + records), y(below) - y(below + records));
            svg += &format!(
                r#"<rect class="{class}" x="{x:.1}" y="{top:.2}" width="{width:.1}" height="{height:.2}"/>"#
            );
            below += records;
        }
        svg += "</g>";
    }
    svg + axis + "</svg>"
}

/// A round number that gives at most five grid lines up to `highest`.
fn grid_step(highest: f64) -> f64 {
    let power = 10_f64.powf((highest / 5.0).log10().floor().max(0.0));
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power);
    steps
        .find(|step| step * 5.0 >= highest)
        .unwrap_or(10.0 * power)
}
