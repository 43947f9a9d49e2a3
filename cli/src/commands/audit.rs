//! `kpart audit`

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use kpart::audit::{Audit, Outcome, Report, Requirement, Verdict};
use kpart::words::counted;
use serde::Serialize;

use super::NamedRule;
use crate::Status;
use crate::files::{check_distinct, save};
use crate::input::key_args::KeyArgs;
use crate::input::source;
use crate::output::Output;
use crate::report::{self, View};
use crate::topic::{Bookmark, ReadArgs, Source, TopicArgs};

#[derive(clap::Args)]
#[command(after_help = "\
Exit status: 0 consistent, 1 a fault, mixed or unexplained, 2 a bad call or bad input, 3 too little evidence.
With --expect: 0 only when there are keyed records, all of them were read, and all of them match.")]
pub struct Args {
    #[command(flatten)]
    source: TopicArgs,
    /// The topic is compacted, which no dump shows
    #[arg(long)]
    compacted: bool,
    #[command(flatten)]
    read: ReadArgs,

    /// Check every keyed record against this scheme or client
    #[arg(long, value_name = "SCHEME", help_heading = "The gate")]
    expect: Option<NamedRule>,
    /// Pass only with records that have this header and value; repeat it for several producers
    #[arg(long, value_name = "HEADER=VALUE", requires = "expect", value_parser = parse_requirement, help_heading = "The gate")]
    require: Vec<Requirement>,
    /// Start at the offsets in this file. If there is none, save the topic's ends there and exit with 3
    #[arg(long, value_name = "FILE", conflicts_with_all = ["since", "last"], help_heading = "The gate")]
    bookmark: Option<PathBuf>,

    /// Also write the report as one web page
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    html: Option<PathBuf>,
    /// Also write every split key as CSV
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    split_keys: Option<PathBuf>,
    /// Also write, as CSV, every key with records outside its partition, split or not
    #[arg(long, value_name = "FILE", help_heading = "Output")]
    misplaced_keys: Option<PathBuf>,

    #[command(
        flatten,
        next_help_heading = "A dump that shows its keys as hex, base64 or numbers"
    )]
    key_format: KeyArgs,
}

pub fn run(args: Args, out: &mut Output) -> Result<Status> {
    args.check()?;
    let load = |path: &PathBuf| Bookmark::load(path).with_context(|| source::name(path));
    let bookmark = args.bookmark.as_ref().map(load).transpose()?.flatten();
    let source = Source {
        bookmark: bookmark.as_ref(),
        ..args.source.source(&args.read, args.key_format.get())
    };
    if let (Some(path), None) = (&args.bookmark, &bookmark) {
        return save_bookmark(&source, path, out);
    }
    let mut options = source.options();
    options.expect = args.expect.as_ref().map(|expected| expected.rule);
    options.require = args.require.clone();
    options.compacted = args.compacted;
    let (audit, origin) = source.read(options, Audit::new)?;
    let report = report::prepared(audit.finish(), &origin, &args.read);

    // The files come last, so that a bad path does not waste a long read.
    let view = View {
        expected: args.expect.as_ref().map(|it| it.name.as_str()),
        bookmark: bookmark.as_ref(),
        ..View::new(&report, &origin, &args.read)
    };
    match out.wants_json() {
        true => out.json(&view.json())?,
        false => report::print(&view, out)?,
    }
    save(args.html.as_deref(), |file| report::html(&view, file))?;
    save(args.split_keys.as_deref(), |file| {
        report::split_keys(&report, file)
    })?;
    save(args.misplaced_keys.as_deref(), |file| {
        report::misplaced_keys(&report, file)
    })?;
    Ok(status(&report))
}

impl Args {
    fn check(&self) -> Result<()> {
        self.expect
            .iter()
            .try_for_each(NamedRule::check_expectable)?;
        let written = [
            &self.html,
            &self.split_keys,
            &self.misplaced_keys,
            &self.bookmark,
        ];
        let paths = [&self.source.file, &self.read.cluster.settings_file]
            .into_iter()
            .chain(written);
        check_distinct(paths)?;
        ensure!(
            written
                .into_iter()
                .flatten()
                .all(|path| path != Path::new("-")),
            "standard output has the report, so --html, --split-keys, --misplaced-keys and --bookmark need a file name"
        );
        Ok(())
    }
}

fn parse_requirement(text: &str) -> Result<Requirement> {
    let (header, value) = text
        .split_once('=')
        .filter(|it| !it.0.is_empty())
        .context("expected a header and its value, such as service=billing")?;
    Ok(Requirement {
        header: header.into(),
        value: value.into(),
    })
}

fn save_bookmark(source: &Source<'_>, path: &Path, out: &mut Output) -> Result<Status> {
    #[derive(Serialize)]
    struct Saved<'a> {
        verdict: Verdict,
        findings: [(); 0],
        saved_bookmark: &'a Bookmark,
    }
    let (bookmark, name) = (source.ends()?, source::name(path));
    bookmark
        .save(path)
        .with_context(|| format!("cannot write {name}"))?;
    if out.wants_json() {
        out.json(&Saved {
            verdict: Verdict::Inconclusive,
            findings: [],
            saved_bookmark: &bookmark,
        })?;
    } else {
        let partitions = counted(bookmark.offsets.len() as u64, "partition");
        let text = format!(
            "nothing was judged yet. The ends of {partitions} are now saved in {name}. Run this again to judge every record past them."
        );
        out.paragraph("UNPROVEN: ", &text)?;
    }
    Ok(Status::TooLittleEvidence)
}

fn status(report: &Report) -> Status {
    match (
        report.expectation.as_ref().map(|it| it.outcome),
        report.verdict,
    ) {
        (Some(Outcome::Pass), _) => Status::Fine,
        (Some(Outcome::Fail), _) => Status::Finding,
        (Some(Outcome::Unproven), _) => Status::TooLittleEvidence,
        _ if report.is_troubled() => Status::Finding,
        (None, Verdict::Consistent) if !report.partial => Status::Fine,
        (None, _) => Status::TooLittleEvidence,
    }
}
