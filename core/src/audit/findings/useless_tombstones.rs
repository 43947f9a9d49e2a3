//! Tombstones that delete nothing. A tombstone whose key has no value in the topic is not counted,
//! because that value may have been compacted away.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value};
use xxhash_rust::xxh3::xxh3_128;

use super::{Example, Finding, about};
use crate::Scheme;
use crate::audit::collect::{Ending, Placement};
use crate::audit::examine::Topic;
use crate::audit::identify::{WriterSet, commonest};
use crate::audit::identity::canonical_json;
use crate::audit::json_fields;
use crate::audit::key_index::KeyIndex;
use crate::audit::split_keys::{missed_tombstone, outlives};
use crate::words::{shown, some_of};

/// Tombstones that fail for one reason.
struct Misses {
    /// Each tombstone's key, and the key of the value that it left, where that is another.
    keys: Vec<(usize, Option<usize>)>,
    reason: String,
    remedy: String,
}

pub fn find(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let all = [
        in_another_partition(topic),
        under_a_twin(topic),
        under_part_of_a_key(index),
    ];
    let all = Vec::from_iter(all.into_iter().flatten().filter(|it| !it.keys.is_empty()));
    let keys = all.iter().flat_map(|misses| &misses.keys);
    let count = index.weigh(BTreeSet::from_iter(keys.clone().map(|it| it.0)));
    let reasons = Vec::from_iter(all.iter().map(|it| it.reason.as_str())).join(" ");
    let remedies = Vec::from_iter(all.iter().map(|it| it.remedy.as_str())).join(" ");
    let summary = format!(
        "The tombstones of {} delete nothing. {reasons}",
        about(index, count, "key")
    );
    let example = |&(tombstone, value): &(usize, Option<usize>)| match value {
        Some(value) => Example::of(index, tombstone).with_twin(Example::of(index, value)),
        None => Example::of(index, tombstone),
    };
    if count == 0 {
        return made_good(topic);
    }
    Some(
        Finding::fault(summary, remedies)
            .figure("keys", count)
            .examples(keys.map(example)),
    )
}

/// Tombstones that are alone where no writer puts their key, each with what is hashed of it.
fn strays(topic: &Topic) -> impl Iterator<Item = (&[u8], &Placement)> + Clone {
    let strays = topic
        .placed
        .strays(WriterSet::MAX)
        .filter(|it| !it.1.has_value && !topic.writers.is_empty());
    strays.map(|(key, it)| (topic.placed.index.key(key), it))
}

/// The keys of those tombstones.
fn stray_keys(topic: &Topic) -> Vec<usize> {
    let index = topic.keys();
    let identity = |it: &Placement| (it.partition, it.offsets.last(), it.times.last());
    let places = BTreeSet::from_iter(strays(topic).map(|it| identity(it.1)));
    let has_stray = |&key: &usize| {
        index
            .counted(key)
            .any(|it| !it.has_value && places.contains(&identity(it)))
    };
    match topic.options.routing {
        Some(_) => index.keys().filter(has_stray).collect(),
        None => strays(topic).filter_map(|it| index.find(it.0)).collect(),
    }
}

/// Misplaced tombstones whose keys have since been deleted or written again. Resending them could
/// delete a live key.
fn made_good(topic: &Topic) -> Option<Finding> {
    let (index, keys) = (topic.keys(), stray_keys(topic));
    let count = Some(index.weigh(keys.iter().copied())).filter(|&it| it > 0)?;
    let summary = format!(
        "The tombstones of {} are in another partition than their values, and deleted nothing. \
         Each of those keys has been deleted or written again since.",
        about(index, count, "key"),
    );
    let fix = "Nothing needs to be sent again. Make sure that whatever sent them now places keys as the topic's writer does.";
    Some(
        Finding::hint(summary, fix)
            .figure("keys", count)
            .keys(index, &keys),
    )
}

fn in_another_partition(topic: &Topic) -> Option<Misses> {
    let index = topic.keys();
    let mut keys = BTreeSet::from_iter(index.keys().filter(|&key| missed_tombstone(index, key)));
    // The value may lie before what was read, or among the records that the sample dropped.
    let is_unsettled = |&key: &usize| {
        !index.is_split(key) || index.counted(key).any(|it| it.ending == Ending::Unknown)
    };
    keys.extend(stray_keys(topic).into_iter().filter(is_unsettled));

    let mut reason = "They are in another partition than their keys' values.".to_owned();
    let fits = |scheme: &&Scheme| {
        strays(topic).all(|it| scheme.partition(it.0, topic.partitions) == it.1.partition)
    };
    if let (2.., Some(scheme)) = (strays(topic).count(), Scheme::ALL.iter().find(fits)) {
        let users = scheme.used_by();
        reason += &format!(" All of them fit {scheme} ({users}), though so few can fit by chance.");
    }
    let remedy = match (&topic.writers[..], topic.strays()) {
        ([writer], None) => format!(
            "Send each of those tombstones again with a producer that places keys by {}, if the key should still be deleted.",
            writer.schemes[0]
        ),
        _ => "Mend the placement first, and repair the topic as that finding says.".to_owned(),
    };
    Some(Misses {
        keys: keys.into_iter().map(|key| (key, None)).collect(),
        reason,
        remedy,
    })
}

fn under_a_twin(topic: &Topic) -> Option<Misses> {
    let index = topic.keys();
    let mut keys = Vec::new();
    let mut forms = Vec::new();
    for group in topic.twins() {
        for (pair, at) in group.pairs.iter().flat_map(|pair| [(pair, 0), (pair, 1)]) {
            if outlives(index, pair[1 - at].key, pair[at].key) {
                keys.push((pair[at].key, Some(pair[1 - at].key)));
                forms.push((group.forms[at], group.forms[1 - at]));
            }
        }
    }
    let reason = match commonest(forms)?.0 {
        (a, b) if a == b => "Their JSON keys equal the values' keys, but are spelt differently, as with another order of fields.".to_owned(),
        (deleted, live) => format!("Their keys are {deleted}, and the values' keys are {live}."),
    };
    let remedy = "Send each tombstone again with the exact key bytes of its value, if it should still be deleted. Give the \
        producer that deletes the same key serializer as the one that writes.";
    Some(Misses {
        keys,
        reason,
        remedy: remedy.to_owned(),
    })
}

/// Change data capture sends a delete with only some of the key's columns, unless it is told to
/// send all.
fn under_part_of_a_key(index: &KeyIndex) -> Option<Misses> {
    let (values, tombstones): (Vec<_>, Vec<_>) = index
        .keys()
        .partition(|&key| index.counted(key).any(|it| it.has_value));
    let objects = |keys: Vec<usize>| {
        keys.into_iter()
            .filter_map(|key| Some((key, json_fields::object(index.key(key))?)))
    };
    let (present, _) = commonest(objects(tombstones.clone()).map(|it| filled(&it.1)))?;
    let projection = |object: &Map<String, Value>| {
        let fields = present
            .iter()
            .map(|name| object.get(name).map(canonical_json));
        Some(xxh3_128(
            fields.collect::<Option<Vec<_>>>()?.join(",").as_bytes(),
        ))
    };
    let incomplete = objects(tombstones).filter(|it| filled(&it.1) == present);
    let incomplete =
        BTreeMap::from_iter(incomplete.filter_map(|(key, it)| Some((projection(&it)?, key))));

    let (mut keys, mut absent) = (BTreeMap::new(), BTreeSet::new());
    for (key, object) in objects(values) {
        let fields = filled(&object);
        // Then a key may lack those fields, and the tombstones' values are merely gone.
        if fields == present {
            return None;
        }
        if let Some(&tombstone) = projection(&object).and_then(|it| incomplete.get(&it))
            && outlives(index, key, tombstone)
        {
            keys.insert(tombstone, Some(key));
            absent.extend(fields.difference(&present).cloned());
        }
    }
    let absent = some_of(absent.iter().map(|name| shown(name.as_bytes())), 4);
    (!present.is_empty() && keys.len() * 2 >= incomplete.len()).then(|| Misses {
        keys: keys.into_iter().collect(),
        reason: format!("In their keys {absent} is null or missing, so they match no value's key."),
        remedy: "Give deletes the whole key, and send them again. For change data capture from \
            PostgreSQL, that takes REPLICA IDENTITY FULL on the table."
            .to_owned(),
    })
}

/// The names of the fields that are not null.
fn filled(object: &Map<String, Value>) -> BTreeSet<String> {
    let fields = object.iter().filter(|field| !field.1.is_null());
    fields.map(|field| field.0.clone()).collect()
}
