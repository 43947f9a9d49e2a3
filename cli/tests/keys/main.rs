//! The commands that answer from keys alone. Expected partitions are those in tests/vectors.

mod clients;
mod files;
mod moves;
mod partition;
mod spread;
#[path = "../support/mod.rs"]
mod support;
