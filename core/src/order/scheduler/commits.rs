//! Sends checkpoints to the brokers, and follows their answers.
//!
//! The home cluster's commit is the only one that a restart believes. The other clusters get their offsets
//! after it, for lag monitors and as a fallback.

use super::Scheduler;
use super::partition::{Commit, InFlight, Phase};
use crate::order::{Action, ActionKind, CommitResult};

/// A commit that has had no answer for this long is sent again.
const ANSWER_MS: i64 = 30_000;

impl Scheduler {
    /// Reports how the `Commit` action `id` ended.
    pub fn committed(&mut self, id: u64, result: CommitResult, now: i64) {
        self.set_time(now);
        let Some(&(lane, cluster)) = self.commits.get(&id) else {
            return;
        };
        let Some(sent) = self.forget_commit(lane, cluster) else {
            return;
        };
        let shrinks = result == CommitResult::MetadataTooLarge && !sent.commit.text.is_empty();
        if result == CommitResult::Stored {
            self.note_stored(lane, cluster, sent);
        } else if shrinks {
            self.shrink_metadata(lane, sent.commit.text.len());
        } else {
            self.note_failure(lane, cluster, sent.commit.offset);
        }
        match self.partitions[lane].phase {
            Phase::Committing(_) if shrinks => self.commit_last(lane),
            Phase::Committing(_) if cluster == 0 => self.close(lane),
            Phase::Active if shrinks => drop(self.commit(lane)),
            _ => {}
        }
    }

    pub(super) fn commit_due(&mut self) {
        if self.now < self.next_commit {
            return;
        }
        self.next_commit = self.now + self.options.commit_interval_ms;
        for lane in 0..self.partitions.len() {
            if self.is_active(lane)
                && !self.awaits_answer(lane, 0)
                && !self.clusters[0].down
                && !self.commit(lane)
            {
                self.commit_followers(lane);
            }
        }
    }

    /// Tries one commit for a partition that is being revoked, without waiting for an earlier one.
    pub(super) fn commit_last(&mut self, lane: usize) {
        if !self.commit(lane) {
            self.close(lane);
        }
    }

    /// Commits in the home cluster if there is anything new, and says whether there was.
    fn commit(&mut self, lane: usize) -> bool {
        let checkpoint = self.checkpoint(lane);
        let partition = &self.partitions[lane];
        let bases = checkpoint.bases();
        let text = if self.options.merges() {
            checkpoint.encode(&partition.scope)
        } else {
            checkpoint.encode_within(&partition.scope, self.metadata_limit)
        };
        let commit = Commit {
            offset: bases[0],
            text,
        };
        let is_new = commit.offset >= 0
            && commit.text.len() <= self.metadata_limit
            && partition.streams[0].stored.as_ref() != Some(&commit);
        if is_new {
            self.send(lane, 0, commit, bases);
        }
        is_new
    }

    fn commit_followers(&mut self, lane: usize) {
        for cluster in 1..self.partitions[lane].agreed.len() {
            let partition = &self.partitions[lane];
            let commit = Commit {
                offset: partition.agreed[cluster],
                text: String::new(),
            };
            if commit.offset >= 0
                && partition.streams[cluster].stored.as_ref() != Some(&commit)
                && !self.clusters[cluster].down
                && !self.awaits_answer(lane, cluster)
            {
                self.send(lane, cluster, commit, Vec::new());
            }
        }
    }

    fn send(&mut self, lane: usize, cluster: usize, commit: Commit, bases: Vec<i64>) {
        self.forget_commit(lane, cluster);
        let id = self.next_serial();
        let action = Action::new(ActionKind::Commit, self.partitions[lane].source(cluster));
        self.act(Action {
            text: commit.text.clone(),
            ..action.at(commit.offset).with_id(id)
        });
        self.commits.insert(id, (lane, cluster));
        let stream = &mut self.partitions[lane].streams[cluster];
        // Until it answers, the broker may hold either commit.
        stream.stored = None;
        stream.in_flight = Some(InFlight {
            id,
            commit,
            bases,
            sent_at: self.now,
        });
    }

    fn awaits_answer(&self, lane: usize, cluster: usize) -> bool {
        let in_flight = self.partitions[lane].streams[cluster].in_flight.as_ref();
        in_flight.is_some_and(|sent| self.now < sent.sent_at + ANSWER_MS)
    }

    pub(super) fn forget_commit(&mut self, lane: usize, cluster: usize) -> Option<InFlight> {
        let sent = self.partitions[lane].streams[cluster].in_flight.take()?;
        self.commits.remove(&sent.id);
        Some(sent)
    }

    fn note_stored(&mut self, lane: usize, cluster: usize, sent: InFlight) {
        self.totals.commits += 1;
        let stream = &mut self.partitions[lane].streams[cluster];
        (stream.committed, stream.commit_failing) = (sent.commit.offset, false);
        stream.stored = Some(sent.commit);
        if cluster == 0 {
            self.partitions[lane].agreed = sent.bases;
            self.commit_followers(lane);
        }
    }

    fn note_failure(&mut self, lane: usize, cluster: usize, offset: i64) {
        self.totals.commit_failures += 1;
        if !std::mem::replace(
            &mut self.partitions[lane].streams[cluster].commit_failing,
            true,
        ) {
            let sequel = if self.is_active(lane) {
                "It will be tried again"
            } else {
                "Finished records may be handled again"
            };
            let text = format!("the commit of offset {offset} failed. {sequel}");
            self.act(
                self.notice("commit_failed", lane, cluster, &text)
                    .at(offset),
            );
        }
    }

    fn shrink_metadata(&mut self, lane: usize, refused: usize) {
        self.totals.commit_failures += 1;
        if refused <= self.metadata_limit {
            self.metadata_limit = refused / 2;
            let text = format!(
                "the broker refused {refused} bytes of commit metadata, so at most {} are sent from now on. \
                 Set metadata_bytes to the broker's offset.metadata.max.bytes",
                self.metadata_limit
            );
            self.act(self.notice("metadata_too_large", lane, 0, &text));
        }
    }
}
