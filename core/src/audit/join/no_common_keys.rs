//! The topics are keyed by different things.

use super::Pair;
use crate::audit::examine::Topic;
use crate::audit::identify::commonest;
use crate::audit::identity::{Frames, readings};
use crate::audit::key_index::KeyIndex;
use crate::audit::{Finding, json_fields};
use crate::words::{counted, shown};

/// Shorter reads can miss each other by chance.
const MIN_KEYS: usize = 20;

pub fn find(pair: &Pair) -> Option<Finding> {
    let indexes = pair.indexes();
    let fewest = indexes.iter().map(|index| index.keys().count()).min()?;
    let is_keyless =
        |it: &Topic| it.totals.records() > 0 && it.totals.null_keys.records == it.totals.records();
    let (side, field) = match [1, 0].map(|side| reference(&pair.topics[side], indexes[1 - side])) {
        [Some(field), _] => ("second", Some(field)),
        [None, field] => ("first", field),
    };
    // Two kinds of serial number share a few by chance, which a better field outweighs.
    let is_unrelated = match &field {
        Some(_) => pair.common.len() * 10 < fewest.max(1),
        None => {
            pair.common.is_empty() && (fewest >= MIN_KEYS || pair.topics.iter().any(is_keyless))
        }
    };
    if !is_unrelated {
        return None;
    }

    let common = pair.weigh(&pair.common);
    let mut summary = match common {
        0 => "The topics share no key in what was read, so a join finds nothing.".to_owned(),
        _ => format!(
            "The topics share only {}, which looks like chance.",
            counted(common, "key")
        ),
    };
    let fix = match field.as_ref().map(|it| shown(it.as_bytes())) {
        Some(name) => {
            summary += &format!(" The {side} topic has the other's keys in its values, as the field {name}.");
            format!("Re-key the {side} topic by {name} before the join.")
        }
        None => "Re-key one topic by the id that the join is on. If both were read in part, read more of them.".to_owned(),
    };
    let finding = Finding::fault(summary, fix)
        .figure("common_keys", common)
        .figure("field", field);
    let firsts = indexes[0].keys().zip(indexes[1].keys()).take(3);
    Some(finding.examples(pair.examples(firsts.map(|(left, right)| [left, right]).collect())))
}

/// The field of `topic`'s values that holds the ids of `keys`, in whatever encoding those have.
fn reference(topic: &Topic, keys: &KeyIndex) -> Option<String> {
    let frames = Frames::of(keys.keys().map(|key| keys.key(key)));
    let mut ids = Vec::new();
    for key in keys.keys() {
        readings(keys.key(key), &frames, &mut |_, id| ids.push(id));
    }
    ids.sort_unstable();
    let values = topic.specimens.iter().filter_map(|it| it.value.as_deref());
    let mut matches = Vec::from_iter(values.clone().flat_map(json_fields::fields).filter(
        |(_, text)| {
            let mut is_key = false;
            readings(text.as_bytes(), &frames, &mut |_, id| {
                is_key |= ids.binary_search(&id).is_ok()
            });
            is_key
        },
    ));
    let records = commonest(matches.iter().map(|it| it.0.clone())).map_or(0, |it| it.1);
    // A field with few values, such as a status, can match small ids.
    matches.sort_unstable();
    matches.dedup();
    let (name, distinct) = commonest(matches.into_iter().map(|it| it.0))?;
    let is_most = records as u64 * keys.one_key_in * 3 >= values.count() as u64;
    (is_most && distinct >= MIN_KEYS / 2).then_some(name)
}
