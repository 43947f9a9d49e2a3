//! A partition count that is known to be in range.

use std::fmt;
use std::num::NonZeroU32;
use std::str::FromStr;

use crate::Error;
use crate::error::excerpt;

/// A topic's number of partitions: 1 to 2^31-1.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct PartitionCount(NonZeroU32);

impl PartitionCount {
    /// Checks the range. The argument is wide so that no caller has to truncate first.
    #[inline]
    pub fn new(count: i64) -> Result<Self, Error> {
        match NonZeroU32::new(count as u32) {
            Some(checked) if (1..=i64::from(i32::MAX)).contains(&count) => Ok(Self(checked)),
            _ => Err(out_of_range(count)),
        }
    }

    /// The count, in the type that Kafka uses for it.
    #[inline]
    pub fn get(self) -> i32 {
        self.0.get() as i32
    }

    #[inline]
    pub(crate) fn divisor(self) -> NonZeroU32 {
        self.0
    }
}

#[cold]
fn out_of_range(count: i64) -> Error {
    Error::InvalidPartitionCount(count.to_string())
}

impl FromStr for PartitionCount {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self, Error> {
        let count = text
            .parse()
            .map_err(|_| Error::InvalidPartitionCount(format!("{:?}", excerpt(text))))?;
        Self::new(count)
    }
}

impl fmt::Display for PartitionCount {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}
