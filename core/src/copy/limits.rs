//! The topic settings that would change, refuse or delete a copied record.

use std::collections::BTreeMap;

use super::Outline;
use crate::words::{brief_time, number};

const POLICY: &str = "cleanup.policy";
const MAX_BYTES: &str = "max.message.bytes";
const MAX_AGE: &str = "message.timestamp.before.max.ms";
const MAX_LEAD: &str = "message.timestamp.after.max.ms";
/// Brokers before Kafka 4 have this one for both directions.
const MAX_SKEW: &str = "message.timestamp.difference.max.ms";

/// A topic's settings, under Kafka's names.
pub type Settings = BTreeMap<String, String>;

/// Why a destination will not do, and the setting that mends it.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("{cause}")]
pub struct Unfit {
    pub cause: String,
    /// As `NAME=VALUE`.
    pub setting: String,
}

#[derive(Clone, Debug)]
pub struct Limits {
    pub compacts: bool,
    pub(super) deletes: bool,
    pub overwrites_times: bool,
    /// The largest batch that the topic takes.
    pub max_batch_bytes: usize,
    /// Whether the writer compresses, so that a record's size says nothing of its batch's.
    pub is_compressed: bool,
    max_message_bytes: usize,
    retention_ms: Option<i64>,
    retention_bytes: Option<i64>,
    tombstone_ms: i64,
    max_age: (i64, &'static str),
    max_lead: (i64, &'static str),
}

fn unfit(cause: String, name: &str, value: impl ToString) -> Result<(), Unfit> {
    let setting = format!("{name}={}", value.to_string());
    Err(Unfit { cause, setting })
}

impl Limits {
    /// A setting that the brokers do not have sets no limit.
    pub fn new(settings: &Settings) -> Self {
        let text = |name: &str| settings.get(name).map(String::as_str);
        let limit = |name: &str| text(name)?.parse::<i64>().ok().filter(|&it| it >= 0);
        let or_none = |name: &str| limit(name).unwrap_or(i64::MAX);
        let stricter = |name| (or_none(name), name).min((or_none(MAX_SKEW), MAX_SKEW));
        let policy = text(POLICY).unwrap_or("delete");
        let deletes = policy.contains("delete");
        Self {
            compacts: policy.contains("compact"),
            deletes,
            overwrites_times: text("message.timestamp.type") == Some("LogAppendTime"),
            max_batch_bytes: or_none(MAX_BYTES).min(or_none("segment.bytes")) as usize,
            is_compressed: false,
            max_message_bytes: or_none(MAX_BYTES) as usize,
            retention_ms: limit("retention.ms").filter(|_| deletes),
            retention_bytes: limit("retention.bytes").filter(|_| deletes),
            tombstone_ms: or_none("delete.retention.ms"),
            max_age: stricter(MAX_AGE),
            max_lead: stricter(MAX_LEAD),
        }
    }

    /// Judges a destination by its settings alone.
    pub fn suit(&self, source: &Self) -> Result<(), Unfit> {
        if self.overwrites_times {
            let cause = "its timestamp type, LogAppendTime, would overwrite every record's time";
            return unfit(cause.into(), "message.timestamp.type", "CreateTime");
        }
        if self.max_message_bytes < source.max_message_bytes {
            let [own, needed] = [self, source].map(|it| number(it.max_message_bytes as u64));
            let cause = format!("it takes messages of {own} bytes, and the source takes {needed}");
            return unfit(cause, MAX_BYTES, source.max_message_bytes);
        }
        if self.compacts && !source.compacts {
            let cause =
                "it is compacted and the source is not, so it would drop each key's history";
            return unfit(cause.into(), POLICY, "delete");
        }
        Ok(())
    }

    /// Whether any record of the source may be refused, and not only its oldest.
    pub fn is_stricter_than(&self, source: &Self) -> bool {
        self.max_age.0 < i64::MAX
            || self.max_lead.0 < source.max_lead.0
            || self.retention_bytes.is_some()
    }

    /// Judges one record. `newest` is the latest timestamp before it in its new partition.
    pub fn admit(&self, record: &Outline, newest: Option<i64>, now: i64) -> Result<(), Unfit> {
        let it = || {
            let (partition, offset) = (record.partition, record.offset);
            format!("the record at offset {offset} of partition {partition}")
        };
        let stamped = || {
            format!(
                "{}, which is stamped {}",
                it(),
                brief_time(record.timestamp)
            )
        };
        // Kafka deletes from the front of a log, so a record is safe behind a recent one.
        let is_sheltered = newest.is_some_and(|it| it >= 0 && !self.has_expired(it, now));
        if self.has_expired(record.timestamp, now) && !is_sheltered {
            let cause = format!("its retention would at once delete {}", stamped());
            return unfit(cause, "retention.ms", -1);
        }
        let age = now.saturating_sub(record.timestamp);
        for (distance, (limit, name)) in [(age, self.max_age), (-age, self.max_lead)] {
            if record.timestamp >= 0 && distance > limit {
                let cause = format!("its {name} would refuse {}", stamped());
                return unfit(cause, name, i64::MAX);
            }
        }
        if self.compacts && record.key.is_none() {
            let cause = format!(
                "it is compacted, so it would refuse {}, which has no key",
                it()
            );
            return unfit(cause, POLICY, "delete");
        }
        if record.size > self.max_message_bytes && !self.is_compressed {
            let size = number(record.size as u64);
            let cause = format!("it would refuse {}, which has {size} bytes unpacked", it());
            return unfit(cause, MAX_BYTES, record.size);
        }
        Ok(())
    }

    /// Judges the bytes that one partition would get.
    pub(super) fn hold(&self, partition: usize, bytes: u64) -> Result<(), Unfit> {
        if self.retention_bytes.is_some_and(|it| bytes > it as u64) {
            let cause = format!(
                "partition {partition} would get more than its retention.bytes, \
                 and would delete its oldest records"
            );
            return unfit(cause, "retention.bytes", -1);
        }
        Ok(())
    }

    /// Kafka writes -1 for a missing timestamp, and then goes by the time of writing.
    pub(super) fn has_expired(&self, timestamp: i64, now: i64) -> bool {
        timestamp >= 0 && self.retention_ms.is_some_and(|it| now - timestamp > it)
    }

    pub(super) fn outlasts_tombstones(&self, milliseconds: i64) -> bool {
        self.compacts && milliseconds > self.tombstone_ms
    }
}
