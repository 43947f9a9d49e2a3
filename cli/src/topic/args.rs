//! The arguments that say which topic to read, and how.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;
use kpart::audit::{Options, Routing, Start};
use kpart::key::KeyFormat;
use kpart_dumps::KcatFormat;

use super::{MIB, Source, time};
use crate::input::ClusterArgs;

pub const DEFAULT_MEMORY: &str = "256M";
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
pub struct TopicArgs {
    /// A dump from kcat, kafka-console-consumer, rpk or kafkactl, or JSON, CSV or Parquet; - is standard input
    #[arg(required_unless_present_any = LIVE, conflicts_with_all = LIVE_ONLY)]
    pub file: Option<PathBuf>,
    /// The topic to read, or to pick from a dump of several
    #[arg(short, long, required_unless_present = "file")]
    topic: Option<String>,
    /// The topic's partition count, which no dump holds
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    partitions: Option<PartitionCount>,
}

impl TopicArgs {
    pub fn source<'a>(&'a self, args: &'a ReadArgs, key_format: KeyFormat) -> Source<'a> {
        Source {
            args,
            file: self.file.as_deref(),
            topic: self.topic.as_deref(),
            partitions: self.partitions,
            key_format,
            bookmark: None,
            memory_shares: 1,
        }
    }
}

#[derive(Default, clap::Args)]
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
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY, value_parser = parse_memory)]
    pub max_memory: usize,
    /// Hide the keys in every output
    #[arg(long)]
    pub redact: bool,
    /// The format string that kcat -f wrote the dump with
    #[arg(long, value_name = "KCAT_FORMAT")]
    pub format: Option<KcatFormat>,

    #[command(
        flatten,
        next_help_heading = "A live topic, read without changing anything"
    )]
    pub cluster: ClusterArgs,
    /// Judge only the last N offsets of each partition
    #[arg(long, value_name = "N", value_parser = 1..i64::MAX)]
    pub last: Option<i64>,
    /// How long to wait for open transactions to end
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    pub transaction_wait: u64,
}

impl ReadArgs {
    pub fn options(&self) -> Options {
        let mut options = Options::default();
        options.start = self.since.map_or(Start::Beginning, Start::Time);
        options.until = self.until;
        options.routing = self.routing.clone();
        options.by_header = self.by_header.clone().map(String::into_bytes);
        options.memory = self.max_memory - FIXED_MEMORY;
        options
    }
}

pub fn parse_memory(text: &str) -> Result<usize> {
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
