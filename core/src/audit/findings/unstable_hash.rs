//! Keys stay in place for a while, and then all move at once.

use std::collections::BTreeMap;

use super::support::{collision_rate, step_rate};
use super::{Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::{REQUIRED, surprise};
use crate::words::{brief_time, counted, exact_time, some_of};

/// A moment at which fewer keys move is no restart.
const MIN_MOVES: usize = 8;

/// Two consecutive records of one key.
struct Step {
    from: i64,
    to: i64,
    moves: bool,
}

pub fn find(topic: &Topic) -> Option<Finding> {
    topic.strays()?;
    let sightings = topic.stray_sightings();
    let mut latest = BTreeMap::new();
    let mut steps = Vec::new();
    for sighting in &sightings {
        let Some(to) = sighting.time else { continue };
        if let Some((from, partition)) = latest.insert(&sighting.key, (to, sighting.partition)) {
            steps.push(Step {
                from,
                to,
                moves: partition != sighting.partition,
            });
        }
    }
    // Find the fewest restart times such that every move of a key spans one. The steps are sorted
    // by their ends.
    let mut restarts: Vec<i64> = Vec::new();
    for step in steps.iter().filter(|it| it.moves) {
        if restarts.last().is_none_or(|&last| last <= step.from) {
            restarts.push(step.to);
        }
    }
    let spans_restart = |step: &&Step| {
        let next = restarts.partition_point(|&it| it <= step.from);
        restarts.get(next).is_some_and(|&it| it <= step.to)
    };
    let (moves, across) = (
        steps.iter().filter(|it| it.moves).count(),
        steps.iter().filter(spans_restart).count(),
    );
    let within = steps.len().saturating_sub(across);
    let chance = collision_rate(sightings.iter().map(|it| it.partition));
    let is_sticky = step_rate(&sightings, 0, topic.partitions.get()) > (1.0 + chance) / 2.0;
    let is_periodic = moves >= MIN_MOVES * restarts.len().max(1)
        && moves as f64 >= 0.7 * (1.0 - chance) * across as f64
        && within * 5 >= steps.len()
        && surprise(steps.len() - moves, steps.len(), chance) >= REQUIRED;
    if !is_periodic || is_sticky {
        return None;
    }

    let (index, split) = (topic.keys(), topic.split_keys());
    let split_keys = index.weigh(split.iter().copied());
    let summary = format!(
        "Each key stays in one partition within each of {}, and all of them move between periods, \
         at about {}. That splits {}. The hash changes when the producer restarts, as Python's \
         hash() and .NET's GetHashCode() do. A custom hash across a resize looks the same.",
        counted(restarts.len() as u64 + 1, "period"),
        some_of(restarts.iter().map(|&it| brief_time(it)), 3),
        about(index, split_keys, "key"),
    );
    let fix = "Place keys by a hash that is the same in every process, such as murmur2.";
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure(
            "changes",
            Vec::from_iter(restarts.into_iter().take(100).map(exact_time)),
        )
        .figure("split_keys", split_keys);
    Some(
        finding
            .keys(index, &split)
            .sent_by(topic.sender_of_strays()),
    )
}
