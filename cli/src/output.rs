//! Standard output and standard error, on which users' text stays text.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, StdoutLock, Write};

use comfy_table::{CellAlignment, Table, presets};
use serde::Serialize;

const LINE_WIDTH: usize = 100;

/// Buffered standard output. Once its reader has gone, writes are dropped, so that `| head` causes
/// no error and does not change the exit status.
pub struct Output {
    stdout: BufWriter<StdoutLock<'static>>,
    json: bool,
    terminal: bool,
    closed: bool,
}

impl Output {
    pub fn stdout(json: bool) -> Self {
        Self {
            stdout: BufWriter::with_capacity(1 << 16, io::stdout().lock()),
            json,
            terminal: io::stdout().is_terminal(),
            closed: false,
        }
    }

    pub fn wants_json(&self) -> bool {
        self.json
    }

    pub fn is_terminal(&self) -> bool {
        self.terminal
    }

    /// Whether nobody reads any more, so that a streaming command can stop.
    pub fn is_closed(&self) -> bool {
        self.closed
    }

    /// Streams `value`, so that large keys are not held again as text.
    pub fn json(&mut self, value: &impl Serialize) -> io::Result<()> {
        match self.terminal {
            true => serde_json::to_writer_pretty(InertJson(self), value)?,
            false => self.json_part(value)?,
        }
        writeln!(self)
    }

    /// Part of a document, on one line.
    pub fn json_part(&mut self, value: &impl Serialize) -> io::Result<()> {
        Ok(serde_json::to_writer(InertJson(self), value)?)
    }

    /// The same for a part that is JSON already.
    #[cfg(feature = "live")]
    pub fn json_text(&mut self, json: &str) -> io::Result<()> {
        InertJson(self).write_all(json.as_bytes())
    }

    /// Wraps `text` after `lead`, and indents the following lines as far.
    pub fn paragraph(&mut self, lead: &str, text: &str) -> io::Result<()> {
        let indent = " ".repeat(lead.chars().count());
        let options = textwrap::Options::new(LINE_WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .break_words(false)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        writeln!(self, "{}", textwrap::fill(text, options))
    }

    /// Aligns rows in columns. Those listed in `numeric` go to the right.
    pub fn table(&mut self, rows: &[Vec<String>], numeric: &[usize]) -> io::Result<()> {
        let mut table = Table::new();
        table.load_style(presets::NOTHING).add_rows(rows);
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((2, 0));
            if numeric.contains(&index) {
                column.set_cell_alignment(CellAlignment::Right);
            }
        }
        table
            .lines()
            .try_for_each(|line| writeln!(self, "{}", line.trim_end()))
    }

    fn unless_closed<T>(&mut self, result: io::Result<T>, dropped: T) -> io::Result<T> {
        match result {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => {
                self.closed = true;
                Ok(dropped)
            }
            other => other,
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        if self.closed {
            return Ok(bytes.len());
        }
        let result = self.stdout.write(bytes);
        self.unless_closed(result, bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        let result = self.stdout.flush();
        self.unless_closed(result, ())
    }
}

/// A terminal acts on control characters, and on those that turn the direction of text.
pub fn is_active(character: char) -> bool {
    let turns_text = matches!(character, '\u{61c}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    turns_text || (character.is_control() && character != '\n')
}

/// Escapes what JSON allows in a string and a terminal would act on. serde_json writes whole characters.
struct InertJson<'a>(&'a mut Output);

impl Write for InertJson<'_> {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        for piece in str::from_utf8(bytes)
            .map_err(io::Error::other)?
            .split_inclusive(is_active)
        {
            let text = piece.strip_suffix(is_active).unwrap_or(piece);
            self.0.write_all(text.as_bytes())?;
            for character in piece[text.len()..].chars() {
                write!(self.0, "\\u{:04x}", u32::from(character))?;
            }
        }
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush()
    }
}

/// The text, with whatever a terminal would act on escaped.
pub fn inert(text: &str) -> String {
    let escaped = |it: char| match is_active(it) {
        true => it.escape_unicode().to_string(),
        false => it.into(),
    };
    text.chars().map(escaped).collect()
}

/// Writes a line to standard error. There is nowhere to report a failure of that.
pub fn tell(message: impl Display) {
    let _ = writeln!(io::stderr(), "{}", inert(&message.to_string()));
}

/// A key as JSON has it: as `key`, where it is UTF-8, and as `key_hex`.
#[derive(Serialize)]
pub struct KeyJson<'a> {
    key: Option<&'a str>,
    key_hex: Option<String>,
}

impl<'a> KeyJson<'a> {
    /// `typed` is the key as the user wrote it, and `encoded` as a producer sends it.
    pub fn new(typed: Option<&'a [u8]>, encoded: Option<&[u8]>) -> Self {
        Self {
            key: typed.and_then(|key| str::from_utf8(key).ok()),
            key_hex: encoded.map(hex::encode),
        }
    }
}

/// A partition, or `-` for unkeyed.
pub fn partition_text(partition: Option<i32>) -> String {
    partition.map_or_else(|| "-".to_owned(), |partition| partition.to_string())
}
