//! The scheduler and the resequencer, in virtual time.

mod any_calls;
mod behaviour;
mod clusters;
mod faults;
mod resequencer;
mod rig;
mod settings;
mod simulation;
