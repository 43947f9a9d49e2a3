//! `kpart joinable`

use std::io::{self, Write};
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use kpart::PartitionCount;
use kpart::audit::{Audit, Join, JoinVerdict, Verdict};
use kpart::words::{counted, number};
use serde::Serialize;

use crate::Status;
use crate::input::key_args::KeyArgs;
use crate::output::Output;
use crate::report::{self, AuditJson, View};
use crate::topic::{LIVE, LIVE_ONLY, ReadArgs, Source};

#[derive(clap::Args)]
#[command(
    after_help = "Exit status: 0 they join, 1 they do not, 2 a bad call or bad input, 3 too little evidence."
)]
pub struct Args {
    /// A dump of each topic, in any form that audit reads
    #[arg(value_name = "FILE", num_args = 2, required_unless_present_any = LIVE, conflicts_with_all = LIVE_ONLY)]
    files: Vec<PathBuf>,
    /// Give it twice: the topics to read, or to pick from the dumps
    #[arg(
        short,
        long = "topic",
        value_name = "TOPIC",
        required_unless_present = "files"
    )]
    topics: Vec<String>,
    /// Give it twice: each topic's partition count, which no dump holds
    #[arg(short = 'n', long, value_name = "N", allow_negative_numbers = true)]
    partitions: Vec<PartitionCount>,
    #[command(flatten)]
    read: ReadArgs,
    #[command(
        flatten,
        next_help_heading = "Dumps that show their keys as hex, base64 or numbers"
    )]
    key_format: KeyArgs,
}

#[derive(Serialize)]
struct JoinJson<'a> {
    #[serde(flatten)]
    join: &'a Join,
    topics: [AuditJson<'a>; 2],
}

pub fn run(args: Args, out: &mut Output) -> Result<Status> {
    ensure!(
        matches!(args.topics.len(), 0 | 2),
        "give -t twice, once for each topic"
    );
    ensure!(
        matches!(args.partitions.len(), 0 | 2),
        "give -n twice, once for each dump"
    );
    ensure!(args.files.len() <= 2, "give two dumps");
    let inputs = args.files.iter().filter(|it| *it == Path::new("-")).count();
    ensure!(inputs < 2, "only one dump can come from standard input");
    let read = |side: usize| {
        let source = Source {
            args: &args.read,
            file: args.files.get(side).map(PathBuf::as_path),
            topic: args.topics.get(side).map(String::as_str),
            partitions: args.partitions.get(side).copied(),
            key_format: args.key_format.get(),
            bookmark: None,
            memory_shares: 2,
        };
        source.read(source.options(), Audit::new)
    };
    let ((first, first_origin), (second, second_origin)) = (read(0)?, read(1)?);
    let mut join = Join::new([first, second]);
    if args.read.redact {
        join.redact();
    }

    let origins = [first_origin, second_origin];
    report::add_commands(&mut join.findings, &origins, &args.read);
    let views = [0, 1].map(|side| View::new(&join.reports[side], &origins[side], &args.read));
    match out.wants_json() {
        true => out.json(&JoinJson {
            join: &join,
            topics: views.each_ref().map(View::json),
        })?,
        false => print(&join, &views, out)?,
    }
    Ok(match join.verdict {
        JoinVerdict::Joinable => Status::Fine,
        JoinVerdict::NotJoinable => Status::Finding,
        JoinVerdict::Inconclusive => Status::TooLittleEvidence,
    })
}

fn print(join: &Join, views: &[View<'_>; 2], out: &mut Output) -> io::Result<()> {
    let mark = if join.reports.iter().any(|it| it.estimated) {
        "~"
    } else {
        ""
    };
    let common = format!("{mark}{}", counted(join.common_keys, "key"));
    let (word, sentence) = match join.verdict {
        JoinVerdict::Joinable => (
            "JOINABLE: ",
            format!("the topics have {common} in common, each in the same partition of both."),
        ),
        JoinVerdict::NotJoinable => (
            "NOT JOINABLE: ",
            format!("{}.", report::tally(&join.findings)),
        ),
        JoinVerdict::Inconclusive => ("INCONCLUSIVE: ", lack_of_evidence(join).to_owned()),
    };
    out.paragraph(word, &sentence)?;
    report::print_findings(&join.findings, out)?;
    writeln!(out)?;
    for (view, title) in views.iter().zip(["First", "Second"]) {
        let (_, verdict) = view.verdict();
        report::section(title, &[view.scope(), format!("Placement: {verdict}")], out)?;
    }
    let apart = number(join.common_keys_apart);
    report::section(
        "Keys",
        &[format!(
            "{common} in common, {mark}{apart} of them in different partitions."
        )],
        out,
    )?;
    for (view, title) in views.iter().zip(["First", "Second"]) {
        let notes = view
            .notes_on_the_read()
            .into_iter()
            .map(|note| format!("{title} topic: {note}"));
        report::section("Note", &Vec::from_iter(notes), out)?;
    }
    Ok(())
}

fn lack_of_evidence(join: &Join) -> &'static str {
    let reports = &join.reports;
    if reports
        .iter()
        .any(|it| it.partial || it.damaged_records > 0)
    {
        "not all of the keys could be read."
    } else if reports.iter().any(|it| it.verdict == Verdict::Inconclusive) {
        "there are too few keys to show that both topics place them alike."
    } else if join.common_keys == 0 {
        "the topics have no key in common, but too few were read to be sure."
    } else {
        "nothing shows that both topics place keys alike."
    }
}
