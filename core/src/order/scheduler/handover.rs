//! Partitions coming and going, their commits, and the end of the run.

use std::collections::BTreeSet;

use super::Scheduler;
use super::answers::Answer;
use super::control::Hooks;
use super::partitions::Partitions;
use crate::order::checkpoint::Scope;
use crate::order::cluster::{Class, Commit};
use crate::order::context::Context;
use crate::order::notice::show_cause;
use crate::order::partition::{Partition, Phase};
use crate::order::settings::Settings;
use crate::order::{
    Client, ClientError, ErrorKind, Hook, NoticeKind, Options, PartitionOffset, Request, Role,
};

/// How long the last commit of a partition may take.
const LAST_COMMIT_MS: i64 = 10_000;
/// How long a stop then waits for the other clusters' commits, which only lag monitors need.
const FOLLOWERS_MS: i64 = 2000;
/// How long clients get to close. It is longer than a request's timeout, and than the 5 s that librdkafka waits
/// to leave a group, because a client that still runs can crash the process at exit. A client with an
/// unanswered commit may take a whole session timeout, and closes in the background.
const CLOSE_MS: u32 = 8000;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Life {
    Running,
    /// Handlers get until this time.
    Draining(i64),
    /// The other clusters' commits get until this time.
    Flushing(i64),
    Stopped,
}

pub(super) struct Handover {
    life: Life,
    /// How long running handlers get.
    drain_ms: i64,
    /// The group waits for `LetGo`.
    group_waits: bool,
    pub commit_at: i64,
    pub metadata_limit: usize,
    /// The clients that have had their last request.
    closed: BTreeSet<Client>,
}

impl Handover {
    pub fn new(options: &Options, home: &Settings) -> Self {
        Self {
            life: Life::Running,
            drain_ms: options.drain_timeout_ms.min(home.drain_ms()),
            group_waits: false,
            commit_at: 0,
            // confluent-kafka-python appends a NUL.
            metadata_limit: options.metadata_bytes.saturating_sub(1),
            closed: BTreeSet::new(),
        }
    }

    pub fn is_stopping(&self) -> bool {
        self.life != Life::Running
    }

    pub fn has_stopped(&self) -> bool {
        self.life == Life::Stopped
    }

    pub fn request(
        &mut self,
        client: Client,
        partitions: &Partitions,
        hooks: &Hooks,
        context: &Context,
    ) -> Option<Request> {
        let is_member = (client.role, client.cluster) == (Role::Group, 0);
        if is_member
            && self.group_waits
            && !partitions.iter().any(|partition| partition.revoked)
            && !hooks.hold_up_the_group(context.now)
        {
            self.group_waits = false;
            return Some(Request::LetGo);
        }
        (self.has_stopped() && self.closed.insert(client)).then(|| match client.role {
            Role::App => Request::Stopped {
                error: context.failure.clone(),
                close_ms: CLOSE_MS,
            },
            _ => Request::Close,
        })
    }
}

impl Scheduler {
    pub(super) fn assign(&mut self, assigned: &[PartitionOffset]) {
        if self.handover.is_stopping() {
            return;
        }
        self.lose(assigned);
        self.lease.renew(self.shared.context.now);
        let assigned = || assigned.iter().filter(|each| each.partition >= 0);
        let mut lanes = Vec::new();
        for PartitionOffset {
            topic, partition, ..
        } in assigned()
        {
            let lane = self.partitions.lane(topic, *partition).unwrap_or_else(|| {
                let scope = self.scope(topic, *partition);
                let tracker = self.tracker_of(topic);
                let lane = (self.partitions).add(Partition::new(
                    topic,
                    *partition,
                    scope,
                    tracker,
                    &mut self.shared,
                ));
                if let Some(joined) = &mut self.joined {
                    joined.add(lane, &self.partitions, &mut self.shared);
                }
                lane
            });
            self.partitions[lane].phase = Phase::Starting;
            lanes.push(lane);
        }
        let hook = self.call_hook(Hook::Assigned, &lanes);
        (lanes.into_iter()).for_each(|lane| self.partitions[lane].hook = hook);
        self.apply_pauses();
        for cluster in &mut self.clusters {
            cluster.topics.assigned(assigned().map(|each| &*each.topic));
        }
    }

    fn scope(&self, topic: &str, partition: i32) -> Scope {
        let others = self.clusters[1..].iter();
        let others: Vec<_> = others.map(|cluster| cluster.settings.servers()).collect();
        let order = self.options().get("order").unwrap_or_default();
        Scope::new(topic, partition, &order, &self.options().header, &others)
            .ordered_by(self.options().ordering_key_name())
    }

    fn lanes(&self, partitions: &[PartitionOffset]) -> Vec<usize> {
        let lane = |each: &PartitionOffset| self.partitions.lane(&each.topic, each.partition);
        let is_assigned = |&lane: &usize| self.partitions[lane].phase != Phase::Unassigned;
        partitions
            .iter()
            .filter_map(lane)
            .filter(is_assigned)
            .collect()
    }

    pub(super) fn revoke(&mut self, revoked: &[PartitionOffset]) {
        self.handover.group_waits = true;
        for lane in self.lanes(revoked) {
            self.partitions[lane].revoked = true;
            self.give_up(lane);
        }
    }

    /// These may have another owner already, so nothing is committed for them.
    pub(super) fn lose(&mut self, lost: &[PartitionOffset]) {
        let lanes = self.lanes(lost);
        self.call_hook(Hook::Lost, &lanes);
        for lane in lanes {
            let is_leaving = matches!(self.partitions[lane].phase, Phase::Draining(_));
            if self.handover.is_stopping()
                && (is_leaving || self.clusters[0].commits.is_unsaved(lane))
            {
                self.last_commit_failed(lane, "the group has taken the partition away");
            }
            (self.clusters.iter_mut()).for_each(|cluster| cluster.commits.forget(lane));
            self.partitions[lane].close(&mut self.shared);
        }
    }

    pub(super) fn lose_all(&mut self) {
        let places = self.partitions.assigned().map(Partition::place);
        let all = places.map(|place| PartitionOffset::new(&place.topic, place.partition, -1));
        self.lose(&all.collect::<Vec<_>>());
    }

    pub(super) fn stop(&mut self) {
        if !self.handover.is_stopping() {
            self.handover.life = Life::Draining(self.shared.context.now + self.handover.drain_ms);
            (0..self.partitions.len()).for_each(|lane| self.give_up(lane));
        }
    }

    fn give_up(&mut self, lane: usize) {
        let until = self.shared.context.now + self.handover.drain_ms;
        self.hooks.until = until;
        match self.partitions[lane].phase {
            Phase::Starting => self.close(lane),
            Phase::Active => self.partitions[lane].drain(until, &mut self.shared),
            _ => {}
        }
    }

    fn close(&mut self, lane: usize) {
        self.hooks.revoked.push(lane);
        self.clusters[0].commits.forget(lane);
        self.partitions[lane].close(&mut self.shared);
    }

    pub(super) fn advance_handovers(&mut self) {
        if self.shared.context.failure.is_some() {
            self.stop();
        }
        let now = self.shared.context.now;
        for lane in 0..self.partitions.len() {
            if let Phase::Draining(until) = self.partitions[lane].phase {
                self.end_drain(lane, now >= until);
            }
            if let Phase::Committing(until) = self.partitions[lane].phase {
                let unsaved = self.clusters[0].commits.is_unsaved(lane);
                if unsaved && now >= until {
                    let cause = format!(
                        "the broker did not take it within {} s",
                        LAST_COMMIT_MS / 1000
                    );
                    self.last_commit_failed(lane, &cause);
                }
                if !unsaved || now >= until {
                    self.close(lane);
                }
            }
        }
        self.advance_hooks();
        let handlers = self.shared.jobs.running();
        if let Life::Draining(until) = self.handover.life
            && (handlers == 0 || now >= until)
            && self.partitions.assigned().next().is_none()
            && !self.hooks.hold_up_the_group(now)
        {
            if handlers > 0 {
                self.fail_for_handlers(handlers);
            }
            self.handover.life = Life::Flushing(now + FOLLOWERS_MS);
        }
        let mut followers = self.clusters[1..].iter();
        if let Life::Flushing(until) = self.handover.life
            && (now >= until
                || followers.all(|each| each.health.down || !each.commits.any_unsaved()))
        {
            self.handover.life = Life::Stopped;
        }
    }

    fn end_drain(&mut self, lane: usize, time_is_up: bool) {
        let running = self.shared.queues.ready.running_in(lane);
        if running > 0 && !time_is_up {
            return;
        }
        if running > 0 {
            let text = format!(
                "{running} handlers still run after {} ms. The partition's next owner may run their records \
                 at the same time",
                self.handover.drain_ms
            );
            let notice = self.partitions[lane]
                .place()
                .notice(NoticeKind::DrainTimeout, &text);
            self.shared.context.tell(notice);
            if self.handover.is_stopping() {
                self.fail_for_handlers(self.shared.jobs.running());
            }
        }
        self.partitions[lane].phase = Phase::Committing(self.shared.context.now + LAST_COMMIT_MS);
        self.offer(lane);
        self.clusters[0].commits.hurry();
    }

    fn fail_for_handlers(&mut self, handlers: usize) {
        let waited = self.handover.drain_ms;
        let text = format!(
            "{handlers} handlers still run after {waited} ms, so their records are not committed"
        );
        self.shared
            .context
            .fail(ErrorKind::DrainTimeout.because(text));
    }

    /// A failed last commit only causes duplicates in a rebalance. In a stop it is an error, so that the user
    /// does not assume that progress was saved.
    fn last_commit_failed(&mut self, lane: usize, cause: &str) {
        let text =
            format!("the last commit failed, so finished records may be handled again: {cause}");
        let (place, context) = (self.partitions[lane].place(), &mut self.shared.context);
        match self.handover.is_stopping() {
            true => context.fail(ErrorKind::CommitFailed.because(place.say(&text))),
            false => context.tell(place.notice(NoticeKind::CommitFailed, &text)),
        }
    }

    /// Queues a commit of every partition's progress in the home cluster, if one is due.
    pub(super) fn offer_commits(&mut self) {
        let now = self.shared.context.now;
        if now >= self.handover.commit_at && !self.clusters[0].commits.is_busy() {
            self.handover.commit_at = now + self.commit_interval_ms();
            for lane in 0..self.partitions.len() {
                if matches!(
                    self.partitions[lane].phase,
                    Phase::Active | Phase::Draining(_)
                ) {
                    self.offer(lane);
                }
            }
        }
    }

    fn offer(&mut self, lane: usize) {
        let (partition, home) = (&mut self.partitions[lane], &mut self.clusters[0]);
        let founding = home.topics.get(&partition.place().topic).founding();
        match partition.commit(founding, self.handover.metadata_limit, &mut self.shared) {
            Some(commit) => home.commits.offer(lane, commit),
            None => home.commits.withdraw(lane),
        }
    }

    /// The other clusters get their offsets only after the home cluster has stored the checkpoint, which is
    /// what a restart reads.
    pub(super) fn offer_to_followers(&mut self, lane: usize, bases: &[i64]) {
        let (partition, limit) = (&self.partitions[lane], self.handover.metadata_limit);
        let followers = self.clusters.iter_mut().zip(bases).skip(1);
        for (cluster, &base) in followers.filter(|(_, base)| **base >= 0) {
            let founding = cluster.topics.get(&partition.place().topic).founding();
            (cluster.commits).offer(lane, partition.follower_commit(base, founding, limit));
        }
    }

    pub(super) fn commits_answered(
        &mut self,
        number: usize,
        commits: Vec<(usize, Commit)>,
        answer: &Answer<'_>,
    ) {
        for (lane, commit) in commits {
            let PartitionOffset {
                topic, partition, ..
            } = &commit.offset;
            let result = answer.of(topic, *partition);
            if number == 0 && result.err().is_none_or(ClientError::spares_membership) {
                self.lease.renew(self.clusters[0].commits.sent_at);
            }
            let error = match result {
                Ok(_) => {
                    self.shared.context.totals.commits += 1;
                    let cluster = &mut self.clusters[number];
                    cluster.topics.get_mut(topic).note_commit(*partition);
                    cluster.commits.stored(lane, commit.offset);
                    self.offer_to_followers(lane, &commit.bases);
                    continue;
                }
                Err(error) => error,
            };
            self.shared.context.totals.commit_failures += 1;
            let size = commit.offset.metadata.len();
            if error.class() == Class::MetadataTooLarge && size > 0 {
                self.shrink_metadata(lane, number, size);
            } else {
                self.commit_failed(
                    lane,
                    number,
                    commit,
                    error.class(),
                    &show_cause(&error.text),
                );
            }
        }
    }

    fn commit_failed(
        &mut self,
        lane: usize,
        number: usize,
        commit: Commit,
        class: Class,
        cause: &str,
    ) {
        let (partition, context) = (&self.partitions[lane], &mut self.shared.context);
        let is_last = number == 0 && matches!(partition.phase, Phase::Committing(_));
        // The group cannot be kept waiting for retries, and a topic that is gone has no offsets to keep.
        if is_last && (partition.revoked || matches!(class, Class::Fatal(_) | Class::Missing)) {
            self.last_commit_failed(lane, cause);
            return self.close(lane);
        }
        // Sent again later, it could undo the next owner's.
        if partition.phase == Phase::Unassigned && !self.handover.is_stopping() {
            return;
        }
        let offset = commit.offset.offset;
        if self.clusters[number]
            .commits
            .failed(lane, commit, context.now)
        {
            let text =
                format!("the commit of offset {offset} failed, and will be tried again: {cause}");
            let place = &partition.streams[number].place;
            context.tell(place.notice(NoticeKind::CommitFailed, &text).at(offset));
        }
    }

    fn shrink_metadata(&mut self, lane: usize, number: usize, refused: usize) {
        if refused <= self.handover.metadata_limit {
            self.handover.metadata_limit = refused / 2;
            let text = format!(
                "the broker refused {refused} bytes of commit metadata, so at most {} are sent from now on. \
                 Set metadata_bytes to the broker's offset.metadata.max.bytes",
                refused / 2
            );
            let place = &self.partitions[lane].streams[number].place;
            (self.shared.context).tell(place.notice(NoticeKind::MetadataTooLarge, &text));
            self.check_room_for_notes();
        }
        if number == 0 {
            self.offer(lane);
        }
    }
}
