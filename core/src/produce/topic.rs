//! One topic: when to ask for its count, and the records and callers that wait for it.

use std::collections::VecDeque;

use super::count::{Count, Seen, Verdict};
use super::protocol::{Answer, Lease, Step, code};
use super::settings::Limits;
use crate::hash::Digest;
use crate::{PartitionCount, Reduction};

const LONG_AGO: i64 = i64::MIN / 2;
/// The pause between questions while something waits. It doubles from the first to the longest.
const FIRST_PAUSE_MS: i64 = 100;
const LONGEST_PAUSE_MS: i64 = 1000;
/// The producer creates a topic that it asks about, as a send does. So it asks only this soon after one.
const AFTER_SEND_MS: i64 = 1000;
/// Records that wait for the refresh of an old count have that count to fall back on.
const STALE_TIMEOUT_MS: i64 = 1000;
/// A caller who asks for a count hears this soon that the topic is unknown.
const REQUEST_GRACE_MS: i64 = 2000;
/// What a broker gives for a topic's id if it has none.
const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub limits: Limits,
    pub refresh_ms: i64,
    pub timeout_ms: i64,
    pub has_lookup: bool,
}

/// What is left of a record's placement until the count is known.
#[derive(Clone, Copy, Debug)]
pub(super) enum Choice {
    /// A partition, or -1 for the client to choose.
    Settled(i32),
    Hashed(Reduction, Digest),
    /// The scheme ignores this key, but the client would hash it.
    Dealt,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Held {
    pub ticket: u64,
    pub choice: Choice,
    pub bytes: u64,
    pub since: i64,
}

/// Why the count that is in use may not place records for now.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Doubt {
    /// Nothing has confirmed it for two intervals. It stands again after one attempt.
    Stale,
    /// The topic is gone, or the producer has heard of fewer partitions.
    Contradicted,
}

#[derive(Debug)]
struct Failure {
    code: i32,
    text: String,
    since: i64,
}

pub(super) struct Question {
    pub is_urgent: bool,
    pub at: i64,
    pub lookup: bool,
}

#[derive(Debug)]
pub(super) struct Topic {
    count: Count,
    is_pinned: bool,
    doubt: Option<Doubt>,
    /// A change that the lookup client saw. It counts once the producer has asked, and so knows it too.
    incoming: Option<Seen>,
    failure: Option<Failure>,
    pub held: VecDeque<Held>,
    /// Callers' tickets, and when each asked.
    pub requests: VecDeque<(u64, i64)>,
    dealt: u64,
    looked_up_at: i64,
    /// The last answer with a count, or the producer's last attempt.
    checked_at: i64,
    /// The last send that found a refresh due.
    prompted_at: i64,
    asked_lookup_last: bool,
    paused_until: i64,
    pause_ms: i64,
}

impl Topic {
    pub fn new(pinned: Option<PartitionCount>) -> Self {
        let mut count = Count::default();
        if let Some(pinned) = pinned {
            let id = None;
            count.adopt(Seen { count: pinned, id });
        }
        Self {
            count,
            is_pinned: pinned.is_some(),
            doubt: None,
            incoming: None,
            failure: None,
            held: VecDeque::new(),
            requests: VecDeque::new(),
            dealt: 0,
            looked_up_at: LONG_AGO,
            checked_at: LONG_AGO,
            prompted_at: LONG_AGO,
            asked_lookup_last: false,
            paused_until: LONG_AGO,
            pause_ms: FIRST_PAUSE_MS,
        }
    }

    pub fn count(&self) -> Option<PartitionCount> {
        self.count.get()
    }

    pub fn is_pinned(&self) -> bool {
        self.is_pinned
    }

    pub fn is_waited_for(&self) -> bool {
        !self.held.is_empty() || !self.requests.is_empty()
    }

    /// `None` while there is no count to trust.
    #[inline]
    pub fn place(&mut self, choice: Choice) -> Option<i32> {
        let count = self.count.get().filter(|_| self.doubt.is_none());
        match choice {
            Choice::Settled(partition) => Some(partition),
            Choice::Hashed(reduction, digest) => Some(reduction.apply(digest, count?)),
            Choice::Dealt => {
                self.dealt += 1;
                Some((self.dealt % count?.get() as u64) as i32)
            }
        }
    }

    /// Notes a keyed send, and says whether it has made a question due.
    #[inline]
    pub fn note_send(&mut self, policy: &Policy, now: i64) -> bool {
        let age = now - self.checked_at;
        let is_stale = age >= 2 * policy.refresh_ms;
        if self.is_pinned || age < policy.refresh_ms || (policy.has_lookup && !is_stale) {
            return false;
        }
        if is_stale {
            self.doubt.get_or_insert(Doubt::Stale);
        }
        let is_news = now - self.prompted_at >= AFTER_SEND_MS;
        if is_news {
            self.prompted_at = now;
        }
        is_news
    }

    /// The count, and for how long sends need not be noted.
    pub fn lease(&self, policy: &Policy, now: i64) -> Option<Lease> {
        let intervals = if policy.has_lookup { 2 } else { 1 };
        let ms = match self.is_pinned {
            true => policy.refresh_ms,
            false => self.checked_at + intervals * policy.refresh_ms - now,
        };
        let is_settled = self.doubt.is_none() && self.held.is_empty() && ms > 0;
        let (count, ms) = (
            self.count().filter(|_| is_settled)?,
            ms.min(i32::MAX.into()) as u32,
        );
        Some(Lease { count, ms })
    }

    pub fn contradict(&mut self) {
        self.doubt = Some(Doubt::Contradicted);
    }

    /// Nothing more happens to what waits here for a moment.
    pub fn pause(&mut self, now: i64) {
        self.paused_until = now + self.pause_ms;
        self.pause_ms = LONGEST_PAUSE_MS.min(2 * self.pause_ms);
    }

    /// The first held record and its partition, if it can go now.
    pub fn releasable(&mut self, now: i64) -> Option<(u64, i32)> {
        let first = *self.held.front().filter(|_| now >= self.paused_until)?;
        Some((first.ticket, self.place(first.choice)?))
    }

    pub fn question(&self, policy: &Policy, now: i64) -> Option<Question> {
        let ask = |is_urgent, at, lookup| {
            Some(Question {
                is_urgent,
                at,
                lookup,
            })
        };
        let is_in_doubt = self.count.is_in_doubt();
        let is_unknown = self.count().is_none();
        if self.is_pinned {
            None
        } else if self.incoming.is_some() {
            ask(true, LONG_AGO, false)
        } else if self.is_waited_for() && (is_unknown || self.doubt.is_some()) {
            // Only the lookup client can show an id, and only the producer's answer teaches the producer.
            let lookup = policy.has_lookup && is_in_doubt && !self.asked_lookup_last;
            ask(true, self.paused_until, lookup)
        } else if now - self.prompted_at < AFTER_SEND_MS {
            ask(false, self.prompted_at, false)
        } else if !policy.has_lookup || (is_unknown && self.is_refused_or_missing()) {
            None
        } else if is_in_doubt {
            let interval = policy.refresh_ms.min(LONGEST_PAUSE_MS);
            ask(false, self.looked_up_at + interval, true)
        } else {
            ask(false, self.looked_up_at + policy.refresh_ms, true)
        }
    }

    pub fn timeout_ms(&self, policy: &Policy, now: i64) -> i64 {
        let has_fallback = self.doubt == Some(Doubt::Stale) && self.count().is_some();
        let limit = match has_fallback && !self.held.is_empty() {
            true => policy.timeout_ms.min(STALE_TIMEOUT_MS),
            false => policy.timeout_ms,
        };
        let deadlines = [self.record_deadline(policy), self.request_deadline(policy)];
        let left = deadlines.into_iter().flatten().map(|at| at - now);
        left.fold(limit, i64::min).max(1)
    }

    /// When something that waits here must next be seen to.
    pub fn next_deadline(&self, policy: &Policy, now: i64) -> Option<i64> {
        let resume = (self.paused_until > now).then_some(self.paused_until);
        let deadlines = [
            resume,
            self.record_deadline(policy),
            self.request_deadline(policy),
        ];
        deadlines.into_iter().flatten().min()
    }

    /// Gives what must be announced.
    pub fn hear(
        &mut self,
        name: &str,
        lookup: bool,
        answer: Answer,
        policy: &Policy,
        now: i64,
    ) -> impl Iterator<Item = Step> + use<> {
        self.asked_lookup_last = lookup;
        if lookup || self.looked_up_at == LONG_AGO {
            self.looked_up_at = now;
        }
        if !lookup {
            (self.checked_at, self.prompted_at) = (now, LONG_AGO);
            self.doubt.take_if(|it| *it == Doubt::Stale);
        }
        let confirmed = self.incoming.take().and_then(|it| self.adopt(name, it));
        let news = match PartitionCount::new(answer.partitions) {
            Ok(count) if answer.code == code::NONE => {
                let id = answer.id.filter(|it| !it.starts_with(NO_ID));
                self.hear_count(name, lookup, Seen { count, id }, policy, now)
            }
            _ => self.hear_failure(name, answer, now),
        };
        match self.count().is_some() && self.doubt.is_none() {
            true => self.pause_ms = FIRST_PAUSE_MS,
            false => self.pause(now),
        }
        confirmed.into_iter().chain(news)
    }

    fn hear_count(
        &mut self,
        name: &str,
        lookup: bool,
        seen: Seen,
        policy: &Policy,
        now: i64,
    ) -> Option<Step> {
        (self.failure, self.checked_at) = (None, now);
        match self.count.weigh(&seen, now, policy.limits.propagation_ms) {
            Verdict::Changed if lookup => self.incoming = Some(seen),
            Verdict::Changed => return self.adopt(name, seen),
            Verdict::Stands => self.doubt = None,
            Verdict::Unclear if lookup => {}
            // The producer may have followed its own answer already.
            Verdict::Unclear => self.contradict(),
        }
        None
    }

    fn hear_failure(&mut self, name: &str, answer: Answer, now: i64) -> Option<Step> {
        let (code, text) = match answer.code {
            code::NONE | code::UNKNOWN_TOPIC_OR_PARTITION => {
                self.count.note_missing();
                self.contradict();
                let text = "the topic does not exist, or this client may not see it";
                (code::UNKNOWN_TOPIC_OR_PARTITION, text.to_owned())
            }
            code => (code, answer.text),
        };
        let notice = self.count().map(|count| Step::RefreshFailed {
            topic: name.to_owned(),
            code,
            text: format!("keeping {count} partitions for the topic {name:?}: {text}"),
        });
        // Running out of time says less than a broker's own answer.
        let says_less = |known: &Failure| known.code == code || (known.code > 0 && code < 0);
        if !self.failure.as_ref().is_some_and(says_less) {
            let since = now;
            self.failure = Some(Failure { code, text, since });
        }
        // What waits is told by itself, and is asked for far more often than a refresh is.
        notice.filter(|_| self.doubt.is_none() || !self.is_waited_for())
    }

    fn adopt(&mut self, name: &str, seen: Seen) -> Option<Step> {
        self.doubt = None;
        let after = seen.count;
        let before = self.count.adopt(seen)?;
        let text =
            format!("the topic {name:?} went from {before} to {after} partitions, so keys move");
        Some(Step::Resized {
            topic: name.to_owned(),
            before,
            after,
            text,
        })
    }

    /// Takes the held records whose time is up.
    pub fn expire(&mut self, name: &str, policy: &Policy, now: i64) -> Option<(Vec<Held>, Step)> {
        let mut expired = Vec::new();
        while self.record_deadline(policy).is_some_and(|at| at <= now) {
            expired.extend(self.held.pop_front());
        }
        let tickets = Vec::from_iter(expired.iter().map(|it| it.ticket));
        let (code, text) = (!tickets.is_empty()).then(|| self.no_count(name))?;
        let code = match self.is_refused_or_missing() {
            true => code,
            false => code::MESSAGE_TIMED_OUT,
        };
        Some((
            expired,
            Step::Fail {
                tickets,
                code,
                text,
            },
        ))
    }

    /// Answers the first caller, if there is a count or their time is up.
    pub fn answer_request(&mut self, name: &str, policy: &Policy, now: i64) -> Option<Step> {
        let is_late = self.request_deadline(policy)? <= now;
        if self.count().is_none() && !is_late {
            return None;
        }
        let (ticket, _) = self.requests.pop_front()?;
        Some(match self.count() {
            Some(count) => Step::Count { ticket, count },
            None => {
                let (code, text) = self.no_count(name);
                Step::NoCount { ticket, code, text }
            }
        })
    }

    fn record_deadline(&self, policy: &Policy) -> Option<i64> {
        let limits = policy.limits;
        self.deadline(
            self.held.front()?.since,
            limits.delivery_ms,
            limits.propagation_ms,
        )
    }

    fn request_deadline(&self, policy: &Policy) -> Option<i64> {
        self.deadline(
            self.requests.front()?.1,
            Some(policy.timeout_ms),
            REQUEST_GRACE_MS,
        )
    }

    /// A refusal counts only if it was given again after `since`, and a missing topic gets `grace_ms`.
    fn deadline(&self, since: i64, patience_ms: Option<i64>, grace_ms: i64) -> Option<i64> {
        let failure = self.failure.as_ref().filter(|_| self.checked_at >= since);
        let refused_at = failure.and_then(|failure| match failure.code {
            code::UNKNOWN_TOPIC_OR_PARTITION => Some(failure.since.max(since) + grace_ms),
            _ => self.is_refused_or_missing().then_some(since),
        });
        let timed_out_at = patience_ms.map(|ms| since + ms);
        refused_at.into_iter().chain(timed_out_at).min()
    }

    fn is_refused_or_missing(&self) -> bool {
        use code::{INVALID_TOPIC, TOPIC_AUTHORIZATION_FAILED, UNKNOWN_TOPIC_OR_PARTITION};
        let code = self.failure.as_ref().map(|it| it.code);
        matches!(
            code,
            Some(UNKNOWN_TOPIC_OR_PARTITION | INVALID_TOPIC | TOPIC_AUTHORIZATION_FAILED)
        )
    }

    fn no_count(&self, name: &str) -> (i32, String) {
        let (code, cause) = match &self.failure {
            Some(failure) => (failure.code, &*failure.text),
            None => (code::TIMED_OUT, "no broker confirmed one in time"),
        };
        let text = format!("no partition count for the topic {name:?}: {cause}");
        (code, text)
    }
}
