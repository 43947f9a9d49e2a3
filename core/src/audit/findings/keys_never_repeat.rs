//! Each record has a key of its own, so compaction and key order do nothing.

use std::collections::{BTreeMap, BTreeSet};

use super::{Finding, about};
use crate::audit::collect::Ending;
use crate::audit::examine::Topic;
use crate::audit::json_fields;
use crate::audit::span::Span;
use crate::words::shown;

/// A shorter topic may only be young, unless its values show a better key.
const MIN_KEYS: u64 = 500;
const MIN_KEYS_WITH_A_BETTER_ONE: u64 = 100;

pub fn find(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let keys = Vec::from_iter(index.keys());
    let count = index.weigh(keys.iter().copied());
    let repeats = keys.iter().any(|&key| index.records(key) > 1);
    if repeats || count < MIN_KEYS_WITH_A_BETTER_ONE || is_compacted_already(topic) {
        return None;
    }
    let better = repeating_id_field(topic).map(|name| shown(name.as_bytes()));
    let summary = format!(
        "None of {} repeats in what was read, so compaction removes nothing, and no two records are kept in order.",
        about(index, count, "key"),
    );
    let mut fix =
        "If records about one entity need their order, key them by that entity".to_owned();
    fix.extend(
        better
            .as_ref()
            .map(|name| format!(", perhaps by the value's field {name}, which does repeat")),
    );
    fix += ". If each record stands alone, this is fine.";
    (count >= MIN_KEYS || better.is_some()).then(|| {
        Finding::hint(summary, fix)
            .figure("keys", count)
            .keys(index, &keys)
    })
}

/// Compaction leaves one record a key, with gaps between the offsets.
fn is_compacted_already(topic: &Topic) -> bool {
    let mut offsets = BTreeMap::<i32, Span>::new();
    for placement in &topic.keys().placements {
        offsets
            .entry(placement.partition)
            .or_default()
            .cover(placement.offsets);
    }
    let ranges = offsets.values().filter_map(|span| span.range());
    let covered: f64 = ranges
        .map(|it| it.end().abs_diff(*it.start()) as f64 + 1.0)
        .sum();
    let deletes = topic
        .keys()
        .placements
        .iter()
        .any(|it| it.ending == Ending::Tombstone);
    deletes || covered > 1.1 * topic.totals.records() as f64
}

/// A field that is named like an id, and has many values that repeat.
fn repeating_id_field(topic: &Topic) -> Option<String> {
    let mut values = BTreeMap::<String, (usize, BTreeSet<String>)>::new();
    let fields = topic
        .specimens
        .iter()
        .filter_map(|it| it.value.as_deref())
        .flat_map(json_fields::fields);
    for (name, text) in fields.filter(|it| {
        ["id", "Id", "ID", "ref", "key"]
            .iter()
            .any(|end| it.0.ends_with(end))
    }) {
        let (records, distinct) = values.entry(name).or_default();
        *records += 1;
        distinct.insert(text);
    }
    values.retain(|_, (records, distinct)| {
        *records * 2 > topic.specimens.len() && (20..*records * 9 / 10).contains(&distinct.len())
    });
    values
        .into_iter()
        .max_by_key(|it| it.1.1.len())
        .map(|it| it.0)
}
