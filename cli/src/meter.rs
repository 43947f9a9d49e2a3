//! Shows a long job's progress on standard error: as a bar in a terminal, and otherwise as a line
//! now and then, for a log.

use std::time::{Duration, Instant};

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use kpart::words::number;

use crate::output::tell;

const FIRST_LINE: Duration = Duration::from_secs(1);
const BETWEEN_LINES: Duration = Duration::from_secs(10);

pub struct Meter {
    bar: ProgressBar,
    unit: &'static str,
    next_line: Instant,
    /// What the last line gave as done.
    told: u64,
}

impl Meter {
    /// `doing` starts each line, as in `Copying`.
    pub fn new(doing: &'static str) -> Self {
        Self::counting(doing, "offsets")
    }

    pub fn counting(doing: &'static str, unit: &'static str) -> Self {
        let template = "{prefix} {bar:40} {human_pos} of {human_len} {msg}, {eta} left";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        let bar = ProgressBar::no_length()
            .with_style(style)
            .with_message(unit)
            .with_prefix(doing);
        Self {
            bar: bar.with_finish(ProgressFinish::AndClear),
            unit,
            next_line: Instant::now() + FIRST_LINE,
            told: 0,
        }
    }

    pub fn show(&mut self, done: u64, all: u64) {
        self.bar.set_length(all);
        self.bar.set_position(done);
        let is_idle = done == all && done == self.told;
        if self.bar.is_hidden() && !is_idle && Instant::now() >= self.next_line {
            self.told = done;
            let (doing, unit) = (self.bar.prefix(), self.unit);
            tell(format_args!(
                "{doing}: {} of {} {unit}",
                number(done),
                number(all)
            ));
            self.next_line = Instant::now() + BETWEEN_LINES;
        }
    }

    pub fn tell(&self, message: impl std::fmt::Display) {
        self.bar.suspend(|| tell(message));
    }
}

/// How many offsets lie between two positions in each partition.
pub fn offsets_between(starts: &[i64], ends: &[i64]) -> u64 {
    let starts = starts.iter().chain(std::iter::repeat(&0));
    (ends.iter().zip(starts))
        .map(|(end, start)| (end - start).max(0) as u64)
        .sum()
}
