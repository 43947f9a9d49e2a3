//! Finds the keys that spell one id in two forms, in one set of keys or between two.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use super::chance::Population;
use super::form::{Body, Form, Frame, Wrapping};
use super::frames::Frames;
use super::readings::{Id, readings};
use crate::audit::key_index::KeyIndex;

/// Of the keys with one id, only this many are compared with each other.
const MAX_SPELLINGS: usize = 8;
/// The pairs of forms that are judged, those with the most ids in common first.
const MAX_FORM_PAIRS: usize = 64;
/// Fewer shared ids say nothing where ids are dense.
const MIN_DENSE_TWINS: usize = 3;
/// The share of the rarer form's keys that must have a twin, where the ids cannot be decoded.
const OPAQUE_OVERLAP: f64 = 0.3;

/// A key in the first or the second index.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct KeyRef {
    pub side: usize,
    pub key: usize,
}

/// The ids that occur in both of two forms.
#[derive(Clone, Debug)]
pub struct Twins {
    pub forms: [Form; 2],
    pub pairs: Vec<[KeyRef; 2]>,
    /// The ids are so dense or so plain that two kinds of entity would share as many.
    pub may_be_coincidence: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct Entry {
    is_number: bool,
    id: i64,
    /// Its place in [`Readings::forms`].
    form: u16,
    key: u32,
}

/// Every reading of every key, with equal ids together.
struct Readings {
    entries: Vec<Entry>,
    /// Each form, with the number of the key index that it was found in.
    forms: Vec<(usize, Form)>,
    one_in: u64,
}

/// Given two indexes, it pairs a key of one with a key of the other, and passes over the keys
/// that both have. The largest group comes first.
pub fn find_twins(sides: &[&KeyIndex]) -> Vec<Twins> {
    let readings = Readings::new(sides);
    let mut shared = BTreeMap::<[u16; 2], Vec<[Entry; 2]>>::new();
    let same_id = |a: &Entry, b: &Entry| (a.is_number, a.id) == (b.is_number, b.id);
    for group in readings.entries.chunk_by(same_id) {
        let group = &group[..group.len().min(MAX_SPELLINGS)];
        for (at, &a) in group.iter().enumerate() {
            for &b in &group[at + 1..] {
                let [first, second] = [a, b].map(|it| readings.key_ref(it));
                let is_pair = first != second && (first.side != second.side) == (sides.len() > 1);
                if is_pair && readings.can_pair(a, b) {
                    shared.entry([a.form, b.form]).or_default().push([a, b]);
                }
            }
        }
    }
    let mut shared = Vec::from_iter(shared.into_values());
    shared.sort_by_key(|pairs| std::cmp::Reverse(pairs.len()));

    let mut paired = HashSet::new();
    let mut found: Vec<Twins> = Vec::new();
    for pairs in shared.into_iter().take(MAX_FORM_PAIRS) {
        let mut forms = pairs[0].map(|it| readings.form(it));
        // One schema's keys can have several forms, by their lengths.
        let frames = |forms: [Form; 2]| BTreeSet::from(forms.map(|it| it.frame));
        let sibling = found
            .iter()
            .find(|it| frames(it.forms) == frames(forms) && !frames(forms).contains(&Frame::Bare));
        let Some(may_be_coincidence) = readings
            .judge(&pairs)
            .or(sibling.map(|it| it.may_be_coincidence))
        else {
            continue;
        };
        let mut pairs = Vec::from_iter(pairs.iter().map(|it| it.map(|it| readings.key_ref(it))));
        if pairs[0][0].side > pairs[0][1].side {
            forms.reverse();
            pairs.iter_mut().for_each(|pair| pair.reverse());
        }
        if forms[0] == forms[1] && sides.len() == 1 {
            // That puts one spelling of JSON first in every pair.
            pairs
                .iter_mut()
                .for_each(|pair| pair.sort_by_key(|it| sides[0].key(it.key)));
        }
        // Two keys can be twins by several readings.
        pairs.retain(|&[a, b]| !paired.contains(&[b, a]) && paired.insert([a, b]));
        if !pairs.is_empty() {
            found.push(Twins {
                forms,
                pairs,
                may_be_coincidence,
            });
        }
    }
    found
}

impl Readings {
    fn new(sides: &[&KeyIndex]) -> Self {
        let keys = (sides.iter().enumerate())
            .flat_map(|(side, index)| index.keys().map(move |key| (side, key, index.key(key))));
        let frames = Frames::of(keys.clone().map(|it| it.2));
        let is_common = |side: usize, key| sides.len() > 1 && sides[1 - side].find(key).is_some();
        let (mut entries, mut forms, mut places) = (Vec::new(), Vec::new(), BTreeMap::new());
        for (side, key, bytes) in keys.filter(|&(side, _, key)| !is_common(side, key)) {
            readings(bytes, &frames, &mut |form, id| {
                let place = *places.entry((side, form)).or_insert_with(|| {
                    forms.push((side, form));
                    forms.len() - 1
                });
                let (is_number, id) = match id {
                    Id::Number(number) => (true, number),
                    Id::Other(hash) => (false, hash as i64),
                };
                let key = key as u32;
                entries.extend(place.try_into().map(|form| Entry {
                    is_number,
                    id,
                    form,
                    key,
                }));
            });
        }
        entries.sort_unstable();
        let one_in = sides
            .iter()
            .map(|index| index.one_key_in)
            .max()
            .unwrap_or(1);
        Self {
            entries,
            forms,
            one_in,
        }
    }

    fn key_ref(&self, entry: Entry) -> KeyRef {
        KeyRef {
            side: self.forms[usize::from(entry.form)].0,
            key: entry.key as usize,
        }
    }

    fn form(&self, entry: Entry) -> Form {
        self.forms[usize::from(entry.form)].1
    }

    fn can_pair(&self, first: Entry, second: Entry) -> bool {
        let (a, b) = (self.form(first), self.form(second));
        if let Some(width) = swapped_width(a, b) {
            // Such keys match in both orders. The smaller number is the id.
            return first.id.unsigned_abs() < swapped(first.id, width).unsigned_abs();
        }
        a.may_pair(b)
    }

    fn of_form(&self, entry: Entry) -> impl Iterator<Item = i64> {
        let entries = self.entries.iter();
        entries
            .filter(move |it| it.form == entry.form)
            .map(|it| it.id)
    }

    /// Whether one form only has keys that are in the other too. Among dense integers some keys
    /// happen to read as digits, and those are the same integers again.
    fn is_misreading(&self, first: Entry, second: Entry) -> bool {
        let [a, b] = [first, second].map(|entry| {
            let entries = self.entries.iter().filter(|it| it.form == entry.form);
            let mut keys = Vec::from_iter(entries.map(|it| it.key));
            keys.sort_unstable();
            keys
        });
        let (few, many) = if a.len() <= b.len() { (a, b) } else { (b, a) };
        few.iter().all(|key| many.binary_search(key).is_ok())
    }

    /// `None` if chance explains the pairs. Otherwise, whether they may still be a coincidence.
    fn judge(&self, pairs: &[[Entry; 2]]) -> Option<bool> {
        let ([first, second], hits) = (pairs[0], pairs.len());
        let (a, b) = (self.form(first), self.form(second));
        let is_one_side = self.key_ref(first).side == self.key_ref(second).side;
        let swapped_width = swapped_width(a, b);
        if let (Some(width), true) = (swapped_width, is_one_side) {
            return self.orders_are_mixed(pairs, width).then_some(false);
        }
        let is_swap = swapped_width.is_some()
            || matches!(
                (a.body, b.body),
                (Body::UuidBytes { .. }, Body::UuidBytes { .. })
            );
        if !is_swap
            && is_one_side
            && a != b
            && a.frame == b.frame
            && self.is_misreading(first, second)
        {
            return None;
        }
        let smaller = || {
            self.of_form(first)
                .count()
                .min(self.of_form(second).count())
        };
        // The density of ids that cannot be decoded is unknown.
        let is_much =
            |all: usize| hits >= MIN_DENSE_TWINS && hits as f64 >= OPAQUE_OVERLAP * all as f64;
        if !first.is_number {
            let is_plain = |it: Form| it.body == Body::Opaque && it.wrapping == Wrapping::None;
            return match a.frame == b.frame {
                _ if is_plain(a) && is_plain(b) => is_much(smaller()).then_some(true),
                same_frame => Some(!same_frame && a.body == Body::Json),
            };
        }
        let mut sets =
            [first, second].map(|it| Population::new(self.of_form(it).collect(), self.one_in));
        sets.sort_by_key(|it| it.numbers().len());
        let [few, many] = sets;
        let is_beyond_chance = many.is_beyond_chance(few.numbers().iter().copied(), hits);
        if a.body == Body::OpaqueOrInteger {
            return (is_beyond_chance && is_much(few.numbers().len())).then_some(true);
        }
        // Dense 2-byte ids match in either order anyway.
        let is_most =
            hits >= MIN_DENSE_TWINS && hits * 2 >= few.numbers().len() && swapped_width != Some(2);
        (is_beyond_chance || is_most).then_some(!is_beyond_chance)
    }

    /// Dense integers hold byte-swapped pairs, so neither order alone may explain these.
    fn orders_are_mixed(&self, pairs: &[[Entry; 2]], width: u8) -> bool {
        let explains = |order: Entry| {
            let all = Population::new(self.of_form(order).collect(), self.one_in);
            let larger_twins = all.numbers().iter().filter_map(|&number| {
                Some(swapped(number, width)).filter(|it| it.unsigned_abs() > number.unsigned_abs())
            });
            !all.is_beyond_chance(larger_twins, pairs.len())
        };
        // Keys made of two small one-byte fields cover every combination, so each one's
        // byte-swapped form exists too.
        let ids = pairs.iter().map(|pair| pair[0].id);
        let highest = ids.clone().map(i64::unsigned_abs).max().unwrap_or(0);
        let outside = ids.filter(|&id| swapped(id, width).unsigned_abs() > 2 * highest);
        let is_square = width == 2 && outside.count() * 4 < pairs.len();
        pairs.len() >= MIN_DENSE_TWINS && !is_square && !pairs[0].into_iter().any(explains)
    }
}

/// The width, where two forms differ only in their byte order.
fn swapped_width(a: Form, b: Form) -> Option<u8> {
    match (a.body, b.body) {
        (Body::Integer { width, .. }, Body::Integer { width: other, .. }) => {
            (width == other && a.body != b.body).then_some(width)
        }
        _ => None,
    }
}

fn swapped(number: i64, width: u8) -> i64 {
    number.swap_bytes() >> (64 - 8 * u32::from(width))
}
