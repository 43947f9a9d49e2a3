//! The topics have different numbers of partitions.

use super::Pair;
use crate::audit::Finding;

pub fn find(pair: &Pair) -> Option<Finding> {
    let [left, right] = pair.topics.each_ref().map(|topic| topic.partitions);
    // Without a writer, an inferred count is only the highest partition that has a record.
    let is_known = pair
        .topics
        .iter()
        .all(|it| it.options.partitions.is_some() || !it.writers.is_empty());
    let summary = format!(
        "The first topic has {left} partitions and the second has {right}. A join reads the same \
         partition of both, so it needs equal counts."
    );
    let fix = "Repartition one side in the join, or give both topics one count. Do not just \
        add partitions to a topic that has records, because that moves its keys.";
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure("partitions", vec![left.get(), right.get()]);
    (left != right && is_known).then(|| finding.examples(pair.examples(pair.apart())))
}
