//! Takes records as a dump spells them, and hands one topic's to the caller.

use bstr::ByteSlice;
use kpart::audit::{self, Header, Key, Record, Value};
use kpart::key::KeyType;

use crate::entry::{Bytes, Content, Entry, Spelling};
use crate::keys::encode_key;
use crate::remarks::tally;
use crate::scalar::Scalar;
use crate::weighing::{Choice, Weighing};
use crate::{Error, Excerpt, Flaw, Options, Place, Problem, Remark, Summary, Visit};

/// From the first key that can be read in two ways, this many records are held back to decide which
/// way is right.
const HELD_RECORDS: usize = 4000;
const HELD_BYTES: usize = 4 << 20;

pub struct Intake<'a> {
    pub options: &'a Options,
    visit: Visit<'a>,
    summary: Summary,
    topic: Option<Vec<u8>>,
    /// Some key came as text, which a tool may have changed.
    has_text_keys: bool,
    held: Vec<(Entry<'static>, i32)>,
    held_bytes: usize,
    weighing: Option<Weighing>,
}

impl<'a> Intake<'a> {
    pub fn new(options: &'a Options, visit: Visit<'a>) -> Self {
        Self {
            options,
            visit,
            summary: Summary::default(),
            topic: options.topic.clone().map(String::into_bytes),
            has_text_keys: false,
            held: Vec::new(),
            held_bytes: 0,
            weighing: None,
        }
    }

    /// Whether the user has left it open how the keys are spelt.
    pub fn key_type_is_open(&self) -> bool {
        self.options.key_format.key_type.is_none()
    }

    pub fn mark_keys_assumed(&mut self) {
        self.summary.keys_assumed = true;
    }

    pub fn mark_exact(&mut self) {
        self.summary.is_exact = true;
    }

    pub fn remark(&mut self, remark: Remark, line: u64, count: u64) {
        tally(&mut self.summary.remarks, remark, Place::Line(line), count);
    }

    pub fn add(&mut self, entry: Entry<'_>) -> Result<(), Error> {
        let place = entry.place;
        let partition = partition(&entry).map_err(|problem| problem.at(place))?;
        if !self
            .is_of_the_topic(&entry)
            .map_err(|problem| problem.at(place))?
        {
            tally(&mut self.summary.remarks, Remark::OtherTopic, place, 1);
            return Ok(());
        }
        self.summary.has_records = true;
        let must_wait = self.weighing.is_none() && matches!(entry.key, Spelling::Either(..));
        if self.held.is_empty() && !must_wait {
            return self
                .hand_over(&entry, partition)
                .map_err(|problem| problem.at(place));
        }
        let (entry, bytes) = entry.into_owned();
        self.held.push((entry, partition));
        self.held_bytes += bytes;
        match self.held.len() >= HELD_RECORDS || self.held_bytes >= HELD_BYTES {
            true => self.release(),
            false => Ok(()),
        }
    }

    pub fn finish(mut self) -> Result<Summary, Error> {
        if !self.held.is_empty() {
            self.release()?;
        }
        self.summary.topic = self.topic.map(|name| name.to_str_lossy().into_owned());
        self.summary.is_exact |= !self.has_text_keys;
        Ok(self.summary)
    }

    fn release(&mut self) -> Result<(), Error> {
        let held = std::mem::take(&mut self.held);
        let encode = |text| encode_key(self.options.key_format, text).ok();
        let readings = held
            .iter()
            .filter_map(|(entry, partition)| match &entry.key {
                Spelling::Either([first, second], _) => {
                    Some(([encode(first)?, encode(second)?], *partition))
                }
                Spelling::Text(key) => Some(([encode(key)?, encode(key)?], *partition)),
                _ => None,
            });
        let readings = Vec::from_iter(readings);
        let readings = Vec::from_iter(readings.iter().map(|([a, b], at)| ([&a[..], b], *at)));
        self.weighing = Some(Weighing::new(&readings, self.options.partitions));
        for (entry, partition) in &held {
            (self.hand_over(entry, *partition)).map_err(|problem| problem.at(entry.place))?;
        }
        Ok(())
    }

    fn hand_over(&mut self, entry: &Entry<'_>, partition: i32) -> Result<(), Problem> {
        let (bytes, flaw) = self.key_bytes(entry, partition)?;
        if let Some(flaw) = flaw {
            tally(&mut self.summary.flaws, flaw, entry.place, 1);
        }
        let key = match (&bytes, flaw) {
            (None, None) => Key::Null,
            (None, Some(_)) => Key::Lost,
            (Some(bytes), None) => Key::Exact(bytes),
            (Some(bytes), Some(Flaw::Replaced)) => Key::Replaced(bytes),
            (Some(bytes), Some(_)) => Key::Doubtful(bytes),
        };
        let mut record = Record::new(key, partition);
        record.offset = entry.offset.as_ref().and_then(Scalar::number);
        let (time, remark) = entry.time.as_ref().map(Scalar::time).unwrap_or_default();
        if entry.offset.is_some() && record.offset.is_none() {
            tally(
                &mut self.summary.remarks,
                Remark::UnreadableOffset,
                entry.place,
                1,
            );
        }
        if let Some(remark) = remark {
            tally(&mut self.summary.remarks, remark, entry.place, 1);
        }
        record.timestamp = time;
        record.value = match &entry.value {
            Content::Unknown => Value::Unknown,
            Content::Null => Value::Null,
            Content::Bytes(bytes) => Value::Bytes(bytes),
            &Content::Encoded(input, decode) => Value::Encoded(input, decode),
        };
        let headers = entry.headers.iter().map(|(name, value)| Header {
            name,
            value: value.as_deref(),
        });
        let headers = Vec::from_iter(headers);
        record.headers = &headers;
        (self.visit)(&record).map_err(Problem::Refused)
    }

    fn is_of_the_topic(&mut self, entry: &Entry<'_>) -> Result<bool, Problem> {
        let Some(named) = entry.topic.as_deref() else {
            return Ok(true);
        };
        let topic = self.topic.get_or_insert_with(|| named.to_vec());
        match topic != named && self.options.topic.is_none() {
            true => Err(Problem::SeveralTopics(
                Excerpt::of(topic),
                Excerpt::of(named),
            )),
            false => Ok(topic == named),
        }
    }

    /// No bytes and no flaw is a null key.
    fn key_bytes<'k>(
        &mut self,
        entry: &'k Entry<'_>,
        partition: i32,
    ) -> Result<(Option<Bytes<'k>>, Option<Flaw>), Problem> {
        let format = self.options.key_format;
        self.has_text_keys |= !matches!(entry.key, Spelling::Null | Spelling::Bytes(_))
            && !matches!(format.key_type, Some(KeyType::Hex | KeyType::Base64));
        Ok(match &entry.key {
            Spelling::Null => (None, None),
            Spelling::Bytes(bytes) => (Some(bytes[..].into()), None),
            Spelling::Text(text) | Spelling::Doubtful(text, _) if has_replacement(text) => {
                (encode_key(format, text).ok(), Some(Flaw::Replaced))
            }
            Spelling::Text(text) => (Some(encode_key(format, text)?), None),
            Spelling::Doubtful(text, flaw) => (encode_key(format, text).ok(), Some(*flaw)),
            Spelling::Lost(flaw) => (None, Some(*flaw)),
            Spelling::Either([first, second], flaw) => {
                let readings = [encode_key(format, first)?, encode_key(format, second)?];
                let weighing = self
                    .weighing
                    .as_ref()
                    .expect("such a key waits for the weighing");
                let (at, doubt) = match weighing.choose([&readings[0], &readings[1]], partition) {
                    Choice::Certain(at) => (at, None),
                    Choice::Likely(at) => (at, Some(*flaw)),
                    Choice::Neither => return Ok((None, Some(*flaw))),
                };
                if doubt.is_none() {
                    tally(
                        &mut self.summary.remarks,
                        Remark::Reread(*flaw),
                        entry.place,
                        1,
                    );
                }
                (readings.into_iter().nth(at), doubt)
            }
        })
    }
}

fn partition(entry: &Entry<'_>) -> Result<i32, Problem> {
    let spelt = entry.partition.as_ref().ok_or(Problem::NoPartition)?;
    match (spelt.number(), spelt) {
        (None, Scalar::Text(text)) => Err(Problem::BadPartition(Excerpt::of(text))),
        (number, _) => (number.and_then(|number| number.try_into().ok()))
            .ok_or_else(|| Problem::malformed(audit::Error::ImplausiblePartition.to_string())),
    }
}

fn has_replacement(key: &[u8]) -> bool {
    !key.is_ascii() && key.contains_str("\u{fffd}")
}
