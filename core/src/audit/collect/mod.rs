//! The first stage: records go into summaries of bounded size, which can be merged.

mod arena;
mod gate;
mod key_table;
mod leader;
mod names;
mod placement;
mod sample;
mod specimen;
mod stream;
mod totals;
mod window;

pub(super) use arena::Arena;
pub(super) use gate::{Checks, Gate, Presence, keys_for_proof};
pub(super) use key_table::Kept;
pub(super) use names::{ABSENT, Names, OVERFLOW, Renumbering};
pub(super) use placement::{Ending, Placement, Trust};
pub(super) use sample::Sample;
pub(super) use specimen::Specimen;
pub(super) use stream::{Collected, Sighting, Stream, inversions};
pub(super) use totals::{Tally, Totals, is_placeholder};
pub use window::Start;
pub(super) use window::{Window, Zone};

/// What the allocator adds to each block.
const ALLOCATION_BYTES: usize = 16;
