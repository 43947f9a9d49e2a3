//! Runs the built `kpart` as a user would.

use std::io::{Seek, Write};
use std::process::Command;

pub struct Run {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// `arguments` are split at spaces, and `input` is standard input.
pub fn kpart(arguments: &str, input: impl AsRef<[u8]>) -> Run {
    let mut stdin = tempfile::tempfile().unwrap();
    stdin.write_all(input.as_ref()).unwrap();
    stdin.rewind().unwrap();
    let output = command(arguments).stdin(stdin).output().unwrap();
    Run {
        status: output.status.code().unwrap(),
        stdout: output.stdout,
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

pub fn command(arguments: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_kpart"));
    command.args(arguments.split(' '));
    command
}

impl Run {
    /// Standard output of a run that exited with 0.
    #[track_caller]
    pub fn text(&self) -> &str {
        assert_eq!(self.status, 0, "{}", self.stderr);
        str::from_utf8(&self.stdout).unwrap()
    }

    #[track_caller]
    pub fn json(&self) -> serde_json::Value {
        serde_json::from_str(self.text()).unwrap()
    }

    #[track_caller]
    pub fn assert_refused(&self, cause: &str) {
        assert_eq!(self.status, 2, "{}", self.stderr);
        assert!(self.stderr.contains(cause), "{}", self.stderr);
    }
}
