//! Parks a key that has its share of the buffer: its later records stay in the log and are read again.
//!
//! A partition has one scan, which all its parked keys share. A key rides the scan until it is full. The scan
//! goes back for a hungry key once those ahead of it have been fed.

use super::{Scheduler, show_key};
use crate::order::checkpoint::key_hash;
use crate::order::{Action, ActionKind, Record, Source};

/// The scan jumps ahead rather than spend this many polls, of one key's share each, on offsets that no
/// hungry key needs.
const JUMP_POLLS: usize = 10;

#[derive(Clone, Copy)]
pub(super) struct Scan {
    position: i64,
    epoch: u64,
}

pub(super) struct Parked {
    /// The key's records below this were admitted.
    cursor: i64,
    /// The last of its records that the main reader passed over.
    last_skipped: i64,
    /// The scan has passed over none of its records.
    riding: bool,
    /// Records that it got since the scan last went back.
    fed: usize,
}

impl Parked {
    /// Where its records that are not in memory begin.
    pub fn resume_at(&self, scan: Option<Scan>) -> i64 {
        match scan {
            Some(scan) if self.riding => self.cursor.max(scan.position).min(self.last_skipped + 1),
            _ => self.cursor,
        }
    }

    fn has_caught_up(&self, scan: Option<Scan>) -> bool {
        self.resume_at(scan) > self.last_skipped
    }
}

impl Scheduler {
    /// How many records to ask the re-reader for. At 0, do not poll it.
    pub fn reread_room(&self) -> usize {
        if self.parked_keys == 0 {
            return 0;
        }
        let scanning = (0..self.partitions.len()).filter(|&lane| self.is_active(lane));
        let riding = scanning
            .flat_map(|lane| &self.partitions[lane].parked)
            .filter(|(_, parked)| parked.riding);
        let wanted = riding.map(|(&key, _)| self.appetite(key)).max();
        wanted.unwrap_or(0).min(self.room_beside((0, 0)))
    }

    /// `push` for a record from the re-reader.
    pub fn refill(&mut self, record: &Record<'_>, now: i64) -> Option<u64> {
        self.set_time(now);
        let lane = self.lane_of(record.source)?;
        let scan = self.partitions[lane].scan.as_mut()?;
        if record.epoch < scan.epoch || !(scan.position..i64::MAX).contains(&record.offset) {
            return None;
        }
        scan.position = record.offset + 1;
        self.changed = true;
        let key = self.queues.find(lane, record.key, key_hash(record.key))?;
        let fits = !self.is_full() && !self.has_share(key, self.share());
        let parked = self.partitions[lane].parked.get_mut(&key)?;
        // What lies past `last_skipped` is the main reader's to deliver.
        if !parked.riding || !(parked.cursor..=parked.last_skipped).contains(&record.offset) {
            return None;
        }
        if !fits {
            (parked.cursor, parked.riding) = (record.offset, false);
            return None;
        }
        parked.cursor = record.offset + 1;
        parked.fed += 1;
        self.totals.reread += 1;
        let id = self.queues.admit(key, record);
        self.queues.enqueue(id);
        Some(id)
    }

    /// `position` for the re-reader.
    pub fn refill_position(&mut self, source: Source, offset: i64, epoch: u64) {
        if let Some(lane) = self.lane_of(source)
            && let Some(scan) = &mut self.partitions[lane].scan
            && epoch >= scan.epoch
        {
            scan.position = scan.position.max(offset);
            self.changed = true;
        }
    }

    fn max_per_key(&self) -> usize {
        match self.options.max_per_key {
            0 => self.options.max_buffered.div_ceil(10),
            given => given,
        }
    }

    /// The records that one parked key may hold. Together they get half the buffer.
    fn share(&self) -> usize {
        (self.options.max_buffered / 2 / self.parked_keys.max(1)).clamp(1, self.max_per_key())
    }

    /// Whether a key holds this many records, or the same part of the byte budget.
    fn has_share(&self, key: u32, records: usize) -> bool {
        let key = self.queues.key(key);
        self.options.reaches(key.records as usize, key.size, (1, 1))
            || key.records as usize >= records
            || u128::from(key.size) * self.options.max_buffered as u128
                >= u128::from(self.options.max_buffered_bytes) * records as u128
    }

    /// How many records a parked key wants: none until it is down to half its share.
    fn appetite(&self, key: u32) -> usize {
        let share = self.share();
        if self.has_share(key, share / 2 + 1) {
            0
        } else {
            share - self.queues.key(key).records as usize
        }
    }

    /// The records and bytes that the main reader leaves free for the re-reader.
    pub(super) fn reread_reserve(&self) -> (usize, u64) {
        match self.parked_keys {
            0 => (0, 0),
            _ => (
                self.max_per_key().min(self.options.max_buffered / 4),
                self.options.max_buffered_bytes / 8,
            ),
        }
    }

    /// The driver polls the re-reader between other polls, so those must be short.
    pub(super) fn reread_deadline(&self) -> Option<i64> {
        (self.parked_keys > 0).then(|| self.now + if self.reread_room() > 0 { 1 } else { 10 })
    }

    /// Whether the main reader passes over this record, because its key is or becomes parked.
    pub(super) fn leaves_in_log(&mut self, lane: usize, key: u32, offset: i64) -> bool {
        let partition = &mut self.partitions[lane];
        let scan = partition.scan;
        if let Some(parked) = partition.parked.get_mut(&key) {
            if !parked.has_caught_up(scan) {
                parked.last_skipped = offset;
                return true;
            }
            if !self.has_share(key, self.share()) {
                self.unpark(lane, key);
                return false;
            }
        } else if self.deserves_parking(key) {
            self.parked_keys += 1;
            self.queues.key_mut(key).parked = true;
            self.tell_of_parking(
                "parked",
                lane,
                key,
                offset,
                "is parked: it has its share of the buffer, and will be re-read",
            );
        } else {
            return false;
        }
        let riding = scan.is_some_and(|scan| scan.position <= offset);
        self.partitions[lane].parked.insert(
            key,
            Parked {
                cursor: offset,
                last_skipped: offset,
                riding,
                fed: 0,
            },
        );
        true
    }

    fn deserves_parking(&self, key: u32) -> bool {
        let options = &self.options;
        let mut limit = self.max_per_key();
        if options.max_per_key == 0
            && options.reaches(self.queues.records(), self.queues.bytes, (3, 4))
        {
            // Many hot keys can fill the buffer together while each is under the limit.
            limit = limit.min((options.max_buffered / 4 / options.workers).max(2));
        }
        self.parked_keys < options.max_buffered / 4 && self.has_share(key, limit)
    }

    /// The caller forgets the key if it stays empty.
    fn unpark(&mut self, lane: usize, key: u32) {
        if let Some(parked) = self.partitions[lane].parked.remove(&key) {
            self.parked_keys -= 1;
            self.queues.key_mut(key).parked = false;
            self.tell_of_parking("unparked", lane, key, parked.last_skipped, "has caught up");
        }
    }

    fn tell_of_parking(
        &mut self,
        code: &'static str,
        lane: usize,
        key: u32,
        offset: i64,
        news: &str,
    ) {
        let key = self.queues.key(key).bytes.as_deref();
        self.act(
            self.notice(code, lane, 0, &format!("{} {news}", show_key(key)))
                .at(offset)
                .about(key),
        );
    }

    pub(super) fn steer_rereads(&mut self) {
        for lane in 0..self.partitions.len() {
            let partition = &self.partitions[lane];
            if !self.is_active(lane) || (partition.parked.is_empty() && partition.scan.is_none()) {
                continue;
            }
            let caught_up = partition
                .parked
                .iter()
                .filter(|(_, parked)| parked.has_caught_up(partition.scan));
            for key in caught_up.map(|(&key, _)| key).collect::<Vec<_>>() {
                self.unpark(lane, key);
                self.queues.forget_if_empty(key);
            }
            self.steer(lane);
        }
    }

    fn steer(&mut self, lane: usize) {
        let partition = &self.partitions[lane];
        let hungry: Vec<&Parked> = partition
            .parked
            .iter()
            .filter(|(key, _)| self.appetite(**key) > 0)
            .map(|(_, parked)| parked)
            .collect();
        let first = |riding: bool| {
            hungry
                .iter()
                .filter(|parked| parked.riding == riding)
                .map(|parked| parked.resume_at(partition.scan))
                .min()
        };
        let owed = hungry
            .iter()
            .any(|parked| parked.riding && parked.fed <= self.share() / 2);
        match (first(false), first(true), partition.scan) {
            (Some(behind), _, _) if !owed => {
                self.partitions[lane]
                    .parked
                    .values_mut()
                    .for_each(|parked| parked.fed = 0);
                self.move_scan(lane, Some(behind));
            }
            (_, Some(ahead), Some(scan))
                if ahead - scan.position > (JUMP_POLLS * self.share()) as i64 =>
            {
                self.move_scan(lane, Some(ahead))
            }
            _ if !partition.parked.values().any(|parked| parked.riding) => {
                self.move_scan(lane, None)
            }
            _ => {}
        }
    }

    /// Starts the scan at an offset, or ends it.
    fn move_scan(&mut self, lane: usize, to: Option<i64>) {
        let epoch = self.next_serial();
        let partition = &mut self.partitions[lane];
        let old = std::mem::replace(
            &mut partition.scan,
            to.map(|position| Scan { position, epoch }),
        );
        for parked in partition.parked.values_mut() {
            parked.cursor = parked.resume_at(old);
            parked.riding = to.is_some_and(|to| to <= parked.cursor);
        }
        let source = partition.source(0);
        match to {
            Some(offset) => self.act(
                Action::new(ActionKind::Reread, source)
                    .at(offset)
                    .with_id(epoch),
            ),
            None if old.is_some() => self.act(Action::new(ActionKind::StopReread, source)),
            None => {}
        }
    }

    pub(super) fn drop_parked(&mut self, lane: usize) {
        for key in std::mem::take(&mut self.partitions[lane].parked).into_keys() {
            self.parked_keys -= 1;
            self.queues.key_mut(key).parked = false;
            self.queues.forget_if_empty(key);
        }
        self.move_scan(lane, None);
    }

    /// A commit does not keep records from retention, so a parked backlog can be deleted.
    pub(super) fn check_retention(&mut self, lane: usize, log_start: i64, log_end: i64) {
        let partition = &self.partitions[lane];
        let behind = partition
            .parked
            .iter()
            .filter(|(_, parked)| !parked.has_caught_up(partition.scan));
        let Some((offset, key)) = behind
            .map(|(&key, parked)| (parked.resume_at(partition.scan), key))
            .min()
        else {
            return;
        };
        let key = self.queues.key(key).bytes.as_deref();
        let describe = |code, news| {
            let text = format!(
                "{news} of parked {}, which begins at offset {offset}: the log starts at {log_start}",
                show_key(key)
            );
            self.notice(code, lane, 0, &text).at(offset).about(key)
        };
        if offset < log_start {
            return self.fail(describe("backlog_deleted", "retention deleted the backlog"));
        }
        let at_risk = log_start > 0 && offset - log_start < log_end.saturating_sub(log_start) / 10;
        let overtaken = partition.scan.is_some_and(|scan| scan.position < log_start);
        if at_risk && !partition.warned_of_retention {
            self.act(describe(
                "retention_risk",
                "retention is close to the backlog",
            ));
        }
        self.partitions[lane].warned_of_retention = at_risk;
        if overtaken {
            self.move_scan(lane, Some(offset));
        }
    }
}
