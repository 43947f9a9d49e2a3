//! The group's coordinator, the passing of time, and the things that go wrong.

use kpart::order::{Action, CommitResult};
use rand::{Rng, SeedableRng};

use super::Random;
use super::checker::{Checker, Coverage, Verdict, Violation};
use super::flaws::Flaw;
use super::log::{Cluster, produce};
use super::member::Member;
use super::scenario::{CHAOS_ENDS, Kind, START, Scenario};

const SETTLES_WITHIN_MS: i64 = 60_000;

/// Everything outside the consumers.
pub struct World {
    pub scenario: Scenario,
    pub random: Random,
    pub now: i64,
    pub clusters: Vec<Cluster>,
    /// The number of each partition's present assignment. No two are alike.
    pub assignments: Vec<u64>,
    pub checker: Checker,
}

struct Group {
    world: World,
    flaw: Option<Flaw>,
    members: [Member; 2],
    owners: Vec<Option<usize>>,
}

impl World {
    pub fn goes_wrong(&mut self, once_in: u32) -> bool {
        self.now < CHAOS_ENDS && self.random.random_ratio(1, once_in)
    }

    pub fn is_down(&self, cluster: usize) -> bool {
        self.now < self.clusters[cluster].down_until
    }

    pub fn commit(&mut self, commit: &Action, assignment: u64) -> Verdict<CommitResult> {
        let (cluster, partition) = (
            commit.source.cluster as usize,
            commit.source.partition as usize,
        );
        // Only the home cluster has a group that can fence a former owner.
        let fenced = cluster == 0 && assignment != self.assignments[partition];
        if fenced || self.is_down(cluster) || self.random.random_ratio(1, 8) {
            return Ok(CommitResult::Failed);
        }
        if commit.text.len() > self.scenario.broker_metadata_limit {
            return Ok(CommitResult::MetadataTooLarge);
        }
        let logs = Vec::from_iter(self.clusters.iter().map(|each| &each.logs[partition]));
        self.checker.commit(&logs, cluster, commit.offset)?;
        let log = &mut self.clusters[cluster].logs[partition];
        log.committed = Some((commit.offset, commit.text.clone()));
        log.furthest_commit = log.furthest_commit.max(commit.offset);
        Ok(CommitResult::Stored)
    }

    /// Every commit was checked, so once they reach the logs' ends, nothing was lost.
    fn is_all_committed(&self) -> bool {
        let (home, others) = self.clusters.split_first().unwrap();
        let mut others = others.iter().flat_map(|cluster| &cluster.logs);
        home.logs
            .iter()
            .all(|log| log.committed_offset() == log.end(i64::MAX))
            && others.all(|log| log.furthest_commit == log.end(i64::MAX))
    }
}

impl Group {
    fn step(&mut self) -> Verdict {
        self.world.now += self.world.random.random_range(1..4);
        if self.world.goes_wrong(60) {
            self.disturb()?;
        }
        for number in 0..self.members.len() {
            let member = &mut self.members[number];
            member.step(&mut self.world)?;
            for partition in member.unassigned.drain(..) {
                self.owners[partition] = None;
            }
            if member.stopped {
                self.replace(number)?;
            }
        }
        for partition in 0..self.owners.len() {
            let owner = self.world.random.random_range(0..self.members.len());
            if self.owners[partition].is_none()
                && !self.members[owner].stopping
                && !self.world.is_down(0)
            {
                self.owners[partition] = Some(owner);
                self.world.assignments[partition] =
                    self.world.assignments.iter().max().unwrap() + 1;
                self.members[owner].assign(&mut self.world, partition);
            }
        }
        Ok(())
    }

    fn disturb(&mut self) -> Verdict {
        let world = &mut self.world;
        let partition = world.random.random_range(0..self.owners.len());
        let Some(owner) = self.owners[partition] else {
            return Ok(());
        };
        let member = &mut self.members[owner];
        let hazard = [
            "crash", "crash", "revoke", "revoke", "lose", "shutdown", "outage",
        ][world.random.random_range(0..7)];
        world.checker.note(hazard, true);
        match hazard {
            "crash" => self.replace(owner)?,
            "revoke" => member
                .subject
                .scheduler
                .revoke(0, partition as i32, world.now),
            "lose" => member.subject.scheduler.lose(0, partition as i32),
            "shutdown" => {
                member.stopping = true;
                member.subject.scheduler.shutdown(world.now);
            }
            _ => {
                let cluster = world.random.random_range(0..world.clusters.len());
                world.clusters[cluster].down_until = world.now + world.random.random_range(10..400);
            }
        }
        Ok(())
    }

    fn replace(&mut self, number: usize) -> Verdict {
        for owner in &mut self.owners {
            owner.take_if(|owner| *owner == number);
        }
        let fresh = Member::new(&self.world.scenario, self.flaw);
        std::mem::replace(&mut self.members[number], fresh).crash(&mut self.world)
    }
}

pub fn run(kind: Kind, seed: u64, flaw: Option<Flaw>) -> Verdict<Coverage> {
    let scenario = Scenario::new(kind, seed);
    let mut random = Random::seed_from_u64(seed);
    let mut group = Group {
        members: [Member::new(&scenario, flaw), Member::new(&scenario, flaw)],
        owners: vec![None; scenario.partitions],
        flaw,
        world: World {
            clusters: produce(&scenario, &mut random),
            assignments: vec![0; scenario.partitions],
            checker: Checker::default(),
            now: START,
            scenario,
            random,
        },
    };
    while !(group.world.is_all_committed() && group.members.iter().all(Member::is_at_rest)) {
        group.step()?;
        if group.world.now > CHAOS_ENDS + SETTLES_WITHIN_MS {
            let stats = group
                .members
                .each_ref()
                .map(|member| member.subject.scheduler.stats(group.world.now).to_json());
            return Err(Violation::NeverSettled(stats.join(" ")));
        }
    }
    group.world.checker.final_order()?;
    Ok(group.world.checker.coverage)
}
