//! Standard output and standard error, and the safe display of keys on them.

use std::fmt::Display;
use std::io::{self, BufWriter, ErrorKind, IsTerminal, StdoutLock, Write};

use bstr::ByteSlice;
use serde_json::{Value, json};

const LINE_WIDTH: usize = 100;
const SHOWN_KEY_BYTES: usize = 64;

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

    pub fn json(&mut self, value: &Value) -> io::Result<()> {
        if self.terminal {
            writeln!(self, "{value:#}")
        } else {
            writeln!(self, "{value}")
        }
    }

    /// Wraps `text` after `lead`, and indents the following lines as far.
    pub fn paragraph(&mut self, lead: &str, text: &str) -> io::Result<()> {
        let indent = " ".repeat(lead.chars().count());
        let options = textwrap::Options::new(LINE_WIDTH)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        writeln!(self, "{}", textwrap::fill(text, options))
    }

    /// Aligns rows in columns. Those listed in `numeric` go to the right.
    pub fn table(&mut self, rows: &[Vec<String>], numeric: &[usize]) -> io::Result<()> {
        let width_of = |column| {
            let cells = rows.iter().filter_map(|row| row.get(column));
            cells.map(|cell: &String| cell.chars().count()).max()
        };
        let widths: Vec<usize> = (0..).map_while(width_of).collect();
        for row in rows {
            let mut line = String::new();
            for (column, (cell, &width)) in row.iter().zip(&widths).enumerate() {
                line += &match numeric.contains(&column) {
                    true => format!("  {cell:>width$}"),
                    false => format!("  {cell:<width$}"),
                };
            }
            writeln!(self, "{}", line.trim_end())?;
        }
        Ok(())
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

/// Writes `label: message` to standard error. There is nowhere to report a failure of that.
pub fn tell(label: &str, message: impl Display) {
    let _ = writeln!(io::stderr(), "{label}: {message}");
}

/// Users' bytes in quotes, with everything that a terminal would act on escaped.
pub fn quoted(bytes: &[u8]) -> String {
    format!("{:?}", bytes.as_bstr())
}

/// As [`quoted`], cut to fit a line.
pub fn shown(bytes: &[u8]) -> String {
    match bytes.get(..SHOWN_KEY_BYTES) {
        Some(start) if bytes.len() > SHOWN_KEY_BYTES => {
            format!("{}… ({} bytes)", quoted(start), bytes.len())
        }
        _ => quoted(bytes),
    }
}

/// A JSON object with the key as `key`, where it is UTF-8, and as `key_hex`, then `fields`.
pub fn key_json(key: Option<&[u8]>, fields: Value) -> Value {
    let text = key.and_then(|key| key.to_str().ok());
    let mut object = json!({ "key": text, "key_hex": key.map(hex::encode) });
    if let (Value::Object(object), Value::Object(fields)) = (&mut object, fields) {
        object.extend(fields);
    }
    object
}

/// A number with thousands separators.
pub fn number(value: u64) -> String {
    indicatif::HumanCount(value).to_string()
}

/// `1 key`, `1,000 keys`.
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(count))
}

/// A partition, or `-` for unkeyed.
pub fn partition_text(partition: Option<i32>) -> String {
    partition.map_or_else(|| "-".to_owned(), |partition| partition.to_string())
}
