//! Judges a run by what handlers and brokers saw. It knows nothing of the scheduler's insides.

use std::collections::{BTreeMap, BTreeSet};

use super::log::{Event, Log, Written};

/// The hazards and notices that a run met.
pub type Coverage = BTreeSet<&'static str>;
pub type Verdict<T = ()> = Result<T, Violation>;

#[derive(Debug)]
#[expect(dead_code, reason = "the details are for the failure's message")]
pub enum Violation {
    /// Two records of a key ran at once.
    Overlap(Event),
    /// A record ran, unflagged, after a later one of the same assignment.
    Inversion(Event),
    /// An older record was replayed, and this newer one did not follow it again.
    NotFollowedAgain(Event),
    LateWithoutCause(Event),
    CommittedUnfinished(Event),
    Memory(String),
    NeverSettled(String),
}

/// One run of a handler.
#[derive(Clone, Copy)]
pub struct Attempt {
    pub record: Written,
    /// Its place among all starts.
    turn: u64,
    ordered: bool,
}

#[derive(Default)]
pub struct Checker {
    pub coverage: Coverage,
    turns: u64,
    /// For each assignment and key, the last record that began in order.
    begun: BTreeMap<(u64, Option<u32>), i64>,
    /// Each event's last successful attempt.
    done: BTreeMap<Event, Attempt>,
    /// The user's sink: each key's highest number that is done.
    sink: BTreeMap<(usize, Option<u32>), i64>,
}

impl Checker {
    pub fn begin(
        &mut self,
        record: Written,
        assignment: u64,
        first_attempt: bool,
        late: bool,
    ) -> Verdict<Attempt> {
        let event = record.event;
        let ordered = event.key.is_some() && !late && !record.wild;
        if ordered {
            let last = self
                .begun
                .insert((assignment, event.key), event.number)
                .unwrap_or(0);
            if if first_attempt {
                event.number <= last
            } else {
                event.number != last
            } {
                return Err(Violation::Inversion(event));
            }
        }
        self.note("late", late);
        self.note("retry", !first_attempt);
        self.note("replay", self.done.contains_key(&event));
        self.turns += 1;
        Ok(Attempt {
            record,
            turn: self.turns,
            ordered,
        })
    }

    pub fn succeed(&mut self, attempt: Attempt) {
        let event = attempt.record.event;
        let last = self.done.entry(event).or_insert(attempt);
        // A handler that outlived its assignment may end after the new owner's.
        if attempt.turn > last.turn {
            *last = attempt;
        }
        let highest = self.sink.entry((event.partition, event.key)).or_default();
        *highest = event.number.max(*highest);
    }

    pub fn next_in_sink(&self, partition: usize, key: u32) -> i64 {
        self.sink
            .get(&(partition, Some(key)))
            .map_or(-1, |highest| highest + 1)
    }

    pub fn note(&mut self, hazard: &'static str, met: bool) {
        if met {
            self.coverage.insert(hazard);
        }
    }

    /// `logs` is one partition in every cluster, and `logs[cluster]` is to be committed at `offset`.
    pub fn commit(&self, logs: &[&Log], cluster: usize, offset: i64) -> Verdict {
        // Of a record that was sent twice, one copy is enough.
        let copy_remains = |event| {
            logs.iter().enumerate().any(|(other, log)| {
                let from = if other == cluster {
                    offset
                } else {
                    log.committed_offset()
                };
                log.from(from).iter().any(|record| record.event == event)
            })
        };
        let uncommitted = logs[cluster].from(logs[cluster].committed_offset());
        let mut passed = uncommitted
            .iter()
            .take_while(|record| record.offset < offset);
        match passed
            .find(|record| !self.done.contains_key(&record.event) && !copy_remains(record.event))
        {
            Some(record) => Err(Violation::CommittedUnfinished(record.event)),
            None => Ok(()),
        }
    }

    /// Whatever was replayed, each key's records had their last word in order.
    pub fn final_order(&self) -> Verdict {
        let mut latest = BTreeMap::new();
        for (event, attempt) in self.done.iter().filter(|(_, attempt)| !attempt.record.wild) {
            let latest = latest.entry((event.partition, event.key)).or_insert(0);
            if attempt.turn < *latest {
                return Err(Violation::NotFollowedAgain(*event));
            }
            if attempt.ordered {
                *latest = attempt.turn;
            }
        }
        Ok(())
    }
}
