//! What a copy needs to know of a record, in a fixed size.

use xxhash_rust::xxh3::{xxh3_64, xxh3_64_with_seed};

use crate::audit::Header;
use crate::{PartitionCount, Rule};

const BATCH_HEADER_BYTES: usize = 61;
/// A batch's first record has one byte each for its attributes, time and offset.
const FIRST_RECORD_BYTES: usize = 3;

/// All that a copy must keep of a record.
#[derive(Clone, Copy, Debug)]
pub struct Content<'a> {
    pub key: Option<&'a [u8]>,
    pub value: Option<&'a [u8]>,
    pub timestamp: i64,
    pub headers: &'a [Header<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Outline {
    pub partition: usize,
    pub offset: i64,
    pub timestamp: i64,
    /// Its partition in the destination.
    pub target: usize,
    /// The bytes of an uncompressed batch that holds only this record.
    pub size: usize,
    pub(super) key: Option<u64>,
    /// A hash of its content. Stored progress holds sums of these, so it must never change.
    pub(super) print: u64,
    pub(super) is_tombstone: bool,
}

/// How the destination places records.
#[derive(Clone, Copy, Debug)]
pub struct Layout {
    pub rule: Rule,
    pub partitions: PartitionCount,
}

impl Layout {
    pub fn outline(&self, partition: usize, offset: i64, content: &Content<'_>) -> Outline {
        let placed = self.rule.partition(content.key, self.partitions);
        // Unkeyed records of one partition stay together, so they keep their order too.
        let unkeyed = partition % self.partitions.get() as usize;
        Outline {
            partition,
            offset,
            timestamp: content.timestamp,
            target: placed.map_or(unkeyed, |it| it as usize),
            size: content.size(),
            key: content.key.map(xxh3_64),
            print: content.print(),
            is_tombstone: content.value.is_none(),
        }
    }
}

impl Content<'_> {
    fn print(&self) -> u64 {
        let print = fold(fold(self.timestamp as u64, self.key), self.value);
        self.headers.iter().fold(print, |print, header| {
            fold(fold_name(print, header.name), header.value)
        })
    }

    fn size(&self) -> usize {
        let field = |bytes: Option<&[u8]>| bytes.map_or(1, |it| varint_bytes(it.len()) + it.len());
        let headers = (self.headers.iter()).map(|it| field(Some(it.name)) + field(it.value));
        let body = FIRST_RECORD_BYTES
            + field(self.key)
            + field(self.value)
            + varint_bytes(self.headers.len())
            + headers.sum::<usize>();
        BATCH_HEADER_BYTES + varint_bytes(body) + body
    }
}

fn fold(print: u64, bytes: Option<&[u8]>) -> u64 {
    match bytes {
        Some(bytes) => xxh3_64_with_seed(bytes, print),
        None => xxh3_64_with_seed(&[], !print),
    }
}

/// Kafka's log cleaner puts U+FFFD in place of the bytes of a name that are not UTF-8. Only the
/// ASCII of such a name is the same before and after.
fn fold_name(print: u64, name: &[u8]) -> u64 {
    if str::from_utf8(name).is_ok_and(|it| !it.contains(char::REPLACEMENT_CHARACTER)) {
        return fold(print, Some(name));
    }
    let ascii = Vec::from_iter(name.iter().copied().filter(u8::is_ascii));
    fold(!print, Some(&ascii))
}

/// Kafka's lengths are signed, with seven bits in a byte.
fn varint_bytes(length: usize) -> usize {
    (length * 2 + 1).ilog2() as usize / 7 + 1
}
