//! Whether a reader has been told to read a partition.

/// A reader's records are accepted from when it is told to start until the read is interrupted. A
/// reader performs each request before it polls again, so no record of an earlier read can arrive
/// later.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub enum Reading {
    #[default]
    Off,
    On,
    /// The reader has yet to be told to stop.
    Interrupted,
}

/// What a reader must be told.
pub struct Change {
    pub stop: bool,
    pub start: bool,
}

impl Reading {
    pub fn is_on(self) -> bool {
        self == Self::On
    }

    pub fn interrupt(&mut self) {
        if self.is_on() {
            *self = Self::Interrupted;
        }
    }

    /// Moves to the `wanted` state, and returns what the reader must be told.
    pub fn change_to(&mut self, wanted: bool) -> Change {
        let before = std::mem::replace(self, if wanted { Self::On } else { Self::Off });
        Change {
            stop: before != Self::Off && before != *self,
            start: wanted && !before.is_on(),
        }
    }
}
