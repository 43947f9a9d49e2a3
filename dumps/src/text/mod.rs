//! Users' files as text: lines, and tables with a header. Files of keys are read with these too.

mod lines;
mod rows;
mod table;

use std::io::{self, BufRead, BufReader, Read};

use encoding_rs_io::DecodeReaderBytesBuilder;
use flate2::bufread::MultiGzDecoder;

pub use lines::{Line, Lines};
pub use rows::Row;
pub use table::Table;
pub(crate) use table::same_name;

/// The longest line, row or key. Kafka's default limit on a whole batch of records is 1 MiB.
pub const MAX_RECORD_BYTES: usize = 64 << 20;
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

/// Names a binary file that users bring in place of a dump, and the way out.
pub(crate) fn binary_kind(start: &[u8]) -> Option<&'static str> {
    match start {
        [b'P', b'K', 3, 4, ..] => {
            Some("a zip archive or a workbook: unpack it, or save the sheet as CSV")
        }
        [0x28, 0xb5, 0x2f, 0xfd, ..] => Some("packed with zstd: unpack it first"),
        [b'O', b'b', b'j', 1, ..] => Some("an Avro file: convert it to Parquet or JSON"),
        _ => None,
    }
}
