//! The geometry of stacked bars, for the template to draw.

use kpart::words::{brief_times, counted, exact_time, number};

use super::{NO_SCHEME, View};

pub const WIDTH: f64 = 900.0;
pub const HEIGHT: f64 = 220.0;
pub const LEFT: f64 = 76.0;
const TOP: f64 = 12.0;
pub const BOTTOM: f64 = 192.0;
const MAX_BARS: usize = 200;
const MAX_TICKS: usize = 24;
/// As many as report.css has.
const COLOURS: usize = 6;

pub struct Chart {
    pub description: &'static str,
    /// Each line's height and label.
    pub grid: Vec<(f64, String)>,
    pub bars: Vec<Bar>,
    pub ticks: Vec<Tick>,
}

pub struct Bar {
    pub tooltip: String,
    pub x: f64,
    pub width: f64,
    /// Each part's colour class, top and height.
    pub parts: Vec<(String, f64, f64)>,
}

pub struct Tick {
    pub x: f64,
    pub anchor: &'static str,
    pub text: String,
}

/// A bar before it is scaled.
struct Stack {
    tooltip: String,
    /// A colour's class and its records, from the bottom up.
    parts: Vec<(String, f64)>,
}

/// The class that colours a writer, or the unexplained records.
pub fn colour(writer: Option<usize>) -> String {
    writer.map_or_else(
        || "none".to_owned(),
        |index| format!("w{}", index % COLOURS),
    )
}

pub fn timeline(view: &View<'_>) -> Option<Chart> {
    let report = view.report;
    let (first, last) = report.timeline.first().zip(report.timeline.last())?;
    let stacks = report.timeline.iter().map(|period| {
        let mut stack = Stack {
            tooltip: brief_times(&period.times),
            parts: Vec::new(),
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
                stack.tooltip += &format!("\n{name}: about {}", number(records as u64));
                stack.parts.push((colour(writer), records));
            }
        }
        stack
    });
    let ends = [
        (LEFT, "start", first.times.start()),
        (WIDTH, "end", last.times.end()),
    ];
    let ticks = ends.map(|(x, anchor, &time)| Tick {
        x,
        anchor,
        text: exact_time(time),
    });
    Some(chart(
        "Keyed records over time, by writer",
        stacks.collect(),
        ticks.into(),
    ))
}

/// Where there are too many partitions, each bar shows the busiest of several.
pub fn load(load: &[u64]) -> Chart {
    let per_bar = load.len().div_ceil(MAX_BARS).max(1);
    let stack = |(index, group): (usize, &[u64])| {
        let partitions = (index * per_bar..).zip(group.iter().copied());
        let (partition, records) = partitions.max_by_key(|it| it.1).unwrap_or_default();
        Stack {
            parts: vec![("load".to_owned(), records as f64)],
            tooltip: format!("Partition {partition}: {}", counted(records, "record")),
        }
    };
    let stacks: Vec<_> = load.chunks(per_bar).enumerate().map(stack).collect();
    let most_ticks = if per_bar > 1 {
        MAX_TICKS / 2
    } else {
        MAX_TICKS
    };
    let labelled = (0..stacks.len()).step_by(stacks.len().div_ceil(most_ticks).max(1));
    let ticks = labelled.map(|index| Tick {
        x: LEFT + (WIDTH - LEFT) * (index as f64 + 0.5) / stacks.len() as f64,
        anchor: "middle",
        text: (index * per_bar).to_string(),
    });
    let ticks = ticks.collect();
    chart("Records by partition", stacks, ticks)
}

fn chart(description: &'static str, stacks: Vec<Stack>, ticks: Vec<Tick>) -> Chart {
    let height = |stack: &Stack| stack.parts.iter().map(|part| part.1).sum::<f64>();
    let highest = stacks.iter().map(height).fold(1.0, f64::max);
    let step = grid_step(highest);
    let lines = (highest / step).ceil();
    let y = |records: f64| BOTTOM - (BOTTOM - TOP) * records / (step * lines);
    let grid = (0..=lines as u32).map(|line| step * f64::from(line));

    let pitch = (WIDTH - LEFT) / stacks.len() as f64;
    let bars = stacks.into_iter().enumerate().map(|(index, stack)| {
        let parts = stack
            .parts
            .into_iter()
            .scan(0.0, |below, (class, records)| {
                let bottom = y(*below);
                *below += records;
                Some((class, y(*below), bottom - y(*below)))
            });
        Bar {
            tooltip: stack.tooltip,
            x: LEFT + pitch * (index as f64 + 0.08),
            width: pitch * 0.84,
            parts: parts.collect(),
        }
    });
    Chart {
        description,
        grid: grid
            .map(|records| (y(records), number(records as u64)))
            .collect(),
        bars: bars.collect(),
        ticks,
    }
}

/// A round number that gives at most five grid lines up to `highest`.
fn grid_step(highest: f64) -> f64 {
    let power = 10_f64.powf((highest / 5.0).log10().floor().max(0.0));
    let mut steps = [1.0, 2.0, 5.0].into_iter().map(|digit| digit * power);
    steps
        .find(|step| step * 5.0 >= highest)
        .unwrap_or(10.0 * power)
}
