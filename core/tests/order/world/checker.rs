//! Judges a run by what handlers and brokers saw. It knows nothing of the scheduler's insides.

use std::collections::{BTreeMap, BTreeSet};

use super::kafka::{Fact, Log, Written};

/// The hazards and notices that a run met.
pub type Coverage = BTreeSet<&'static str>;
pub type Verdict<T = ()> = Result<T, Violation>;

#[derive(Debug)]
#[expect(dead_code, reason = "the details are for the failure's message")]
pub enum Violation {
    /// Two records of a key ran at once.
    Overlap(Fact),
    /// A record ran, unflagged, after a later one of the same assignment.
    Inversion(Fact),
    /// An older record was replayed, and this newer one did not follow it again.
    NotFollowedAgain(Fact),
    /// Of this record and one in the key's other partition, the newer began before the older was finished for good.
    Overtaken(Fact),
    FalseAlarm(String),
    LateWithoutCause(Fact),
    CommittedUnfinished(Fact),
    /// A quiet, healthy partition's record waited this many milliseconds.
    Delayed(Fact, i64),
    Memory(String),
    NeverSettled(String),
}

/// One run of a handler.
#[derive(Clone, Copy)]
pub struct Attempt {
    record: Written,
    /// Its place among all starts.
    turn: u64,
    assignment: u64,
    ordered: bool,
}

#[derive(Default)]
pub struct Checker {
    pub coverage: Coverage,
    /// Records that need not be handled, or not again: the broker deleted them, or they are repeats.
    pub excused: BTreeSet<Fact>,
    turns: u64,
    /// For each assignment and key, the last record that began in order and has not failed.
    begun: BTreeMap<(u64, Option<u32>), i64>,
    /// Each key's newest record that has begun, in any assignment.
    newest: BTreeMap<(usize, Option<u32>), Written>,
    /// Each fact's last successful attempt.
    done: BTreeMap<Fact, Attempt>,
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
        let fact = record.fact;
        let ordered = fact.key.is_some() && !late && !record.wild;
        if ordered {
            let last = self
                .begun
                .insert((assignment, fact.key), fact.number)
                .unwrap_or(0);
            if fact.number <= last {
                return Err(Violation::Inversion(fact));
            }
            self.follow_across_partitions(record)?;
        }
        self.note("late", late);
        self.note("retry", !first_attempt);
        self.note("replay", self.done.contains_key(&fact));
        self.turns += 1;
        Ok(Attempt {
            record,
            turn: self.turns,
            assignment,
            ordered,
        })
    }

    fn follow_across_partitions(&mut self, record: Written) -> Verdict {
        let fact = record.fact;
        let newest = *self
            .newest
            .entry((fact.partition, fact.key))
            .or_insert(record);
        let has_moved = newest.partition != record.partition;
        let is_finished = self.is_done(&newest.fact) || self.excused.contains(&newest.fact);
        if has_moved && (fact.number < newest.fact.number || !is_finished) {
            return Err(Violation::Overtaken(fact));
        }
        if fact.number > newest.fact.number {
            self.newest.insert((fact.partition, fact.key), record);
        }
        self.note("moved", has_moved);
        Ok(())
    }

    /// The record must run again before any later one of its key.
    pub fn fail(&mut self, attempt: Attempt) {
        let Fact { key, number, .. } = attempt.record.fact;
        if attempt.ordered {
            (self.begun.entry((attempt.assignment, key)))
                .and_modify(|last| *last = (number - 1).min(*last));
        }
    }

    pub fn succeed(&mut self, attempt: Attempt) {
        let fact = attempt.record.fact;
        let last = self.done.entry(fact).or_insert(attempt);
        // A handler that outlived its assignment may end after the new owner's.
        if attempt.turn > last.turn {
            *last = attempt;
        }
        let highest = self.sink.entry((fact.partition, fact.key)).or_default();
        *highest = fact.number.max(*highest);
    }

    pub fn done_count(&self) -> usize {
        self.done.len()
    }

    pub fn is_done(&self, fact: &Fact) -> bool {
        self.done.contains_key(fact)
    }

    pub fn next_in_sink(&self, fact: Fact) -> i64 {
        self.sink
            .get(&(fact.partition, fact.key))
            .map_or(-1, |highest| highest + 1)
    }

    pub fn note(&mut self, hazard: &'static str, met: bool) {
        if met {
            self.coverage.insert(hazard);
        }
    }

    /// `logs` is one partition in every cluster, and `logs[cluster]` is to be committed at `offset`.
    pub fn commit(&self, logs: &[&Log], cluster: usize, offset: i64) -> Verdict {
        if logs[cluster].rewritten {
            return Ok(());
        }
        // Of a record that was sent twice, one copy is enough.
        let copy_remains = |fact| {
            logs.iter().enumerate().any(|(other, log)| {
                let from = if other == cluster {
                    offset
                } else {
                    log.committed_offset()
                };
                log.from(from).iter().any(|record| record.fact == fact)
            })
        };
        let uncommitted = logs[cluster].from(logs[cluster].committed_offset());
        let mut passed = uncommitted
            .iter()
            .take_while(|record| record.offset < offset);
        match passed.find(|record| {
            !self.is_done(&record.fact)
                && !self.excused.contains(&record.fact)
                && !copy_remains(record.fact)
        }) {
            Some(record) => Err(Violation::CommittedUnfinished(record.fact)),
            None => Ok(()),
        }
    }

    /// Whatever was replayed, the last successful attempts at each key's records were in order.
    pub fn final_order(&self) -> Verdict {
        let mut latest = BTreeMap::new();
        for (fact, attempt) in self
            .done
            .iter()
            .filter(|(fact, attempt)| !attempt.record.wild && !self.excused.contains(fact))
        {
            let latest = latest.entry((fact.partition, fact.key)).or_insert(0);
            if attempt.turn < *latest {
                return Err(Violation::NotFollowedAgain(*fact));
            }
            if attempt.ordered {
                *latest = attempt.turn;
            }
        }
        Ok(())
    }
}
