//! The copy that mends what producers have already written.

use serde::Serialize;

use super::Finding;
use crate::audit::examine::Topic;
use crate::{PartitionCount, Scheme};

/// Tombstones sent to the partitions with misplaced records would delete live keys, so no finding
/// advises them.
const REBUILD: &str = "Records that are already written stay where they are, and clearing them in \
    place can delete live keys for a compacted topic's readers.";
const BY_COPY: &str = "To repair them, copy the topic by the scheme that every producer is to use. \
    With --dry-run, the command only says what it would do.";
const BY_HAND: &str = "If the topic is compacted, write it again into a new topic.";

/// How `kpart copy` would write a topic again.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Repair {
    /// The scheme that the producers are to use.
    pub scheme: Scheme,
    /// The new topic's partition count.
    pub partitions: PartitionCount,
    /// Which of two topics to copy, counted from 0, where the finding is about both.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub topic: Option<usize>,
    /// For a shell. Only the caller knows the brokers and the topic's name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub command: Option<String>,
}

/// What can be done about the records that a cause has left behind.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(in crate::audit) enum Leftovers {
    None,
    /// They have the right keys, in the wrong partitions.
    Misplaced,
    /// Their keys are wrong, and a copy keeps keys as they are.
    Miskeyed,
}

impl Repair {
    pub(in crate::audit) fn new(
        scheme: Scheme,
        partitions: PartitionCount,
        topic: Option<usize>,
    ) -> Self {
        Self {
            scheme,
            partitions,
            topic,
            command: None,
        }
    }
}

/// All of a topic's findings advise one scheme, which is the one that its producers are to use.
pub(super) fn advise(findings: &mut [Finding], topic: &Topic) {
    let mixed = findings.iter().find(|it| it.code == "mixed_writers");
    let agreed = mixed.and_then(|it| Some(it.ways.first()?.scheme));
    let present = topic.current_writers().first().map(|it| it.schemes[0]);
    let expected = topic.options.expect.and_then(|rule| rule.scheme());
    let scheme = expected.or(agreed).or(present).unwrap_or(Scheme::Murmur2);
    // A copy hashes the whole key, so it would undo a routing by part.
    let is_routed =
        topic.options.routing.is_some() || findings.iter().any(|it| it.routing.is_some());
    for finding in findings {
        let repair = Repair::new(scheme, topic.partitions, None);
        finding.add_repair(Some(repair).filter(|_| !is_routed));
    }
}

impl Finding {
    pub(in crate::audit) fn misplacing(self) -> Self {
        let leftovers = Leftovers::Misplaced;
        Self { leftovers, ..self }
    }

    pub(super) fn miskeying(self) -> Self {
        let leftovers = Leftovers::Miskeyed;
        Self { leftovers, ..self }
    }

    pub(in crate::audit) fn add_repair(&mut self, repair: Option<Repair>) {
        if self.leftovers != Leftovers::None {
            self.copy = repair.filter(|_| self.leftovers == Leftovers::Misplaced);
            let how = if self.copy.is_some() {
                BY_COPY
            } else {
                BY_HAND
            };
            self.fix = format!("{} {REBUILD} {how}", self.fix);
        }
    }
}
