//! Takes records as a dump spells them, and hands one topic's to the audit.

use std::borrow::Cow;

use anyhow::{Context, Result, anyhow, bail};
use bstr::ByteSlice;
use kpart::audit::{Audit, Error, Header, Key, Record, Value, Verdict};

use super::remarks::{Flaw, Remark, Remarks, better_dump};
use super::whole_number;
use crate::audit::{Args, Reading, time};
use crate::input::key_format::KeyType;
use crate::output::shown;

const REPLACEMENT_CHARACTER: &[u8] = "\u{fffd}".as_bytes();

/// What a dump shows of a key.
pub enum Spelling<'a> {
    Null,
    /// The key's own bytes.
    Bytes(&'a [u8]),
    /// To be read as `--key-type` says.
    Text(&'a [u8]),
    /// The likeliest of several readings.
    Doubtful(&'a [u8], Flaw),
    Lost(Flaw),
}

/// A field that should hold a number or a time.
#[derive(Clone)]
pub enum Scalar<'a> {
    Number(i64),
    Text(Cow<'a, [u8]>),
}

impl<'a> Scalar<'a> {
    /// `None` for a blank.
    pub fn text(text: impl Into<Cow<'a, [u8]>>) -> Option<Self> {
        let text = text.into();
        (!text.trim_ascii().is_empty()).then_some(Self::Text(text))
    }

    fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => whole_number(text),
        }
    }
}

pub struct Entry<'a> {
    pub line: u64,
    pub topic: Option<&'a [u8]>,
    pub key: Spelling<'a>,
    pub partition: Option<Scalar<'a>>,
    pub offset: Option<Scalar<'a>>,
    pub time: Option<Scalar<'a>>,
    pub tombstone: bool,
    /// The value of the header that `--by-header` names.
    pub header: Option<&'a [u8]>,
}

pub struct Intake<'a> {
    args: &'a Args,
    audit: Audit,
    topic: Option<Vec<u8>>,
    has_records: bool,
    keys_assumed: bool,
    pub remarks: Remarks,
}

impl<'a> Intake<'a> {
    pub(in crate::audit) fn new(args: &'a Args) -> Self {
        Self {
            args,
            audit: Audit::new(args.options(args.partitions, 0)),
            topic: args.topic.clone().map(String::into_bytes),
            has_records: false,
            keys_assumed: false,
            remarks: Remarks::default(),
        }
    }

    pub fn header(&self) -> Option<&'a str> {
        self.args.by_header.as_deref()
    }

    pub fn keys_are_text(&self) -> bool {
        self.args.key_format.key_type == KeyType::Text
    }

    /// Says that the reader had to guess which field is the key.
    pub fn mark_keys_assumed(&mut self) {
        self.keys_assumed = true;
        self.audit.mark_keys_assumed();
    }

    pub fn add(&mut self, entry: &Entry<'_>) -> Result<()> {
        let added = self.try_add(entry);
        added.with_context(|| format!("line {}", entry.line))
    }

    fn try_add(&mut self, entry: &Entry<'_>) -> Result<()> {
        let partition = partition(entry)?;
        if !self.is_of_the_topic(entry)? {
            self.remarks.add(Remark::OtherTopic, entry.line);
            return Ok(());
        }
        self.has_records = true;

        let (bytes, flaw) = self.key_bytes(&entry.key)?;
        if let Some(flaw) = flaw {
            self.remarks.add_flaw(flaw, entry.line);
        }
        let key = match (&bytes, flaw) {
            (None, None) => Key::Null,
            (None, Some(_)) => Key::Lost,
            (Some(bytes), None) => Key::Exact(bytes),
            (Some(bytes), Some(_)) => Key::Doubtful(bytes),
        };
        let mut record = Record::new(key, partition);
        record.offset = self.offset(entry);
        record.timestamp = self.time(entry);
        if entry.tombstone {
            record.value = Value::Null;
        }
        let name = self.header().unwrap_or_default().as_bytes();
        let value = entry.header;
        let headers = [Header { name, value }];
        record.headers = &headers;
        self.audit.add(&record).map_err(|error| match error {
            Error::PartitionPastCount(..) => anyhow!("{error}: correct -n"),
            Error::MissingTimestamp => {
                anyhow!("--since needs each record's time, in RFC 3339 or epoch milliseconds")
            }
            Error::CountNeeded => anyhow!("{error}: give -n, or raise --max-memory"),
            _ => error.into(),
        })
    }

    fn is_of_the_topic(&mut self, entry: &Entry<'_>) -> Result<bool> {
        let Some(named) = entry.topic else {
            return Ok(true);
        };
        let topic = self.topic.get_or_insert_with(|| named.to_vec());
        if topic != named && self.args.topic.is_none() {
            bail!(
                "the dump holds several topics, among them {} and {}; choose one with -t",
                shown(topic),
                shown(named)
            );
        }
        Ok(topic == named)
    }

    #[expect(clippy::type_complexity, reason = "the four cases of a key")]
    fn key_bytes<'k>(&self, key: &Spelling<'k>) -> Result<(Option<Cow<'k, [u8]>>, Option<Flaw>)> {
        let format = self.args.key_format;
        Ok(match *key {
            Spelling::Null => (None, None),
            Spelling::Bytes(bytes) => (Some(bytes.into()), None),
            Spelling::Text(text) | Spelling::Doubtful(text, _) if has_replacement(text) => {
                (None, Some(Flaw::Replaced))
            }
            Spelling::Text(text) => (Some(format.encode(text)?), None),
            Spelling::Doubtful(text, flaw) => (format.encode(text).ok(), Some(flaw)),
            Spelling::Lost(flaw) => (None, Some(flaw)),
        })
    }

    fn offset(&mut self, entry: &Entry<'_>) -> Option<i64> {
        let offset = entry.offset.as_ref()?.number();
        if offset.is_none() {
            self.remarks.add(Remark::UnreadableOffset, entry.line);
        }
        offset
    }

    fn time(&mut self, entry: &Entry<'_>) -> Option<i64> {
        let text = match entry.time.as_ref()? {
            Scalar::Number(number) => return Some(time::from_epoch(*number)),
            Scalar::Text(text) => text.trim_ascii(),
        };
        let exact = whole_number(text).map(time::from_epoch);
        let text = text.to_str_lossy();
        exact.or_else(|| time::parse_zoned(&text)).or_else(|| {
            let time = time::parse_as_utc(&text);
            let remark = time.map_or(Remark::UnreadableTime, |_| Remark::TimeWithoutZone);
            self.remarks.add(remark, entry.line);
            time
        })
    }

    pub(in crate::audit) fn finish(self) -> Result<Reading> {
        let topic = (self.topic.as_ref()).map(|name| name.to_str_lossy().into_owned());
        if !self.has_records && self.remarks.has(Remark::OtherTopic) {
            let name = shown(self.topic.as_deref().unwrap_or_default());
            bail!("it has no record of the topic {name}, only of others");
        }
        let keys_are_text = self.keys_are_text();
        let report = self.audit.finish();
        let better_dump = better_dump(topic.as_deref());
        let mut notes = Vec::new();
        if report.damaged_records > 0 {
            notes.push((self.remarks).damage_note(report.damaged_records, topic.as_deref()));
        }
        if report.records > 0 && report.null_records == report.records {
            notes.push(format!(
                "If the topic has keys, the dump was made without them. {better_dump}"
            ));
        } else if self.keys_assumed && report.writers.is_empty() {
            notes.push(format!(
                "The dump does not show which field is the key. The console consumer needs \
                 print.key=true. {better_dump}"
            ));
        } else if report.verdict == Verdict::Unexplained
            && report.writers.is_empty()
            && keys_are_text
        {
            let hint = "If the dump shows keys as hex, base64 or numbers, say so with --key-type.";
            notes.push(hint.to_owned());
        }
        notes.extend(self.remarks.notes());
        Ok(Reading {
            report,
            topic,
            count_inferred: self.args.partitions.is_none(),
            notes,
        })
    }
}

fn partition(entry: &Entry<'_>) -> Result<i32> {
    let Some(spelt) = &entry.partition else {
        bail!("the record has no partition. {}", better_dump(None));
    };
    match (spelt.number(), spelt) {
        (None, Scalar::Text(text)) => bail!("the partition {} is not a whole number", shown(text)),
        (number, _) => (number.and_then(|number| number.try_into().ok()))
            .ok_or_else(|| Error::ImplausiblePartition.into()),
    }
}

fn has_replacement(key: &[u8]) -> bool {
    !key.is_ascii() && key.contains_str(REPLACEMENT_CHARACTER)
}
