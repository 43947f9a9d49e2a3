//! A file of keys, streamed in batches: one a line, a CSV column, or the keys of a topic's dump.

use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kpart::KeyBuffer;
use kpart::audit::Key;
use kpart::words::counted;
use kpart_dumps::text::{Lines, Table};
use kpart_dumps::{Dump, KeyFormat};

use super::key_args::KeyArgs;
use super::source;
use crate::output::tell;

const BATCH_KEYS: usize = 1 << 14;
const BATCH_BYTES: usize = 1 << 20;

#[derive(clap::Args)]
#[group(skip)]
pub struct KeyFile {
    /// A file with one key a line, or a topic's dump; - is standard input
    #[arg(long = "keys", value_name = "FILE")]
    pub path: Option<PathBuf>,
    /// Read the file as CSV or TSV, with the keys in this column
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    #[command(flatten)]
    pub format: KeyArgs,
}

/// Keys as the user wrote them, and as a producer sends them.
#[derive(Default)]
pub struct Batch {
    pub typed: KeyBuffer,
    pub encoded: KeyBuffer,
}

impl Batch {
    pub fn push(&mut self, typed: Option<&[u8]>, format: KeyFormat) -> Result<()> {
        let encoded = typed.map(|typed| format.encode(typed)).transpose()?;
        self.encoded.push(encoded.as_deref());
        self.typed.push(typed);
        Ok(())
    }

    pub fn is_full(&self) -> bool {
        self.typed.len() >= BATCH_KEYS || self.typed.byte_len() >= BATCH_BYTES
    }

    pub fn clear(&mut self) {
        self.typed.clear();
        self.encoded.clear();
    }
}

enum Reader<R> {
    Lines(Lines<R>),
    Column(Box<Table<R>>, usize),
}

impl KeyFile {
    /// Hands the keys to `visit` in order, until it breaks. Those before a bad line are handed over.
    pub fn for_each_batch(
        &self,
        show_progress: bool,
        mut visit: impl FnMut(&Batch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let path = self.path.as_deref().unwrap_or(Path::new("-"));
        let name = || source::name(path);
        let file = source::open(path, show_progress).with_context(name)?;
        if self.column.is_none() && file.holds_records() {
            return self.read_dump(file, visit).with_context(name);
        }
        let mut reader = self.reader(path, file.into_text()).with_context(name)?;
        let mut batch = Batch::default();
        let mut padded_keys = 0;
        loop {
            batch.clear();
            let filled = reader.fill(&mut batch, self.format.get());
            let typed = batch.typed.iter().flatten();
            padded_keys += typed.filter(|key| has_outer_space(key)).count() as u64;
            if !batch.typed.is_empty() && visit(&batch)?.is_break() {
                return Ok(());
            }
            filled.with_context(name)?;
            if !batch.is_full() {
                break;
            }
        }
        let repeated_headers = match &reader {
            Reader::Column(table, _) => table.repeated_headers(),
            Reader::Lines(_) => None,
        };
        drop(reader); // Clears the progress bar.
        if let Some((line, count)) = repeated_headers {
            let more = if count > 1 {
                format!(", as do {} more", count - 1)
            } else {
                String::new()
            };
            tell(format_args!("note: line {line} repeats the header{more}"));
        }
        if padded_keys > 0 {
            let keys = counted(padded_keys, "key");
            tell(format_args!(
                "note: a space at the start or end is part of the key: found on {keys}"
            ));
        }
        Ok(())
    }

    fn read_dump(
        &self,
        dump: Dump,
        mut visit: impl FnMut(&Batch) -> Result<ControlFlow<()>>,
    ) -> Result<()> {
        let options = kpart_dumps::Options {
            key_format: self.format.get(),
            ..Default::default()
        };
        let mut batch = Batch::default();
        let summary = dump.read(&options, &mut |record| {
            if !matches!(record.key, Key::Exact(_) | Key::Null) {
                return Err(
                    "the dump has lost, or may have lost, this key's bytes; `kpart audit` says why"
                        .into(),
                );
            }
            batch.push(record.key.bytes(), KeyFormat::default())?;
            if batch.is_full() {
                _ = visit(&batch)?;
                batch.clear();
            }
            Ok(())
        })?;
        if !batch.typed.is_empty() {
            _ = visit(&batch)?;
        }
        tell("note: the file is a topic's dump, so its records' keys were read");
        if summary.keys_assumed {
            tell("note: the dump does not show which field is the key, so the likeliest was taken");
        }
        summary
            .notes()
            .for_each(|note| tell(format_args!("note: {note}")));
        Ok(())
    }

    fn reader<R: BufRead>(&self, path: &Path, source: R) -> Result<Reader<R>> {
        let Some(name) = self.column.as_deref() else {
            let is = |wanted| {
                path.extension()
                    .is_some_and(|e| e.eq_ignore_ascii_case(wanted))
            };
            if is("csv") || is("tsv") {
                tell("note: each whole line is taken as a key; for one column, add --column NAME");
            }
            return Ok(Reader::Lines(Lines::new(source)));
        };
        let table = Table::open(source, &[&[name]])?;
        let column = table.column(&[name])?.context("the column is missing")?;
        Ok(Reader::Column(Box::new(table), column))
    }
}

impl<R: BufRead> Reader<R> {
    fn fill(&mut self, batch: &mut Batch, format: KeyFormat) -> Result<()> {
        while !batch.is_full() {
            let (line, key) = match self {
                Self::Lines(lines) => match lines.next_line()? {
                    None => break,
                    Some(line) if line.text.is_empty() => continue,
                    Some(line)
                        if line.number == 1 && !line.terminated && line.text.contains(&b'\r') =>
                    {
                        bail!(
                            "line 1 holds carriage returns and the file has no line feed; save it with LF or CRLF line endings"
                        )
                    }
                    Some(line) => (line.number, Some(line.text)),
                },
                Self::Column(table, column) => match table.next_row(*column)? {
                    None => break,
                    Some(row) => (row.line, row.get(*column)),
                },
            };
            let pushed = batch.push(key, format);
            pushed.with_context(|| format!("line {line}"))?;
        }
        Ok(())
    }
}

fn has_outer_space(key: &[u8]) -> bool {
    key.starts_with(b" ") || key.ends_with(b" ")
}
