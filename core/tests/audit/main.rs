//! Audits of made-up topics whose writers are known. Every random choice is seeded.

mod causes;
mod figures;
mod generator;
mod healthy;
mod joins;
mod limits;
mod merging;
mod no_false_all_clear;
mod simulations;
mod topic;
mod verdicts;
mod watching;
