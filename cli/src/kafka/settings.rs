//! librdkafka's configuration from `-F`, `-X` and `-b`, with its secrets hidden.

use std::io::Read;

use anyhow::{Context, Result, bail, ensure};
use rdkafka::ClientConfig;
use rdkafka::error::{KafkaError, RDKafkaErrorCode as Code};

use super::{Failure, java_settings};
use crate::input::{ClusterArgs, is_secret, source};

const MAX_FILE_BYTES: u64 = 1 << 20;
const BROKERS: &str = "bootstrap.servers";
const AUTHORITIES: [&str; 2] = ["ssl.ca.location", "ssl.ca.pem"];

/// One property under two names would be set in no fixed order, and could beat a forced one.
const ALIASES: [(&str, &str); 9] = [
    ("compression.codec", "compression.type"),
    ("fetch.message.max.bytes", "max.partition.fetch.bytes"),
    ("max.in.flight.requests.per.connection", "max.in.flight"),
    ("message.send.max.retries", "retries"),
    ("message.timeout.ms", "delivery.timeout.ms"),
    ("metadata.broker.list", BROKERS),
    ("queue.buffering.max.ms", "linger.ms"),
    ("request.required.acks", "acks"),
    ("sasl.mechanisms", "sasl.mechanism"),
];
const IGNORED_PREFIXES: [&str; 2] = ["group.", "auto.commit."];
/// kcat takes a topic's properties with `topic.` before them. These have it in their own names.
const NAMED_TOPIC: [&str; 2] = ["topic.metadata.", "topic.blacklist"];

#[derive(Clone)]
pub struct Settings {
    pub config: ClientConfig,
    secrets: Vec<String>,
}

impl Settings {
    pub fn new(args: &ClusterArgs, client_id: &str) -> Result<Self> {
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
        // With OpenSSL compiled in, librdkafka finds the system's authorities, and ignores this variable.
        if cfg!(feature = "vendored")
            && AUTHORITIES.iter().all(|name| config.get(name).is_none())
            && let Ok(file) = std::env::var("SSL_CERT_FILE")
            && !file.is_empty()
        {
            config.set("ssl.ca.location", file);
        }
        settings.prefer("client.id", client_id);
        Ok(settings)
    }

    /// For a command that outlasts a restart of every broker. If librdkafka started afresh then, it
    /// would go on waiting for the connections to groups' coordinators that it had closed.
    pub fn keeping_brokers(mut self) -> Self {
        self.prefer("metadata.recovery.strategy", "none");
        self.prefer("reconnect.backoff.max.ms", 2000);
        self
    }

    /// Sets a property unless the user has.
    pub fn prefer(&mut self, name: &str, value: impl ToString) {
        if self.config.get(name).is_none() {
            self.force(name, value);
        }
    }

    pub fn force(&mut self, name: &str, value: impl ToString) {
        self.config.set(name, value.to_string());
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

    /// Without a `reason`, the code describes itself.
    pub(super) fn failure(&self, code: Code, reason: &str) -> Failure {
        let reason = match reason {
            "" => code.to_string(),
            _ => self.safe(reason),
        };
        Failure { code, reason }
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
        let name = match NAMED_TOPIC.iter().any(|it| name.starts_with(it)) {
            true => name,
            false => name.trim_start_matches("topic."),
        };
        let name = ALIASES
            .iter()
            .find(|it| it.0 == name)
            .map_or(name, |it| it.1);
        if IGNORED_PREFIXES.iter().any(|it| name.starts_with(it)) {
            return Ok(());
        }
        let translated = java_settings::translate(name, value)?;
        translated
            .into_iter()
            .try_for_each(|(name, value)| self.set(name, value))
    }

    fn set(&mut self, name: &str, value: &str) -> Result<()> {
        if !value.is_empty() && is_secret(name) {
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
