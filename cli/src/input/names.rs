//! The names that Kafka takes for topics and groups.

use anyhow::{Result, ensure};

pub const MAX_TOPIC_NAME: usize = 249;

pub fn is_in_topic_names(byte: u8) -> bool {
    byte.is_ascii_alphanumeric() || b"._-".contains(&byte)
}

pub fn parse_topic(name: &str) -> Result<String> {
    ensure!(
        (1..=MAX_TOPIC_NAME).contains(&name.len()) && name.bytes().all(is_in_topic_names),
        "a topic's name has 1 to {MAX_TOPIC_NAME} ASCII letters, digits, dots, hyphens or underscores"
    );
    Ok(name.to_owned())
}

pub fn parse_group(name: &str) -> Result<String> {
    ensure!(!name.is_empty(), "a group's name cannot be empty");
    Ok(name.to_owned())
}
