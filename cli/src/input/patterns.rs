//! The arguments that choose among a cluster's topics.

use std::fmt;
use std::str::FromStr;

use anyhow::{Error, Result, anyhow, ensure};
use regex::Regex;

use super::names::is_in_topic_names;

/// Kafka's own topics start with this, and are not partitioned by their keys.
const INTERNAL: &str = "__";

#[derive(Clone, clap::Args)]
#[group(skip)]
pub struct TopicChoice {
    /// A topic, a pattern such as 'orders-*', or a regular expression; repeat it for more [default: all]
    #[arg(short = 't', long = "topic", value_name = "PATTERN")]
    pub patterns: Vec<Pattern>,
    /// Leave out the topics that match this; repeat it for more
    #[arg(long, value_name = "PATTERN")]
    exclude: Vec<Pattern>,
}

#[cfg_attr(not(feature = "live"), expect(dead_code))]
impl TopicChoice {
    pub fn has(&self, topic: &str) -> bool {
        let is_chosen = match topic.starts_with(INTERNAL) {
            true => {
                (self.patterns.iter()).any(|it| it.text.starts_with(INTERNAL) && it.matches(topic))
            }
            false => self.patterns.is_empty() || self.patterns.iter().any(|it| it.matches(topic)),
        };
        is_chosen && !self.exclude.iter().any(|it| it.matches(topic))
    }
}

/// It must match a topic's whole name.
#[derive(Clone)]
pub struct Pattern {
    text: String,
    regex: Regex,
}

impl Pattern {
    pub fn matches(&self, topic: &str) -> bool {
        self.regex.is_match(topic)
    }
}

impl FromStr for Pattern {
    type Err = Error;

    fn from_str(text: &str) -> Result<Self> {
        ensure!(!text.is_empty(), "a pattern cannot be empty");
        // Shells spell any text as `*` and Kafka's tools as `.*`, and names are full of dots.
        let expression = match text.bytes().all(|it| it == b'*' || is_in_topic_names(it)) {
            true => (text.replace(".*", "*").replace('.', r"\.")).replace('*', ".*"),
            false => text.to_owned(),
        };
        // Alone first, so that a stray bracket cannot close the group around it.
        let regex =
            Regex::new(&expression).and_then(|_| Regex::new(&format!("^(?:{expression})$")));
        let regex = regex
            .map_err(|error| anyhow!("it is no name with *, and no regular expression: {error}"))?;
        let text = text.to_owned();
        Ok(Self { text, regex })
    }
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
