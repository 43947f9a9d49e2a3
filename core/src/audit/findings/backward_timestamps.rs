//! Within its partition, a key has a record that is stamped earlier than one before it.

use super::support::when;
use super::{Finding, about};
use crate::audit::collect::inversions;
use crate::audit::examine::Topic;
use crate::audit::span::Span;

pub fn find(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let runs_backward = |&key: &usize| index.counted(key).any(|it| it.runs_backward);
    let keys = Vec::from_iter(index.keys().filter(runs_backward));
    let count = Some(index.weigh(keys.iter().copied())).filter(|&it| it > 0)?;

    let inverted = inversions(&topic.placed.sightings).into_iter().flatten();
    let times: Span = inverted.map(|it| Span::of(it.time)).collect();
    let summary = format!(
        "The timestamps of {} run backwards within a partition{}. Retried batches land after later \
         ones when a producer is not idempotent. A backfill, or producers whose clocks differ, look the same.",
        about(index, count, "key"),
        when(times),
    );
    let fix = "Set enable.idempotence=true on the producer, which librdkafka's clients leave off by \
        default. Do not send a failed record again from your own code while later ones are in flight.";
    Some(
        Finding::hint(summary, fix)
            .figure("keys", count)
            .during(times)
            .keys(index, &keys),
    )
}
