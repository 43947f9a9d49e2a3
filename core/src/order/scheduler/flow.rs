//! Back-pressure, and whether sources are reachable and read to their end.
//!
//! A pause throws away what the client has prefetched. So a full buffer first only stops the polling, and
//! partitions are paused when it stays full, to let the client go on polling for its group's sake. The same
//! goes for a cluster that runs ahead of the others.

use super::{Life, Scheduler};
use crate::order::options::{ClusterDown, Order};
use crate::order::{Action, ActionKind, Source};

const PAUSE_AFTER_MS: i64 = 200;
/// How long a cluster that runs ahead goes unpolled before it is paused. librdkafka can take a second to
/// resume, and if that got the other cluster paused, the two would go on taking turns at that pace.
const REST_MS: i64 = 3000;
/// After this long, idle workers are reason enough to resume, though stuck keys keep the buffer over half full.
const SHORTEST_PAUSE_MS: i64 = 1000;
/// A source that held records wait for is asked for its end when it has been silent this long.
const SILENT_SOURCE_MS: i64 = 250;
/// One of several clusters is asked for a sign of life when it has been silent this long.
const SILENT_CLUSTER_MS: i64 = 5000;
const QUERY_INTERVAL_MS: i64 = 1000;
const RETENTION_CHECK_MS: i64 = 10_000;
/// A query that has had no answer for this long is sent again.
const ANSWER_MS: i64 = 30_000;

#[derive(Clone, Default)]
pub(super) struct Cluster {
    pub down: bool,
    pub heard_at: i64,
    /// Since when it has not been polled, because one of its partitions runs ahead.
    ahead_since: Option<i64>,
    next_probe: i64,
    /// The lane of the probe that has not been answered.
    probing: Option<usize>,
}

impl Cluster {
    /// The answer about a partition that is gone may never come.
    pub fn forget_probe(&mut self, lane: usize) {
        if self.probing.take_if(|probing| *probing == lane).is_some() {
            self.next_probe = 0;
        }
    }
}

impl Scheduler {
    /// How many records to ask a cluster for in the next poll. At 0, do not poll it.
    pub fn room(&self, cluster: u32) -> usize {
        let state = self.clusters.get(cluster as usize);
        if self.life != Life::Running || state.is_none_or(|state| state.ahead_since.is_some()) {
            return 0;
        }
        let mut room = self.room_beside(self.reread_reserve());
        if self.clusters.len() > 1 {
            // One poll must not fill the buffer with records that wait for another cluster.
            let fit_by_size = (self.options.max_buffered_bytes / self.typical_size.max(1)) as usize;
            let budget = self.options.max_buffered.min(fit_by_size).max(1);
            room = room.min(budget.div_ceil(4 * self.clusters.len()));
        }
        room.max(self.throttled_since.is_some().into())
    }

    /// A poll that began at `poll_began` returned less than was asked for. Only this lets a source count as idle.
    pub fn drained(&mut self, cluster: u32, poll_began: i64) {
        if self
            .clusters
            .get(cluster as usize)
            .is_none_or(|cluster| cluster.down)
        {
            return;
        }
        for partition in &mut self.partitions {
            if let Some(resequencer) = &mut partition.resequencer
                && partition.streams[cluster as usize].at_end
            {
                resequencer.idle(cluster, poll_began);
                self.changed = true;
            }
        }
    }

    /// Answers `QueryBounds`, which also shows that the cluster is up.
    pub fn bounds(&mut self, source: Source, log_start: i64, log_end: i64, now: i64) {
        self.set_time(now);
        self.set_down(source.cluster as usize, false);
        let Some(lane) = self.lane_of(source) else {
            return;
        };
        let interval = if self.options.parks() {
            RETENTION_CHECK_MS
        } else {
            QUERY_INTERVAL_MS
        };
        let stream = &mut self.partitions[lane].streams[source.cluster as usize];
        stream.next_query = self.now + interval;
        if log_end >= 0 && stream.heard_at <= stream.queried_at && !stream.paused {
            if log_start == log_end && stream.position < 0 {
                stream.advance_to(log_end);
            }
            stream.at_end = log_start == log_end || stream.position >= log_end;
        }
        self.check_retention(lane, log_start, log_end);
    }

    /// The client lost all its brokers, or `QueryBounds` failed.
    pub fn cluster_down(&mut self, cluster: u32, now: i64) {
        self.set_time(now);
        self.set_down(cluster as usize, true);
    }

    fn set_down(&mut self, cluster: usize, down: bool) {
        let Some(state) = self.clusters.get_mut(cluster) else {
            return;
        };
        let was_down = state.down;
        *state = Cluster {
            down,
            heard_at: self.now,
            next_probe: self.now + QUERY_INTERVAL_MS,
            probing: None,
            ..*state
        };
        self.changed = true;
        if down == was_down {
            return;
        }
        for partition in &mut self.partitions {
            let stream = &mut partition.streams[cluster];
            (stream.at_end, stream.next_query) = (false, 0);
            if let Some(resequencer) = &mut partition.resequencer {
                resequencer.set_down(cluster as u32, down);
            }
        }
        let (code, news) = match self.options.cluster_down {
            _ if !down => ("cluster_up", "is reachable again"),
            ClusterDown::Continue if self.clusters.len() > 1 => (
                "cluster_down",
                "is unreachable. Going on without it, so its records may come late",
            ),
            _ => ("cluster_down", "is unreachable. Waiting for it"),
        };
        let source = Source {
            cluster: cluster as u32,
            ..Source::NONE
        };
        self.act(Action::notice(
            code,
            source,
            format!("cluster {cluster} {news}"),
        ));
    }

    /// How many records fit, going by recent sizes, with some records and bytes left free.
    pub(super) fn room_beside(&self, (records, bytes): (usize, u64)) -> usize {
        let records = (self.options.max_buffered - records).saturating_sub(self.queues.records());
        let bytes = (self.options.max_buffered_bytes - bytes).saturating_sub(self.queues.bytes);
        bytes.div_ceil(self.typical_size.max(1)).min(records as u64) as usize
    }

    pub(super) fn is_full(&self) -> bool {
        self.options
            .reaches(self.queues.records(), self.queues.bytes, (1, 1))
    }

    /// Called before a polled record is admitted.
    pub(super) fn note_arrival(&mut self, size: u64) {
        // The estimate rises at once and falls slowly, since too high a one costs only a smaller poll.
        self.typical_size = size.max(self.typical_size - self.typical_size.div_ceil(64));
        if self.is_full() && self.throttled_since.is_none() {
            // This client does not keep to `room`, so only a pause stops it.
            self.throttled_since = Some(self.now);
            self.pause_and_resume();
        }
    }

    pub(super) fn regulate(&mut self) {
        let full = self.room_beside(self.reread_reserve()) == 0;
        self.full_since = full.then(|| self.full_since.unwrap_or(self.now));
        if self
            .full_since
            .is_some_and(|since| self.now - since >= PAUSE_AFTER_MS)
        {
            self.throttled_since.get_or_insert(self.now);
        } else if let Some(since) = self.throttled_since.filter(|_| !full) {
            // Held records leave only when more is read, so they count for neither side of "half".
            let half_empty = !self.options.reaches(
                2 * self.queues.records() - self.held,
                2 * self.queues.bytes - self.held_bytes,
                (1, 1),
            );
            if half_empty || (self.now - since >= SHORTEST_PAUSE_MS && self.queues.ready() == 0) {
                self.throttled_since = None;
            }
        }
        self.pause_and_resume();
    }

    fn pause_and_resume(&mut self) {
        let throttled = self.throttled_since.is_some();
        for cluster in 0..self.clusters.len() {
            let may_rest = !throttled && self.may_rest(cluster);
            let mut rests = false;
            for lane in 0..self.partitions.len() {
                let paused = self.partitions[lane].streams[cluster].paused;
                if !self.is_active(lane)
                    || paused == (throttled || self.must_wait_for_others(lane, cluster))
                {
                    continue;
                }
                if may_rest && !paused {
                    rests = true;
                } else {
                    self.set_paused(lane, cluster, !paused);
                }
            }
            let since = &mut self.clusters[cluster].ahead_since;
            *since = rests.then(|| since.unwrap_or(self.now));
        }
    }

    /// Whether a cluster can go unpolled a little longer: no partition waits for it.
    fn may_rest(&self, cluster: usize) -> bool {
        let awaits_it = |lane| {
            self.is_active(lane)
                && !self.must_wait_for_others(lane, cluster)
                && (0..self.clusters.len()).any(|other| self.must_wait_for_others(lane, other))
        };
        let since = self.clusters[cluster].ahead_since;
        self.clusters.len() > 1
            && since.is_none_or(|since| self.now - since < REST_MS)
            && !(0..self.partitions.len()).any(awaits_it)
    }

    fn must_wait_for_others(&self, lane: usize, cluster: usize) -> bool {
        let paused = self.partitions[lane].streams[cluster].paused;
        match &self.partitions[lane].resequencer {
            Some(resequencer) => {
                let share = (1, self.options.ahead_share() * if paused { 2 } else { 1 });
                self.options.reaches(self.held, self.held_bytes, share)
                    && resequencer.runs_ahead(cluster)
            }
            None => {
                self.options.cluster_down == ClusterDown::Wait
                    && !self.clusters[cluster].down
                    && self.clusters.iter().any(|other| other.down)
            }
        }
    }

    fn set_paused(&mut self, lane: usize, cluster: usize, paused: bool) {
        let source = self.partitions[lane].source(cluster);
        let stream = &mut self.partitions[lane].streams[cluster];
        // A paused source is silent because of us, which must not pass for idle.
        (
            stream.paused,
            stream.ever_paused,
            stream.at_end,
            stream.heard_at,
        ) = (paused, true, false, self.now);
        let repeat_seek = !paused && stream.seek_unconfirmed;
        self.act(Action::new(
            if paused {
                ActionKind::Pause
            } else {
                ActionKind::Resume
            },
            source,
        ));
        if repeat_seek {
            // A pause makes librdkafka resume after the last record it delivered, which undoes a seek.
            self.partitions[lane].streams[cluster].seek_queued = false;
            self.seek(lane, cluster);
        }
    }

    pub(super) fn query_bounds_due(&mut self) {
        for lane in 0..self.partitions.len() {
            for cluster in 0..self.clusters.len() {
                if self.is_active(lane)
                    && (self.probes(lane, cluster) || self.needs_bounds(lane, cluster))
                {
                    let stream = &mut self.partitions[lane].streams[cluster];
                    (stream.queried_at, stream.next_query) = (self.now, self.now + ANSWER_MS);
                    self.act(Action::new(
                        ActionKind::QueryBounds,
                        self.partitions[lane].source(cluster),
                    ));
                }
            }
        }
    }

    /// Whether to use this partition to see if its cluster is there.
    fn probes(&mut self, lane: usize, cluster: usize) -> bool {
        let several = self.clusters.len() > 1;
        let state = &mut self.clusters[cluster];
        let heard_at = state
            .heard_at
            .max(self.partitions[lane].streams[cluster].heard_at);
        let due = self.now >= state.next_probe
            && (state.down || (several && self.now - heard_at >= SILENT_CLUSTER_MS));
        if due {
            (state.next_probe, state.probing) = (self.now + ANSWER_MS, Some(lane));
        }
        due
    }

    fn needs_bounds(&self, lane: usize, cluster: usize) -> bool {
        let partition = &self.partitions[lane];
        let stream = &partition.streams[cluster];
        // Clients do not repeat an end-of-partition event after a pause or an outage.
        let may_be_idle = self.options.order != Order::None
            && partition.held() > 0
            && !stream.at_end
            && !stream.paused
            && self.now - stream.heard_at >= SILENT_SOURCE_MS;
        self.now >= stream.next_query
            && !self.clusters[cluster].down
            && (may_be_idle || !partition.parked.is_empty())
    }
}
