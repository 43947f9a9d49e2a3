//! A partition's part in a move. The main reader leaves arrived records in the log, so that they take no room from
//! the native records that other partitions wait for. The scan reads them again once the gate has cleared them.

use super::departures::Departures;
use super::gate::Gate;
use super::{Partition, Shared};
use crate::order::checkpoint::{Cursor, Natives, Progress, Stage, Standing, key_hash};
use crate::order::moves::{Placement, Sighting};
use crate::order::{Record, UNKNOWN};

pub struct Moving {
    pub gate: Gate,
    departures: Departures,
    /// The hash of a blocked key that could not be parked. The arrived records behind it wait too.
    stalled_by: Option<u64>,
}

impl Partition {
    /// Brings the gate up to date with what is known of the topic.
    pub fn follow_move(&mut self, shared: &mut Shared) {
        let tracker = &shared.trackers[self.tracker];
        self.withheld &= tracker.is_in_doubt();
        let Some(from) = tracker.moving.as_ref().map(|moving| moving.from) else {
            return self.open_gate(shared);
        };
        let is_current = |it: &Moving| it.gate.from == from && it.gate.opened_at.is_none();
        if !self.moving.as_deref().is_some_and(is_current) {
            if self.parking.first_arrival().is_some() {
                let checkpoint = self.checkpoint(usize::MAX, shared);
                self.rewind(checkpoint, i64::MAX, shared);
            }
            self.moving = Some(self.new_gate(from, shared));
        }
        let (tracker, position) = (&shared.trackers[self.tracker], self.streams[0].position);
        let end = tracker.survey.ends.get(&self.place().partition).copied();
        if let (Some(moving), Some(topic)) = (&mut self.moving, &tracker.moving) {
            let grace_ms = shared.context.options.move_grace_ms;
            moving.gate.advance(topic, &tracker.survey, grace_ms);
            moving.departures.read_to(position, end);
            self.parking
                .unblock(|hash| !moving.gate.blocks(hash), shared);
        }
    }

    fn new_gate(&self, from: Placement, shared: &Shared) -> Box<Moving> {
        let stored = self.restored_move.as_ref();
        let stored = stored.filter(|it| it.from == from && !it.is_over);
        Box::new(Moving {
            gate: Gate::new(from),
            departures: Departures::new(stored, shared.context.now, &shared.context.options),
            stalled_by: None,
        })
    }

    fn open_gate(&mut self, shared: &mut Shared) {
        let restored = self.restored_move.as_ref();
        if let Some(stored) = restored.filter(|_| self.moving.is_none()) {
            self.moving = Some(self.new_gate(stored.from, shared));
        }
        let known = restored.map_or(UNKNOWN, |it| it.natives.frontier);
        if let Some(moving) = &mut self.moving {
            moving.gate.open(self.streams[0].position.max(known));
            self.parking.unblock(|_| true, shared);
        }
    }

    /// Whether an earlier owner's note calls the record finished.
    pub(super) fn finished_as_native(&self, record: &Record<'_>, hash: u64) -> bool {
        self.restored_move.as_ref().is_some_and(|stored| {
            stored.natives.include(record.offset, hash)
                && stored.from.allows(record.key, self.place().partition)
        })
    }

    /// Whether the main reader passes over this record, because it has arrived.
    #[inline(never)]
    pub(super) fn leaves_arrival(&mut self, record: &Record<'_>, shared: &mut Shared) -> bool {
        let (partition, now) = (self.place().partition, shared.context.now);
        let (Some(moving), Some(key)) = (&mut self.moving, record.key) else {
            return false;
        };
        let is_native = moving.gate.from.allows(record.key, partition);
        let topic = shared.trackers[self.tracker].moving.as_mut();
        // Some clients scatter the empty key, so it is no evidence.
        if let Some(topic) = topic.filter(|_| !key.is_empty()) {
            let sighting = Sighting {
                partition,
                offset: record.offset,
                key,
                written_at: moving.departures.written_at(record.timestamp, now),
            };
            if !is_native {
                topic.saw_arrival(sighting, now);
            } else if !topic.to.allows(record.key, partition) {
                moving.departures.quiet_since = now;
                topic.saw_leaving(sighting);
            }
        }
        let waits = moving.gate.opened_at.is_none() || self.parking.first_arrival().is_some();
        if waits && !is_native {
            moving.gate.expect(key);
            self.parking.leave_arrival(record.offset);
        }
        waits && !is_native
    }

    /// Puts up a fence if one is due, and says whether the scan has arrived records to bring.
    pub(super) fn tend_gate(&mut self, now: i64) -> bool {
        let is_paused = self.is_paused(0);
        let (Some(moving), Some(first)) = (&mut self.moving, self.parking.first_arrival()) else {
            return false;
        };
        moving.gate.fence_in(self.parking.arrivals.end, now);
        moving.stalled_by.take_if(|hash| !moving.gate.blocks(*hash));
        moving.gate.has_cleared(first) && moving.stalled_by.is_none() && !is_paused
    }

    /// Takes a record from the re-reader, if it is the next arrived one and may run.
    pub(super) fn take_arrival(&mut self, record: &Record<'_>, shared: &mut Shared) -> Option<u64> {
        let (partition, offset) = (self.place().partition, record.offset);
        let moving = self.moving.as_mut()?;
        if !self.parking.awaits_arrival(offset) || moving.gate.from.allows(record.key, partition) {
            return None;
        }
        let hash = key_hash(record.key);
        if self.restored.standing(0, offset, hash, UNKNOWN) == Standing::Finished {
            return None;
        }
        if !moving.gate.has_cleared(offset) || !shared.queues.budget.admits(self.lane) {
            self.parking.arrivals.refuse(offset);
            return None;
        }
        let known = shared.queues.find(self.lane, record.key, hash);
        if moving.gate.blocks(hash) {
            let slot = known.unwrap_or_else(|| shared.queues.add_key(self.lane, record.key, hash));
            if self.parking.block(slot, offset, shared) {
                self.parking.arrivals.take(offset, 0);
            } else {
                shared.queues.forget_if_empty(slot);
                moving.stalled_by = Some(hash);
                self.parking.arrivals.refuse(offset);
            }
            return None;
        }
        let id = self.admit(known, 0, record, hash, shared);
        let cost = id.map_or(0, |id| shared.queues.entry(id).cost);
        self.parking.arrivals.take(offset, cost);
        shared.queues.enqueue(id?);
        shared.context.totals.reread += 1;
        id
    }

    /// What the commit's note says of the move, given the offset that is committed.
    pub(super) fn move_progress(&mut self, base: i64, shared: &Shared) -> Option<Progress> {
        let opened_at = self.moving.as_ref()?.gate.opened_at;
        if opened_at.is_some_and(|at| base >= at) && self.parking.first_arrival().is_none() {
            (self.moving, self.restored_move) = (None, None);
            return None;
        }
        let (partition, position) = (self.place().partition, self.streams[0].position);
        let tracker = &shared.trackers[self.tracker];
        let from = self.moving.as_ref()?.gate.from;
        let topic = tracker.moving.as_ref().filter(|it| it.from == from);
        let (mut cursors, mut first_leaving) = (Vec::new(), i64::MAX);
        for (key, offset) in self.first_unfinished(&shared.queues) {
            if from.allows(key, partition) {
                let hash = key_hash(key) as u32;
                cursors.push(Cursor { hash, offset });
                let stays =
                    topic.is_some_and(|it| it.to.scheme.is_some() && it.to.allows(key, partition));
                if key.is_some() && !stays {
                    first_leaving = first_leaving.min(offset);
                }
            }
        }
        let mut read = position;
        // Until the old frontier is reached, the old note still applies to what has not been read again.
        if let Some(stored) = self.restored_move.as_ref().filter(|it| it.from == from) {
            read = read.max(stored.natives.frontier);
            let unread = stored.natives.stragglers.iter().map(|old| Cursor {
                offset: old.offset.max(position),
                ..*old
            });
            cursors.extend(unread.filter(|cursor| cursor.offset < stored.natives.frontier));
        }
        let natives = Natives::of_cursors(read, cursors);
        let finished = first_leaving.min(position).min(natives.frontier);
        let departures = &mut self.moving.as_mut()?.departures;
        let end = tracker.survey.ends.get(&partition).copied();
        Some(Progress {
            from,
            is_automatic: topic.is_some_and(|it| it.is_automatic),
            is_over: topic.is_none(),
            stage: match from.partitions().contains(&partition) {
                true => departures.stage(finished, end, &shared.context.options),
                false => Stage::Settled,
            },
            first_arrival: topic.map_or(UNKNOWN, |it| it.first_arrival),
            quiet_since: departures.quiet_since,
            natives,
        })
    }
}
