//! The topics' producers place the same key differently.

use super::Pair;
use crate::audit::Finding;
use crate::audit::examine::Topic;
use crate::audit::findings::about;
use crate::words::number;

pub fn find(pair: &Pair) -> Option<Finding> {
    let [left, right] = &pair.topics;
    let [first, second] = pair.indexes();
    // A key that one topic splits is that topic's own fault.
    let mut apart = pair.apart();
    apart.retain(|it| !first.is_split(it[0]) && !second.is_split(it[1]));
    let are_named_differently = (left.writers.first().zip(right.writers.first()))
        .is_some_and(|(a, b)| !a.schemes.iter().any(|scheme| b.schemes.contains(scheme)));
    let has_other_writers = pair.topics.iter().any(|it| it.writers.len() > 1);
    let is_shown_by_keys =
        left.partitions == right.partitions && !apart.is_empty() && !has_other_writers;
    if !are_named_differently && !is_shown_by_keys {
        return None;
    }

    let name = |topic: &Topic| match topic.writers.first() {
        Some(it) if it.partitions < topic.partitions => {
            format!("{} at {} partitions", it.schemes[0], it.partitions)
        }
        Some(it) => it.schemes[0].to_string(),
        None => "a scheme that its keys do not show".to_owned(),
    };
    let keys_apart = pair.weigh(&apart);
    let summary = format!(
        "The first topic is placed by {} and the second by {}. Of {} in both, {} lie in different partitions.",
        name(left),
        name(right),
        about(first, pair.weigh(&pair.common), "key"),
        number(keys_apart),
    );
    let fix = "Repartition one side in the join, or put both topics' producers on one scheme. Kafka \
         Streams and ksqlDB repartition by murmur2, and `kpart clients` has each client's setting for it.";
    let schemes = pair
        .topics
        .each_ref()
        .map(|it| it.writers.first().map(|it| it.schemes[0].name()));
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure("schemes", schemes.to_vec())
        .figure("keys_apart", keys_apart);
    Some(finding.examples(pair.examples(apart)))
}
