//! Numbers, times and users' bytes as the command's sentences show them.

use std::ops::RangeInclusive;

use bstr::ByteSlice;
use jiff::Timestamp;
use num_format::{Locale, ToFormattedString};

const SHOWN_BYTES: usize = 64;

/// Users' bytes in quotes, with everything that a terminal would act on escaped.
pub fn quoted(bytes: &[u8]) -> String {
    format!("{:?}", bytes.as_bstr())
}

/// As [`quoted`], cut to fit a line.
pub fn shown(bytes: &[u8]) -> String {
    match bytes.get(..SHOWN_BYTES) {
        Some(start) if bytes.len() > SHOWN_BYTES => {
            format!("{}… ({} bytes)", quoted(start), bytes.len())
        }
        _ => quoted(bytes),
    }
}

/// A number with thousands separators.
pub fn number(value: u64) -> String {
    value.to_formatted_string(&Locale::en)
}

/// `1 key`, `1,000 keys`.
pub fn counted(count: u64, noun: &str) -> String {
    let plural = if count == 1 { "" } else { "s" };
    format!("{} {noun}{plural}", number(count))
}

/// Never rounds a part to none or to all.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        ..=0.0 => "0%".to_owned(),
        ..0.1 => "<0.1%".to_owned(),
        99.999_999.. => "100%".to_owned(),
        99.9.. => ">99.9%".to_owned(),
        percent => format!("{percent:.1}%"),
    }
}

/// The first `limit` items, and how many more there are.
pub fn some_of(items: impl IntoIterator<Item = impl ToString>, limit: usize) -> String {
    let mut items = items.into_iter();
    let first = items.by_ref().take(limit).map(|item| item.to_string());
    let first = first.collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => first,
        more => format!("{first} and {} more", number(more as u64)),
    }
}

/// `partition 4`, `partitions 4, 5`.
pub fn partitions(list: &[i32]) -> String {
    let plural = if list.len() == 1 { "" } else { "s" };
    format!("partition{plural} {}", some_of(list, 6))
}

/// Milliseconds since the epoch in RFC 3339. A time past the year 9999 stays a number.
pub fn exact_time(time: i64) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |time| format!("{time:.3}"))
}

/// To the second.
pub fn brief_time(time: i64) -> String {
    match Timestamp::from_millisecond(time) {
        Ok(time) => time.strftime("%Y-%m-%d %H:%M:%S UTC").to_string(),
        Err(_) => time.to_string(),
    }
}

/// Two times to the second, without repeating the day.
pub fn brief_times(times: &RangeInclusive<i64>) -> String {
    let (first, last) = (brief_time(*times.start()), brief_time(*times.end()));
    let start = first.trim_end_matches(" UTC");
    match (first.split_once(' '), last.split_once(' ')) {
        _ if first == last => first,
        (Some((day, _)), Some((same, clock))) if day == same => format!("{start} to {clock}"),
        _ => format!("{start} to {last}"),
    }
}
