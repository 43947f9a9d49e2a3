//! JSON records, one after another or in an array: kcat, rpk, kafkactl and the web consoles.

use std::io::Read;
use std::sync::mpsc;
use std::thread;

use bstr::ByteSlice;

use super::json_record::{Json, JsonRecord, parse};
use super::json_window::{Window, lines_in};
use super::{KCAT_MESSAGE, json_values};
use crate::entry::{Content, Entry};
use crate::intake::Intake;
use crate::{Error, Excerpt, Place, Problem, Remark};

const BATCH_RECORDS: usize = 256;
const WAITING_BATCHES: usize = 32;

/// Whether a dump that starts with `sample` is JSON. So is one with nothing in it.
pub fn opens(sample: &[u8]) -> bool {
    let lines = ByteSlice::lines(sample).filter(|line| line.first() != Some(&KCAT_MESSAGE));
    let mut symbols = lines.flatten().filter(|byte| !byte.is_ascii_whitespace());
    matches!(
        (symbols.next(), symbols.next()),
        (None | Some(b'{'), _) | (Some(b'['), Some(b'{' | b']'))
    )
}

/// A file of keys may hold JSON objects too, but not ones with a partition and a key or a value.
pub fn holds_records(sample: &[u8]) -> bool {
    let start = sample.find_byte(b'{').filter(|_| opens(sample));
    start.is_some_and(|start| match parse(&sample[start..]) {
        Ok((it, _)) => it.partition.is_some() && (it.key.is_some() || it.value.is_some()),
        // A record with a large value can be longer than the sample.
        Err(error) => error.is_eof() && sample.contains_str("\"partition\""),
    })
}

pub fn read(reader: impl Read, intake: &mut Intake<'_>) -> Result<(), Error> {
    let mut window = Window::new(reader);
    let mut in_array = false;
    let mut has_values = false;
    while let Some(symbol) = window.next_symbol()? {
        let length = match symbol {
            b'{' => match read_run(&window, in_array, &mut has_values, intake)? {
                0 => read_record(&mut window, &mut has_values, intake)?,
                length => length,
            },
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

/// Reads the whole records at the window's start, and returns their length. Parsing takes as long
/// as all else, so it has a thread of its own.
fn read_run(
    window: &Window<impl Read>,
    in_array: bool,
    has_values: &mut bool,
    intake: &mut Intake<'_>,
) -> Result<usize, Error> {
    let (bytes, mut line) = (window.rest(), window.line);
    let (sender, batches) = mpsc::sync_channel(WAITING_BATCHES);
    let parse_all = move || {
        let (mut start, mut end) = (0, 0);
        let mut records = std::iter::from_fn(|| {
            let gap = bytes[end..]
                .iter()
                .position(|&it| !(it.is_ascii_whitespace() || (in_array && it == b',')))?;
            let (record, length) = parse(&bytes[end + gap..]).ok()?;
            line += lines_in(&bytes[start..end + gap]);
            (start, end) = (end + gap, end + gap + length);
            Some((record, line))
        });
        loop {
            let mut batch = Vec::with_capacity(BATCH_RECORDS);
            batch.extend(records.by_ref().take(BATCH_RECORDS));
            let is_last = batch.len() < BATCH_RECORDS;
            if sender.send(batch).is_err() || is_last {
                return end;
            }
        }
    };
    thread::scope(|scope| {
        let parser = thread::Builder::new().spawn_scoped(scope, parse_all)?;
        for (record, line) in batches.into_iter().flatten() {
            add(record, line, has_values, intake)?;
        }
        Ok(parser
            .join()
            .unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
    })
}

/// Reads one record that is longer than the window, or says what is wrong with it. Returns its length.
fn read_record(
    window: &mut Window<impl Read>,
    has_values: &mut bool,
    intake: &mut Intake<'_>,
) -> Result<usize, Error> {
    let mut last_failure = None;
    loop {
        let error = match parse(window.rest()) {
            Ok((record, length)) => {
                add(record, window.line, has_values, intake)?;
                return Ok(length);
            }
            Err(error) => error,
        };
        // The window's end can cut a number so that it looks malformed. A real error stays at the same
        // place when the window grows.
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
    has_values: &mut bool,
    intake: &mut Intake<'_>,
) -> Result<(), Error> {
    *has_values |= record.value.is_some();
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
            None if *has_values => Content::Null,
            None => Content::Unknown,
        },
        headers: record.headers.map(json_values::headers).unwrap_or_default(),
    };
    intake.add(entry)
}
