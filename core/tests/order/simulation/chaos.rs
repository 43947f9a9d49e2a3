//! One seed's run: things go wrong for a while, and then everything must settle.

use std::cell::Cell;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::rc::Rc;

use kpart::order::{
    Client, ErrorKind, Event, JobKind, MoveState, MoveStats, Outcome, PartitionOffset,
};
use rand::Rng;

use super::producers::Producers;
use super::scenario::{Kind, Scenario};
use crate::world::checker::{Coverage, Verdict, Violation};
use crate::world::flaws::Flaw;
use crate::world::kafka::TOPIC;
use crate::world::workers::Grouping;
use crate::world::{Call, START, World};

const CHAOS_ENDS: i64 = START + 7000;
const SETTLE_MS: i64 = 60_000;
/// How long a quiet, healthy partition's record may wait while no fault affects the whole consumer.
const DELAY_MS: i64 = 1000;
/// A request to a broker that is down takes this long to fail.
const TIMEOUT_MS: i64 = 5000;

/// The longest time between two probes in an outage.
const PROBE_MS: i64 = 500;

struct Chaos<'a> {
    scenario: &'a Scenario,
    world: World,
    /// When each fault ends, with its cluster and its partition if it has one.
    repairs: Vec<(i64, usize, Option<usize>)>,
    /// A fault happens once in this many milliseconds, on average.
    calm: u32,
    /// A log is changed once at most, since a second change can destroy the evidence of the first.
    has_changed: bool,
    sink_is_down_until: Rc<Cell<i64>>,
    /// A member, until when it is paused, and the partitions if not all.
    paused: Option<(usize, i64, Option<Vec<PartitionOffset>>)>,
}

/// Mostly quick. Now and then it is slow or fails, and some records fail while things go wrong.
fn handler(seed: u64, quiet: usize, call: Call) -> Option<Outcome<'static>> {
    let dice = |of: u64, salt: u32| {
        BuildHasherDefault::<DefaultHasher>::new().hash_one((seed, call.record.fact, salt)) % of
    };
    let (attempt, troubled) = (
        call.job.attempt,
        call.now < CHAOS_ENDS && call.record.fact.partition != quiet,
    );
    let duration = if troubled && dice(200, attempt) == 0 {
        100
    } else {
        dice(4, attempt) as i64
    };
    (call.age >= duration).then(|| match dice(60, attempt + 1000) {
        _ if !troubled => Outcome::Done,
        _ if dice(500, 0) == 0 && call.job.kind != JobKind::DeadLetter => Outcome::Failed("poison"),
        0 | 1 => Outcome::Failed("mishap"),
        2 => Outcome::RetryAfter(20),
        _ => Outcome::Done,
    })
}

fn start(kind: Kind, world: &mut World) {
    if world.flaw == Some(Flaw::KeepsItsKeyName) {
        world.grouping = Grouping::Header(world.random.random_range(2..9));
    } else if kind == Kind::Regrouping {
        let divisor = world.random.random_range(2..9);
        let (header, function) = (Grouping::Header(divisor), Grouping::Function(divisor));
        let all = [
            Grouping::Key,
            Grouping::Partition,
            header,
            function,
            function,
        ];
        world.grouping = all[world.random.random_range(0..all.len())];
    }
    world.start();
}

pub fn run(kind: Kind, seed: u64, flaw: Option<Flaw>) -> Verdict<Coverage> {
    let scenario = &Scenario::new(kind, seed);
    let (mut world, quiet) = (scenario.world(seed), scenario.partitions);
    world.flaw = flaw;
    let sink_is_down_until = Rc::new(Cell::new(0));
    let until = sink_is_down_until.clone();
    let warm_at = scenario.warm_at();
    world.handler = Box::new(move |call| match call.now < until.get() {
        _ if call.now < warm_at => Some(Outcome::Done),
        true => Some(Outcome::Failed("the sink is down")),
        false => handler(seed, quiet, call),
    });
    start(kind, &mut world);
    let mut chaos = Chaos {
        scenario,
        calm: [150, 500, 1500][world.random.random_range(0..3)],
        world,
        repairs: Vec::new(),
        has_changed: false,
        sink_is_down_until,
        paused: None,
    };
    let mut producers = Producers::default();
    loop {
        if chaos.world.now < CHAOS_ENDS {
            producers.send(scenario, &mut chaos.world);
            chaos.strike();
        }
        producers.deliver(&mut chaos.world);
        chaos.repair();
        chaos.world.step()?;
        let now = chaos.world.now;
        if now % 100 == 0 {
            chaos.check()?;
            match chaos.unsettled() {
                None if now > CHAOS_ENDS && producers.are_done() => return chaos.conclude(),
                Some(what) if now > CHAOS_ENDS + SETTLE_MS => {
                    return Err(Violation::NeverSettled(what));
                }
                _ => {}
            }
        }
    }
}

impl Chaos<'_> {
    fn alive(&self) -> Vec<usize> {
        let members = &self.world.members;
        (0..members.len())
            .filter(|&each| members[each].ended.is_none())
            .collect()
    }

    fn strike(&mut self) {
        let is_warming_up = self.world.now < self.scenario.warm_at();
        if is_warming_up || !self.world.random.random_ratio(1, self.calm) {
            return;
        }
        let alive = self.alive();
        let (now, world) = (self.world.now, &mut self.world);
        let faulty = world.clusters[0].logs.len() - usize::from(self.scenario.plan.is_none());
        let mut pick = |count: usize| world.random.random_range(0..count);
        let member = alive.get(pick(2)).copied();
        let (cluster, partition) = (pick(self.scenario.clusters), pick(faulty));
        let until = now + [50, 700, 3000, 7000][pick(4)];
        let hazard = match (pick(15), member) {
            (0..3, None) => {
                start(self.scenario.kind, world);
                "join"
            }
            (0, Some(member)) => {
                world.crash(member);
                "crash"
            }
            (1, Some(member)) => {
                world.members[member].stop(now);
                "shutdown"
            }
            (2 | 3, Some(member)) => {
                world.expel(member);
                "lose"
            }
            (4, _) => {
                world.group.turn += 1;
                "rebalance"
            }
            (5, _) => {
                world.clusters[cluster].down = true;
                self.repairs.push((until, cluster, None));
                "outage"
            }
            (6, _) => {
                world.clusters[cluster].commit_refusal = Some(15);
                self.repairs.push((until.min(now + 700), cluster, None));
                return;
            }
            // Its repair would cut short the moment without a leader that follows a change.
            (7..10, _) if world.clusters[cluster].logs[partition].dead => return,
            (7..10, _) => {
                world.trace(("dead", cluster, partition, until - START));
                let noticed = world.random.random();
                let log = &mut world.clusters[cluster].logs[partition];
                (log.dead, log.leaderless) = (true, noticed);
                return self.repairs.push((until, cluster, Some(partition)));
            }
            (13, _) => {
                self.sink_is_down_until
                    .set(until.max(self.sink_is_down_until.get()));
                world.disturbed_at = world.disturbed_at.max(until + PROBE_MS);
                "sink"
            }
            (14, Some(member)) if self.paused.is_none() => {
                let one = vec![PartitionOffset::new(TOPIC, partition as i32, -1)];
                let partitions = world.random.random_bool(0.5).then_some(one);
                world.disturbed_at =
                    world
                        .disturbed_at
                        .max(if partitions.is_none() { until } else { 0 });
                self.paused = Some((member, until, partitions.clone()));
                world.members[member].scheduler.handle(
                    Client::APP,
                    Event::Pause { partitions },
                    now,
                );
                "pause"
            }
            _ => return self.change_log(cluster, partition),
        };
        world.trace((hazard, member, cluster));
        world.checker.note(hazard, true);
        world.disturbed_at = world.disturbed_at.max(now);
    }

    fn change_log(&mut self, cluster: usize, partition: usize) {
        // Without a topic id, only the next record shows where a log was cut, so one must follow.
        let is_too_late = self.world.now > CHAOS_ENDS - 1000;
        if is_too_late
            || self.scenario.kind.is_reordered()
            || std::mem::replace(&mut self.has_changed, true)
        {
            return;
        }
        let world = &mut *self.world;
        let records = world.clusters[cluster]
            .logs
            .iter()
            .flat_map(|log| &log.records);
        let before: Vec<_> = records.map(|record| record.fact).collect();
        let log = &mut world.clusters[cluster].logs[partition];
        let chosen = log
            .records
            .get(world.random.random_range(0..=log.records.len()));
        let offset = chosen.map_or(log.end, |record| record.offset);
        // A log that is cut is read again, and a key that has moved away is then out of order.
        let can_tell =
            (self.scenario.has_metadata() || world.flaw.is_some()) && self.scenario.plan.is_none();
        let change = world.random.random_range(0..4);
        match change {
            0 => log.delete_below(offset),
            1 => (log.records).retain(|record| record.offset > offset || record.offset % 3 == 0),
            2 if can_tell => log.cut_to(offset),
            3 if can_tell => {
                world.clusters[cluster].remake();
                world.disturbed_at = world.disturbed_at.max(world.now + TIMEOUT_MS);
            }
            _ => {}
        }
        // An election or a new topic leaves a log without a leader for a moment.
        for (partition, log) in world.clusters[cluster].logs.iter_mut().enumerate() {
            if log.rewritten {
                log.dead = true;
                (self.repairs).retain(|&(_, at, part)| (at, part) != (cluster, Some(partition)));
                self.repairs
                    .push((world.now + 500, cluster, Some(partition)));
            }
        }
        world.trace(("change", change, cluster, partition, offset));
        let records = world.clusters[cluster]
            .logs
            .iter()
            .flat_map(|log| &log.records);
        let after: std::collections::BTreeSet<_> = records.map(|record| record.fact).collect();
        (world.checker.excused).extend(before.into_iter().filter(|fact| !after.contains(fact)));
    }

    fn repair(&mut self) {
        let (now, alive) = (self.world.now, self.alive());
        for (_, cluster, partition) in self.repairs.extract_if(.., |(at, ..)| *at <= now) {
            let cluster = &mut self.world.clusters[cluster];
            match partition.map(|partition| &mut cluster.logs[partition]) {
                Some(log) => {
                    (log.dead, log.leaderless, log.leader_epoch) =
                        (false, false, log.leader_epoch + 1)
                }
                None => (cluster.down, cluster.commit_refusal) = (false, None),
            }
        }
        if let Some((member, _, partitions)) = self.paused.take_if(|(_, until, _)| *until <= now) {
            let scheduler = &mut self.world.members[member].scheduler;
            scheduler.handle(Client::APP, Event::Resume { partitions }, now);
        }
        if alive.is_empty() {
            start(self.scenario.kind, &mut self.world);
        }
        if self.world.clusters.iter().any(|cluster| cluster.down) {
            self.world.disturbed_at = self.world.disturbed_at.max(now + TIMEOUT_MS);
        }
        if self
            .world
            .group
            .owners
            .last()
            .is_none_or(|&owner| owner.is_none_or(|owner| self.world.members[owner].is_leaving))
        {
            self.world.disturbed_at = self.world.disturbed_at.max(now);
        }
    }

    fn check(&self) -> Verdict {
        let world = &self.world;
        if let Some(plan) = self.scenario.plan {
            return plan.check_notices(world);
        }
        let quiet = &world.clusters[0].logs[self.scenario.partitions].records;
        if let Some(record) = quiet
            .iter()
            .find(|record| !world.checker.is_done(&record.fact))
            && let waited = world.now - record.written_at.max(world.disturbed_at)
            && waited
                > DELAY_MS
                    * if self.scenario.has_large_batches() {
                        2
                    } else {
                        1
                    }
            && self.scenario.has_room_for_all()
        {
            return Err(Violation::Delayed(record.fact, waited));
        }
        let late = world.handled.iter().find(|call| call.job.late);
        match late.filter(|_| !self.scenario.kind.is_rough()) {
            Some(call) => Err(Violation::LateWithoutCause(call.record.fact)),
            None => Ok(()),
        }
    }

    fn unsettled(&self) -> Option<String> {
        let world = &self.world;
        for (number, cluster) in world.clusters.iter().enumerate() {
            for log in &cluster.logs {
                let undone = log
                    .records
                    .iter()
                    .rev()
                    .find(|record| !world.checker.is_done(&record.fact));
                let stored = if number == 0 {
                    log.committed_offset()
                } else {
                    log.furthest_commit
                };
                if undone.is_some() || stored < log.end {
                    let stats = self
                        .alive()
                        .into_iter()
                        .map(|each| world.members[each].scheduler.stats(0));
                    let detail =
                        (world.now > CHAOS_ENDS + SETTLE_MS).then(|| Vec::from_iter(stats));
                    return Some(format!(
                        "{undone:?} in cluster {number}, {stored} of {}: {detail:?}",
                        log.end
                    ));
                }
            }
        }
        let alive = self.alive().into_iter();
        let mut all = alive.map(|each| world.members[each].scheduler.stats(0));
        let is_moving = |it: &MoveStats| it.state == MoveState::Moving;
        let busy = all.find(|stats| stats.keys > 0 || stats.moves.iter().any(is_moving));
        (busy.is_some() || !self.repairs.is_empty()).then(|| format!("a member is busy: {busy:?}"))
    }

    fn conclude(mut self) -> Verdict<Coverage> {
        self.world.run(100);
        let mut skipped = false;
        for member in &self.world.members {
            skipped |= member.scheduler.stats(0).skipped > 0;
            match &member.ended {
                None if member.payloads() > 0 => {
                    return Err(Violation::Memory("payloads are left".to_owned()));
                }
                Some(Err(error)) => assert!(
                    matches!(
                        error.kind,
                        ErrorKind::CommitFailed | ErrorKind::DrainTimeout
                    ),
                    "{error}"
                ),
                _ => {}
            }
        }
        let checker = &mut self.world.checker;
        checker.note("skipped", skipped);
        checker.final_order()?;
        Ok(std::mem::take(&mut checker.coverage))
    }
}
