//! CSV and TSV with a header, from a SQL client, a web console or a spreadsheet.

use std::io::BufRead;

use anyhow::{Context, Result, anyhow};
use bstr::ByteSlice;

use super::intake::{Entry, Intake, Scalar, Spelling};
use super::remarks::{Flaw, better_dump};
use crate::input::key_format::{KeyFormat, KeyType};
use crate::input::rows::Row;
use crate::input::table::Table;
use crate::output::shown;

const KEY: &[&str] = &["key", "message key", "msg key", "record key", "kafka key"];
const KEY_HEX: &[&str] = &["key hex", "hex(key)"];
const PARTITION: &[&str] = &[
    "partition",
    "partition id",
    "partition number",
    "kafka partition",
];
const OFFSET: &[&str] = &["offset", "partition offset", "kafka offset"];
const TIME: &[&str] = &[
    "timestamp",
    "ts",
    "timestamp ms",
    "kafka timestamp",
    "create time",
    "time",
];
const TOPIC: &[&str] = &["topic", "topic name", "kafka topic"];
const VALUE: &[&str] = &["value", "payload"];
const WORDS_FOR_NULL: [&[u8]; 6] = [b"NULL", b"null", b"\\N", b"<null>", b"(null)", b"None"];
const HEX: KeyFormat = KeyFormat {
    key_type: KeyType::Hex,
    schema_id: None,
};

pub fn read(reader: impl BufRead, intake: &mut Intake<'_>) -> Result<()> {
    let mut table = Table::open(reader, &[&[KEY, KEY_HEX].concat(), PARTITION]).map_err(|error| {
        anyhow!(
            "it is not JSON, nor the console consumer's output with print.partition=true, and as \
             CSV or TSV: {error:#}. {}",
            better_dump(None)
        )
    })?;
    let [key, key_hex, partition] = [KEY, KEY_HEX, PARTITION].map(|names| table.column(names));
    let (key, key_hex, partition) = (key?, key_hex?, partition?);
    let [offset, time, topic, value] =
        [OFFSET, TIME, TOPIC, VALUE].map(|names| table.column(names));
    let (offset, time, topic, value) = (offset?, time?, topic?, value?);
    let header = intake.header().map(|name| {
        let missing = || {
            format!(
                "--by-header needs a column named {}",
                shown(name.as_bytes())
            )
        };
        table.column(&[name])?.with_context(missing)
    });
    let header = header.transpose()?;

    // Spreadsheets drop empty cells at the end of a row, so a null key may be missing there.
    while let Some(row) = table.next_row(partition.unwrap_or(0))? {
        let cell = |column: Option<usize>| row.get(column?);
        let bytes = exact_key(row, key, key_hex).with_context(|| format!("line {}", row.line))?;
        intake.add(&Entry {
            line: row.line,
            topic: cell(topic).map(<[u8]>::trim_ascii),
            key: match &bytes {
                Some(bytes) => Spelling::Bytes(bytes),
                None => cell(key).map_or(Spelling::Null, spelling),
            },
            partition: cell(partition).and_then(Scalar::text),
            offset: cell(offset).and_then(Scalar::text),
            time: cell(time).and_then(Scalar::text),
            tombstone: value.is_some() && cell(value).is_none(),
            header: cell(header),
        })?;
    }
    Ok(())
}

/// SQL's `hex` gives the same for null and empty, so there the plain column decides.
fn exact_key(row: &Row, key: Option<usize>, key_hex: Option<usize>) -> Result<Option<Vec<u8>>> {
    let digits = key_hex.and_then(|column| row.get(column));
    let digits = digits
        .map(<[u8]>::trim_ascii)
        .filter(|digits| !WORDS_FOR_NULL.contains(digits) && (!digits.is_empty() || key.is_none()));
    digits
        .map(|digits| Ok(HEX.encode(digits)?.into_owned()))
        .transpose()
}

fn spelling(key: &[u8]) -> Spelling<'_> {
    if is_scientific(key) {
        Spelling::Lost(Flaw::Rounded)
    } else if WORDS_FOR_NULL.contains(&key) {
        Spelling::Doubtful(key, Flaw::MaybeNull)
    } else if !key.is_utf8() {
        Spelling::Doubtful(key, Flaw::NotUtf8)
    } else if key.starts_with(b" ") || key.ends_with(b" ") {
        Spelling::Doubtful(key, Flaw::Padded)
    } else {
        Spelling::Text(key)
    }
}

/// As `1.23457E+15`, a spreadsheet's idea of a long id.
fn is_scientific(key: &[u8]) -> bool {
    let digits = |text: &[u8]| !text.is_empty() && text.iter().all(u8::is_ascii_digit);
    let [b'1'..=b'9', b'.' | b',', rest @ ..] = key else {
        return false;
    };
    (rest.split_once_str("E+")).is_some_and(|(fraction, power)| digits(fraction) && digits(power))
}
