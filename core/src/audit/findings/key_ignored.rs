//! A key's records are as scattered as chance would leave them.

use super::support::{collision_rate, splits, step_rate};
use super::{Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::histogram;
use crate::words::{partitions, percent, some_of};
use crate::{Client, ClientKind};

/// With fewer repeats, only the order of the partitions can show that the key is ignored.
const MIN_REPEATS: u64 = 5;
const MIN_SEQUENCE: usize = 20;
/// The most often that two records of a key may share a partition, on a scale from chance (0) to
/// always (1). Two stable hashes give 0.5.
const SCATTERED: f64 = 0.3;

pub fn find(topic: &Topic) -> Option<Finding> {
    let strays = topic.strays()?;
    let (mut repeating, mut scattered, mut repeats, mut meetings) = (0, 0, 0, 0.0);
    for placements in strays.placements.chunk_by(|a, b| a.0 == b.0) {
        let pairs = |records: u64| records as f64 * (records as f64 - 1.0);
        let records: u64 = placements.iter().map(|it| it.1.records).sum();
        if records > 1 {
            repeating += 1;
            scattered += usize::from(placements.len() > 1);
            repeats += records - 1;
            meetings +=
                placements.iter().map(|it| pairs(it.1.records)).sum::<f64>() / pairs(records);
        }
    }
    let (count, sightings) = (topic.partitions.get(), topic.stray_sightings());
    let mut chance = collision_rate(strays.placements.iter().map(|it| it.1.partition));
    if !topic.writers.is_empty() {
        // An unexplained record is never in the partition where a writer puts its key.
        chance *= f64::from(count) / f64::from(count - 1);
    }
    let meeting_rate = meetings / repeating.max(1) as f64;
    let is_scattered = repeats >= MIN_REPEATS
        && chance < 0.9
        && meeting_rate <= chance + SCATTERED * (1.0 - chance);
    let follows = |step| {
        sightings.len() >= MIN_SEQUENCE && step_rate(&sightings, step, count) > (1.0 + chance) / 2.0
    };
    let may_be_unstable = repeats < MIN_REPEATS || scattered * 5 >= repeating;
    let pattern = match may_be_unstable {
        true if follows(1) => "They go round the partitions in turn.",
        true if follows(0) => "They fill one partition at a time, in batches.",
        _ if is_scattered => "",
        _ => return None,
    };

    let (index, split) = (topic.keys(), topic.split_keys());
    let split_keys = index.weigh(split.iter().copied());
    let mut sentences = vec![match topic.writers.first() {
        Some(writer) => format!(
            "Beside {}, a producer places {} without regard to their keys.",
            topic.name(writer),
            about(index, strays.records, "record")
        ),
        None => "Records are placed without regard to their keys.".to_owned(),
    }];
    sentences.extend((!pattern.is_empty()).then(|| pattern.to_owned()));
    sentences.extend(is_scattered.then(|| {
        format!(
            "Two records of one key share a partition {} of the time, where chance gives {}.",
            percent(meeting_rate),
            percent(chance)
        )
    }));
    let used =
        Vec::from_iter(histogram(strays.placements.iter().map(|it| it.1.partition)).into_keys());
    let uses_few = used.len() < count as usize && strays.placements.len() >= 10 * count as usize;
    sentences.extend(uses_few.then(|| {
        format!(
            "They reach only {}, as when each task of a job writes to a fixed partition.",
            partitions(&used)
        )
    }));
    sentences.push(splits(index, split_keys));

    let ignorers = Client::ALL
        .iter()
        .filter(|it| it.kind == ClientKind::Library && it.rule.scheme().is_none());
    let settings =
        ignorers.filter_map(|client| Some(format!("{} ({})", client.name, client.fix.advice()?)));
    let fix = format!(
        "Make the producer hash the key's bytes. Turn off any round-robin, random or fixed \
         partitioner, and do not hash an object's identity, such as a Java byte array's hashCode(). \
         These clients ignore the key by default: {}.",
        some_of(settings, 8),
    );
    let finding = Finding::fault(sentences.join(" "), fix)
        .misplacing()
        .figure("records", strays.records)
        .figure("split_keys", split_keys)
        .figure("partitions_used", used.len());
    Some(
        finding
            .during(strays.times)
            .keys(index, &split)
            .sent_by(topic.sender_of_strays()),
    )
}
