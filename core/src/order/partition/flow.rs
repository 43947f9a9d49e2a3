//! Decides which of a partition's streams to read now, and checks on those that deliver nothing.

use super::pressure::{Crowd, REST_MS};
use super::{Partition, Phase, Shared};
use crate::order::NoticeKind;
use crate::order::notice::show_key;
use crate::order::options::{ClusterDown, OrderBy};

/// How long a reader waits for a stream that runs ahead, while it has other partitions to read.
const AHEAD_REST_MS: i64 = 200;
/// The least time between two requests for the end offset of a source that held records wait for.
const IDLE_QUERY_MS: i64 = 5;
/// How often a log that is not read to its end is asked where that is, to know the lag.
const LAG_CHECK_MS: i64 = 5000;
const RETENTION_CHECK_MS: i64 = 10_000;
/// A read that has records to bring, and has brought nothing for this long, is started again.
const SILENT_MS: i64 = 5000;
const PAUSE_NOTICE_MS: i64 = 60_000;

/// What keeps a stream from being read while its partition has room.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Lead {
    None,
    /// The stream is ahead of another cluster's, and its reader has been waiting since this time.
    Resting(i64),
    Paused,
}

impl Partition {
    /// Applies back-pressure, and says whether the partition has just resumed.
    pub fn regulate(&mut self, crowd: Crowd, shared: &mut Shared) -> bool {
        self.release_due(crowd.partitions, shared);
        let slow = !self.on_hold && self.pressure.observe(self.lane, shared);
        if slow && shared.context.options.parks() {
            self.parking.shed(shared);
        }
        let arrivals_may_run = self.tend_gate(shared.context.now);
        self.parking.steer(arrivals_may_run, shared);
        if slow && shared.context.options.order_by == OrderBy::Key {
            self.name_the_culprit(shared);
        }
        self.ask_of_silence(shared.context.now);
        self.pressure.decide(self.lane, slow, crowd, shared)
    }

    /// Whether a stream has to wait for another cluster.
    pub fn runs_ahead(&self, cluster: usize, shared: &Shared) -> bool {
        let (budget, options) = (&shared.queues.budget, &shared.context.options);
        let Some(resequencer) = &self.resequencer else {
            return options.cluster_down == ClusterDown::Wait
                && self.streams[cluster].available
                && self.streams.iter().any(|other| !other.available);
        };
        let part = options.ahead_share()
            * if self.leads[cluster] == Lead::Paused {
                2
            } else {
                1
            };
        budget.held(self.lane) * part >= budget.limit(self.lane) && resequencer.runs_ahead(cluster)
    }

    /// Whether another of the partition's streams is held back until this one catches up.
    pub fn awaits(&self, cluster: usize) -> bool {
        self.leads[cluster] == Lead::None && self.leads.iter().any(|lead| *lead != Lead::None)
    }

    /// Holds back a stream that runs ahead. At first its reader only waits. The stream is paused if that
    /// lasts, or at once if another partition needs the same reader (`awaited`).
    pub fn restrain(&mut self, cluster: usize, awaited: bool, partitions: usize, shared: &Shared) {
        let now = shared.context.now;
        let patience = if partitions > 1 {
            AHEAD_REST_MS
        } else {
            REST_MS
        };
        self.leads[cluster] = match self.leads[cluster] {
            _ if !self.runs_ahead(cluster, shared) => Lead::None,
            Lead::None => Lead::Resting(now),
            Lead::Resting(since) if !awaited && now - since < patience => Lead::Resting(since),
            Lead::Resting(_) | Lead::Paused => Lead::Paused,
        };
    }

    pub fn is_paused(&self, cluster: usize) -> bool {
        self.on_hold || self.pressure.is_paused() || self.leads[cluster] == Lead::Paused
    }

    /// A paused stream is still read while its log is checked, which takes no room.
    pub fn wants_reading(&self, cluster: usize) -> bool {
        let stream = &self.streams[cluster];
        self.phase == Phase::Active
            && stream.located
            && !self.withheld
            && (!self.is_paused(cluster) || !stream.continuity.is_trusted())
    }

    pub fn wants_rereading(&self) -> bool {
        self.phase == Phase::Active && self.parking.scan.is_some() && self.streams[0].is_sound()
    }

    /// The cost of the records that a stream could deliver now, or `None` if it does not limit its reader.
    pub fn headroom(&self, cluster: usize, shared: &Shared) -> Option<u64> {
        let stream = &self.streams[cluster];
        if !stream.reading.is_on() || self.is_paused(cluster) {
            return None;
        }
        let budget = &shared.queues.budget;
        Some(match self.streams.len() as u64 {
            // The two readers are polled side by side.
            1 if self.parking.brings_arrivals => budget.headroom(self.lane).div_ceil(2),
            1 => budget.headroom(self.lane),
            _ if self.runs_ahead(cluster, shared) => 0,
            // The clusters are polled side by side, and one must not fill the room with records that wait.
            clusters => (budget.headroom(self.lane).div_ceil(clusters))
                .min(budget.limit(self.lane).div_ceil(4 * clusters)),
        })
    }

    /// Silence alone does not show that a source is idle: it may be cut off. So its leader is asked.
    fn ask_of_silence(&mut self, now: i64) {
        for (cluster, stream) in self.streams.iter_mut().enumerate() {
            let since_asked = now - stream.queried_at;
            let awaited_since = (self.resequencer.as_ref()).and_then(|stage| stage.awaits(cluster));
            let may_be_idle = awaited_since.is_some_and(|due| now >= due)
                && stream.log_end <= stream.position
                && since_asked >= IDLE_QUERY_MS;
            let retains =
                !self.parking.is_empty() && now - stream.start_known_at >= RETENTION_CHECK_MS;
            let lags = !stream.at_end && since_asked >= LAG_CHECK_MS;
            if may_be_idle || retains || lags {
                stream.ask(retains, now);
            }
        }
    }

    /// Restarts a read that has delivered nothing for a long time. Returns true if the last restart did
    /// not help.
    pub fn mend_silence(&mut self, cluster: usize, rested_at: i64, now: i64) -> bool {
        let stream = &mut self.streams[cluster];
        let is_due = stream.reading.is_on() && stream.available && !stream.at_end;
        let is_behind = stream.log_end > stream.position;
        is_due
            && now - stream.heard_at.max(rested_at) >= SILENT_MS
            && stream.fell_silent(is_behind, now)
    }

    /// `mend_silence` for the re-reader.
    pub fn mend_silent_scan(&mut self, rested_at: i64, now: i64) -> bool {
        let is_wanted = self.parking.appetite > 0 || self.parking.brings_arrivals;
        if !self.parking.reading.is_on() || !is_wanted || !self.streams[0].available {
            self.rescanned_at = now;
        }
        now - self.rescanned_at.max(rested_at) >= SILENT_MS
            && self.streams[0].fell_silent(true, now)
    }

    fn name_the_culprit(&mut self, shared: &mut Shared) {
        let (queues, now) = (&shared.queues, shared.context.now);
        let (load, headroom) = (
            queues.budget.load(self.lane),
            queues.budget.headroom(self.lane),
        );
        if !self.pressure.is_held_up(now) || headroom >= load || now < self.next_pause_notice {
            return;
        }
        let keys = queues.keys_in(self.lane).map(|(_, key)| key);
        let keys = keys.filter(|key| !key.parked);
        let deepest = keys.max_by_key(|key| (key.cost, key.retry_at.is_some()));
        self.next_pause_notice = now + PAUSE_NOTICE_MS / 60;
        let Some(key) = deepest.filter(|key| key.retry_at.is_some() || key.cost * 2 >= load) else {
            return;
        };
        self.next_pause_notice = now + PAUSE_NOTICE_MS;
        let bytes = key.bytes.as_deref();
        let why = if key.retry_at.is_some() {
            "is failing"
        } else {
            "is hot or stuck"
        };
        let text = format!(
            "reading waits for {}, which {why} at offset {} and cannot be parked. Other partitions go on",
            show_key(bytes),
            key.attempted
        );
        let notice = self.place().notice(NoticeKind::Paused, &text);
        shared.context.tell(notice.at(key.attempted).about(bytes));
    }
}
