//! Handing records to workers, and what becomes of them.

use super::{Life, Scheduler, show_key};
use crate::order::queues::{Activity, Entry};
use crate::order::{Error, Job, JobKind, Outcome};

impl Scheduler {
    /// A job for a free worker. At most `workers` are out at once, and at most one for each key.
    pub fn take(&mut self, now: i64) -> Option<Job> {
        self.set_time(now);
        self.queues.wake_retries(self.now);
        if self.queues.running >= self.options.workers {
            return None;
        }
        let (&Entry { id, kind, late, .. }, attempt) = self.queues.start_next(self.now)?;
        Some(Job {
            id,
            kind,
            attempt,
            late,
        })
    }

    /// How many jobs `take` would give.
    pub fn ready(&self) -> usize {
        self.queues
            .ready()
            .min(self.options.workers - self.queues.running)
    }

    /// Reports how a job ended, exactly once for each. On `true`, drop its payload.
    pub fn complete(&mut self, id: u64, outcome: Outcome, now: i64) -> Result<bool, Error> {
        self.set_time(now);
        let Some(&Entry { key, kind, .. }) = self.queues.running_entry(id) else {
            return Err(Error(format!(
                "job {id} is not running: each job is completed exactly once"
            )));
        };
        let lane = self.queues.key(key).lane as usize;
        // An orphan is not retried, since the partition's new owner reads it again.
        let finished =
            outcome == Outcome::Done || self.queues.key(key).activity == Activity::Orphaned;
        match (outcome, kind) {
            (Outcome::Done, JobKind::DeadLetter) => self.report_dead_letter(id),
            (Outcome::Done, _) => self.totals.done += 1,
            _ => self.totals.failed += 1,
        }
        if finished {
            self.queues.finish(key);
        } else {
            self.retry(id, outcome);
        }
        self.changed = true;
        self.urgent |= !self.is_active(lane) && self.life != Life::Stopped;
        Ok(finished)
    }

    fn retry(&mut self, id: u64, outcome: Outcome) {
        let &Entry { key, kind, .. } = self.queues.entry(id);
        let attempts = self.queues.key(key).attempts;
        let exhausted = (1..=attempts).contains(&self.options.dead_letter_after);
        let delay = if kind != JobKind::DeadLetter && (exhausted || outcome == Outcome::DeadLetter)
        {
            self.queues.entry_mut(id).kind = JobKind::DeadLetter;
            0
        } else if let Outcome::RetryAfter(delay) = outcome {
            delay.into()
        } else {
            (self.options.retry_backoff_ms << (attempts - 1).min(32))
                .min(self.options.retry_backoff_max_ms)
        };
        self.queues.retry_at(key, self.now + delay);
        self.queues.wake_retries(self.now);
    }

    fn report_dead_letter(&mut self, id: u64) {
        self.totals.dead_lettered += 1;
        let entry = self.queues.entry(id);
        let key = self.queues.key(entry.key);
        let text = format!(
            "the record of {} at offset {} was dead-lettered",
            show_key(key.bytes.as_deref()),
            entry.offset
        );
        let notice = self.notice(
            "dead_letter",
            key.lane as usize,
            entry.cluster.into(),
            &text,
        );
        self.act(notice.at(entry.offset).about(key.bytes.as_deref()));
    }

    /// Tells once of each record that has taken too long. Its key stays blocked: the handler may still run.
    pub(super) fn report_stuck_keys(&mut self) {
        let mut stuck = Vec::new();
        for (slot, key) in self.queues.keys() {
            if key.attempts > 0
                && !key.reported_stuck
                && self.now - key.since >= self.options.stuck_after_ms
                && let Some(head) = self.queues.head(key)
            {
                let bytes = key.bytes.as_deref();
                let text = format!(
                    "{} has been stuck at offset {} for {} ms, in attempt {}",
                    show_key(bytes),
                    head.offset,
                    self.now - key.since,
                    key.attempts
                );
                let notice = self.notice("stuck", key.lane as usize, head.cluster.into(), &text);
                stuck.push((slot, notice.at(head.offset).about(bytes)));
            }
        }
        for (key, notice) in stuck {
            self.queues.key_mut(key).reported_stuck = true;
            self.act(notice);
        }
    }
}
