//! Makes sure that a log still holds what was read from it.
//!
//! After an unclean election, or when a topic is recreated, the same offsets hold other records, and a
//! client may read on with no error. So each read starts at the last record seen, which is called the
//! *witness*. If another record is in its place, the search goes back to the first one that a later leader
//! wrote. If there is no such point, the whole log counts as new.

use crate::order::Record;
use crate::order::checkpoint::Witness;

/// Each step of the backward search is this many times longer than the last.
const STRIDE: i64 = 16;

#[derive(Clone, Copy, PartialEq, Eq)]
enum State {
    Trusted,
    /// Trusted a moment ago, so the next read need not start at the witness.
    Proven,
    /// The next record should be the witness.
    Checking,
    Searching(Search),
}

#[derive(Clone, Copy, PartialEq, Eq)]
struct Search {
    /// Where this pass began.
    from: i64,
    /// The log is known to differ. Otherwise the witness is only missing, perhaps by compaction.
    differs: bool,
    /// This pass has met a record from before the difference.
    anchored: bool,
    /// This pass has reached the log's end.
    ended: bool,
}

/// What to do about a record, or about the end of the log.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Verdict {
    Follows,
    Skip,
    ReadAgain,
    /// From this offset on, the log is not what was read.
    Cut(i64),
    /// The whole log is new.
    Replaced,
}

pub struct Continuity {
    pub witness: Option<Witness>,
    state: State,
    /// The offset of the record that last caused a check, so that it does not cause another.
    doubted: i64,
}

fn print(record: &Record<'_>, key_hash: u64) -> u32 {
    let mixed = (record.timestamp as u64).wrapping_mul(0x9e37_79b9_7f4a_7c15) >> 32;
    (key_hash ^ mixed) as u32
}

/// Whether a record up to the witness's offset seems not to be the one that was read there.
fn contradicts(record: &Record<'_>, key_hash: u64, witness: Witness) -> bool {
    record.timestamp > witness.newest
        || (record.offset == witness.offset && print(record, key_hash) != witness.print)
}

impl Continuity {
    pub fn new(witness: Option<Witness>) -> Self {
        Self {
            witness,
            state: State::Trusted,
            doubted: -1,
        }
    }

    pub fn is_trusted(&self) -> bool {
        matches!(self.state, State::Trusted | State::Proven)
    }

    /// Requires the witness to be read again before any more records are accepted.
    pub fn doubt(&mut self) {
        if self.witness.is_some() {
            self.state = State::Checking;
        }
    }

    /// Retention has deleted everything below `log_start`.
    pub fn log_starts_at(&mut self, log_start: i64) {
        if self.witness.is_some_and(|last| last.offset < log_start) {
            *self = Self::new(None);
        }
    }

    /// The log now ends at `log_end`, short of what was read.
    pub fn log_shrank(&mut self, log_start: i64, log_end: i64) -> Verdict {
        match self.witness {
            // Only transaction markers are gone, as the witness will confirm.
            Some(witness) if witness.offset < log_end => Verdict::Follows,
            Some(witness) if witness.leader_epoch >= 0 && log_start < log_end => {
                self.search(log_end - 1, true)
            }
            _ => Verdict::Replaced,
        }
    }

    /// Where a read that begins now must start, to go on from `position`.
    pub fn begin_read(&mut self, position: i64) -> i64 {
        match (self.state, self.witness) {
            (State::Searching(search), _) => {
                self.search(search.from, search.differs);
                search.from
            }
            (State::Trusted | State::Checking, Some(witness)) => {
                self.state = State::Checking;
                witness.offset
            }
            _ => {
                self.state = State::Trusted;
                position
            }
        }
    }

    /// Judges the next record of a read. `suspect` says that the log may have been replaced since the
    /// previous record.
    pub fn judge(
        &mut self,
        record: &Record<'_>,
        key_hash: u64,
        (log_start, position): (i64, i64),
        suspect: bool,
    ) -> Verdict {
        let Some(witness) = self.witness else {
            return match record.offset < position {
                true => Verdict::Cut(record.offset),
                false => Verdict::Follows,
            };
        };
        let epochs_known = witness.leader_epoch >= 0 && record.leader_epoch >= 0;
        let other_leader = epochs_known && record.leader_epoch != witness.leader_epoch;
        let later_leader = epochs_known && record.leader_epoch > witness.leader_epoch;
        match self.state {
            State::Trusted | State::Proven => {
                let is_odd = match record.offset > witness.offset {
                    true => other_leader || suspect,
                    false => later_leader || contradicts(record, key_hash, witness),
                };
                if record.offset < position && record.offset > witness.offset {
                    // A record stands where there was a transaction marker.
                    Verdict::Cut(record.offset)
                } else if record.offset < position || (is_odd && record.offset != self.doubted) {
                    (self.doubted, self.state) = (record.offset, State::Checking);
                    Verdict::ReadAgain
                } else {
                    Verdict::Follows
                }
            }
            State::Checking if record.offset < witness.offset => Verdict::Skip,
            State::Checking if other_leader && !later_leader => Verdict::Replaced,
            State::Checking if record.offset > witness.offset => self.step_back(log_start, false),
            State::Checking if later_leader => self.step_back(log_start, true),
            State::Checking if print(record, key_hash) != witness.print => Verdict::Replaced,
            State::Checking if position > witness.offset => {
                self.state = State::Trusted;
                Verdict::Skip
            }
            State::Checking => {
                self.state = State::Proven;
                Verdict::ReadAgain
            }
            State::Searching(search) => {
                let before = record.offset < witness.offset;
                if later_leader && search.anchored && (before || search.differs) {
                    Verdict::Cut(record.offset)
                } else if !search.anchored && (later_leader || !before) {
                    self.step_back(log_start, search.differs || before)
                } else if !before {
                    self.conclude(search.differs)
                } else if search.ended || record.timestamp > witness.newest {
                    Verdict::Replaced
                } else {
                    self.state = State::Searching(Search {
                        anchored: true,
                        ..search
                    });
                    Verdict::Skip
                }
            }
        }
    }

    /// Whether a check is looking for the witness, and the witness's offset is past `log_end`.
    pub fn misses_witness(&self, log_end: i64) -> bool {
        matches!(self.state, State::Checking)
            && self.witness.is_some_and(|last| log_end <= last.offset)
    }

    /// Judges the end of the log. `same_topic` says that the topic's id is known, and has not changed.
    pub fn judge_end(&mut self, log_start: i64, log_end: i64, same_topic: bool) -> Verdict {
        match self.state {
            State::Trusted | State::Proven => Verdict::Follows,
            State::Checking => self.step_back(log_start, false),
            State::Searching(search) if !search.anchored => {
                self.step_back(log_start, search.differs)
            }
            State::Searching(search) if !search.differs => self.conclude(false),
            State::Searching(_) if same_topic => Verdict::Cut(log_end),
            // The next record's leader epoch will show whether the log was truncated or replaced.
            State::Searching(search) => {
                self.state = State::Searching(Search {
                    ended: true,
                    ..search
                });
                Verdict::Skip
            }
        }
    }

    /// Whether a record that is read again cannot be in the log that was read.
    pub fn is_belied_by(&self, record: &Record<'_>) -> bool {
        self.witness.is_some_and(|witness| {
            let later_leader = (0..record.leader_epoch).contains(&witness.leader_epoch);
            record.offset <= witness.offset && later_leader
        })
    }

    /// A record has been taken in.
    pub fn accept(&mut self, record: &Record<'_>, key_hash: u64) {
        let (offset, newest) = self
            .witness
            .map_or((-1, -1), |last| (last.offset, last.newest));
        if record.offset > offset {
            self.witness = Some(Witness {
                offset: record.offset,
                print: print(record, key_hash),
                leader_epoch: record.leader_epoch.max(-1),
                newest: newest.max(record.timestamp),
            });
        }
    }

    fn step_back(&mut self, log_start: i64, differs: bool) -> Verdict {
        let offset = self.witness.map_or(log_start, |last| last.offset);
        let from = match self.state {
            State::Searching(search) => search.from,
            _ => offset,
        };
        if from <= log_start {
            return self.conclude(differs);
        }
        let distance = (offset - from).max(1).saturating_mul(STRIDE);
        self.search(offset.saturating_sub(distance).max(log_start), differs)
    }

    fn search(&mut self, from: i64, differs: bool) -> Verdict {
        self.state = State::Searching(Search {
            from,
            differs,
            anchored: false,
            ended: false,
        });
        Verdict::ReadAgain
    }

    /// The search found no point where a later leader took over.
    fn conclude(&mut self, differs: bool) -> Verdict {
        if differs {
            return Verdict::Replaced;
        }
        *self = Self::new(None);
        Verdict::ReadAgain
    }
}
