//! What a reader has to tell the user about a dump: each thing once, with a count and a line.

use std::collections::BTreeMap;

use crate::output::{counted, number};

/// Why a key's bytes are lost or in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Flaw {
    Replaced,
    Decoded,
    MaybeBase64,
    LineBreak,
    ExtraSeparator,
    MaybeNull,
    Padded,
    NotUtf8,
    Rounded,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Remark {
    ToolMessage,
    Continuation,
    OtherTopic,
    UnreadableOffset,
    UnreadableTime,
    TimeWithoutZone,
}

#[derive(Clone, Copy)]
struct Occurrences {
    count: u64,
    first_line: u64,
}

#[derive(Default)]
pub struct Remarks {
    remarks: BTreeMap<Remark, Occurrences>,
    flaws: BTreeMap<Flaw, Occurrences>,
}

impl Remarks {
    pub fn add(&mut self, remark: Remark, line: u64) {
        tally(&mut self.remarks, remark, line);
    }

    pub fn add_flaw(&mut self, flaw: Flaw, line: u64) {
        tally(&mut self.flaws, flaw, line);
    }

    pub fn has(&self, remark: Remark) -> bool {
        self.remarks.contains_key(&remark)
    }

    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.remarks.iter().map(|(remark, seen)| {
            let [lines, records] = ["line", "record"].map(|noun| counted(seen.count, noun));
            let what = match remark {
                Remark::ToolMessage => format!("Skipped {lines} of messages from the dumping tool"),
                Remark::Continuation => format!("Took {lines} as the rest of the record above"),
                Remark::OtherTopic => format!("Skipped {records} of other topics"),
                Remark::UnreadableOffset => format!("Could not read the offset of {records}"),
                Remark::UnreadableTime => format!(
                    "Could not read the time of {records}, as RFC 3339 or epoch milliseconds"
                ),
                Remark::TimeWithoutZone => format!("Took the time of {records} as UTC"),
            };
            format!("{what} (first on line {}).", seen.first_line)
        })
    }

    pub fn damage_note(&self, damaged_records: u64, topic: Option<&str>) -> String {
        let causes = self
            .flaws
            .iter()
            .map(|(flaw, seen)| format!("{} (first on line {})", flaw.cause(), seen.first_line));
        format!(
            "The dump has lost, or may have lost, the key's bytes in {} of its records, so the \
             verdict leaves those out: {}. {}",
            number(damaged_records),
            causes.collect::<Vec<_>>().join("; "),
            better_dump(topic)
        )
    }
}

impl Flaw {
    fn cause(self) -> &'static str {
        match self {
            Self::Replaced => "a key has U+FFFD, which jq and rpk put in place of binary",
            Self::Decoded => "a key was decoded into JSON or by a schema",
            Self::MaybeBase64 => {
                "a key may be base64, which kafkactl does not mark; its --key-encoding hex \
                 with --key-type hex here is exact"
            }
            Self::LineBreak => "a key spans lines",
            Self::ExtraSeparator => "a key or its value holds the separator",
            Self::MaybeNull => "a key is a word for null",
            Self::Padded => "a key starts or ends with a space, which may be padding",
            Self::NotUtf8 => {
                "a key is not UTF-8, so the file may have been saved in another encoding"
            }
            Self::Rounded => "a spreadsheet has rounded a key",
        }
    }
}

pub fn better_dump(topic: Option<&str>) -> String {
    // The name comes from the dump, and the command will be pasted into a shell.
    let is_legal = |name: &&str| {
        let legal = |byte: u8| byte.is_ascii_alphanumeric() || b"._-".contains(&byte);
        (1..250).contains(&name.len()) && name.bytes().all(legal)
    };
    let topic = topic.filter(is_legal).unwrap_or("TOPIC");
    format!("For an exact dump: kcat -C -b BROKERS -t {topic} -e -J > dump.jsonl")
}

fn tally<K: Ord>(seen: &mut BTreeMap<K, Occurrences>, what: K, first_line: u64) {
    let none = Occurrences {
        count: 0,
        first_line,
    };
    seen.entry(what).or_insert(none).count += 1;
}
