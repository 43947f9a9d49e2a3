//! CSV rows that keep what the `csv` crate drops: whether a field was quoted, which is all that
//! tells an empty key from a null one.

use std::io::BufRead;
use std::ops::Range;

use bstr::ByteSlice;
use csv_core::{ReadFieldResult, Reader, ReaderBuilder};

use super::MAX_RECORD_BYTES;
use crate::{Error, Problem};

const MAX_COLUMNS: usize = 100_000;

#[derive(Clone, Debug, Default)]
pub struct Row {
    /// The line on which the row starts.
    pub line: u64,
    bytes: Vec<u8>,
    fields: Vec<Option<Range<usize>>>,
}

impl Row {
    /// `None` for a field that is missing, or empty without quotes.
    pub fn get(&self, column: usize) -> Option<&[u8]> {
        Some(&self.bytes[self.fields.get(column)?.clone()?])
    }

    pub fn width(&self) -> usize {
        self.fields.len()
    }

    pub fn fields(&self) -> impl Iterator<Item = &[u8]> {
        (0..self.width()).map(|column| self.get(column).unwrap_or_default())
    }
}

pub struct Rows<R> {
    reader: R,
    parser: Reader,
    /// The field being read, as the file spells it.
    spelling: Vec<u8>,
    scratch: Vec<u8>,
    /// A space after each separator belongs to the separator.
    pub is_padded: bool,
}

impl<R: BufRead> Rows<R> {
    pub fn new(reader: R, delimiter: u8, first_line: u64) -> Self {
        let mut parser = ReaderBuilder::new().delimiter(delimiter).build();
        parser.set_line(first_line);
        Self {
            reader,
            parser,
            spelling: Vec::new(),
            scratch: vec![0; 1 << 14],
            is_padded: false,
        }
    }

    /// Reads the next row into `row`, or returns false at the end.
    pub fn read(&mut self, row: &mut Row) -> Result<bool, Error> {
        row.bytes.clear();
        row.fields.clear();
        row.line = self.parser.line();
        loop {
            let start = row.bytes.len();
            let Some(row_ends) = self.read_field(row)? else {
                return Ok(false);
            };
            let mut spelling = &self.spelling[..];
            if row.fields.is_empty() {
                let blank = spelling.iter().take_while(|b| b"\r\n".contains(b)).count();
                row.line += spelling[..blank].find_iter("\n").count() as u64;
                spelling = &spelling[blank..];
            }
            let is_quoted = spelling.starts_with(b"\"");
            if is_quoted && !is_closed(spelling, &row.bytes[start..]) {
                let cause = "a field opens with a quote but does not end with one; \
                             a quote that belongs to the field is written twice, inside quotes";
                return Err(Problem::malformed(cause).on_line(row.line));
            }
            let is_null = !is_quoted && row.bytes.len() == start;
            row.fields
                .push((!is_null).then_some(start..row.bytes.len()));
            if row.width() > MAX_COLUMNS {
                let cause = format!("it has more than {MAX_COLUMNS} columns");
                return Err(Problem::malformed(cause).on_line(row.line));
            }
            if row_ends {
                return Ok(true);
            }
        }
    }

    /// Says whether the field ends its row, or gives `None` at the end of the input.
    fn read_field(&mut self, row: &mut Row) -> Result<Option<bool>, Error> {
        self.spelling.clear();
        let mut skips_space = self.is_padded && !row.fields.is_empty();
        loop {
            let input = self.reader.fill_buf();
            let input = input.map_err(|error| Problem::Io(error).on_line(row.line))?;
            if std::mem::take(&mut skips_space) && input.starts_with(b" ") {
                self.reader.consume(1);
                continue;
            }
            let at_end = input.is_empty();
            let (result, read, written) = self.parser.read_field(input, &mut self.scratch);
            self.spelling.extend_from_slice(&input[..read]);
            row.bytes.extend_from_slice(&self.scratch[..written]);
            self.reader.consume(read);
            if row.bytes.len() > MAX_RECORD_BYTES || self.spelling.len() > 3 * MAX_RECORD_BYTES {
                return Err(Problem::TooLong.on_line(row.line));
            }
            match result {
                ReadFieldResult::Field { record_end } => {
                    if !at_end {
                        self.spelling.pop(); // The delimiter or line ending.
                    }
                    return Ok(Some(record_end));
                }
                ReadFieldResult::End => return Ok(None),
                ReadFieldResult::InputEmpty | ReadFieldResult::OutputFull => {}
            }
        }
    }
}

/// The parser forgives stray quotes, which would alter a key or swallow the rest of the file.
fn is_closed(spelling: &[u8], value: &[u8]) -> bool {
    let escaped_quotes = value.find_iter("\"").count();
    spelling.ends_with(b"\"") && spelling.len() == value.len() + escaped_quotes + 2
}
