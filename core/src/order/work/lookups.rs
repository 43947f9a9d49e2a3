//! Questions to the user's sink about a key's next sequence number.

use std::collections::{BTreeMap, VecDeque};

use crate::order::context::Context;
use crate::order::notice::{Place, show_cause, show_key};
use crate::order::{ErrorKind, Outcome};

/// A question that is asked on behalf of the record `id`.
pub struct Lookup {
    pub id: u64,
    pub lane: usize,
    /// `None` once nobody waits for the answer.
    pub key: Option<Vec<u8>>,
}

#[derive(Default)]
pub struct Lookups {
    waiting: VecDeque<Lookup>,
    /// Those of partitions that the user has paused.
    paused: Vec<Lookup>,
    running: BTreeMap<u64, Lookup>,
}

impl Lookups {
    pub fn ask(&mut self, lookup: Lookup, paused: bool) {
        match paused {
            true => self.paused.push(lookup),
            false => self.waiting.push_back(lookup),
        }
    }

    pub fn set_paused(&mut self, lane: usize, paused: bool) {
        for lookup in std::mem::take(&mut self.waiting) {
            let pauses = paused && lookup.lane == lane;
            self.ask(lookup, pauses);
        }
        let resumes = |lookup: &mut Lookup| !paused && lookup.lane == lane;
        self.waiting.extend(self.paused.extract_if(.., resumes));
    }

    pub fn forget(&mut self, lane: usize) {
        self.waiting.retain(|lookup| lookup.lane != lane);
        self.paused.retain(|lookup| lookup.lane != lane);
        for lookup in self.running.values_mut() {
            lookup.key.take_if(|_| lookup.lane == lane);
        }
    }

    pub fn any_waits(&self) -> bool {
        !self.waiting.is_empty()
    }

    pub fn running(&self) -> usize {
        self.running.len()
    }

    /// Gives the id of the next one's record.
    pub fn start(&mut self) -> Option<u64> {
        let lookup = self.waiting.pop_front()?;
        let id = lookup.id;
        self.running.insert(id, lookup);
        Some(id)
    }

    pub fn end(&mut self, id: u64) -> Option<Lookup> {
        self.running.remove(&id)
    }
}

impl Lookup {
    /// The key and its next number. A failure is fatal: going on without them could repeat or drop records.
    pub fn answer(
        self,
        outcome: Outcome<'_>,
        place: &Place,
        context: &mut Context,
    ) -> Option<(Vec<u8>, i64)> {
        let key = self.key?;
        let cause = match outcome {
            Outcome::Next(next) => return Some((key, next)),
            Outcome::Failed(cause) => show_cause(cause),
            _ => "it gave no number".to_owned(),
        };
        let text = format!("the lookup of {} failed: {cause}", show_key(Some(&key)));
        context.fail(ErrorKind::CallbackFailed.because(place.say(&text)));
        None
    }
}
