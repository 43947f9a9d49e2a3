//! Dumps of a Kafka topic in, records out. It knows nothing of the command line.
//!
//! ```
//! use kpart_dumps::{Dump, Options};
//!
//! let dump = Dump::from_reader("key,partition\nuser-1,4\n".as_bytes(), None)?;
//! let mut partitions = Vec::new();
//! dump.read(&Options::default(), &mut |record| Ok(partitions.push(record.partition)))?;
//! assert_eq!(partitions, [4]);
//! # Ok::<(), kpart_dumps::Error>(())
//! ```
#![deny(unsafe_code)]

mod entry;
mod error;
mod formats;
mod intake;
mod keys;
mod remarks;
mod scalar;
pub mod text;
mod weighing;

use std::fs::File;
use std::io::{self, Cursor, Read};

use kpart::PartitionCount;
use kpart::audit::Record;
use kpart::key::KeyFormat;

pub use error::{Error, Excerpt, Place, Problem};
pub use formats::{Cell, KcatFormat, TypedTable};
pub use keys::{Mangling, encode_key};
pub use remarks::{Flaw, Occurrences, Remark, Summary};

use formats::{console, csv, json, kcat_format, parquet};
use intake::Intake;
use text::Text;

/// The format is told from this much of the dump's start.
const SAMPLE_BYTES: u64 = 1 << 20;

/// What the caller knows of a dump.
#[derive(Clone, Debug, Default)]
pub struct Options {
    /// The topic to pick from a dump of several.
    pub topic: Option<String>,
    /// It helps to tell which of two readings of a key is right.
    pub partitions: Option<PartitionCount>,
    pub key_format: KeyFormat,
    /// The format string that `kcat -f` wrote the dump with.
    pub kcat_format: Option<KcatFormat>,
    /// Headers that the caller needs. A table must have a column for each.
    pub headers: Vec<String>,
}

/// Takes each record in the dump's order. Its error ends the read, as [`Problem::Refused`].
pub type Visit<'a> =
    &'a mut dyn FnMut(&Record<'_>) -> Result<(), Box<dyn std::error::Error + Send + Sync>>;

/// An open file, of which only the start has been read.
pub struct Dump {
    sample: Vec<u8>,
    rest: Text,
    /// Parquet is read from its end, so it needs the file itself.
    file: Option<File>,
}

impl Dump {
    /// `file` is the file that `reader` reads, if there is one.
    pub fn from_reader(reader: impl Read + 'static, file: Option<File>) -> Result<Self, Error> {
        let (mut rest, was_packed) = text::decode(reader)?;
        let mut sample = Vec::new();
        rest.by_ref().take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let file = file.filter(|_| !was_packed);
        Ok(Self { sample, rest, file })
    }

    /// Whether the file shows by itself that it holds records, and not one key a line.
    pub fn holds_records(&self) -> bool {
        parquet::opens(&self.sample)
            || json::holds_records(&self.sample)
            || console::holds_records(&self.sample)
    }

    /// The whole file as text. An archive or a workbook is refused.
    pub fn into_checked_text(self) -> Result<impl io::BufRead, Error> {
        match text::binary_kind(&self.sample) {
            Some(kind) => Err(Problem::Unreadable(kind).into()),
            None => Ok(self.into_text()),
        }
    }

    fn into_text(self) -> impl io::BufRead {
        Cursor::new(self.sample).chain(self.rest)
    }

    pub fn read(self, options: &Options, visit: Visit<'_>) -> Result<Summary, Error> {
        if options.kcat_format.is_none() && parquet::opens(&self.sample) {
            return parquet::read(self.into_file()?, options, visit);
        }
        let mut intake = Intake::new(options, visit);
        if let Some(format) = &options.kcat_format {
            kcat_format::read(self.into_text(), format, &mut intake)?;
        } else if json::opens(&self.sample) {
            json::read(self.into_text(), &mut intake)?;
        } else if let Some(layout) = console::Layout::of(&self.sample, options) {
            console::read(self.into_text(), &layout, &mut intake)?;
        } else {
            csv::read(self.into_checked_text()?, &mut intake)?;
        }
        intake.finish()
    }

    fn into_file(mut self) -> io::Result<File> {
        if let Some(file) = self
            .file
            .take()
            .filter(|it| it.metadata().is_ok_and(|it| it.is_file()))
        {
            return Ok(file);
        }
        let mut copy = tempfile::tempfile()?;
        io::copy(&mut self.into_text(), &mut copy)?;
        Ok(copy)
    }
}
