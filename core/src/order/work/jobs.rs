//! Hands calls to workers, and keeps track of them until they end.

use slab::Slab;

use super::failures::{Failure, Failures, about};
use super::lookups::{Lookup, Lookups};
use super::queues::{Activity, Queues};
use super::ready::Seat;
use crate::order::context::Context;
use crate::order::metrics::Histogram;
use crate::order::notice::Place;
use crate::order::{Error, ErrorKind, Job, JobKind, JobRecord, NoticeKind, Outcome};

/// A call of a handler that has not ended.
struct Call {
    id: u64,
    kind: JobKind,
    /// Its place among all calls.
    serial: u64,
    began_at: i64,
    /// `Failures::proven` when the call began.
    proven: u64,
    /// The worker that the call occupies. `None` once the call has returned a future.
    seat: Option<Seat>,
    timed_out: bool,
    first_key: u32,
    batch: Option<Box<Batch>>,
}

struct Batch {
    more_keys: Vec<u32>,
    records: Vec<JobRecord>,
}

#[derive(Default)]
pub struct Jobs {
    calls: Slab<Call>,
    /// The calls that hold a worker.
    working: usize,
    serial: u64,
    /// No call times out before this.
    check_at: i64,
    pub lookups: Lookups,
    pub failures: Failures,
    pub durations: Histogram,
}

/// What the end of a job means for a partition.
pub enum Completion {
    Finished {
        lane: usize,
        cost: u64,
    },
    /// The key waits for a retry.
    Failed {
        lane: usize,
        key: u32,
    },
    Answered {
        lane: usize,
        key: Vec<u8>,
        next: i64,
    },
}

fn not_running(id: u64) -> Error {
    let text = format!("job {id} is not running: each job is completed exactly once");
    ErrorKind::InvalidOption.because(text)
}

impl Jobs {
    /// The calls of handlers that have not ended, with or without a worker.
    pub fn running(&self) -> usize {
        self.calls.len()
    }

    /// Those of them that wait for a future.
    pub fn detached(&self) -> usize {
        self.calls.len() - self.working
    }

    /// When the oldest call began.
    pub fn oldest(&self) -> Option<i64> {
        self.calls.iter().map(|(_, call)| call.began_at).min()
    }

    fn has_worker(&self, context: &Context) -> bool {
        self.working + self.lookups.running() < context.options.workers
    }

    pub fn has_job(&self, queues: &Queues, context: &Context) -> bool {
        self.has_worker(context) && (self.lookups.any_waits() || queues.ready.any(context.now))
    }

    pub fn take(&mut self, queues: &mut Queues, context: &Context) -> Option<Job> {
        if !self.has_worker(context) {
            return None;
        }
        let now = context.now;
        // Lookups and handlers each get half of the workers when both have work.
        if self.lookups.any_waits()
            && (self.lookups.running() <= self.working || !queues.ready.any(now))
        {
            return self.lookups.start().map(|id| Job {
                id,
                kind: JobKind::Lookup,
                attempt: 1,
                late: false,
            });
        }
        let (key, seat) = queues.ready.pop(now)?;
        let head = queues.head(key).expect("a ready key has a record");
        (self.serial, self.working) = (self.serial + 1, self.working + 1);
        let mut call = Call {
            id: head.id,
            kind: head.kind,
            serial: self.serial,
            began_at: now,
            proven: self.failures.proven,
            seat: Some(seat),
            timed_out: false,
            first_key: key,
            batch: None,
        };
        let (late, number) = (head.late, self.calls.vacant_key() as u32);
        match call.kind {
            JobKind::Handle if context.options.batch > 1 && seat.limit > 1 => {
                call.fill(number, seat, queues, context);
            }
            _ => drop(queues.start(key, (number, 1), now, |_, _| {})),
        }
        let job = Job {
            id: call.id,
            kind: call.kind,
            attempt: queues.key(key).attempts,
            late,
        };
        self.calls.insert(call);
        Some(job)
    }

    fn number_of(&self, id: u64, queues: &Queues) -> Option<usize> {
        let number = queues.running_key(id)?.call as usize;
        (self.calls[number].id == id).then_some(number)
    }

    pub fn batch(&self, id: u64, queues: &Queues) -> &[JobRecord] {
        let number = self.number_of(id, queues);
        let batch = number.and_then(|number| self.calls[number].batch.as_ref());
        batch.map_or(&[], |batch| &batch.records)
    }

    /// Frees a call's worker. Its keys stay taken.
    pub fn detach(&mut self, id: u64, queues: &mut Queues) -> Result<(), Error> {
        let number = self.number_of(id, queues).ok_or_else(|| not_running(id))?;
        if let Some(seat) = self.calls[number].seat.take() {
            self.working -= 1;
            queues.ready.vacate(seat);
        }
        Ok(())
    }

    /// Asks the driver to cancel calls that have held their workers for too long.
    pub fn time_out(&mut self, context: &mut Context) {
        let (now, allowed) = (context.now, context.options.handler_timeout_ms);
        if allowed == 0 || now < self.check_at {
            return;
        }
        self.check_at = now + allowed;
        let calls = self.calls.iter_mut().map(|(_, call)| call);
        for call in calls.filter(|call| call.seat.is_some() && !call.timed_out) {
            call.timed_out = now - call.began_at >= allowed;
            match call.timed_out {
                true => context.timed_out.push(call.id),
                false => self.check_at = self.check_at.min(call.began_at + allowed),
            }
        }
    }

    /// Ends a job, and says whether all its records are finished. `place` names a partition, given its
    /// index and a cluster.
    pub fn complete<'a>(
        &mut self,
        (id, outcome): (u64, Outcome<'_>),
        queues: &mut Queues,
        context: &mut Context,
        place: impl Fn(usize, usize) -> &'a Place,
        completions: &mut Vec<Completion>,
    ) -> Result<bool, Error> {
        let Some(number) = self.number_of(id, queues) else {
            let lookup: Lookup = self.lookups.end(id).ok_or_else(|| not_running(id))?;
            let lane = lookup.lane;
            let answer = lookup.answer(outcome, place(lane, 0), context);
            completions.extend(answer.map(|(key, next)| Completion::Answered { lane, key, next }));
            return Ok(false);
        };
        let call = self.calls.remove(number);
        if let Some(seat) = call.seat {
            self.working -= 1;
            queues.ready.vacate(seat);
        }
        if call.timed_out {
            context.timed_out.retain(|other| *other != id);
        }
        if call.kind == JobKind::Handle {
            self.durations.observe(context.now - call.began_at);
        }
        let place = |queues: &Queues| {
            let lane = queues.key(call.first_key).lane as usize;
            place(lane, queues.entry(id).cluster.into())
        };
        if outcome == Outcome::Done {
            if call.kind == JobKind::DeadLetter {
                context.totals.dead_lettered += 1;
                let (kind, news) = (NoticeKind::DeadLetter, "was dead-lettered");
                context.tell(about(id, queues, place(queues), kind, news));
            } else {
                context.totals.done += u64::from(call.records());
            }
            for key in call.keys() {
                let lane = queues.key(key).lane as usize;
                let cost = queues.finish(key, |_| {});
                completions.push(Completion::Finished { lane, cost });
            }
            if call.kind == JobKind::Handle {
                self.failures.succeeded(call.serial, queues, context);
            }
            return Ok(true);
        }
        self.fail(&call, outcome, place(queues), queues, context, completions);
        Ok(false)
    }

    #[cold]
    fn fail(
        &mut self,
        call: &Call,
        outcome: Outcome<'_>,
        place: &Place,
        queues: &mut Queues,
        context: &mut Context,
        completions: &mut Vec<Completion>,
    ) {
        context.totals.failed += 1;
        let can_dead_letter = context.options.has_dead_letter && call.kind != JobKind::DeadLetter;
        let outcome = match outcome {
            Outcome::DeadLetter(cause) if !can_dead_letter => Outcome::Failed(cause),
            outcome => outcome,
        };
        let failure = Failure {
            outcome,
            kind: call.kind,
            records: call.records(),
            began_at: call.began_at,
            proven: call.proven,
            serial: self.serial,
        };
        self.failures
            .tell(&failure, call.id, place, queues, context);
        let mut was_doubtful = None;
        for key in call.keys() {
            let lane = queues.key(key).lane as usize;
            // A record of an ended assignment is not retried, since the partition's new owner reads it
            // again.
            if queues.key(key).activity == Activity::Orphaned {
                queues.finish(key, |id| context.released.push(id));
                continue;
            }
            if self.failures.failed(key, &failure, queues, context) {
                was_doubtful = Some(key);
            }
            if queues.key(key).retry_at.is_some_and(|due| due > 0) {
                completions.push(Completion::Failed { lane, key });
            }
        }
        if let Some(key) = was_doubtful {
            let several = call.keys().count() > 1;
            (self.failures.outage).failed(key, several, outcome, queues, context);
        }
    }
}

impl Call {
    fn records(&self) -> u32 {
        self.batch
            .as_ref()
            .map_or(1, |batch| batch.records.len() as u32)
    }

    fn keys(&self) -> impl Iterator<Item = u32> {
        let more = self
            .batch
            .as_ref()
            .map_or(&[][..], |batch| &batch.more_keys);
        std::iter::once(self.first_key).chain(more.iter().copied())
    }

    /// Fills a call's batch. It takes all of one key's records before the next key's, which leaves the
    /// most keys for other workers.
    #[inline(never)]
    fn fill(&mut self, number: u32, seat: Seat, queues: &mut Queues, context: &Context) {
        let (mut room, mut key) = (context.options.batch.min(seat.limit), self.first_key);
        let (mut ranked, mut more_keys) = (Vec::new(), Vec::new());
        loop {
            let list = |rank, record| ranked.push((rank, record));
            room -= queues.start(key, (number, room), context.now, list);
            let next = (room > 0).then(|| queues.ready.pop_beside(seat, context.now));
            let Some(next) = next.flatten() else { break };
            if (queues.head(next)).is_some_and(|head| head.kind != JobKind::Handle) {
                queues.make_ready(next);
                break;
            }
            key = next;
            more_keys.push(key);
        }
        ranked.sort_unstable_by_key(|(rank, _)| *rank);
        let records = ranked.into_iter().map(|(_, record)| record).collect();
        self.batch = Some(Box::new(Batch { more_keys, records }));
    }
}
