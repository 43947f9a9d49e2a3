//! Asks the brokers about the topics, again and again. It has a thread of its own, so that a broker
//! that does not answer holds up no other broker's records, and a client of its own, so that its
//! requests do not each wait behind a fetch.

use std::collections::BTreeMap;
use std::sync::mpsc::{Receiver, sync_channel};
use std::time::{Duration, Instant};

use anyhow::Result;

use crate::input::patterns::TopicChoice;
use crate::kafka::Cluster;
use crate::topic::live::{Surveyed, survey};

/// The pause is ten times as long as the asking took, within these bounds.
const PAUSES: (Duration, Duration) = (Duration::from_secs(1), Duration::from_secs(4));
const PAUSE_AFTER_FAILURE: Duration = Duration::from_millis(500);
/// A topic's cleanup policy seldom changes, and is costly to ask for.
const POLICY_LIFE: Duration = Duration::from_secs(300);

pub struct Sighting {
    /// It shows every change from before this time.
    pub began: Instant,
    /// Each topic, or why it cannot be read.
    pub topics: BTreeMap<String, Result<Seen>>,
}

pub struct Seen {
    pub topic: Surveyed,
    pub id: Option<String>,
    pub is_compacted: bool,
}

struct Lookout {
    cluster: Cluster,
    /// The client that fetches, and the topics as it has last been told of them.
    reader: &'static Cluster,
    known_to_reader: Vec<(String, Option<String>, Vec<i32>)>,
    choice: TopicChoice,
    /// Whether each topic is compacted.
    policies: BTreeMap<String, bool>,
    policies_since: Instant,
}

pub fn start(
    cluster: Cluster,
    reader: &'static Cluster,
    choice: TopicChoice,
) -> Receiver<Result<Sighting>> {
    let (sender, receiver) = sync_channel(0);
    let mut lookout = Lookout {
        cluster,
        reader,
        known_to_reader: Vec::new(),
        choice,
        policies: BTreeMap::new(),
        policies_since: Instant::now(),
    };
    std::thread::spawn(move || {
        loop {
            let started = Instant::now();
            let sighting = lookout.look();
            let pause = match sighting {
                Ok(_) => (started.elapsed() * 10).clamp(PAUSES.0, PAUSES.1),
                Err(_) => PAUSE_AFTER_FAILURE,
            };
            if sender.send(sighting).is_err() {
                return;
            }
            lookout.cluster.serve_events();
            reader.serve_events();
            std::thread::sleep(pause);
        }
    });
    receiver
}

impl Lookout {
    fn look(&mut self) -> Result<Sighting> {
        let began = Instant::now();
        let surveyed = survey(&self.cluster, &self.choice)?;
        let readable = surveyed.iter().filter(|it| it.1.is_ok());
        let mut names = Vec::from_iter(readable.map(|it| it.0.as_str()));
        let mut ids = self.cluster.topic_ids(&names).unwrap_or_default();

        if self.policies_since.elapsed() > POLICY_LIFE {
            (self.policies, self.policies_since) = (BTreeMap::new(), Instant::now());
        }
        self.policies.retain(|name, _| surveyed.contains_key(name));
        names.retain(|&name| !self.policies.contains_key(name));
        let compacted = self.cluster.compacted_topics(&names);
        (self.policies).extend(
            names
                .iter()
                .map(|&it| (it.to_owned(), compacted.contains(it))),
        );

        let seen = |(name, topic): (String, Result<Surveyed>)| {
            let (id, is_compacted) = (ids.remove(&name), self.policies.get(&name) == Some(&true));
            (
                name,
                topic.map(|topic| Seen {
                    topic,
                    id,
                    is_compacted,
                }),
            )
        };
        let topics = surveyed.into_iter().map(seen).collect();
        let sighting = Sighting { began, topics };
        self.inform_reader(&sighting);
        Ok(sighting)
    }

    /// librdkafka would go on using its old partitions and leaders for minutes.
    fn inform_reader(&mut self, sighting: &Sighting) {
        let layouts = sighting.topics.iter().filter_map(|(name, seen)| {
            let seen = seen.as_ref().ok()?;
            Some((name.clone(), seen.id.clone(), seen.topic.leaders.clone()))
        });
        let layouts = Vec::from_iter(layouts);
        if layouts != self.known_to_reader && self.reader.topics().is_ok() {
            self.known_to_reader = layouts;
        }
    }
}
