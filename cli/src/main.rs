//! The `kpart` command.
#![deny(unsafe_code)]

mod audit;
mod commands;
mod input;
mod output;

use std::io::{self, Write};
use std::process::ExitCode;

use anyhow::Result;
use clap::{CommandFactory, Parser, Subcommand};

use commands::{clients, compare, moves, partition, spread};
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
    /// Say who wrote a topic, which keys are split, and how to fix it
    Audit(Box<audit::Args>),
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

/// How a command that ran to its end exits. An error exits with 2.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Status {
    Fine = 0,
    Finding = 1,
    TooLittleEvidence = 3,
}

fn main() -> ExitCode {
    let cli = Cli::parse();
    let mut out = Output::stdout(cli.json);
    let status = run(cli.command, &mut out);
    let flushed = out.flush();
    match status.and_then(|status| Ok(flushed.map(|()| status)?)) {
        Ok(status) => ExitCode::from(status as u8),
        Err(error) => {
            output::tell("error", format_args!("{error:#}"));
            ExitCode::from(2)
        }
    }
}

fn run(command: Command, out: &mut Output) -> Result<Status> {
    match command {
        Command::Audit(args) => return audit::run(*args, out),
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
        let script = String::from_utf8_lossy(&script);
        return out.json(&serde_json::json!({ "shell": shell.to_string(), "script": script }));
    }
    out.write_all(&script)
}
