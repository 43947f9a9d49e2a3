//! A *stream* is one partition in one cluster. This tracks where it is read from, and whether it can be read.
//! A log's *edges* are its start and end offsets.

use super::continuity::{Continuity, Verdict};
use super::health::Health;
use super::reading::{Change, Reading};
use super::suspicion::{Heard, Suspicion};
use crate::order::checkpoint::Span;
use crate::order::context::Context;
use crate::order::notice::{Place, show_cause};
use crate::order::{Edge, NoticeKind, Record, UNKNOWN};

const RETRY_MS: i64 = 500;
const RECURS_MS: i64 = 15_000;
/// A partition counts as unavailable when requests for its offsets have failed for this long.
const UNANSWERED_MS: i64 = 2000;

/// How a stream finds its first offset.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Origin {
    /// The group's stored offset is needed. This request asks for it.
    Unfetched(Option<u64>),
    At(Edge),
    Known,
}

impl Origin {
    pub fn is_fetched(self) -> bool {
        !matches!(self, Self::Unfetched(_))
    }
}

/// A request for the log's start and end offsets. The end is asked for first.
#[derive(Clone, Copy)]
struct Query {
    edge: Edge,
    then_start: bool,
    due_at: i64,
    request: Option<u64>,
}

/// What the log's edges have shown.
pub enum Finding {
    Nothing,
    /// There was nothing more to read when the request was sent.
    Idle,
    /// The start and end offsets have both been refreshed.
    Located,
    Replaced,
}

pub struct Stream {
    pub place: Place,
    pub origin: Origin,
    /// The next offset to read, or -1.
    pub position: i64,
    /// The first known position of this assignment.
    pub first_position: i64,
    pub continuity: Continuity,
    /// The hash of the id of the topic that `position` is in.
    pub topic_id: Option<u32>,
    /// The client gave that id. Otherwise it comes from a checkpoint.
    pub id_confirmed: bool,
    pub reading: Reading,
    pub log_start: i64,
    pub log_end: i64,
    /// The highest that `log_end` has been.
    pub highest_end: i64,
    /// The edges are known well enough to read.
    pub located: bool,
    /// The broker has refused an offset since the last record.
    refused: bool,
    query: Option<Query>,
    /// When the end was last asked for, and when it last had an answer.
    pub queried_at: i64,
    pub end_known_at: i64,
    pub start_known_at: i64,
    /// Reads that failed in a row.
    failures: u32,
    pub available: bool,
    unanswered_since: Option<i64>,
    told_unavailable: bool,
    pub at_end: bool,
    /// When it last delivered anything, or began to be read.
    pub heard_at: i64,
    suspicion: Suspicion,
    /// When a read last brought nothing, although there were records.
    silent_at: Option<i64>,
    leader: Option<i32>,
}

impl Stream {
    pub fn new(place: Place) -> Self {
        Self {
            place,
            origin: Origin::Unfetched(None),
            position: UNKNOWN,
            first_position: UNKNOWN,
            continuity: Continuity::new(None),
            topic_id: None,
            id_confirmed: false,
            reading: Reading::default(),
            log_start: UNKNOWN,
            log_end: UNKNOWN,
            highest_end: UNKNOWN,
            located: false,
            refused: false,
            query: None,
            queried_at: 0,
            end_known_at: 0,
            start_known_at: 0,
            failures: 0,
            available: true,
            unanswered_since: None,
            told_unavailable: false,
            at_end: false,
            heard_at: 0,
            suspicion: Suspicion::new(),
            silent_at: None,
            leader: None,
        }
    }

    /// Resets everything but the reader's state, since the reader may still have the partition.
    pub fn reset(&mut self) {
        self.reading.interrupt();
        *self = Self {
            reading: self.reading,
            ..Self::new(self.place.clone())
        };
    }

    /// Goes on from a checkpoint's span. One with no base leaves the origin as it is.
    pub fn resume(&mut self, span: &Span) {
        if span.base >= 0 {
            self.origin = Origin::Known;
            (self.position, self.first_position) = (span.base, span.base);
            self.continuity = Continuity::new(span.witness);
            self.topic_id = span.topic_id;
            self.id_confirmed &= span.topic_id.is_some();
            (self.highest_end, self.refused, self.failures) = (UNKNOWN, false, 0);
            self.locate(0);
        }
    }

    pub fn start_at(&mut self, edge: Edge) {
        self.origin = Origin::At(edge);
        self.locate(0);
    }

    /// Stops reading until the start and end offsets have been fetched again.
    fn locate(&mut self, due_at: i64) {
        self.doubt();
        self.located = false;
        self.query = None;
        self.ask(true, due_at);
    }

    /// A read has failed. With `refused`, the broker may have said that the offset is not in the log.
    pub fn read_failed(&mut self, refused: bool, now: i64) {
        if self.located {
            self.locate(now + (i64::from(self.failures) * 100).min(RETRY_MS));
            self.failures = self.failures.saturating_add(1);
        }
        self.refused |= refused;
    }

    /// Restarts a read that has delivered nothing for a long time. Returns true the second time that this
    /// happens while records are waiting. The first time may be a dead broker, which the request for the
    /// log's offsets will reveal.
    pub fn fell_silent(&mut self, is_behind: bool, now: i64) -> bool {
        self.read_failed(false, now);
        let before = std::mem::replace(&mut self.silent_at, is_behind.then_some(now));
        is_behind && before.is_some_and(|before| now - before < RECURS_MS)
    }

    /// Restarts the read at the last record seen, to check that the log has not changed.
    pub fn doubt(&mut self) {
        self.continuity.doubt();
        self.interrupt();
    }

    /// Whether its log is known to hold what was read from it.
    pub fn is_sound(&self) -> bool {
        self.located && self.continuity.is_trusted()
    }

    /// The process was suspended for a while, so the log may have changed unnoticed. A check discards what
    /// the client has prefetched, so it is forced only after a `long` suspension.
    pub fn stand_still(&mut self, long: bool) {
        self.suspicion.stand_still(self.at_end);
        if long {
            self.doubt();
        }
    }

    /// A new leader may have another log.
    pub fn led_by(&mut self, leader: i32) {
        if self.leader.replace(leader).is_some_and(|old| old != leader) {
            self.doubt();
        }
    }

    pub fn interrupt(&mut self) {
        self.reading.interrupt();
        self.at_end = false;
    }

    /// Asks for the log's end and, with `then_start`, its start. Reading goes on meanwhile.
    pub fn ask(&mut self, then_start: bool, due_at: i64) {
        if self.origin.is_fetched() {
            let query = self.query.get_or_insert(Query {
                edge: Edge::End,
                then_start,
                due_at,
                request: None,
            });
            query.then_start |= then_start;
        }
    }

    pub fn is_asking(&self) -> bool {
        self.query.is_some()
    }

    pub fn edge_wanted(&self, now: i64) -> Option<Edge> {
        let query = self.query?;
        (query.request.is_none() && query.due_at <= now).then_some(query.edge)
    }

    pub fn asked(&mut self, request: u64, now: i64) {
        if let Some(query) = &mut self.query {
            query.request = Some(request);
            if query.edge == Edge::End {
                self.queried_at = now;
            }
        }
    }

    pub fn awaits(&self, request: u64) -> bool {
        self.query
            .is_some_and(|query| query.request == Some(request))
    }

    /// The request for offsets has failed. That is common for a moment, as when a leader changes.
    pub fn unanswered(&mut self, cause: &str, health: &Health, context: &mut Context) {
        let since = *self.unanswered_since.get_or_insert(self.queried_at);
        self.query = None;
        self.ask(
            true,
            context.now + (context.now - since).clamp(RETRY_MS / 10, RETRY_MS),
        );
        if context.now - since >= UNANSWERED_MS {
            self.unreachable(
                Some(cause).filter(|_| !health.down && health.was_heard_after(since + RETRY_MS)),
                context,
            );
        }
    }

    /// Marks the stream as unreadable. With no `cause` the whole cluster is down, and one notice covers all
    /// its partitions.
    pub fn unreachable(&mut self, cause: Option<&str>, context: &mut Context) {
        self.silent_at = None;
        self.ask(true, context.now);
        if std::mem::take(&mut self.available) {
            self.doubt();
        }
        if let Some(cause) = cause.filter(|_| !self.told_unavailable) {
            self.told_unavailable = true;
            let text = format!(
                "it cannot be read, and is waited for: {}",
                show_cause(cause)
            );
            context.tell(self.place.notice(NoticeKind::PartitionUnavailable, &text));
        }
    }

    /// Takes the answer to the request for offsets. Nothing from `frontier` on is finished.
    pub fn edge_is(&mut self, offset: i64, frontier: i64, context: &mut Context) -> Finding {
        let Some(query) = self.query.take() else {
            return Finding::Nothing;
        };
        (self.available, self.unanswered_since) = (true, None);
        if std::mem::take(&mut self.told_unavailable) {
            let text = "it can be read again";
            context.tell(self.place.notice(NoticeKind::PartitionAvailable, text));
        }
        if query.edge == Edge::Start {
            self.start_known_at = context.now;
            (self.log_start, self.log_end) = (offset, self.log_end.max(offset));
            return self.edges_known(frontier, context);
        }
        self.end_known_at = context.now;
        (self.log_end, self.highest_end) = (offset, self.highest_end.max(offset));
        self.query = query.then_start.then_some(Query {
            edge: Edge::Start,
            request: None,
            ..query
        });
        match self.located && offset <= self.position && self.continuity.is_trusted() {
            true => Finding::Idle,
            false => Finding::Nothing,
        }
    }

    fn edges_known(&mut self, frontier: i64, context: &mut Context) -> Finding {
        // While a read goes on, the client may hold records that the log no longer has.
        if std::mem::replace(&mut self.located, true) {
            return Finding::Located;
        }
        if let Origin::At(edge) = std::mem::replace(&mut self.origin, Origin::Known) {
            self.position = match edge {
                Edge::Start => self.log_start,
                Edge::End => self.log_end,
            };
            self.first_position = self.position;
        }
        if self.position < self.log_start {
            let (from, count) = (self.position, self.log_start - self.position);
            context.count_deleted(count as u64);
            let text = format!(
                "up to {count} records, at offsets {from} to {}, were deleted before they were handled. \
                 Going on with the first that is left",
                self.log_start - 1
            );
            context.tell(
                self.place
                    .notice(NoticeKind::RecordsDeleted, &text)
                    .at(from),
            );
            self.position = self.log_start;
        }
        self.continuity.log_starts_at(self.log_start);
        // An open transaction also lowers the end, so the log counts as truncated only if the broker has
        // refused an offset too.
        let read_to = self.continuity.witness.map_or(0, |last| last.offset);
        if self.refused
            && self.log_end < self.position.max(frontier).max(read_to)
            && self.continuity.log_shrank(self.log_start, self.log_end) == Verdict::Replaced
        {
            return Finding::Replaced;
        }
        Finding::Located
    }

    /// What to tell the reader now, and where it must start.
    pub fn read_if(&mut self, wanted: bool, now: i64) -> (Change, Option<i64>) {
        let change = self.reading.change_to(wanted);
        self.at_end &= wanted && !change.start;
        let from = change.start.then(|| {
            self.heard_at = now;
            self.suspicion.read_begins(now);
            self.continuity.begin_read(self.position)
        });
        (change, from)
    }

    /// Judges the next record that the reader delivers.
    pub fn judge(&mut self, record: &Record<'_>, key_hash: u64, now: i64) -> Verdict {
        let heard = self.heard();
        let suspect = self.suspicion.doubts_record(record.timestamp, heard, now);
        (self.heard_at, self.at_end) = (now, false);
        let offsets = (self.log_start, self.position);
        let verdict = self.continuity.judge(record, key_hash, offsets, suspect);
        if verdict == Verdict::ReadAgain {
            self.interrupt();
        }
        verdict
    }

    fn heard(&self) -> Heard {
        Heard {
            at: self.heard_at,
            at_end: self.at_end,
            newest: self.continuity.witness.map_or(UNKNOWN, |last| last.newest),
            has_id: self.id_confirmed,
        }
    }

    /// Moves the position past an accepted record.
    pub fn advance(&mut self, record: &Record<'_>, key_hash: u64) {
        self.continuity.accept(record, key_hash);
        (self.position, self.refused, self.failures) = (record.offset + 1, false, 0);
    }

    /// The reader has delivered everything before `offset`.
    pub fn reached(&mut self, offset: i64, at_end: bool, now: i64) -> Verdict {
        let (step, heard) = ((self.position, offset), self.heard());
        if self.suspicion.doubts_progress(step, at_end, heard, now) {
            self.doubt();
            return Verdict::ReadAgain;
        }
        // A new leader may not show all that the old one did, for a moment, so it is asked for its edges.
        if at_end && self.continuity.misses_witness(offset) {
            self.read_failed(true, now);
            return Verdict::ReadAgain;
        }
        let verdict = match at_end {
            true => (self.continuity).judge_end(self.log_start, offset, self.id_confirmed),
            false if self.continuity.is_trusted() => Verdict::Follows,
            false => Verdict::Skip,
        };
        (self.heard_at, self.at_end) = (now, at_end);
        match verdict {
            Verdict::Follows if at_end && offset < self.position && self.refused => {
                return Verdict::Cut(offset);
            }
            Verdict::Follows => {
                (self.position, self.refused, self.failures) =
                    (self.position.max(offset), false, 0);
            }
            Verdict::ReadAgain => self.interrupt(),
            Verdict::Skip | Verdict::Cut(_) | Verdict::Replaced => {}
        }
        verdict
    }
}
