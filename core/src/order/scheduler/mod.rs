//! The state machine behind every ordered consumer. Each file adds one concern's methods to [`Scheduler`].

mod assignment;
mod commits;
mod flow;
mod intake;
mod jobs;
mod parking;
mod partition;
mod progress;
mod report;
mod resequencing;

use std::collections::{BTreeMap, VecDeque};

use self::flow::Cluster;
use self::intake::Recent;
use self::partition::{Partition, Phase};
use super::queues::Queues;
use super::stats::Tally;
use super::{Action, ActionKind, Error, Options, Source, Stats, later};

/// The longest that a driver is told to wait.
const TICK_MS: i64 = 100;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Running,
    /// Handlers get until this time.
    Stopping(i64),
    Stopped,
}

/// Decides which records run, what to commit and when to pause, with no threads, clock or Kafka client.
///
/// A driver reports what happened, runs the jobs that [`take`](Self::take) gives, and performs the actions that
/// [`next_action`](Self::next_action) gives, in order. `now` is Unix time in milliseconds from a clock that
/// does not jump. Reports about a partition that is not assigned are ignored.
pub struct Scheduler {
    options: Options,
    now: i64,
    life: Life,
    topics: Vec<String>,
    /// Every partition that was ever assigned. Its place here is its lane in `queues`.
    partitions: Vec<Partition>,
    lanes: BTreeMap<(u32, i32), usize>,
    clusters: Vec<Cluster>,
    queues: Queues,
    recent: Recent,
    actions: VecDeque<Action>,
    /// The last epoch, commit or lookup number given out.
    serial: u64,
    /// The lane and cluster of each commit in flight.
    commits: BTreeMap<u64, (usize, usize)>,
    /// The lane and key of each lookup in flight.
    lookups: BTreeMap<u64, (usize, Vec<u8>)>,
    /// Records that resequencers hold, and their bytes.
    held: usize,
    held_bytes: u64,
    parked_keys: usize,
    typical_size: u64,
    metadata_limit: usize,
    full_since: Option<i64>,
    /// Since when every partition has been paused for want of room.
    throttled_since: Option<i64>,
    ticked_at: i64,
    /// Something happened that the next tick may act on.
    changed: bool,
    /// A revoke or shutdown can move on, so the driver should not wait.
    urgent: bool,
    next_commit: i64,
    next_sweep: i64,
    totals: Stats,
    /// The counters of resequencers whose assignment has ended.
    past_tally: Tally,
}

impl Scheduler {
    /// Refuses options that do not go together.
    pub fn new(options: Options) -> Result<Self, Error> {
        options.check_combination()?;
        Ok(Self {
            now: 0,
            life: Life::Running,
            topics: Vec::new(),
            partitions: Vec::new(),
            lanes: BTreeMap::new(),
            clusters: vec![Cluster::default(); options.clusters],
            queues: Queues::default(),
            recent: Recent::default(),
            actions: VecDeque::new(),
            serial: 0,
            commits: BTreeMap::new(),
            lookups: BTreeMap::new(),
            held: 0,
            held_bytes: 0,
            parked_keys: 0,
            typical_size: 0,
            metadata_limit: options.metadata_bytes,
            full_since: None,
            throttled_since: None,
            ticked_at: 0,
            changed: false,
            urgent: false,
            next_commit: 0,
            next_sweep: 0,
            totals: Stats::default(),
            past_tally: Tally::default(),
            options,
        })
    }

    /// The options that it was made with.
    pub fn options(&self) -> &Options {
        &self.options
    }

    /// The number of a topic. The same name always gives the same number.
    pub fn topic(&mut self, name: &str) -> u32 {
        let known = self.topics.iter().position(|topic| topic == name);
        known.unwrap_or_else(|| {
            self.topics.push(name.to_owned());
            self.topics.len() - 1
        }) as u32
    }

    /// The name of a topic's number.
    pub fn topic_name(&self, topic: u32) -> Option<&str> {
        self.topics.get(topic as usize).map(String::as_str)
    }

    /// The next thing for the driver to do. Call it after each poll until it gives none: it also runs the timers.
    pub fn next_action(&mut self, now: i64) -> Option<Action> {
        self.set_time(now);
        if self.actions.is_empty() && (self.changed || self.urgent || self.now > self.ticked_at) {
            self.tick();
        }
        let action = self.actions.pop_front()?;
        if action.kind == ActionKind::Seek
            && let Some(lane) = self.lane_of(action.source)
        {
            self.partitions[lane].streams[action.source.cluster as usize].seek_queued = false;
        }
        Some(action)
    }

    /// The latest time for the next call of `next_action`, at most 100 ms away.
    pub fn deadline(&self) -> i64 {
        if self.urgent || !self.actions.is_empty() {
            return self.now;
        }
        let commit = (self.life == Life::Running).then_some(self.next_commit);
        let timers = [
            commit,
            self.queues.next_retry(),
            self.reread_deadline(),
            self.release_deadline(),
        ];
        timers
            .into_iter()
            .flatten()
            .fold(self.now + TICK_MS, i64::min)
            .max(self.now)
    }

    fn tick(&mut self) {
        self.queues.wake_retries(self.now);
        self.release_due();
        self.steer_rereads();
        self.commit_due();
        self.advance_revokes();
        self.regulate();
        self.query_bounds_due();
        if self.now >= self.next_sweep {
            self.next_sweep = self.now + self.options.stuck_after_ms.min(1000);
            self.report_stuck_keys();
            self.queues.shrink();
        }
        (self.ticked_at, self.changed, self.urgent) = (self.now, false, false);
    }

    fn set_time(&mut self, now: i64) {
        self.now = later(self.now, now);
    }

    fn next_serial(&mut self) -> u64 {
        self.serial += 1;
        self.serial
    }

    /// The lane of a source whose partition is being read.
    fn lane_of(&self, source: Source) -> Option<usize> {
        let lane = *self.lanes.get(&(source.topic, source.partition))?;
        (self.is_active(lane) && (source.cluster as usize) < self.clusters.len()).then_some(lane)
    }

    fn is_active(&self, lane: usize) -> bool {
        self.partitions[lane].phase == Phase::Active
    }

    fn act(&mut self, action: Action) {
        self.actions.push_back(action);
    }

    fn release(&mut self, id: u64) {
        self.act(Action::new(ActionKind::Release, Source::NONE).with_id(id));
    }

    /// A notice about a partition, whose name begins the sentence.
    fn notice(&self, code: &'static str, lane: usize, cluster: usize, text: &str) -> Action {
        let source = self.partitions[lane].source(cluster);
        let topic = self
            .topic_name(source.topic)
            .unwrap_or_default()
            .escape_debug();
        let place = if self.clusters.len() > 1 {
            format!(" in cluster {cluster}")
        } else {
            String::new()
        };
        Action::notice(
            code,
            source,
            format!("{topic}[{}]{place}: {text}", source.partition),
        )
    }

    /// Shuts down because of `cause`. Only the first cause is reported.
    fn fail(&mut self, cause: Action) {
        if self.life == Life::Running {
            self.act(Action {
                kind: ActionKind::Fatal,
                ..cause
            });
            self.shutdown(self.now);
        }
    }
}

/// A key as a notice shows it: short, and harmless in a terminal.
fn show_key(key: Option<&[u8]>) -> String {
    const SHOWN: usize = 64;
    match key {
        None => "a null key".to_owned(),
        Some(key) if key.len() > SHOWN => format!("key \"{}\"...", key[..SHOWN].escape_ascii()),
        Some(key) => format!("key \"{}\"", key.escape_ascii()),
    }
}
