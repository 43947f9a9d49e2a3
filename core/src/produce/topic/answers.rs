//! What a client's answer does to a topic.

use super::{Doubt, FIRST_PAUSE_MS, Failure, LONG_AGO, Policy, Topic};
use crate::PartitionCount;
use crate::produce::count::{Seen, Verdict};
use crate::produce::protocol::{Answer, Step, code};

/// What a broker gives for a topic's id if it has none.
const NO_ID: &str = "AAAAAAAAAAAAAAAAAAAAAA";

impl Topic {
    /// Takes a client's answer about the topic, and returns the steps that announce a resize or a
    /// failure.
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
        (self.failure, self.checked_at, self.prompted_at) = (None, now, LONG_AGO);
        match self.count.weigh(&seen, now, policy.limits.propagation_ms) {
            Verdict::Changed if lookup => self.incoming = Some(seen),
            Verdict::Changed => return self.adopt(name, seen),
            Verdict::Stands => self.doubt = None,
            Verdict::Unclear if lookup => {}
            // The producer itself gave the lower count, and may be using it already.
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
        // A broker's own error says more than a later timeout, so keep it.
        let says_less = |known: &Failure| known.code == code || (known.code > 0 && code < 0);
        if !self.failure.as_ref().is_some_and(says_less) {
            let since = now;
            self.failure = Some(Failure { code, text, since });
        }
        // Waiting records report their own failure, and cause far more requests than refreshes do,
        // so do not announce each.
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
}
