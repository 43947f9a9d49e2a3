//! Merges the same-numbered partitions of several topics by timestamp, so that a key has one order in all.
//!
//! Each log keeps its own order. Its next record is queued once no other log can bring an earlier one.

use super::{Partition, Shared};
use crate::order::Record;

/// How long a record waits for a log that was at its end, since news of that comes with a fetch.
const STRAGGLER_MS: i64 = 20;

pub struct Unmerged {
    id: u64,
    offset: i64,
    timestamp: i64,
    read_at: i64,
}

impl Partition {
    pub(super) fn await_merge(&mut self, id: u64, record: &Record<'_>, shared: &Shared) {
        self.unmerged.push_back(Unmerged {
            id,
            offset: record.offset,
            timestamp: record.timestamp,
            read_at: shared.context.now,
        });
    }

    /// Every record below this offset has been queued.
    pub(super) fn merged_to(&self) -> i64 {
        let first = self.unmerged.front();
        first.map_or(self.streams[0].position, |record| record.offset)
    }

    pub(super) fn drop_unmerged(&mut self, shared: &mut Shared) {
        for Unmerged { id, .. } in self.unmerged.drain(..) {
            shared.queues.discard(id);
            shared.context.released.push(id);
        }
    }

    /// Queues the records whose turn it is. The partitions at the indexes `lanes` are all active.
    pub fn merge(all: &mut [Self], lanes: &[usize], shared: &mut Shared) {
        loop {
            let heads = lanes
                .iter()
                .filter_map(|&lane| Some((all[lane].unmerged.front()?, lane)));
            let Some((next, lane)) = heads.min_by_key(|(head, _)| head.timestamp) else {
                return;
            };
            let has_waited = shared.context.now - next.read_at >= STRAGGLER_MS;
            let is_past = |other: &Self| {
                !other.unmerged.is_empty() || (other.streams[0].at_end && has_waited)
            };
            if !lanes.iter().all(|&other| is_past(&all[other])) {
                return;
            }
            shared.queues.enqueue(next.id);
            all[lane].unmerged.pop_front();
        }
    }
}
