//! One id is written in several encodings, which Kafka takes for different keys.

use std::collections::BTreeSet;

use super::{Example, Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identity::{Form, Frame, KeyRef, Twins, find_twins, unframed};
use crate::audit::json_fields;
use crate::audit::key_index::KeyIndex;
use crate::audit::span::Span;
use crate::words::{brief_time, number, percent};

const NAMED_GROUPS: usize = 3;

pub fn find(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let mut groups = topic.twins().to_vec();
    // An encoding with only tombstones has a finding of its own.
    let has_value = |it: &KeyRef| index.counted(it.key).any(|placement| placement.has_value);
    for group in &mut groups {
        group.pairs.retain(|pair| pair.iter().all(has_value));
    }
    groups.retain(|group| !group.pairs.is_empty());
    let Some(twins) = TwinGroups::new([index, index], groups) else {
        return across_the_start(topic);
    };

    let mut summary = format!(
        "{} Kafka takes them for different keys, so neither order nor compaction joins them.",
        twins.summary("The topic has")
    );
    summary.extend(twins.handover());
    if twins.groups[0].may_be_coincidence && twins.handover().is_none() {
        summary += " Two kinds of entity with the same range of ids would look alike, but the values do not show two kinds.";
    }
    let rarer = twins.rarer_keys();
    let sender = topic.sender(|it| it.key.as_deref().is_some_and(|key| rarer.contains(key)));
    Some(twins.finding(summary).sent_by(sender))
}

fn across_the_start(topic: &Topic) -> Option<Finding> {
    let (earlier, _) = topic
        .earlier
        .as_ref()
        .filter(|_| topic.options.routing.is_none())?;
    let sides = [&earlier.index, topic.keys()];
    let mut groups = find_twins(&sides);
    groups.retain(|group| !group.may_be_coincidence || !has_both(topic.keys(), group));
    let twins = TwinGroups::new(sides, groups)?;
    let summary = twins.summary("The keys' encoding changed before the window. The sample from before it and the window have");
    Some(
        twins
            .finding(summary)
            .fault_if(topic.options.expect.is_none()),
    )
}

/// Whether the earlier encoding's framing is still in use, as it would be for a second kind of
/// entity.
fn has_both(window: &KeyIndex, group: &Twins) -> bool {
    let frame = |key| unframed(window.key(key)).map(|it| it.0);
    window
        .keys()
        .any(|key| frame(key) == Some(group.forms[0].frame))
}

impl Topic {
    /// The keys that spell one id differently, without the ids that two kinds of entity share by
    /// coincidence.
    pub(in crate::audit) fn twins(&self) -> &[Twins] {
        self.twins.get_or_init(|| {
            let mut groups = find_twins(&[self.keys()]);
            groups.retain(|group| !(group.may_be_coincidence && self.are_two_entities(group)));
            groups
        })
    }

    /// Both forms are written at once, and with different kinds of value.
    fn are_two_entities(&self, group: &Twins) -> bool {
        let index = self.keys();
        let [a, b] = [0, 1].map(|at| {
            let keys = BTreeSet::from_iter(group.pairs.iter().map(|pair| index.key(pair[at].key)));
            let frame = Some(group.forms[at].frame);
            let specimens = self.specimens.iter().filter(|it| {
                let key = it.key.as_deref().unwrap_or_default();
                keys.contains(key) || unframed(key).map(|it| it.0) == frame
            });
            BTreeSet::from_iter(
                specimens
                    .filter_map(|it| it.value.as_deref())
                    .flat_map(traits),
            )
        });
        let differ =
            !a.is_empty() && !b.is_empty() && a.intersection(&b).count() * 2 < a.union(&b).count();
        let [first, second] = [0, 1].map(|at| times([index, index], group, at));
        differ && !first.ends_before(second) && !second.ends_before(first)
    }
}

/// What tells one kind of value from another: its fields' names, or else its schema.
fn traits(value: &[u8]) -> Vec<String> {
    match json_fields::object(value) {
        Some(object) => Vec::from_iter(object.into_iter().map(|field| field.0)),
        None => Vec::from_iter(unframed(value).map(|it| format!("{:?}", it.0))),
    }
}

fn times(sides: [&KeyIndex; 2], group: &Twins, at: usize) -> Span {
    let placements = group
        .pairs
        .iter()
        .flat_map(|pair| sides[at].counted(pair[at].key));
    placements.map(|it| it.times).collect()
}

/// Twins, each pair with its first key in the first index and its second in the second.
pub struct TwinGroups<'a> {
    sides: [&'a KeyIndex; 2],
    groups: Vec<Twins>,
    ids: u64,
    apart: u64,
}

impl<'a> TwinGroups<'a> {
    pub fn new(sides: [&'a KeyIndex; 2], groups: Vec<Twins>) -> Option<Self> {
        let mut twins = Self {
            sides,
            groups,
            ids: 0,
            apart: 0,
        };
        let (mut seen, mut ids, mut apart) = (BTreeSet::new(), 0, 0);
        for pair in twins.pairs() {
            // An id in three forms makes three pairs.
            let are_new = pair.map(|it| seen.insert((it.side, it.key)));
            let weight = sides[0]
                .weigh([pair[0].key])
                .max(sides[1].weigh([pair[1].key]));
            if are_new == [true; 2] {
                ids += weight;
                apart += u64::from(twins.is_apart(pair)) * weight;
            }
        }
        (twins.ids, twins.apart) = (ids, apart);
        (ids > 0).then_some(twins)
    }

    /// `subject` ends in a verb, such as "The topic has".
    pub fn summary(&self, subject: &str) -> String {
        let groups = self.groups.iter().take(NAMED_GROUPS);
        let forms = Vec::from_iter(groups.map(|group| match group.forms {
            [a, b] if a == b => format!("as {a} in two spellings, such as another order of fields"),
            [a, b] => format!("as {a} and as {b}"),
        }));
        format!(
            "{subject} {} in more than one encoding: {}. Of those, {} ({}) land in different partitions.",
            about(self.sides[1], self.ids, "id"),
            forms.join("; "),
            number(self.apart),
            percent(self.apart as f64 / self.ids as f64),
        )
    }

    pub fn finding(&self, summary: String) -> Finding {
        let example = |[a, b]: &[KeyRef; 2]| {
            Example::of(self.sides[0], a.key).with_twin(Example::of(self.sides[1], b.key))
        };
        let forms = self
            .groups
            .iter()
            .flat_map(|group| group.forms)
            .map(|it| it.to_string());
        Finding::fault(summary, remedy(self.groups[0].forms))
            .miskeying()
            .figure("ids", self.ids)
            .figure("ids_apart", self.apart)
            .figure("encodings", Vec::from_iter(BTreeSet::from_iter(forms)))
            .examples(self.pairs().filter(|pair| self.is_apart(pair)).map(example))
            .examples(
                self.pairs()
                    .filter(|pair| !self.is_apart(pair))
                    .map(example),
            )
    }

    fn pairs(&self) -> impl Iterator<Item = &[KeyRef; 2]> {
        self.groups.iter().flat_map(|group| &group.pairs)
    }

    fn is_apart(&self, [a, b]: &[KeyRef; 2]) -> bool {
        self.sides[0].partitions(a.key) != self.sides[1].partitions(b.key)
    }

    fn handover(&self) -> Option<String> {
        let group = &self.groups[0];
        let spans = [0, 1].map(|at| times(self.sides, group, at));
        let new = [0, 1]
            .into_iter()
            .find(|&new| spans[1 - new].ends_before(spans[new]))?;
        let (form, time) = (group.forms[new], brief_time(spans[new].first()?));
        Some(format!(
            " The encoding changed to {form} at {time}, and the older records will never be compacted away."
        ))
    }

    /// The keys in the form that has fewer records.
    fn rarer_keys(&self) -> BTreeSet<&'a [u8]> {
        let group = &self.groups[0];
        let records = |at: usize| -> u64 {
            group
                .pairs
                .iter()
                .map(|it| self.sides[at].records(it[at].key))
                .sum()
        };
        let at = usize::from(records(1) <= records(0));
        BTreeSet::from_iter(
            group
                .pairs
                .iter()
                .map(|pair| self.sides[at].key(pair[at].key)),
        )
    }
}

fn remedy([a, b]: [Form; 2]) -> &'static str {
    match (a.frame, b.frame) {
        (Frame::Bare, Frame::Bare) if a.is_json() && b.is_json() => {
            "Serialize the key in one canonical way in every producer, with the same order of \
             fields and the same spaces, or use a plain id as the key."
        }
        (Frame::Bare, Frame::Bare) => {
            "Use the same key serializer in every producer. Java's write text as UTF-8, and \
             integers big-endian."
        }
        (Frame::Bare, _) | (_, Frame::Bare) => {
            "Use the same key serializer in every producer, so that all keys have Schema \
             Registry's framing or none has."
        }
        _ => {
            "The schema's id is hashed with the key. Pin every producer to one key schema id, or \
             use plain keys, and never change a key's schema."
        }
    }
}
