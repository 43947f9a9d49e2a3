//! Many records have no key, or one that says nothing of them.

use super::Finding;
use super::support::when;
use crate::audit::collect::{Specimen, Tally, is_placeholder};
use crate::audit::examine::Topic;
use crate::words::{brief_time, counted, percent};

/// A smaller share of null keys is common on healthy topics.
const NULL_SHARE: f64 = 0.15;
/// Empty keys and placeholders are seldom meant, and pile up in one partition.
const BLANK_SHARE: f64 = 0.05;
const CONSTANT_SHARE: f64 = 0.95;
/// Fewer records, in all, in a row or from one sender, show no pattern.
const MIN_RECORDS: u64 = 20;

pub fn find(topic: &Topic) -> Option<Finding> {
    let mut finding = missing(topic).or_else(|| constant(topic))?;
    if topic.options.compacted {
        finding.summary +=
            " The topic is compacted, so it keeps only the last record of each such key.";
    }
    Some(finding.fault_if(topic.options.compacted))
}

fn is_keyless(specimen: &Specimen) -> bool {
    (specimen.key.as_deref()).is_none_or(|key| key.is_empty() || is_placeholder(key))
}

fn missing(topic: &Topic) -> Option<Finding> {
    let totals = &topic.totals;
    let kinds = [
        (totals.null_keys, "a null key"),
        (totals.empty_keys, "an empty key"),
        (
            totals.placeholder_keys,
            "the text null, or a like word for a missing key",
        ),
    ];
    let [null, empty, placeholder] = kinds.map(|it| it.0.records);
    let share = |records: u64| records as f64 / totals.records() as f64;
    let (keyless, blank) = (null + empty + placeholder, empty + placeholder);
    let last_key = totals.other_keys.times.last();
    let keyless_since = last_key.filter(|&last| {
        topic
            .specimens
            .iter()
            .filter(|it| it.time > Some(last))
            .count() as u64
            >= MIN_RECORDS
    });
    let sender = topic.sender(is_keyless).filter(|_| keyless >= MIN_RECORDS);
    let is_notable = keyless == totals.records()
        || (keyless >= 5 && (share(keyless) >= NULL_SHARE || share(blank) >= BLANK_SHARE))
        || keyless_since.is_some()
        || sender.is_some();
    if keyless == 0 || !is_notable {
        return None;
    }

    let part = |(tally, kind): (Tally, &str)| {
        let (records, times) = (counted(tally.records, "record"), when(tally.times));
        format!(
            "{records}, or {}, with {kind}{times}",
            percent(share(tally.records))
        )
    };
    let parts = Vec::from_iter(kinds.into_iter().filter(|it| it.0.records > 0).map(part));
    let mut summary = format!("The topic has {}.", parts.join("; and "));
    summary.extend(
        keyless_since
            .map(|last| format!(" No record has had a real key since {}.", brief_time(last))),
    );
    if totals.null_keys.times.ends_before(totals.empty_keys.times) {
        summary += " Null keys gave way to empty ones, as after a change of client or serializer.";
    }
    if null > 0 {
        summary += " Records with a null key are outside every check here, and tables, joins and compaction cannot use them.";
    }
    if blank > 0 {
        summary += " A client that hashes such a key sends all its records to one partition.";
    }
    let fix = match blank {
        0 => {
            "Set each record's key to the id of the entity that it is about. If order does not matter for those records, null is right."
        }
        _ => {
            "Send a real null where there is no key, before any serializer sees it, or set the key to the id of the entity."
        }
    };
    let index = topic.keys();
    let placeholders = index
        .keys()
        .filter(|&key| index.key(key).is_empty() || is_placeholder(index.key(key)));
    let finding = Finding::hint(summary, fix)
        .figure("null_key_records", null)
        .figure("empty_key_records", empty)
        .figure("placeholder_key_records", placeholder)
        .figure("share", share(keyless));
    Some(
        finding
            .keys(index, &Vec::from_iter(placeholders))
            .sent_by(sender),
    )
}

fn constant(topic: &Topic) -> Option<Finding> {
    let index = topic.keys();
    let key = index.keys().max_by_key(|&key| index.records(key))?;
    let (records, all) = (index.records(key), topic.totals.records());
    let share = records as f64 / all as f64;
    let others = index
        .keys()
        .filter(|&other| other != key)
        .flat_map(|other| index.counted(other));
    let others_end = others.filter_map(|it| it.times.last()).max();
    let start = index.counted(key).filter_map(|it| it.times.first()).min();
    // Compaction leaves the same picture of a key that was busy lately.
    let start = start.filter(|_| !topic.options.compacted);
    let took_over =
        start.filter(|&start| others_end.is_some_and(|end| end < start) && share >= NULL_SHARE);
    let extent = match took_over {
        _ if records < MIN_RECORDS => return None,
        Some(start) => format!("Since {}, one key has held every record", brief_time(start)),
        None if share >= CONSTANT_SHARE => {
            format!("One key holds {} of the records", percent(share.min(1.0)))
        }
        None => return None,
    };
    let summary = format!(
        "{extent}, so a hash sends them all to one partition. The key is likely a constant in the producer's settings."
    );
    let fix = "Take the key from the field that names the entity, or send no key.";
    Some(
        Finding::hint(summary, fix)
            .figure("records", records)
            .figure("share", share)
            .keys(index, &[key]),
    )
}
