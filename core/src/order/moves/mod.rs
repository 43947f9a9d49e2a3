//! Keeps each key's order while a topic's scheme or partition count changes. `docs/moves.md` explains the method.
//!
//! A record is *native* if the old placement puts its key in the partition where it lies, and has *arrived*
//! otherwise. A native record is *leaving* if the new placement puts its key elsewhere. Arrived records wait for
//! the native records of their key's old partition, which is their *source*. Native records wait for nothing, so
//! no wait can form a cycle.
//!
//! This module holds what concerns a whole topic. Each partition has its own `Gate`.

mod fit;
mod ongoing;
mod outlook;
mod placement;
mod sightings;
mod survey;
mod tracker;

pub(super) use self::ongoing::Move;
pub(super) use self::placement::Placement;
pub(super) use self::sightings::Sighting;
pub(super) use self::survey::{End, Survey};
pub(super) use self::tracker::Tracker;

/// The commit metadata that a move needs: room for a note with all its stragglers, and for a checkpoint.
pub(super) const METADATA_BYTES: usize = 2048;

/// Whether a limit on a commit's text, which leaves one byte for a client's NUL, allows a move.
pub(super) fn has_room_for_notes(limit: usize) -> bool {
    limit + 1 >= METADATA_BYTES
}

/// How long after one broker has a new partition count the others may still give the old one.
const PROPAGATION_MS: i64 = 250;
