//! JSON records, one after another or in an array: kcat, rpk, kafkactl and the web consoles.

use std::io::Read;

use anyhow::{Context, Result, bail};
use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;

use super::intake::{Entry, Intake, Spelling};
use super::json_record::{JsonRecord, parse};
use super::remarks::{Flaw, Remark};
use crate::input::{MAX_RECORD_BYTES, too_long};
use crate::output::shown;

const READ_BYTES: usize = 1 << 18;
/// What kcat starts its own messages with. They are in the dump after `2>&1`.
const KCAT_MESSAGE: u8 = b'%';

/// Whether a dump that starts with `sample` is JSON. So is one with nothing in it.
pub fn opens(sample: &[u8]) -> bool {
    let lines = ByteSlice::lines(sample).filter(|line| line.first() != Some(&KCAT_MESSAGE));
    let mut symbols = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (symbols.next(), symbols.next()),
        (None | Some(b'{'), _) | (Some(b'['), Some(b'{' | b']'))
    )
}

pub fn read(reader: impl Read, intake: &mut Intake<'_>) -> Result<()> {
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
                intake.remarks.add(Remark::ToolMessage, window.line);
                window.rest_of_line()?.len()
            }
            _ => {
                let text = shown(window.rest_of_line()?);
                bail!("line {}: expected a JSON object, not {text}", window.line);
            }
        };
        window.consume(length);
    }
    if in_array {
        bail!(
            "line {}: the dump is cut short, inside its array",
            window.line
        );
    }
    Ok(())
}

/// Returns the record's length.
fn read_record(
    window: &mut Window<impl Read>,
    has_values: &mut bool,
    intake: &mut Intake<'_>,
) -> Result<usize> {
    let mut last_failure = None;
    loop {
        let error = match parse(window.rest(), intake.header()) {
            Ok((record, length)) => {
                *has_values |= record.value_is_null.is_some();
                add(&record, window.line, *has_values, intake)?;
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
            bail!(
                "line {}: the dump is cut short, inside a record",
                window.line
            );
        }
        let message = error.to_string();
        let cause = message
            .rsplit_once(" at line ")
            .map_or(&*message, |it| it.0);
        let line = window.line + error.line().saturating_sub(1) as u64;
        match line == window.line {
            true => bail!("line {line}: {cause}"),
            false => bail!(
                "line {line}, in the record from line {}: {cause}",
                window.line
            ),
        }
    }
}

fn add(
    record: &JsonRecord<'_>,
    line: u64,
    has_values: bool,
    intake: &mut Intake<'_>,
) -> Result<()> {
    let unpacked;
    let key = match record.key.as_deref() {
        _ if record.key_decoded => Spelling::Lost(Flaw::Decoded),
        None => Spelling::Null,
        Some(text) if record.from_kafkactl && intake.keys_are_text() => {
            unpacked = binary_behind(text);
            match &unpacked {
                None => Spelling::Text(text),
                Some(bytes) if is_plainly_base64(text) => {
                    Spelling::Doubtful(bytes, Flaw::MaybeBase64)
                }
                Some(_) => Spelling::Doubtful(text, Flaw::MaybeBase64),
            }
        }
        Some(text) => Spelling::Text(text),
    };
    intake.add(&Entry {
        line,
        topic: record.topic.as_deref(),
        key,
        partition: record.partition.clone(),
        offset: record.offset.clone(),
        time: record.time.clone(),
        // rpk leaves a null value out.
        tombstone: record.value_is_null.unwrap_or(has_values),
        header: record.header.as_deref(),
    })
}

/// The binary key that kafkactl would have printed as `text`, if there may be one.
fn binary_behind(text: &[u8]) -> Option<Vec<u8>> {
    // Words and hex ids are valid base64 too, but real base64 hardly ever keeps to one case.
    let mixed_case =
        text.iter().any(u8::is_ascii_lowercase) && text.iter().any(u8::is_ascii_uppercase);
    if !mixed_case && !is_plainly_base64(text) {
        return None;
    }
    let bytes = BASE64_STANDARD.decode(text).ok()?;
    let is_text = bytes
        .to_str()
        .is_ok_and(|text| !text.contains(char::is_control));
    (!is_text).then_some(bytes)
}

/// `AA` is a zero byte, as at the start of a Java long or of Schema Registry's framing.
fn is_plainly_base64(text: &[u8]) -> bool {
    text.ends_with(b"=") || text.starts_with(b"AA") || text.contains(&b'+')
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
    fn grow(&mut self) -> Result<bool> {
        self.bytes.drain(..self.start);
        self.start = 0;
        if self.bytes.len() >= MAX_RECORD_BYTES {
            return Err(too_long(self.line));
        }
        let wanted = (self.bytes.len().max(READ_BYTES)).min(MAX_RECORD_BYTES - self.bytes.len());
        let mut more = self.reader.by_ref().take(wanted as u64);
        let length = more.read_to_end(&mut self.bytes);
        Ok(length.with_context(|| format!("cannot read past line {}", self.line))? > 0)
    }

    /// Moves to the next byte that is not white space.
    fn next_symbol(&mut self) -> Result<Option<u8>> {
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

    fn rest_of_line(&mut self) -> Result<&[u8]> {
        while !self.rest().contains(&b'\n') && self.grow()? {}
        Ok(ByteSlice::lines(self.rest()).next().unwrap_or_default())
    }
}
