//! What is finished, when records are merged or resequenced.
//!
//! A key's finished records are then no prefix of the log, so a cursor cannot describe them. Instead the
//! partition regularly takes a *mark*: a snapshot of what has been passed on to the key queues. A mark
//! becomes a checkpoint by listing those of its records that are still unfinished. The newest mark whose
//! list fits in a commit is the one used.

use std::collections::VecDeque;

use crate::order::checkpoint::Checkpoint;
use crate::order::work::Entry;

const MAX_MARKS: usize = 32;

/// A checkpoint that would be true if every record ranked below `rank` were finished.
struct Mark {
    rank: u64,
    checkpoint: Checkpoint,
}

pub struct Marks {
    /// Oldest first.
    marks: VecDeque<Mark>,
    /// The last checkpoint that fitted. It stays true.
    pub last: Checkpoint,
    /// Records released since the last mark.
    pub unmarked: usize,
}

impl Mark {
    fn with(&self, unfinished: &[&Entry]) -> Checkpoint {
        let mut checkpoint = self.checkpoint.clone();
        for (cluster, span) in checkpoint.spans.iter_mut().enumerate() {
            let counts =
                |entry: &&&Entry| entry.rank < self.rank && usize::from(entry.cluster) == cluster;
            let entries = unfinished.iter().filter(counts);
            span.add_pending(entries.map(|entry| (entry.offset, entry.late)));
        }
        checkpoint
    }
}

impl Marks {
    pub fn new(start: Checkpoint) -> Self {
        Self {
            marks: VecDeque::new(),
            last: start,
            unmarked: 0,
        }
    }

    pub fn add(&mut self, rank: u64, checkpoint: Checkpoint) {
        self.unmarked = 0;
        if self.marks.len() == MAX_MARKS {
            // Dropping every other mark keeps the rest evenly spread.
            let mut keep = false;
            self.marks.retain(|_| {
                keep = !keep;
                keep
            });
        }
        self.marks.push_back(Mark { rank, checkpoint });
    }

    /// Moves `last` on to the newest mark that fits, and says whether any did.
    pub fn advance(&mut self, unfinished: &[&Entry], fits: impl Fn(&Checkpoint) -> bool) -> bool {
        for place in (0..self.marks.len()).rev() {
            let checkpoint = self.marks[place].with(unfinished);
            if fits(&checkpoint) {
                self.marks.drain(..place);
                self.last = checkpoint;
                return true;
            }
        }
        false
    }
}
