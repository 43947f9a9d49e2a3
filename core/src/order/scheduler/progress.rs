//! Works out what is finished, as a checkpoint.
//!
//! In one log's order, each key's finished records are a prefix, so a cursor for each key says it all.
//! Once records are merged or resequenced that is not so: replaying from an offset could bring back a record
//! without the later one that came before it in the log. The checkpoint is then a prefix of the release order.
//! The scheduler marks what has been released from time to time, and commits a mark when all of that is finished.

use std::ops::Range;

use super::Scheduler;
use super::partition::Mark;
use crate::order::checkpoint::{Checkpoint, Cursor, Span, key_hash};
use crate::order::options::Order;
use crate::order::{Resequencer, UNKNOWN};

const MAX_MARKS: usize = 32;

impl Scheduler {
    pub(super) fn checkpoint(&mut self, lane: usize) -> Checkpoint {
        if self.options.merges() {
            self.finished_mark(lane)
        } else {
            self.key_cursors(lane)
        }
    }

    fn key_cursors(&self, lane: usize) -> Checkpoint {
        let partition = &self.partitions[lane];
        let position = partition.streams[0].position;
        let cursor = |key: Option<&[u8]>, offset| Cursor {
            hash: key_hash(key) as u32,
            offset,
        };
        let queued = self.queues.keys_in(lane).filter_map(|key| {
            Some(cursor(
                key.bytes.as_deref(),
                self.queues.first_unfinished(key)?.offset,
            ))
        });
        let parked = partition.parked.iter().map(|(&key, parked)| {
            cursor(
                self.queues.key(key).bytes.as_deref(),
                parked.resume_at(partition.scan),
            )
        });
        // Until the old frontier is reached, the old cursors still speak for what has not been read again.
        let unread = partition.restored.cursors.iter().map(|old| Cursor {
            offset: old.offset.max(position),
            ..*old
        });
        let frontier = position.max(partition.restored.spans[0].frontier);
        Checkpoint::of_cursors(
            position,
            frontier,
            queued.chain(parked).chain(unread).collect(),
        )
    }

    fn finished_mark(&mut self, lane: usize) -> Checkpoint {
        self.mark(lane);
        let unfinished = self
            .queues
            .keys_in(lane)
            .filter_map(|key| self.queues.first_unfinished(key));
        let oldest = unfinished.map(|entry| entry.rank).min().unwrap_or(u64::MAX);
        let partition = &mut self.partitions[lane];
        while partition
            .marks
            .get(1)
            .is_some_and(|mark| mark.rank <= oldest)
        {
            partition.marks.pop_front();
        }
        let mut checkpoint = partition.marks[0].checkpoint.clone();
        for (span, stream) in checkpoint.spans.iter_mut().zip(&partition.streams) {
            if span.base < 0 {
                *span = Span::at(stream.start);
            }
        }
        checkpoint
    }

    /// Marks often enough that a restart repeats little, and seldom enough that it costs little.
    pub(super) fn mark_if_due(&mut self, lane: usize) {
        let partition = &self.partitions[lane];
        if partition.unmarked_records > self.options.max_buffered / 16
            || (partition.unmarked_records > 0
                && self.now - partition.marked_at > self.options.commit_interval_ms / 8)
        {
            self.mark(lane);
        }
    }

    fn mark(&mut self, lane: usize) {
        let checkpoint = self.released_so_far(lane);
        let partition = &mut self.partitions[lane];
        (partition.marked_at, partition.unmarked_records) = (self.now, 0);
        if checkpoint.encode(&partition.scope).len() <= self.metadata_limit {
            partition.marks.truncate(MAX_MARKS - 1);
            partition.marks.push_back(Mark {
                rank: self.queues.next_rank,
                checkpoint,
            });
        } else if !std::mem::replace(&mut partition.warned_of_size, true) {
            let text = "the checkpoint of held records does not fit in the commit metadata. The commit stays behind until it does";
            self.act(self.notice("metadata_too_large", lane, 0, text));
        }
    }

    /// The checkpoint that would be true if every released record were finished.
    fn released_so_far(&self, lane: usize) -> Checkpoint {
        let partition = &self.partitions[lane];
        let resequencer = partition.resequencer.as_ref();
        let released = resequencer.map_or(UNKNOWN, Resequencer::released);
        let mut held = vec![Vec::new(); partition.streams.len()];
        for id in resequencer.map(Resequencer::held_ids).unwrap_or_default() {
            let entry = self.queues.entry(id);
            held[usize::from(entry.cluster)].push(entry.offset);
        }
        let mut spans = Vec::new();
        for ((stream, old), held) in partition
            .streams
            .iter()
            .zip(&partition.restored.spans)
            .zip(held)
        {
            let position = stream.position;
            let base = held.iter().copied().fold(position, i64::min);
            // What the old checkpoint says of unread records holds only under its own stamp.
            let frontier = if released == partition.restored.released {
                position.max(old.frontier)
            } else {
                position
            };
            let mut pending = Vec::new();
            if self.options.order == Order::Sequence {
                pending = runs(held);
                let unread = old
                    .pending
                    .iter()
                    .map(|run| run.start.max(position)..run.end);
                pending.extend(unread.filter(|run| !run.is_empty()));
            }
            spans.push(Span {
                base,
                frontier,
                pending,
            });
        }
        Checkpoint {
            spans,
            released,
            cursors: Vec::new(),
        }
    }
}

fn runs(mut offsets: Vec<i64>) -> Vec<Range<i64>> {
    offsets.sort_unstable();
    offsets
        .chunk_by(|a, b| a + 1 == *b)
        .map(|run| run[0]..run[run.len() - 1] + 1)
        .collect()
}
