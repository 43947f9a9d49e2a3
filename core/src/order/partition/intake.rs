//! What a partition's readers deliver, and what its logs turn out to hold.

use super::{Partition, Shared};
use crate::order::checkpoint::{Checkpoint, Span, Standing, key_hash};
use crate::order::cluster::{Finding, Verdict};
use crate::order::options::{Order, OrderBy};
use crate::order::{Edge, NoticeKind, Record, UNKNOWN};

const KEY_NOTICE_MS: i64 = 60_000;

impl Partition {
    /// Takes a record from a cluster's reader, and gives its id if the payload is to be kept.
    pub fn push(
        &mut self,
        cluster: usize,
        record: &Record<'_>,
        shared: &mut Shared,
    ) -> Option<u64> {
        let stream = &mut self.streams[cluster];
        if !stream.reading.is_on() || !(0..i64::MAX).contains(&record.offset) {
            return None;
        }
        let hash = key_hash(record.key);
        let verdict = stream.judge(record, hash, shared.context.now);
        if verdict != Verdict::Follows {
            self.act_on(verdict, cluster, shared);
            return None;
        }
        if !shared.queues.budget.admits(self.lane) {
            stream.interrupt();
            return None;
        }
        let (original, own_hash) = (record, hash);
        let (record, hash) = match self.ordering_key(record, shared) {
            Some(key) => (&Record { key, ..*record }, key_hash(key)),
            None => (record, hash),
        };
        let stamp = match shared.context.options.order {
            Order::Timestamp => record.order,
            _ => UNKNOWN,
        };
        let standing = self.restored.standing(cluster, record.offset, hash, stamp);
        let is_finished = standing == Standing::Finished || self.finished_as_native(record, hash);
        let known = shared.queues.find(self.lane, record.key, hash);
        let (tracker, stream) = (
            &mut shared.trackers[self.tracker],
            &mut self.streams[cluster],
        );
        // A key that is in memory has been checked already.
        if known.is_none()
            && !is_finished
            && !tracker.admits(record.key, hash, stream.place.partition, shared.context.now)
        {
            stream.interrupt();
            self.withheld = true;
            return None;
        }
        stream.advance(original, own_hash);
        shared.context.totals.received += 1;
        if is_finished {
            shared.context.totals.skipped += 1;
            return None;
        }
        if self.moving.is_some() && self.leaves_arrival(record, shared) {
            return None;
        }
        let id = self.admit(known, cluster, record, hash, shared)?;
        match shared.context.options.merges() {
            true => self.resequence(id, cluster, record, standing, shared),
            false if shared.context.options.across_topics => self.await_merge(id, record, shared),
            false => shared.queues.enqueue(id),
        }
        Some(id)
    }

    /// Counts a record as unfinished, unless its key is parked. `known` is the key's slot, if it has one.
    #[inline]
    pub(super) fn admit(
        &mut self,
        known: Option<u32>,
        cluster: usize,
        record: &Record<'_>,
        hash: u64,
        shared: &mut Shared,
    ) -> Option<u64> {
        let parks = shared.context.options.parks();
        let key = match known {
            Some(key) if parks && self.parking.leaves_in_log(key, record.offset, shared) => {
                return None;
            }
            Some(key) => key,
            None => shared.queues.add_key(self.lane, record.key, hash),
        };
        Some(shared.queues.admit(key, cluster, record))
    }

    /// The key to order a record by, unless that is its own.
    fn ordering_key<'a>(
        &mut self,
        record: &Record<'a>,
        shared: &mut Shared,
    ) -> Option<Option<&'a [u8]>> {
        let (context, options) = (&shared.context, &shared.context.options);
        if options.order_by == OrderBy::Partition {
            return Some(Some(&[]));
        }
        if options.key_header.is_empty() {
            return options.has_key_function.then_some(record.ordering_key);
        }
        if record.ordering_key.is_none() && context.now >= self.next_key_notice {
            self.next_key_notice = context.now + KEY_NOTICE_MS;
            let text = format!(
                "the record at offset {} has no header {:?}. All such records share the empty key, so \
                 they run one at a time",
                record.offset, options.key_header
            );
            let notice = self.place().notice(NoticeKind::KeyMissing, &text);
            shared.context.tell(notice.at(record.offset));
        }
        // A missing header gives the empty key. Null keys are unordered, so with those a misspelt header
        // name would lose all order.
        Some(record.ordering_key.or(Some(&[])))
    }

    /// `push` for the re-reader.
    pub fn refill(&mut self, record: &Record<'_>, shared: &mut Shared) -> Option<u64> {
        let stream = &mut self.streams[0];
        if !self.parking.reading.is_on() || !(0..i64::MAX).contains(&record.offset) {
            return None;
        }
        if stream.continuity.is_belied_by(record) {
            stream.doubt();
        }
        if !stream.is_sound() {
            self.parking.reading.interrupt();
            return None;
        }
        self.rescanned_at = shared.context.now;
        let key = self.ordering_key(record, shared).unwrap_or(record.key);
        let arrival = self.take_arrival(record, shared);
        arrival.or(self.parking.refill(&Record { key, ..*record }, shared))
    }

    /// A cluster's reader has delivered everything before `offset`.
    pub fn reached(&mut self, cluster: usize, offset: i64, at_end: bool, shared: &mut Shared) {
        let stream = &mut self.streams[cluster];
        if stream.reading.is_on() && offset >= 0 {
            let verdict = stream.reached(offset, at_end, shared.context.now);
            self.act_on(verdict, cluster, shared);
        }
    }

    /// `reached` for the re-reader.
    pub fn rescanned(&mut self, offset: i64) {
        if !self.parking.reading.is_on() {
            return;
        }
        match self.streams[0].is_sound() {
            true => self.parking.reached(offset),
            false => self.parking.reading.interrupt(),
        }
    }

    /// Takes the answer to a stream's request for its start or end offset.
    pub fn edge_is(&mut self, cluster: usize, offset: i64, shared: &mut Shared) {
        let (stream, restored) = (&mut self.streams[cluster], &self.restored.spans[cluster]);
        let frontier = restored.witness.map_or(UNKNOWN, |_| restored.frontier);
        match stream.edge_is(offset, frontier, &mut shared.context) {
            Finding::Nothing => {}
            Finding::Idle => {
                let asked_at = stream.queried_at;
                self.idle(cluster, asked_at, shared);
            }
            Finding::Replaced => self.act_on(Verdict::Replaced, cluster, shared),
            Finding::Located => {
                let (start, end, position) = (stream.log_start, stream.log_end, stream.position);
                // With no last record to compare, only this shows that a checkpoint belongs to another log.
                if restored.witness.is_none() && restored.frontier > end.max(position) {
                    self.restored.truncate(cluster, position);
                    self.marks.last.truncate(cluster, position);
                    self.ignore_metadata("it reaches past the end of the log", shared);
                }
                self.parking.check_retention(start, end, shared);
            }
        }
    }

    /// The cluster says that the topic has this id.
    pub fn topic_is(&mut self, cluster: usize, id: u32, shared: &mut Shared) {
        if self.streams[cluster].topic_id.is_some_and(|old| old != id) {
            self.act_on(Verdict::Replaced, cluster, shared);
        }
        let stream = &mut self.streams[cluster];
        (stream.topic_id, stream.id_confirmed) = (Some(id), true);
    }

    /// Rewinds if the log was truncated or replaced. Progress in the old log does not apply to the new
    /// records.
    fn act_on(&mut self, verdict: Verdict, cluster: usize, shared: &mut Shared) {
        let (offset, news) = match verdict {
            Verdict::Cut(offset) => (offset, format!("the log was cut back to offset {offset}")),
            Verdict::Replaced => (
                0,
                "the topic was made again, or its log was cut back".to_owned(),
            ),
            Verdict::Follows | Verdict::Skip | Verdict::ReadAgain => return,
        };
        self.report_cut(cluster, offset, &news, shared);
        let mut checkpoint: Checkpoint = self.checkpoint(usize::MAX, shared);
        checkpoint.truncate(cluster, offset);
        checkpoint.spans[cluster].witness = None;
        if verdict == Verdict::Replaced {
            checkpoint.spans[cluster] = Span::at(0);
        }
        self.rewind(checkpoint, offset, shared);
        self.follow_move(shared);
        if verdict == Verdict::Replaced {
            self.streams[cluster].start_at(Edge::Start);
        }
    }

    fn report_cut(&self, cluster: usize, offset: i64, news: &str, shared: &mut Shared) {
        let (queues, stream) = (&shared.queues, &self.streams[cluster]);
        let in_memory = queues.entries().filter(|entry| {
            let lane = queues.key(entry.key).lane as usize;
            lane == self.lane && usize::from(entry.cluster) == cluster && entry.offset >= offset
        });
        let unread = (stream.highest_end - stream.position.max(offset)).max(0);
        let count = in_memory.count() as u64 + self.parking.left_from(offset) + unread as u64;
        let from = if offset > 0 { "there" } else { "its start" };
        let mut text = format!(
            "{news}, after it had been read to offset {}. Records are handled as new from {from}",
            stream.position
        );
        if count > 0 {
            text += &format!(". Up to {count} records were deleted before they were handled");
        }
        shared.context.count_deleted(count);
        let notice = stream.place.notice(NoticeKind::OffsetReset, &text);
        shared.context.tell(notice.at(offset));
    }
}
