//! What a reader has to say about a dump: each thing once, with a count and a place.

use std::collections::BTreeMap;
use std::fmt;

use kpart::words::{counted, shown};
use serde::{Deserialize, Serialize};

use crate::{Error, Excerpt, Place, Problem};

/// Why a key's bytes are lost or in doubt.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Flaw {
    Replaced,
    Decoded,
    Number,
    ZeroFraction,
    MaybeBase64,
    CommasReplaced,
    LineBreak,
    ExtraSeparator,
    MaybeNull,
    Padded,
    NotUtf8,
    Rounded,
    Uuid,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Remark {
    ToolMessage,
    RepeatedHeader,
    Continuation,
    OtherTopic,
    UnreadableOffset,
    UnreadableTime,
    TimeWithoutZone,
    /// A key has two readings, and the topic's writer explains only one of them.
    Reread(Flaw),
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct Occurrences {
    pub count: u64,
    pub first: Place,
}

/// What is known of a dump once it is read. A stored audit holds one, so a new kind of flaw or
/// remark goes after the others.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Summary {
    /// The topic that its records name.
    pub topic: Option<String>,
    /// Whether it has any record of that topic.
    pub has_records: bool,
    /// The reader had to guess which field is the key.
    pub keys_assumed: bool,
    /// The dump has shown that it keeps keys' bytes.
    pub is_exact: bool,
    pub remarks: BTreeMap<Remark, Occurrences>,
    pub flaws: BTreeMap<Flaw, Occurrences>,
}

impl Summary {
    /// Takes in the summary of another piece of the same topic. If that fails, nothing has changed.
    pub fn merge(&mut self, other: Self) -> Result<(), Error> {
        if let Some((ours, theirs)) = self.topic.as_ref().zip(other.topic.as_ref())
            && ours != theirs
        {
            let [ours, theirs] = [ours, theirs].map(|it| Excerpt::of(it.as_bytes()));
            return Err(Problem::SeveralTopics(ours, theirs).into());
        }
        self.topic = self.topic.take().or(other.topic);
        self.has_records |= other.has_records;
        self.keys_assumed |= other.keys_assumed;
        self.is_exact &= other.is_exact;
        for (remark, seen) in other.remarks {
            tally(&mut self.remarks, remark, seen.first, seen.count);
        }
        for (flaw, seen) in other.flaws {
            tally(&mut self.flaws, flaw, seen.first, seen.count);
        }
        Ok(())
    }

    /// Refuses a dump that has records, and none of the topic that was picked.
    pub fn check_topic(&self) -> Result<(), Error> {
        match &self.topic {
            Some(topic) if !self.has_records && self.remarks.contains_key(&Remark::OtherTopic) => {
                Err(Problem::NoSuchTopic(shown(topic.as_bytes())).into())
            }
            _ => Ok(()),
        }
    }

    /// The remarks, as sentences.
    pub fn notes(&self) -> impl Iterator<Item = String> {
        self.remarks.iter().map(|(remark, seen)| {
            let [lines, records] = ["line", "record"].map(|noun| counted(seen.count, noun));
            let what = match remark {
                Remark::ToolMessage => format!("Skipped {lines} of messages from the dumping tool"),
                Remark::RepeatedHeader => format!("Skipped {lines} that repeat the header"),
                Remark::Continuation => format!("Took {lines} as the rest of the record above"),
                Remark::OtherTopic => format!("Skipped {records} of other topics"),
                Remark::UnreadableOffset => format!("Could not read the offset of {records}"),
                Remark::UnreadableTime => {
                    format!(
                        "Could not read the time of {records}, as RFC 3339 or epoch milliseconds"
                    )
                }
                Remark::TimeWithoutZone => format!("Took the time of {records} as UTC"),
                Remark::Reread(flaw) => {
                    format!("In {records} {flaw}. The reading that fits their partitions was taken")
                }
            };
            format!("{what} (first on {}).", seen.first)
        })
    }
}

pub(crate) fn tally<K: Ord>(
    seen: &mut BTreeMap<K, Occurrences>,
    what: K,
    first: Place,
    count: u64,
) {
    let seen = seen.entry(what).or_insert(Occurrences { count: 0, first });
    (seen.count, seen.first) = (seen.count + count, seen.first.min(first));
}

impl fmt::Display for Flaw {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Replaced => "a key has U+FFFD, which jq and rpk put in place of binary",
            Self::Decoded => "a key was decoded into JSON or by a schema",
            Self::Number => "a key is a number, which may have been text or an integer",
            Self::ZeroFraction => "a key ends in .0, which a data frame may have added",
            Self::MaybeBase64 => "a key may be base64, which kafkactl does not mark",
            Self::CommasReplaced => {
                "a key has a semicolon, which Redpanda Console puts in place of a comma"
            }
            Self::LineBreak => "a key spans lines",
            Self::ExtraSeparator => "a key or its value holds the separator",
            Self::MaybeNull => "a key is a word for null",
            Self::Padded => "a key starts or ends with a space, which may be padding",
            Self::NotUtf8 => {
                "a key is not UTF-8, so the file may have been saved in another encoding"
            }
            Self::Rounded => "a spreadsheet has rounded a key",
            Self::Uuid => "a key is a UUID, which a producer may send as text or as bytes",
        })
    }
}
