//! What a commit says beyond its offset: which later records are finished, and which log they were in.

mod bytes;
mod format;
mod note;
#[cfg(test)]
mod tests;

use std::ops::Range;

use xxhash_rust::xxh3::xxh3_64;

pub(super) use self::format::{Scope, founding_count};
pub(super) use self::note::{Natives, Note, Progress, Stage};
use super::UNKNOWN;

/// The fewest bytes that an encoded run or cursor takes.
const ITEM_BYTES: usize = 2;

/// The last record read from a log. Finding it unchanged shows that the log was not truncated or
/// replaced before that offset.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Witness {
    pub offset: i64,
    /// A hash of its key and timestamp.
    pub print: u32,
    pub leader_epoch: i32,
    /// The latest timestamp among the records up to it.
    pub newest: i64,
}

/// Consecutive offsets that are unfinished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Run {
    pub offsets: Range<i64>,
    /// These records were late, which reading them again after a restart would not show.
    pub late: bool,
}

/// How far one cluster's log is finished.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Span {
    /// Everything below is finished, so reading resumes here. -1 if nothing was read yet.
    pub base: i64,
    /// Nothing from here on is finished.
    pub frontier: i64,
    /// The unfinished offsets between `base` and `frontier`, in ascending runs that do not touch.
    pub pending: Vec<Run>,
    pub witness: Option<Witness>,
    /// A hash of the topic's id, if the client gave it.
    pub topic_id: Option<u32>,
}

/// The records of keys with this hash are unfinished from `offset` on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Cursor {
    pub hash: u32,
    pub offset: i64,
}

/// A partition's progress in every cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Checkpoint {
    /// One for each cluster, home first.
    pub spans: Vec<Span>,
    /// When ordering by timestamp, records with a later timestamp than this are unfinished. Otherwise
    /// -1.
    pub released: i64,
    /// The cursors within the home cluster's span, sorted by hash, with one for each hash.
    pub cursors: Vec<Cursor>,
}

/// What a checkpoint says of a record.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Standing {
    New,
    Finished,
    /// The record was unfinished, and in order.
    Pending,
    /// The record was unfinished, and late.
    Late,
}

/// The hash that a cursor keeps the low half of. Null keys share 0.
pub(super) fn key_hash(key: Option<&[u8]>) -> u64 {
    key.map_or(0, xxh3_64)
}

impl Span {
    pub fn at(offset: i64) -> Self {
        Self {
            base: offset,
            frontier: offset,
            pending: Vec::new(),
            witness: None,
            topic_id: None,
        }
    }

    /// The part of its pending runs from `offset` on.
    pub fn pending_from(&self, offset: i64) -> Vec<Run> {
        let rest = self.pending.iter().map(|run| Run {
            offsets: run.offsets.start.max(offset)..run.offsets.end,
            late: run.late,
        });
        rest.filter(|run| !run.offsets.is_empty()).collect()
    }

    /// Counts these offsets, each with whether it is late, as unfinished too.
    pub fn add_pending(&mut self, offsets: impl IntoIterator<Item = (i64, bool)>) {
        let single = |(offset, late)| Run {
            offsets: offset..offset + 1,
            late,
        };
        self.pending.extend(offsets.into_iter().map(single));
        self.pending.sort_unstable_by_key(|run| run.offsets.start);
        self.pending.dedup_by(|next, run| {
            let joins = run.offsets.end == next.offsets.start && run.late == next.late;
            if joins {
                run.offsets.end = next.offsets.end;
            }
            joins
        });
        if let Some(first) = self.pending.first() {
            self.base = self.base.min(first.offsets.start);
        }
    }
}

impl Checkpoint {
    /// A checkpoint that says no more than the first cluster's committed offset does.
    pub fn plain(committed: i64, clusters: usize) -> Self {
        let mut spans = vec![Span::at(UNKNOWN); clusters];
        spans[0] = Span::at(committed);
        Self {
            spans,
            released: UNKNOWN,
            cursors: Vec::new(),
        }
    }

    /// A checkpoint of one log. Of cursors whose hashes collide, the lowest counts.
    pub fn of_cursors(position: i64, frontier: i64, mut cursors: Vec<Cursor>) -> Self {
        cursors.retain(|cursor| cursor.offset < frontier);
        cursors.sort_unstable();
        cursors.dedup_by_key(|cursor| cursor.hash);
        let offsets = cursors.iter().map(|cursor| cursor.offset);
        let span = Span {
            frontier,
            ..Span::at(offsets.fold(position, i64::min))
        };
        Self {
            spans: vec![span],
            released: UNKNOWN,
            cursors,
        }
    }

    /// `stamp` is -1 unless records are ordered by timestamp.
    pub fn standing(&self, cluster: usize, offset: i64, hash: u64, stamp: i64) -> Standing {
        let span = &self.spans[cluster];
        if offset >= span.frontier {
            return Standing::New;
        }
        let run = span
            .pending
            .partition_point(|run| run.offsets.end <= offset);
        let cursor = self
            .cursors
            .binary_search_by_key(&(hash as u32), |cursor| cursor.hash);
        match span.pending.get(run) {
            Some(run) if run.offsets.contains(&offset) && run.late => Standing::Late,
            Some(run) if run.offsets.contains(&offset) => Standing::Pending,
            _ if stamp > self.released => Standing::New,
            _ if cursor.is_ok_and(|found| self.cursors[found].offset <= offset) => Standing::New,
            _ => Standing::Finished,
        }
    }

    /// Forgets that anything from `offset` on was finished.
    pub fn truncate(&mut self, cluster: usize, offset: i64) {
        let span = &mut self.spans[cluster];
        span.base = span.base.min(offset);
        span.frontier = span.frontier.min(offset);
        span.pending.retain_mut(|run| {
            run.offsets.end = run.offsets.end.min(offset);
            !run.offsets.is_empty()
        });
        let frontier = self.spans[0].frontier;
        self.cursors.retain(|cursor| cursor.offset < frontier);
    }

    /// Keeps only the offset at which each log resumes, and the fields that identify the log.
    fn forget_finished(&mut self) {
        (0..self.spans.len()).for_each(|cluster| self.truncate(cluster, self.spans[cluster].base));
        self.released = UNKNOWN;
    }

    /// Encodes one log's checkpoint in at most `limit` bytes, lowering the frontier to the first cursor
    /// or run that does not fit. That causes duplicates at worst. If nothing fits, the text is empty.
    pub fn encode_within(mut self, scope: &Scope, founding: i32, limit: usize) -> String {
        let runs = self.spans[0].pending.iter().map(|run| run.offsets.start);
        let mut offsets =
            Vec::from_iter(self.cursors.iter().map(|cursor| cursor.offset).chain(runs));
        offsets.sort_unstable();
        let mut kept = offsets.len().min(limit / ITEM_BYTES);
        loop {
            if let Some(&first_left_out) = offsets.get(kept) {
                self.truncate(0, first_left_out);
            }
            let text = self.encode(scope, founding);
            if text.len() <= limit {
                return text;
            }
            if kept == 0 {
                return String::new();
            }
            kept = kept * limit / text.len();
        }
    }
}
