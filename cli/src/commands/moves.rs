//! `kpart moves`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use kpart::analysis::{Flow, Moves, Pileup};
use kpart::words::{counted, number};
use kpart::{PartitionCount, Scheme};
use serde::Serialize;

use super::NamedRule;
use crate::input::key_file::KeyFile;
use crate::output::{Output, partition_text};

const SHOWN_FLOWS: usize = 10;

#[derive(clap::Args)]
#[command(mut_arg("path", |keys| keys.required(true)))]
pub struct Args {
    /// Today's scheme or client, and partition count: crc32:12
    #[arg(long, value_name = "SCHEME:N")]
    from: Placement,
    /// The same after the change: murmur2:24
    #[arg(long, value_name = "SCHEME:N")]
    to: Placement,
    #[command(flatten)]
    file: KeyFile,
}

#[derive(Clone)]
struct Placement {
    named: NamedRule,
    partitions: PartitionCount,
}

impl FromStr for Placement {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (name, count) = text
            .rsplit_once(':')
            .context("expected a scheme or client, a colon and a count, such as murmur2:12")?;
        Ok(Self {
            named: name.parse()?,
            partitions: count.parse()?,
        })
    }
}

#[derive(Serialize)]
struct Summary {
    from: Side,
    to: Side,
    keys: u64,
    moved_keys: u64,
    moved_share: f64,
    records: u64,
    null_records: u64,
    moved_records: u64,
    flows: Vec<Flow>,
    pileups: Vec<BlankKeys>,
}

#[derive(Serialize)]
struct Side {
    scheme: Option<Scheme>,
    partitions: PartitionCount,
}

/// Null or empty keys that would pile up.
#[derive(Serialize)]
struct BlankKeys {
    key: &'static str,
    partition: i32,
    records: u64,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let pair = |side: &Placement| (side.named.rule, side.partitions);
    let mut moves = Moves::new(pair(&args.from), pair(&args.to));
    args.file.for_each_batch(true, |batch| {
        moves.add(&batch.encoded)?;
        Ok(ControlFlow::Continue(()))
    })?;

    let census = moves.census();
    let (keys, records, null_records) = (
        census.distinct_keys(),
        census.records(),
        census.null_records(),
    );
    if keys == 0 {
        bail!("the input has no keys");
    }
    let side = |side: &Placement| Side {
        scheme: side.named.rule.scheme(),
        partitions: side.partitions,
    };
    let blank_keys = |pileup: Pileup| BlankKeys {
        key: if pileup.key.is_some() {
            "empty"
        } else {
            "null"
        },
        partition: pileup.partition,
        records: pileup.records,
    };
    let pileups = moves.pileups().into_iter().map(blank_keys).collect();
    let flows = moves.into_flows();
    let moved_keys = flows.iter().map(|flow| flow.keys).sum();
    let summary = Summary {
        from: side(&args.from),
        to: side(&args.to),
        keys,
        moved_keys,
        moved_share: moved_keys as f64 / keys as f64,
        records,
        null_records,
        moved_records: flows.iter().map(|flow| flow.records).sum(),
        flows,
        pileups,
    };
    match out.wants_json() {
        true => out.json(&summary)?,
        false => print(&args, &summary, out)?,
    }
    Ok(())
}

fn print(args: &Args, summary: &Summary, out: &mut Output) -> io::Result<()> {
    let side = |side: &Placement| format!("{}:{}", side.named.name, side.partitions);
    let share = |part: u64, whole: u64| {
        let percent = 100.0 * part as f64 / whole as f64;
        format!("{percent:.1}% ({} of {})", number(part), number(whole))
    };
    writeln!(out, "From {} to {}", side(&args.from), side(&args.to))?;
    writeln!(
        out,
        "  Keys that move: {}",
        share(summary.moved_keys, summary.keys)
    )?;
    if summary.records != summary.keys {
        writeln!(
            out,
            "  Their records:  {}",
            share(summary.moved_records, summary.records)
        )?;
    }

    if !summary.flows.is_empty() {
        let largest = summary.flows.len().min(SHOWN_FLOWS);
        let routes = counted(summary.flows.len() as u64, "route");
        writeln!(out, "\nThe largest {largest} of {routes}")?;
        let mut rows = vec![["From", "To", "Keys"].map(String::from).into()];
        rows.extend(summary.flows[..largest].iter().map(|flow| {
            vec![
                partition_text(flow.from),
                partition_text(flow.to),
                number(flow.keys),
            ]
        }));
        out.table(&rows, &[0, 1, 2])?;
        writeln!(out)?;
        out.paragraph(
            "",
            "A moved key's new records can overtake its old ones. Stop the producers, let the \
             consumers drain, then switch. kpart's ordered consumer can follow the move with no \
             stop (docs/moves.md).",
        )?;
    }
    for pileup in &summary.pileups {
        let warning = format!(
            "{} keys are spread today, and would all go to partition {}. This input has {} of them.",
            pileup.key,
            pileup.partition,
            number(pileup.records)
        );
        out.paragraph("Warning: ", &warning)?;
    }
    Ok(())
}
