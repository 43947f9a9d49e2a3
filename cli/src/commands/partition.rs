//! `kpart partition`

use std::ffi::OsString;
use std::io::{self, IsTerminal, Write};
use std::ops::ControlFlow;

use anyhow::{Result, bail};
use kpart::words::quoted;
use kpart::{PartitionCount, Rule, UNKEYED};
use serde::Serialize;

use crate::input::key_file::{Batch, KeyFile};
use crate::output::{KeyJson, Output, partition_text};

#[derive(clap::Args)]
pub struct Args {
    /// The keys. Without any, they are read from --keys or standard input
    #[arg(value_name = "KEY", allow_negative_numbers = true, conflicts_with_all = ["path", "column"])]
    arguments: Vec<OsString>,
    /// The topic's partition count
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    partitions: PartitionCount,
    /// The scheme, or a client that stands for one
    #[arg(long, default_value = "murmur2", value_parser = Rule::from_name)]
    scheme: Rule,
    /// Place keys as this client, or this librdkafka mode, does
    #[arg(long, value_parser = Rule::from_client, conflicts_with = "scheme")]
    client: Option<Rule>,
    #[command(flatten)]
    file: KeyFile,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let mut printer = Printer {
        rule: args.client.unwrap_or(args.scheme),
        partitions: args.partitions,
        with_keys: args.arguments.is_empty(),
        json_started: false,
    };
    if args.arguments.is_empty() {
        if args.file.path.is_none() && io::stdin().is_terminal() {
            bail!("no keys: give them as arguments, with --keys FILE, or on standard input");
        }
        // On a terminal the results are the progress.
        args.file.for_each_batch(!out.is_terminal(), |batch| {
            printer.print(batch, out)?;
            Ok(match out.is_closed() {
                true => ControlFlow::Break(()),
                false => ControlFlow::Continue(()),
            })
        })?;
    } else {
        let mut batch = Batch::default();
        for key in &args.arguments {
            batch.push(Some(key.as_encoded_bytes()), args.file.format.get())?;
        }
        printer.print(&batch, out)?;
    }
    Ok(printer.finish(out)?)
}

#[derive(Serialize)]
struct Placed<'a> {
    #[serde(flatten)]
    key: KeyJson<'a>,
    partition: Option<i32>,
}

struct Printer {
    rule: Rule,
    partitions: PartitionCount,
    with_keys: bool,
    json_started: bool,
}

impl Printer {
    fn print(&mut self, batch: &Batch, out: &mut Output) -> Result<()> {
        let mut placed = vec![0; batch.encoded.len()];
        let keys = batch.encoded.keys();
        self.rule
            .partition_many(&keys, self.partitions, &mut placed)?;

        let keys = batch.typed.iter().zip(batch.encoded.iter());
        for ((typed, encoded), partition) in keys.zip(placed) {
            let partition = (partition != UNKEYED).then_some(partition);
            if out.wants_json() {
                match self.json_started {
                    true => write!(out, ",")?,
                    false => self.start_json(out)?,
                }
                writeln!(out)?;
                let key = KeyJson::new(typed, encoded);
                out.json_part(&Placed { key, partition })?;
                continue;
            }
            if self.with_keys {
                write_key(typed.unwrap_or_default(), out)?;
                out.write_all(b"\t")?;
            }
            writeln!(out, "{}", partition_text(partition))?;
        }
        Ok(())
    }

    /// The document is written in pieces so that a file of any size streams through.
    fn start_json(&mut self, out: &mut Output) -> io::Result<()> {
        self.json_started = true;
        let scheme = serde_json::to_string(&self.rule.scheme())?;
        let partitions = self.partitions;
        write!(
            out,
            r#"{{"scheme":{scheme},"partitions":{partitions},"results":["#
        )
    }

    fn finish(mut self, out: &mut Output) -> io::Result<()> {
        if !out.wants_json() {
            return Ok(());
        }
        if !self.json_started {
            self.start_json(out)?;
        }
        writeln!(out, "\n]}}")
    }
}

/// A pipe gets the exact bytes, unless they would break the line. A terminal gets only plain text.
fn write_key(key: &[u8], out: &mut Output) -> io::Result<()> {
    let is_safe = match out.is_terminal() {
        true => quoted(key).len() == key.len() + 2,
        false => !key.contains(&b'\n'),
    };
    match is_safe {
        true => out.write_all(key),
        false => out.write_all(quoted(key).as_bytes()),
    }
}
