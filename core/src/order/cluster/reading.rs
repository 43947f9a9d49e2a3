//! Whether a reader has a partition, as far as it has been told.

/// A reader's records are believed from when it is told to start, until the read is interrupted.
/// It performs each request before it polls again, so no record of an earlier read can come later.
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

    /// Brings it to what is `wanted`.
    pub fn change_to(&mut self, wanted: bool) -> Change {
        let before = std::mem::replace(self, if wanted { Self::On } else { Self::Off });
        Change {
            stop: before != Self::Off && before != *self,
            start: wanted && !before.is_on(),
        }
    }
}
