//! A partition's second read, the *scan*, which all its backlogs share.
//!
//! A key takes records from the scan until its share of the buffer is full. When a key that the scan has passed has
//! room again, the scan goes back for it, but only after serving the keys that it is reading for now. A move's
//! arrived records take their turn like one key.

use super::{Backlog, Parked, Parking, Shared};
use crate::order::Record;
use crate::order::checkpoint::key_hash;
use crate::order::work::{Key, Queues};

/// The scan jumps ahead rather than pass this many offsets that no key with room needs.
const JUMP: i64 = 2000;
/// `steer` looks at every parked key, so it waits a millisecond between runs for each so many keys.
const KEYS_PER_MS: usize = 500;

impl Parked {
    /// How much more the key may hold.
    fn room(&self, key: &Key, queues: &Queues, now: i64) -> u64 {
        match key.retry_at {
            _ if self.is_blocked => 0,
            Some(due) => u64::from(key.records == 0 && due <= now),
            None => queues.budget.key_share().saturating_sub(key.cost),
        }
    }

    /// The room that the key asks to have filled: none until it is down to half its share.
    fn appetite(&self, key: &Key, queues: &Queues, now: i64) -> u64 {
        let room = self.room(key, queues, now);
        if room >= key.cost { room } else { 0 }
    }
}

/// What the backlogs want of the scan.
struct Demand {
    /// Among those with room, the lowest offset needed by those that the scan has passed, and by those that it
    /// has yet to reach.
    behind: i64,
    ahead: i64,
    /// One that it has yet to reach has not had its turn.
    owed: bool,
    ridden: bool,
}

impl Demand {
    /// Returns whether the backlog takes records from the scan as it goes on.
    fn add(&mut self, backlog: &Backlog, has_room: bool, scan: Option<i64>, turn: u64) -> bool {
        let Some(offset) = backlog.resume_at(scan) else {
            return false;
        };
        self.ridden |= backlog.riding;
        if has_room && backlog.riding {
            self.ahead = self.ahead.min(offset);
            self.owed |= backlog.fed <= turn;
        } else if has_room {
            self.behind = self.behind.min(offset);
        }
        has_room && backlog.riding
    }
}

impl Parking {
    /// Whether an arrived record that the re-reader delivers is the next of those in the log.
    pub fn awaits_arrival(&self, offset: i64) -> bool {
        self.scan.is_some_and(|scan| scan <= offset) && self.arrivals.awaits(offset)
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
        if !parked.backlog.awaits(record.offset) {
            return None;
        }
        let key = queues.key_mut(slot);
        if key.records == 0 && key.attempted != record.offset {
            key.move_on();
        }
        let room = parked.room(queues.key(slot), queues, shared.context.now);
        if room == 0 || queues.budget.parking_headroom() == 0 {
            parked.backlog.refuse(record.offset);
            return None;
        }
        let id = queues.admit(slot, 0, record);
        queues.enqueue(id);
        parked.backlog.take(record.offset, queues.entry(id).cost);
        shared.context.totals.reread += 1;
        Some(id)
    }

    /// The re-reader has delivered everything before `offset`.
    pub fn reached(&mut self, offset: i64) {
        self.scan = self.scan.map(|scan| scan.max(offset));
    }

    /// Frees the keys that have caught up, shares out the room, and moves the scan to where it is needed.
    pub fn steer(&mut self, arrivals_may_run: bool, shared: &mut Shared) {
        let now = shared.context.now;
        if now < self.steer_at || (self.is_empty() && self.scan.is_none()) {
            return;
        }
        self.steer_at = now + (self.keys.len() / KEYS_PER_MS) as i64;
        self.tidy(shared);
        let (queues, turn) = (&shared.queues, shared.queues.budget.key_share() / 2);
        let mut demand = Demand {
            behind: i64::MAX,
            ahead: i64::MAX,
            owed: false,
            ridden: false,
        };
        let mut riders = 0;
        (self.appetite, self.feeding) = (0, 0);
        for (&slot, parked) in &self.keys {
            let key = queues.key(slot);
            self.feeding += usize::from(key.retry_at.is_none() && !parked.is_blocked);
            let appetite = parked.appetite(key, queues, now);
            if demand.add(&parked.backlog, appetite > 0, self.scan, turn) {
                riders += 1;
                self.appetite = self.appetite.max(appetite);
            }
        }
        let passable = self
            .scan
            .filter(|_| riders > 0)
            .map_or(0, |scan| (demand.ahead - scan).min(JUMP));
        self.appetite = self
            .appetite
            .max(queues.budget.cost_of(riders.max(passable) as u64));
        self.brings_arrivals = demand.add(&self.arrivals, arrivals_may_run, self.scan, turn);
        let Demand { behind, ahead, .. } = demand;
        match self.scan {
            _ if behind < i64::MAX && !demand.owed => {
                self.backlogs_mut().for_each(|backlog| backlog.fed = 0);
                self.move_scan(Some(behind));
            }
            Some(scan) if ahead < i64::MAX && ahead - scan > JUMP => self.move_scan(Some(ahead)),
            Some(_) if !demand.ridden => self.move_scan(None),
            _ => {}
        }
    }

    pub(super) fn backlogs_mut(&mut self) -> impl Iterator<Item = &mut Backlog> {
        let keys = self.keys.values_mut().map(|parked| &mut parked.backlog);
        keys.chain([&mut self.arrivals])
    }

    /// Starts the scan at an offset, or ends it.
    pub(super) fn move_scan(&mut self, to: Option<i64>) {
        let from = std::mem::replace(&mut self.scan, to);
        (self.backlogs_mut()).for_each(|backlog| backlog.scan_moves(from, to));
        self.brings_arrivals &= self.arrivals.riding;
        self.reading.interrupt();
        self.steer_at = 0;
    }
}
