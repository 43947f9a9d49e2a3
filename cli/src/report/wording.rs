//! The sentences that the terminal and the page share.

use kpart::audit::{
    Expectation, LabelShares, Outcome, SampleRecord, SplitKey, Strength, Verdict, Writer,
};
use kpart::words::{brief_time, counted, exact_time, number, percent, shown, some_of};

use super::{NO_SCHEME, View, tally};

/// With fewer keys than this, finding no matching scheme says little about the producers.
const FEW_KEYS: u64 = 30;

impl View<'_> {
    /// The answer in a word, and in a sentence. It names the findings, if there are any.
    pub(super) fn headline(&self) -> (String, String) {
        let report = self.report;
        let (mut word, mut sentence) = self.verdict();
        if !report.findings.is_empty() {
            sentence = format!("{}.", tally(&report.findings));
            word = match report.verdict {
                Verdict::Mixed | Verdict::Unexplained => word,
                _ if report.has_fault() => "BROKEN",
                _ => "CHECK",
            };
        }
        let partial = if report.partial { " (partial)" } else { "" };
        (format!("{word}{partial}"), sentence)
    }

    /// The answer about placement alone.
    pub fn verdict(&self) -> (&'static str, String) {
        let report = self.report;
        let (word, sentence) = match (report.verdict, &report.writers[..]) {
            (Verdict::Consistent, _) if report.partitions.get() == 1 => (
                "CONSISTENT",
                "the topic has one partition, where every scheme agrees.".to_owned(),
            ),
            (Verdict::Consistent, [writer]) => {
                let which = match report.damaged_records {
                    0 => "every keyed record that was read",
                    _ => "every record whose key is intact",
                };
                (
                    "CONSISTENT",
                    format!("{} explains {which}.", self.writer_name(writer)),
                )
            }
            (Verdict::Mixed, writers) => {
                let names = some_of(writers.iter().map(|it| self.writer_name(it)), 4);
                (
                    "MIXED",
                    format!("{} writers place keys differently: {names}.", writers.len()),
                )
            }
            (Verdict::Unexplained, [writer]) => {
                let (name, share) = (self.writer_name(writer), percent(report.unexplained.share));
                (
                    "UNEXPLAINED",
                    format!("beside {name}, {share} of keyed records fit {NO_SCHEME}."),
                )
            }
            (Verdict::Unexplained, _) if report.keys < FEW_KEYS => (
                "UNEXPLAINED",
                "there are too few keys to name a writer.".to_owned(),
            ),
            (Verdict::Unexplained, _) => ("UNEXPLAINED", format!("the records fit {NO_SCHEME}.")),
            _ => ("INCONCLUSIVE", self.lack_of_evidence()),
        };
        (word, sentence + &self.split_count())
    }

    fn lack_of_evidence(&self) -> String {
        let report = self.report;
        if report.records == 0 {
            "there are no records.".to_owned()
        } else if report.damaged_records > 0 {
            "the dump has too little of the keys' bytes.".to_owned()
        } else if report.keyed_records == 0 {
            "no record has a key to place it by.".to_owned()
        } else if report.partitions.get() == 1 {
            "every record is in partition 0, which proves nothing without -n.".to_owned()
        } else if !report.every_record_checked {
            "only a sample of the keys could be checked.".to_owned()
        } else {
            format!(
                "{} cannot show who wrote them.",
                counted(report.keys, "key")
            )
        }
    }

    fn split_count(&self) -> String {
        let report = self.report;
        match report.split_keys {
            0 if report.verdict == Verdict::Inconclusive => String::new(),
            0 if report.estimated && report.verdict != Verdict::Consistent => {
                " No key is known to be split.".to_owned()
            }
            0 if report.earlier.is_some() || report.later_records > 0 || self.origin.is_sample => {
                " No key is split within the window.".to_owned()
            }
            0 => " No key is split.".to_owned(),
            split => format!(
                " {} of {} {} split.",
                self.about(split),
                self.about_counted(report.keys, "key"),
                if split == 1 { "is" } else { "are" }
            ),
        }
    }

    /// What was read.
    pub fn scope(&self) -> String {
        let report = self.report;
        let topic = (self.origin.topic.as_ref()).map(|name| shown(name.as_bytes()));
        let mut text = format!("{}: ", topic.as_deref().unwrap_or("The dump"));
        text += &counted(report.records, "record");
        text.extend(
            self.read
                .since
                .map(|time| format!(" since {}", brief_time(time))),
        );
        text.extend(
            self.bookmark
                .map(|it| format!(" past the bookmark of {}", it.saved_at.escape_debug())),
        );
        text.extend(
            self.read
                .until
                .map(|time| format!(" until {}", brief_time(time))),
        );
        if report.null_key_records > 0 {
            text += &format!(" ({} without a key)", number(report.null_key_records));
        }
        text += &format!(", {}", self.about_counted(report.keys, "key"));
        text += &format!(", {}", counted(report.partitions.get() as u64, "partition"));
        if report.partitions_inferred {
            text += " (inferred; give -n to be sure)";
        }
        text.extend(
            self.read
                .routing
                .as_ref()
                .map(|it| format!(", routed by {}", it.description())),
        );
        text + "."
    }

    /// The result of `--expect` in a word, and in a sentence.
    pub(super) fn gate(&self) -> Option<(&'static str, String)> {
        let (gate, name) = self.report.expectation.as_ref().zip(self.expected)?;
        let matches = format!("{name} matches {}", counted(gate.matched, "keyed record"));
        let (word, mut sentence) = match gate.outcome {
            Outcome::Pass => ("PASS", format!("{matches} and misses none.")),
            Outcome::Fail if gate.mismatched == 0 => {
                ("FAIL", format!("{matches}, but the topic has a fault."))
            }
            Outcome::Fail => ("FAIL", mismatches(gate, name)),
            Outcome::Unproven => (
                "UNPROVEN",
                format!("{matches}, but {}.", self.lack_of_proof(gate)),
            ),
        };
        if gate.unkeyed > 0 {
            sentence += &format!(
                " It could not judge {} with no key to hash.",
                counted(gate.unkeyed, "record")
            );
        }
        Some((word, sentence))
    }

    fn lack_of_proof(&self, gate: &Expectation) -> String {
        let absent = gate.required.iter().find(|it| it.keys_missing > 0);
        let producer = absent.map(|it| {
            (
                it,
                format!(
                    "{} = {}",
                    shown(it.header.as_bytes()),
                    shown(it.value.as_bytes())
                ),
            )
        });
        match producer {
            _ if gate.unchecked > 0 => {
                format!("{} could not be checked", counted(gate.unchecked, "record"))
            }
            _ if self.report.partial => "not every record was read".to_owned(),
            Some((it, name)) if it.records == 0 => format!("none has the header {name}"),
            Some((it, name)) => format!(
                "{name} has written so few keys that they may match by luck: it takes {} more",
                it.keys_missing
            ),
            None if gate.matched == 0 => "it takes at least one".to_owned(),
            None => "at one partition anything would; give -n".to_owned(),
        }
    }

    /// A writer's name, with its partition count if that is not simply the topic's.
    pub fn writer_name(&self, writer: &Writer) -> String {
        let mut writers = self.report.writers.iter().chain([writer]);
        match writers.all(|it| it.partitions == self.report.partitions) {
            _ if self.report.partitions.get() == 1 => "any scheme".to_owned(),
            true => writer.schemes[0].to_string(),
            false => format!("{} at {}", writer.schemes[0], writer.partitions),
        }
    }

    pub(super) fn evidence(&self, writer: &Writer) -> String {
        let strength = match writer.evidence {
            Strength::None => "no",
            Strength::Moderate => "moderate",
            Strength::Strong => "strong",
        };
        format!(
            "{strength} evidence from {}",
            self.about_counted(writer.keys, "key")
        )
    }

    pub(super) fn load(&self) -> Option<String> {
        let report = self.report;
        let (busiest, &most) = report.load.iter().enumerate().rev().max_by_key(|it| it.1)?;
        let times_mean = most as f64 * f64::from(report.partitions.get()) / report.records as f64;
        let empty = match report.load.iter().filter(|&&records| records == 0).count() {
            0 => String::new(),
            1 => ", and one has none".to_owned(),
            empty => format!(", and {} have none", number(empty as u64)),
        };
        (most > 0 && report.partitions.get() > 1)
            .then(|| format!("Partition {busiest} has {times_mean:.1} times the mean load{empty}."))
    }
}

fn mismatches(gate: &Expectation, name: &str) -> String {
    let all = counted(gate.matched + gate.mismatched, "keyed record");
    let mut text = format!("{name} misses {} of {all}", number(gate.mismatched));
    if gate.mismatched_empty > 0 {
        text += &format!(
            ", {} of them with an empty key",
            number(gate.mismatched_empty)
        );
    }
    text.extend(
        gate.last_mismatch
            .map(|last| format!(", the last at {}", exact_time(last))),
    );
    text + "."
}

/// Who places keys as `writer` does, naming up to `limit` clients.
pub fn users(writer: &Writer, limit: usize) -> String {
    match writer.clients.is_empty() {
        false => format!(
            "Default of {}.",
            some_of(writer.clients.iter().map(|it| it.name), limit)
        ),
        true => format!("Used by {}.", writer.schemes[0].used_by()),
    }
}

pub fn sample_record(record: &SampleRecord) -> String {
    let mut text = format!("partition {}", record.partition);
    text.extend(record.offset.map(|offset| format!(", offset {offset}")));
    text.extend(record.time.map(|time| format!(", {}", brief_time(time))));
    if !record.header_names.is_empty() {
        text += &format!(
            ", headers {}",
            some_of(record.header_names.iter().map(|it| shown(it.as_bytes())), 6)
        );
    }
    text
}

pub fn split_text(split: &SplitKey<'_>) -> String {
    let partitions = some_of(split.sites.iter().map(|site| site.partition), 6);
    let mut text = format!("{} is in partitions {partitions}", split.key);
    text.extend(split.newest.map(|newest| format!("; newest in {newest}")));
    if split.missed_tombstone {
        text += "; its tombstone missed";
    }
    text
}

pub fn label_text(row: &LabelShares) -> String {
    match &row.label {
        Some(label) => shown(label),
        None if row.overflow => "(other values)".to_owned(),
        None => "(no header)".to_owned(),
    }
}
