//! A finding's parts, as the lines that the terminal and the page share.

use kpart::audit::{Change, Example, Finding, REDACTED, Severity, Way};
use kpart::words::{counted, number, partitions, percent, shown, some_of};

pub const DRAIN: &str =
    "To pass, stop the producers that must change, let the consumers drain the topic, then switch.";

/// `1 fault (twin_keys) and 1 hint (empty_values)`.
pub fn tally(findings: &[Finding]) -> String {
    let groups = findings
        .chunk_by(|a, b| a.severity == b.severity)
        .map(|group| {
            let codes = some_of(group.iter().map(|it| it.code), 4);
            format!(
                "{} ({codes})",
                counted(group.len() as u64, severity(&group[0]))
            )
        });
    Vec::from_iter(groups).join(" and ")
}

pub fn severity(finding: &Finding) -> &'static str {
    match finding.severity {
        Severity::Fault => "fault",
        Severity::Hint => "hint",
    }
}

pub fn title(finding: &Finding) -> String {
    match finding.topic {
        Some(side) => format!(
            "{}, in the {} topic",
            finding.code,
            ["first", "second"][side]
        ),
        None => finding.code.to_owned(),
    }
}

pub fn sender(finding: &Finding) -> Option<String> {
    let sender = finding.sender.as_ref()?;
    let value = sender
        .value
        .as_deref()
        .map_or_else(|| REDACTED.to_owned(), shown);
    Some(format!(
        "The records that stand out have the header {} = {value}.",
        shown(sender.header.as_bytes())
    ))
}

pub fn example(example: &Example) -> String {
    let place = |it: &Example| format!("{} in {}", it.key, partitions(&it.partitions));
    match &example.twin {
        Some(twin) => format!("{}, and {}", place(example), place(twin)),
        None => place(example),
    }
}

pub fn way(way: &Way) -> String {
    let mut text = format!(
        "Agreeing on {} moves {} of the keys ({}).",
        way.scheme,
        percent(way.moved_key_share),
        number(way.moved_keys)
    );
    text.extend(way.empty_keys_pile_on.map(|it| {
        format!(" It also piles all empty keys onto partition {it}, so send null instead.")
    }));
    text
}

pub fn change(change: &Change, way: &Way) -> String {
    format!("From {} to {}, by client:", change.from, way.scheme)
}
