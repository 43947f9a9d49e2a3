//! `kpart audit`, `joinable` and `trace` on dumps. Every placement comes from a dump in this folder.

mod bookmarks;
mod cases;
mod formats;
mod ordinary_files;
mod outputs;
mod records;
mod refusals;
#[allow(dead_code)]
#[path = "../support/mod.rs"]
mod support;
