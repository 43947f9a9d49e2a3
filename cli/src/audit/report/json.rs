//! The report for programs. docs/audit.md lists its fields, which are kept for good.

use std::ops::RangeInclusive;

use kpart::Client;
use kpart::audit::{Attribution, Expectation, Outcome, Shares, SplitKey, Strength, Writer};
use serde_json::{Value, json};

use super::{View, strength_name, verdict_name};
use crate::audit::time;
use crate::output::key_json;

const SPLIT_KEYS: usize = 100;

pub fn json(view: &View<'_>) -> Value {
    let report = view.report;
    let splits = report.splits.iter().take(SPLIT_KEYS);
    let hot_keys = (report.hot_keys.iter())
        .map(|hot| key_json(view.visible(&hot.key), json!({ "records": hot.records })));
    let by_header = report.by_label.iter().map(|row| {
        let value = row.label.as_deref().map(String::from_utf8_lossy);
        let about = json!({ "value": value, "other_values": row.overflow, "records": row.records });
        merged(about, shares(&row.shares))
    });
    let timeline = report.timeline.iter().map(|period| {
        let about = merged(
            times(Some(&period.times)),
            json!({ "records": period.records }),
        );
        merged(about, shares(&period.shares))
    });
    let fix = report.fix.as_ref().map(|fix| {
        json!({
            "scheme": "murmur2",
            "moved_key_share": fix.moved_key_share,
            "empty_keys_pile_on": fix.empty_keys_pile_on,
        })
    });
    let expected = report.expectation.as_ref().zip(view.args.expect.as_ref());
    json!({
        "verdict": verdict_name(report.verdict),
        "records": report.records,
        "split_keys": report.split_keys,
        "writers": Value::from_iter(report.writers.iter().map(writer)),
        "unexplained": attribution(&report.unexplained),
        "topic": view.reading.topic,
        "partitions": report.partitions.get(),
        "partitions_inferred": view.reading.count_inferred,
        "partial": report.partial,
        "estimated": view.is_sampled(),
        "one_key_in": report.one_key_in,
        "keys": report.keys,
        "keyed_records": report.keyed_records,
        "null_key_records": report.null_records,
        "empty_key_records": report.empty_keys.records,
        "damaged_records": report.damaged_records,
        "missed_tombstones": report.missed_tombstones,
        "worst_split_keys": Value::from_iter(splits.map(|split| split_key(view, &split))),
        "hot_keys": Value::from_iter(hot_keys),
        "load": report.load,
        "timeline": Value::from_iter(timeline),
        "by_header": Value::from_iter(by_header),
        "fix": fix,
        "expect": expected.map(|(gate, rule)| expectation(gate, &rule.name)),
        "notes": view.notes(),
    })
}

fn writer(writer: &Writer) -> Value {
    let client = |client: &Client| json!({ "name": client.name, "fix": client.fix.advice() });
    let who = json!({
        "schemes": Value::from_iter(writer.schemes.iter().map(|scheme| scheme.name())),
        "partitions": writer.partitions.get(),
        "share": writer.attribution.share,
        "evidence": match writer.strength() {
            Strength::None => "none",
            strength => strength_name(strength),
        },
        "log10_odds": writer.log10_odds,
        "keys": writer.keys,
        "clients": Value::from_iter(writer.clients().map(client)),
    });
    merged(who, attribution(&writer.attribution))
}

fn attribution(part: &Attribution) -> Value {
    let offsets = part.offsets.iter().map(|(partition, offsets)| {
        json!({ "partition": partition, "first": offsets.start(), "last": offsets.end() })
    });
    let size = json!({ "share": part.share, "records": part.records });
    let offsets = json!({ "offsets": Value::from_iter(offsets) });
    merged(merged(size, times(part.times.as_ref())), offsets)
}

fn times(times: Option<&RangeInclusive<i64>>) -> Value {
    json!({
        "first_time": times.map(|times| time::exact(*times.start())),
        "last_time": times.map(|times| time::exact(*times.end())),
    })
}

fn shares(shares: &Shares) -> Value {
    json!({ "writer_shares": shares.writers, "unexplained_share": shares.unexplained })
}

fn split_key(view: &View<'_>, split: &SplitKey<'_>) -> Value {
    let sites = split.sites.iter().map(|site| {
        json!({
            "partition": site.partition,
            "records": site.records,
            "last_offset": site.last_offset,
            "last_time": site.last_time.map(time::exact),
            "ends_in_tombstone": site.ends_in_tombstone,
        })
    });
    let fields = json!({
        "partitions": Value::from_iter(sites),
        "newest_partition": split.newest,
        "missed_tombstone": split.missed_tombstone,
    });
    key_json(view.visible(split.key), fields)
}

fn expectation(gate: &Expectation, name: &str) -> Value {
    json!({
        "scheme": name,
        "outcome": match gate.outcome {
            Outcome::Met => "pass",
            Outcome::Broken => "fail",
            Outcome::Unproven => "unproven",
        },
        "matched": gate.matched,
        "mismatched": gate.mismatched,
        "unchecked": gate.unchecked,
        "last_mismatch_time": gate.last_mismatch.map(time::exact),
    })
}

fn merged(mut object: Value, more: Value) -> Value {
    if let (Value::Object(object), Value::Object(more)) = (&mut object, more) {
        object.extend(more);
    }
    object
}
