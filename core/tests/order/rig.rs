//! A driver for tests: one topic, a clock that moves on request, and a record of every action.

use std::collections::BTreeMap;

use kpart::order::{
    Action, ActionKind, CommitResult, Job, Options, Outcome, Record, Scheduler, Source, Stats,
};

pub const START: i64 = 1_700_000_000_000;
/// A log end that no test reaches.
pub const FAR: i64 = 1 << 50;

pub fn options(settings: &[(&str, &str)]) -> Options {
    let mut options = Options::default();
    for (name, value) in settings {
        options.set(name, value).unwrap();
    }
    options
}

/// The only partition, in one cluster.
pub fn source(cluster: u32) -> Source {
    Source {
        cluster,
        topic: 0,
        partition: 0,
    }
}

/// A record of the home cluster. The rig fills in the epoch.
pub fn record(key: &str, offset: i64) -> Record<'_> {
    Record {
        source: source(0),
        offset,
        key: Some(key.as_bytes()),
        size: 10,
        timestamp: START,
        order: -1,
        epoch: 0,
    }
}

pub struct Rig {
    pub scheduler: Scheduler,
    pub now: i64,
    /// Each cluster's epoch.
    pub epochs: Vec<u64>,
    reread_epoch: u64,
    /// The offset of each payload that a driver would hold.
    pub payloads: BTreeMap<u64, i64>,
    unseen: Vec<Action>,
}

impl Rig {
    /// With the partition assigned at offset 0.
    pub fn new(settings: &[(&str, &str)]) -> Self {
        Self::resuming(settings, 0, "", FAR)
    }

    pub fn resuming(
        settings: &[(&str, &str)],
        committed: i64,
        metadata: &str,
        log_end: i64,
    ) -> Self {
        let mut scheduler = Scheduler::new(options(settings)).unwrap();
        scheduler.topic("events");
        let epochs = vec![0; scheduler.options().clusters()];
        let mut rig = Self {
            scheduler,
            now: START,
            epochs,
            reread_epoch: 0,
            payloads: BTreeMap::new(),
            unseen: Vec::new(),
        };
        rig.assign(committed, metadata, log_end);
        rig
    }

    pub fn assign(&mut self, committed: i64, metadata: &str, log_end: i64) {
        let log_ends = vec![log_end; self.epochs.len()];
        self.scheduler
            .assign(0, 0, committed, metadata.as_bytes(), &log_ends, self.now);
        self.serve();
    }

    /// Whether the scheduler kept the record.
    pub fn offer(&mut self, record: Record<'_>) -> bool {
        let epoch = self.epochs[record.source.cluster as usize];
        let id = self.scheduler.push(&Record { epoch, ..record }, self.now);
        self.keep(id, record.offset)
    }

    pub fn push(&mut self, key: &str, offset: i64) -> bool {
        self.offer(record(key, offset))
    }

    pub fn refill(&mut self, key: &str, offset: i64) -> bool {
        let id = self.scheduler.refill(
            &Record {
                epoch: self.reread_epoch,
                ..record(key, offset)
            },
            self.now,
        );
        self.keep(id, offset)
    }

    fn keep(&mut self, id: Option<u64>, offset: i64) -> bool {
        self.payloads.extend(id.map(|id| (id, offset)));
        id.is_some()
    }

    /// The client reports the end of a cluster's log, and its poll comes back short.
    pub fn reach_end(&mut self, cluster: u32, offset: i64) {
        self.scheduler.position(
            source(cluster),
            offset,
            true,
            self.epochs[cluster as usize],
            self.now,
        );
        self.scheduler.drained(cluster, self.now);
    }

    /// Every job that can start now.
    pub fn start(&mut self) -> Vec<Job> {
        self.serve();
        std::iter::from_fn(|| self.scheduler.take(self.now)).collect()
    }

    pub fn offsets(&self, jobs: &[Job]) -> Vec<i64> {
        jobs.iter().map(|job| self.payloads[&job.id]).collect()
    }

    pub fn complete(&mut self, job: Job, outcome: Outcome) {
        if self.scheduler.complete(job.id, outcome, self.now).unwrap() {
            self.payloads
                .remove(&job.id)
                .expect("a payload is dropped once");
        }
    }

    /// Handles all that can be handled now, and gives the offsets in the order they began.
    pub fn run(&mut self) -> Vec<i64> {
        let mut handled = Vec::new();
        loop {
            let jobs = self.start();
            if jobs.is_empty() {
                return handled;
            }
            handled.extend(self.offsets(&jobs));
            jobs.into_iter()
                .for_each(|job| self.complete(job, Outcome::Done));
        }
    }

    pub fn wait(&mut self, milliseconds: i64) {
        self.serve();
        self.now += milliseconds;
        self.serve();
    }

    fn serve(&mut self) {
        while let Some(action) = self.scheduler.next_action(self.now) {
            match action.kind {
                ActionKind::Assign | ActionKind::Seek => {
                    self.epochs[action.source.cluster as usize] = action.id
                }
                ActionKind::Reread => self.reread_epoch = action.id,
                ActionKind::Release => drop(
                    self.payloads
                        .remove(&action.id)
                        .expect("a payload is dropped once"),
                ),
                _ => {}
            }
            self.unseen.push(action);
        }
    }

    /// The actions of these kinds since the last call that asked for them.
    pub fn actions(&mut self, kinds: &[ActionKind]) -> Vec<Action> {
        self.serve();
        self.unseen
            .extract_if(.., |action| kinds.contains(&action.kind))
            .collect()
    }

    pub fn kinds(&mut self, kinds: &[ActionKind]) -> Vec<ActionKind> {
        self.actions(kinds)
            .iter()
            .map(|action| action.kind)
            .collect()
    }

    #[track_caller]
    pub fn only(&mut self, kind: ActionKind) -> Action {
        let mut actions = self.actions(&[kind]);
        assert_eq!(actions.len(), 1, "{kind:?}: {actions:?}");
        actions.remove(0)
    }

    pub fn notices(&mut self) -> Vec<&'static str> {
        self.actions(&[ActionKind::Notice])
            .iter()
            .map(|notice| notice.code)
            .collect()
    }

    /// Waits for the next commit, and answers it.
    #[track_caller]
    pub fn commit(&mut self, result: CommitResult) -> Action {
        self.wait(1000);
        let commit = self.only(ActionKind::Commit);
        self.scheduler.committed(commit.id, result, self.now);
        commit
    }

    pub fn stats(&self) -> Stats {
        self.scheduler.stats(self.now)
    }
}
