//! JSON records, one after another or in an array: kcat, rpk, kafkactl and the web consoles.

use std::io::Read;

use bstr::ByteSlice;

use super::json_record::{Json, JsonRecord, parse};
use super::{KCAT_MESSAGE, json_values};
use crate::entry::{Content, Entry};
use crate::intake::Intake;
use crate::text::MAX_RECORD_BYTES;
use crate::{Error, Excerpt, Place, Problem, Remark};

const READ_BYTES: usize = 1 << 18;

/// Whether a dump that starts with `sample` is JSON. So is one with nothing in it.
pub fn opens(sample: &[u8]) -> bool {
    let lines = ByteSlice::lines(sample).filter(|line| line.first() != Some(&KCAT_MESSAGE));
    let mut symbols = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (symbols.next(), symbols.next()),
        (None | Some(b'{'), _) | (Some(b'['), Some(b'{' | b']'))
    )
}

/// A file of keys may hold JSON objects too, but not ones with a key, a partition and a position.
pub fn holds_records(sample: &[u8]) -> bool {
    let start = sample.find_byte(b'{').filter(|_| opens(sample));
    let first = start.and_then(|start| parse(&sample[start..]).ok());
    first.is_some_and(|(it, _)| {
        it.partition.is_some()
            && (it.offset.is_some() || it.value.is_some())
            && (it.key.is_some() || it.value.is_some())
    })
}

pub fn read(reader: impl Read, intake: &mut Intake<'_>) -> Result<(), Error> {
    let mut window = Window::new(reader);
    let mut in_array = false;
    let mut has_values = false;
    while let Some(symbol) = window.next_symbol()? {
        let length = match symbol {
            b'{' => read_record(&mut window, &mut has_values, intake)?,
            b'[' | b']' if in_array == (symbol == b']') => {
                in_array = !in_array;
                1
            }
            b',' if in_array => 1,
            KCAT_MESSAGE => {
                intake.remark(Remark::ToolMessage, window.line, 1);
                window.rest_of_line()?.len()
            }
            _ => {
                let text = Excerpt::of(window.rest_of_line()?);
                return Err(Problem::NotAnObject(text).on_line(window.line));
            }
        };
        window.consume(length);
    }
    match in_array {
        true => {
            Err(Problem::malformed("the dump is cut short, inside its array").on_line(window.line))
        }
        false => Ok(()),
    }
}

/// Returns the record's length.
fn read_record(
    window: &mut Window<impl Read>,
    has_values: &mut bool,
    intake: &mut Intake<'_>,
) -> Result<usize, Error> {
    let mut last_failure = None;
    loop {
        let error = match parse(window.rest()) {
            Ok((record, length)) => {
                *has_values |= record.value.is_some();
                add(record, window.line, *has_values, intake)?;
                return Ok(length);
            }
            Err(error) => error,
        };
        // The window's end can cut a number so that it looks malformed. A real fault stays put.
        let place = (error.line(), error.column());
        if last_failure.replace(place) != Some(place) && window.grow()? {
            continue;
        }
        if error.is_eof() {
            return Err(
                Problem::malformed("the dump is cut short, inside a record").on_line(window.line)
            );
        }
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |it| it.0);
        let line = window.line + error.line().saturating_sub(1) as u64;
        let problem = match error.is_data() {
            true => Problem::Unparsable("a field is not as expected", Excerpt::of_message(cause)),
            false if line == window.line => Problem::malformed(cause),
            false => {
                Problem::Malformed(format!("{cause}, in the record from line {}", window.line))
            }
        };
        return Err(problem.on_line(line));
    }
}

fn add(
    mut record: JsonRecord<'_>,
    line: u64,
    has_values: bool,
    intake: &mut Intake<'_>,
) -> Result<(), Error> {
    // Only kcat writes such bytes, and any tool that rewrote its dump would have replaced them.
    if matches!(&record.key, Some(Json::String(key)) if !key.is_ascii() && !key.is_utf8()) {
        intake.mark_exact();
    }
    let entry = Entry {
        place: Place::Line(line),
        key: json_values::key(&mut record, intake.key_type_is_open()),
        topic: record.topic.and_then(json_values::topic),
        partition: record.partition,
        offset: record.offset,
        time: record.time,
        value: match record.value {
            Some(value) => json_values::value(value),
            // rpk leaves a null value out.
            None if has_values => Content::Null,
            None => Content::Unknown,
        },
        headers: record.headers.map(json_values::headers).unwrap_or_default(),
    };
    intake.add(entry)
}

/// The unread part of the input, in memory as far as the current record needs.
struct Window<R> {
    reader: R,
    bytes: Vec<u8>,
    start: usize,
    line: u64,
}

impl<R: Read> Window<R> {
    fn new(reader: R) -> Self {
        Self {
            reader,
            bytes: Vec::new(),
            start: 0,
            line: 1,
        }
    }

    fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    fn consume(&mut self, length: usize) {
        self.line += self.rest()[..length].find_iter("\n").count() as u64;
        self.start += length;
    }

    /// Returns false at the end of the input. Doubling keeps the cost of parsing a long record
    /// again and again linear.
    fn grow(&mut self) -> Result<bool, Error> {
        self.bytes.drain(..self.start);
        self.start = 0;
        if self.bytes.len() >= MAX_RECORD_BYTES {
            return Err(Problem::TooLong.on_line(self.line));
        }
        let wanted = (self.bytes.len().max(READ_BYTES)).min(MAX_RECORD_BYTES - self.bytes.len());
        let mut more = self.reader.by_ref().take(wanted as u64);
        let length = more.read_to_end(&mut self.bytes);
        Ok(length.map_err(|error| Problem::Io(error).on_line(self.line))? > 0)
    }

    /// Moves to the next byte that is not white space.
    fn next_symbol(&mut self) -> Result<Option<u8>, Error> {
        loop {
            match self.rest().first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => {
                    self.line += u64::from(byte == b'\n');
                    self.start += 1;
                }
                Some(symbol) => return Ok(Some(symbol)),
                None if self.grow()? => {}
                None => return Ok(None),
            }
        }
    }

    fn rest_of_line(&mut self) -> Result<&[u8], Error> {
        while !self.rest().contains(&b'\n') && self.grow()? {}
        Ok(ByteSlice::lines(self.rest()).next().unwrap_or_default())
    }
}
