//! A topic's records, from a dump or from the brokers, for the commands that read one.

mod bookmark;
mod dump;
#[cfg(feature = "live")]
mod live;
mod time;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::audit::{self, Audit, Options, Record, Report, Routing, Start, Trace};
use kpart_dumps::{KcatFormat, KeyFormat, Summary};

pub use bookmark::Bookmark;

const MIB: usize = 1 << 20;
const MIN_MEMORY: usize = 64 * MIB;
/// The program, its buffers, and the parts of the analysis that have a fixed size.
const FIXED_MEMORY: usize = 24 * MIB;
/// The arguments that make a read live.
pub const LIVE: [&str; 3] = ["brokers", "settings_file", "settings"];
pub const LIVE_ONLY: [&str; 5] = [
    "brokers",
    "settings_file",
    "settings",
    "last",
    "transaction_wait",
];

#[derive(clap::Args)]
#[group(skip)]
pub struct ReadArgs {
    /// Start at the first record this new: RFC 3339, epoch milliseconds, or an age such as 2h
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    pub since: Option<i64>,
    /// Leave out records that are stamped later than this
    #[arg(long, value_name = "TIME", value_parser = time::parse)]
    pub until: Option<i64>,
    /// The producers hash this part on purpose, such as before:/, key-field:NAME or header:NAME
    #[arg(long, value_name = "SPEC")]
    pub routing: Option<Routing>,
    /// The header that names each record's producer
    #[arg(long, value_name = "NAME")]
    pub by_header: Option<String>,
    /// Past this, such as 512M or 2G, per-key figures come from a sample
    #[arg(long, value_name = "SIZE", default_value = "256M", value_parser = parse_memory)]
    max_memory: usize,
    /// Hide the keys in every output
    #[arg(long)]
    pub redact: bool,
    /// The format string that kcat -f wrote the dump with
    #[arg(long, value_name = "KCAT_FORMAT")]
    format: Option<KcatFormat>,

    #[command(flatten)]
    pub cluster: ClusterArgs,
    /// Judge only the last N offsets of each partition
    #[arg(long, value_name = "N", value_parser = 1..i64::MAX, help_heading = "A live topic")]
    last: Option<i64>,
    /// How long to wait for open transactions to end
    #[arg(
        long,
        value_name = "SECONDS",
        default_value_t = 5,
        help_heading = "A live topic"
    )]
    transaction_wait: u64,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct ClusterArgs {
    /// Read from these brokers, without joining a group or changing anything
    #[arg(short, long, help_heading = "A live topic")]
    brokers: Option<String>,
    /// A librdkafka property, as for kcat
    #[arg(short = 'X', value_name = "KEY=VALUE", help_heading = "A live topic")]
    settings: Vec<String>,
    /// A file of such properties, or a Java client's
    #[arg(short = 'F', value_name = "FILE", help_heading = "A live topic")]
    pub settings_file: Option<PathBuf>,
}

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
}

impl Source<'_> {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.partitions = self.partitions;
        options.start = match (self.bookmark, self.args.since) {
            (Some(bookmark), _) => bookmark.start(),
            (None, since) => since.map_or(Start::Beginning, Start::Time),
        };
        options.until = self.args.until;
        options.routing = self.args.routing.clone();
        options.by_header = self.args.by_header.clone().map(String::into_bytes);
        options.memory = (self.args.max_memory - FIXED_MEMORY) / self.memory_shares;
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
        None.context("this build reads only dumps, because it was made without the feature `live`")
    }
}

impl Origin {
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

fn parse_memory(text: &str) -> Result<usize> {
    let sizes = parse_size::Config::new()
        .with_binary()
        .with_default_factor(MIB as u64);
    let bytes = sizes
        .parse_size(text)
        .ok()
        .and_then(|it| usize::try_from(it).ok());
    let bytes = bytes.context("give a size such as 512M or 2G")?;
    ensure!(bytes >= MIN_MEMORY, "the least is {}M", MIN_MEMORY / MIB);
    Ok(bytes)
}
