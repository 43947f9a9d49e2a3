//! What every part of the scheduler works with: the options, the time, and the requests that the
//! driver has yet to take.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64_with_seed;

use super::{Error, Notice, NoticeKind, Options, Request, Stats};

/// With this many requests unread, notices about single keys are dropped. The statistics still count
/// them.
const BACKLOG: usize = 10_000;

pub(super) struct Context {
    pub options: Options,
    pub now: i64,
    pub totals: Stats,
    /// Records whose payloads the driver may drop.
    pub released: Vec<u64>,
    /// Partitions whose running handlers may be cancelled.
    pub given_up: Vec<(String, i32)>,
    /// Jobs to cancel.
    pub timed_out: Vec<u64>,
    /// Requests for the user's side.
    pub for_app: VecDeque<Request>,
    /// The first reason to stop.
    pub failure: Option<Error>,
    last_id: u64,
    draws: u64,
}

impl Context {
    pub fn new(options: Options) -> Self {
        Self {
            options,
            now: 0,
            totals: Stats::default(),
            released: Vec::new(),
            given_up: Vec::new(),
            timed_out: Vec::new(),
            for_app: VecDeque::new(),
            failure: None,
            last_id: 0,
            draws: 0,
        }
    }

    pub fn next_id(&mut self) -> u64 {
        self.last_id += 1;
        self.last_id
    }

    /// A number that looks random, and differs between members because their clocks do.
    pub fn random(&mut self) -> u64 {
        self.draws += 1;
        xxh3_64_with_seed(&self.now.to_le_bytes(), self.draws)
    }

    /// From three fifths of `longest` to all of it, so that waits which begin together do not end
    /// together.
    pub fn jitter(&mut self, longest: i64) -> i64 {
        longest - (self.random() % (longest as u64 * 2 / 5 + 1)) as i64
    }

    /// The wait after so many failures.
    pub fn backoff(&mut self, failures: u32) -> i64 {
        let doubled = self.options.retry_backoff_ms << failures.saturating_sub(1).min(32);
        self.jitter((doubled * 5 / 4).min(self.options.retry_backoff_max_ms))
    }

    /// The next request that frees payloads or cancels handlers. Any client may take it, so it never
    /// waits for a blocked one.
    pub fn for_anyone(&mut self) -> Option<Request> {
        if let Some((topic, partition)) = self.given_up.pop() {
            return Some(Request::Cancel { topic, partition });
        }
        if let Some(job) = self.timed_out.pop() {
            return Some(Request::TimeOut { job });
        }
        let records = std::mem::take(&mut self.released);
        (!records.is_empty()).then_some(Request::Release { records })
    }

    pub fn tell(&mut self, notice: Notice) {
        use NoticeKind::{HandlerFailed, OrderUnreadable, Parked, Stuck, Unparked};
        let expendable = matches!(
            notice.kind,
            HandlerFailed | OrderUnreadable | Parked | Stuck | Unparked
        );
        if !expendable || self.for_app.len() < BACKLOG {
            self.for_app.push_back(Request::Notify { notice });
        }
    }

    pub fn count_deleted(&mut self, records: u64) {
        self.totals.deleted = self.totals.deleted.saturating_add(records);
    }

    /// Starts no more handlers, and stops the consumer gracefully.
    pub fn fail(&mut self, error: Error) {
        self.failure.get_or_insert(error);
    }
}
