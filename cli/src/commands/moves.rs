//! `kpart moves`

use std::io::{self, Write};
use std::ops::ControlFlow;
use std::str::FromStr;

use anyhow::{Context, Result, bail};
use kpart::analysis::{Flow, Moves, Pileup};
use kpart::{PartitionCount, Scheme};
use serde_json::{Value, json};

use super::NamedRule;
use crate::input::key_file::KeyFile;
use crate::output::{Output, counted, number, partition_text};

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

struct Summary {
    keys: u64,
    records: u64,
    null_records: u64,
    moved_keys: u64,
    moved_records: u64,
    flows: Vec<Flow>,
    pileups: Vec<Pileup>,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let pair = |side: &Placement| (side.named.rule, side.partitions);
    let mut moves = Moves::new(pair(&args.from), pair(&args.to));
    args.file.for_each_batch(true, |batch| {
        moves.add(&batch.encoded)?;
        Ok(ControlFlow::Continue(()))
    })?;

    let (census, flows) = (moves.census(), moves.flows());
    if census.distinct_keys() == 0 {
        bail!("the input has no keys");
    }
    let summary = Summary {
        keys: census.distinct_keys(),
        records: census.records(),
        null_records: census.null_records(),
        moved_keys: flows.iter().map(|flow| flow.keys).sum(),
        moved_records: flows.iter().map(|flow| flow.records).sum(),
        flows,
        pileups: moves.pileups(),
    };
    match out.wants_json() {
        true => out.json(&summary_json(&args, &summary))?,
        false => print(&args, &summary, out)?,
    }
    Ok(())
}

fn blank_name(pileup: &Pileup) -> &'static str {
    if pileup.key.is_some() {
        "empty"
    } else {
        "null"
    }
}

fn summary_json(args: &Args, summary: &Summary) -> Value {
    let side = |side: &Placement| {
        let scheme = side.named.rule.scheme().map(Scheme::name);
        json!({ "scheme": scheme, "partitions": side.partitions.get() })
    };
    let flow =
        |f: &Flow| json!({ "from": f.from, "to": f.to, "keys": f.keys, "records": f.records });
    let pileup = |p: &Pileup| json!({ "key": blank_name(p), "partition": p.partition, "records": p.records });
    json!({
        "from": side(&args.from),
        "to": side(&args.to),
        "keys": summary.keys,
        "moved_keys": summary.moved_keys,
        "moved_share": summary.moved_keys as f64 / summary.keys as f64,
        "records": summary.records,
        "null_records": summary.null_records,
        "moved_records": summary.moved_records,
        "flows": summary.flows.iter().map(flow).collect::<Value>(),
        "pileups": summary.pileups.iter().map(pileup).collect::<Value>(),
    })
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
             consumers drain, then switch.",
        )?;
    }
    for pileup in &summary.pileups {
        let warning = format!(
            "{} keys are spread today, and would all go to partition {}. This input has {} of them.",
            blank_name(pileup),
            pileup.partition,
            number(pileup.records)
        );
        out.paragraph("Warning: ", &warning)?;
    }
    Ok(())
}
