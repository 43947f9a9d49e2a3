//! kafka-console-consumer's output: labelled fields, then headers, key and value, each of them
//! optional and none escaped.

use std::io::BufRead;

use anyhow::Result;
use bstr::ByteSlice;

use super::intake::{Entry, Intake, Scalar, Spelling};
use super::remarks::{Flaw, Remark};
use crate::input::lines::Lines;

const TIME_LABELS: [&[u8]; 2] = [b"CreateTime:", b"LogAppendTime:"];
const NO_TIME: &[u8] = b"NO_TIMESTAMP";
const NO_HEADERS: &[u8] = b"NO_HEADERS";
const PARTITION: &[u8] = b"Partition:";
const OFFSET: &[u8] = b"Offset:";
const NULL: &[u8] = b"null";
const CLOSING_MESSAGE: &[u8] = b"Processed a total of ";
/// Warnings may come before the first record.
const OPENING_LINES: usize = 100;
const MAX_SEPARATOR_BYTES: usize = 8;

/// Which fields a dump has.
pub struct Layout {
    separator: Vec<u8>,
    has_times: bool,
    has_headers: bool,
    has_values: bool,
    /// Another layout would look the same, with headers or values where the keys seem to be.
    guessed: bool,
}

/// A line that starts a record.
struct Start<'a> {
    time: Option<&'a [u8]>,
    partition: &'a [u8],
    offset: Option<&'a [u8]>,
    /// What follows the labelled fields.
    rest: &'a [u8],
}

impl Layout {
    /// `None` unless `sample` is from the console consumer.
    pub fn of(sample: &[u8], header: Option<&str>) -> Option<Self> {
        let mut opening = ByteSlice::lines(sample).take(OPENING_LINES);
        let (first, separator) = opening.find_map(|line| Some((line, separator(line)?)))?;
        let mut layout = Self {
            separator: separator.to_vec(),
            has_times: !first.starts_with(PARTITION),
            has_headers: false,
            has_values: false,
            guessed: false,
        };
        let records: Vec<(&[u8], usize)> = ByteSlice::lines(sample)
            .filter_map(|line| layout.start(line))
            .map(|start| {
                (
                    layout.field(start.rest).0,
                    start.rest.split_str(separator).count(),
                )
            })
            .collect();
        let mostly_have = |fields: usize| {
            records.iter().filter(|record| record.1 >= fields).count() * 2 > records.len()
        };
        let may_be_headers = |first: &[u8]| first.contains(&b':') && !first.starts_with(b"{");
        let are_headers = |first: &[u8]| {
            first == NO_HEADERS || header.is_some_and(|name| header_value(first, name).is_some())
        };
        let surely_headers = records.iter().any(|record| are_headers(record.0));
        let maybe_headers = records.iter().all(|record| may_be_headers(record.0));
        layout.has_headers = surely_headers || (maybe_headers && mostly_have(3));
        layout.has_values = mostly_have(2 + usize::from(layout.has_headers));
        layout.guessed =
            !layout.has_values || (maybe_headers && !surely_headers) || separator != b"\t";
        Some(layout)
    }

    /// The first field, and the rest if there is any.
    fn field<'a>(&self, text: &'a [u8]) -> (&'a [u8], Option<&'a [u8]>) {
        match text.split_once_str(&self.separator) {
            Some((field, rest)) => (field, Some(rest)),
            None => (text, None),
        }
    }

    fn start<'a>(&self, line: &'a [u8]) -> Option<Start<'a>> {
        let mut rest = line;
        let mut labelled = |label: &[u8]| {
            let (number, after) = split_number(rest.strip_prefix(label)?);
            let after = after.strip_prefix(b"NOT_PRESENT").unwrap_or(after);
            rest = match after.is_empty() {
                true => after,
                false => after.strip_prefix(&self.separator[..])?,
            };
            Some(number)
        };
        let time = match self.has_times {
            true => Some(
                TIME_LABELS
                    .into_iter()
                    .chain([NO_TIME])
                    .find_map(&mut labelled)?,
            ),
            false => None,
        };
        let partition = labelled(PARTITION).filter(|number| !number.is_empty())?;
        let offset = labelled(OFFSET);
        labelled(b"Delivery:");
        labelled(b"Epoch:");
        Some(Start {
            time,
            partition,
            offset,
            rest,
        })
    }

    /// `continued` says that the lines below hold more of the record.
    fn entry<'a>(
        &self,
        start: Start<'a>,
        line: u64,
        continued: bool,
        name: Option<&str>,
    ) -> Entry<'a> {
        let (headers, rest) = match self.has_headers {
            true => self.field(start.rest),
            false => (&b""[..], Some(start.rest)),
        };
        let (key, value) = match (rest, self.has_values) {
            (Some(rest), true) => {
                let (key, value) = self.field(rest);
                (value.map(|_| key), value)
            }
            (rest, _) => (rest.filter(|_| !continued), None),
        };
        let key = match key {
            None => Spelling::Lost(Flaw::LineBreak),
            Some(NULL) => Spelling::Null,
            Some(key) if value.is_some_and(|value| value.contains_str(&self.separator)) => {
                Spelling::Doubtful(key, Flaw::ExtraSeparator)
            }
            Some(key) => Spelling::Text(key),
        };
        Entry {
            line,
            topic: None,
            key,
            partition: Scalar::text(start.partition),
            offset: start.offset.and_then(Scalar::text),
            time: start.time.and_then(Scalar::text),
            tombstone: value == Some(NULL) && !continued,
            header: name.and_then(|name| header_value(headers, name)),
        }
    }
}

pub fn read(reader: impl BufRead, layout: &Layout, intake: &mut Intake<'_>) -> Result<()> {
    if layout.guessed {
        intake.mark_keys_assumed();
    }
    let mut lines = Lines::new(reader);
    // A record waits here until the next one shows where it ends.
    let (mut held, mut held_line, mut continued) = (Vec::new(), 0, false);
    loop {
        let line = lines.next_line()?;
        if let Some(line) = line
            .as_ref()
            .filter(|line| layout.start(line.text).is_none())
        {
            if held.is_empty() || line.text.starts_with(CLOSING_MESSAGE) {
                intake.remarks.add(Remark::ToolMessage, line.number);
            } else {
                intake.remarks.add(Remark::Continuation, line.number);
                continued = true;
            }
            continue;
        }
        if let Some(start) = layout.start(&held) {
            intake.add(&layout.entry(start, held_line, continued, intake.header()))?;
        }
        let Some(line) = line else { return Ok(()) };
        line.text.clone_into(&mut held);
        // The tool ends every line, so a key that runs up to the end of the file may have been cut.
        (held_line, continued) = (line.number, !line.terminated && !layout.has_values);
    }
}

/// What `key.separator` was, if `line` starts a record.
fn separator(line: &[u8]) -> Option<&[u8]> {
    fn before<'a>(text: &'a [u8], label: &[u8]) -> Option<&'a [u8]> {
        let length = text.find(label)?;
        (1..=MAX_SEPARATOR_BYTES)
            .contains(&length)
            .then(|| &text[..length])
    }
    let after = |label: &[u8]| Some(split_number(line.strip_prefix(label)?));
    if let Some((_, rest)) = TIME_LABELS.into_iter().chain([NO_TIME]).find_map(after) {
        return before(rest, PARTITION);
    }
    let (_, rest) = after(PARTITION).filter(|(number, _)| !number.is_empty())?;
    before(rest, OFFSET).or(rest.get(..1))
}

fn split_number(text: &[u8]) -> (&[u8], &[u8]) {
    let sign = usize::from(text.starts_with(b"-1"));
    let digits = text[sign..].iter().take_while(|byte| byte.is_ascii_digit());
    text.split_at(sign + digits.count())
}

fn header_value<'a>(headers: &'a [u8], name: &str) -> Option<&'a [u8]> {
    let value_of = |header: &'a [u8]| header.strip_prefix(name.as_bytes())?.strip_prefix(b":");
    headers.rsplit_str(",").find_map(value_of)
}
