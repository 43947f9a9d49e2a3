//! One cluster's commits: what is to be stored, what is in flight, and what the broker holds.

use std::collections::BTreeMap;

use crate::order::context::Context;
use crate::order::{PartitionOffset, Request, UNKNOWN};

/// The wait before a commit that failed is sent again.
const RETRY_MS: i64 = 250;

/// A partition's commit.
#[derive(Clone, PartialEq, Eq)]
pub struct Commit {
    pub offset: PartitionOffset,
    /// In the home cluster, where its checkpoint has each cluster resume.
    pub bases: Vec<i64>,
}

#[derive(Default)]
struct Slot {
    wanted: Option<Commit>,
    in_flight: Option<Commit>,
    /// `None` when the broker may hold either of two commits.
    stored: Option<(i64, String)>,
    committed: i64,
    failing: bool,
}

impl Slot {
    fn is_unsaved(&self) -> bool {
        self.wanted.is_some() || self.in_flight.is_some()
    }
}

/// Commits go one request at a time, so an older one cannot land after a newer.
#[derive(Default)]
pub struct Commits {
    /// Each partition's commit state, by the partition's index (`lane`).
    slots: BTreeMap<usize, Slot>,
    in_flight: Option<u64>,
    /// When the latest request went out.
    pub sent_at: i64,
    retry_at: i64,
}

impl Commits {
    /// Begins an assignment with what the broker holds.
    pub fn start(&mut self, lane: usize, offset: i64, metadata: &str) {
        let slot = Slot {
            stored: Some((offset, metadata.to_owned())),
            committed: offset,
            ..Slot::default()
        };
        self.slots.insert(lane, slot);
    }

    /// Sent later, a commit of a partition that is gone could undo the next owner's.
    pub fn forget(&mut self, lane: usize) {
        self.slots.remove(&lane);
    }

    /// Queues a commit, unless the same one is already stored or in flight.
    pub fn offer(&mut self, lane: usize, commit: Commit) {
        let slot = self.slots.entry(lane).or_insert(Slot {
            committed: UNKNOWN,
            ..Slot::default()
        });
        let is_stored = slot.stored.as_ref().is_some_and(|(offset, metadata)| {
            (*offset, metadata) == (commit.offset.offset, &commit.offset.metadata)
        });
        let is_new = !is_stored && slot.in_flight.as_ref() != Some(&commit);
        slot.wanted = is_new.then_some(commit);
    }

    /// Sends the next request without waiting out an earlier failure.
    pub fn hurry(&mut self) {
        self.retry_at = 0;
    }

    /// Drops a queued commit that has not been sent.
    pub fn withdraw(&mut self, lane: usize) {
        self.slots.entry(lane).and_modify(|slot| slot.wanted = None);
    }

    /// The last offset known to be stored, or -1.
    pub fn committed(&self, lane: usize) -> i64 {
        self.slots.get(&lane).map_or(UNKNOWN, |slot| slot.committed)
    }

    /// Whether the partition's latest commit has yet to be stored.
    pub fn is_unsaved(&self, lane: usize) -> bool {
        self.slots.get(&lane).is_some_and(Slot::is_unsaved)
    }

    pub fn any_unsaved(&self) -> bool {
        self.slots.values().any(Slot::is_unsaved)
    }

    pub fn is_busy(&self) -> bool {
        self.in_flight.is_some()
    }

    pub fn request(&mut self, context: &mut Context) -> Option<Request> {
        if self.is_busy() || context.now < self.retry_at {
            return None;
        }
        let mut partitions = Vec::new();
        for slot in self.slots.values_mut() {
            if let Some(commit) = slot.wanted.take() {
                partitions.push(commit.offset.clone());
                (slot.in_flight, slot.stored) = (Some(commit), None);
            }
        }
        if partitions.is_empty() {
            return None;
        }
        let id = *self.in_flight.insert(context.next_id());
        self.sent_at = context.now;
        Some(Request::Commit { id, partitions })
    }

    /// If the request `id` was a commit, returns its commits by partition index. Call `stored` or `failed`
    /// for each.
    pub fn answered(&mut self, id: u64) -> Option<Vec<(usize, Commit)>> {
        self.in_flight.take_if(|sent| *sent == id)?;
        let sent = |(&lane, slot): (&usize, &mut Slot)| Some((lane, slot.in_flight.take()?));
        Some(self.slots.iter_mut().filter_map(sent).collect())
    }

    pub fn stored(&mut self, lane: usize, offset: PartitionOffset) {
        let slot = self.slots.entry(lane).or_default();
        (slot.committed, slot.failing) = (offset.offset, false);
        slot.stored = Some((offset.offset, offset.metadata));
    }

    /// Keeps a commit to be sent again, and says whether it is the partition's first failure in a row.
    pub fn failed(&mut self, lane: usize, commit: Commit, now: i64) -> bool {
        self.retry_at = now + RETRY_MS;
        let slot = self.slots.entry(lane).or_default();
        slot.wanted.get_or_insert(commit);
        !std::mem::replace(&mut slot.failing, true)
    }
}
