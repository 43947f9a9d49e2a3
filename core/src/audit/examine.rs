//! Runs the second and third stages once the last record is in, and gives the verdict.

use std::cell::OnceCell;
use std::collections::BTreeMap;

use super::attribute::{Attributed, HeaderNames};
use super::collect::{Checks, Gate, Presence, Specimen, Stream, Totals, Trust};
use super::identify::{Candidate, Counts, WriterSet, find_writers};
use super::identity::Twins;
use super::key_index::KeyIndex;
use super::options::MAX_PARTITIONS;
use super::report::{Attribution, Verdict, Writer};
use super::{Audit, Options, Source, routing};
use crate::{PartitionCount, Scheme};

/// With fewer keys, and none of them split, the lack of a writer may be only a lack of data.
const KEYS_TO_RULE_OUT_WRITERS: usize = 30;
/// At this mean, a partition stays empty once in 500 million times.
const KEYS_TO_FILL_A_PARTITION: u64 = 20;

/// All that is known of a topic. Findings read it, and change nothing.
pub(super) struct Topic {
    pub options: Options,
    pub source: Source,
    pub totals: Totals,
    pub partitions: PartitionCount,
    pub verdict: Verdict,
    pub writers: Vec<Writer>,
    /// The records by what is hashed.
    pub placed: Attributed,
    /// The same for the records before the window, with their writers.
    pub earlier: Option<(Attributed, Vec<Writer>)>,
    pub specimens: Vec<Specimen>,
    pub required: Vec<Presence>,
    /// Found once, for the findings that need them.
    pub twins: OnceCell<Vec<Twins>>,
    pub whole_keys: Option<KeyIndex>,
    pub unexplained: Attribution,
    pub labels: BTreeMap<u16, Vec<u8>>,
    pub checks: Option<Checks>,
    pub out_of_order: bool,
}

pub(super) fn topic(audit: Audit) -> Topic {
    let (options, mut source) = (audit.options, audit.source);
    let out_of_order = audit.window.missed_records();
    source.partial |= out_of_order;
    let counts = Counts::new(
        options.partitions,
        audit.totals.load.len().max(1) as i32 - 1,
    );
    let collected = audit.placed.finish();
    let identified = find_writers(&collected.index, &counts);
    let writer_counts = identified.writers.iter().map(|found| found.candidate.count);
    let partitions = writer_counts.fold(counts.current, Ord::max);

    let gate = audit.gate.or_else(|| {
        let mut gate = Gate::new(options.expect?, partitions);
        for placement in &collected.index.placements {
            gate.add(collected.index.key_of(placement), *placement);
        }
        Some(gate)
    });
    let placed = Attributed::new(collected, identified.writers, partitions, source.exact);
    let header_names = audit.header_names.by_id();
    let (writers, unexplained) = placed.writers(&header_names);
    let mut topic = Topic {
        earlier: (audit.totals.before_window > 0)
            .then(|| examine_earlier(audit.earlier, &counts, partitions, source)),
        whole_keys: audit.whole_keys.map(|keys| whole_keys(keys, &placed)),
        specimens: audit.specimens.finish().0,
        labels: audit.labels.by_id(),
        checks: gate.map(Gate::finish),
        required: audit.required,
        totals: audit.totals,
        twins: OnceCell::new(),
        verdict: Verdict::Inconclusive,
        options,
        source,
        partitions,
        writers,
        placed,
        unexplained,
        out_of_order,
    };
    topic.verdict = topic.verdict(identified.one_fits_all);
    topic.source.partial |= !topic.missing_partitions().is_empty();
    topic
}

fn examine_earlier(
    stream: Stream,
    counts: &Counts,
    partitions: PartitionCount,
    source: Source,
) -> (Attributed, Vec<Writer>) {
    let collected = stream.finish();
    let found = find_writers(&collected.index, counts).writers;
    let earlier = Attributed::new(collected, found, partitions, source.exact);
    let (writers, _) = earlier.writers(&HeaderNames::new());
    (earlier, writers)
}

/// Indexes the records by their whole keys, where the routing hashes only a part. No writer can
/// confirm a whole key, so ambiguous keys count only if none of the hashed parts was left out.
fn whole_keys(stream: Stream, placed: &Attributed) -> KeyIndex {
    let mut index = stream.finish().index;
    for at in 0..index.placements.len() {
        let placement = &index.placements[at];
        let is_doubtful = placement.trust != Trust::Exact && placed.doubts_dismissed > 0;
        if is_doubtful || index.key_of(placement).is_empty() {
            index.dismiss(at);
        }
    }
    index
}

impl Topic {
    /// The records by their keys, whatever is hashed.
    pub(super) fn keys(&self) -> &KeyIndex {
        self.whole_keys.as_ref().unwrap_or(&self.placed.index)
    }

    /// Everything matches at one partition, and a dump may show only one by chance.
    pub(super) fn count_is_unknown(&self) -> bool {
        self.options.partitions.is_none() && self.partitions.get() == 1
    }

    /// What was passed as keys may be values, which no report should call keys.
    pub(super) fn keys_are_unconfirmed(&self) -> bool {
        self.source.keys_assumed && self.writers.is_empty()
    }

    /// Where keys belong: by the expected scheme, or else by the largest writer's.
    pub(super) fn target(&self) -> Option<Candidate> {
        let expected = self.options.expect.and_then(|rule| rule.scheme());
        let scheme = expected.or(self.writers.first().map(|it| it.schemes[0]))?;
        let count = self.partitions;
        Some(Candidate { scheme, count })
    }

    /// The writers that explain a sampled record, unless it has nothing to hash.
    pub(super) fn explainers_of(&self, specimen: &Specimen) -> Option<WriterSet> {
        specimen.with_record(|record| {
            let hashed = routing::hashed(self.options.routing.as_ref(), record)?;
            (!hashed.is_empty()).then(|| self.placed.explainers_of(&hashed, record.partition))
        })
    }

    pub(super) fn every_record_checked(&self) -> bool {
        let index = &self.placed.index;
        let leads = |(checked, writer): (Candidate, &Writer)| {
            checked.count == writer.partitions && writer.schemes.contains(&checked.scheme)
        };
        index.one_key_in == 1
            || self.partitions.get() == 1
            || (index.explains_dropped.zip(self.writers.first())).is_some_and(leads)
    }

    fn verdict(&self, one_fits_all: bool) -> Verdict {
        let index = &self.placed.index;
        let enough_keys = index.keys().count() >= KEYS_TO_RULE_OUT_WRITERS
            && !one_fits_all
            && !self.count_is_unknown();
        match self.writers.len() {
            0 if self.source.keys_assumed => Verdict::Inconclusive,
            0 if enough_keys || index.keys().any(|key| index.is_split(key)) => Verdict::Unexplained,
            0 => Verdict::Inconclusive,
            1 if self.unexplained.records > 0 => Verdict::Unexplained,
            1 if self.placed.doubts_hide_strays || !self.every_record_checked() => {
                Verdict::Inconclusive
            }
            1 => Verdict::Consistent,
            _ => Verdict::Mixed,
        }
    }

    /// The partitions that the source must have left out, because a hash of so many keys leaves
    /// none empty.
    pub(super) fn missing_partitions(&self) -> Vec<i32> {
        let count = self.partitions.get();
        // Other hashes keep some patterns of the keys, most of all in their low bits.
        let spreads = |writer: &Writer| match writer.schemes[0] {
            Scheme::Murmur2 => true,
            Scheme::Crc32 => count.count_ones() > 1,
            Scheme::Fnv1a => count % 2 == 1,
            _ => false,
        };
        let load = |partition: i32| {
            self.totals
                .load
                .get(partition as usize)
                .copied()
                .unwrap_or(0)
        };
        let used = self
            .totals
            .load
            .iter()
            .filter(|&&records| records > 0)
            .count() as u64;
        let fills_all = |it: &Writer| {
            it.partitions == self.partitions
                && spreads(it)
                && it.keys >= KEYS_TO_FILL_A_PARTITION * used
        };
        match self.source.may_lack_partitions && self.writers.first().is_some_and(fills_all) {
            true => Vec::from_iter((0..count.min(MAX_PARTITIONS)).filter(|&it| load(it) == 0)),
            false => Vec::new(),
        }
    }

    /// The partition that gets every empty key under `scheme`, if they are spread today.
    pub(super) fn empty_keys_pile_on(&self, scheme: Scheme) -> Option<i32> {
        let are_spread = self.placed.empty_keys_unkeyed && self.totals.empty_keys.records > 0;
        are_spread.then(|| scheme.partition(b"", self.partitions))
    }
}
