//! The rules of `kpart copy`, on topics in memory. tests/live runs them on a real broker.

mod check;
mod limits;
mod merge;
mod progress;
mod topic;
