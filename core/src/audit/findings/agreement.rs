//! The ways for several writers to agree on one scheme, and each client's setting for it.

use serde::Serialize;

use crate::audit::Writer;
use crate::audit::examine::Topic;
use crate::{Client, JavaFix, Scheme};

/// One scheme that every producer could use.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Way {
    /// The scheme.
    pub scheme: Scheme,
    /// The keys that some producer would send to another partition than it has so far.
    pub moved_keys: u64,
    /// Their fraction of all keys.
    pub moved_key_share: f64,
    /// The partition that would get every empty key, where they are spread now.
    pub empty_keys_pile_on: Option<i32>,
    /// The writers that would have to change.
    pub changes: Vec<Change>,
}

/// How the producers behind one writer change.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Change {
    /// Their scheme today.
    pub from: Scheme,
    /// A scheme does not show which client it was, so there is one for each that it may be.
    pub settings: Vec<Setting>,
}

/// What to set in some clients.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Setting {
    /// The clients.
    pub clients: Vec<&'static str>,
    /// The setting.
    pub setting: String,
}

/// The clients that can be set to a scheme other than Java's.
const OTHER_SETTINGS: [(Scheme, &str, &str); 8] = [
    (
        Scheme::Crc32,
        "librdkafka and its wrappers",
        "partitioner=consistent_random",
    ),
    (
        Scheme::Crc32,
        "sarama",
        "sarama.NewConsistentCRCHashPartitioner",
    ),
    (Scheme::Crc32, "kafka-go", "Balancer: kafka.CRC32Balancer{}"),
    (
        Scheme::Fnv1a,
        "librdkafka and its wrappers",
        "partitioner=fnv1a_random",
    ),
    (Scheme::Fnv1a, "kafka-go", "Balancer: &kafka.Hash{}"),
    (
        Scheme::Fnv1aMask,
        "sarama",
        "sarama.NewReferenceHashPartitioner",
    ),
    (
        Scheme::Fnv1aMask,
        "kafka-go",
        "Balancer: &kafka.ReferenceHash{}",
    ),
    (
        Scheme::KafkajsLegacy,
        "kafkajs",
        "createPartitioner: Partitioners.LegacyPartitioner",
    ),
];

/// The schemes that the writers could agree on, the one that moves the fewest keys first. If the
/// user expects a scheme, it is the only one.
pub fn ways(topic: &Topic, writers: &[&Writer]) -> Vec<Way> {
    let mut schemes = Vec::from_iter(topic.options.expect.and_then(|rule| rule.scheme()));
    if schemes.is_empty() {
        let in_use = writers.iter().map(|writer| writer.schemes[0]);
        schemes.extend(in_use.chain([Scheme::Murmur2]));
        schemes.sort();
        schemes.dedup();
    }
    let index = &topic.placed.index;
    let way = |scheme: Scheme| {
        let mut others = Vec::from_iter(writers.iter().filter(|it| !it.schemes.contains(&scheme)));
        others.sort_by_key(|it| it.schemes[0]);
        others.dedup_by_key(|it| it.schemes[0]);
        let moved_keys = topic.placed.keys_moved_by(scheme);
        Way {
            scheme,
            moved_keys,
            moved_key_share: moved_keys as f64 / index.weigh(index.keys()) as f64,
            empty_keys_pile_on: topic
                .empty_keys_pile_on(scheme)
                .filter(|_| scheme != Scheme::Crc32),
            changes: Vec::from_iter(others.into_iter().map(|it| change(it, scheme))),
        }
    };
    let mut ways = Vec::from_iter(schemes.into_iter().map(way));
    ways.sort_by_key(|way| way.moved_keys);
    ways
}

/// What the present writers must change to match the expected scheme, if any must.
pub fn way_to_expected(topic: &Topic) -> Option<Way> {
    topic.options.expect?;
    ways(topic, &topic.current_writers())
        .pop()
        .filter(|way| !way.changes.is_empty())
}

fn change(writer: &Writer, target: Scheme) -> Change {
    let mut settings = match target {
        Scheme::Murmur2 => settings_for_java(&writer.clients),
        _ => (OTHER_SETTINGS.iter().filter(|it| it.0 == target))
            .map(|&(_, client, setting)| Setting {
                clients: vec![client],
                setting: setting.to_owned(),
            })
            .collect(),
    };
    if target != Scheme::Murmur2 || settings.is_empty() {
        settings.push(Setting {
            clients: vec![if settings.is_empty() {
                "any client"
            } else {
                "any other client"
            }],
            setting: format!("a custom partitioner that places keys by {target}"),
        });
    }
    Change {
        from: writer.schemes[0],
        settings,
    }
}

/// Clients with the same setting share a row, and those with a setting come first.
fn settings_for_java(clients: &[&'static Client]) -> Vec<Setting> {
    let mut clients = clients.to_vec();
    clients.sort_by_key(|client| !matches!(client.fix, JavaFix::Setting(_)));
    let mut settings: Vec<Setting> = Vec::new();
    for client in clients {
        let Some(setting) = client.fix.advice() else {
            continue;
        };
        match settings.iter_mut().find(|it| it.setting == setting) {
            Some(same) => same.clients.push(client.name),
            None => settings.push(Setting {
                clients: vec![client.name],
                setting,
            }),
        }
    }
    settings
}
