//! Lists of keys as CSV, with a row for each key and partition.

use std::io::{self, Write};

use kpart::audit::{REDACTED, Report, ShownKey};
use kpart::words::{exact_time, quoted};

pub fn split_keys(report: &Report, file: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(file);
    csv.write_record([
        "key",
        "key_hex",
        "rank",
        "partition",
        "records",
        "last_offset",
        "last_time",
        "newest",
        "ends_in_tombstone",
        "missed_tombstone",
    ])?;
    for (split, rank) in report.splits.iter().zip(1_u64..) {
        let key = cells(&split.key);
        for site in &split.sites {
            let place = (
                site.partition,
                site.records,
                site.last_offset,
                site.last_time.map(exact_time),
            );
            let newest = split.newest.map(|it| it == site.partition);
            csv.serialize((
                &key,
                rank,
                place,
                newest,
                site.ends_in_tombstone,
                split.missed_tombstone,
            ))?;
        }
    }
    csv.flush()
}

pub fn misplaced_keys(report: &Report, file: &mut dyn Write) -> io::Result<()> {
    let mut csv = csv::Writer::from_writer(file);
    csv.write_record([
        "key",
        "key_hex",
        "partition",
        "records",
        "last_offset",
        "last_time",
        "belongs_in",
    ])?;
    for misplaced in report.splits.misplaced() {
        let site = &misplaced.site;
        let place = (
            site.partition,
            site.records,
            site.last_offset,
            site.last_time.map(exact_time),
        );
        csv.serialize((cells(&misplaced.key), place, misplaced.belongs_in))?;
    }
    csv.flush()
}

/// The quotes inside the cell, and the 0x, stop a spreadsheet from seeing a formula, a number or a date.
fn cells(key: &ShownKey<'_>) -> [String; 2] {
    match key.bytes() {
        Some(key) => [quoted(key), format!("0x{}", hex::encode(key))],
        None => [REDACTED.to_owned(), String::new()],
    }
}
