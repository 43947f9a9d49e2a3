//! The scheduler and the resequencer, in virtual time.

mod any_calls;
mod batches;
mod brokers;
mod commits;
mod control;
mod fairness;
mod growth;
mod jobs;
mod lease;
mod logs;
mod moves;
mod outages;
mod resequencer;
mod resequencing;
mod settings;
mod simulation;
mod topics;
mod world;
