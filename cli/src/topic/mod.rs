//! A topic's records, from a dump or from the brokers, for the commands that read one.

mod args;
mod bookmark;
mod dump;
#[cfg(feature = "live")]
pub mod live;
mod time;

use std::path::Path;

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::audit::{self, Audit, Options, Record, Report, Trace};
use kpart::key::KeyFormat;
use kpart_dumps::Summary;

pub use args::{DEFAULT_MEMORY, LIVE, LIVE_ONLY, ReadArgs, TopicArgs, parse_memory};
pub use bookmark::Bookmark;
pub use dump::headers_for;

const MIB: usize = 1 << 20;

/// One topic, and how to read it.
pub struct Source<'a> {
    pub args: &'a ReadArgs,
    /// Without one, the topic is read live.
    pub file: Option<&'a Path>,
    pub topic: Option<&'a str>,
    pub partitions: Option<PartitionCount>,
    /// How the dump spells its keys.
    pub key_format: KeyFormat,
    pub bookmark: Option<&'a Bookmark>,
    /// This many topics share the memory.
    pub memory_shares: usize,
}

/// What takes a topic's records.
pub trait Sink {
    fn add(&mut self, record: &Record<'_>) -> Result<(), audit::Error>;
    fn audit(&mut self) -> &mut Audit;
}

/// What a source has to add to a report.
pub struct Origin {
    pub topic: Option<String>,
    notes: Vec<String>,
    dump: Option<Summary>,
    /// Only the newest records were read, and nothing from before them.
    pub is_sample: bool,
}

impl Source<'_> {
    pub fn options(&self) -> Options {
        let mut options = self.args.options();
        options.partitions = self.partitions;
        if let Some(bookmark) = self.bookmark {
            options.start = bookmark.start();
        }
        options.memory /= self.memory_shares;
        options
    }

    /// `make` gets `options` once the source has added what it knows.
    pub fn read<S: Sink>(
        &self,
        options: Options,
        make: impl FnOnce(Options) -> S,
    ) -> Result<(S, Origin)> {
        let is_in_order =
            (self.args.since.zip(self.args.until)).is_none_or(|(since, until)| since <= until);
        ensure!(
            is_in_order,
            "--until is before --since, so the window is empty"
        );
        match self.file {
            Some(path) => dump::read(self, path, options, make),
            #[cfg(feature = "live")]
            None => live::read(self, self.live_topic()?, options, make),
            #[cfg(not(feature = "live"))]
            None => self.live_topic(),
        }
    }

    /// Where the topic ends now.
    pub fn ends(&self) -> Result<Bookmark> {
        match self.file {
            Some(path) => dump::bookmark(self, path),
            #[cfg(feature = "live")]
            None => live::bookmark(self, self.live_topic()?),
            #[cfg(not(feature = "live"))]
            None => self.live_topic(),
        }
    }

    #[cfg(feature = "live")]
    fn live_topic(&self) -> Result<&str> {
        self.topic.context("give the topic with -t")
    }

    #[cfg(not(feature = "live"))]
    fn live_topic<T>(&self) -> Result<T> {
        None.context(crate::DUMPS_ONLY)
    }
}

impl Origin {
    #[cfg(feature = "live")]
    pub fn of_live(topic: &str, notes: Vec<String>, is_sample: bool) -> Self {
        Self {
            topic: Some(topic.to_owned()),
            notes,
            dump: None,
            is_sample,
        }
    }

    pub fn notes(&self, report: &Report) -> Vec<String> {
        let of_dump = self
            .dump
            .iter()
            .flat_map(|summary| dump::notes(summary, report));
        self.notes.iter().cloned().chain(of_dump).collect()
    }

    pub fn is_dump(&self) -> bool {
        self.dump.is_some()
    }
}

impl Sink for Audit {
    fn add(&mut self, record: &Record<'_>) -> Result<(), audit::Error> {
        Audit::add(self, record)
    }

    fn audit(&mut self) -> &mut Audit {
        self
    }
}

impl Sink for Trace {
    fn add(&mut self, record: &Record<'_>) -> Result<(), audit::Error> {
        Trace::add(self, record)
    }

    fn audit(&mut self) -> &mut Audit {
        Trace::audit(self)
    }
}
