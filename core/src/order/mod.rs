//! Consuming in parallel without losing each key's order.

#[allow(dead_code)]
mod checkpoint;

/// An offset, time or sequence number that is not known.
const UNKNOWN: i64 = -1;
