//! How much the readers may poll, and what follows from their events and from any client's errors.

use super::{BUSY_MS, IDLE_MS, Scheduler};
use crate::order::cluster::Class;
use crate::order::{Client, ClientError, PartitionOffset, Role};

/// A driver holds a whole poll in memory before the scheduler sees it.
const MAX_POLL: usize = 1000;
/// Nothing interrupts a poll, so this is how long a request may wait for a reader.
const POLL_MS: i64 = 10;

impl Scheduler {
    /// A reader's room, and how long it may wait. Any of its partitions may be the next to deliver.
    pub(super) fn reader_poll(&mut self, client: Client) -> (usize, i64) {
        let (cluster, shared) = (client.cluster as usize, &self.shared);
        let (budget, now) = (&shared.queues.budget, shared.context.now);
        let active = || {
            self.partitions
                .iter()
                .filter(|partition| partition.is_active())
        };
        let headroom = if client.role == Role::Rereader {
            let scanning = || active().filter(|partition| partition.parking.reading.is_on());
            let appetite = scanning().map(|partition| partition.parking.appetite).max();
            let arriving = scanning().filter(|partition| partition.parking.brings_arrivals);
            let room = arriving
                .map(|it| budget.headroom(it.lane).div_ceil(2))
                .min();
            (room.filter(|room| *room > 0))
                .or(appetite.map(|appetite| appetite.min(budget.parking_headroom())))
        } else {
            let each = active().filter_map(|partition| partition.headroom(cluster, shared));
            each.min()
        };
        match headroom.map(|headroom| budget.records_in(headroom).min(MAX_POLL)) {
            // With nothing to read, a poll only serves the client's callbacks.
            None if client.role == Role::Rereader && active().all(|it| it.parking.is_empty()) => {
                (1, IDLE_MS)
            }
            None => (1, BUSY_MS),
            Some(0) => {
                self.clusters[cluster].rested_at.insert(client.role, now);
                (0, 1)
            }
            Some(room) => (room, POLL_MS),
        }
    }

    pub(super) fn reached(
        &mut self,
        client: Client,
        topic: &str,
        partition: i32,
        offset: i64,
        at_end: bool,
    ) {
        match (self.partitions.active(topic, partition), client.role) {
            _ if self.shared.context.failure.is_some() => {}
            (Some(partition), Role::Reader) => {
                partition.reached(client.cluster as usize, offset, at_end, &mut self.shared);
            }
            (Some(partition), Role::Rereader) => partition.rescanned(offset),
            _ => {}
        }
    }

    /// The records' mean size tells something only when they are much of the buffer.
    pub(super) fn fit_prefetch(&mut self) {
        let (queues, options) = (&self.shared.queues, &self.shared.context.options);
        if queues.bytes > options.max_buffered_bytes / 8 {
            let mean = queues.bytes / queues.entries().len() as u64;
            (self.clusters.iter_mut()).for_each(|cluster| cluster.fit_prefetch(mean, options));
        }
    }

    /// Restarts reads that had room and delivered nothing, although their logs have more records.
    pub(super) fn mend_silent_reads(&mut self) {
        let now = self.shared.context.now;
        for cluster in &mut self.clusters {
            let rested_at = |role| cluster.rested_at.get(&role).copied().unwrap_or(0);
            let (reader, rereader) = (rested_at(Role::Reader), rested_at(Role::Rereader));
            let mut starved = false;
            for partition in self.partitions.all_active() {
                starved |= partition.mend_silence(cluster.number, reader, now);
                starved |= partition.mend_silent_scan(rereader, now);
            }
            if starved {
                cluster.become_patient(&mut self.shared.context);
            }
        }
    }

    pub(super) fn client_error(
        &mut self,
        client: Client,
        error: &ClientError,
        about: Option<&PartitionOffset>,
    ) -> Class {
        let (number, context) = (client.cluster as usize, &mut self.shared.context);
        let cluster = &mut self.clusters[number];
        let class = cluster.health.judge(error, context);
        let is_news = match class {
            Class::Fatal(_) => return class,
            Class::OutOfRange => true,
            _ => cluster.health.report(error, context),
        };
        if is_news {
            cluster.topics.hurry(context.now);
        }
        let now = context.now;
        let of_the_client =
            matches!(class, Class::Connection | Class::Credentials) && about.is_none();
        for partition in self.partitions.all_active() {
            let place = partition.place();
            let is_other = |one: &PartitionOffset| {
                (&one.topic, one.partition) != (&place.topic, place.partition)
            };
            let was_read = match client.role {
                _ if about.is_some_and(is_other) => false,
                Role::Reader => partition.streams[number].reading.is_on(),
                Role::Rereader => partition.parking.reading.is_on(),
                _ => false,
            };
            let stream = &mut partition.streams[number];
            if was_read && !of_the_client {
                stream.read_failed(class == Class::OutOfRange, now);
                partition.parking.reading.interrupt();
            } else if was_read && is_news {
                // The client reconnects by itself, but the log may change meanwhile.
                stream.doubt();
                stream.ask(false, now);
            }
        }
        class
    }
}
