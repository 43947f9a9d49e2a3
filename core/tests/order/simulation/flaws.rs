//! Ways to break the scheduler, by bending what goes in and out, to show that the simulation notices.

use kpart::order::{Action, ActionKind, CommitResult, Job, Outcome, Record, Scheduler};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Flaw {
    IgnoresKeys,
    CommitsWhatItRead,
    SkipsFailedRecords,
    TrustsFailedCommits,
    ForgetsToResume,
    LeaksPayloads,
    DropsStaleRecords,
    RereadsOneTooLate,
    CommitsOffsetsAlone,
    HidesLateness,
}

/// The scheduler under test, with the calls that a flaw can bend.
pub struct Subject {
    pub scheduler: Scheduler,
    pub flaw: Option<Flaw>,
}

impl Subject {
    fn has(&self, flaw: Flaw) -> bool {
        self.flaw == Some(flaw)
    }

    pub fn push(&mut self, record: &Record<'_>, now: i64) -> Option<u64> {
        let key = record.key.filter(|_| !self.has(Flaw::IgnoresKeys));
        self.scheduler.push(&Record { key, ..*record }, now)
    }

    pub fn take(&mut self, now: i64) -> Option<Job> {
        let job = self.scheduler.take(now)?;
        Some(Job {
            late: job.late && !self.has(Flaw::HidesLateness),
            ..job
        })
    }

    pub fn complete(&mut self, id: u64, outcome: Outcome, now: i64) -> bool {
        let outcome = if self.has(Flaw::SkipsFailedRecords) {
            Outcome::Done
        } else {
            outcome
        };
        self.scheduler.complete(id, outcome, now).unwrap()
    }

    pub fn committed(&mut self, id: u64, result: CommitResult, now: i64) {
        let result = if self.has(Flaw::TrustsFailedCommits) {
            CommitResult::Stored
        } else {
            result
        };
        self.scheduler.committed(id, result, now);
    }

    pub fn next_action(&mut self, now: i64) -> Option<Action> {
        let mut action = self.scheduler.next_action(now)?;
        match (self.flaw, action.kind) {
            (Some(Flaw::ForgetsToResume), ActionKind::Resume)
            | (Some(Flaw::LeaksPayloads), ActionKind::Release) => return self.next_action(now),
            (Some(Flaw::CommitsWhatItRead), ActionKind::Commit) => {
                let partitions = self.scheduler.stats(now).partitions;
                let read = partitions
                    .iter()
                    .find(|stats| stats.partition == action.source.partition);
                action.offset = read.map_or(action.offset, |stats| stats.position);
            }
            (Some(Flaw::CommitsOffsetsAlone), ActionKind::Commit) => action.text.clear(),
            (Some(Flaw::DropsStaleRecords), ActionKind::Seek)
            | (Some(Flaw::RereadsOneTooLate), ActionKind::Reread) => action.offset += 1,
            _ => {}
        }
        Some(action)
    }
}
