//! Whether one writer ended before another began.

use std::ops::RangeInclusive;

use crate::audit::Writer;
use crate::audit::examine::Topic;

/// A rolling deploy overlaps by this share of the shorter writer's stretch, at most.
const OVERLAP: f64 = 0.05;

/// Offsets and times must agree, because a backfill has old times at new offsets.
pub fn precedes(old: &Writer, new: &Writer) -> bool {
    let (old, new) = (&old.attribution, &new.attribution);
    let offsets = (old.offsets.iter()).filter_map(|(at, old)| Some((old, new.offsets.get(at)?)));
    let times = old.times.as_ref().zip(new.times.as_ref());
    let orders = [is_in_order(offsets), is_in_order(times.into_iter())];
    orders.contains(&Some(true)) && !orders.contains(&Some(false))
}

/// `None` where the ranges say nothing, because there are none or all are one and the same point.
fn is_in_order<'a>(
    pairs: impl Iterator<Item = (&'a RangeInclusive<i64>, &'a RangeInclusive<i64>)>,
) -> Option<bool> {
    let (mut overlap, mut lengths, mut differ) = (0.0, [0.0; 2], false);
    for (old, new) in pairs {
        overlap += old.end().saturating_sub(*new.start()).max(0) as f64;
        lengths[0] += old.end().abs_diff(*old.start()) as f64;
        lengths[1] += new.end().abs_diff(*new.start()) as f64;
        differ |= old != new || old.start() != old.end();
    }
    differ.then(|| overlap <= OVERLAP * lengths[0].min(lengths[1]))
}

impl Topic {
    /// Whether another writer took over from this one.
    pub(super) fn has_ended(&self, writer: &Writer) -> bool {
        (self.writers.iter()).any(|other| !std::ptr::eq(writer, other) && precedes(writer, other))
    }

    pub(super) fn current_writers(&self) -> Vec<&Writer> {
        Vec::from_iter(self.writers.iter().filter(|it| !self.has_ended(it)))
    }
}

pub fn share_a_scheme(a: &Writer, b: &Writer) -> bool {
    a.schemes.iter().any(|scheme| b.schemes.contains(scheme))
}
