//! Partitions coming and going, and shutdown.

use super::partition::{Commit, Mark, Partition, Phase, Stream};
use super::{Life, Scheduler};
use crate::order::checkpoint::Checkpoint;
use crate::order::{Action, ActionKind, Resequencer, Source, UNKNOWN};

/// How long a revoke waits for the answer to its last commit.
const LAST_COMMIT_MS: i64 = 5000;

impl Scheduler {
    /// The home group assigned a partition, whose stored offset and metadata are given.
    ///
    /// `log_ends` has each cluster's end offset, or -1. Without the home cluster's, the metadata is ignored.
    pub fn assign(
        &mut self,
        topic: u32,
        partition: i32,
        committed: i64,
        metadata: &[u8],
        log_ends: &[i64],
        now: i64,
    ) {
        self.set_time(now);
        if self.life != Life::Running {
            return;
        }
        self.lose(topic, partition);
        let lane = self.lane_for(topic, partition);
        let committed = committed.max(UNKNOWN);
        // confluent-kafka-python stores its strings with their terminator.
        let metadata = metadata.strip_suffix(b"\0").unwrap_or(metadata);
        let checkpoint = self.read_metadata(lane, committed, metadata, log_ends);
        for stream in &mut self.partitions[lane].streams {
            let Stream {
                origin,
                ever_paused,
                ..
            } = *stream;
            *stream = Stream {
                origin,
                ever_paused,
                committed: UNKNOWN,
                ..Stream::default()
            };
        }
        let home = &mut self.partitions[lane].streams[0];
        home.committed = committed;
        home.stored = Some(Commit {
            offset: committed,
            text: String::from_utf8_lossy(metadata).into_owned(),
        });
        // The last owner may have crashed before it told the other clusters.
        self.partitions[lane].agreed = checkpoint.bases();
        self.start_from(lane, checkpoint);
        for cluster in 0..self.clusters.len() {
            self.announce(lane, cluster);
        }
        if self.next_commit <= self.now {
            self.next_commit = self.now + self.options.commit_interval_ms;
        }
    }

    /// The group takes a partition back. Serve actions until [`revoking`](Self::revoking) is 0.
    pub fn revoke(&mut self, topic: u32, partition: i32, now: i64) {
        self.set_time(now);
        if let Some(lane) = self.lane_of(Source {
            cluster: 0,
            topic,
            partition,
        }) {
            self.drain(lane);
        }
    }

    /// How many partitions still wait for their handlers or their last commit.
    pub fn revoking(&self) -> usize {
        let revoking = |partition: &&Partition| {
            matches!(partition.phase, Phase::Draining(_) | Phase::Committing(_))
        };
        self.partitions.iter().filter(revoking).count()
    }

    /// A partition is gone already, so nothing is committed for it.
    pub fn lose(&mut self, topic: u32, partition: i32) {
        if let Some(&lane) = self.lanes.get(&(topic, partition))
            && self.partitions[lane].phase != Phase::Unassigned
        {
            self.withdraw(lane, &[ActionKind::Commit]);
            self.close(lane);
        }
    }

    /// Stops: running handlers finish, progress is committed, and `Stopped` follows.
    pub fn shutdown(&mut self, now: i64) {
        self.set_time(now);
        if self.life == Life::Running {
            self.life = Life::Stopping(self.now + self.options.drain_timeout_ms);
            self.urgent = true;
            for lane in 0..self.partitions.len() {
                if self.is_active(lane) {
                    self.drain(lane);
                }
            }
        }
    }

    fn lane_for(&mut self, topic: u32, partition: i32) -> usize {
        if let Some(&lane) = self.lanes.get(&(topic, partition)) {
            return lane;
        }
        let name = self.topic_name(topic).unwrap_or_default();
        let order = self.options.get("order").unwrap_or_default();
        let scope = format!("{name}\0{partition}\0{order}\0{}", self.options.identity);
        self.lanes.insert((topic, partition), self.partitions.len());
        self.partitions.push(Partition::new(
            topic,
            partition,
            scope.into_bytes(),
            self.clusters.len(),
        ));
        self.queues.add_lane();
        self.partitions.len() - 1
    }

    fn read_metadata(
        &mut self,
        lane: usize,
        committed: i64,
        metadata: &[u8],
        log_ends: &[i64],
    ) -> Checkpoint {
        let mut log_ends = log_ends.to_vec();
        log_ends.resize(self.clusters.len(), UNKNOWN);
        if !metadata.is_empty() {
            match Checkpoint::decode(metadata, &self.partitions[lane].scope, committed, &log_ends) {
                Ok(checkpoint) => return checkpoint,
                Err(cause) => {
                    let text = format!(
                        "the commit metadata is ignored, because {cause}. Finished records may be handled again"
                    );
                    self.act(
                        self.notice("metadata_ignored", lane, 0, &text)
                            .at(committed),
                    );
                }
            }
        }
        Checkpoint::plain(committed, self.clusters.len())
    }

    /// Makes an empty partition active at a checkpoint.
    pub(super) fn start_from(&mut self, lane: usize, checkpoint: Checkpoint) {
        let partition = &mut self.partitions[lane];
        partition.phase = Phase::Active;
        partition.resequencer = Resequencer::resuming(&self.options, checkpoint.released);
        for (cluster, (stream, span)) in partition
            .streams
            .iter_mut()
            .zip(&checkpoint.spans)
            .enumerate()
        {
            (stream.position, stream.start) = (span.base, span.base);
            (stream.at_end, stream.heard_at) = (false, self.now);
            if let Some(resequencer) = &mut partition.resequencer {
                resequencer.set_down(cluster as u32, self.clusters[cluster].down);
            }
        }
        partition.marks = [Mark {
            rank: 0,
            checkpoint: checkpoint.clone(),
        }]
        .into();
        partition.restored = checkpoint;
        self.changed = true;
    }

    fn announce(&mut self, lane: usize, cluster: usize) {
        let epoch = self.next_serial();
        let source = self.partitions[lane].source(cluster);
        let stream = &mut self.partitions[lane].streams[cluster];
        stream.epoch = epoch;
        self.actions.push_back(
            Action::new(ActionKind::Assign, source)
                .at(stream.position)
                .with_id(epoch),
        );
        // Some clients keep a pause across a rebalance and some forget it, so say which it is.
        if self.throttled_since.is_some() {
            (stream.paused, stream.ever_paused) = (true, true);
            self.act(Action::new(ActionKind::Pause, source));
        } else if stream.ever_paused {
            self.act(Action::new(ActionKind::Resume, source));
        }
    }

    /// Stops dispatch. Queued records stay until the last commit, which must count them as unfinished.
    fn drain(&mut self, lane: usize) {
        self.partitions[lane].phase = Phase::Draining(self.now + self.options.drain_timeout_ms);
        self.queues.freeze(lane);
        self.withdraw(lane, &[ActionKind::Seek]);
        self.urgent = true;
    }

    pub(super) fn advance_revokes(&mut self) {
        for lane in 0..self.partitions.len() {
            match self.partitions[lane].phase {
                Phase::Draining(until)
                    if self.now >= until || self.queues.running_in(lane) == 0 =>
                {
                    let running = self.queues.running_in(lane);
                    if running > 0 {
                        let text = format!(
                            "{running} handlers outlasted drain_timeout_ms. The partition's next owner may run their records at the same time"
                        );
                        self.act(self.notice("drain_timeout", lane, 0, &text));
                    }
                    self.partitions[lane].phase = Phase::Committing(self.now + LAST_COMMIT_MS);
                    self.commit_last(lane);
                }
                Phase::Committing(until) if self.now >= until => self.close(lane),
                _ => {}
            }
        }
        if let Life::Stopping(until) = self.life
            && self.revoking() == 0
            && (self.queues.running == 0 || self.now >= until)
        {
            self.life = Life::Stopped;
            self.act(
                Action::new(ActionKind::Stopped, Source::NONE).with_id(self.queues.running as u64),
            );
        }
    }

    /// Ends an assignment.
    pub(super) fn close(&mut self, lane: usize) {
        use ActionKind::{Lookup, Pause, QueryBounds, Resume, Seek};
        self.withdraw(lane, &[Seek, Pause, Resume, QueryBounds, Lookup]);
        self.drop_work(lane);
        self.partitions[lane].phase = Phase::Unassigned;
        for cluster in 0..self.clusters.len() {
            self.forget_commit(lane, cluster);
            self.clusters[cluster].forget_probe(lane);
            self.act(Action::new(
                ActionKind::Unassign,
                self.partitions[lane].source(cluster),
            ));
        }
        self.changed = true;
    }

    /// Releases every record of a partition that is not running.
    pub(super) fn drop_work(&mut self, lane: usize) {
        self.drop_parked(lane);
        self.drop_held(lane);
        for id in self.queues.clear(lane) {
            self.release(id);
        }
    }

    /// Takes back a partition's actions of these kinds that the driver has not seen.
    pub(super) fn withdraw(&mut self, lane: usize, kinds: &[ActionKind]) {
        let home = self.partitions[lane].source(0);
        self.actions.retain(|action| {
            !kinds.contains(&action.kind)
                || Source {
                    cluster: 0,
                    ..action.source
                } != home
        });
    }
}
