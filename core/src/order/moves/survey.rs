//! Asks where a moving topic's logs end, and what the group has committed for them.

use std::collections::BTreeMap;

use crate::order::checkpoint::{Natives, Note};
use crate::order::cluster::{REQUEST_MS, Topic};
use crate::order::context::Context;
use crate::order::{Edge, PartitionOffset, Request, UNKNOWN};

/// The time between two questions of a kind: while this member's records wait, and otherwise.
const EAGER_MS: i64 = 100;
const PATIENT_MS: i64 = 500;
/// Answers grow with the topic, so each partition adds to the least time between two.
const PARTITION_MS: i64 = 2;

/// No record from `offset` on had been written at the time `asked_at`.
#[derive(Clone, Copy)]
pub struct End {
    pub offset: i64,
    pub asked_at: i64,
}

/// What the group has stored for a partition.
pub struct Stored {
    /// What the commit's offset alone says.
    pub committed: Natives,
    pub note: Option<Note>,
}

/// A question that is asked again and again, one at a time.
#[derive(Default)]
struct Question {
    /// The request, and when it was sent.
    in_flight: Option<(u64, i64)>,
    answered_at: i64,
}

#[derive(Default)]
pub struct Survey {
    pub ends: BTreeMap<i32, End>,
    pub stored: Vec<Stored>,
    commits: Question,
    /// One for each leader, so that a dead broker delays no other.
    listings: BTreeMap<i32, Question>,
}

impl Question {
    fn ask(&mut self, topic: &Topic, is_eager: bool, context: &mut Context) -> Option<u64> {
        let usual = if is_eager { EAGER_MS } else { PATIENT_MS };
        let interval = usual.max(topic.leaders.len() as i64 * PARTITION_MS);
        let is_due = self.in_flight.is_none() && context.now - self.answered_at >= interval;
        is_due.then(|| self.in_flight.insert((context.next_id(), context.now)).0)
    }

    /// When the request `id` was sent, if it is this question's.
    fn answered(&mut self, id: u64, now: i64) -> Option<i64> {
        let (_, sent_at) = self.in_flight.take_if(|(sent, _)| *sent == id)?;
        self.answered_at = now;
        Some(sent_at)
    }
}

fn named(name: &str, partitions: impl Iterator<Item = i32>) -> Vec<PartitionOffset> {
    let each = |partition| PartitionOffset::new(name, partition, UNKNOWN);
    partitions.map(each).collect()
}

impl Survey {
    pub fn fetch_commits(
        &mut self,
        (name, topic): (&str, &Topic),
        is_eager: bool,
        context: &mut Context,
    ) -> Option<Request> {
        Some(Request::FetchCommits {
            id: self.commits.ask(topic, is_eager, context)?,
            partitions: named(name, 0..topic.leaders.len() as i32),
            timeout_ms: REQUEST_MS,
        })
    }

    pub fn list_ends(
        &mut self,
        (name, topic): (&str, &Topic),
        is_eager: bool,
        context: &mut Context,
    ) -> Option<Request> {
        let mut leaders = topic.leaders.iter().filter(|leader| **leader >= 0);
        let (leader, id) = leaders.find_map(|&leader| {
            let question = self.listings.entry(leader).or_default();
            Some((leader, question.ask(topic, is_eager, context)?))
        })?;
        let all = 0..topic.leaders.len() as i32;
        Some(Request::ListOffsets {
            id,
            edge: Edge::End,
            // One producer's open transaction would hide another's committed records.
            committed_only: false,
            partitions: named(name, all.filter(|&it| topic.leader(it) == Some(leader))),
            timeout_ms: REQUEST_MS,
        })
    }

    /// Whether the request `id` was this survey's `FetchCommits`.
    pub fn fetched(&mut self, id: u64, now: i64) -> bool {
        self.commits.answered(id, now).is_some()
    }

    /// Takes the answer to the request `id`, and says whether that was this survey's `ListOffsets`.
    pub fn listed(&mut self, id: u64, answer: &[PartitionOffset], now: i64) -> bool {
        let mut questions = self.listings.values_mut();
        let Some(asked_at) = questions.find_map(|question| question.answered(id, now)) else {
            return false;
        };
        for each in answer
            .iter()
            .filter(|it| it.error.is_none() && it.offset >= 0)
        {
            let offset = each.offset;
            self.ends.insert(each.partition, End { offset, asked_at });
        }
        true
    }

    /// Takes the commits of all the topic's partitions, in their order.
    pub fn read_commits(&mut self, commits: &[&PartitionOffset]) {
        let read = |commit: &&PartitionOffset| Stored {
            committed: Natives::below(commit.offset.max(0)),
            note: Note::decode(&commit.metadata).filter(|_| commit.offset >= 0),
        };
        self.stored = commits.iter().map(read).collect();
    }

    pub fn note(&self, partition: i32) -> Option<&Note> {
        self.stored.get(partition as usize)?.note.as_ref()
    }

    pub fn notes(&self) -> impl Iterator<Item = &Note> {
        self.stored.iter().filter_map(|stored| stored.note.as_ref())
    }
}
