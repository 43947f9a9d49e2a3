//! Which answers change a topic's partition count.
//!
//! Kafka never takes partitions from a topic. A lower count therefore comes from a broker that
//! lags, or from a new topic of the same name, and only the second may be followed.

use crate::PartitionCount;

/// Where the client shows no topic id, this many lower answers in a row are needed.
const LOWER_ANSWERS: u32 = 3;

/// A broker's answer.
#[derive(Clone, Debug)]
pub(super) struct Seen {
    pub count: PartitionCount,
    pub id: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Verdict {
    /// The count in use is right.
    Stands,
    /// It may be a lagging broker, or a new topic.
    Unclear,
    Changed,
}

#[derive(Debug, Default)]
pub(super) struct Count {
    in_use: Option<PartitionCount>,
    id: Option<String>,
    /// The id of the topic that this one replaced, which a lagging broker still gives.
    former_id: Option<String>,
    was_missing: bool,
    /// When the present run of lower answers began, and its length.
    lower: Option<(i64, u32)>,
}

impl Count {
    #[inline]
    pub fn get(&self) -> Option<PartitionCount> {
        self.in_use
    }

    /// Whether the last answer was lower, and could be a new topic's.
    pub fn is_in_doubt(&self) -> bool {
        self.lower.is_some()
    }

    pub fn note_missing(&mut self) {
        self.was_missing = true;
    }

    pub fn weigh(&mut self, seen: &Seen, now: i64, propagation_ms: i64) -> Verdict {
        let (lower, was_missing) = (self.lower.take(), std::mem::take(&mut self.was_missing));
        let Some(in_use) = self.in_use else {
            return Verdict::Changed;
        };
        let is_same_topic = self.id.as_ref().zip(seen.id.as_ref()).map(|(a, b)| a == b);
        if seen.id.is_some() && seen.id == self.former_id {
            Verdict::Stands
        } else if seen.count == in_use {
            self.note_id(seen.id.clone());
            Verdict::Stands
        } else if seen.count > in_use || is_same_topic == Some(false) {
            Verdict::Changed
        } else if is_same_topic == Some(true) {
            Verdict::Stands
        } else {
            let (since, answers) = lower.map_or((now, 1), |(since, answers)| (since, answers + 1));
            if was_missing || (answers >= LOWER_ANSWERS && now - since >= propagation_ms) {
                return Verdict::Changed;
            }
            self.lower = Some((since, answers));
            Verdict::Unclear
        }
    }

    /// Gives the count that was in use.
    pub fn adopt(&mut self, seen: Seen) -> Option<PartitionCount> {
        // A count without an id may be a new topic's, so forget the old id.
        match seen.id {
            None => self.id = None,
            id => self.note_id(id),
        }
        self.in_use.replace(seen.count)
    }

    fn note_id(&mut self, id: Option<String>) {
        if id.is_some() && id != self.id {
            self.former_id = std::mem::replace(&mut self.id, id);
        }
    }
}
