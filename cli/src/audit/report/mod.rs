//! An audit's findings for a terminal, a browser, a program and a spreadsheet.

mod charts;
mod export;
mod html;
mod json;
mod terminal;
mod wording;

use kpart::audit::{Report, Strength, Verdict};

pub(super) use export::split_keys;
pub(super) use html::html;
pub(super) use json::json;
pub(super) use terminal::print;

use super::{Args, Reading};
use crate::output::{number, shown};

pub const REDACTED: &str = "[redacted]";

/// A reading, with the choices that affect how it is shown.
pub(super) struct View<'a> {
    report: &'a Report,
    reading: &'a Reading,
    args: &'a Args,
}

impl<'a> View<'a> {
    pub(super) fn new(reading: &'a Reading, args: &'a Args) -> Self {
        Self {
            report: &reading.report,
            reading,
            args,
        }
    }

    /// The only way from a key to any output.
    fn visible<'k>(&self, key: &'k [u8]) -> Option<&'k [u8]> {
        (!self.args.redact).then_some(key)
    }

    fn key_text(&self, key: &[u8]) -> String {
        self.visible(key).map_or_else(|| REDACTED.to_owned(), shown)
    }

    fn is_sampled(&self) -> bool {
        self.report.one_key_in > 1
    }

    /// A figure that is an estimate where the keys were sampled.
    fn about(&self, figure: u64) -> String {
        let mark = if self.is_sampled() { "~" } else { "" };
        format!("{mark}{}", number(figure))
    }

    /// The same with its noun.
    fn about_counted(&self, figure: u64, noun: &str) -> String {
        let plural = if figure == 1 { "" } else { "s" };
        format!("{} {noun}{plural}", self.about(figure))
    }
}

fn verdict_name(verdict: Verdict) -> &'static str {
    match verdict {
        Verdict::Consistent => "consistent",
        Verdict::Mixed => "mixed",
        Verdict::Unexplained => "unexplained",
        Verdict::Inconclusive => "inconclusive",
    }
}

fn strength_name(strength: Strength) -> &'static str {
    match strength {
        Strength::None => "no",
        Strength::Moderate => "moderate",
        Strength::Strong => "strong",
    }
}

/// Never rounds a part to none or to all.
fn percent(share: f64) -> String {
    match share * 100.0 {
        ..=0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        99.999_999.. => "100%".to_owned(),
        99.9.. => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// The first `limit` items, and how many more there are.
fn some_of(items: impl IntoIterator<Item = impl ToString>, limit: usize) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(limit).map(|item| item.to_string());
    let first = first.collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {} more", number(more as u64)),
    }
}
