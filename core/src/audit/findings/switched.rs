//! One writer ended and another began, inside the window or before it.

use super::succession::share_a_scheme;
use super::support::splits;
use super::{Finding, about, agreement};
use crate::audit::Writer;
use crate::audit::attribute::Attributed;
use crate::audit::examine::Topic;
use crate::audit::identify::{Candidate, WriterSet};
use crate::audit::span::Span;
use crate::words::{brief_time, counted, some_of};

const CONVINCING_SILENCE_MS: i64 = 60_000;
const SETTLED: &str = "No producer needs a new setting, and another change would move the keys again. \
    A consumer that was behind at that time may have seen a key's records out of order.";
const QUIET: &str = "A producer that is only quiet looks the same as one that has ended, so check \
    with --expect, --bookmark and --require.";

pub fn find(topic: &Topic) -> Option<Finding> {
    let inside = inside_window(topic).or_else(|| from_one_partition(topic));
    let mut finding = inside.or_else(|| before_window(topic, topic.earlier.as_ref()?))?;
    if agreement::way_to_expected(topic).is_some() {
        finding.fix = "The present writer is not the expected one.".to_owned();
    }
    // With an expected scheme, only present writers matter. That check already fails on an old
    // writer's records in the window.
    Some(
        finding
            .misplacing()
            .fault_if(topic.options.expect.is_none()),
    )
}

fn inside_window(topic: &Topic) -> Option<Finding> {
    let ended = Vec::from_iter(topic.writers.iter().filter(|it| topic.has_ended(it)));
    let current = topic.current_writers();
    let new = *current.first().filter(|_| !ended.is_empty())?;
    let (index, split) = (topic.keys(), topic.split_keys());
    let split_keys = index.weigh(split.iter().copied());
    let summary = format!(
        "{} The keys moved once and are not interleaved, but that leaves {} with records in both \
         the old partition and the new.",
        handover(topic, &ended, new),
        about(index, split_keys, "key"),
    );
    let finding = Finding::fault(summary, fix(&ended, new)).figure("split_keys", split_keys);
    let mut finding = finding.during(times_of(&ended)).keys(index, &split);

    let silence = times_of(&current)
        .last()
        .zip(times_of(&ended).last())
        .map(|(now, then)| now - then);
    if silence.is_some_and(|it| it < CONVINCING_SILENCE_MS)
        && !ended.iter().all(|old| share_a_scheme(old, new))
    {
        finding.fix = "The old writer has been silent for under a minute, so it may only be between batches. \
             If it has ended, no producer needs a new setting. If both still run, they must agree on \
             one scheme: stop them, let the consumers drain the topic, then set it.".to_owned();
        finding.ways = agreement::ways(topic, &[ended, current].concat());
    }
    Some(finding)
}

fn from_one_partition(topic: &Topic) -> Option<Finding> {
    let strays = topic
        .strays_beside(WriterSet::MAX)
        .filter(|it| topic.predate_growth(it))?;
    let (index, split) = (topic.keys(), topic.split_keys());
    let split_keys = index.weigh(split.iter().copied());
    let summary = format!(
        "Until {}, every record went to partition 0, as it does while a topic has one partition. \
         Then {} took over, and the keys moved once. {}",
        brief_time(strays.times.last()?),
        topic.name(&topic.writers[0]),
        splits(index, split_keys),
    );
    let finding = Finding::fault(summary, SETTLED).figure("split_keys", split_keys);
    Some(
        finding
            .during(strays.times)
            .keys(&topic.placed.index, &strays.keys),
    )
}

fn before_window(topic: &Topic, (earlier, writers): &(Attributed, Vec<Writer>)) -> Option<Finding> {
    // Of schemes that the window's keys cannot tell apart, the earlier keys may show which it is.
    let candidate = |now: &Writer| {
        let before = writers
            .iter()
            .filter(|it| it.partitions == now.partitions)
            .flat_map(|it| &it.schemes);
        let same = before.copied().find(|scheme| now.schemes.contains(scheme));
        Candidate {
            scheme: same.unwrap_or(now.schemes[0]),
            count: now.partitions,
        }
    };
    let mut current = Vec::from_iter(topic.writers.iter().map(candidate));
    if current.is_empty() {
        current.push(topic.target()?);
    }
    let index = &earlier.index;
    let explainers = index.explainers(&current);
    let is_elsewhere = |&key: &usize| {
        (index.places(key)).any(|at| explainers[at] == 0 && index.placements[at].records > 0)
    };
    let moved = Vec::from_iter(index.keys().filter(is_elsewhere));
    let is_current = |it: &Writer, now: &Candidate| {
        it.partitions == now.count && it.schemes.contains(&now.scheme)
    };
    let ended = Vec::from_iter(
        writers
            .iter()
            .filter(|it| !current.iter().any(|now| is_current(it, now))),
    );
    // Unexplained records before and in the window have one cause, which the window's own finding
    // names.
    if moved.is_empty() || (ended.is_empty() && topic.strays().is_some()) {
        return None;
    }
    let recurs = |&&key: &&usize| topic.placed.index.find(index.key(key)).is_some();
    let split_keys = moved.iter().filter(recurs).count() as u64;
    let (change, fix) = match topic.writers.first() {
        Some(new) if !ended.is_empty() => (handover(topic, &ended, new), fix(&ended, new)),
        _ => (
            format!("Some records do not fit {}.", current[0].scheme),
            format!("Audit the whole topic to see who wrote them. {QUIET}"),
        ),
    };
    let summary = format!(
        "The topic was placed differently before the window. {change} Of the {} sampled from \
         before it, {} elsewhere than they go now, and {} again in the window.",
        counted(index.keys().count() as u64, "key"),
        if moved.len() == 1 {
            "1 lies".to_owned()
        } else {
            format!("{} lie", moved.len())
        },
        if split_keys == 1 {
            "1 occurs".to_owned()
        } else {
            format!("{split_keys} occur")
        },
    );
    let finding = Finding::fault(summary, fix)
        .figure("moved_keys", moved.len())
        .figure("split_keys", split_keys);
    Some(finding.during(times_of(&ended)).keys(index, &moved))
}

fn times_of(writers: &[&Writer]) -> Span {
    let ranges = writers.iter().filter_map(|it| it.attribution.times.clone());
    let ends = ranges.flat_map(|range| [*range.start(), *range.end()]);
    ends.map(|time| Span::of(Some(time))).collect()
}

fn is_resize(ended: &[&Writer], new: &Writer) -> bool {
    ended
        .iter()
        .all(|old| share_a_scheme(old, new) && old.partitions < new.partitions)
}

fn handover(topic: &Topic, ended: &[&Writer], new: &Writer) -> String {
    let last_seen = times_of(ended)
        .last()
        .map(|it| format!(", last seen at {}", brief_time(it)));
    let last_seen = last_seen.unwrap_or_default();
    if is_resize(ended, new) {
        let counts = some_of(ended.iter().map(|it| it.partitions), 4);
        let (scheme, now) = (new.schemes[0], new.partitions);
        return format!(
            "The topic grew to {now} partitions from {counts}{last_seen}, under {scheme}."
        );
    }
    let names = some_of(ended.iter().map(|it| topic.name(it)), 4);
    format!(
        "Placement by {names} has ended{last_seen}, and {} took over.",
        topic.name(new)
    )
}

fn fix(ended: &[&Writer], new: &Writer) -> String {
    let caution = if is_resize(ended, new) { "" } else { QUIET };
    let text = format!("{SETTLED} {caution}");
    text.trim_end().to_owned()
}
