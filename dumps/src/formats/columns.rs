//! What tables call each part of a record. Case, spaces, hyphens and underscores do not matter.

pub const KEY: &[&str] = &["key", "message key", "msg key", "record key", "kafka key"];
pub const KEY_HEX: &[&str] = &["key hex", "hex(key)"];
pub const PARTITION: &[&str] = &[
    "partition",
    "partition id",
    "partition number",
    "kafka partition",
];
pub const OFFSET: &[&str] = &["offset", "partition offset", "kafka offset"];
pub const TIME: &[&str] = &[
    "timestamp",
    "ts",
    "timestamp ms",
    "kafka timestamp",
    "create time",
    "time",
];
pub const TOPIC: &[&str] = &["topic", "topic name", "kafka topic"];
pub const VALUE: &[&str] = &["value", "payload"];
