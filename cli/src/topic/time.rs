//! Times as users type them. Inside, they are milliseconds since the epoch.

use std::ops::Range;

use anyhow::{Context, Result, ensure};
use jiff::tz::TimeZone;
use jiff::{Span, Timestamp};

/// The years 2001 to 2286 in seconds. As milliseconds they would be early 1970, long before Kafka.
const EPOCH_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;

pub fn parse(text: &str) -> Result<i64> {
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
