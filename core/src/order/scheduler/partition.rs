//! What the scheduler knows of one partition.

use std::collections::{BTreeMap, VecDeque};

use super::parking::{Parked, Scan};
use crate::order::checkpoint::Checkpoint;
use crate::order::{Resequencer, Source, UNKNOWN};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    Unassigned,
    Active,
    /// Being revoked: its handlers get until this time.
    Draining(i64),
    /// Being revoked: its last commit gets until this time.
    Committing(i64),
}

/// An offset and its metadata.
#[derive(Clone, PartialEq, Eq)]
pub(super) struct Commit {
    pub offset: i64,
    pub text: String,
}

pub(super) struct InFlight {
    pub id: u64,
    pub commit: Commit,
    /// Where the checkpoint in the commit has each cluster resume.
    pub bases: Vec<i64>,
    pub sent_at: i64,
}

/// A partition in one cluster.
#[derive(Default)]
pub(super) struct Stream {
    /// The next offset to read, or -1 until the client shows where it started.
    pub position: i64,
    /// The first known position of this assignment.
    pub start: i64,
    /// The lowest offset that the client has delivered in any assignment.
    pub origin: Option<i64>,
    /// What was polled under an earlier epoch is stale.
    pub epoch: u64,
    pub seek_queued: bool,
    /// No record has shown yet that the last seek took effect.
    pub seek_unconfirmed: bool,
    pub paused: bool,
    pub ever_paused: bool,
    pub at_end: bool,
    /// When it last delivered a record, or was assigned or resumed.
    pub heard_at: i64,
    pub queried_at: i64,
    pub next_query: i64,
    pub committed: i64,
    /// What the broker is known to hold.
    pub stored: Option<Commit>,
    pub in_flight: Option<InFlight>,
    pub commit_failing: bool,
}

/// A checkpoint that becomes true once every record ranked below `rank` is finished.
pub(super) struct Mark {
    pub rank: u64,
    pub checkpoint: Checkpoint,
}

pub(super) struct Partition {
    pub topic: u32,
    pub number: i32,
    pub phase: Phase,
    /// What the metadata's checksum ties it to.
    pub scope: Vec<u8>,
    pub streams: Vec<Stream>,
    /// What was finished before this assignment.
    pub restored: Checkpoint,
    /// The bases of the checkpoint that the home cluster last acknowledged.
    pub agreed: Vec<i64>,
    pub resequencer: Option<Resequencer>,
    /// Oldest first. The first is always true.
    pub marks: VecDeque<Mark>,
    pub marked_at: i64,
    pub unmarked_records: usize,
    pub warned_of_size: bool,
    /// By the key's slot.
    pub parked: BTreeMap<u32, Parked>,
    pub scan: Option<Scan>,
    pub warned_of_retention: bool,
}

impl Stream {
    pub fn advance_to(&mut self, position: i64) {
        self.position = self.position.max(position);
        if self.start < 0 {
            self.start = position;
        }
    }

    pub fn saw(&mut self, offset: i64) {
        self.origin = Some(self.origin.map_or(offset, |origin| origin.min(offset)));
    }
}

impl Partition {
    pub fn new(topic: u32, number: i32, scope: Vec<u8>, clusters: usize) -> Self {
        Self {
            topic,
            number,
            phase: Phase::Unassigned,
            scope,
            streams: (0..clusters).map(|_| Stream::default()).collect(),
            restored: Checkpoint::plain(UNKNOWN, clusters),
            agreed: Vec::new(),
            resequencer: None,
            marks: VecDeque::new(),
            marked_at: 0,
            unmarked_records: 0,
            warned_of_size: false,
            parked: BTreeMap::new(),
            scan: None,
            warned_of_retention: false,
        }
    }

    pub fn source(&self, cluster: usize) -> Source {
        Source {
            cluster: cluster as u32,
            topic: self.topic,
            partition: self.number,
        }
    }

    pub fn held(&self) -> usize {
        self.resequencer.as_ref().map_or(0, Resequencer::held)
    }
}
