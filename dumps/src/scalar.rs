//! Numbers and times as dumps spell them. Times become milliseconds since the epoch.

use std::ops::Range;

use bstr::ByteSlice;
use jiff::Timestamp;
use jiff::civil::DateTime;
use jiff::tz::TimeZone;

use crate::Remark;
use crate::entry::Bytes;

/// The years 2001 to 2286 in seconds. As milliseconds they would be early 1970, long before Kafka.
const EPOCH_SECONDS: Range<i64> = 1_000_000_000..10_000_000_000;

/// A field that should hold a number or a time.
#[derive(Clone)]
pub enum Scalar<'a> {
    Number(i64),
    Text(Bytes<'a>),
}

impl<'a> Scalar<'a> {
    /// `None` for a blank.
    pub fn text(text: impl Into<Bytes<'a>>) -> Option<Self> {
        let text = text.into();
        (!text.trim_ascii().is_empty()).then_some(Self::Text(text))
    }

    pub fn number(&self) -> Option<i64> {
        match self {
            Self::Number(number) => Some(*number),
            Self::Text(text) => whole_number(text),
        }
    }

    /// The time, and any remark that the user should see about it.
    pub fn time(&self) -> (Option<i64>, Option<Remark>) {
        let text = match self {
            Self::Number(number) => return (Some(from_epoch(*number)), None),
            Self::Text(text) => text.trim_ascii().to_str_lossy(),
        };
        let zoned = || {
            Some(
                text.replace(" UTC", "Z")
                    .parse::<Timestamp>()
                    .ok()?
                    .as_millisecond(),
            )
        };
        if let Some(time) = with_fraction(&text)
            .or(self.number().map(from_epoch))
            .or_else(zoned)
        {
            return (Some(time), None);
        }
        let utc = text
            .parse::<DateTime>()
            .and_then(|it| it.to_zoned_datetime(TimeZone::UTC));
        match utc {
            Ok(time) => (
                Some(time.timestamp().as_millisecond()),
                Some(Remark::TimeWithoutZone),
            ),
            Err(_) => (None, Some(Remark::UnreadableTime)),
        }
    }
}

/// Takes a count of seconds, or of milli-, micro- or nanoseconds: their plausible ranges are far apart.
fn from_epoch(number: i64) -> i64 {
    match number {
        _ if EPOCH_SECONDS.contains(&number) => number * 1000,
        1_000_000_000_000_000_000.. => number / 1_000_000,
        1_000_000_000_000_000.. => number / 1000,
        _ => number,
    }
}

/// Seconds with a fraction, as `1798286155.120000000`.
fn with_fraction(text: &str) -> Option<i64> {
    let (seconds, fraction) = text.split_once(['.', ','])?;
    let seconds = seconds
        .parse()
        .ok()
        .filter(|it| EPOCH_SECONDS.contains(it))?;
    let is_digits = fraction.bytes().all(|byte| byte.is_ascii_digit());
    let milliseconds: i64 = format!("{fraction:0<3}")
        .get(..3)
        .filter(|_| is_digits)?
        .parse()
        .ok()?;
    Some(seconds * 1000 + milliseconds)
}

/// A whole number as a spreadsheet or a data frame may print it: `1,024` or `3.0`.
fn whole_number(text: &[u8]) -> Option<i64> {
    let text = text.to_str().ok()?.trim();
    if let Ok(number) = text.parse() {
        return Some(number);
    }
    let mut groups: Vec<&str> = text
        .split([',', '.', ' ', '\'', '\u{a0}', '\u{202f}'])
        .collect();
    groups.pop_if(|fraction| matches!(*fraction, "0" | "00"));
    // 1.000 may be one or a thousand.
    let ambiguous = groups.len() == 2 && groups[1] == "000";
    let in_thousands = groups.iter().skip(1).all(|group| group.len() == 3);
    groups
        .concat()
        .parse()
        .ok()
        .filter(|_| in_thousands && !ambiguous)
}
