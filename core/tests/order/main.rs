//! The scheduler and the resequencer, in virtual time.

mod any_calls;
mod brokers;
mod commits;
mod fairness;
mod jobs;
mod logs;
mod resequencer;
mod resequencing;
mod settings;
mod simulation;
mod world;
