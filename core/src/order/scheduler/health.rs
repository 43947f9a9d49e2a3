//! Says what a consumer is doing, and whether it is alive.

use super::Scheduler;
use crate::order::{Health, State, later};

/// However low `stuck_after_ms` is, a reader may be away for this long, as when it connects.
const READER_AWAY_MS: i64 = 30_000;

impl Scheduler {
    /// For a liveness probe.
    pub fn health(&self, now: i64) -> Health {
        let now = later(self.shared.context.now, now);
        let (state, mut problems) = (self.state(), self.hangs(now));
        let healthy = problems.is_empty() && !matches!(state, State::Failed | State::Stopped);
        let failure = self.shared.context.failure.iter();
        problems.extend(failure.map(|error| error.text.clone()));
        if !self.handover.has_stopped() {
            problems.extend(self.troubles(now));
        }
        Health {
            state,
            healthy,
            problems,
        }
    }

    fn state(&self) -> State {
        let active = || self.partitions.iter().filter(|it| it.is_active());
        let is_unassigned = active().next().is_none();
        if self.shared.context.failure.is_some() {
            State::Failed
        } else if self.handover.has_stopped() {
            State::Stopped
        } else if self.handover.is_stopping() {
            State::Stopping
        } else if self.clusters.iter().any(|cluster| cluster.health.down) {
            State::ClusterDown
        } else if self.lease.has_lapsed() {
            State::CutOff
        } else if active().all(|it| it.on_hold) && (self.pauses.all || !is_unassigned) {
            State::Paused
        } else if self.shared.jobs.failures.outage.is_told() {
            State::Outage
        } else if is_unassigned {
            State::Unassigned
        } else {
            State::Running
        }
    }

    /// What is wrong inside the process.
    fn hangs(&self, now: i64) -> Vec<String> {
        let patience = self.options().stuck_after_ms;
        let reader = self.reader_seen_at.filter(|_| !self.handover.is_stopping());
        let waits = [
            ("a handler", self.shared.jobs.oldest(), patience),
            ("a hook or a notice function", self.app_called_at, patience),
            ("the reader", reader, patience.max(READER_AWAY_MS)),
        ];
        let hang = |(who, since, patience): (&str, Option<i64>, i64)| {
            let age = Some(now - since?).filter(|age| *age >= patience)?;
            Some(format!("{who} has been in one call for {age} ms"))
        };
        waits.into_iter().filter_map(hang).collect()
    }

    /// What is wrong with the clusters, the sink or the records.
    fn troubles(&self, now: i64) -> Vec<String> {
        let mut troubles = Vec::new();
        for cluster in &self.clusters {
            let streams = self
                .partitions
                .assigned()
                .map(|it| &it.streams[cluster.number]);
            let unavailable = streams.filter(|stream| !stream.available);
            match cluster.health.down {
                true => troubles.push(format!("cluster {} is unreachable", cluster.number)),
                false => troubles.extend(unavailable.map(|it| it.place.say("it cannot be read"))),
            }
        }
        troubles.extend(self.lease.trouble(now));
        troubles.extend(self.stalled_moves(now));
        if let Some((since, cause)) = self.shared.jobs.failures.outage.account() {
            troubles.push(format!(
                "every key has failed for {} ms: {cause}",
                now - since
            ));
        }
        if let stuck @ 1.. = self.stuck_keys(now).count() {
            troubles.push(format!("keys that are stuck at one record: {stuck}"));
        }
        troubles
    }
}
