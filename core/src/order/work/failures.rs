//! What becomes of a key whose call has failed: its batch is split, or it is retried, or dead-lettered.
//!
//! One failure does not show whether the record or the handler's sink is at fault. The code calls a failed
//! record *doubtful* while the cause is unknown: from its first failure until some call that began later has
//! succeeded, which shows that the sink works. Until then the record is dead-lettered only after
//! `poison_wait_ms`, and only if too few others fail for that to be an outage.

use super::outage::Outage;
use super::queues::{Key, Queues};
use crate::order::context::Context;
use crate::order::notice::{Place, show_cause, show_key};
use crate::order::{JobKind, Notice, NoticeKind, Outcome};

/// Up to this many failing records, counting those queued behind them, may be bad records and not an outage.
const FEW: u32 = 8;
/// The longest back-off during `poison_wait_ms`, while the sink may be the cause of the failure.
const LONE_PROBE_MS: i64 = 1000;

/// What is known of a key's first records, once they have failed.
pub struct Trouble {
    /// How many of the records were in the failed call. `limit` is the largest batch that they may join next.
    pub suspects: u32,
    pub limit: u32,
    /// The failures that count toward `dead_letter_after`.
    strikes: u32,
    /// The serial number of the newest call when the record first failed, and the end of its `poison_wait_ms`.
    doubt: Option<(u64, i64)>,
    /// Set while the last allowed attempt is put off until `poison_wait_ms` ends. It is the time at which the
    /// attempt is due if another call succeeds first.
    held_from: Option<i64>,
    /// The record's failures have been put down to an outage, and reset, once already.
    pardoned: bool,
    /// The handler chose the time of the retry.
    pub asked: bool,
    pub failed_at: i64,
}

/// A call that did not succeed.
pub struct Failure<'a> {
    pub outcome: Outcome<'a>,
    pub kind: JobKind,
    pub records: u32,
    pub began_at: i64,
    /// `Failures::proven` when the call began.
    pub proven: u64,
    /// The serial number of the newest call now.
    pub serial: u64,
}

#[derive(Default)]
pub struct Failures {
    /// The serial number of the newest call that has succeeded.
    pub proven: u64,
    succeeded_at: Option<i64>,
    pub outage: Outage,
    /// The keys whose last attempt may be held back.
    held: Vec<u32>,
    /// The records dead-lettered since the last success, with no sign that the sink works. Each doubles the
    /// next one's wait.
    given_up: u32,
}

impl Trouble {
    pub fn new() -> Self {
        Self {
            suspects: 1,
            limit: u32::MAX,
            strikes: 0,
            doubt: None,
            held_from: None,
            pardoned: false,
            asked: false,
            failed_at: 0,
        }
    }

    pub fn is_doubtful(&self, proven: u64) -> bool {
        self.doubt.is_some_and(|(serial, _)| proven <= serial)
    }
}

pub fn about(id: u64, queues: &Queues, place: &Place, kind: NoticeKind, news: &str) -> Notice {
    let entry = queues.entry(id);
    let (key, offset) = (queues.key(entry.key).bytes.as_deref(), entry.offset);
    let text = format!("the record of {} at offset {offset} {news}", show_key(key));
    place.notice(kind, &text).at(offset).about(key)
}

impl Failures {
    /// Sends a notice for a record's first, second and fourth failure, and so on.
    pub fn tell(
        &self,
        failure: &Failure<'_>,
        id: u64,
        place: &Place,
        queues: &Queues,
        context: &mut Context,
    ) {
        let key = queues.key(queues.entry(id).key);
        let is_first_alone = key.trouble.as_ref().is_some_and(|it| it.strikes == 0);
        let Outcome::Failed(cause) = failure.outcome else {
            return;
        };
        let news = match failure.records {
            _ if self.outage.is_told() => return,
            1 if key.attempts.is_power_of_two() || is_first_alone => {
                format!("failed in attempt {}", key.attempts)
            }
            records @ 2.. if key.trouble.is_none() => {
                format!("was in a batch of {records} that failed, and is being split")
            }
            _ => return,
        };
        let news = format!("{news}: {}", show_cause(cause));
        context.tell(about(id, queues, place, NoticeKind::HandlerFailed, &news));
    }

    /// Decides what becomes of one key of a failed call. Returns whether an outage may be the cause.
    pub fn failed(
        &mut self,
        slot: u32,
        failure: &Failure<'_>,
        queues: &mut Queues,
        context: &mut Context,
    ) -> bool {
        let (now, key) = (context.now, queues.key_mut(slot));
        let trouble = key.trouble.get_or_insert_with(|| Box::new(Trouble::new()));
        (trouble.suspects, trouble.failed_at) = (key.running, now);
        (trouble.asked, trouble.held_from) = (false, None);
        if let Outcome::RetryAfter(delay) = failure.outcome {
            trouble.asked = true;
            queues.run_again(slot, Some(now + i64::from(delay)));
            return false;
        }
        let options = &context.options;
        let is_refusal = matches!(failure.outcome, Outcome::DeadLetter(_));
        let may_be_outage = failure.kind == JobKind::Handle && !is_refusal;
        if may_be_outage {
            let wait = options.poison_wait_ms << self.given_up.min(16);
            trouble.doubt.get_or_insert((failure.serial, now + wait));
        }
        let was_doubtful = may_be_outage && trouble.is_doubtful(failure.proven);
        trouble.limit = failure.records.div_ceil(2);
        if failure.records > 1 {
            // Before all other retries, and the smallest first, so that some call soon succeeds.
            queues.run_again(slot, Some(0));
        } else if is_refusal {
            dead_letter(slot, queues);
        } else {
            self.strike(slot, failure, was_doubtful, queues, context);
        }
        was_doubtful
    }

    /// Counts a failure of a record that ran alone, and schedules its retry or dead-letters it.
    fn strike(
        &mut self,
        slot: u32,
        failure: &Failure<'_>,
        was_doubtful: bool,
        queues: &mut Queues,
        context: &mut Context,
    ) {
        let (now, is_handler) = (context.now, failure.kind == JobKind::Handle);
        let counts = !is_handler || !self.outage.is_on() || self.few_fail(queues);
        let (allowed, wait) = (
            context.options.dead_letter_after,
            context.options.poison_wait_ms,
        );
        let trouble = queues
            .key_mut(slot)
            .trouble
            .as_mut()
            .expect("it has failed");
        trouble.strikes = trouble.strikes.saturating_add(counts.into());
        let (strikes, until) = (trouble.strikes, trouble.doubt.map_or(0, |(_, until)| until));
        let mut due = now + context.backoff(strikes);
        let has_limit = allowed > 0 && failure.kind != JobKind::DeadLetter;
        if trouble.is_doubtful(self.proven) && now < until {
            // This may be the only record left with which to find out that the sink is back.
            let longest = LONE_PROBE_MS.max(context.options.retry_backoff_ms * 5 / 4);
            if due > now + longest {
                due = now + context.jitter(longest);
            }
            // Just after a success, a bad record is likelier than an outage, so the record gets no more calls
            // than allowed.
            let after_lull = self
                .succeeded_at
                .is_some_and(|at| until - wait - at > LONE_PROBE_MS);
            let is_last = has_limit && strikes + 1 >= allowed;
            trouble.held_from = (is_last && !after_lull && due < until).then_some(due);
        }
        let is_held = trouble.held_from.is_some();
        let has_waited = wait == 0 || failure.began_at >= until;
        if has_limit
            && counts
            && strikes >= allowed
            && (!was_doubtful || (has_waited && self.few_fail(queues)))
        {
            self.given_up += u32::from(was_doubtful);
            dead_letter(slot, queues);
        } else if is_held {
            self.held.push(slot);
            queues.run_again(slot, Some(until));
        } else {
            queues.run_again(slot, Some(due));
        }
    }

    /// Whether the records that may be failing because of the sink are all one key's, or are so few that they
    /// may all be bad records.
    fn few_fail(&self, queues: &Queues) -> bool {
        let is_doubtful =
            |key: &&Key| (key.trouble.as_ref()).is_some_and(|it| it.is_doubtful(self.proven));
        let mut doubtful = queues.keys().map(|(_, key)| key).filter(is_doubtful);
        let weight = |key: &Key| if key.parked { FEW } else { key.records };
        let mut records = doubtful.next().map_or(0, weight);
        doubtful.all(|key| {
            records += weight(key);
            records <= FEW
        })
    }

    /// The handler's call with this serial number has succeeded.
    #[inline]
    pub fn succeeded(&mut self, serial: u64, queues: &mut Queues, context: &mut Context) {
        (self.proven, self.given_up) = (self.proven.max(serial), 0);
        self.succeeded_at = Some(context.now);
        if self.outage.end("a call has succeeded", queues, context) {
            self.pardon(queues, context.now);
        }
        if !self.held.is_empty() {
            self.release_held(queues);
        }
    }

    fn release_held(&mut self, queues: &mut Queues) {
        self.held.retain(|&slot| {
            let key = queues.keys.get_mut(slot as usize);
            let trouble = key.filter(|key| key.waits_for_retry());
            let Some(trouble) = trouble.and_then(|key| key.trouble.as_mut()) else {
                return false;
            };
            if trouble.is_doubtful(self.proven) {
                return trouble.held_from.is_some();
            }
            if let Some(due) = trouble.held_from.take() {
                queues.retry_at(slot, due);
            }
            false
        });
    }

    /// After an outage, retries every key at once, and resets the counts of records that failed in it. A record
    /// is reset only once, or many bad records on a quiet topic would never be dead-lettered.
    fn pardon(&mut self, queues: &mut Queues, now: i64) {
        let began = self.outage.proven_before;
        for slot in Vec::from_iter(queues.keys().map(|(slot, _)| slot)) {
            let key = queues.key_mut(slot);
            let waits = key.waits_for_retry();
            let Some(trouble) = key.trouble.as_mut().filter(|it| !it.asked) else {
                continue;
            };
            if trouble.is_doubtful(began) && !std::mem::replace(&mut trouble.pardoned, true) {
                (trouble.strikes, trouble.doubt) = (0, None);
            }
            trouble.held_from = None;
            if waits && key.retry_at.is_some_and(|due| due > now) {
                queues.retry_at(slot, now);
            }
        }
    }

    /// Runs the outage's timers. `running` counts the calls that have not ended.
    pub fn tick(&mut self, running: usize, queues: &mut Queues, context: &mut Context) {
        self.outage.tick(self.proven, running, queues, context);
        if self.held.len() > 2 * queues.keys.len() {
            self.held.sort_unstable();
            self.held.dedup();
            self.release_held(queues);
        }
    }
}

fn dead_letter(slot: u32, queues: &mut Queues) {
    let id = queues.head(slot).expect("it has a running record").id;
    queues.entry_mut(id).kind = JobKind::DeadLetter;
    queues.key_mut(slot).trouble = None;
    queues.run_again(slot, None);
}
