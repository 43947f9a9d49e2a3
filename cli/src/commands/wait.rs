//! The arguments of `kpart wait`.

use std::time::Duration;

use anyhow::{Context, Result};
use jiff::{Span, SpanRelativeTo};

use crate::input::ClusterArgs;
use crate::input::names::{parse_group, parse_topic};

#[derive(clap::Args)]
pub struct Args {
    /// The topic that the groups consume
    #[arg(short, long, value_parser = parse_topic)]
    pub topic: String,
    /// A consumer group to wait for
    #[arg(short, long = "group", value_name = "GROUP", required = true, value_parser = parse_group)]
    pub groups: Vec<String>,
    /// Give up after this long, in seconds or such as 5m, and exit with 1
    #[arg(long, value_name = "TIME", default_value = "10m", value_parser = parse_duration)]
    pub timeout: Duration,
    #[command(flatten, next_help_heading = "The cluster")]
    pub cluster: ClusterArgs,
}

pub fn parse_duration(text: &str) -> Result<Duration> {
    let as_span = || {
        let days = SpanRelativeTo::days_are_24_hours();
        text.parse::<Span>()
            .ok()?
            .to_duration(days)
            .ok()?
            .try_into()
            .ok()
    };
    let seconds = text
        .parse()
        .ok()
        .and_then(|it| Duration::try_from_secs_f64(it).ok());
    (seconds.or_else(as_span)).context("give a number of seconds, or a time such as 90s, 5m or 2h")
}
