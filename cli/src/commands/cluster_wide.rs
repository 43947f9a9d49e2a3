//! The arguments of `kpart scan` and `kpart watch`.
#![cfg_attr(not(feature = "live"), expect(dead_code))]

use std::net::{Ipv4Addr, SocketAddr, ToSocketAddrs};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result};
use kpart::audit::Routing;

use super::wait::parse_duration;
use crate::input::ClusterArgs;
use crate::input::patterns::TopicChoice;
use crate::topic::{DEFAULT_MEMORY, ReadArgs, parse_memory};

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 fine, 1 some topic is broken or unexplained, 2 a bad call or no brokers, \
3 some topic could not be read, or none could be judged.")]
pub struct ScanArgs {
    #[command(flatten)]
    pub topics: TopicChoice,
    /// Judge the last N offsets of each partition [default: 10,000 in all, and at least 20 each]
    #[arg(long, value_name = "N", value_parser = 1..i64::MAX)]
    pub last: Option<i64>,
    /// How long to wait for open transactions to end
    #[arg(long, value_name = "SECONDS", default_value_t = 5)]
    pub transaction_wait: u64,
    /// Also write the report as one web page
    #[arg(long, value_name = "FILE")]
    pub html: Option<PathBuf>,
    #[command(flatten)]
    pub judging: JudgingArgs,
}

#[derive(clap::Args)]
#[command(
    after_help = "It runs until Ctrl-C or SIGTERM. With --json, each line is one JSON object."
)]
pub struct WatchArgs {
    #[command(flatten)]
    pub topics: TopicChoice,
    /// Serve Prometheus metrics at HOST:PORT, or at PORT on loopback
    #[arg(long, value_name = "ADDRESS", value_parser = parse_address)]
    pub metrics: Option<SocketAddr>,
    /// Remember records for at least this long, such as 30m or 1d
    #[arg(long, value_name = "TIME", default_value = "1h", value_parser = parse_duration)]
    pub window: Duration,
    #[command(flatten)]
    pub judging: JudgingArgs,
}

#[derive(clap::Args)]
#[group(skip)]
pub struct JudgingArgs {
    /// The producers of these topics hash this part on purpose, such as before:/ or header:NAME
    #[arg(long, value_name = "SPEC")]
    routing: Option<Routing>,
    /// The header that names each record's producer
    #[arg(long, value_name = "NAME")]
    by_header: Option<String>,
    /// The memory for all topics together, such as 512M or 2G
    #[arg(long, value_name = "SIZE", default_value = DEFAULT_MEMORY, value_parser = parse_memory)]
    max_memory: usize,
    /// Hide the keys in every output
    #[arg(long)]
    redact: bool,
    #[command(
        flatten,
        next_help_heading = "The cluster, which is read without changing anything"
    )]
    cluster: ClusterArgs,
}

impl JudgingArgs {
    pub fn read_args(&self) -> ReadArgs {
        ReadArgs {
            routing: self.routing.clone(),
            by_header: self.by_header.clone(),
            max_memory: self.max_memory,
            redact: self.redact,
            cluster: self.cluster.clone(),
            ..ReadArgs::default()
        }
    }
}

fn parse_address(text: &str) -> Result<SocketAddr> {
    if let Ok(port) = text.strip_prefix(':').unwrap_or(text).parse::<u16>() {
        return Ok((Ipv4Addr::LOCALHOST, port).into());
    }
    let address = text.to_socket_addrs().ok().and_then(|mut it| it.next());
    address.context("give a port such as 9464, or an address such as 0.0.0.0:9464")
}
