//! Reading users' files.

pub mod key_file;
pub mod key_format;
pub mod lines;
pub mod rows;
pub mod source;
pub mod table;

/// The longest line, row or key. Kafka's default limit on a whole batch of records is 1 MiB.
pub const MAX_RECORD_BYTES: usize = 64 << 20;

pub fn too_long(line: u64) -> anyhow::Error {
    let limit = MAX_RECORD_BYTES >> 20;
    anyhow::anyhow!("line {line} is longer than the limit of {limit} MiB")
}
