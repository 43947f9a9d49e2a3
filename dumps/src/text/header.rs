//! Finding a table's header among the titles and blank lines above it.

use bstr::ByteSlice;

use super::rows::{Row, Rows};
use super::{BYTE_ORDER_MARK, DRAWN_TABLE, is_rule};
use crate::{Error, Problem};

const DELIMITERS: [u8; 4] = *b",\t;|";
const SEARCH_LINES: usize = 100;

/// A line that names every required column.
pub(super) struct Header {
    pub offset: u64,
    pub delimiter: u8,
    pub row: Row,
}

/// A title may name a column too, so the first line that does is weighed against any that follows.
pub(super) fn find(start: &[u8], required: &[&[&str]]) -> Result<Option<Header>, Error> {
    let mut found: Option<Header> = None;
    // The most filled cells in a line below `found`. A header has more than anything above it.
    let mut fullest = 0;
    let mut offset = 0;
    for (line, text) in (1..).zip(start.lines_with_terminator().take(SEARCH_LINES)) {
        let candidate = as_header(text, offset, line, required);
        offset += text.len() as u64;
        let Some(above) = &found else {
            found = candidate;
            continue;
        };
        if line == above.row.line + 1 && is_rule(text) {
            return Err(Problem::Unreadable(DRAWN_TABLE).into());
        }
        match candidate.filter(|it| filled(&it.row) > fullest && !it.row.fields().any(is_number)) {
            Some(below) if is_title(&above.row, &below.row) => (found, fullest) = (Some(below), 0),
            Some(below) if filled(&below.row) >= filled(&above.row) => {
                let (first, second) = (above.row.line, below.row.line);
                return Err(Problem::Malformed(format!(
                    "lines {first} and {second} could each be the header: delete the title, or rename the column"
                ))
                .into());
            }
            _ => {
                fullest =
                    fullest.max(cells(text, above.delimiter, line).map_or(0, |it| filled(&it)))
            }
        }
    }
    Ok(found)
}

fn as_header(text: &[u8], offset: u64, line: u64, required: &[&[&str]]) -> Option<Header> {
    let header = |delimiter: u8| {
        let row = cells(text, delimiter, line)?;
        let has = |name: &&str| row.fields().any(|title| same_name(title, name));
        let is_complete = required.iter().all(|names| names.iter().any(has));
        is_complete.then_some(Header {
            offset,
            delimiter,
            row,
        })
    };
    // Of equals `max_by_key` takes the last, and that should be the comma.
    let candidates = DELIMITERS.into_iter().rev().filter_map(header);
    candidates.max_by_key(|it| it.row.width())
}

fn cells(text: &[u8], delimiter: u8, line: u64) -> Option<Row> {
    let mut row = Row::default();
    Rows::new(text, delimiter, line).read(&mut row).ok()?;
    Some(row)
}

/// A header is no narrower than its rows, has no label such as `Grouped by:`, and is not said again.
fn is_title(above: &Row, below: &Row) -> bool {
    let is_one_name = filled(above) == 1 && above.get(0).is_some();
    above.width() < below.width()
        || (is_one_name && filled(below) > 1)
        || above.fields().any(|it| it.trim_ascii().ends_with(b":"))
        || same_titles(above, below)
}

pub(super) fn same_titles(first: &Row, second: &Row) -> bool {
    first.fields().map(folded).eq(second.fields().map(folded))
}

fn filled(row: &Row) -> usize {
    row.fields()
        .filter(|it| !it.trim_ascii().is_empty())
        .count()
}

fn is_number(cell: &[u8]) -> bool {
    cell.trim_ascii()
        .to_str()
        .is_ok_and(|it| it.parse::<f64>().is_ok())
}

/// `Order ID`, `order_id` and ` "order-id"` are one name.
pub(crate) fn same_name(title: &[u8], name: &str) -> bool {
    folded(title) == folded(name.as_bytes())
}

fn folded(title: &[u8]) -> String {
    let title = title.strip_prefix(BYTE_ORDER_MARK).unwrap_or(title);
    let is_dropped = |it: char| it.is_whitespace() || "_-\"".contains(it);
    title.to_str_lossy().replace(is_dropped, "").to_lowercase()
}
