//! Client settings that the guarantee needs, and those that would break it.

use super::Error;
use super::options::{Options, Order};

/// What a driver uses a Kafka client for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// The group member in the home cluster.
    Home,
    /// The reader of another cluster, which follows the home group's assignment.
    Follower,
    /// The reader of parked keys' records.
    Rereader,
}

/// Why a switch must stay off, if it must.
fn harm(name: &str) -> Option<&'static str> {
    Some(match name {
        "enable.auto.commit" | "auto.commit.enable" | "autoCommit" => {
            "it commits records that are still queued or running, and a crash then loses them"
        }
        "enable.auto.offset.store" | "eachBatchAutoResolve" => {
            "it marks records as finished when they are read, and a crash then loses them"
        }
        "go.events.channel.enable" => {
            "the channel delivers records from before a rebalance or seek as if they were new"
        }
        _ => return None,
    })
}

/// Refuses a librdkafka, confluent-kafka-go or kafkajs setting that would break the guarantee.
pub fn check_setting(name: &str, value: &str) -> Result<(), Error> {
    let off = ["false", "f", "0"]
        .iter()
        .any(|off| value.trim().eq_ignore_ascii_case(off));
    match harm(name) {
        Some(harm) if !off => Err(Error(format!(
            "{name}={value} is refused: {harm}. Leave it unset"
        ))),
        _ => Ok(()),
    }
}

/// Checks the user's librdkafka configuration, and returns the settings to lay over it.
pub fn librdkafka_settings(
    options: &Options,
    role: Role,
    config: &[(&str, &str)],
) -> Result<Vec<(String, String)>, Error> {
    for (name, value) in config {
        check_setting(name, value)?;
    }
    let given = |wanted: &str| {
        config
            .iter()
            .any(|(name, value)| *name == wanted && !value.is_empty())
    };
    if !given("group.id") {
        return Err(Error(
            "group.id is missing: every cluster needs one, to store its offsets".to_owned(),
        ));
    }
    // Without any, librdkafka waits for good and reports nothing.
    if !given("bootstrap.servers") && !given("metadata.broker.list") {
        return Err(Error("bootstrap.servers is missing".to_owned()));
    }
    let mut settings = vec![
        ("enable.auto.commit", "false"),
        ("enable.auto.offset.store", "false"),
        // The end-of-partition event steps over a trailing transaction marker, and shows that a source is idle.
        ("enable.partition.eof", "true"),
    ];
    if role == Role::Rereader {
        // Jumping over deleted records would lose a parked key's backlog unseen.
        settings.push(("auto.offset.reset", "error"));
        // It reads a little at a time, so a deep prefetch would only bring the parked backlog into memory.
        // The limit in bytes counts only values.
        settings.push(("queued.max.messages.kbytes", "1024"));
        settings.push(("queued.min.messages", "1000"));
    }
    // With a full prefetch queue, librdkafka by default fetches nothing for a second, which starves the workers.
    if !given("fetch.queue.backoff.ms") {
        settings.push(("fetch.queue.backoff.ms", "10"));
    }
    // That event, a resume and a seek all wait for the fetch in flight, by default for 500 ms.
    if !given("fetch.wait.max.ms") {
        let prompt = role == Role::Rereader || options.order == Order::Timestamp;
        settings.push(("fetch.wait.max.ms", if prompt { "10" } else { "100" }));
    }
    Ok(settings
        .into_iter()
        .map(|(name, value)| (name.to_owned(), value.to_owned()))
        .collect())
}

/// Refuses a topic whose partition counts differ between clusters. A negative count is unknown.
pub fn check_partition_counts(topic: &str, counts: &[i32]) -> Result<(), Error> {
    let mut known = counts.iter().enumerate().filter(|(_, count)| **count >= 0);
    let Some((first, expected)) = known.next() else {
        return Ok(());
    };
    match known.find(|(_, count)| *count != expected) {
        Some((other, count)) => Err(Error(format!(
            "partition counts differ: topic {topic:?} has {expected} partitions in cluster {first} and \
             {count} in cluster {other}, so one key's records would reach different consumers"
        ))),
        None => Ok(()),
    }
}
