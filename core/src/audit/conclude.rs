//! From the writers that the search found to the verdict and the report.

use super::damage::{self, SplitKeys};
use super::explained::Explained;
use super::gate::Gate;
use super::observed::{Candidate, Observed};
use super::report::{Attribution, EmptyKeys, Report, Verdict};
use super::search::{Findings, Found, Search};
use super::{Audit, MAX_PARTITIONS};
use crate::{PartitionCount, Scheme};

/// With fewer keys, and none of them split, the lack of a writer may be only a lack of data.
const KEYS_TO_RULE_OUT_WRITERS: usize = 30;

pub(super) fn report(audit: Audit) -> Report {
    let Audit {
        options,
        mut totals,
        table,
        sample,
        ..
    } = audit;
    let one_key_in = table.one_in();
    let observed = Observed::new(table);
    let inferred = options.partitions.is_none();
    let lowest = PartitionCount::new(totals.load.len().max(1) as i64).expect("partitions are few");
    let count = options.partitions.unwrap_or(lowest);
    let Findings {
        writers,
        one_fits_all,
    } = match options.partitions {
        Some(count) if count.get() == 1 => every_scheme(&observed, count),
        _ => Search::new(&observed, count, inferred).run(),
    };
    let partitions = (writers.iter().map(|found| found.candidate.count)).fold(count, Ord::max);

    let gate = audit.gate.or_else(|| {
        let mut gate = Gate::new(options.expect?, partitions);
        for placement in &observed.placements {
            gate.add(observed.key_of(placement), *placement);
        }
        Some(gate)
    });
    // Everything matches at one partition, and a dump may show only one by chance.
    let count_unknown = inferred && partitions.get() == 1;
    let expectation = gate.map(|gate| gate.finish(totals.lost, !audit.partial && !count_unknown));

    let topic = Explained::new(observed, sample, writers, partitions, one_key_in);
    let empty_keys = EmptyKeys {
        records: totals.empty,
        unkeyed: topic.empty_keys_unkeyed,
    };
    let records: u64 = totals.load.iter().sum();
    let unkeyed = totals.null + u64::from(empty_keys.unkeyed) * totals.empty;
    let damaged_records = (totals.lost + topic.doubts_dismissed).min(records - unkeyed);
    let keyed_records = records - unkeyed - damaged_records;

    let (writers, mut unexplained) = topic.attribute();
    let kept_keys = topic.keys().count();
    let timeline = topic.timeline();
    let by_label = topic.by_label(audit.labels);
    let fix = topic.fix(empty_keys);
    let mut hot_keys = match one_key_in {
        1 => damage::hot_keys(&topic.observed),
        _ => damage::estimated_hot_keys(&topic.sample),
    };
    let doubts_hide_strays = topic.doubts_hide_strays;
    let mut splits = SplitKeys::new(topic.observed);
    if audit.keys_assumed && writers.is_empty() {
        // These may be values, which no report should call keys.
        splits.clear();
        hot_keys.clear();
    }
    let split_keys = splits.iter().len();

    let enough_keys = kept_keys >= KEYS_TO_RULE_OUT_WRITERS && !one_fits_all && !count_unknown;
    let verdict = match writers.len() {
        0 if audit.keys_assumed => Verdict::Inconclusive,
        0 if enough_keys || split_keys > 0 => Verdict::Unexplained,
        0 => Verdict::Inconclusive,
        1 if unexplained.records > 0 => Verdict::Unexplained,
        1 if doubts_hide_strays => Verdict::Inconclusive,
        1 => Verdict::Consistent,
        _ => Verdict::Mixed,
    };
    let concluded = verdict != Verdict::Inconclusive;
    if !concluded {
        unexplained = Attribution::default();
    }
    (totals.load).resize(partitions.get().min(MAX_PARTITIONS) as usize, 0);
    let scaled = |keys: usize| (keys as u64).saturating_mul(one_key_in);
    Report {
        verdict,
        partitions,
        partial: audit.partial,
        one_key_in,
        load: totals.load,
        records,
        earlier_records: totals.too_early,
        keyed_records,
        null_records: totals.null,
        damaged_records,
        empty_keys,
        keys: scaled(kept_keys),
        writers,
        unexplained,
        detection_limit: (verdict == Verdict::Consistent && partitions.get() > 1)
            .then(|| detection_limit(kept_keys, partitions)),
        split_keys: scaled(split_keys),
        missed_tombstones: scaled(splits.missed_tombstones()),
        splits,
        hot_keys,
        timeline: if concluded { timeline } else { Vec::new() },
        by_label: if concluded { by_label } else { Vec::new() },
        fix: fix.filter(|_| concluded),
        expectation,
    }
}

/// In a topic of one partition no key can be split, and every scheme explains every record.
fn every_scheme(observed: &Observed, count: PartitionCount) -> Findings {
    let found = Found {
        candidate: Candidate {
            scheme: Scheme::ALL[0],
            count,
        },
        schemes: Scheme::ALL.to_vec(),
        keys: observed.key_count(),
        log_odds: 0.0,
    };
    Findings {
        writers: Vec::from_iter((found.keys > 0).then_some(found)),
        one_fits_all: true,
    }
}

/// The rule of three, for a writer with an unrelated hash.
fn detection_limit(keys: usize, partitions: PartitionCount) -> f64 {
    let disagreement = 1.0 - 1.0 / f64::from(partitions.get());
    (3.0 / (keys as f64 * disagreement)).min(1.0)
}
