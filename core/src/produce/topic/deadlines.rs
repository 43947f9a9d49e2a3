//! How long records and callers wait for a topic's count.

use super::{Doubt, Held, Policy, Topic};
use crate::produce::protocol::{Step, code};

/// Records that wait for the refresh of an old count have that count to fall back on.
const STALE_TIMEOUT_MS: i64 = 1000;
/// A caller who asks for a count hears this soon that the topic is unknown.
const REQUEST_GRACE_MS: i64 = 2000;

impl Topic {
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

    /// When to give up on something that has waited from `since`. A broker's refusal counts only if it
    /// was repeated after `since`, and a missing topic gets `grace_ms`.
    fn deadline(&self, since: i64, patience_ms: Option<i64>, grace_ms: i64) -> Option<i64> {
        let failure = self.failure.as_ref().filter(|_| self.checked_at >= since);
        let refused_at = failure.and_then(|failure| match failure.code {
            code::UNKNOWN_TOPIC_OR_PARTITION => Some(failure.since.max(since) + grace_ms),
            _ => self.is_refused_or_missing().then_some(since),
        });
        let timed_out_at = patience_ms.map(|ms| since + ms);
        refused_at.into_iter().chain(timed_out_at).min()
    }

    pub(super) fn is_refused_or_missing(&self) -> bool {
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
