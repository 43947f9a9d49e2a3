//! A member's workers, which report every job to the checker.

use std::collections::{BTreeMap, BTreeSet};

use kpart::order::{Hook, Job, JobKind, Outcome, Scheduler};

use super::checker::{Attempt, Verdict, Violation};
use super::flaws::Flaw;
use super::kafka::Written;
use super::{Call, Outside};

/// A member's ordering key. Each puts whole keys together, so a key's own order holds under all.
#[derive(Clone, Copy, Debug)]
pub enum Grouping {
    Key,
    /// The key's remainder. A header's name tells its divisor, and a function's does not.
    Header(u32),
    Function(u32),
    Partition,
}

struct Running {
    job: Job,
    /// Each record, as the job that it would be alone.
    records: Vec<(Job, Written, Option<Attempt>)>,
    began_at: i64,
    detached: bool,
    cancelled: bool,
}

pub struct Workers {
    pub grouping: Grouping,
    pub payloads: BTreeMap<u64, Written>,
    /// Changes when a partition is assigned or goes back, after which its records may come again.
    pub assignments: BTreeMap<usize, u64>,
    running: Vec<Running>,
    /// The partitions that the hooks say it has.
    announced: BTreeSet<usize>,
}

impl Grouping {
    pub fn of(self, key: Option<u32>) -> Option<u32> {
        match self {
            Self::Key => key,
            Self::Header(divisor) | Self::Function(divisor) => key.map(|key| key % divisor),
            Self::Partition => Some(0),
        }
    }

    pub fn settings(self) -> Vec<(&'static str, String)> {
        match self {
            Self::Key => vec![],
            Self::Header(divisor) => vec![("key_header", format!("remainder-{divisor}"))],
            Self::Function(_) => vec![
                ("has_key_function", "true".into()),
                ("key_name", "same".into()),
            ],
            Self::Partition => vec![("order_by", "partition".into())],
        }
    }
}

impl Workers {
    pub fn new(grouping: Grouping) -> Self {
        Self {
            grouping,
            payloads: BTreeMap::new(),
            assignments: BTreeMap::new(),
            running: Vec::new(),
            announced: BTreeSet::new(),
        }
    }

    pub fn release(&mut self, id: u64) {
        self.payloads.remove(&id).expect("it is released once");
    }

    pub fn cancel(&mut self, id: u64) {
        let running = self.running.iter_mut().find(|running| running.job.id == id);
        running.expect("it runs").cancelled = true;
    }

    pub fn hear(&mut self, hook: Hook, partitions: &BTreeSet<usize>) {
        for &partition in partitions {
            let is_news = match hook {
                Hook::Assigned => self.announced.insert(partition),
                Hook::Revoked | Hook::Lost => self.announced.remove(&partition),
            };
            assert!(is_news, "{hook:?} twice for {partition}");
        }
    }

    pub fn work(&mut self, scheduler: &mut Scheduler, outside: &mut Outside) -> Verdict {
        for mut running in std::mem::take(&mut self.running) {
            match running.outcome(outside) {
                Some(outcome) => self.end(running, outcome, scheduler, outside),
                None => {
                    let may_detach = running.job.kind != JobKind::Lookup && !running.detached;
                    if may_detach && outside.returns_futures {
                        running.detached = true;
                        outside.checker.note("future", true);
                        scheduler.detach(running.job.id).unwrap();
                    }
                    self.running.push(running);
                }
            }
        }
        while scheduler.has_job() {
            let job = scheduler.take(outside.now).expect("it has one");
            self.begin(job, scheduler, outside)?;
        }
        assert_eq!(scheduler.take(outside.now), None);
        let working = self.running.iter().filter(|running| !running.detached);
        assert!(working.count() <= scheduler.options().workers());
        Ok(())
    }

    fn end(
        &mut self,
        running: Running,
        mut outcome: Outcome<'_>,
        scheduler: &mut Scheduler,
        outside: &mut Outside,
    ) {
        let (now, age) = (outside.now, outside.now - running.began_at);
        let is_batch = running.records.len() > 1;
        outside
            .checker
            .note("split", is_batch && matches!(outcome, Outcome::Failed(_)));
        for &(job, record, attempt) in &running.records {
            match (attempt, outcome) {
                (Some(attempt), Outcome::Done) => {
                    outside.checker.succeed(attempt);
                    outside.handled.push(Call {
                        record,
                        job,
                        age,
                        now,
                    });
                }
                (Some(attempt), _) if !outside.has(Flaw::SkipsFailedRecords) => {
                    outside.checker.fail(attempt)
                }
                _ => {}
            }
        }
        if outside.has(Flaw::SkipsFailedRecords)
            || (is_batch && outside.has(Flaw::SkipsFailedBatches))
        {
            outcome = Outcome::Done;
        }
        if scheduler
            .complete(running.job.id, outcome, now)
            .unwrap()
            .release
        {
            (running.records.iter()).for_each(|(job, ..)| self.release(job.id));
        }
    }

    fn begin(&mut self, job: Job, scheduler: &Scheduler, outside: &mut Outside) -> Verdict {
        let alone = scheduler.batch(job.id).iter().map(|each| Job {
            id: each.id,
            attempt: each.attempt,
            late: each.late,
            ..job
        });
        let mut jobs = Vec::from_iter(alone);
        jobs.extend(jobs.is_empty().then_some(job));
        assert!(jobs.len() <= outside.batch && (jobs.len() == 1 || job.kind == JobKind::Handle));
        let mut records = Vec::new();
        for job in jobs {
            let record = self.payloads[&job.id];
            outside.trace((job, record.fact));
            let attempt = (job.kind != JobKind::Lookup).then(|| self.check(job, record, outside));
            records.push((job, record, attempt.transpose()?));
        }
        outside.calls.push((outside.now, records.len()));
        self.running.push(Running {
            job,
            records,
            began_at: outside.now,
            detached: false,
            cancelled: false,
        });
        Ok(())
    }

    fn check(&self, job: Job, record: Written, outside: &mut Outside) -> Verdict<Attempt> {
        let group = |record: &Written| (record.partition, self.grouping.of(record.fact.key));
        let mut others = self.running.iter().flat_map(|running| &running.records);
        let is_twin = |(_, other, attempt): &(_, _, Option<_>)| {
            attempt.is_some() && group(other) == group(&record)
        };
        if group(&record).1.is_some() && others.any(is_twin) {
            return Err(Violation::Overlap(record.fact));
        }
        assert!(outside.hooks.is_empty() || self.announced.contains(&record.partition));
        let late = job.late && !outside.has(Flaw::HidesLateness);
        let assignment = self.assignments[&record.partition];
        (outside.checker).begin(record, assignment, job.attempt == 1, late)
    }
}

impl Running {
    /// A batch ends when the handler has an outcome for each record, and fails if any does.
    fn outcome(&self, outside: &mut Outside) -> Option<Outcome<'static>> {
        let (now, age) = (outside.now, outside.now - self.began_at);
        if self.job.kind == JobKind::Lookup {
            return Some(Outcome::Next(
                outside.checker.next_in_sink(self.records[0].1.fact),
            ));
        }
        if self.cancelled {
            outside.checker.note("timeout", true);
            return Some(Outcome::Failed("timed out"));
        }
        let mut outcome = Outcome::Done;
        for &(job, record, _) in &self.records {
            let own = (outside.handler)(Call {
                record,
                job,
                age,
                now,
            })?;
            outcome = if outcome == Outcome::Done {
                own
            } else {
                outcome
            };
        }
        Some(outcome)
    }
}
