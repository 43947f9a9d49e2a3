//! Times as users and dumps spell them. Inside, they are milliseconds since the epoch.

use std::ops::{Range, RangeInclusive};

use anyhow::{Context, Result, ensure};
use jiff::civil::DateTime;
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// The years 2001 to 2286 in seconds. As milliseconds they would be early 1970, long before Kafka.
const EPOCH_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;

pub fn parse_since(text: &str) -> Result<i64> {
    if let Ok(number) = text.parse::<i64>() {
        ensure!(
            !EPOCH_SECONDS.contains(&number),
            "that looks like seconds; in milliseconds it is {number}000"
        );
        ensure!(
            number >= 0 && Timestamp::from_millisecond(number).is_ok(),
            "that is out of range for milliseconds since 1970"
        );
        return Ok(number);
    }
    if let Ok(time) = text.parse::<Timestamp>() {
        return Ok(time.as_millisecond());
    }
    let age = text.parse::<Span>().ok().context(
        "give a time with its zone, such as 2026-03-01T14:00:00Z, epoch milliseconds, \
         or an age such as 2h",
    )?;
    let now = Timestamp::now().to_zoned_datetime(TimeZone::UTC);
    Ok(now.checked_sub(age.abs())?.timestamp().as_millisecond())
}

/// Takes a count of seconds, or of milli-, micro- or nanoseconds: their plausible ranges are far apart.
pub fn from_epoch(number: i64) -> i64 {
    match number {
        _ if EPOCH_SECONDS.contains(&number) => number * 1000,
        1_000_000_000_000_000_000.. => number / 1_000_000,
        1_000_000_000_000_000.. => number / 1000,
        _ => number,
    }
}

pub fn parse_zoned(text: &str) -> Option<i64> {
    let time: Timestamp = text.replace(" UTC", "Z").parse().ok()?;
    Some(time.as_millisecond())
}

pub fn parse_as_utc(text: &str) -> Option<i64> {
    let time = text
        .parse::<DateTime>()
        .ok()?
        .to_zoned_datetime(TimeZone::UTC)
        .ok()?;
    Some(time.timestamp().as_millisecond())
}

/// RFC 3339, which `--since` takes back. A time past the year 9999 stays a number.
pub fn exact(time: i64) -> String {
    Timestamp::from_millisecond(time).map_or_else(|_| time.to_string(), |time| format!("{time:.3}"))
}

/// To the second, in UTC.
pub fn brief(time: i64) -> String {
    match Timestamp::from_millisecond(time) {
        Ok(time) => time.strftime("%Y-%m-%d %H:%M:%S").to_string(),
        Err(_) => time.to_string(),
    }
}

pub fn brief_range(times: &RangeInclusive<i64>) -> String {
    let (first, last) = (brief(*times.start()), brief(*times.end()));
    match (first.split_once(' '), last.split_once(' ')) {
        _ if first == last => format!("{first} UTC"),
        (Some((day, _)), Some((same, clock))) if day == same => format!("{first} to {clock} UTC"),
        _ => format!("{first} to {last} UTC"),
    }
}
