//! `kpart spread`: placing the keys. `spread_report` prints the outcome.

use std::ops::ControlFlow;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, bail};
use kpart::analysis::{Census, Load};
use kpart::words::number;
use kpart::{KeyBuffer, PartitionCount, Scheme};

use super::NamedRule;
use super::generate::Shape;
use super::spread_report::{self, Outcome};
use crate::input::key_file::{Batch, KeyFile};
use crate::output::Output;

/// Every partition gets a counter. This is also the most partitions that librdkafka accepts.
const MAX_PARTITIONS: i32 = 100_000;
/// Every scheme on this many keys takes about a minute.
const MAX_GENERATED: u64 = 100_000_000;

#[derive(clap::Args)]
#[command(group = clap::ArgGroup::new("source").args(["path", "generate"]).required(true))]
pub struct Args {
    /// One or more partition counts
    #[arg(short = 'n', long, value_name = "N", required = true, num_args = 1.., value_delimiter = ',', allow_negative_numbers = true)]
    partitions: Vec<PartitionCount>,
    /// A scheme or client to try; repeat it for several [default: every scheme]
    #[arg(long = "scheme", value_name = "SCHEME", value_delimiter = ',')]
    schemes: Vec<NamedRule>,
    /// Make keys up, in place of --keys
    #[arg(
        long,
        value_name = "KIND",
        ignore_case = true,
        conflicts_with = "column"
    )]
    generate: Option<Shape>,
    /// How many keys to make up
    #[arg(long, default_value_t = 100_000, conflicts_with = "path", value_parser = clap::value_parser!(u64).range(1..=MAX_GENERATED))]
    count: u64,
    /// What the made-up keys start with
    #[arg(long, conflicts_with = "path")]
    prefix: Option<String>,
    #[command(flatten)]
    file: KeyFile,
}

/// One rule at one count.
struct Trial {
    named: NamedRule,
    partitions: PartitionCount,
    load: Load,
    time: Duration,
}

pub fn run(args: Args, out: &mut Output) -> Result<()> {
    let mut trials = plan(&args)?;
    let mut census = Census::default();
    match args.generate {
        None => args.file.for_each_batch(true, |batch| {
            let key_is_new = Vec::from_iter(batch.encoded.iter().map(|key| census.add(key)));
            place(&batch.encoded, &key_is_new, &mut trials)?;
            Ok(ControlFlow::Continue(()))
        })?,
        Some(shape) => {
            census.add_lone_keys(args.count);
            let mut batch = Batch::default();
            for index in 0..args.count {
                let key = shape.key(index, args.prefix.as_deref());
                batch.push(Some(key.as_bytes()), args.file.format.get())?;
                if batch.is_full() || index + 1 == args.count {
                    place(
                        &batch.encoded,
                        &vec![true; batch.encoded.len()],
                        &mut trials,
                    )?;
                    batch.clear();
                }
            }
        }
    }

    let sum_of_squares = census.sum_of_squares();
    let outcomes = trials
        .into_iter()
        .map(|trial| judge(trial, &census, sum_of_squares));
    let outcomes = outcomes.collect::<Result<Vec<_>>>()?;
    Ok(spread_report::print(&census, &outcomes, out)?)
}

fn plan(args: &Args) -> Result<Vec<Trial>> {
    let mut rules = args.schemes.clone();
    if rules.is_empty() {
        rules.extend(Scheme::ALL.iter().map(|&scheme| NamedRule {
            name: scheme.name().to_owned(),
            rule: scheme.into(),
        }));
    }
    if let Some(named) = rules.iter().find(|named| named.rule.scheme().is_none()) {
        bail!(
            "{} ignores the key, so it has no spread of keys",
            named.name
        );
    }
    if let Some(count) = args.partitions.iter().find(|n| n.get() > MAX_PARTITIONS) {
        let limit = number(MAX_PARTITIONS as u64);
        bail!("spread takes up to {limit} partitions, not {count}");
    }
    let at_count = |&partitions: &PartitionCount| {
        rules.iter().map(move |named| Trial {
            named: named.clone(),
            partitions,
            load: Load::new(partitions),
            time: Duration::ZERO,
        })
    };
    Ok(args.partitions.iter().flat_map(at_count).collect())
}

fn place(keys: &KeyBuffer, key_is_new: &[bool], trials: &mut [Trial]) -> Result<()> {
    let mut placed = vec![0; keys.len()];
    for trial in trials {
        let started = Instant::now();
        let rule = trial.named.rule;
        rule.partition_many(&keys.keys(), trial.partitions, &mut placed)?;
        trial.time += started.elapsed();
        trial.load.add(&placed, key_is_new);
    }
    Ok(())
}

fn judge(trial: Trial, census: &Census, sum_of_squares: f64) -> Result<Outcome> {
    // The census counts empty keys as one key and null keys as none. A client's rule may not.
    let rule = trial.named.rule;
    let empty = census.records_of(&[]) as f64;
    let hashed_as_empty = f64::from(rule.hashes_empty()) * empty
        + f64::from(rule.hashes_null()) * census.null_records() as f64;
    let sum_of_squares = sum_of_squares - empty.powi(2) + hashed_as_empty.powi(2);

    let evenness = trial.load.evenness(sum_of_squares);
    Ok(Outcome {
        evenness: evenness.context("the input has no keys to place")?,
        nanoseconds_per_key: trial.time.as_nanos() as f64 / census.records() as f64,
        named: trial.named,
        partitions: trial.partitions,
        load: trial.load,
    })
}
