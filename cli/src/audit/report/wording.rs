//! The sentences that the terminal and the page share.

use kpart::audit::{Attribution, Expectation, LabelShares, Outcome, SplitKey, Verdict, Writer};
use kpart::{Client, ClientKind, Scheme};

use super::{View, percent, some_of, strength_name, verdict_name};
use crate::audit::time;
use crate::output::{counted, number, shown};

pub const NO_SCHEME: &str = "no known scheme";

impl View<'_> {
    /// The answer in a word, and in a sentence.
    pub(super) fn headline(&self) -> (String, String) {
        let mut word = verdict_name(self.report.verdict).to_uppercase();
        if self.report.partial {
            word += " (partial)";
        }
        (word, format!("{}{}", self.finding(), self.split_count()))
    }

    fn finding(&self) -> String {
        let report = self.report;
        let unexplained = percent(report.unexplained.share);
        match (report.verdict, &report.writers[..]) {
            (Verdict::Consistent, _) if report.partitions.get() == 1 => {
                "the topic has one partition, where every scheme agrees.".to_owned()
            }
            (Verdict::Consistent, [writer]) => {
                let which = match (report.damaged_records, self.is_sampled()) {
                    (1.., _) => "every record whose key is intact",
                    (0, true) => "every sampled record",
                    (0, false) => "every keyed record",
                };
                format!("{} explains {which}.", self.writer_name(writer))
            }
            (Verdict::Mixed, writers) => {
                let names = some_of(writers.iter().map(|it| self.writer_name(it)), 4);
                format!("{} writers place keys differently: {names}.", writers.len())
            }
            (Verdict::Unexplained, [writer]) => format!(
                "beside {}, {unexplained} of keyed records fit {NO_SCHEME}.",
                self.writer_name(writer)
            ),
            (Verdict::Unexplained, _) if report.keys < FEW_KEYS => {
                "there are too few keys to name a writer.".to_owned()
            }
            (Verdict::Unexplained, _) => format!("the records fit {NO_SCHEME}."),
            _ => self.lack_of_evidence(),
        }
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
            _ if report.verdict == Verdict::Inconclusive && report.split_keys == 0 => String::new(),
            0 if self.is_sampled() => " No sampled key is split.".to_owned(),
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
    pub(super) fn scope(&self) -> String {
        let report = self.report;
        let topic = (self.reading.topic.as_ref()).map(|name| shown(name.as_bytes()));
        let mut text = format!("{}: ", topic.as_deref().unwrap_or("The dump"));
        text += &counted(report.records, "record");
        if let Some(since) = self.args.since {
            text += &format!(" since {} UTC", time::brief(since));
        }
        if report.null_records > 0 {
            text += &format!(" ({} without a key)", number(report.null_records));
        }
        text += &format!(", {}", self.about_counted(report.keys, "key"));
        text += &format!(", {}", counted(report.partitions.get() as u64, "partition"));
        if self.reading.count_inferred {
            text += " (inferred; give -n to be sure)";
        }
        text + "."
    }

    /// The result of `--expect` in a word, and in a sentence.
    pub(super) fn gate(&self) -> Option<(&'static str, String)> {
        let (gate, name) = (
            self.report.expectation.as_ref()?,
            &self.args.expect.as_ref()?.name,
        );
        let matched = counted(gate.matched, "keyed record");
        Some(match gate.outcome {
            Outcome::Met => ("PASS", format!("{name} matches {matched} and misses none.")),
            Outcome::Broken => ("FAIL", mismatches(gate, name)),
            Outcome::Unproven => {
                let reason = match gate.matched {
                    _ if gate.unchecked > 0 => {
                        format!("{} could not be checked", counted(gate.unchecked, "record"))
                    }
                    _ if self.report.partial => "the read was cut short".to_owned(),
                    0 => "it takes at least one".to_owned(),
                    _ => "at one partition anything would; give -n".to_owned(),
                };
                (
                    "UNPROVEN",
                    format!("{name} matches {matched}, but {reason}."),
                )
            }
        })
    }

    /// With its count, where that is not simply the topic's.
    pub(super) fn writer_name(&self, writer: &Writer) -> String {
        let mut writers = self.report.writers.iter();
        match writers.all(|it| it.partitions == self.report.partitions) {
            _ if self.report.partitions.get() == 1 => "any scheme".to_owned(),
            true => writer.schemes[0].to_string(),
            false => format!("{} at {}", writer.schemes[0], writer.partitions),
        }
    }

    pub(super) fn evidence(&self, writer: &Writer) -> String {
        let keys = self.about_counted(writer.keys, "key");
        format!("{} evidence from {keys}", strength_name(writer.strength()))
    }

    /// What could have written the records that no scheme explains.
    pub(super) fn unexplained_causes(&self) -> String {
        let Attribution {
            records,
            only_partition,
            ..
        } = self.report.unexplained;
        let records_text = self.about_counted(records, "record");
        match only_partition {
            _ if self.report.keys < FEW_KEYS => {
                format!("{records_text}. With more keys a scheme may show.")
            }
            Some(partition) if records > 1 => format!(
                "{records_text}, all in partition {partition}: a few keys of another writer, or a \
                 producer that sets the partition (confluent-kafka-go sets 0 unless told otherwise)."
            ),
            _ => format!(
                "{records_text}: round-robin (the default of {}), a custom partitioner, or a writer \
                 with too few keys to name.",
                some_of(key_ignorers().map(|client| client.name), 2)
            ),
        }
    }

    pub(super) fn split_text(&self, split: &SplitKey<'_>) -> String {
        let partitions = some_of(split.sites.iter().map(|site| site.partition), 6);
        let mut text = format!("{} is in partitions {partitions}", self.key_text(split.key));
        if let Some(newest) = split.newest {
            text += &format!("; newest in {newest}");
        }
        if split.missed_tombstone {
            text += "; its tombstone missed";
        }
        text
    }

    pub(super) fn tombstones(&self) -> Option<String> {
        let missed = self.report.missed_tombstones;
        (missed > 0).then(|| {
            let keys = self.about_counted(missed, "deleted key");
            format!("The value of {keys} lives on in another partition than the tombstone.")
        })
    }

    pub(super) fn load(&self) -> Option<String> {
        let report = self.report;
        let (busiest, &most) = report.load.iter().enumerate().rev().max_by_key(|it| it.1)?;
        let mean = report.records as f64 / f64::from(report.partitions.get());
        (most > 0 && report.partitions.get() > 1).then(|| {
            let mut text = format!(
                "Partition {busiest} has {:.1} times the mean load",
                most as f64 / mean
            );
            match report.load.iter().filter(|&&records| records == 0).count() {
                0 => {}
                empty => {
                    text += &format!(
                        ", and {} none",
                        match empty {
                            1 => "one has".to_owned(),
                            _ => format!("{} have", number(empty as u64)),
                        }
                    )
                }
            }
            text + "."
        })
    }

    /// The writers that must change to agree with Java.
    pub(super) fn suspects(&self) -> impl Iterator<Item = &Writer> {
        let writers = self.report.writers.iter();
        writers.filter(|writer| self.report.fix.is_some() && writer.schemes[0] != Scheme::Murmur2)
    }

    /// What changing the suspects does, and how to do it safely.
    pub(super) fn consequences(&self) -> Vec<String> {
        let Some(fix) = &self.report.fix else {
            return Vec::new();
        };
        let mut sentences = vec![format!(
            "The switch itself moves {} of keys. So stop those producers, let the consumers drain \
             the topic, then switch.",
            percent(fix.moved_key_share)
        )];
        sentences.extend(fix.empty_keys_pile_on.map(|partition| {
            format!(
                "It also piles all empty keys ({} so far) onto partition {partition}. Send null instead.",
                counted(self.report.empty_keys.records, "record")
            )
        }));
        sentences
    }

    pub(super) fn proof(&self) -> Option<&'static str> {
        let is_finding = matches!(self.report.verdict, Verdict::Mixed | Verdict::Unexplained);
        (is_finding && self.args.expect.is_none())
            .then_some("Audit again with --expect murmur2 --since TIME, the time of the switch.")
    }

    pub(super) fn resize(&self) -> Option<String> {
        let now = self.report.partitions;
        let mut earlier: Vec<_> = self.report.writers.iter().map(|it| it.partitions).collect();
        earlier.retain(|&count| count < now);
        earlier.sort();
        earlier.dedup();
        (!earlier.is_empty()).then(|| {
            format!(
                "The topic seems to have grown from {} to {now} partitions, and a resize moves keys. \
                 A producer that still uses an old count needs fresh metadata or a restart.",
                some_of(earlier, 4)
            )
        })
    }

    pub(super) fn notes(&self) -> Vec<String> {
        let report = self.report;
        let mut notes = self.reading.notes.clone();
        if self.is_sampled() {
            notes.push(format!(
                "The keys passed --max-memory. Shares, and figures with ~, are estimates from a \
                 sample of one key in {}. Only its split keys are listed.",
                number(report.one_key_in)
            ));
        }
        if let (Verdict::Consistent, [writer]) = (report.verdict, &report.writers[..]) {
            if writer.schemes[0] != Scheme::Murmur2 {
                notes.push(format!(
                    "This topic will not co-partition with topics that Java's murmur2 wrote, so \
                     joins in Kafka Streams or ksqlDB would miss. Keep every new producer on {}.",
                    writer.schemes[0]
                ));
            }
            notes.extend(
                report
                    .detection_limit
                    .filter(|&limit| limit >= 0.01)
                    .map(|limit| {
                        format!(
                            "With so few keys, a writer of under {} of them could hide.",
                            percent(limit)
                        )
                    }),
            );
        }
        if report.empty_keys.unkeyed && report.empty_keys.records > 0 {
            notes.push(format!(
                "The verdict leaves out {} with an empty key, which some clients do not hash.",
                counted(report.empty_keys.records, "record")
            ));
        }
        if let Some(name) = &self.args.by_header
            && report.by_label.is_empty()
            && report.verdict != Verdict::Inconclusive
        {
            notes.push(format!(
                "No keyed record has the header {}.",
                shown(name.as_bytes())
            ));
        }
        notes
    }
}

/// Below this, that no scheme stands out says little about the producers.
const FEW_KEYS: u64 = 30;

fn mismatches(gate: &Expectation, name: &str) -> String {
    let all = counted(gate.matched + gate.mismatched, "keyed record");
    let mut text = format!("{name} misses {} of {all}", number(gate.mismatched));
    if gate.mismatched_empty > 0 {
        text += &format!(
            ", {} of them with an empty key",
            number(gate.mismatched_empty)
        );
    }
    if let Some(last) = gate.last_mismatch {
        text += &format!(", the last at {}", time::exact(last));
    }
    text + "."
}

pub fn key_ignorers() -> impl Iterator<Item = &'static Client> {
    let ignores_key = |it: &&Client| it.kind == ClientKind::Library && it.rule.scheme().is_none();
    Client::ALL.iter().filter(ignores_key)
}

/// Who places keys as `writer` does, naming up to `limit` clients.
pub fn users(writer: &Writer, limit: usize) -> String {
    match writer.clients().next() {
        Some(_) => format!(
            "Default of {}.",
            some_of(writer.clients().map(|it| it.name), limit)
        ),
        None => format!("Used by {}.", writer.schemes[0].used_by()),
    }
}

pub fn ties(writer: &Writer) -> Option<String> {
    let others = &writer.schemes[1..];
    (!others.is_empty()).then(|| format!("Tied on these keys with {}.", some_of(others, 5)))
}

pub fn label_text(row: &LabelShares) -> String {
    match &row.label {
        Some(label) => shown(label),
        None if row.overflow => "(other values)".to_owned(),
        None => "(no header)".to_owned(),
    }
}
