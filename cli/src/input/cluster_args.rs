//! The arguments that say how to reach the brokers.

use std::path::PathBuf;

const SECRET_WORDS: [&str; 6] = [
    "password",
    "passphrase",
    "secret",
    "token",
    ".pem",
    ".config",
];

#[derive(Clone, Default, clap::Args)]
#[group(skip)]
pub struct ClusterArgs {
    /// The brokers, as HOST:PORT with commas between them
    #[arg(short, long)]
    pub brokers: Option<String>,
    /// A librdkafka property, as for kcat
    #[arg(short = 'X', value_name = "KEY=VALUE")]
    pub settings: Vec<String>,
    /// A file of such properties, or a Java client's
    #[arg(short = 'F', value_name = "FILE")]
    pub settings_file: Option<PathBuf>,
}

/// Whether a property's value must never be shown.
pub fn is_secret(name: &str) -> bool {
    SECRET_WORDS.iter().any(|word| name.contains(word))
}
