//! While a partition got no records, those that belong in it went elsewhere.

use std::collections::{BTreeMap, BTreeSet};

use super::support::when;
use super::{Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::REQUIRED;
use crate::audit::span::Span;
use crate::words::partitions;

/// The share of the unexplained records that outages must account for.
const COVERAGE: f64 = 0.8;
/// A key's records may come in a burst, so no more of them count as evidence.
const RECORDS_PER_KEY: u64 = 3;
const MAX_OUTAGES: usize = 1000;

/// Records that belong in one partition, and went elsewhere between two of its own records.
#[derive(Default)]
struct Outage {
    strays: usize,
    evidence: u64,
    times: Span,
    went_to: BTreeSet<i32>,
}

pub fn find(topic: &Topic) -> Option<Finding> {
    let writer = topic.placed.found.first()?.candidate;
    let strays = topic.strays_beside(1)?;
    let index = &topic.placed.index;
    let mut arrivals = BTreeMap::<i32, Vec<i64>>::new();
    for sighting in &topic.placed.sightings {
        arrivals
            .entry(sighting.partition)
            .or_default()
            .extend(sighting.time);
    }
    let mut outages = BTreeMap::<(i32, usize), Outage>::new();
    for &(key, placement) in &strays.placements {
        let (home, Some(time)) = (writer.partition(index.key(key)), placement.times.first()) else {
            continue;
        };
        let arrivals = arrivals.get(&home).map_or(&[][..], |it| it);
        let gap = arrivals.partition_point(|&it| it < time);
        // Unless the partition has records before and after, a resize looks the same. So does a
        // producer that is fixed on the other of two partitions.
        let is_enclosed = gap > 0 && gap < arrivals.len();
        if is_enclosed || (topic.writers.len() == 1 && writer.count.get() > 2) {
            let outage = outages.entry((home, gap)).or_default();
            outage.strays += 1;
            outage.evidence += placement.records.min(RECORDS_PER_KEY);
            outage.times.cover(Span::of(Some(time)));
            outage.went_to.insert(placement.partition);
        }
    }

    // A second writer's records fall in a row now and then, at the rate of its share.
    let records = topic.totals.records() as f64;
    let per_stray = (records / strays.records as f64).ln();
    outages
        .retain(|_, it| it.strays > 1 && it.evidence as f64 * per_stray >= REQUIRED + records.ln());
    let overlap =
        |a: &Outage, b: &Outage| !a.times.ends_before(b.times) && !b.times.ends_before(a.times);
    let is_local = |outage: &Outage| {
        let at_once = outages
            .iter()
            .filter(|it| overlap(outage, it.1))
            .map(|it| it.0.0);
        BTreeSet::from_iter(at_once).len() * 2 <= writer.count.get() as usize
    };
    let local = outages
        .iter()
        .filter(|it| outages.len() <= MAX_OUTAGES && is_local(it.1));
    let local = Vec::from_iter(local);
    if (local.iter().map(|it| it.1.strays).sum::<usize>() as f64)
        < COVERAGE * strays.placements.len() as f64
    {
        return None;
    }

    let down = Vec::from_iter(BTreeSet::from_iter(local.iter().map(|it| it.0.0)));
    let went_to = Vec::from_iter(BTreeSet::from_iter(
        local.iter().flat_map(|it| &it.1.went_to).copied(),
    ));
    let summary = format!(
        "For a while{}, {} got no records, and {} that {} puts there went to {}. A producer failed \
         over while it could not reach the leader. That put {} out of place.",
        when(strays.times),
        partitions(&down),
        about(index, strays.records, "record"),
        writer.scheme,
        partitions(&went_to),
        about(index, index.weigh(strays.keys.iter().copied()), "key"),
    );
    let fix = "Make the producer wait or fail while a key's partition is unavailable. Its partitioner must \
         choose among all partitions, and not among the available ones.";
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure("unavailable", down)
        .figure("went_to", went_to);
    let finding = finding
        .figure("records", strays.records)
        .during(strays.times);
    Some(
        finding
            .keys(index, &strays.keys)
            .sent_by(topic.sender_of_strays()),
    )
}
