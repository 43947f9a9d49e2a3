//! librdkafka's configuration from `-F`, `-X` and `-b`, kept read-only and with its secrets hidden.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use rdkafka::ClientConfig;
use rdkafka::error::KafkaError;

use super::java_settings;
use crate::input::source;
use crate::topic::args::ClusterArgs;

const MAX_FILE_BYTES: u64 = 1 << 20;
const BROKERS: &str = "bootstrap.servers";
const AUTHORITIES: [&str; 2] = ["ssl.ca.location", "ssl.ca.pem"];

/// A fetch is unpacked all at once, and gzip can shrink records a thousandfold.
const FETCHES_IN_MEMORY: usize = 1024;
/// A short queue keeps librdkafka within its share of `--max-memory`.
const DEFAULTS: [(&str, &str); 5] = [
    ("client.id", "kpart-audit"),
    ("fetch.queue.backoff.ms", "5"),
    ("fetch.wait.max.ms", "100"),
    ("queued.max.messages.kbytes", "4096"),
    ("queued.min.messages", "10000"),
];
/// A file that was written for an application cannot change these. With any other reset, records
/// that are deleted during the read would be passed over in silence.
const FORCED: [(&str, &str); 5] = [
    ("allow.auto.create.topics", "false"),
    ("auto.offset.reset", "error"),
    ("enable.auto.commit", "false"),
    ("enable.auto.offset.store", "false"),
    ("enable.partition.eof", "true"),
];
const IGNORED_PREFIXES: [&str; 2] = ["group.", "auto.commit."];
/// kcat takes a topic's properties with `topic.` before them. These have it in their own names.
const NAMED_TOPIC: [&str; 2] = ["topic.metadata.", "topic.blacklist"];
const SECRET_WORDS: [&str; 6] = [
    "password",
    "passphrase",
    "secret",
    "token",
    ".pem",
    ".config",
];

#[derive(Clone)]
pub struct Settings {
    pub config: ClientConfig,
    secrets: Vec<String>,
}

impl Settings {
    pub fn new(args: &ClusterArgs, max_memory: usize) -> Result<Self> {
        let mut settings = Self {
            config: ClientConfig::new(),
            secrets: Vec::new(),
        };
        if let Some(path) = &args.settings_file {
            let added = source::open(path, false)
                .and_then(|file| settings.add_file(file.into_checked_text()?));
            added.with_context(|| source::name(path))?;
        }
        for (setting, number) in args.settings.iter().zip(1..) {
            let added = settings.add(setting);
            added.with_context(|| format!("-X number {number}"))?;
        }
        let config = &mut settings.config;
        if let Some(brokers) = &args.brokers {
            config.set(BROKERS, brokers);
        }
        let has_brokers = config.get(BROKERS).is_some_and(|list| !list.is_empty());
        ensure!(has_brokers, "give the brokers with -b, or as {BROKERS}");
        for (name, value) in DEFAULTS {
            if config.get(name).is_none() {
                config.set(name, value);
            }
        }
        // With OpenSSL compiled in, librdkafka finds the system's authorities, and ignores this variable.
        if cfg!(feature = "vendored")
            && AUTHORITIES.iter().all(|name| config.get(name).is_none())
            && let Ok(file) = std::env::var("SSL_CERT_FILE")
            && !file.is_empty()
        {
            config.set("ssl.ca.location", file);
        }
        // librdkafka refuses a fetch that is smaller than a message. A broker sends a larger batch anyway.
        let limits = ["fetch.max.bytes", "message.max.bytes"];
        if limits.iter().all(|name| config.get(name).is_none()) {
            let bytes = (max_memory / FETCHES_IN_MEMORY).min(1 << 20);
            for name in limits {
                config.set(name, bytes.to_string());
            }
        }
        for (name, value) in FORCED {
            config.set(name, value);
        }
        Ok(settings)
    }

    pub fn brokers(&self) -> &str {
        self.config.get(BROKERS).unwrap_or_default()
    }

    /// A message from librdkafka or a broker, fit for a terminal.
    pub fn safe(&self, message: &str) -> String {
        let hide = |message: String, secret: &String| message.replace(secret, "[secret]");
        let hidden = self.secrets.iter().fold(message.to_owned(), hide);
        hidden.replace('\n', " ")
    }

    fn add_file(&mut self, file: impl Read) -> Result<()> {
        let mut text = String::new();
        let length = file.take(MAX_FILE_BYTES + 1).read_to_string(&mut text)?;
        ensure!(
            length as u64 <= MAX_FILE_BYTES,
            "it is larger than the limit of 1 MiB"
        );
        for (line, number) in java_settings::logical_lines(&text) {
            self.add(&line).with_context(|| format!("line {number}"))?;
        }
        Ok(())
    }

    /// Its errors cite nothing that might be part of a secret.
    fn add(&mut self, setting: &str) -> Result<()> {
        let (name, value) = setting.split_once('=').context("expected property=value")?;
        let (name, value) = match name.ends_with(' ') {
            true => (name.trim(), value.trim_start()),
            false => (name, value),
        };
        let is_name = |byte: u8| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'.' | b'_');
        ensure!(
            !name.is_empty() && name.bytes().all(is_name),
            "expected a librdkafka property's name, in lower case, before the ="
        );
        // One property under two names would be set in no fixed order, and could beat a forced one.
        let name = match name {
            "metadata.broker.list" => BROKERS,
            "sasl.mechanisms" => "sasl.mechanism",
            _ if NAMED_TOPIC.iter().any(|it| name.starts_with(it)) => name,
            _ => name.trim_start_matches("topic."),
        };
        if IGNORED_PREFIXES.iter().any(|it| name.starts_with(it)) {
            return Ok(());
        }
        let translated = java_settings::translate(name, value)?;
        translated
            .into_iter()
            .try_for_each(|(name, value)| self.set(name, value))
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        if !value.is_empty() && SECRET_WORDS.iter().any(|word| name.contains(word)) {
            self.secrets.push(value.to_owned());
        }
        match ClientConfig::new().set(name, value).create_native_config() {
            Ok(_) => self.config.set(name, value),
            Err(KafkaError::ClientConfig(_, reason, ..)) => bail!("{}", self.safe(&reason)),
            Err(_) => bail!("the value of {name} is not valid"),
        };
        Ok(())
    }
}
