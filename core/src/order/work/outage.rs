//! Notices when every key fails, and then lets only a few records through until one succeeds. Those trial calls
//! are *probes*.

use super::failures::Trouble;
use super::queues::{Key, Queues};
use crate::order::context::Context;
use crate::order::notice::show_cause;
use crate::order::{Notice, NoticeKind, Outcome};

/// So many failures in a row, or two for each worker, begin an outage.
const FAILURES: usize = 32;
/// Fewer failures begin one if they go on for this long and no key is left to try. The notice also waits this
/// long.
const LASTS_MS: i64 = 1000;
const FAILED_PROBES: usize = 3;
/// The time between probes with a record that is yet untried, and with one that has failed.
const UNTRIED_MS: i64 = 200;
const FAILED_MS: i64 = 500;

/// The failures since the last success that the sink may have caused.
struct Streak {
    since: i64,
    failures: usize,
    first_key: u32,
    several_keys: bool,
    cause: String,
}

#[derive(Default)]
pub struct Outage {
    streak: Option<Streak>,
    /// During an outage, how many failures the streak had when the outage began.
    began_after: Option<usize>,
    told: bool,
    /// The serial number of the newest call that succeeded before the streak.
    pub proven_before: u64,
    untried_at: i64,
    failed_at: i64,
    untried_rounds: u64,
    failed_rounds: u64,
}

impl Outage {
    pub fn is_on(&self) -> bool {
        self.began_after.is_some()
    }

    /// Whether the outage has lasted long enough to be reported. Many keys may also fail in a row by chance,
    /// which the first probes show.
    pub fn is_told(&self) -> bool {
        self.told
    }

    /// When a reported outage began, and the last failure's cause.
    pub fn account(&self) -> Option<(i64, &str)> {
        let streak = self.streak.as_ref().filter(|_| self.told)?;
        Some((streak.since, &streak.cause))
    }

    /// Counts a failed call that the sink may have caused. `key` is one of its keys, and `several` says that it
    /// had more.
    pub fn failed(
        &mut self,
        key: u32,
        several: bool,
        outcome: Outcome<'_>,
        queues: &mut Queues,
        context: &Context,
    ) {
        let streak = self.streak.get_or_insert_with(|| Streak {
            since: context.now,
            failures: 0,
            first_key: key,
            several_keys: false,
            cause: String::new(),
        });
        streak.failures += 1;
        streak.several_keys |= several || key != streak.first_key;
        if let Outcome::Failed(cause) = outcome {
            streak.cause = show_cause(cause);
        }
        if streak.several_keys && streak.failures >= FAILURES.max(2 * context.options.workers) {
            self.began_after.get_or_insert(streak.failures);
            queues.ready.only_urgent = true;
        }
    }

    /// Ends the streak of failures. Returns whether an outage had been reported.
    #[inline]
    pub fn end(&mut self, why: &str, queues: &mut Queues, context: &mut Context) -> bool {
        let Some(Streak { since, .. }) = self.streak.take() else {
            return false;
        };
        queues.ready.only_urgent = false;
        (self.began_after, self.untried_at, self.failed_at) = (None, 0, 0);
        if self.told {
            let text = format!("the outage is over after {} ms: {why}", context.now - since);
            context.tell(Notice::new(NoticeKind::OutageOver, 0, text));
        }
        std::mem::take(&mut self.told)
    }

    pub fn tick(
        &mut self,
        proven: u64,
        running: usize,
        queues: &mut Queues,
        context: &mut Context,
    ) {
        let Some(streak) = &self.streak else {
            return;
        };
        self.proven_before = proven;
        let lasts = context.now - streak.since >= LASTS_MS;
        if lasts && streak.several_keys && running == 0 && queues.ready.waiting() == 0 {
            self.began_after.get_or_insert(streak.failures);
            queues.ready.only_urgent = true;
        }
        let Some(before) = self.began_after else {
            return;
        };
        if lasts && streak.failures >= before + FAILED_PROBES && !self.told {
            self.told = true;
            let text = format!(
                "every key fails, so the handler only gets a few records a second until one succeeds. \
                 The last failure: {}",
                streak.cause
            );
            context.tell(Notice::new(NoticeKind::Outage, 0, text));
        }
        if !queues.ready.any(context.now) {
            self.probe_untried(queues, context);
            // Calls that are slow to fail must leave workers for new records.
            if running <= context.options.workers / 2 {
                self.probe_failed(proven, queues, context);
            }
        }
    }

    /// A healthy key is most likely among the newest, if the failing ones came in a burst.
    fn probe_untried(&mut self, queues: &mut Queues, context: &mut Context) {
        if context.now >= self.untried_at && queues.ready.waiting() > 0 {
            self.untried_at = context.now + context.jitter(UNTRIED_MS);
            self.untried_rounds += 1;
            let at_random = self
                .untried_rounds
                .is_multiple_of(3)
                .then(|| context.random());
            queues.ready.urge_untried(at_random);
        }
    }

    /// Retries the key whose last failure is oldest. Records that failed while others succeeded get one turn in
    /// three.
    fn probe_failed(&mut self, proven: u64, queues: &mut Queues, context: &mut Context) {
        if context.now < self.failed_at {
            return;
        }
        self.failed_at =
            context.now + context.jitter(FAILED_MS.max(context.options.retry_backoff_ms));
        fn trouble(key: &Key) -> Option<&Trouble> {
            key.trouble.as_deref()
        }
        if !(queues.keys()).any(|(_, key)| trouble(key).is_some_and(|it| it.is_doubtful(proven))) {
            self.end("none of its records is left", queues, context);
            return;
        }
        let retries = queues.ready.retries().filter_map(|retry| {
            let trouble = trouble(queues.key(retry.key))?;
            let (doubtful, due) = (trouble.is_doubtful(proven), retry.due <= context.now);
            (due || (doubtful && !trouble.asked)).then_some((
                doubtful,
                trouble.failed_at,
                retry.key,
            ))
        });
        self.failed_rounds += 1;
        let doubtful_first = !self.failed_rounds.is_multiple_of(3);
        let chosen =
            retries.min_by_key(|&(doubtful, failed_at, _)| (doubtful != doubtful_first, failed_at));
        if let Some((.., slot)) = chosen {
            queues.retry_next(slot);
        }
    }
}
