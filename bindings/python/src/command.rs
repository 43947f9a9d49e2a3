//! The `kpart` command, which the package installs as a script.

use std::ffi::OsString;
use std::panic::catch_unwind;

use pyo3::prelude::*;

/// As a Rust program exits. An exception would exit with 1, which tells scripts of a finding.
const EXIT_ON_PANIC: u8 = 101;

/// Runs the command, and returns its exit status. The first argument is the program's name.
#[pyfunction]
pub fn run_command(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| catch_unwind(|| kpart_cli::main(arguments)).unwrap_or(EXIT_ON_PANIC))
}
