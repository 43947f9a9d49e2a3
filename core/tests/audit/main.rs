//! Audits of made-up topics whose writers are known. Every random choice is seeded.

mod figures;
mod limits;
mod simulations;
mod topic;
mod verdicts;
