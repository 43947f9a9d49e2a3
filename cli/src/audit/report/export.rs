//! Every split key as CSV, with a row for each of its partitions.

use std::io::{self, Write};

use super::{REDACTED, View};
use crate::audit::time;
use crate::output::quoted;

const HEADER: &str = "key,key_hex,rank,partition,records,last_offset,last_time,newest,ends_in_tombstone,missed_tombstone";

pub fn split_keys(view: &View<'_>, file: &mut dyn Write) -> io::Result<()> {
    writeln!(file, "{HEADER}")?;
    for (split, rank) in view.report.splits.iter().zip(1_u64..) {
        // The quotes inside the cell, and the 0x, stop a spreadsheet from seeing a formula, a number
        // or a date.
        let key = match view.visible(split.key) {
            Some(key) => format!(
                "\"{}\",0x{}",
                quoted(key).replace('"', "\"\""),
                hex::encode(key)
            ),
            None => format!("{REDACTED},"),
        };
        for site in &split.sites {
            writeln!(
                file,
                "{key},{rank},{},{},{},{},{},{},{}",
                site.partition,
                site.records,
                site.last_offset
                    .map(|offset| offset.to_string())
                    .unwrap_or_default(),
                site.last_time.map(time::exact).unwrap_or_default(),
                (split.newest.map(|it| (it == site.partition).to_string())).unwrap_or_default(),
                site.ends_in_tombstone,
                split.missed_tombstone,
            )?;
        }
    }
    Ok(())
}
