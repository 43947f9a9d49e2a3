//! Records and positions from the main readers.

use std::collections::VecDeque;

use xxhash_rust::xxh3::xxh3_64;

use super::Scheduler;
use crate::order::checkpoint::key_hash;
use crate::order::options::Order;
use crate::order::{Action, ActionKind, Record, Source, UNKNOWN, bounded_size};

/// The last records read. librdkafka can deliver a batch again after a pause or a cooperative rebalance, and
/// this tells that from other records at the same offsets.
#[derive(Default)]
pub(super) struct Recent {
    fingerprints: VecDeque<u64>,
    /// Records come again in the order they came, so a search starts at the last match.
    last_match: usize,
}

impl Recent {
    fn add(&mut self, fingerprint: u64, capacity: usize) {
        if self.fingerprints.len() >= capacity.clamp(1 << 10, 1 << 17) {
            self.fingerprints.pop_front();
        }
        self.fingerprints.push_back(fingerprint);
    }

    fn contains(&mut self, fingerprint: u64) -> bool {
        let mut places = (self.last_match..self.fingerprints.len()).chain(0..self.last_match);
        let found = places.find(|&place| self.fingerprints[place] == fingerprint);
        self.last_match = found.unwrap_or(0);
        found.is_some()
    }
}

/// No two streams share an epoch, so it stands for the source too.
fn fingerprint(epoch: u64, record: &Record<'_>, key_hash: u64) -> u64 {
    let parts = [
        epoch,
        record.offset as u64,
        record.timestamp as u64,
        record.size as u64,
        key_hash,
    ];
    xxh3_64(parts.map(u64::to_le_bytes).as_flattened())
}

impl Scheduler {
    /// Takes a polled record. Keep its payload under the id, which is from 1 to 2^53. Without an id, drop it.
    pub fn push(&mut self, record: &Record<'_>, now: i64) -> Option<u64> {
        self.set_time(now);
        let lane = self.lane_of(record.source)?;
        let cluster = record.source.cluster as usize;
        let hash = key_hash(record.key);
        if !self.follows_on(lane, cluster, record, hash) {
            return None;
        }
        self.totals.received += 1;
        let stamp = if self.options.order == Order::Timestamp {
            record.order
        } else {
            UNKNOWN
        };
        if self.partitions[lane]
            .restored
            .covers(cluster, record.offset, hash, stamp)
        {
            self.totals.skipped += 1;
            return None;
        }
        let key = match self.queues.find(lane, record.key, hash) {
            Some(key) if self.options.parks() && self.leaves_in_log(lane, key, record.offset) => {
                return None;
            }
            Some(key) => key,
            None => self.queues.add_key(lane, record.key, hash),
        };
        self.note_arrival(bounded_size(record.size));
        let id = self.queues.admit(key, record);
        if self.options.merges() {
            self.resequence(lane, id, record);
        } else {
            self.queues.enqueue(id);
        }
        Some(id)
    }

    /// The client has delivered everything before `offset`, which steps over transaction markers.
    /// `at_end` says that this is the end of the log.
    pub fn position(&mut self, source: Source, offset: i64, at_end: bool, epoch: u64, now: i64) {
        self.set_time(now);
        let Some(lane) = self.lane_of(source) else {
            return;
        };
        let stream = &mut self.partitions[lane].streams[source.cluster as usize];
        if epoch >= stream.epoch && offset >= 0 {
            stream.advance_to(offset);
            stream.at_end = at_end && !stream.paused;
            self.changed = true;
        } else if (0..offset).contains(&stream.position) {
            // It may be of either assignment, and the client will not say it again unless it reads again.
            self.seek(lane, source.cluster as usize);
        }
    }

    /// Moves the position past a record, unless the record is stale or lies behind it.
    fn follows_on(&mut self, lane: usize, cluster: usize, record: &Record<'_>, hash: u64) -> bool {
        let stream = &mut self.partitions[lane].streams[cluster];
        if !(0..i64::MAX).contains(&record.offset) {
            return false;
        }
        stream.saw(record.offset);
        if record.epoch < stream.epoch {
            // A poll that spans a rebalance may hold records of either assignment. Dropping one of the new
            // would lose it, so read again from the position.
            self.seek(lane, cluster);
            return false;
        }
        let fingerprint = fingerprint(stream.epoch, record, hash);
        if record.offset < stream.position {
            if !self.recent.contains(fingerprint) {
                self.restart(lane, cluster, record.offset);
            }
            return false;
        }
        self.recent.add(fingerprint, self.options.max_buffered);
        stream.advance_to(record.offset);
        stream.position += 1;
        (stream.at_end, stream.seek_unconfirmed, stream.heard_at) = (false, false, self.now);
        self.clusters[cluster].heard_at = self.now;
        self.changed = true;
        true
    }

    /// Has the client read a stream from its position again.
    pub(super) fn seek(&mut self, lane: usize, cluster: usize) {
        let source = self.partitions[lane].source(cluster);
        let epoch = self.next_serial();
        let stream = &mut self.partitions[lane].streams[cluster];
        let offset = if stream.position >= 0 {
            Some(stream.position)
        } else {
            stream.origin
        };
        if let Some(offset) = offset.filter(|_| !stream.seek_queued) {
            (stream.epoch, stream.at_end) = (epoch, false);
            (stream.seek_queued, stream.seek_unconfirmed) = (true, true);
            self.act(
                Action::new(ActionKind::Seek, source)
                    .at(offset)
                    .with_id(epoch),
            );
        }
    }

    /// The client went back: the log was truncated or replaced, or it cannot be shown that it was not. What was finished
    /// from there on no longer says anything about those offsets.
    fn restart(&mut self, lane: usize, cluster: usize, offset: i64) {
        let position = self.partitions[lane].streams[cluster].position;
        let text = format!(
            "the client went back from offset {position} to {offset}. Records from there on are handled as new"
        );
        self.act(self.notice("offset_reset", lane, cluster, &text).at(offset));
        let mut checkpoint = self.checkpoint(lane);
        checkpoint.truncate(cluster, offset);
        self.withdraw(lane, &[ActionKind::Seek, ActionKind::Lookup]);
        self.drop_work(lane);
        self.start_from(lane, checkpoint);
        for cluster in 0..self.clusters.len() {
            self.partitions[lane].streams[cluster].seek_queued = false;
            self.seek(lane, cluster);
        }
    }
}
