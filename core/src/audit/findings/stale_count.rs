//! A writer that has not ended uses fewer partitions than the topic has.

use super::{Example, Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::Candidate;

pub fn find(topic: &Topic) -> Option<Finding> {
    let current = topic.current_writers();
    let stale = current.iter().find(|it| it.partitions < topic.partitions)?;
    let (used, all) = (stale.partitions, topic.partitions);
    let (index, split) = (topic.keys(), topic.split_keys());
    let split_keys = index.weigh(split.iter().copied());
    let mut summary = format!(
        "A {} writer uses {used} of the topic's {all} partitions. Either it has not noticed that \
         the topic grew, or it is a mirror of a topic with {used} partitions. ",
        stale.schemes[0],
    );
    let is_alone = current.len() == 1;
    summary += &match is_alone {
        true => format!("Any producer that uses all {all} will split the keys."),
        false => format!(
            "Beside the other writers, that splits {}.",
            about(index, split_keys, "key")
        ),
    };
    let fix = "Restart the producer, or make it refresh its metadata. Its keys then move, so let the \
         consumers drain the topic first. For a mirror, give both topics the same count.";
    let bit = topic
        .writers
        .iter()
        .position(|it| std::ptr::eq(it, *stale))?;
    let finding = Finding::hint(summary, fix)
        .misplacing()
        .fault_if(!is_alone)
        .figure("partitions_used", used.get())
        .figure("split_keys", split_keys);
    let sender = topic.sender(|it| topic.explainers_of(it) == Some(1 << bit));
    let fresh = Candidate {
        scheme: stale.schemes[0],
        count: all,
    };
    let hashed = &topic.placed.index;
    let will_move = topic
        .placed
        .placements()
        .filter(|it| is_alone && fresh.partition(hashed.key(it.0)) != it.1.partition);
    let finding = finding
        .keys(index, &split)
        .examples(will_move.map(|it| Example::of(hashed, it.0)));
    Some(finding.sent_by(sender))
}
