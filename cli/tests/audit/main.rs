//! `kpart audit` on dumps. Every placement here comes from a dump that kcat wrote.

mod formats;
mod outputs;
mod records;
mod refusals;
#[allow(dead_code)]
#[path = "../support/mod.rs"]
mod support;
