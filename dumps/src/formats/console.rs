//! kafka-console-consumer's output: labelled fields, then headers, key and value, each of them
//! optional and none escaped.

use std::borrow::Cow;
use std::io::BufRead;

use bstr::ByteSlice;

use crate::entry::{Content, Entry, Spelling, joined_headers};
use crate::intake::Intake;
use crate::keys::encode_key;
use crate::scalar::Scalar;
use crate::text::Lines;
use crate::weighing::Support;
use crate::{Error, Flaw, Options, Place, Remark};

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
/// Layouts that look alike are told apart on this many records.
const WEIGHED_RECORDS: usize = 2000;

/// Which fields a dump has.
#[derive(Clone)]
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

/// Unlike a key that happens to start so, a record has a tab or an offset after its partition.
pub fn holds_records(sample: &[u8]) -> bool {
    let first = ByteSlice::lines(sample)
        .take(OPENING_LINES)
        .find(|line| !separators(line).is_empty());
    first.is_some_and(|line| {
        !line.starts_with(PARTITION) || line.contains(&b'\t') || line.contains_str(OFFSET)
    })
}

impl Layout {
    /// `None` unless `sample` is from the console consumer. Where several layouts would look the
    /// same, it takes the one whose keys a writer explains.
    pub fn of(sample: &[u8], options: &Options) -> Option<Self> {
        let mut opening = ByteSlice::lines(sample).take(OPENING_LINES);
        let first = opening.find(|line| !separators(line).is_empty())?;
        let layouts = separators(first).into_iter();
        let mut layouts =
            Vec::from_iter(layouts.flat_map(|it| Self::with(it, first, sample, &options.headers)));
        let confirmed = layouts
            .iter()
            .position(|it| layouts.len() == 1 || it.names_a_writer(sample, options));
        Some(layouts.swap_remove(confirmed.unwrap_or(0)))
    }

    fn names_a_writer(&self, sample: &[u8], options: &Options) -> bool {
        let starts = ByteSlice::lines(sample).filter_map(|line| self.start(line));
        let places = starts.take(WEIGHED_RECORDS).filter_map(|start| {
            let entry = self.entry(start, 0, false);
            let (Spelling::Text(Cow::Borrowed(key)) | Spelling::Doubtful(Cow::Borrowed(key), _)) =
                entry.key
            else {
                return None;
            };
            Some((
                encode_key(options.key_format, key).ok()?,
                entry.partition?.number()?.try_into().ok()?,
            ))
        });
        let places = Vec::from_iter(places);
        Support::of(
            places.iter().map(|(key, at)| (&key[..], *at)),
            options.partitions,
        )
        .names_a_writer()
    }

    /// The layouts that fit with this separator, the likeliest first.
    fn with(separator: &[u8], first: &[u8], sample: &[u8], wanted: &[String]) -> Vec<Self> {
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
        let is_wanted = |name: &[u8]| wanted.iter().any(|it| it.as_bytes() == name);
        let are_headers = |first: &[u8]| {
            first == NO_HEADERS
                || joined_headers(first, b':')
                    .iter()
                    .any(|it| is_wanted(&it.0))
        };
        let surely_headers = records.iter().any(|record| are_headers(record.0));
        let maybe_headers = !surely_headers
            && mostly_have(2)
            && records.iter().all(|record| may_be_headers(record.0));
        let likelier = surely_headers || (maybe_headers && mostly_have(3));
        let choices = [likelier]
            .into_iter()
            .chain(maybe_headers.then_some(!likelier));
        let choices = choices.map(|has_headers| {
            layout.has_headers = has_headers;
            layout.has_values = mostly_have(2 + usize::from(has_headers));
            layout.guessed = !layout.has_values || maybe_headers || separator != b"\t";
            layout.clone()
        });
        choices.collect()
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
    fn entry<'a>(&self, start: Start<'a>, line: u64, continued: bool) -> Entry<'a> {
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
                Spelling::Doubtful(key.into(), Flaw::ExtraSeparator)
            }
            Some(key) => Spelling::Text(key.into()),
        };
        Entry {
            place: Place::Line(line),
            topic: None,
            key,
            partition: Scalar::text(start.partition),
            offset: start.offset.and_then(Scalar::text),
            time: start.time.and_then(Scalar::text),
            value: match value.filter(|_| !continued) {
                Some(NULL) => Content::Null,
                Some(value) => Content::Bytes(value.into()),
                None => Content::Unknown,
            },
            headers: joined_headers(headers, b':'),
        }
    }
}

pub fn read(reader: impl BufRead, layout: &Layout, intake: &mut Intake<'_>) -> Result<(), Error> {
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
                intake.remark(Remark::ToolMessage, line.number, 1);
            } else {
                intake.remark(Remark::Continuation, line.number, 1);
                continued = true;
            }
            continue;
        }
        if let Some(start) = layout.start(&held) {
            intake.add(layout.entry(start, held_line, continued))?;
        }
        let Some(line) = line else { return Ok(()) };
        line.text.clone_into(&mut held);
        // The tool ends every line, so a key that runs up to the end of the file may have been cut.
        (held_line, continued) = (line.number, !line.terminated && !layout.has_values);
    }
}

/// What `key.separator` may have been, the likeliest first. None, unless `line` starts a record.
fn separators(line: &[u8]) -> Vec<&[u8]> {
    fn before<'a>(text: &'a [u8], label: &[u8]) -> Option<&'a [u8]> {
        let length = text.find(label)?;
        (1..=MAX_SEPARATOR_BYTES)
            .contains(&length)
            .then(|| &text[..length])
    }
    let after = |label: &[u8]| Some(split_number(line.strip_prefix(label)?));
    if let Some((_, rest)) = TIME_LABELS.into_iter().chain([NO_TIME]).find_map(after) {
        return Vec::from_iter(before(rest, PARTITION));
    }
    let Some((_, rest)) = after(PARTITION).filter(|(number, _)| !number.is_empty()) else {
        return Vec::new();
    };
    if let Some(known) = before(rest, OFFSET).or(rest.get(..1).filter(|it| it == b"\t")) {
        return vec![known];
    }
    // Nothing marks its end, and the key may start with punctuation too.
    let marks = rest
        .iter()
        .take(MAX_SEPARATOR_BYTES)
        .take_while(|it| !it.is_ascii_alphanumeric());
    let mut candidates =
        Vec::from_iter((1..=marks.count().max(1)).filter_map(|length| rest.get(..length)));
    candidates.sort_by_key(|it| !(it.len() > 1 && it.ends_with(b" ")));
    candidates
}

fn split_number(text: &[u8]) -> (&[u8], &[u8]) {
    let sign = usize::from(text.starts_with(b"-1"));
    let digits = text[sign..].iter().take_while(|byte| byte.is_ascii_digit());
    text.split_at(sign + digits.count())
}
