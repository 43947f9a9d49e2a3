//! A CSV or TSV file as people save it: any common separator, with a title or empty rows around.

use std::io::{BufRead, Chain, Cursor, Read};

use bstr::ByteSlice;
use kpart::words::shown;

use super::BYTE_ORDER_MARK;
use super::header::{self, same_name, same_titles};
use super::rows::{Row, Rows};
use crate::{Error, Excerpt, Problem};

const HEADER_SEARCH_BYTES: u64 = 1 << 20;

pub struct Table<R> {
    rows: Rows<Chain<Cursor<Vec<u8>>, R>>,
    header: Row,
    row: Row,
    repeated_headers: Option<(u64, u64)>,
}

impl<R: BufRead> Table<R> {
    /// Starts below the header, which names every `required` column, by any of its names.
    pub fn open(mut reader: R, required: &[&[&str]]) -> Result<Self, Error> {
        let mut start = Vec::new();
        let mut bounded = reader.by_ref().take(HEADER_SEARCH_BYTES);
        bounded.read_to_end(&mut start)?;

        let Some(found) = header::find(&start, required)? else {
            if ByteSlice::lines(&start[..])
                .next()
                .is_some_and(|it| it.contains(&0))
            {
                let kind = "not UTF-8 text: it has NUL bytes, as UTF-16 without a byte order mark has. Save it as UTF-8";
                return Err(Problem::Unreadable(kind).into());
            }
            let names: Vec<_> = required.iter().map(|n| shown(n[0].as_bytes())).collect();
            let Some(first) = ByteSlice::lines(&start[..]).find(|line| !line.is_empty()) else {
                return Err(Problem::malformed("it is empty, without even a header row").into());
            };
            let (wanted, first_line) = (names.join(" and one named "), Excerpt::of(first));
            return Err(Problem::NoHeaderRow { wanted, first_line }.into());
        };
        let mut start = Cursor::new(start);
        start.set_position(found.offset);
        let mut rows = Rows::new(start.chain(reader), found.delimiter, found.row.line);
        let mut header = Row::default();
        rows.read(&mut header)?;
        rows.is_padded =
            header.width() > 1 && header.fields().skip(1).all(|it| it.starts_with(b" "));
        Ok(Self {
            rows,
            header,
            row: Row::default(),
            repeated_headers: None,
        })
    }

    pub fn titles(&self) -> impl Iterator<Item = &[u8]> {
        self.header.fields()
    }

    /// The first line that was skipped for repeating the header, and how many were.
    pub fn repeated_headers(&self) -> Option<(u64, u64)> {
        self.repeated_headers
    }

    /// The column with the first of `names` that the header has. Exact spelling wins.
    pub fn column(&self, names: &[&str]) -> Result<Option<usize>, Error> {
        for name in names {
            let exactly = |title: &[u8]| title == name.as_bytes();
            let loosely = |title: &[u8]| same_name(title, name);
            for matches in [&exactly as &dyn Fn(&[u8]) -> bool, &loosely] {
                let titles = self.header.fields().enumerate();
                let mut found = titles.filter(|(_, title)| matches(title));
                match (found.next(), found.next()) {
                    (Some((column, _)), None) => return Ok(Some(column)),
                    (Some((first, _)), Some((second, _))) => {
                        let (first, second, name) = (first + 1, second + 1, shown(name.as_bytes()));
                        let cause = format!("columns {first} and {second} are both named {name}");
                        return Err(Problem::malformed(cause).on_line(self.header.line));
                    }
                    _ => {}
                }
            }
        }
        Ok(None)
    }

    /// The next row that holds anything. `last_needed` is the rightmost column that the caller reads.
    pub fn next_row(&mut self, last_needed: usize) -> Result<Option<&Row>, Error> {
        let expected = self.header.width();
        while self.rows.read(&mut self.row)? {
            let row = &self.row;
            // In a single column, `""` and spaces are keys.
            if expected > 1 && row.fields().all(|field| field.trim_ascii().is_empty()) {
                continue;
            }
            let trimmed = row.fields().map(<[u8]>::trim_ascii);
            // Where files were joined, each may start with a byte order mark.
            let is_marked = row.get(0).is_some_and(|it| it.starts_with(BYTE_ORDER_MARK));
            if (expected > 1 && trimmed.eq(self.header.fields().map(<[u8]>::trim_ascii)))
                || (is_marked && same_titles(row, &self.header))
            {
                self.repeated_headers.get_or_insert((row.line, 0)).1 += 1;
                continue;
            }
            // Spreadsheets add and drop empty cells at the end of a row.
            let overflows = row.fields().skip(expected).any(|field| !field.is_empty());
            let falls_short = row.width() <= last_needed || (row.width() == 1 && expected > 1);
            if overflows || falls_short {
                return Err(Problem::Malformed(format!(
                    "line {} has {} fields where the header on line {} has {expected}; \
                     a field that holds the separator needs quotes",
                    row.line,
                    row.width(),
                    self.header.line
                ))
                .into());
            }
            return Ok(Some(&self.row));
        }
        Ok(None)
    }
}
