//! The last stage: writes the report.

use super::examine::Topic;
use super::options::MAX_PARTITIONS;
use super::report::{Attribution, Earlier, Fix, Report, Verdict};
use super::split_keys::{self, SplitKeys};
use super::{Expectation, Finding, findings};
use crate::Scheme;

pub(super) fn report(topic: Topic) -> Report {
    let findings = findings::of(&topic);
    report_with(topic, findings)
}

pub(super) fn report_with(topic: Topic, findings: Vec<Finding>) -> Report {
    let expectation = (topic.checks.as_ref()).map(|it| Expectation::new(it, &topic, &findings));
    let (totals, placed) = (&topic.totals, &topic.placed);
    let records = totals.records();
    let empty_unkeyed = u64::from(placed.empty_keys_unkeyed) * totals.empty_keys.records;
    let keyed = records.saturating_sub(totals.null_keys.records + empty_unkeyed + totals.unrouted);
    let damaged_records = (totals.lost_keys + placed.doubts_dismissed).min(keyed);
    let concluded = topic.verdict != Verdict::Inconclusive;
    let are_keys = !topic.keys_are_unconfirmed();

    let timeline = if concluded {
        placed.timeline()
    } else {
        Vec::new()
    };
    let by_label = placed.by_label(&topic.labels, &totals.null_keys_by_label);
    let (fix, detection_limit) = (topic.fix(), topic.detection_limit());
    let (target, every_record_checked) = (topic.target(), topic.every_record_checked());
    let index = topic.keys();
    let (keys, one_key_in) = (index.weigh(index.keys()), index.one_key_in);
    let one_key_in = one_key_in.max(placed.index.one_key_in);
    let hot_keys = are_keys.then(|| split_keys::hot_keys(index));
    let missing_partitions = topic.missing_partitions();
    let empty_keys_unkeyed = placed.empty_keys_unkeyed;

    let Topic { mut totals, .. } = topic;
    let splits = SplitKeys::new(topic.placed.index, topic.whole_keys, target, are_keys);
    (totals.load).resize(topic.partitions.get().min(MAX_PARTITIONS) as usize, 0);
    Report {
        verdict: topic.verdict,
        findings,
        records,
        split_keys: splits.estimated_count(),
        writers: topic.writers,
        unexplained: if concluded {
            topic.unexplained
        } else {
            Attribution::default()
        },
        partitions: topic.partitions,
        partitions_inferred: topic.options.partitions.is_none(),
        partial: topic.source.partial,
        out_of_order: topic.out_of_order,
        missing_partitions,
        estimated: one_key_in > 1,
        one_key_in,
        every_record_checked,
        keys,
        keyed_records: keyed - damaged_records,
        null_key_records: totals.null_keys.records,
        empty_key_records: totals.empty_keys.records,
        empty_keys_unkeyed,
        damaged_records,
        unrouted_records: totals.unrouted,
        later_records: totals.after_window,
        earlier: topic.earlier.map(|(_, writers)| Earlier {
            records: totals.before_window,
            writers,
        }),
        missed_tombstones: splits.missed_tombstones(),
        splits,
        hot_keys: hot_keys.unwrap_or_default(),
        load: totals.load,
        timeline,
        by_label,
        fix: fix.filter(|_| concluded),
        expectation,
        detection_limit,
    }
}

impl Topic {
    fn fix(&self) -> Option<Fix> {
        let (scheme, index) = (Scheme::Murmur2, &self.placed.index);
        let moved = self.placed.keys_moved_by(scheme);
        (moved > 0).then(|| Fix {
            scheme,
            moved_key_share: moved as f64 / index.weigh(index.keys()) as f64,
            empty_keys_pile_on: self.empty_keys_pile_on(scheme),
        })
    }

    /// The smallest second writer that would have shown, by the statistical rule of three. It
    /// assumes an unrelated hash.
    fn detection_limit(&self) -> Option<f64> {
        let disagreement = 1.0 - 1.0 / f64::from(self.partitions.get());
        let keys = self.placed.index.keys().count() as f64;
        (self.verdict == Verdict::Consistent && self.partitions.get() > 1)
            .then(|| (3.0 / (keys * disagreement)).min(1.0))
    }
}
