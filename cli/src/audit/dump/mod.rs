//! Dumps of a topic, as each tool writes them.

mod console;
mod csv;
mod intake;
mod json;
mod json_record;
mod remarks;

use std::io::{Cursor, Read};
use std::path::Path;

use anyhow::{Result, anyhow};
use bstr::ByteSlice;

use super::{Args, Reading};
use crate::input::source;
use intake::Intake;

/// The format is told from this much of the dump's start.
const SAMPLE_BYTES: u64 = 1 << 20;

pub(super) fn read(path: &Path, args: &Args) -> Result<Reading> {
    let mut intake = Intake::new(args);
    match feed(path, &mut intake) {
        Ok(()) => intake.finish(),
        Err(error) if args.redact => Err(anyhow!(without_quotations(&format!("{error:#}")))),
        Err(error) => Err(error),
    }
}

fn feed(path: &Path, intake: &mut Intake<'_>) -> Result<()> {
    let mut rest = source::open(path, true)?;
    let mut sample = Vec::new();
    rest.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    let whole = Cursor::new(&sample).chain(rest);
    if json::opens(&sample) {
        json::read(whole, intake)
    } else if let Some(layout) = console::Layout::of(&sample, intake.header()) {
        console::read(whole, &layout, intake)
    } else {
        csv::read(whole, intake)
    }
}

/// Errors cite the input only in quotes, with the quotes inside it escaped.
fn without_quotations(message: &str) -> String {
    let mut characters = message.chars();
    let mut kept = String::new();
    while let Some(character) = characters.next() {
        if character != '"' {
            kept.push(character);
            continue;
        }
        kept.push_str(super::report::REDACTED);
        while let Some(quoted) = characters.next().filter(|&quoted| quoted != '"') {
            if quoted == '\\' {
                characters.next();
            }
        }
    }
    kept
}

/// A whole number as a spreadsheet or a data frame may print it: `1,024` or `3.0`.
fn whole_number(text: &[u8]) -> Option<i64> {
    let text = text.to_str().ok()?.trim();
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let mut groups: Vec<&str> = text
        .split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'])
        .collect();
    groups.pop_if(|fraction| matches!(*fraction, "0" | "00"));
    // 1.000 may be one or a thousand.
    let ambiguous = groups.len() == 2 && groups[1] == "000";
    let in_thousands = groups.iter().skip(1).all(|group| group.len() == 3);
    groups
        .concat()
        .parse()
        .ok()
        .filter(|_| in_thousands && !ambiguous)
}
