//! The unread part of a JSON dump, in memory as far as the current record needs.

use std::io::Read;

use bstr::ByteSlice;

use crate::text::MAX_RECORD_BYTES;
use crate::{Error, Problem};

const READ_BYTES: usize = 1 << 21;

pub struct Window<R> {
    reader: R,
    bytes: Vec<u8>,
    start: usize,
    pub line: u64,
}

impl<R: Read> Window<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            bytes: Vec::new(),
            start: 0,
            line: 1,
        }
    }

    pub fn rest(&self) -> &[u8] {
        &self.bytes[self.start..]
    }

    pub fn consume(&mut self, length: usize) {
        self.line += lines_in(&self.rest()[..length]);
        self.start += length;
    }

    /// Returns false at the end of the input. Doubling keeps the cost of parsing a long record
    /// again and again linear.
    pub fn grow(&mut self) -> Result<bool, Error> {
        self.bytes.drain(..self.start);
        self.start = 0;
        if self.bytes.len() >= MAX_RECORD_BYTES {
            return Err(Problem::TooLong.on_line(self.line));
        }
        let wanted = (self.bytes.len().max(READ_BYTES)).min(MAX_RECORD_BYTES - self.bytes.len());
        let mut more = self.reader.by_ref().take(wanted as u64);
        let length = more.read_to_end(&mut self.bytes);
        Ok(length.map_err(|error| Problem::Io(error).on_line(self.line))? > 0)
    }

    /// Moves to the next byte that is not white space.
    pub fn next_symbol(&mut self) -> Result<Option<u8>, Error> {
        loop {
            match self.rest().first().copied() {
                Some(byte) if byte.is_ascii_whitespace() => {
                    self.line += u64::from(byte == b'\n');
                    self.start += 1;
                }
                Some(symbol) => return Ok(Some(symbol)),
                None if self.grow()? => {}
                None => return Ok(None),
            }
        }
    }

    pub fn rest_of_line(&mut self) -> Result<&[u8], Error> {
        while !self.rest().contains(&b'\n') && self.grow()? {}
        Ok(ByteSlice::lines(self.rest()).next().unwrap_or_default())
    }
}

pub fn lines_in(text: &[u8]) -> u64 {
    memchr::memchr_iter(b'\n', text).count() as u64
}
