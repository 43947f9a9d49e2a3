//! Parks keys that would fill the buffer: their later records stay in the log and are read again.
//!
//! A failing key needs only its first record, and when room is short it gives that up too until its retry is due.
//! In a move, the arrived records stay in the log too, as one backlog for all their keys.

mod backlog;
mod scan;

use std::collections::BTreeMap;

use self::backlog::Backlog;
use super::Shared;
use crate::order::NoticeKind;
use crate::order::checkpoint::key_hash;
use crate::order::cluster::Reading;
use crate::order::notice::{Place, show_key};
use crate::order::work::{Activity, Key, Queues, SLOT};

/// The most keys that are parked, unless the buffer is larger. Each takes about 200 bytes and its own length.
const MAX_KEYS: usize = 100_000;
const MAX_KEY_BYTES: u64 = 16 << 20;
/// Until an outage has lasted this long, only keys with long queues are parked. That spares a second read.
const LOOK_AHEAD_MS: i64 = 15_000;

#[derive(Default)]
struct Parked {
    backlog: Backlog,
    /// The key has moved here, and has unfinished records in its old partition.
    is_blocked: bool,
}

pub struct Parking {
    place: Place,
    lane: usize,
    /// By the key's slot.
    keys: BTreeMap<u32, Parked>,
    /// The slots of null keys, by their one record's offset.
    unkeyed: BTreeMap<i64, u32>,
    pub arrivals: Backlog,
    /// The next offset that the scan reads.
    pub scan: Option<i64>,
    pub reading: Reading,
    /// As of the last `steer`: the cost of the records to poll for, and how many parked keys are not failing.
    pub appetite: u64,
    pub feeding: usize,
    /// As of then too: the scan is reading arrived records that may run.
    pub brings_arrivals: bool,
    steer_at: i64,
    /// Failing keys have crowded the partition, so more are parked as they fail.
    parks_failures: bool,
    warned_of_retention: bool,
}

fn is_crowded(queues: &Queues, (part, whole): (u64, u64)) -> bool {
    queues.budget.parked() * whole >= queues.budget.parking_space() * part
}

impl Parking {
    pub fn new(place: Place, lane: usize) -> Self {
        Self {
            place,
            lane,
            keys: BTreeMap::new(),
            unkeyed: BTreeMap::new(),
            arrivals: Backlog::default(),
            scan: None,
            reading: Reading::default(),
            appetite: 0,
            feeding: 0,
            brings_arrivals: false,
            steer_at: 0,
            parks_failures: false,
            warned_of_retention: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty() && self.first_arrival().is_none()
    }

    /// Each key that has records in the log only, and where those begin.
    pub fn backlogs(&self) -> impl Iterator<Item = (u32, i64)> {
        let keys = self.keys.iter();
        keys.filter_map(|(&key, parked)| Some((key, parked.backlog.resume_at(self.scan)?)))
    }

    /// At most this many records from `offset` on are in the log only.
    pub fn left_from(&self, offset: i64) -> u64 {
        let keys = self.keys.values().map(|parked| &parked.backlog);
        (keys.chain([&self.arrivals]).map(|it| it.left_from(offset))).sum()
    }

    /// At most this many records wait because of a move.
    pub fn waiting(&self) -> u64 {
        let blocked = self.keys.values().filter(|parked| parked.is_blocked);
        let backlogs = blocked.map(|parked| &parked.backlog);
        (backlogs.chain([&self.arrivals]).map(|it| it.left_from(0))).sum()
    }

    /// Where the arrived records that are in the log only begin.
    pub fn first_arrival(&self) -> Option<i64> {
        self.arrivals.resume_at(self.scan)
    }

    pub fn leave_arrival(&mut self, offset: i64) {
        self.arrivals.append(offset, self.scan);
    }

    /// Leaves a key's records in the log from `offset` on, until `unblock`. Returns false if it cannot be parked.
    pub fn block(&mut self, slot: u32, offset: i64, shared: &mut Shared) -> bool {
        if !shared.queues.key(slot).parked && shared.context.options.parks() {
            self.park_because(
                slot,
                "its old partition has unfinished records of it",
                shared,
            );
        }
        let parked = self.keys.get_mut(&slot).map(|parked| {
            parked.backlog.append(offset, self.scan);
            parked.is_blocked = true;
        });
        parked.is_some()
    }

    /// Frees the blocked keys whose hashes are `clear`.
    pub fn unblock(&mut self, is_clear: impl Fn(u64) -> bool, shared: &Shared) {
        for (&slot, parked) in self.keys.iter_mut().filter(|(_, it)| it.is_blocked) {
            parked.is_blocked = !is_clear(key_hash(shared.queues.key(slot).bytes.as_deref()));
        }
    }

    /// Whether the main reader passes over this record, because its key is or becomes parked.
    pub fn leaves_in_log(&mut self, slot: u32, offset: i64, shared: &mut Shared) -> bool {
        let key = shared.queues.key(slot);
        let limit = shared.context.options.max_per_key as u64 * SLOT;
        if !key.parked && (limit == 0 || key.cost < limit || !self.park(slot, shared)) {
            return false;
        }
        let Some(parked) = self.keys.get_mut(&slot) else {
            return false;
        };
        parked.backlog.append(offset, self.scan);
        true
    }

    /// Makes room in a partition that is slow to drain, by parking the keys that have long queues or are
    /// failing.
    pub fn shed(&mut self, shared: &mut Shared) {
        let (now, outage) = (shared.context.now, &shared.jobs.failures.outage);
        // What looks like an outage may be a long run of failing keys, with healthy ones behind it.
        let looks_ahead = (outage.account()).is_some_and(|(since, _)| now - since >= LOOK_AHEAD_MS);
        let only_deep = outage.is_on() && !looks_ahead;
        if looks_ahead {
            let until = now + shared.context.options.retry_backoff_max_ms;
            shared.queues.set_aside(self.lane, until);
        }
        let (queues, workers) = (&shared.queues, shared.context.options.workers as u64);
        let load = queues.budget.load(self.lane);
        let deep = match queues.ready.waiting_in(self.lane) {
            0 if !only_deep => 0,
            // While other keys wait for workers, long queues are normal. Park only a key with a large part of
            // the load.
            _ => (queues.budget.capacity() / 4 / workers)
                .clamp(16 * SLOT, u64::MAX)
                .min(load / 4),
        };
        let keys = || queues.keys_in(self.lane).filter(|(_, key)| !key.parked);
        let failing = keys().filter(|(_, key)| key.retry_at.is_some());
        let failures_crowd =
            failing.map(|(_, key)| key.cost).sum::<u64>() * 4 >= load && !only_deep;
        let to_blame = |key: &Key| {
            (key.records > 1 && key.cost >= deep) || (failures_crowd && key.retry_at.is_some())
        };
        let slots = keys().filter(|(_, key)| to_blame(key));
        for slot in Vec::from_iter(slots.map(|(slot, _)| slot)) {
            if self.park(slot, shared) {
                self.feeding += usize::from(shared.queues.key(slot).retry_at.is_none());
            }
        }
        self.parks_failures |= failures_crowd && !self.keys.is_empty();
        self.steer_at = 0;
    }

    /// An attempt at a key's first record has failed.
    pub fn failed(&mut self, slot: u32, shared: &mut Shared) {
        let budget = &shared.queues.budget;
        if shared.queues.key(slot).parked {
            if is_crowded(&shared.queues, (1, 2)) {
                self.shorten(slot, 0, shared);
            }
        } else if self.parks_failures && budget.load(self.lane) * 2 >= budget.limit(self.lane) {
            self.park(slot, shared);
        }
    }

    /// Parks a key. Returns false if too many are parked already.
    fn park(&mut self, slot: u32, shared: &mut Shared) -> bool {
        let why = match shared.queues.key(slot).retry_at {
            Some(_) => "it is failing",
            None => "it has its share of the buffer",
        };
        self.park_because(slot, why, shared)
    }

    fn park_because(&mut self, slot: u32, why: &str, shared: &mut Shared) -> bool {
        let (queues, options) = (&mut shared.queues, &shared.context.options);
        if queues.parked_keys >= MAX_KEYS.max(options.max_buffered)
            || queues.parked_key_bytes >= MAX_KEY_BYTES.max(options.max_buffered_bytes)
        {
            return false;
        }
        queues.set_parked(slot, true);
        self.keys.insert(slot, Parked::default());
        let key = queues.key(slot);
        if key.bytes.is_none() {
            self.unkeyed.insert(key.attempted, slot);
        }
        let keep = match (key.retry_at, is_crowded(queues, (1, 2))) {
            (Some(_), crowded) => u64::from(!crowded),
            (None, true) => 1,
            (None, false) => queues.budget.key_share(),
        };
        let news = format!("is parked, because {why}. Its records will be read again");
        self.tell(NoticeKind::Parked, slot, &news, shared);
        self.shorten(slot, keep, shared);
        true
    }

    /// Leaves the end of a parked key's queue in the log.
    fn shorten(&mut self, slot: u32, keep: u64, shared: &mut Shared) {
        let dropped = (shared.queues).shorten(slot, keep, &mut shared.context.released);
        if let Some(parked) = self.keys.get_mut(&slot) {
            parked.backlog.prepend(&dropped);
        }
    }

    fn unpark(&mut self, slot: u32, queues: &mut Queues) {
        self.keys.remove(&slot);
        if queues.key(slot).bytes.is_none() {
            self.unkeyed.remove(&queues.key(slot).attempted);
        }
        queues.set_parked(slot, false);
        queues.forget_if_empty(slot);
    }

    fn tell(&self, kind: NoticeKind, slot: u32, news: &str, shared: &mut Shared) {
        let key = shared.queues.key(slot);
        let first = shared.queues.unfinished(key).next();
        let bytes = key.bytes.as_deref();
        let notice = self
            .place
            .notice(kind, &format!("{} {news}", show_key(bytes)));
        let offset = first.map_or(key.attempted, |entry| entry.offset);
        shared.context.tell(notice.at(offset).about(bytes));
    }

    fn tidy(&mut self, shared: &mut Shared) {
        let (queues, share) = (&shared.queues, shared.queues.budget.key_share());
        let crowded = is_crowded(queues, (7, 8));
        let (mut caught_up, mut too_long) = (Vec::new(), Vec::new());
        for (&slot, parked) in &self.keys {
            let key = queues.key(slot);
            let fails = key.retry_at.is_some() && key.records > 0;
            let waits = key.retry_at.is_some_and(|due| due > shared.context.now);
            if parked.backlog.resume_at(self.scan).is_none() && !fails && key.cost * 2 <= share {
                caught_up.push(slot);
            } else if crowded && fails {
                too_long.push((slot, u64::from(!waits || key.activity != Activity::Queued)));
            } else if crowded && key.cost > share {
                too_long.push((slot, share));
            }
        }
        for (slot, keep) in too_long {
            self.shorten(slot, keep, shared);
        }
        for slot in caught_up {
            self.tell(NoticeKind::Unparked, slot, "has caught up", shared);
            self.unpark(slot, &mut shared.queues);
        }
        self.parks_failures &= !self.keys.is_empty();
    }

    pub fn clear(&mut self, queues: &mut Queues) {
        while let Some(&slot) = self.keys.keys().next() {
            self.unpark(slot, queues);
        }
        (self.arrivals, self.brings_arrivals) = (Backlog::default(), false);
        self.move_scan(None);
        (self.appetite, self.feeding, self.parks_failures) = (0, 0, false);
    }

    /// A commit does not keep records from retention, so a parked backlog can be deleted.
    pub fn check_retention(&mut self, log_start: i64, log_end: i64, shared: &mut Shared) {
        let keys = self.backlogs().map(|(slot, offset)| (offset, Some(slot)));
        if let Some((offset, slot)) = keys.chain(self.first_arrival().map(|it| (it, None))).min() {
            let key = slot.and_then(|slot| shared.queues.key(slot).bytes.as_deref());
            let who = slot.map_or("a key that has moved here".to_owned(), |_| show_key(key));
            let at_risk = log_start > 0 && offset - log_start < (log_end - log_start) / 10;
            if offset < log_start {
                self.move_scan(None);
                let count: u64 = self.backlogs_mut().map(|it| it.skip_to(log_start)).sum();
                let count = count.min((log_start - offset) as u64);
                shared.context.count_deleted(count);
                let text = format!(
                    "up to {count} records of parked keys, at offsets {offset} to {}, were deleted before \
                     they were handled. The first was of {who}",
                    log_start - 1
                );
                let notice = self.place.notice(NoticeKind::RecordsDeleted, &text);
                shared.context.tell(notice.at(offset).about(key));
            } else if !std::mem::replace(&mut self.warned_of_retention, at_risk) && at_risk {
                let text = format!(
                    "{who} is parked from offset {offset}, and retention is close: the log starts at \
                     {log_start}"
                );
                let notice = self.place.notice(NoticeKind::RetentionRisk, &text);
                shared.context.tell(notice.at(offset).about(key));
            }
        }
        if self.scan.is_some_and(|scan| scan < log_start) {
            self.move_scan(None);
        }
    }
}
