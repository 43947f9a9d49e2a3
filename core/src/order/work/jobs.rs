//! Handing calls to workers, and what becomes of a record when its call ends.

use std::collections::{BTreeMap, VecDeque};

use super::queues::{Activity, Entry, Queues};
use crate::order::context::Context;
use crate::order::notice::{Place, show_cause, show_key};
use crate::order::{Error, ErrorKind, Job, JobKind, Notice, NoticeKind, Outcome};

/// A question to the user's sink, asked on behalf of the record `id`.
struct Lookup {
    id: u64,
    lane: usize,
    /// `None` once nobody waits for the answer.
    key: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Jobs {
    /// Not counting lookups.
    handlers: usize,
    waiting_lookups: VecDeque<Lookup>,
    running_lookups: BTreeMap<u64, Lookup>,
}

/// What the end of a job means for its partition.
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
    Nothing,
}

impl Jobs {
    pub fn running(&self) -> usize {
        self.handlers + self.running_lookups.len()
    }

    pub fn running_handlers(&self) -> usize {
        self.handlers
    }

    /// How many jobs `take` would give.
    pub fn ready(&self, queues: &Queues, context: &Context) -> usize {
        let free = context.options.workers - self.running();
        let lookups = self.waiting_lookups.len().min(free);
        lookups + queues.ready.count(context.now, free - lookups)
    }

    pub fn take(&mut self, queues: &mut Queues, context: &Context) -> Option<Job> {
        if self.running() >= context.options.workers {
            return None;
        }
        // Lookups and handlers each get half of the workers when both have work.
        let lookups_turn = self.running_lookups.len() <= self.handlers;
        if !self.waiting_lookups.is_empty()
            && (lookups_turn || queues.ready.count(context.now, 1) == 0)
        {
            let lookup = self.waiting_lookups.pop_front()?;
            let id = lookup.id;
            self.running_lookups.insert(id, lookup);
            return Some(Job {
                id,
                kind: JobKind::Lookup,
                attempt: 1,
                late: false,
            });
        }
        let (&Entry { id, kind, late, .. }, attempt) = queues.start_next(context.now)?;
        self.handlers += 1;
        Some(Job {
            id,
            kind,
            attempt,
            late,
        })
    }

    pub fn look_up(&mut self, id: u64, lane: usize, key: Option<Vec<u8>>) {
        self.waiting_lookups.push_back(Lookup { id, lane, key });
    }

    pub fn forget_lookups(&mut self, lane: usize) {
        self.waiting_lookups.retain(|lookup| lookup.lane != lane);
        for lookup in self.running_lookups.values_mut() {
            lookup.key.take_if(|_| lookup.lane == lane);
        }
    }

    /// `place` names a lane in a cluster.
    pub fn complete<'a>(
        &mut self,
        id: u64,
        outcome: Outcome<'_>,
        queues: &mut Queues,
        context: &mut Context,
        place: impl Fn(usize, usize) -> &'a Place,
    ) -> Result<Completion, Error> {
        let Some(entry) = queues.running_entry(id) else {
            let lookup = self.running_lookups.remove(&id).ok_or_else(|| {
                let text = format!("job {id} is not running: each job is completed exactly once");
                ErrorKind::InvalidOption.because(text)
            })?;
            return Ok(answer(place(lookup.lane, 0), lookup, outcome, context));
        };
        self.handlers -= 1;
        let &Entry {
            key, kind, cost, ..
        } = entry;
        let lane = queues.key(key).lane as usize;
        let place = || place(lane, entry.cluster.into());
        match (outcome, kind) {
            (Outcome::Done, JobKind::DeadLetter) => {
                context.totals.dead_lettered += 1;
                let news = "was dead-lettered";
                context.tell(about(entry, queues, place(), NoticeKind::DeadLetter, news));
            }
            (Outcome::Done, _) => context.totals.done += 1,
            _ => context.totals.failed += 1,
        }
        let attempts = queues.key(key).attempts;
        // An outage downstream must not flood the log.
        if let Outcome::Failed(cause) = outcome
            && attempts.is_power_of_two()
        {
            let news = format!("failed in attempt {attempts}: {}", show_cause(cause));
            context.tell(about(
                entry,
                queues,
                place(),
                NoticeKind::HandlerFailed,
                &news,
            ));
        }
        // An orphan is not retried, since the partition's new owner reads it again.
        if outcome == Outcome::Done || queues.key(key).activity == Activity::Orphaned {
            queues.finish(key);
            return Ok(Completion::Finished { lane, cost });
        }
        let options = &context.options;
        let exhausted = (1..=attempts).contains(&options.dead_letter_after);
        if kind != JobKind::DeadLetter && (exhausted || outcome == Outcome::DeadLetter) {
            queues.entry_mut(id).kind = JobKind::DeadLetter;
            queues.run_again(key, None);
            return Ok(Completion::Nothing);
        }
        let backoff = options.retry_backoff_ms << (attempts - 1).min(32);
        let delay = match outcome {
            Outcome::RetryAfter(delay) => delay.into(),
            _ => backoff.min(options.retry_backoff_max_ms),
        };
        queues.run_again(key, Some(context.now + delay));
        Ok(Completion::Failed { lane, key })
    }
}

fn about(entry: &Entry, queues: &Queues, place: &Place, kind: NoticeKind, news: &str) -> Notice {
    let (key, offset) = (queues.key(entry.key).bytes.as_deref(), entry.offset);
    let text = format!("the record of {} at offset {offset} {news}", show_key(key));
    place.notice(kind, &text).at(offset).about(key)
}

/// A lookup that fails is fatal: going on without the answer could repeat or drop records.
fn answer(
    place: &Place,
    lookup: Lookup,
    outcome: Outcome<'_>,
    context: &mut Context,
) -> Completion {
    let Lookup { lane, key, .. } = lookup;
    let Some(key) = key else {
        return Completion::Nothing;
    };
    let cause = match outcome {
        Outcome::Next(next) => return Completion::Answered { lane, key, next },
        Outcome::Failed(cause) => show_cause(cause),
        _ => "it gave no number".to_owned(),
    };
    let text = format!("the lookup of {} failed: {cause}", show_key(Some(&key)));
    context.fail(ErrorKind::CallbackFailed.because(place.say(&text)));
    Completion::Nothing
}
