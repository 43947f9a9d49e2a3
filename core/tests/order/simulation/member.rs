//! One consumer process: a driver, its clients and its workers.

use std::collections::{BTreeMap, VecDeque};

use kpart::order::{Action, ActionKind, CommitResult, Outcome, Record, Scheduler, Source};
use rand::Rng;

use super::checker::{Attempt, Verdict, Violation};
use super::client::{Client, Polled};
use super::flaws::{Flaw, Subject};
use super::group::World;
use super::log::{MAX_SIZE, Written, key_bytes};
use super::scenario::Scenario;

struct Running {
    id: u64,
    attempt: Attempt,
    ends_at: i64,
}

/// A request to a broker or the sink. They are answered in order.
struct Request {
    action: Action,
    assignment: u64,
    answered_at: i64,
}

pub struct Member {
    pub subject: Subject,
    pub stopping: bool,
    pub stopped: bool,
    /// The number of each partition's assignment. It is kept after a revoke, as a zombie's would be.
    assignments: BTreeMap<usize, u64>,
    /// Partitions that the scheduler has let go of.
    pub unassigned: Vec<usize>,
    clients: Vec<Client>,
    rereader: Client,
    payloads: BTreeMap<u64, Written>,
    running: Vec<Running>,
    requests: VecDeque<Request>,
}

fn source(cluster: usize, partition: usize) -> Source {
    Source {
        cluster: cluster as u32,
        topic: 0,
        partition: partition as i32,
    }
}

impl Member {
    pub fn new(scenario: &Scenario, flaw: Option<Flaw>) -> Self {
        let mut scheduler = Scheduler::new(scenario.options()).unwrap();
        scheduler.topic("events");
        Self {
            subject: Subject { scheduler, flaw },
            stopping: false,
            stopped: false,
            assignments: BTreeMap::new(),
            unassigned: Vec::new(),
            clients: (0..scenario.clusters).map(|_| Client::default()).collect(),
            rereader: Client::default(),
            payloads: BTreeMap::new(),
            running: Vec::new(),
            requests: VecDeque::new(),
        }
    }

    pub fn assign(&mut self, world: &mut World, partition: usize) {
        let (committed, metadata) = world.clusters[0].logs[partition]
            .committed
            .clone()
            .unwrap_or((-1, String::new()));
        let end = |cluster| {
            if world.is_down(cluster) {
                -1
            } else {
                world.clusters[cluster].logs[partition].end(world.now)
            }
        };
        let log_ends: Vec<i64> = (0..self.clients.len()).map(end).collect();
        self.assignments
            .insert(partition, world.assignments[partition]);
        let epoch_before = self.clients[0].epoch;
        self.subject.scheduler.assign(
            0,
            partition as i32,
            committed,
            metadata.as_bytes(),
            &log_ends,
            world.now,
        );
        self.serve(world);
        if world.random.random_ratio(1, 3) {
            // The rebalance came in the middle of a poll, which goes on under the old epoch.
            self.poll(world, 0, epoch_before);
            self.serve(world);
        }
    }

    pub fn step(&mut self, world: &mut World) -> Verdict {
        for cluster in 0..self.clients.len() {
            if world.is_down(cluster) {
                self.subject
                    .scheduler
                    .cluster_down(cluster as u32, world.now);
            } else if !world.random.random_ratio(1, 4) {
                self.poll(world, cluster, self.clients[cluster].epoch);
            }
            self.serve(world);
        }
        self.reread(world);
        self.work(world)?;
        while let Some(request) = self
            .requests
            .front()
            .filter(|request| request.answered_at <= world.now)
        {
            let (action, assignment) = (request.action.clone(), request.assignment);
            self.requests.pop_front();
            self.answer(world, &action, assignment)?;
        }
        self.serve(world);
        self.check_memory(world)
    }

    /// Of the commits that it had sent, the first few still arrive.
    pub fn crash(mut self, world: &mut World) -> Verdict {
        self.requests
            .retain(|request| request.action.kind == ActionKind::Commit);
        let arrive = world.random.random_range(0..=self.requests.len());
        let lost = self.requests.split_off(arrive);
        world.checker.note(
            "crash between commits",
            lost.iter().any(|request| request.action.source.cluster > 0),
        );
        self.requests
            .iter()
            .try_for_each(|request| world.commit(&request.action, request.assignment).map(drop))
    }

    pub fn is_at_rest(&self) -> bool {
        self.payloads.is_empty()
    }

    fn poll(&mut self, world: &mut World, cluster: usize, epoch: u64) {
        let room = self.subject.scheduler.room(cluster as u32);
        if room == 0 {
            return;
        }
        if world.goes_wrong(50) {
            self.clients[cluster].stutter();
        }
        let limit = world
            .scenario
            .whole_batches
            .unwrap_or(room.min(world.random.random_range(1..60)));
        let (polled, drained) = self.clients[cluster].poll(
            &world.clusters[cluster],
            limit,
            world.now,
            &mut world.random,
        );
        for polled in polled {
            match polled {
                Polled::Record(written) => {
                    self.deliver(world, cluster, written, epoch, Subject::push)
                }
                Polled::End { partition, offset } => self.subject.scheduler.position(
                    source(cluster, partition),
                    offset,
                    true,
                    epoch,
                    world.now,
                ),
            }
        }
        if drained {
            self.subject.scheduler.drained(cluster as u32, world.now);
        }
    }

    fn reread(&mut self, world: &mut World) {
        let room = self.subject.scheduler.reread_room();
        if room == 0 || world.random.random_ratio(1, 4) {
            return;
        }
        let (limit, epoch) = (
            world.scenario.whole_batches.unwrap_or(room),
            self.rereader.epoch,
        );
        for polled in self
            .rereader
            .poll(&world.clusters[0], limit, world.now, &mut world.random)
            .0
        {
            match polled {
                Polled::Record(written) => {
                    self.deliver(world, 0, written, epoch, |subject, record, now| {
                        subject.scheduler.refill(record, now)
                    })
                }
                Polled::End { partition, offset } => {
                    self.subject
                        .scheduler
                        .refill_position(source(0, partition), offset, epoch)
                }
            }
        }
    }

    fn deliver(
        &mut self,
        world: &World,
        cluster: usize,
        written: Written,
        epoch: u64,
        call: fn(&mut Subject, &Record<'_>, i64) -> Option<u64>,
    ) {
        let key = written.event.key.map(key_bytes);
        let record = Record {
            source: source(cluster, written.event.partition),
            offset: written.offset,
            key: key.as_deref(),
            size: written.size,
            timestamp: written.stamp,
            order: if world.scenario.kind.by_sequence() {
                written.event.number
            } else {
                written.stamp
            },
            epoch,
        };
        if let Some(id) = call(&mut self.subject, &record, world.now) {
            assert!(
                self.payloads.insert(id, written).is_none(),
                "id {id} is in use"
            );
        }
    }

    fn work(&mut self, world: &mut World) -> Verdict {
        let ended: Vec<Running> = self
            .running
            .extract_if(.., |job| job.ends_at <= world.now)
            .collect();
        for Running { id, attempt, .. } in ended {
            let outcome = if world.goes_wrong(if attempt.record.poison { 1 } else { 30 }) {
                [
                    Outcome::Failed,
                    Outcome::Failed,
                    Outcome::RetryAfter(15),
                    Outcome::DeadLetter,
                ][world.random.random_range(0..4)]
            } else {
                world.checker.succeed(attempt);
                Outcome::Done
            };
            if self.subject.complete(id, outcome, world.now) {
                self.payloads
                    .remove(&id)
                    .expect("a payload is dropped once");
            }
        }
        while let Some(job) = self.subject.take(world.now) {
            let record = self.payloads[&job.id];
            let event = record.event;
            let same_key = |other: &Running| {
                (
                    other.attempt.record.event.partition,
                    other.attempt.record.event.key,
                ) == (event.partition, event.key)
            };
            if event.key.is_some() && self.running.iter().any(same_key) {
                return Err(Violation::Overlap(event));
            }
            if job.late && !world.scenario.kind.is_rough() {
                return Err(Violation::LateWithoutCause(event));
            }
            let attempt = world.checker.begin(
                record,
                self.assignments[&event.partition],
                job.attempt == 1,
                job.late,
            )?;
            let takes = if world.goes_wrong(200) {
                150
            } else {
                world.random.random_range(0..4)
            };
            self.running.push(Running {
                id: job.id,
                attempt,
                ends_at: world.now + takes,
            });
        }
        assert!(self.running.len() <= world.scenario.workers);
        assert_eq!(self.subject.scheduler.ready(), 0);
        Ok(())
    }

    pub fn serve(&mut self, world: &mut World) {
        while let Some(action) = self.subject.next_action(world.now) {
            let (cluster, partition) = (
                action.source.cluster as usize,
                action.source.partition as usize,
            );
            let client = &mut self.clients[cluster];
            match action.kind {
                ActionKind::Assign => {
                    let stored = world.clusters[cluster].logs[partition].committed_offset();
                    client.assign(
                        partition,
                        if cluster == 0 || action.offset < 0 {
                            stored
                        } else {
                            action.offset
                        },
                    );
                    client.epoch = action.id;
                }
                ActionKind::Unassign => {
                    client.unassign(partition);
                    self.unassigned.extend((cluster == 0).then_some(partition));
                }
                ActionKind::Seek => {
                    world.checker.note("seek", true);
                    client.seek(partition, action.offset);
                    client.epoch = action.id;
                }
                ActionKind::Pause => {
                    world.checker.note("pause", true);
                    client.pause(partition);
                }
                ActionKind::Resume => client.resume(partition),
                ActionKind::Release => drop(
                    self.payloads
                        .remove(&action.id)
                        .expect("a payload is dropped once"),
                ),
                ActionKind::Reread => {
                    self.rereader.assign(partition, action.offset);
                    self.rereader.epoch = action.id;
                }
                ActionKind::StopReread => self.rereader.unassign(partition),
                ActionKind::Commit | ActionKind::QueryBounds | ActionKind::Lookup => {
                    let answered_at = world.now + world.random.random_range(0..12);
                    self.requests.push_back(Request {
                        assignment: self.assignments[&partition],
                        action,
                        answered_at,
                    });
                }
                ActionKind::Notice => world.checker.note(action.code, true),
                ActionKind::Fatal => panic!("{}", action.text),
                ActionKind::Stopped => {
                    assert_eq!(action.id as usize, self.running.len());
                    self.stopped = true;
                }
            }
        }
    }

    fn answer(&mut self, world: &mut World, action: &Action, assignment: u64) -> Verdict {
        let (cluster, partition) = (
            action.source.cluster as usize,
            action.source.partition as usize,
        );
        let scheduler = &mut self.subject.scheduler;
        match action.kind {
            ActionKind::Lookup => {
                let key = action.key.as_ref().unwrap().len() as u32;
                scheduler.expect(
                    action.id,
                    world.checker.next_in_sink(partition, key),
                    world.now,
                );
            }
            ActionKind::QueryBounds if world.is_down(cluster) => {
                scheduler.cluster_down(cluster as u32, world.now)
            }
            ActionKind::QueryBounds => scheduler.bounds(
                action.source,
                0,
                world.clusters[cluster].logs[partition].end(world.now),
                world.now,
            ),
            _ => {
                let result = world.commit(action, assignment)?;
                let answer_lost = world.random.random_ratio(1, 20);
                self.subject.committed(
                    action.id,
                    if answer_lost {
                        CommitResult::Failed
                    } else {
                        result
                    },
                    world.now,
                );
            }
        }
        Ok(())
    }

    fn check_memory(&self, world: &mut World) -> Verdict {
        let scenario = &world.scenario;
        let records = self.payloads.len();
        if records > scenario.max_buffered + scenario.whole_batches.unwrap_or(0) {
            return Err(Violation::Memory(format!("{records} payloads")));
        }
        if world.random.random_ratio(1, 40) {
            let stats = self.subject.scheduler.stats(world.now);
            let bytes: usize = self.payloads.values().map(|record| record.size).sum();
            if (stats.buffered, stats.buffered_bytes) != (records, bytes as u64)
                || bytes > scenario.max_bytes + 60 * MAX_SIZE
            {
                return Err(Violation::Memory(format!(
                    "{records} payloads of {bytes} bytes, against {stats:?}"
                )));
            }
            world.checker.note("skipped", stats.skipped > 0);
        }
        Ok(())
    }
}
