//! Parks keys that would fill the buffer: their later records stay in the log and are read again.
//!
//! A partition has one second read, the *scan*, which all its parked keys share. A key takes records from the
//! scan until its share of the buffer is full. When a key that the scan has passed has room again, the scan
//! goes back for it, but only after serving the keys that it is reading for now. A failing key needs only its
//! first record, and when room is short it gives that up too until its retry is due.

use std::collections::BTreeMap;

use super::Shared;
use crate::order::checkpoint::key_hash;
use crate::order::cluster::Reading;
use crate::order::notice::{Place, show_key};
use crate::order::work::{Activity, Key, Queues, SLOT};
use crate::order::{NoticeKind, Record};

/// The scan jumps ahead rather than pass this many offsets that no key with room needs.
const JUMP: i64 = 2000;
/// The most keys that are parked, unless the buffer is larger. Each takes about 200 bytes and its own length.
const MAX_KEYS: usize = 100_000;
const MAX_KEY_BYTES: u64 = 16 << 20;
/// `steer` looks at every parked key, so it waits a millisecond between runs for each so many keys.
const KEYS_PER_MS: usize = 500;
/// Until an outage has lasted this long, only keys with long queues are parked. That spares a second read.
const LOOK_AHEAD_MS: i64 = 15_000;

struct Parked {
    /// The key's records below this are in memory or finished.
    cursor: i64,
    /// The last of its records that was left in the log, and how many those are.
    last_left: i64,
    left: u64,
    /// The scan has skipped none of the key's records, so the key can take the next one that it finds.
    riding: bool,
    /// The cost of the records that the key has taken since the scan last went back.
    fed: u64,
}

pub struct Parking {
    place: Place,
    lane: usize,
    /// By the key's slot.
    keys: BTreeMap<u32, Parked>,
    /// The slots of null keys, by their one record's offset.
    unkeyed: BTreeMap<i64, u32>,
    /// The next offset that the scan reads.
    pub scan: Option<i64>,
    pub reading: Reading,
    /// As of the last `steer`: the cost of the records to poll for, and how many parked keys are not failing.
    pub appetite: u64,
    pub feeding: usize,
    steer_at: i64,
    /// Failing keys have crowded the partition, so more are parked as they fail.
    parks_failures: bool,
    warned_of_retention: bool,
}

impl Parked {
    /// Where its records that are not in memory begin, unless there are none.
    fn resume_at(&self, scan: Option<i64>) -> Option<i64> {
        let passed = scan.filter(|_| self.riding).unwrap_or(0);
        Some(self.cursor.max(passed)).filter(|&offset| offset <= self.last_left)
    }
}

/// How much more a parked key may hold.
fn room_for(key: &Key, queues: &Queues, now: i64) -> u64 {
    match key.retry_at {
        Some(due) => u64::from(key.records == 0 && due <= now),
        None => queues.budget.key_share().saturating_sub(key.cost),
    }
}

/// The room that a parked key asks to have filled: none until it is down to half its share.
fn appetite(key: &Key, queues: &Queues, now: i64) -> u64 {
    let room = room_for(key, queues, now);
    if room >= key.cost { room } else { 0 }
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
            scan: None,
            reading: Reading::default(),
            appetite: 0,
            feeding: 0,
            steer_at: 0,
            parks_failures: false,
            warned_of_retention: false,
        }
    }

    pub fn is_empty(&self) -> bool {
        self.keys.is_empty()
    }

    /// Each key that has records in the log only, and where those begin.
    pub fn backlogs(&self) -> impl Iterator<Item = (u32, i64)> {
        let keys = self.keys.iter();
        keys.filter_map(|(&key, parked)| Some((key, parked.resume_at(self.scan)?)))
    }

    /// At most this many records from `offset` on are in the log only.
    pub fn left_from(&self, offset: i64) -> u64 {
        let within = |parked: &Parked| u64::try_from(parked.last_left + 1 - offset).unwrap_or(0);
        let left = |parked: &Parked| parked.left.min(within(parked));
        self.keys.values().map(left).sum()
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
        if parked.resume_at(self.scan).is_none() {
            parked.cursor = offset;
            parked.riding = self.scan.is_some_and(|scan| scan <= offset);
            parked.left = 0;
        }
        (parked.last_left, parked.left) = (offset, parked.left + 1);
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
        self.parks_failures |= failures_crowd && !self.is_empty();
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
        let (queues, options) = (&mut shared.queues, &shared.context.options);
        if queues.parked_keys >= MAX_KEYS.max(options.max_buffered)
            || queues.parked_key_bytes >= MAX_KEY_BYTES.max(options.max_buffered_bytes)
        {
            return false;
        }
        queues.set_parked(slot, true);
        let parked = Parked {
            cursor: 0,
            last_left: -1,
            left: 0,
            riding: false,
            fed: 0,
        };
        self.keys.insert(slot, parked);
        let key = queues.key(slot);
        if key.bytes.is_none() {
            self.unkeyed.insert(key.attempted, slot);
        }
        let (keep, why) = match (key.retry_at, is_crowded(queues, (1, 2))) {
            (Some(_), crowded) => (u64::from(!crowded), "it is failing"),
            (None, true) => (1, "it has its share of the buffer"),
            (None, false) => (queues.budget.key_share(), "it has its share of the buffer"),
        };
        let news = format!("is parked, because {why}. Its records will be read again");
        self.tell(NoticeKind::Parked, slot, &news, shared);
        self.shorten(slot, keep, shared);
        true
    }

    /// Leaves the end of a parked key's queue in the log.
    fn shorten(&mut self, slot: u32, keep: u64, shared: &mut Shared) {
        let dropped = (shared.queues).shorten(slot, keep, &mut shared.context.released);
        if let (Some(parked), Some(&first), Some(&last)) =
            (self.keys.get_mut(&slot), dropped.first(), dropped.last())
        {
            (parked.cursor, parked.riding) = (first, false);
            parked.last_left = parked.last_left.max(last);
            parked.left += dropped.len() as u64;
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

    /// Takes a record from the re-reader, if its key needs it and has room.
    pub fn refill(&mut self, record: &Record<'_>, shared: &mut Shared) -> Option<u64> {
        self.scan = Some(
            self.scan
                .filter(|&scan| scan <= record.offset)?
                .max(record.offset + 1),
        );
        let queues = &mut shared.queues;
        let slot = match record.key {
            None => *self.unkeyed.get(&record.offset)?,
            key => queues.find(self.lane, key, key_hash(key))?,
        };
        let parked = self.keys.get_mut(&slot)?;
        // What lies past `last_left` is the main reader's to deliver.
        if !parked.riding || !(parked.cursor..=parked.last_left).contains(&record.offset) {
            return None;
        }
        let key = queues.key_mut(slot);
        if key.records == 0 && key.attempted != record.offset {
            key.move_on();
        }
        let room = room_for(queues.key(slot), queues, shared.context.now);
        if room == 0 || queues.budget.parking_headroom() == 0 {
            (parked.cursor, parked.riding) = (record.offset, false);
            return None;
        }
        let id = queues.admit(slot, 0, record);
        queues.enqueue(id);
        (parked.cursor, parked.left) = (record.offset + 1, parked.left.saturating_sub(1));
        parked.fed += queues.entry(id).cost;
        shared.context.totals.reread += 1;
        Some(id)
    }

    /// The re-reader has delivered everything before `offset`.
    pub fn reached(&mut self, offset: i64) {
        self.scan = self.scan.map(|scan| scan.max(offset));
    }

    /// Frees the keys that have caught up, shares out the room, and moves the scan to where it is needed.
    pub fn steer(&mut self, shared: &mut Shared) {
        let now = shared.context.now;
        if now < self.steer_at || (self.is_empty() && self.scan.is_none()) {
            return;
        }
        self.steer_at = now + (self.keys.len() / KEYS_PER_MS) as i64;
        self.tidy(shared);
        let (queues, half_share) = (&shared.queues, shared.queues.budget.key_share() / 2);
        // Among keys with room, the lowest offset needed by those that the scan has passed, and by those that
        // it has yet to reach.
        let (mut behind, mut ahead) = (i64::MAX, i64::MAX);
        let (mut owed, mut ridden, mut riders) = (false, false, 0);
        (self.appetite, self.feeding) = (0, 0);
        for (&slot, parked) in &self.keys {
            let key = queues.key(slot);
            self.feeding += usize::from(key.retry_at.is_none());
            let Some(offset) = parked.resume_at(self.scan) else {
                continue;
            };
            ridden |= parked.riding;
            match appetite(key, queues, now) {
                0 => {}
                _ if !parked.riding => behind = behind.min(offset),
                appetite => {
                    ahead = ahead.min(offset);
                    owed |= parked.fed <= half_share;
                    riders += 1;
                    self.appetite = self.appetite.max(appetite);
                }
            }
        }
        let passable = self
            .scan
            .filter(|_| riders > 0)
            .map_or(0, |scan| (ahead - scan).min(JUMP));
        self.appetite = self
            .appetite
            .max(queues.budget.cost_of(riders.max(passable) as u64));
        match self.scan {
            _ if behind < i64::MAX && !owed => {
                self.keys.values_mut().for_each(|parked| parked.fed = 0);
                self.move_scan(Some(behind));
            }
            Some(scan) if ahead < i64::MAX && ahead - scan > JUMP => self.move_scan(Some(ahead)),
            Some(_) if !ridden => self.move_scan(None),
            _ => {}
        }
    }

    fn tidy(&mut self, shared: &mut Shared) {
        let (queues, share) = (&shared.queues, shared.queues.budget.key_share());
        let crowded = is_crowded(queues, (7, 8));
        let (mut caught_up, mut too_long) = (Vec::new(), Vec::new());
        for (&slot, parked) in &self.keys {
            let key = queues.key(slot);
            let fails = key.retry_at.is_some() && key.records > 0;
            let waits = key.retry_at.is_some_and(|due| due > shared.context.now);
            if parked.resume_at(self.scan).is_none() && !fails && key.cost * 2 <= share {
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
        self.parks_failures &= !self.is_empty();
    }

    /// Starts the scan at an offset, or ends it.
    fn move_scan(&mut self, to: Option<i64>) {
        let from = std::mem::replace(&mut self.scan, to);
        for parked in self.keys.values_mut() {
            parked.cursor = parked.resume_at(from).unwrap_or(parked.last_left + 1);
            parked.riding = to.is_some_and(|to| to <= parked.cursor);
        }
        self.reading.interrupt();
        self.steer_at = 0;
    }

    pub fn clear(&mut self, queues: &mut Queues) {
        while let Some(&slot) = self.keys.keys().next() {
            self.unpark(slot, queues);
        }
        self.move_scan(None);
        (self.appetite, self.feeding, self.parks_failures) = (0, 0, false);
    }

    /// A commit does not keep records from retention, so a parked backlog can be deleted.
    pub fn check_retention(&mut self, log_start: i64, log_end: i64, shared: &mut Shared) {
        let first = self.backlogs().min_by_key(|(_, offset)| *offset);
        if let Some((slot, offset)) = first.filter(|(_, offset)| *offset < log_start) {
            self.move_scan(None);
            let mut count = 0;
            for parked in self.keys.values_mut() {
                let end = log_start.min(parked.last_left + 1);
                count += parked.left.min((end - parked.cursor).max(0) as u64);
                parked.cursor = parked.cursor.max(end);
            }
            count = count.min((log_start - offset) as u64);
            shared.context.count_deleted(count);
            let key = shared.queues.key(slot).bytes.as_deref();
            let text = format!(
                "up to {count} records of parked keys, at offsets {offset} to {}, were deleted before they \
                 were handled. The first was of {}",
                log_start - 1,
                show_key(key)
            );
            let notice = self.place.notice(NoticeKind::RecordsDeleted, &text);
            shared.context.tell(notice.at(offset).about(key));
        } else if let Some((slot, offset)) = first {
            let at_risk = log_start > 0 && offset - log_start < (log_end - log_start) / 10;
            if !std::mem::replace(&mut self.warned_of_retention, at_risk) && at_risk {
                let news = format!(
                    "is parked from offset {offset}, and retention is close: the log starts at {log_start}"
                );
                self.tell(NoticeKind::RetentionRisk, slot, &news, shared);
            }
        }
        if self.scan.is_some_and(|scan| scan < log_start) {
            self.move_scan(None);
        }
    }
}
