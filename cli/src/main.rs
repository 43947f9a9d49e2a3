//! The `kpart` command.

use std::process::ExitCode;

fn main() -> ExitCode {
    kpart_cli::main(std::env::args_os()).into()
}
