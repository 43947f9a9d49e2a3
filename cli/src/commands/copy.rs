//! The arguments of `kpart copy`.

use anyhow::{Context, Result, ensure};
use kpart::PartitionCount;

use super::NamedRule;
use crate::input::ClusterArgs;
use crate::input::names::{parse_group, parse_topic};

#[derive(clap::Args)]
#[command(after_help = "Run the same command again to go on with a copy that has stopped.")]
pub struct Args {
    /// The topic to read, which is never changed
    #[arg(short, long, value_parser = parse_topic)]
    pub topic: String,
    /// The topic to write, in the same cluster
    #[arg(long, value_name = "TOPIC", value_parser = parse_topic)]
    pub to: String,
    /// The scheme or client that places the keys [default: murmur2, or what the copy began with]
    #[arg(short, long, value_name = "NAME")]
    pub scheme: Option<NamedRule>,
    /// Create a missing destination with this many partitions, and the source's settings
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    pub partitions: Option<PartitionCount>,
    /// Give the created destination this topic setting in place of the source's
    #[arg(long, value_name = "NAME=VALUE", value_parser = parse_setting)]
    pub config: Vec<(String, String)>,
    /// Carry this consumer group over at the end, so that it skips nothing
    #[arg(short, long = "group", value_name = "GROUP", value_parser = parse_group)]
    pub groups: Vec<String>,
    /// Keep up with the source until Ctrl-C or SIGTERM, and then finish
    #[arg(short, long)]
    pub follow: bool,
    /// Say what would happen, and change nothing
    #[arg(long)]
    pub dry_run: bool,
    /// How long to wait for open transactions to end
    #[arg(long, value_name = "SECONDS", default_value_t = 30)]
    pub transaction_wait: u64,
    #[command(flatten, next_help_heading = "The cluster")]
    pub cluster: ClusterArgs,
}

fn parse_setting(text: &str) -> Result<(String, String)> {
    let (name, value) = text.split_once('=').context("expected NAME=VALUE")?;
    ensure!(!name.is_empty(), "expected a setting's name before the =");
    Ok((name.to_owned(), value.to_owned()))
}
