//! One topic: when to ask for its count, and the records and callers that wait for it.

mod answers;
mod deadlines;

use std::collections::VecDeque;

use super::count::{Count, Seen};
use super::protocol::Lease;
use super::settings::Limits;
use crate::hash::Digest;
use crate::{PartitionCount, Reduction};

const LONG_AGO: i64 = i64::MIN / 2;
/// The pause between metadata requests while a record or a caller waits. It doubles from the first to the
/// longest.
const FIRST_PAUSE_MS: i64 = 100;
const LONGEST_PAUSE_MS: i64 = 1000;
/// The producer creates a topic that it asks about, as a send does. So it asks only this soon after one.
const AFTER_SEND_MS: i64 = 1000;

#[derive(Clone, Copy, Debug)]
pub(super) struct Policy {
    pub limits: Limits,
    pub refresh_ms: i64,
    pub timeout_ms: i64,
    pub has_lookup: bool,
    pub flushes_before_asking: bool,
}

/// What is left of a record's placement until the count is known.
#[derive(Clone, Copy, Debug)]
pub(super) enum Choice {
    /// A partition, or -1 for the client to choose.
    Settled(i32),
    Hashed(Reduction, Digest),
    /// The scheme ignores this key, but the client would hash it, so the router assigns it round-robin.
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
    /// Nothing has confirmed the count for too long. It is used again after one attempt to refresh it.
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

    /// Notes a keyed send, and says whether it has made a metadata request due.
    #[inline]
    pub fn note_send(&mut self, policy: &Policy, now: i64) -> bool {
        let age = now - self.checked_at;
        let is_stale = age >= 2 * policy.refresh_ms;
        if self.is_pinned || age < policy.refresh_ms || (policy.has_lookup && !is_stale) {
            return false;
        }
        if is_stale || policy.flushes_before_asking {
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

    /// Backs off before the next request or send for this topic.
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
            // Only the lookup client can show an id, and only the producer's own request updates its
            // metadata.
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
}
