//! The sums behind `kpart compare`, `spread` and `moves`.
//!
//! This serves the command line and may change with it. Its JSON is the stable interface.

mod census;
mod moves;
mod observed;
mod spread;

pub use census::{Census, HeavyKey};
pub use moves::{Flow, Moves, Pileup};
pub use observed::{Encoding, Observation, encodings_of};
pub use spread::{Evenness, Load, SpreadVerdict};
