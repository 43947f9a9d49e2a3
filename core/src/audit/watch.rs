//! Follows a topic without end, in bounded memory, and says what is new.
//!
//! An audit cannot forget, so two overlap. The older one is examined. Once the newer one covers a
//! whole window it takes the older one's place, and what only that had seen is forgotten.

use std::collections::BTreeSet;
use std::time::Duration;

use super::identify::Candidate;
use super::{Audit, Error, Options, Record, Report, Verdict, Writer, routing};
use crate::{PartitionCount, Scheme};

/// A quiet topic's window stretches to this many keyed records, so that a fault does not pass for
/// want of evidence.
const WINDOW_RECORDS: u64 = 500;
/// The least time between two examinations, for a record that may be a new writer's.
const SUSPECT_WAIT: Duration = Duration::from_secs(1);
/// The same for any other record, and in a topic that has a fault already.
const USUAL_WAIT: Duration = Duration::from_secs(3);

/// One topic's recent records. Times are counted from any fixed moment.
#[derive(Debug)]
pub struct Watch {
    older: Audit,
    newer: Audit,
    window: Duration,
    newer_since: Duration,
    newer_keyed_records: u64,
    examined_at: Option<Duration>,
    /// How much the records since then call for another examination.
    urgency: Option<Urgency>,
    /// The writers that the last examination found.
    present: Vec<Candidate>,
    /// A writer with little evidence may come and go, so these stay until the window moves on.
    told_writers: Vec<(Vec<Scheme>, PartitionCount)>,
    has_moved_on: bool,
    /// The faults' codes since the topic was last without one.
    told_faults: BTreeSet<&'static str>,
    faults: Vec<&'static str>,
}

/// How soon a topic should be examined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Urgency {
    /// The known writers explain every new record, so it can wait for spare time.
    Routine,
    /// Some record fits none of them.
    Suspect,
}

/// What an examination shows that those before it did not.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum News {
    /// A writer, by its place in the report's.
    Writer(usize),
    /// A fault, by its place among the report's findings.
    Fault(usize),
    /// The topic had a fault, and the window now has none.
    Recovered,
}

impl Watch {
    /// `options.memory` is for each of the two audits.
    pub fn new(options: Options, window: Duration, now: Duration) -> Self {
        Self {
            older: exact_audit(options.clone()),
            newer: exact_audit(options),
            window,
            newer_since: now,
            newer_keyed_records: 0,
            examined_at: None,
            urgency: None,
            present: Vec::new(),
            told_writers: Vec::new(),
            has_moved_on: false,
            told_faults: BTreeSet::new(),
            faults: Vec::new(),
        }
    }

    /// What it was made with, or last refitted to.
    pub fn options(&self) -> &Options {
        self.older.options()
    }

    /// Goes on with more partitions, another memory budget, or another cleanup policy.
    pub fn refit(&mut self, options: Options) {
        if options != *self.options() {
            self.older.refit(options.clone());
            self.newer.refit(options);
            self.urgency = self.urgency.max(Some(Urgency::Routine));
        }
    }

    /// Counts one record.
    pub fn add(&mut self, record: &Record<'_>) -> Result<(), Error> {
        self.older.add(record)?;
        self.newer.add(record)?;
        let mut urgency = Urgency::Routine;
        let hashed = routing::hashed(self.options().routing.as_ref(), record);
        if let Some(hashed) = hashed.filter(|it| !it.is_empty()) {
            self.newer_keyed_records += 1;
            if !(self.present.iter()).any(|it| it.partition(&hashed) == record.partition) {
                urgency = Urgency::Suspect;
            }
        }
        self.urgency = self.urgency.max(Some(urgency));
        Ok(())
    }

    /// `None` while an examination would be too soon, or could show nothing new.
    pub fn due(&self, now: Duration) -> Option<Urgency> {
        let urgency = (self.urgency).max(self.can_move_on(now).then_some(Urgency::Routine))?;
        let wait = match urgency {
            Urgency::Suspect if self.faults.is_empty() => SUSPECT_WAIT,
            _ => USUAL_WAIT,
        };
        (self.examined_at.is_none_or(|then| now >= then + wait)).then_some(urgency)
    }

    /// When it was last examined.
    pub fn examined_at(&self) -> Option<Duration> {
        self.examined_at
    }

    /// The codes of the faults that stand.
    pub fn faults(&self) -> &[&'static str] {
        &self.faults
    }

    /// Reports on the window. Its oldest records are forgotten only after that.
    pub fn examine(&mut self, now: Duration) -> (Report, Vec<News>) {
        let report = self.older.clone().finish();
        let mut news = self.new_writers(&report.writers);
        news.extend(self.new_faults(&report));
        (self.examined_at, self.urgency) = (Some(now), None);
        self.has_moved_on = self.can_move_on(now);
        if self.has_moved_on {
            let empty = exact_audit(self.options().clone());
            self.older = std::mem::replace(&mut self.newer, empty);
            (self.newer_since, self.newer_keyed_records) = (now, 0);
            self.urgency = Some(Urgency::Routine);
        }
        (report, news)
    }

    fn can_move_on(&self, now: Duration) -> bool {
        now.saturating_sub(self.newer_since) >= self.window
            && self.newer_keyed_records >= WINDOW_RECORDS
    }

    fn new_writers(&mut self, writers: &[Writer]) -> Vec<News> {
        // More keys narrow a writer's list of schemes, and fewer widen it.
        let is = |writer: &Writer, (schemes, count): &(Vec<Scheme>, PartitionCount)| {
            writer.partitions == *count && writer.schemes.iter().any(|it| schemes.contains(it))
        };
        if self.has_moved_on {
            (self.told_writers).retain(|told| writers.iter().any(|it| is(it, told)));
        }
        let mut news = Vec::new();
        let mut unclaimed = self.told_writers.clone();
        for (at, writer) in writers.iter().enumerate() {
            match unclaimed.iter().position(|told| is(writer, told)) {
                Some(told) => drop(unclaimed.remove(told)),
                None => news.push(News::Writer(at)),
            }
        }
        let told = writers.iter().map(|it| (it.schemes.clone(), it.partitions));
        self.told_writers = told.chain(unclaimed).collect();
        self.present = Vec::from_iter(writers.iter().map(|it| Candidate {
            scheme: it.schemes[0],
            count: it.partitions,
        }));
        news
    }

    fn new_faults(&mut self, report: &Report) -> Vec<News> {
        let faults = (report.findings.iter().enumerate()).filter(|it| it.1.is_fault());
        if faults.clone().next().is_none() {
            let may_have_missed_them =
                report.verdict == Verdict::Inconclusive && !report.every_record_checked;
            if self.faults.is_empty() || may_have_missed_them {
                return Vec::new();
            }
            self.faults.clear();
            self.told_faults.clear();
            return vec![News::Recovered];
        }
        self.faults = faults.clone().map(|it| it.1.code).collect();
        let untold = faults.filter(|it| self.told_faults.insert(it.1.code));
        untold.map(|it| News::Fault(it.0)).collect()
    }
}

fn exact_audit(options: Options) -> Audit {
    let mut audit = Audit::new(options);
    audit.mark_exact();
    audit
}
