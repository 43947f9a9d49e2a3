//! A file of keys, streamed in batches: one a line, a CSV column, or the keys of a topic's dump.

use std::ffi::OsStr;
use std::io::BufRead;
use std::ops::ControlFlow;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use kpart::KeyBuffer;
use kpart::audit::Key;
use kpart::key::KeyFormat;
use kpart::words::counted;
use kpart_dumps::text::{DRAWN_TABLE, Line, Lines, Table, is_rule};
use kpart_dumps::{Dump, encode_key};

use super::doubts::{self, Origin};
use super::key_args::KeyArgs;
use super::source;
use crate::output::tell;

const BATCH_KEYS: usize = 1 << 14;
const BATCH_BYTES: usize = 1 << 20;
/// A table that was drawn for the screen has a line of dashes within this many lines.
const RULE_LINES: u64 = 3;

#[derive(clap::Args)]
#[group(skip)]
pub struct KeyFile {
    /// A file with one key a line, or a topic's dump; - is standard input
    #[arg(long = "keys", value_name = "FILE")]
    pub path: Option<PathBuf>,
    /// Read the file as CSV or TSV, with the keys in this column
    #[arg(long, value_name = "NAME")]
    pub column: Option<String>,
    /// Take the file's keys as raw bytes, even if they are not UTF-8 text
    #[arg(long)]
    pub raw_bytes: bool,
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
        let encoded = typed.map(|typed| encode_key(format, typed)).transpose()?;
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

/// Keys that were taken as they are, but deserve a note.
#[derive(Default)]
struct Oddities {
    padded: u64,
    doubtful: u64,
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
        let text = file.into_checked_text().with_context(name)?;
        let is_table =
            |it: &OsStr| it.eq_ignore_ascii_case("csv") || it.eq_ignore_ascii_case("tsv");
        let origin = match self.column.is_some() || path.extension().is_some_and(is_table) {
            true => Origin::Column,
            false => Origin::Line,
        };
        let mut reader = self.reader(origin, text).with_context(name)?;
        let (mut batch, mut oddities) = (Batch::default(), Oddities::default());
        loop {
            batch.clear();
            let filled = self.fill(&mut reader, origin, &mut batch, &mut oddities);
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
        if oddities.doubtful > 0 {
            let keys = counted(oddities.doubtful, "key");
            tell(format_args!(
                "note: an export's spelling, such as 42.0 or NULL, was taken as the key: found on {keys}"
            ));
        }
        if oddities.padded > 0 {
            let keys = counted(oddities.padded, "key");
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

    fn reader<R: BufRead>(&self, origin: Origin, source: R) -> Result<Reader<R>> {
        let Some(name) = self.column.as_deref() else {
            if origin == Origin::Column {
                tell("note: each whole line is taken as a key; for one column, add --column NAME");
            }
            return Ok(Reader::Lines(Lines::new(source)));
        };
        let table = Table::open(source, &[&[name]])?;
        let column = table.column(&[name])?.context("the column is missing")?;
        Ok(Reader::Column(Box::new(table), column))
    }

    fn fill(
        &self,
        reader: &mut Reader<impl BufRead>,
        origin: Origin,
        batch: &mut Batch,
        oddities: &mut Oddities,
    ) -> Result<()> {
        while !batch.is_full() {
            let (line, key) = match reader {
                Reader::Column(table, column) => match table.next_row(*column)? {
                    None => break,
                    Some(row) => (row.line, row.get(*column)),
                },
                Reader::Lines(lines) => match lines.next_line()? {
                    None => break,
                    Some(line) => match self.key_of(&line)? {
                        [] => continue,
                        key => (line.number, Some(key)),
                    },
                },
            };
            let mut take = || {
                if let Some(key) = key.filter(|_| !self.raw_bytes) {
                    doubts::check_text(key, self.column.is_some())?;
                    let is_doubtful = doubts::check_spelling(key, self.format.key_type, origin)?;
                    oddities.doubtful += u64::from(is_doubtful);
                    oddities.padded += u64::from(key.starts_with(b" ") || key.ends_with(b" "));
                }
                batch.push(key, self.format.get())
            };
            take().with_context(|| format!("line {line}"))?;
        }
        Ok(())
    }

    fn key_of<'a>(&self, line: &Line<'a>) -> Result<&'a [u8]> {
        if self.raw_bytes {
            return Ok(line.text);
        }
        if line.number <= RULE_LINES && is_rule(line.text) {
            bail!(
                "it is {DRAWN_TABLE}. If line {} is a key, add --raw-bytes",
                line.number
            );
        }
        // Python on Windows ends a line with CR CR LF.
        Ok(line.text.strip_suffix(b"\r").unwrap_or(line.text))
    }
}
