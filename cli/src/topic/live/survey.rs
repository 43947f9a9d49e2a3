//! The topics that patterns choose, and their offsets at one moment.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use kpart::PartitionCount;

use super::plan::Log;
use crate::input::patterns::TopicChoice;
use crate::kafka::{Cluster, Edge};

/// Each topic, or why it cannot be read. A pattern that matches no topic is listed as one.
pub type Survey = BTreeMap<String, Result<Surveyed>>;

pub struct Surveyed {
    pub count: PartitionCount,
    pub leaders: Vec<i32>,
    pub log: Log,
}

/// Fails only if the brokers cannot list their topics.
pub fn survey(cluster: &Cluster, choice: &TopicChoice) -> Result<Survey> {
    let mut listed = cluster.topics()?;
    let mut survey = Survey::new();
    for pattern in &choice.patterns {
        if !listed.iter().any(|it| pattern.matches(&it.name)) {
            let reason = anyhow!("no such topic exists, or the account may not describe it");
            survey.insert(pattern.to_string(), Err(reason));
        }
    }
    listed.retain(|it| choice.has(&it.name));
    let mut led = Vec::new();
    for topic in listed {
        match topic.leaders {
            Ok(leaders) => led.push((topic.name, leaders)),
            Err(reason) => drop(survey.insert(topic.name, Err(reason))),
        }
    }
    let asked = Vec::from_iter(led.iter().map(|it| (it.0.as_str(), &it.1[..])));
    // In this order, no start lies past its end.
    let starts = cluster.edges_of_many(&asked, Edge::Start);
    let ends = cluster.edges_of_many(&asked, Edge::End);
    for ((name, leaders), (starts, ends)) in led.into_iter().zip(starts.into_iter().zip(ends)) {
        let surveyed = || {
            Ok(Surveyed {
                count: PartitionCount::new(leaders.len() as i64)?,
                log: Log {
                    starts: starts?,
                    ends: ends?,
                },
                leaders,
            })
        };
        survey.insert(name, surveyed());
    }
    Ok(survey)
}
