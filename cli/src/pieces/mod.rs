//! The audit of a dump, for a program: it is fed in pieces, and can be stored and merged. Its report
//! is the one that `kpart audit --json` prints.

mod stored;

use kpart::PartitionCount;
use kpart::audit::{self, Audit, Routing};
use kpart::key::KeyFormat;
use kpart_dumps::{Summary, Visit};
use serde::{Deserialize, Serialize};

use crate::commands::NamedRule;
use crate::report::{self, View};
use crate::topic::{DEFAULT_MEMORY, Origin, ReadArgs, headers_for, parse_memory};

/// Each stands for the command's option of the same name.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Settings {
    pub partitions: Option<PartitionCount>,
    pub topic: Option<String>,
    pub key_type: Option<String>,
    pub schema_id: Option<i64>,
    pub format: Option<String>,
    pub routing: Option<String>,
    pub by_header: Option<String>,
    pub expect: Option<String>,
    pub compacted: bool,
    pub redact: bool,
    pub max_memory: Option<String>,
}

#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("{0}: {1:#}")]
    Setting(&'static str, anyhow::Error),
    #[error(transparent)]
    Input(kpart_dumps::Error),
    #[error("only audits with the same partition count and options can be merged")]
    DifferentSettings,
    #[error("the stored audit {0}")]
    Stored(&'static str),
}

#[derive(Clone, Serialize, Deserialize)]
pub struct PiecewiseAudit {
    settings: Settings,
    /// `None` before the first piece.
    pieces: Option<(Audit, Summary)>,
}

/// [`Settings`], as the command's own code takes them.
struct Parsed {
    read: ReadArgs,
    audit: audit::Options,
    dump: kpart_dumps::Options,
}

impl PiecewiseAudit {
    pub fn new(settings: Settings) -> Result<Self, Error> {
        settings.parse()?;
        Ok(Self {
            settings,
            pieces: None,
        })
    }

    /// An audit with the same settings, and no records.
    pub fn emptied(&self) -> Self {
        Self {
            settings: self.settings.clone(),
            pieces: None,
        }
    }

    /// Takes the piece that `read` reads: all of it or, on any error, none.
    pub fn add(
        &mut self,
        read: impl FnOnce(&kpart_dumps::Options, Visit<'_>) -> Result<Summary, kpart_dumps::Error>,
    ) -> Result<(), Error> {
        let parsed = self.settings.parse()?;
        let mut audit = Audit::new(parsed.audit);
        let summary = read(&parsed.dump, &mut |record| Ok(audit.add(record)?));
        let summary = summary.map_err(|error| self.settings.refusal(error))?;
        self.take(audit, summary)
    }

    /// On any error, nothing has changed.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        let [ours, theirs] = [&self.settings, &other.settings].map(Settings::parse);
        let [ours, theirs] =
            [ours?, theirs?].map(|it| (it.audit, it.dump.key_format, it.read.redact));
        if ours != theirs {
            return Err(Error::DifferentSettings);
        }
        (other.pieces).map_or(Ok(()), |(audit, summary)| self.take(audit, summary))
    }

    /// The report, as JSON.
    pub fn finish(self) -> Result<String, Error> {
        let Parsed { read, audit, .. } = self.settings.parse()?;
        let (mut audit, summary) =
            (self.pieces).unwrap_or_else(|| (Audit::new(audit), Summary::default()));
        (summary.check_topic()).map_err(|error| self.settings.refusal(error))?;
        let origin = Origin::of_dump(summary, &mut audit);
        let report = report::prepared(audit.finish(), &origin, &read);
        let view = View {
            expected: self.settings.expect.as_deref(),
            ..View::new(&report, &origin, &read)
        };
        Ok(serde_json::to_string(&view.json()).expect("a report has only text as keys"))
    }

    fn take(&mut self, audit: Audit, summary: Summary) -> Result<(), Error> {
        let Some((all_records, all_summaries)) = &mut self.pieces else {
            self.pieces = Some((audit, summary));
            return Ok(());
        };
        let mut merged = all_summaries.clone();
        (merged.merge(summary)).map_err(|error| self.settings.refusal(error))?;
        (all_records.merge(audit)).map_err(|_| Error::DifferentSettings)?;
        *all_summaries = merged;
        Ok(())
    }
}

impl Settings {
    fn parse(&self) -> Result<Parsed, Error> {
        fn named<T>(
            name: &'static str,
            value: Result<T, impl Into<anyhow::Error>>,
        ) -> Result<T, Error> {
            value.map_err(|error| Error::Setting(name, error.into()))
        }
        let memory = self.max_memory.as_deref().unwrap_or(DEFAULT_MEMORY);
        let routing = self.routing.as_deref().map(str::parse::<Routing>);
        let read = ReadArgs {
            routing: named("routing", routing.transpose())?,
            by_header: self.by_header.clone(),
            max_memory: named("max_memory", parse_memory(memory))?,
            redact: self.redact,
            ..ReadArgs::default()
        };
        let expected = self.expect.as_deref().map(str::parse::<NamedRule>);
        let expected = named("expect", expected.transpose())?;
        named(
            "expect",
            expected.iter().try_for_each(NamedRule::check_expectable),
        )?;
        let mut audit = read.options();
        audit.partitions = self.partitions;
        audit.expect = expected.map(|it| it.rule);
        audit.compacted = self.compacted;
        let key_format = KeyFormat::new(self.key_type.as_deref(), self.schema_id);
        let dump = kpart_dumps::Options {
            topic: self.topic.clone(),
            partitions: self.partitions,
            key_format: named("key_type or schema_id", key_format)?,
            kcat_format: named("format", self.format.as_deref().map(str::parse).transpose())?,
            headers: headers_for(&audit),
        };
        Ok(Parsed { read, audit, dump })
    }

    fn refusal(&self, mut error: kpart_dumps::Error) -> Error {
        if self.redact {
            error.redact();
        }
        Error::Input(error)
    }
}
