//! Passes a partition's records through its resequencer, on their way to the key queues.

use super::{Partition, Shared};
use crate::order::checkpoint::{Standing, key_hash};
use crate::order::notice::show_key;
use crate::order::options::Late;
use crate::order::work::Lookup;
use crate::order::{Arrival, ErrorKind, JobKind, NoticeKind, Output, OutputKind, Record};

/// How long a partition with only held records waits for the others to make room.
const BLOCKED_MS: i64 = 500;
const ASK_AGAIN_MS: i64 = 10;

impl Partition {
    pub(super) fn resequence(
        &mut self,
        id: u64,
        cluster: usize,
        record: &Record<'_>,
        standing: Standing,
        shared: &mut Shared,
    ) {
        let cost = shared.queues.entry(id).cost;
        shared.queues.budget.hold(self.lane, cost);
        let Some(resequencer) = &mut self.resequencer else {
            self.release(id, standing == Standing::Late, shared);
            return self.collect(id, shared);
        };
        shared.queues.entry_mut(id).late = resequencer.missed_its_turn(record.order, standing);
        let arrival = Arrival {
            id,
            source: cluster as u32,
            key: record.key,
            size: record.size,
            timestamp: record.timestamp,
            order: record.order,
        };
        resequencer.accept(&arrival, record.digest, standing, shared.context.now);
        self.collect(id, shared);
    }

    /// Answers a lookup.
    pub fn expect(&mut self, key: &[u8], next: i64, shared: &mut Shared) {
        if let Some(resequencer) = &mut self.resequencer {
            resequencer.expect(key, next, shared.context.now);
            self.collect(0, shared);
        }
    }

    /// A stream had nothing more to read at the time `when`.
    pub(super) fn idle(&mut self, cluster: usize, when: i64, shared: &mut Shared) {
        if let Some(resequencer) = &mut self.resequencer {
            resequencer.idle(cluster as u32, when);
            self.collect(0, shared);
        }
    }

    /// Releases what has waited long enough, or can wait no longer. The partition is one of `partitions`.
    pub(super) fn release_due(&mut self, partitions: usize, shared: &mut Shared) {
        let Some(resequencer) = &mut self.resequencer else {
            return;
        };
        for (cluster, stream) in self.streams.iter().enumerate() {
            resequencer.note_down(cluster, !stream.available);
        }
        let (queues, lane) = (&shared.queues, self.lane);
        let is_busy = |key: &[u8]| queues.find(lane, Some(key), key_hash(Some(key))).is_some();
        resequencer.forget_idle_keys(shared.context.options.max_idle_keys / partitions, is_busy);
        self.collect(0, shared);
        self.make_room(shared);
    }

    /// When held records leave no room to read more, some wait has to be cut short.
    fn make_room(&mut self, shared: &mut Shared) {
        let (lane, budget) = (self.lane, &shared.queues.budget);
        let now = shared.context.now;
        // Giving up the order would gain nothing while no handler can take the records.
        if self.on_hold || shared.jobs.failures.outage.is_on() {
            self.stalled_at = now;
        }
        if now - self.stalled_at < BLOCKED_MS {
            return;
        }
        // If the other partitions freed no room last time, they are stuck, so do not wait for them again.
        let blocked_long = self.pressure.blocked_for(now) >= BLOCKED_MS
            || now - self.cut_short_at < 2 * BLOCKED_MS;
        if budget.headroom(lane) > 0
            || budget.queued(lane) * 16 >= budget.load(lane)
            || !(budget.is_nearly_all_held() || blocked_long)
        {
            return;
        }
        if self.streams.len() > 1 && !self.has_more_to_wait_for(now) {
            return;
        }
        if !budget.is_nearly_all_held() {
            self.cut_short_at = now;
        }
        // With several clusters, the next record from another may end many waits, so give up the least.
        let part = if self.streams.len() > 1 { 16 } else { 8 };
        while shared.queues.budget.queued(lane) * part < shared.queues.budget.load(lane)
            && (self.resequencer.as_mut()).is_some_and(|resequencer| resequencer.make_room())
        {
            self.collect(0, shared);
        }
    }

    /// Whether a cluster that is waited for has unread records. Only then does making room help. A cluster
    /// with none may be down unnoticed.
    fn has_more_to_wait_for(&mut self, now: i64) -> bool {
        let (resequencer, since) = (&self.resequencer, now - self.pressure.blocked_for(now));
        let mut has_more = false;
        for (cluster, stream) in self.streams.iter_mut().enumerate() {
            if resequencer
                .as_ref()
                .is_some_and(|stage| !stage.runs_ahead(cluster))
            {
                has_more |= stream.end_known_at >= since && stream.log_end > stream.position;
                stream.ask(false, stream.queried_at + ASK_AGAIN_MS);
            }
        }
        has_more
    }

    /// Moves all of the resequencer's output to the queues, so that it keeps only records that must wait.
    /// Only the record that has just arrived, `newest`, can need a lookup.
    fn collect(&mut self, newest: u64, shared: &mut Shared) {
        let now = shared.context.now;
        while let Some(output) = self.resequencer.as_mut().and_then(|stage| stage.pop(now)) {
            match output.kind {
                OutputKind::InOrder => self.release(output.id, false, shared),
                OutputKind::Late => self.release(output.id, true, shared),
                OutputKind::Duplicate => self.discard_held(output.id, shared),
                OutputKind::Lookup => {
                    let (id, lane, key) = (newest, self.lane, output.key);
                    shared
                        .jobs
                        .lookups
                        .ask(Lookup { id, lane, key }, self.on_hold);
                }
                OutputKind::Gap => self.report_gap(&output, shared),
            }
        }
        // Often enough that a restart repeats little, and seldom enough that it costs little.
        if self.marks.unmarked > (shared.context.options.max_buffered / 16).max(64) {
            self.mark(shared);
        }
    }

    fn release(&mut self, id: u64, late: bool, shared: &mut Shared) {
        let Shared {
            queues, context, ..
        } = shared;
        self.marks.unmarked += 1;
        queues.budget.unhold(self.lane, queues.entry(id).cost);
        queues.enqueue(id);
        let entry = queues.entry_mut(id);
        // A record that was late before a restart stays so, though it may now have found a place.
        entry.late |= late;
        let late = entry.late;
        match context.options.late {
            Late::Divert if late => entry.kind = JobKind::Divert,
            // Nothing more is started, so the record stays unfinished.
            Late::Fail if late => {
                let entry = queues.entry(id);
                let text = format!(
                    "the record of {} at offset {} is late, or has no usable sequence number or timestamp",
                    show_key(queues.key(entry.key).bytes.as_deref()),
                    entry.offset
                );
                let place = &self.streams[usize::from(entry.cluster)].place;
                context.fail(ErrorKind::Late.because(place.say(&text)));
            }
            _ => {}
        }
    }

    fn report_gap(&self, Output { key, from, to, .. }: &Output, shared: &mut Shared) {
        let text = format!(
            "gave up waiting for sequence numbers {from} to {} of {}",
            to - 1,
            show_key(key.as_deref())
        );
        let notice = self.place().notice(NoticeKind::Gap, &text);
        shared.context.tell(notice.about(key.as_deref()));
    }

    fn discard_held(&self, id: u64, shared: &mut Shared) {
        let queues = &mut shared.queues;
        queues.budget.unhold(self.lane, queues.entry(id).cost);
        queues.discard(id);
        shared.context.released.push(id);
    }

    pub(super) fn drop_held(&mut self, shared: &mut Shared) {
        if let Some(resequencer) = self.resequencer.take() {
            self.past_tally.add(resequencer.tally());
            shared.jobs.lookups.forget(self.lane);
            for (id, _) in resequencer.held_ids() {
                self.discard_held(id, shared);
            }
        }
    }
}
