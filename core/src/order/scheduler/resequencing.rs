//! Passes each partition's records through its resequencer on their way to the key queues.

use super::{Scheduler, show_key};
use crate::order::options::{Late, Order};
use crate::order::{Action, ActionKind, Arrival, JobKind, Output, OutputKind, Record, Resequencer};

impl Scheduler {
    /// Answers the `Lookup` action `id` with the key's next sequence number, or -1 if the sink has none.
    pub fn expect(&mut self, id: u64, next: i64, now: i64) {
        self.set_time(now);
        if let Some((lane, key)) = self.lookups.remove(&id)
            && let Some(resequencer) = &mut self.partitions[lane].resequencer
        {
            resequencer.expect(&key, next, self.now);
            self.collect(lane);
            self.changed = true;
        }
    }

    pub(super) fn resequence(&mut self, lane: usize, id: u64, record: &Record<'_>) {
        let partition = &mut self.partitions[lane];
        if let Some(resequencer) = &mut partition.resequencer {
            let Record {
                key,
                size,
                timestamp,
                order,
                ..
            } = *record;
            resequencer.accept(
                &Arrival {
                    id,
                    source: record.source.cluster,
                    key,
                    size,
                    timestamp,
                    order,
                },
                self.now,
            );
            self.held += 1;
            self.held_bytes += self.queues.entry(id).size;
        } else {
            partition.unmarked_records += 1;
            self.queues.enqueue(id);
        }
        self.collect(lane);
    }

    pub(super) fn release_due(&mut self) {
        if self.options.order == Order::None {
            return;
        }
        let active: Vec<usize> = (0..self.partitions.len())
            .filter(|&lane| self.is_active(lane))
            .collect();
        for &lane in &active {
            if let Some(resequencer) = &mut self.partitions[lane].resequencer {
                resequencer.limit_idle_keys(self.options.max_idle_keys / active.len());
            }
            self.collect(lane);
        }
        if self.options.reaches(self.held, self.held_bytes, (1, 1)) {
            self.make_room(active);
        }
    }

    /// With nothing but held records in the buffer, nothing more can be read until some wait is cut short.
    fn make_room(&mut self, mut lanes: Vec<usize>) {
        // With several clusters, the next record from another may end many waits, so give up the least.
        let target = if self.clusters.len() > 1 {
            (1, 1)
        } else {
            (7, 8)
        };
        lanes.sort_by_key(|&lane| std::cmp::Reverse(self.partitions[lane].held()));
        for lane in lanes {
            while self.options.reaches(self.held, self.held_bytes, target)
                && self.lookups.is_empty()
                && self.partitions[lane]
                    .resequencer
                    .as_mut()
                    .is_some_and(Resequencer::make_room)
            {
                self.collect(lane);
            }
        }
    }

    pub(super) fn release_deadline(&self) -> Option<i64> {
        if self.held == 0 {
            return None;
        }
        let due = self
            .partitions
            .iter()
            .filter_map(|partition| partition.resequencer.as_ref()?.deadline());
        // A wait that is overdue lacks news from a source. That usually comes with the next poll.
        due.map(|due| {
            if due > self.now {
                due
            } else {
                self.now + (1 + (self.now - due) / 10)
            }
        })
        .min()
    }

    /// Takes all that a resequencer has to give, so that whatever it has not released is held.
    fn collect(&mut self, lane: usize) {
        while let Some(output) = self.partitions[lane]
            .resequencer
            .as_mut()
            .and_then(|stage| stage.pop(self.now))
        {
            match output.kind {
                OutputKind::Gap => self.report_gap(lane, output),
                OutputKind::Lookup => {
                    let id = self.next_serial();
                    let lookup = Action::new(ActionKind::Lookup, self.partitions[lane].source(0));
                    self.act(lookup.with_id(id).about(output.key.as_deref()));
                    self.lookups
                        .insert(id, (lane, output.key.unwrap_or_default()));
                }
                OutputKind::Duplicate => self.discard_held(output.id),
                OutputKind::InOrder | OutputKind::Late => {
                    self.unhold(output.id);
                    self.partitions[lane].unmarked_records += 1;
                    self.queues.enqueue(output.id);
                    if output.kind == OutputKind::Late {
                        self.treat_as_late(lane, output.id);
                    }
                }
            }
        }
        self.mark_if_due(lane);
    }

    fn treat_as_late(&mut self, lane: usize, id: u64) {
        let entry = self.queues.entry_mut(id);
        entry.late = true;
        match self.options.late {
            Late::Flag => {}
            Late::Divert => entry.kind = JobKind::Divert,
            // Shutting down stops dispatch, so the record stays unfinished.
            Late::Fail => {
                let entry = self.queues.entry(id);
                let key = self.queues.key(entry.key).bytes.as_deref();
                let text = format!(
                    "the record of {} at offset {} is late, or has no usable sequence number or timestamp",
                    show_key(key),
                    entry.offset
                );
                self.fail(
                    self.notice("late", lane, entry.cluster.into(), &text)
                        .at(entry.offset)
                        .about(key),
                );
            }
        }
    }

    fn report_gap(&mut self, lane: usize, Output { key, from, to, .. }: Output) {
        let text = format!(
            "gave up waiting for sequence numbers {from} to {} of {}",
            to - 1,
            show_key(key.as_deref())
        );
        self.act(Action {
            key,
            ..self.notice("gap", lane, 0, &text)
        });
    }

    fn unhold(&mut self, id: u64) {
        self.held -= 1;
        self.held_bytes -= self.queues.entry(id).size;
    }

    fn discard_held(&mut self, id: u64) {
        self.unhold(id);
        self.queues.discard(id);
        self.release(id);
    }

    pub(super) fn drop_held(&mut self, lane: usize) {
        if let Some(resequencer) = self.partitions[lane].resequencer.take() {
            self.past_tally.add(resequencer.tally());
            self.lookups.retain(|_, (asker, _)| *asker != lane);
            for id in resequencer.held_ids() {
                self.discard_held(id);
            }
        }
    }
}
