//! CSV and TSV with a header, from a SQL client, a web console or a spreadsheet.

use std::io::BufRead;

use bstr::ByteSlice;
use kpart::words::shown;

use super::columns::{KEY, KEY_HEX, OFFSET, PARTITION, TIME, TOPIC, VALUE};
use crate::entry::{Content, Entry, Spelling};
use crate::intake::Intake;
use crate::keys::{Mangling, decode_hex, without_zero_fraction};
use crate::scalar::Scalar;
use crate::text::{Row, Table};
use crate::{Error, Flaw, Place, Problem, Remark};

/// Of the other columns, this many are passed on as headers.
const MAX_OTHER_COLUMNS: usize = 32;

pub fn read(reader: impl BufRead, intake: &mut Intake<'_>) -> Result<(), Error> {
    let table = Table::open(reader, &[&[KEY, KEY_HEX].concat(), PARTITION]);
    let mut table = table.map_err(|error| match error.problem {
        Problem::NoHeaderRow { .. } => Problem::UnknownFormat(Box::new(error)).into(),
        _ => error,
    })?;
    let mut known = [None; 7];
    for (column, names) in known
        .iter_mut()
        .zip([KEY, KEY_HEX, PARTITION, OFFSET, TIME, TOPIC, VALUE])
    {
        *column = table.column(names)?;
    }
    let [key, key_hex, partition, offset, time, topic, value] = known;
    let headers = header_columns(&table, &known, &intake.options.headers)?;
    let key_size = table.column(&["key size"])?;
    let is_redpandas = key_size.is_some() && table.column(&["partition id"])?.is_some();

    // Spreadsheets drop empty cells at the end of a row, so a null key may be missing there.
    while let Some(row) = table.next_row(partition.unwrap_or(0))? {
        let cell = |column: Option<usize>| row.get(column?);
        let size = cell(key_size)
            .and_then(Scalar::text)
            .and_then(|it| it.number());
        let key = match (exact_key(row, key, key_hex)?, cell(key)) {
            (Some(bytes), _) => Spelling::Bytes(bytes.into()),
            (None, text)
                if is_redpandas && size.unwrap_or(0) != text.map_or(0, <[u8]>::len) as i64 =>
            {
                Spelling::Lost(Flaw::Decoded)
            }
            (None, Some(text)) if is_redpandas && text.contains(&b';') => Spelling::Either(
                [text.replace(";", ",").into(), text.into()],
                Flaw::CommasReplaced,
            ),
            (None, Some(text)) => spelling(text, intake.key_type_is_open()),
            (None, None) => Spelling::Null,
        };
        let headers = headers
            .iter()
            .filter_map(|(name, at)| Some((name[..].into(), Some(row.get(*at)?.into()))));
        intake.add(Entry {
            place: Place::Line(row.line),
            topic: cell(topic).map(|it| it.trim_ascii().into()),
            key,
            partition: cell(partition).and_then(Scalar::text),
            offset: cell(offset).and_then(Scalar::text),
            time: cell(time).and_then(Scalar::text),
            value: match cell(value) {
                Some(bytes) => Content::Bytes(bytes.into()),
                None if value.is_some() => Content::Null,
                None => Content::Unknown,
            },
            headers: headers.collect(),
        })?;
    }
    if let Some((line, count)) = table.repeated_headers() {
        intake.remark(Remark::RepeatedHeader, line, count);
    }
    Ok(())
}

/// The columns that stand for headers, each under the name that the caller knows it by.
fn header_columns(
    table: &Table<impl BufRead>,
    known: &[Option<usize>],
    wanted: &[String],
) -> Result<Vec<(Vec<u8>, usize)>, Error> {
    let mut columns = Vec::new();
    for name in wanted {
        let missing = || Problem::MissingColumn(shown(name.as_bytes()));
        columns.push((
            name.clone().into_bytes(),
            table.column(&[name])?.ok_or_else(missing)?,
        ));
    }
    let is_other = |at: usize| !known.contains(&Some(at)) && columns.iter().all(|it| it.1 != at);
    let others = table
        .titles()
        .zip(0..)
        .filter(|it| is_other(it.1))
        .take(MAX_OTHER_COLUMNS);
    let others = Vec::from_iter(others.map(|(title, at)| (title.trim_ascii().to_vec(), at)));
    Ok([columns, others].concat())
}

/// SQL's `hex` gives the same for null and empty, so there the plain column decides.
fn exact_key(
    row: &Row,
    key: Option<usize>,
    key_hex: Option<usize>,
) -> Result<Option<Vec<u8>>, Error> {
    let digits = key_hex.and_then(|column| row.get(column));
    let digits = digits
        .map(<[u8]>::trim_ascii)
        .filter(|digits| Mangling::of(digits) != Some(Mangling::WordForNull))
        .filter(|digits| !digits.is_empty() || key.is_none());
    digits
        .map(decode_hex)
        .transpose()
        .map_err(|problem| problem.on_line(row.line))
}

fn spelling(key: &[u8], type_is_open: bool) -> Spelling<'_> {
    let mangling = Mangling::of(key);
    if mangling == Some(Mangling::Rounded) {
        Spelling::Lost(Flaw::Rounded)
    } else if mangling == Some(Mangling::WordForNull) {
        Spelling::Doubtful(key.into(), Flaw::MaybeNull)
    } else if !key.is_utf8() {
        Spelling::Doubtful(key.into(), Flaw::NotUtf8)
    } else if type_is_open && (key.starts_with(b" ") || key.ends_with(b" ")) {
        Spelling::Either([key.into(), key.trim_ascii().into()], Flaw::Padded)
    } else if let Some(whole) = without_zero_fraction(key).filter(|_| type_is_open) {
        Spelling::Either([key.into(), whole.into()], Flaw::ZeroFraction)
    } else {
        Spelling::Text(key.into())
    }
}
