//! Asks what the topics' moves need to know, and passes the answers on to their partitions.

use super::Scheduler;
use super::answers::Answer;
use crate::order::moves::{Tracker, has_room_for_notes};
use crate::order::partition::Shared;
use crate::order::{MoveStats, PartitionOffset, Request, Role};

/// Arrived records wait for commits, so a move makes them at least this frequent.
const COMMIT_MS: i64 = 200;

impl Scheduler {
    /// The index of a topic's tracker.
    pub(super) fn tracker_of(&mut self, topic: &str) -> usize {
        let Shared {
            trackers, context, ..
        } = &mut self.shared;
        let known = trackers.iter().position(|it| it.topic == topic);
        known.unwrap_or_else(|| {
            let mut tracker = Tracker::new(topic, context);
            if !has_room_for_notes(self.handover.metadata_limit) {
                tracker.lose_notes(context);
            }
            trackers.push(tracker);
            trackers.len() - 1
        })
    }

    pub(super) fn commit_interval_ms(&self) -> i64 {
        let mut moves = self.shared.trackers.iter().flat_map(|it| &it.moving);
        match moves.any(|moving| moving.has_begun()) {
            true => self.options().commit_interval_ms.min(COMMIT_MS),
            false => self.options().commit_interval_ms,
        }
    }

    pub(super) fn hurry_doubted_topics(&mut self) {
        for tracker in &self.shared.trackers {
            if tracker.wants_description() {
                let topic = self.clusters[0].topics.get_mut(&tracker.topic);
                topic.hurry(self.shared.context.now);
            }
        }
    }

    /// The next question of a move's, for the home cluster's group client or probe.
    pub(super) fn survey_request(&mut self, role: Role) -> Option<Request> {
        let (home, partitions) = (&self.clusters[0], &self.partitions);
        let is_stopping = self.handover.is_stopping();
        let Shared {
            trackers, context, ..
        } = &mut self.shared;
        let mut asking =
            (trackers.iter_mut()).filter(|it| it.moving.is_some() || it.is_undecided());
        asking.find_map(|tracker| {
            let own = || {
                partitions
                    .lanes_of(&tracker.topic)
                    .map(|it| &partitions[it])
            };
            let topic = (&*tracker.topic, home.topics.get(&tracker.topic));
            // A member with no partitions must still see the end of a move, to be ready for the next.
            let is_automatic = tracker.moving.as_ref().is_some_and(|it| it.is_automatic);
            let watches = is_automatic && !is_stopping && own().next().is_none();
            if topic.1.leaders.is_empty() || !(watches || own().any(|it| it.is_active())) {
                return None;
            }
            let mut gates = own().flat_map(|it| &it.moving);
            let is_eager = tracker.is_undecided() || gates.any(|it| it.gate.is_waiting());
            match role {
                Role::Group => tracker.survey.fetch_commits(topic, is_eager, context),
                _ => tracker.survey.list_ends(topic, is_eager, context),
            }
        })
    }

    /// Takes the answer to the request `id`, and says whether that was a move's `ListOffsets`.
    pub(super) fn ends_surveyed(&mut self, id: u64, answer: &[PartitionOffset]) -> bool {
        let (now, mut trackers) = (self.shared.context.now, self.shared.trackers.iter_mut());
        let asker = trackers.position(|it| it.survey.listed(id, answer, now));
        asker.map(|index| self.follow_move(index)).is_some()
    }

    /// Takes the answer to the request `id`, if that was a move's `FetchCommits`.
    pub(super) fn commits_surveyed(&mut self, id: u64, answer: &Answer<'_>) {
        let (now, mut trackers) = (self.shared.context.now, self.shared.trackers.iter_mut());
        let Some(index) = trackers.position(|it| it.survey.fetched(id, now)) else {
            return;
        };
        self.group_must_poll = true;
        let topic = self.shared.trackers[index].topic.clone();
        if let Ok(commits) = answer.of_all(&topic, 1) {
            self.read_notes(&topic, &commits);
        }
    }

    pub(super) fn read_notes(&mut self, topic: &str, commits: &[&PartitionOffset]) {
        let index = self.tracker_of(topic);
        self.shared.trackers[index].read_commits(commits, &mut self.shared.context);
        self.follow_move(index);
        let tracker = &self.shared.trackers[index];
        if let Some(stats) = self.move_stats(tracker)
            && let Some(moving) = &mut self.shared.trackers[index].moving
        {
            moving.report(&stats, &mut self.shared.context);
        }
    }

    /// The home cluster has described a topic, as it was at the time `at` or later.
    pub(super) fn track_description(&mut self, name: &str, at: i64) {
        let index = self.tracker_of(name);
        let (topic, context) = (self.clusters[0].topics.get(name), &mut self.shared.context);
        self.shared.trackers[index].described(topic.leaders.len(), topic.id(), at, context);
        self.follow_move(index);
    }

    /// The broker has lowered the limit on commit metadata.
    pub(super) fn check_room_for_notes(&mut self) {
        if !has_room_for_notes(self.handover.metadata_limit) {
            for index in 0..self.shared.trackers.len() {
                self.shared.trackers[index].lose_notes(&mut self.shared.context);
                self.follow_move(index);
            }
        }
    }

    fn follow_move(&mut self, tracker: usize) {
        let of_topic = self
            .partitions
            .all_active()
            .filter(|it| it.tracker == tracker);
        of_topic.for_each(|partition| partition.follow_move(&mut self.shared));
    }

    /// `None` unless the topic is moving, and this member has a part in that.
    pub(super) fn move_stats(&self, tracker: &Tracker) -> Option<MoveStats> {
        let moving = tracker.moving.as_ref()?;
        let own = self.partitions.lanes_of(&tracker.topic);
        let waiting = own.map(|lane| self.partitions[lane].parking.waiting());
        Some(moving.stats(&tracker.survey, waiting.reduce(u64::saturating_add)?))
    }

    /// A sentence for each partition whose arrived records have waited for `stuck_after_ms`.
    pub(super) fn stalled_moves(&self, now: i64) -> impl Iterator<Item = String> {
        self.partitions.assigned().filter_map(move |partition| {
            let tracker = &self.shared.trackers[partition.tracker];
            let gate = &partition.moving.as_ref()?.gate;
            let (since, source) = gate.longest_wait(tracker.moving.as_ref()?, &tracker.survey)?;
            let waited = Some(now - since).filter(|it| *it >= self.options().stuck_after_ms)?;
            let text =
                format!("keys that moved here have waited {waited} ms for partition {source}");
            Some(partition.place().say(&text))
        })
    }
}
