//! The recorded mixed topic, to be spelt again as other tools would.

use serde_json::{Value, json};

use crate::support::kpart;

pub const MIXED: &str = include_str!("dumps/mixed.kcat-J.jsonl");

pub struct Record {
    pub key: String,
    pub partition: i64,
    pub offset: i64,
    pub time: i64,
    /// The librdkafka partitioner that placed it.
    pub mode: String,
}

pub fn mixed() -> Vec<Record> {
    let record = |line| {
        let record: Value = serde_json::from_str(line).unwrap();
        let text = |field: &str| record[field].as_str().unwrap().to_owned();
        let number = |field: &str| record[field].as_i64().unwrap();
        Record {
            key: text("key"),
            partition: number("partition"),
            offset: number("offset"),
            time: number("ts"),
            mode: text("payload"),
        }
    };
    MIXED.lines().map(record).collect()
}

/// The lines of the mixed topic that one partitioner wrote.
pub fn only(mode: &str) -> String {
    let lines = MIXED.split_inclusive('\n');
    lines.filter(|line| line.contains(mode)).collect()
}

pub fn java_records() -> impl Iterator<Item = Record> {
    mixed()
        .into_iter()
        .filter(|record| record.mode == "murmur2_random")
}

pub fn lines<T>(records: impl IntoIterator<Item = T>, spell: impl Fn(T) -> String) -> String {
    records
        .into_iter()
        .map(|record| spell(record) + "\n")
        .collect()
}

/// The JSON report, with the exit status as `status`.
#[track_caller]
pub fn audit(arguments: &str, dump: impl AsRef<[u8]>) -> Value {
    let run = kpart(format!("audit - --json {arguments}").trim(), dump);
    assert_eq!(run.stderr, "");
    let mut report: Value = serde_json::from_slice(&run.stdout).unwrap();
    report["status"] = run.status.into();
    report
}

pub fn text(arguments: &str, dump: impl AsRef<[u8]>) -> String {
    String::from_utf8(kpart(format!("audit - {arguments}").trim(), dump).stdout).unwrap()
}

/// The exit status, the verdict, each writer's first scheme, and the counts of records and split keys.
pub fn gist(report: &Value) -> Value {
    let writers = report["writers"].as_array().unwrap().iter();
    let schemes = Value::from_iter(writers.map(|writer| writer["schemes"][0].clone()));
    json!([
        report["status"],
        report["verdict"],
        schemes,
        report["records"],
        report["split_keys"]
    ])
}

#[track_caller]
pub fn assert_noted(report: &Value, words: &str) {
    let notes = report["notes"].to_string();
    assert!(notes.contains(words), "{notes}");
}

#[track_caller]
pub fn assert_same_as_kcat(arguments: &str, dump: impl AsRef<[u8]>) -> Value {
    let (report, expected) = (audit(arguments, dump), audit("", MIXED));
    for field in ["status", "records", "writers", "worst_split_keys", "load"] {
        assert_eq!(report[field], expected[field], "{field}");
    }
    report
}

#[track_caller]
pub fn assert_modes_name_the_writers(report: &Value) {
    let rows = report["by_header"].as_array().unwrap().iter();
    let crc32_share = |row: &Value| row["writer_shares"][1].as_f64().unwrap().round();
    let rows = rows.map(|row| json!([row["value"], row["records"], crc32_share(row)]));
    let expected = json!([["consistent_random", 60, 1.0], ["murmur2_random", 60, 0.0]]);
    assert_eq!(Value::from_iter(rows), expected);
}
