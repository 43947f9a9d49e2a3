//! Users' files as text: lines, and tables with a header. Files of keys are read with these too.

mod header;
mod lines;
mod rows;
mod table;

use std::io::{self, BufRead, BufReader, Read};

use bstr::ByteSlice;
use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

pub(crate) use header::same_name;
pub use lines::{Line, Lines};
pub use rows::Row;
pub use table::Table;

/// The longest line, row or key. Kafka's default limit on a whole batch of records is 1 MiB.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
pub const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();
/// The end of a message that starts with "it is".
pub const DRAWN_TABLE: &str = "a table drawn for the screen, which pads its keys: export it as CSV, \
    as with psql --csv or mysql --batch";
const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];
const BUFFER_BYTES: usize = 1 << 18;

pub(crate) type Text = BufReader<Box<dyn Read>>;

/// Gzip is unpacked, a byte order mark is dropped, and UTF-16 behind one becomes UTF-8. All other
/// bytes pass untouched. It also says whether it unpacked.
pub(crate) fn decode(raw: impl Read + 'static) -> io::Result<(Text, bool)> {
    let mut raw = BufReader::new(raw);
    let is_packed = raw.fill_buf()?.starts_with(&GZIP_MAGIC);
    let unpacked: Box<dyn Read> = match is_packed {
        true => Box::new(MultiGzDecoder::new(raw)),
        false => Box::new(raw),
    };
    let decoded = DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(unpacked);
    Ok((
        BufReader::with_capacity(BUFFER_BYTES, Box::new(decoded)),
        is_packed,
    ))
}

/// Names a binary file that users bring in place of text, and the way out.
pub(crate) fn binary_kind(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'P', b'K', 3, 4, ..] => {
            Some("a zip archive or a workbook: unpack it, or save the sheet as CSV")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("packed with zstd: unpack it first"),
        [b'O', b'b', b'j', 1, ..] => Some("an Avro file: convert it to Parquet or JSON"),
        [0xd0, 0xcf, 0x11, 0xe0, ..] => Some("an old Excel workbook: save the sheet as CSV"),
        [0xfd, b'7', b'z', b'X', b'Z', 0, ..]
        | [b'B', b'Z', b'h', _, 0x31, 0x41, 0x59, 0x26, ..]
        | [b'7', b'z', 0xbc, 0xaf, ..]
        | [b'R', b'a', b'r', b'!', 0x1a, 7, ..]
        | [0x04, 0x22, 0x4d, 0x18, ..] => Some("a packed file or an archive: unpack it first"),
        _ if matches!(start.get(257..263), Some(b"ustar\0" | b"ustar ")) && start.contains(&0) => {
            Some("a tar archive: unpack it first")
        }
        _ => None,
    }
}

/// Whether a line is the rule that psql, mysql and Markdown draw below a table's header.
pub fn is_rule(line: &[u8]) -> bool {
    line.contains_str("---") && line.iter().all(|it| b"-+|: \r\n".contains(it))
}
