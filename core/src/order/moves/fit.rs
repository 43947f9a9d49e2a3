//! Learns which scheme places a topic's keys, so that the consumer knows where they were when the topic grows.

use super::Placement;
use crate::{PartitionCount, Scheme};

/// A scheme is trusted once the odds against its fitting by chance are this long. It is a guess before that.
const SURE_ODDS: u64 = 1_000_000;
const GUESS_ODDS: u64 = 100;
/// The longest rest, in descriptions of the topic. That is about five minutes.
const LONGEST_REST: u32 = 64;

pub struct Fit {
    pub count: PartitionCount,
    state: State,
    /// The last scheme that was trusted.
    former: Option<Scheme>,
    next_rest: u32,
    /// Some clients scatter the empty key whatever their scheme, so its misfit is no evidence against one.
    misfit_is_empty: bool,
    scatters_empty: bool,
}

enum State {
    /// `keys` has the hash of each key that all of `schemes` fit.
    Learning {
        schemes: Vec<Scheme>,
        keys: Vec<u64>,
    },
    Sure(Scheme),
    /// No scheme fitted. Trying all of them is slow, so that waits for this many descriptions of the topic.
    Resting(u32),
}

impl State {
    fn learning() -> Self {
        let (schemes, keys) = (Scheme::ALL.to_vec(), Vec::new());
        Self::Learning { schemes, keys }
    }
}

impl Fit {
    pub fn new(count: PartitionCount) -> Self {
        Self {
            count,
            state: match count.get() {
                // Every scheme fits one partition.
                1 => State::Resting(u32::MAX),
                _ => State::learning(),
            },
            former: None,
            next_rest: 1,
            misfit_is_empty: false,
            scatters_empty: false,
        }
    }

    pub fn sure(&self) -> Option<Scheme> {
        match self.state {
            State::Sure(scheme) => Some(scheme),
            _ => None,
        }
    }

    /// The likeliest placement.
    pub fn guess(&self) -> Placement {
        let scheme = match &self.state {
            State::Sure(scheme) => Some(*scheme),
            State::Learning { schemes, keys } if self.odds(keys) >= GUESS_ODDS => Some(schemes[0]),
            _ => self.former,
        };
        let count = self.count;
        Placement { scheme, count }
    }

    /// Whether a record that was taken in may not fit the scheme.
    pub fn may_contradict(&self, scheme: Scheme) -> bool {
        match &self.state {
            State::Learning { schemes, .. } => !schemes.contains(&scheme),
            State::Sure(own) => *own != scheme,
            State::Resting(_) => true,
        }
    }

    fn odds(&self, keys: &[u64]) -> u64 {
        (self.count.get() as u64).saturating_pow(keys.len() as u32)
    }

    /// Learns from a key. Returns false if it contradicts a trusted scheme.
    #[inline]
    pub fn accepts(&mut self, key: &[u8], hash: u64, partition: i32) -> bool {
        match self.state {
            State::Sure(scheme) if scheme.partition(key, self.count) != partition => {
                let is_excused = key.is_empty() && self.scatters_empty;
                self.misfit_is_empty = key.is_empty() && !is_excused;
                is_excused
            }
            State::Learning { .. } if !key.is_empty() => {
                self.learn(key, hash, partition);
                true
            }
            _ => true,
        }
    }

    #[cold]
    fn learn(&mut self, key: &[u8], hash: u64, partition: i32) {
        let State::Learning {
            mut schemes,
            mut keys,
        } = std::mem::replace(&mut self.state, State::Resting(0))
        else {
            return;
        };
        schemes.retain(|scheme| scheme.partition(key, self.count) == partition);
        if !keys.contains(&hash) {
            keys.push(hash);
        }
        match schemes.first() {
            None => self.give_up(),
            Some(&scheme) if self.odds(&keys) >= SURE_ODDS => self.state = State::Sure(scheme),
            Some(_) => self.state = State::Learning { schemes, keys },
        }
    }

    /// Trusts a scheme that another member does, unless this one has reason not to.
    pub fn adopt(&mut self, scheme: Scheme) {
        if !self.may_contradict(scheme) {
            self.state = State::Sure(scheme);
        }
    }

    /// The last key that it did not accept has turned out to be no sign of a growth.
    pub fn misfit_is_confirmed(&mut self) {
        match self.misfit_is_empty {
            true => self.scatters_empty = true,
            false => self.give_up(),
        }
    }

    fn give_up(&mut self) {
        self.former = self.sure().or(self.former);
        self.state = State::Resting(self.next_rest);
        self.next_rest = (self.next_rest * 2).min(LONGEST_REST);
    }

    /// The topic still has the same count. A rest ends only now, so that no record that passed unchecked can
    /// have come after a growth.
    pub fn count_is_confirmed(&mut self) {
        match &mut self.state {
            State::Resting(..=1) => self.state = State::learning(),
            State::Resting(left) => *left -= 1,
            _ => {}
        }
    }
}
