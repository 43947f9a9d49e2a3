//! What a driver's workers call.

use super::Scheduler;
use crate::order::partition::Shared;
use crate::order::work::Completion;
use crate::order::{Completed, Error, Job, JobRecord, NoticeKind, Outcome, Request};

impl Scheduler {
    /// A job for a free worker. At most `workers` hold one at once, and no key is in two.
    pub fn take(&mut self, now: i64) -> Option<Job> {
        self.set_time(now);
        let Shared {
            context,
            queues,
            jobs,
            ..
        } = &mut self.shared;
        context
            .failure
            .is_none()
            .then(|| jobs.take(queues, context))?
    }

    /// Whether `take` would give a job.
    pub fn has_job(&self) -> bool {
        let shared = &self.shared;
        shared.context.failure.is_none() && shared.jobs.has_job(&shared.queues, &shared.context)
    }

    /// The records of a running job, in order. It is empty for a job that has only its own record.
    pub fn batch(&self, job: u64) -> &[JobRecord] {
        self.shared.jobs.batch(job, &self.shared.queues)
    }

    /// A job has returned a future, so its worker is free. Complete it when the future has ended.
    pub fn detach(&mut self, job: u64) -> Result<(), Error> {
        self.shared.jobs.detach(job, &mut self.shared.queues)
    }

    /// Reports how a job ended, exactly once for each.
    pub fn complete(
        &mut self,
        job: u64,
        outcome: Outcome<'_>,
        now: i64,
    ) -> Result<Completed, Error> {
        self.set_time(now);
        let (shared, partitions) = (&mut self.shared, &mut self.partitions);
        let place = |lane: usize, cluster: usize| &partitions[lane].streams[cluster].place;
        let Shared {
            context,
            queues,
            jobs,
            ..
        } = shared;
        let notices = context.for_app.len();
        let release = jobs.complete(
            (job, outcome),
            queues,
            context,
            place,
            &mut self.completions,
        )?;
        let told = matches!(
            context.for_app.get(notices),
            Some(Request::Notify { notice }) if notice.kind == NoticeKind::HandlerFailed
        );
        while let Some(completion) = self.completions.pop() {
            match completion {
                Completion::Finished { lane, cost } => partitions.finished(lane, cost),
                Completion::Failed { lane, key } if partitions[lane].is_active() => {
                    partitions[lane].parking.failed(key, shared);
                }
                Completion::Answered { lane, key, next } => {
                    partitions[lane].expect(&key, next, shared)
                }
                Completion::Failed { .. } => {}
            }
        }
        Ok(Completed { release, told })
    }
}
