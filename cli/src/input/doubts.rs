//! Keys that a file has probably changed, each with its cause and its fix.

use anyhow::{Result, bail};
use kpart::key::KeyType;
use kpart::words::shown;
use kpart_dumps::Mangling;
use kpart_dumps::text::BYTE_ORDER_MARK;

const AS_BYTES: &str = "or add --raw-bytes if these bytes are the key";
const AS_TEXT: &str = "or add --key-type text if this text is the key";

/// Whether keys come from a list, or from what a table was saved as.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    Line,
    Column,
}

/// Refuses what is not plain UTF-8 text.
pub fn check_text(key: &[u8], may_span_lines: bool) -> Result<()> {
    let problem = if key.contains(&0) {
        "holds a NUL byte, as UTF-16 without a byte order mark does. Save the file as UTF-8"
    } else if str::from_utf8(key).is_err() {
        "is not UTF-8. Save the file as UTF-8"
    } else if key.starts_with(BYTE_ORDER_MARK) {
        "starts with a byte order mark, as where two files were joined. Remove the mark"
    } else if !may_span_lines && key.contains(&b'\r') {
        "holds carriage returns. Save the file with LF or CRLF line endings"
    } else {
        return Ok(());
    };
    bail!("{} {problem}, {AS_BYTES}", shown(key))
}

/// Refuses what a spreadsheet, a data frame or a database writes in place of an id. In a list of
/// lines `1.0` or `null` may well be a key, so there it only reports that the key may have been
/// changed.
pub fn check_spelling(key: &[u8], key_type: Option<KeyType>, origin: Origin) -> Result<bool> {
    let problem = match (Mangling::of(key), key_type) {
        (None, _) | (_, Some(KeyType::Text | KeyType::Hex | KeyType::Base64)) => return Ok(false),
        (Some(Mangling::Rounded), _) => {
            "is how a spreadsheet rounds a long id, whose digits are lost. Export the column as text"
        }
        (Some(Mangling::ZeroFraction), Some(_)) => return Ok(false),
        (_, None) if origin == Origin::Line => return Ok(true),
        (Some(Mangling::ZeroFraction), None) => {
            "is how a data frame writes a whole number in a column with gaps. Export the column as \
             text or as integers that can be null, such as pandas' Int64"
        }
        (Some(Mangling::WordForNull), _) => {
            "is how an export writes a missing value. Leave a null key's field empty"
        }
    };
    bail!("{} {problem}, {AS_TEXT}", shown(key))
}
