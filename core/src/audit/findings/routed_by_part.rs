//! A part of the record decides the partition, in place of the whole key. It is often meant.

use std::collections::{BTreeMap, BTreeSet};

use super::support::collision_rate;
use super::{Finding, about};
use crate::audit::collect::Specimen;
use crate::audit::examine::Topic;
use crate::audit::identify::{Candidate, REQUIRED, commonest, histogram, surprise};
use crate::audit::{Routing, json_fields};
use crate::words::counted;
use crate::{PartitionCount, Scheme};

const SEPARATORS: [&str; 12] = ["/", ":", "|", "#", "@", "_", "-", ".", ",", ";", " ", "::"];
/// Kafka Streams appends a window's start, that and a sequence number, or a session's two ends.
const WINDOW_BYTES: [usize; 3] = [8, 12, 16];
const MAX_PREFIX_BYTES: usize = 36;
const MAX_NAMED_PARTS: usize = 48;
const MAX_SPECIMENS: usize = 2048;
/// The share of the records that the part must account for.
const PURITY: f64 = 0.95;
/// -ln of 1 in 100: about so many parts are tried.
const MULTIPLICITY: f64 = 4.6;
/// A dump's last partitions may be empty when there are few routing values.
const HIGHER_COUNTS: i32 = 32;

/// How well one part decides the partition.
struct Fit {
    routing: Routing,
    values: usize,
    /// -ln of the chance that keys with equal parts agree so often by luck.
    agreement: f64,
    writer: Option<Candidate>,
}

pub fn find(topic: &Topic) -> Option<Finding> {
    let strays = topic.strays()?;
    let specimens = topic
        .specimens
        .iter()
        .filter(|it| topic.explainers_of(it) == Some(0));
    let specimens = Vec::from_iter(specimens.take(MAX_SPECIMENS));
    // Any part explains records that are all in one partition.
    if collision_rate(specimens.iter().map(|it| it.partition)) > PURITY {
        return None;
    }
    let (index, split) = (topic.keys(), topic.split_keys());
    let fits = parts(&specimens)
        .into_iter()
        .filter_map(|part| fit(topic, part, &specimens));
    // A header that only names each partition's producer is not routing.
    let is_routing = |it: &Fit| {
        it.writer.is_some() || split.is_empty() || !matches!(it.routing, Routing::Header(_))
    };
    let fits = Vec::from_iter(fits.filter(is_routing));
    // A coarser part that the scheme fits is the same part, so the first that fits will do.
    let by_agreement = || {
        fits.iter()
            .rev()
            .max_by(|a, b| a.agreement.total_cmp(&b.agreement))
    };
    let best = fits
        .iter()
        .find(|it| it.writer.is_some())
        .or_else(by_agreement)?;

    let part = best.routing.description();
    let whose = match topic.writers.first() {
        Some(writer) => format!(
            " of the {} that {} does not explain",
            about(index, strays.records, "record"),
            topic.name(writer)
        ),
        None => String::new(),
    };
    let how = best
        .writer
        .map(|it| format!("{} of ", it.scheme))
        .unwrap_or_default();
    let mut summary = format!(
        "The whole key does not decide the partition{whose}: {how}{part} does. It has {} in the sample.",
        counted(best.values as u64, "value"),
    );
    if best.values < 2 * topic.partitions.get() as usize {
        summary += " That is too few to fill the partitions evenly, and only a part with more values would.";
    }
    let split_keys = index.weigh(split.iter().copied());
    summary += &match split_keys {
        0 => " No key is split, so this may well be meant.".to_owned(),
        _ => format!(" That splits {}.", about(index, split_keys, "key")),
    };
    let declare = best.writer.and_then(|_| {
        shlex::try_quote(&best.routing.to_string())
            .ok()
            .map(String::from)
    });
    let mut fix = match declare {
        Some(spec) => format!(
            "If it is meant, declare it with --routing {spec}, so that the verdict and the gate hash that part. "
        ),
        None => "No known scheme fits that part, so the gate cannot check it. ".to_owned(),
    };
    fix += match split_keys {
        0 => {
            "Every producer of this topic, and of any topic that is joined to it, must route the same way."
        }
        _ => {
            "Records keep their order only within that part. If each key needs its order, give all of a key's records the same routing, in every producer."
        }
    };
    let finding = Finding::hint(summary, fix)
        .fault_if(split_keys > 0)
        .figure("part", best.routing.to_string())
        .figure("scheme", best.writer.map(|it| it.scheme.name()))
        .figure("values", best.values)
        .figure("split_keys", split_keys)
        .keys(index, &split)
        .sent_by(topic.sender_of_strays());
    let finding = if split.is_empty() {
        finding.keys(&topic.placed.index, &strays.keys)
    } else {
        finding
    };
    let routing = best.writer.map(|_| best.routing.clone());
    Some(Finding { routing, ..finding })
}

/// The likelier parts first.
fn parts(specimens: &[&Specimen]) -> Vec<Routing> {
    let keys = Vec::from_iter(specimens.iter().filter_map(|it| it.key.as_deref()));
    let common = |count: usize| count * 2 > specimens.len();
    let has = |mark: &&str| {
        common(
            keys.iter()
                .filter(|key| bstr::ByteSlice::contains_str(**key, mark))
                .count(),
        )
    };
    let marks = SEPARATORS.into_iter().filter(has).map(String::from);
    let splits = [
        Routing::Before,
        Routing::BeforeLast,
        Routing::After,
        Routing::AfterLast,
    ];

    let named = specimens.iter().flat_map(|specimen| {
        let fields =
            |json: &Option<Box<[u8]>>| json_fields::fields(json.as_deref().unwrap_or_default());
        let key = fields(&specimen.key)
            .into_iter()
            .map(|it| Routing::KeyField(it.0));
        let value = fields(&specimen.value)
            .into_iter()
            .map(|it| Routing::ValueField(it.0));
        let headers = specimen
            .headers
            .iter()
            .filter_map(|it| str::from_utf8(&it.0).ok());
        Vec::from_iter(
            key.chain(value)
                .chain(headers.map(|name| Routing::Header(name.to_owned()))),
        )
    });
    // The name goes into a command that the user will paste.
    let is_plain = |it: &Routing| {
        it.to_string()
            .chars()
            .all(|c| c == ' ' || c.is_ascii_graphic() || c.is_alphanumeric())
    };
    let named = histogram(named)
        .into_iter()
        .filter(|it| common(it.1) && is_plain(&it.0));

    // A time as a long starts with a zero byte.
    let has_binary = has(&"\0");
    let longest = keys.iter().map(|key| key.len()).max().unwrap_or(0);
    (named.map(|it| it.0).take(MAX_NAMED_PARTS))
        .chain(
            WINDOW_BYTES
                .into_iter()
                .filter(|&it| it < longest && has_binary)
                .map(Routing::DropLast),
        )
        .chain(marks.flat_map(|mark| splits.map(|split| split(mark.clone()))))
        .chain((1..longest.min(MAX_PREFIX_BYTES + 1)).map(Routing::First))
        .collect()
}

fn fit(topic: &Topic, routing: Routing, specimens: &[&Specimen]) -> Option<Fit> {
    // However often a key is repeated in a partition, it is one piece of evidence.
    let mut by_part = BTreeMap::<Vec<u8>, BTreeSet<(&[u8], i32)>>::new();
    let mut is_whole_key = true;
    for specimen in specimens {
        if let Some(part) = specimen.with_record(|record| Some(routing.part(record)?.into_owned()))
        {
            let key = specimen.key.as_deref()?;
            is_whole_key &= key == part;
            by_part
                .entry(part)
                .or_default()
                .insert((key, specimen.partition));
        }
    }
    let places = by_part.values().flatten().map(|it| it.1);
    let homes = by_part
        .iter()
        .filter_map(|(part, it)| Some((&part[..], commonest(it.iter().map(|it| it.1))?)));
    let homes = Vec::from_iter(homes);
    let repeats = places.clone().count() - homes.len();
    let agreeing = homes.iter().map(|(_, (_, keys))| keys - 1).sum::<usize>();
    if is_whole_key || (agreeing as f64) < PURITY * repeats as f64 {
        return None;
    }
    let agreement = surprise(agreeing, repeats, collision_rate(places));
    let is_proven = agreement >= REQUIRED + MULTIPLICITY;
    let writer = fitting_writer(
        topic,
        &Vec::from_iter(homes.iter().map(|it| (it.0, it.1.0))),
        is_proven,
    );
    (is_proven || writer.is_some()).then_some(Fit {
        routing,
        values: homes.len(),
        agreement,
        writer,
    })
}

/// Once the part is known to decide, a few values are enough to suggest a common scheme.
fn fitting_writer(topic: &Topic, homes: &[(&[u8], i32)], is_proven: bool) -> Option<Candidate> {
    let lowest = topic.partitions.get();
    let highest = lowest
        + if topic.options.partitions.is_some() {
            0
        } else {
            HIGHER_COUNTS
        };
    let counts = (lowest..=highest).filter_map(|it| PartitionCount::new(it.into()).ok());
    let mut candidates = counts.flat_map(|count| {
        Scheme::ALL
            .iter()
            .map(move |&scheme| Candidate { scheme, count })
    });
    let allowed_misses = ((1.0 - PURITY) * homes.len() as f64) as usize;
    let tried = (Scheme::ALL.len() as f64 * f64::from(highest - lowest + 1)).ln();
    candidates.find(|candidate| {
        let misses = homes
            .iter()
            .filter(|(part, home)| candidate.partition(part) != *home);
        let misses = misses.take(allowed_misses + 1).count();
        let odds = surprise(
            homes.len() - misses,
            homes.len(),
            1.0 / f64::from(candidate.count.get()),
        );
        let is_common =
            Scheme::COMMON.contains(&candidate.scheme) && candidate.count == topic.partitions;
        let needed = match is_proven {
            true if is_common => MULTIPLICITY,
            true => MULTIPLICITY + tried,
            false => REQUIRED + MULTIPLICITY + tried,
        };
        misses <= allowed_misses && odds >= needed
    })
}
