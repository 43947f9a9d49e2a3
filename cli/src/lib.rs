//! The `kpart` command, as a library so that the Python package can carry it, and its audit, too.
#![deny(unsafe_code)]

mod commands;
#[cfg(feature = "live")]
mod copy;
#[cfg(feature = "live")]
mod drain;
mod files;
mod input;
#[cfg(feature = "live")]
mod kafka;
#[cfg(feature = "live")]
mod meter;
mod output;
pub mod pieces;
mod report;
#[cfg(feature = "live")]
mod scan;
#[cfg(feature = "live")]
mod signals;
mod topic;
#[cfg(feature = "live")]
mod watch;

use std::ffi::OsString;
use std::io::{self, Write};

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use commands::{
    audit, clients, cluster_wide, compare, joinable, moves, partition, spread, trace, wait,
};
use output::Output;

/// Same key, same partition, same order, in every language.
#[derive(Parser)]
#[command(
    name = "kpart",
    version,
    after_help = "Exit status: 0 fine, 1 a finding, 2 a bad call or bad input, 3 too little evidence."
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    /// Print JSON
    #[arg(long, global = true, display_order = 100)]
    json: bool,
}

#[derive(Subcommand)]
enum Command {
    /// Say what is wrong with a topic's keys, who wrote them, and how to fix it
    Audit(Box<audit::Args>),
    /// Audit the newest records of every topic, and rank the topics
    Scan(Box<cluster_wide::ScanArgs>),
    /// Follow topics, report each new writer or fault, and serve metrics
    Watch(Box<cluster_wide::WatchArgs>),
    /// Show every record of one key, and of its other encodings, in order of time
    Trace(Box<trace::Args>),
    /// Say whether two topics join: their counts, schemes and key encodings
    Joinable(Box<joinable::Args>),
    /// Write a topic again into another, under one scheme, with each key's history in order
    Copy(Box<commands::copy::Args>),
    /// Wait until consumer groups have committed all that a topic holds now
    Wait(wait::Args),
    /// Print the partition of each key
    Partition(partition::Args),
    /// Show where each client puts one key, and who disagrees with Java
    Compare(compare::Args),
    /// Measure how evenly each scheme spreads keys
    Spread(spread::Args),
    /// Count the keys that a resize or a change of scheme would move
    Moves(moves::Args),
    /// List the clients and their defaults, or describe one
    Clients(clients::Args),
    /// Print a completion script for a shell
    Completions { shell: clap_complete::Shell },
}

const EXIT_ON_ERROR: u8 = 2;
#[cfg(not(feature = "live"))]
const DUMPS_ONLY: &str =
    "this build reads only dumps, because it was made without the feature `live`";

/// How a command that ran to its end exits.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine = 0,
    Finding = 1,
    TooLittleEvidence = 3,
}

/// Runs the command and returns its exit status. The process must end then: a live read leaves
/// threads and a Ctrl-C handler behind.
pub fn main(arguments: impl IntoIterator<Item = OsString>) -> u8 {
    let cli = match Cli::try_parse_from(arguments) {
        Ok(cli) => cli,
        // Its message may quote an argument.
        Err(error) if error.use_stderr() => {
            output::tell(error.render().to_string().trim_end());
            return EXIT_ON_ERROR;
        }
        Err(help) => help.exit(),
    };
    let mut out = Output::stdout(cli.json);
    let status = run(cli.command, &mut out);
    let flushed = out.flush();
    match status.and_then(|status| Ok(flushed.map(|()| status)?)) {
        Ok(status) => status as u8,
        Err(error) => {
            output::tell(format_args!("error: {error:#}"));
            EXIT_ON_ERROR
        }
    }
}

fn run(command: Command, out: &mut Output) -> Result<Status> {
    match command {
        Command::Audit(args) => return audit::run(*args, out),
        Command::Trace(args) => return trace::run(*args, out),
        Command::Joinable(args) => return joinable::run(*args, out),
        #[cfg(feature = "live")]
        Command::Copy(args) => return copy::run(&args, out),
        #[cfg(feature = "live")]
        Command::Wait(args) => return drain::run(&args, out),
        #[cfg(feature = "live")]
        Command::Scan(args) => return scan::run(&args, out),
        #[cfg(feature = "live")]
        Command::Watch(args) => watch::run(&args, out)?,
        #[cfg(not(feature = "live"))]
        Command::Copy(_) | Command::Wait(_) | Command::Scan(_) | Command::Watch(_) => {
            anyhow::bail!(DUMPS_ONLY)
        }
        Command::Partition(args) => partition::run(args, out)?,
        Command::Compare(args) => compare::run(args, out)?,
        Command::Spread(args) => spread::run(args, out)?,
        Command::Moves(args) => moves::run(args, out)?,
        Command::Clients(args) => clients::run(args, out)?,
        Command::Completions { shell } => print_completions(shell, out)?,
    }
    Ok(Status::Fine)
}

fn print_completions(shell: clap_complete::Shell, out: &mut Output) -> io::Result<()> {
    // Into memory first, because the generator panics when a write fails.
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut Cli::command(), "kpart", &mut script);
    if out.wants_json() {
        #[derive(serde::Serialize)]
        struct Completions {
            shell: String,
            script: String,
        }
        let (shell, script) = (
            shell.to_string(),
            String::from_utf8_lossy(&script).into_owned(),
        );
        return out.json(&Completions { shell, script });
    }
    out.write_all(&script)
}
