//! The lowest and highest of some times or offsets.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Span {
    min: i64,
    max: i64,
}

impl Default for Span {
    fn default() -> Self {
        Self {
            min: i64::MAX,
            max: i64::MIN,
        }
    }
}

impl Span {
    pub(super) fn of(value: Option<i64>) -> Self {
        value.map_or_else(Self::default, |at| Self { min: at, max: at })
    }

    pub(super) fn cover(&mut self, other: Self) {
        self.min = self.min.min(other.min);
        self.max = self.max.max(other.max);
    }

    pub(super) fn first(self) -> Option<i64> {
        (self.min <= self.max).then_some(self.min)
    }

    pub(super) fn last(self) -> Option<i64> {
        (self.min <= self.max).then_some(self.max)
    }

    pub(super) fn range(self) -> Option<RangeInclusive<i64>> {
        Some(self.first()?..=self.last()?)
    }

    /// False where either is empty.
    pub(super) fn ends_before(self, other: Self) -> bool {
        (self.last().zip(other.first())).is_some_and(|(end, start)| end < start)
    }
}

impl FromIterator<Span> for Span {
    fn from_iter<I: IntoIterator<Item = Span>>(spans: I) -> Self {
        spans.into_iter().fold(Self::default(), |mut all, span| {
            all.cover(span);
            all
        })
    }
}
