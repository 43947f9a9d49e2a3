//! Numbered lines of bounded length.

use std::io::{BufRead, Read};

use super::MAX_RECORD_BYTES;
use crate::{Error, Problem};

pub struct Lines<R> {
    reader: R,
    buffer: Vec<u8>,
    number: u64,
}

pub struct Line<'a> {
    pub number: u64,
    /// Without its LF or CRLF.
    pub text: &'a [u8],
    /// Whether an LF ended it, rather than the end of the input.
    pub terminated: bool,
}

impl<R: BufRead> Lines<R> {
    pub fn new(reader: R) -> Self {
        Self {
            reader,
            buffer: Vec::new(),
            number: 0,
        }
    }

    pub fn next_line(&mut self) -> Result<Option<Line<'_>>, Error> {
        self.buffer.clear();
        self.number += 1;
        let mut bounded = self.reader.by_ref().take(MAX_RECORD_BYTES as u64 + 2);
        let length = bounded
            .read_until(b'\n', &mut self.buffer)
            .map_err(|error| Problem::Io(error).on_line(self.number))?;
        let ended = self.buffer.strip_suffix(b"\n");
        let text = ended.map_or(&self.buffer[..], |text| {
            text.strip_suffix(b"\r").unwrap_or(text)
        });
        if text.len() > MAX_RECORD_BYTES {
            return Err(Problem::TooLong.on_line(self.number));
        }
        Ok((length > 0).then_some(Line {
            number: self.number,
            text,
            terminated: ended.is_some(),
        }))
    }
}
