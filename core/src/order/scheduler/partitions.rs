//! All the partitions that were ever assigned, and the rules that hold between them.

use std::collections::BTreeMap;
use std::ops::{Deref, DerefMut};

use crate::order::cluster::{Change, Origin, Reading};
use crate::order::partition::{Crowd, Pace, Partition, Phase, Shared};
use crate::order::{Client, PartitionOffset, Request, Role, UNKNOWN};

/// The least time between two rounds of resuming, while the workers have enough to do.
const RESUME_MS: i64 = 100;

/// A partition's index in this list is called its *lane*. The index never changes, since a handler may
/// outlast the assignment.
#[derive(Default)]
pub(super) struct Partitions {
    list: Vec<Partition>,
    lanes: BTreeMap<String, BTreeMap<i32, usize>>,
    pace: Pace,
    slow: bool,
    resume_at: i64,
}

impl Deref for Partitions {
    type Target = [Partition];

    fn deref(&self) -> &[Partition] {
        &self.list
    }
}

impl DerefMut for Partitions {
    fn deref_mut(&mut self) -> &mut [Partition] {
        &mut self.list
    }
}

impl Partitions {
    pub fn add(&mut self, partition: Partition) -> usize {
        let place = partition.place();
        let lanes = self.lanes.entry(place.topic.clone()).or_default();
        lanes.insert(place.partition, partition.lane);
        self.list.push(partition);
        self.list.len() - 1
    }

    pub fn lane(&self, topic: &str, partition: i32) -> Option<usize> {
        self.lanes.get(topic)?.get(&partition).copied()
    }

    pub fn active(&mut self, topic: &str, partition: i32) -> Option<&mut Partition> {
        let lane = self.lane(topic, partition)?;
        Some(&mut self.list[lane]).filter(|partition| partition.is_active())
    }

    /// The assigned ones, in order of topic and number.
    pub fn assigned(&self) -> impl Iterator<Item = &Partition> {
        let lanes = self.lanes.values().flat_map(BTreeMap::values);
        let all = lanes.map(|&lane| &self.list[lane]);
        all.filter(|partition| partition.phase != Phase::Unassigned)
    }

    /// The indexes of a topic's assigned partitions.
    pub fn lanes_of(&self, topic: &str) -> impl Iterator<Item = usize> {
        let lanes = self.lanes.get(topic).into_iter().flat_map(BTreeMap::values);
        (lanes.copied()).filter(|&lane| self.list[lane].phase != Phase::Unassigned)
    }

    pub fn has_topic(&self, topic: &str) -> bool {
        self.lanes_of(topic).next().is_some()
    }

    pub fn all_active(&mut self) -> impl Iterator<Item = &mut Partition> {
        self.list
            .iter_mut()
            .filter(|partition| partition.is_active())
    }

    pub fn finished(&mut self, lane: usize, cost: u64) {
        self.list[lane].pressure.pace.finished += cost;
        self.pace.finished += cost;
    }

    /// Shares out the buffer, and applies back-pressure.
    pub fn regulate(&mut self, shared: &mut Shared) {
        let (now, workers) = (shared.context.now, shared.context.options.workers());
        let (mut count, mut feeding) = (0, 0);
        for partition in self.all_active() {
            (count, feeding) = (count + 1, feeding + partition.parking.feeding);
        }
        let queues = &mut shared.queues;
        queues.budget.divide(count, queues.parked_keys > 0, feeding);
        self.slow = (self.pace.judge(queues.budget.all_queued(), now)).unwrap_or(self.slow);
        let workers_have_enough = queues.ready.waiting() >= workers;
        let crowd = Crowd {
            partitions: count,
            workers_lag: self.slow && workers_have_enough,
            may_resume: now >= self.resume_at || !workers_have_enough,
        };
        let mut resumed = false;
        for partition in self.all_active() {
            resumed |= partition.regulate(crowd, shared);
        }
        if resumed {
            self.resume_at = now + RESUME_MS;
        }
        let clusters = shared.context.options.clusters;
        for cluster in (0..clusters).filter(|_| clusters > 1) {
            let awaited = self.all_active().any(|partition| partition.awaits(cluster));
            for partition in self.all_active() {
                partition.restrain(cluster, awaited, count, shared);
            }
        }
    }

    /// Notes that a reader was recreated, and so has no partitions.
    pub fn forget_reading(&mut self, client: Client) {
        for partition in &mut self.list {
            match client.role {
                Role::Reader => partition.streams[client.cluster as usize].reading = Reading::Off,
                Role::Rereader => partition.parking.reading = Reading::Off,
                _ => {}
            }
        }
    }

    /// What a reader must stop and start, to read what is wanted now.
    pub fn read_request(&mut self, client: Client, now: i64) -> Option<Request> {
        let cluster = client.cluster as usize;
        let (mut stop, mut start) = (Vec::new(), Vec::new());
        for partition in &mut self.list {
            let (change, from): (Change, _) = if client.role == Role::Rereader {
                let wanted = partition.wants_rereading();
                let change = partition.parking.reading.change_to(wanted);
                if change.start {
                    partition.rescanned_at = now;
                }
                (change, partition.parking.scan)
            } else {
                let wanted = partition.wants_reading(cluster);
                partition.streams[cluster].read_if(wanted, now)
            };
            let place = partition.place();
            let at = |offset| PartitionOffset::new(&place.topic, place.partition, offset);
            stop.extend(change.stop.then(|| at(UNKNOWN)));
            start.extend(from.filter(|_| change.start).map(at));
        }
        (!stop.is_empty() || !start.is_empty()).then_some(Request::Read { stop, start })
    }

    /// Whether a group client or probe is likely to be needed in a moment.
    pub fn expects_requests(&self, client: Client) -> bool {
        self.list.iter().any(|partition| {
            let stream = &partition.streams[client.cluster as usize];
            let holds = (partition.resequencer.as_ref()).is_some_and(|stage| stage.held() > 0);
            match (partition.phase, client.role) {
                (Phase::Unassigned, _) => false,
                (Phase::Active, Role::Probe) => stream.available && (stream.is_asking() || holds),
                (Phase::Active, _) => stream.available && stream.origin != Origin::Known,
                _ => true,
            }
        })
    }
}
