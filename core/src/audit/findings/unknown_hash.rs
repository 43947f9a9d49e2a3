//! Records fit no writer, and no other cause explains them.

use super::support::{Strays, splits, when};
use super::{Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::{REQUIRED, surprise};
use crate::hash::{Digest, murmur::murmur2_unseeded};
use crate::{Reduction, Scheme};

/// A writer is named from this many keys.
const KEYS_FOR_A_WRITER: usize = 8;

pub fn find(topic: &Topic) -> Option<Finding> {
    let strays = topic.strays()?;
    let index = &topic.placed.index;
    let keys = index.weigh(strays.keys.iter().copied());
    let extent = format!(
        "{} of {}{}",
        about(index, strays.records, "record"),
        about(index, keys, "key"),
        when(strays.times)
    );
    let mut summary = match topic.writers.first() {
        Some(writer) => format!(
            "Beside {}, no known scheme explains {extent}.",
            topic.name(writer)
        ),
        None => format!("No known scheme explains {extent}."),
    };
    let repeats = strays.placements.iter().any(|it| it.1.records > 1);
    let is_stable = strays.placements.len() * 10 <= strays.keys.len() * 11;
    let is_few = strays.keys.len() < KEYS_FOR_A_WRITER;
    let is_unseeded = fits_unseeded_murmur2(topic, &strays);
    let fits = |scheme: &&Scheme| {
        (strays.placements.iter())
            .all(|it| scheme.partition(index.key(it.0), topic.partitions) == it.1.partition)
    };
    summary += &match Scheme::COMMON.iter().find(fits) {
        _ if is_unseeded => {
            " They fit murmur2 with the seed 0, where Kafka's seed is 0x9747b28c.".to_owned()
        }
        Some(scheme) if is_few => format!(" They fit {scheme}, but so few keys can fit by chance."),
        _ if is_few => " That is too few keys to name a writer.".to_owned(),
        _ if repeats && is_stable => {
            " Each key keeps to one partition there, as under a custom hash.".to_owned()
        }
        _ if is_stable => " No key repeats there, so it may be a custom hash or none.".to_owned(),
        _ => " Keys keep to a few partitions each, as under several custom hashes.".to_owned(),
    };
    let (whole_keys, split) = (topic.keys(), topic.split_keys());
    let split_keys = whole_keys.weigh(split.iter().copied());
    summary += &format!(" {}", splits(whole_keys, split_keys));
    if !topic.source.exact && !is_unseeded {
        summary +=
            " The file may also have changed the keys, as a spreadsheet or a decoding tool does.";
    }

    let fix = match topic.writers.first() {
        _ if is_unseeded => "Give that producer Kafka's seed, or its client's own murmur2 partitioner.".to_owned(),
        Some(writer) => format!(
            "Find that producer by the times, offsets and headers of its records, and put it on {}.",
            writer.schemes[0]
        ),
        None if split_keys == 0 => {
            "Find the producers' partitioner. If it is meant, every producer of \
            this topic, and of any topic that is joined to it, must use the same one."
                .to_owned()
        }
        None => "Find the producers by the times, offsets and headers of their records, and put all on one scheme.".to_owned(),
    };
    let finding = Finding::fault(summary, fix)
        .figure("records", strays.records)
        .figure("keys", keys)
        .figure("split_keys", split_keys);
    let may_be_meant = topic.writers.is_empty() && split_keys == 0 && !is_unseeded;
    let finding = if may_be_meant {
        finding
    } else {
        finding.misplacing()
    };
    Some(
        finding
            .during(strays.times)
            .keys(index, &strays.keys)
            .sent_by(topic.sender_of_strays()),
    )
}

fn fits_unseeded_murmur2(topic: &Topic, strays: &Strays<'_>) -> bool {
    let trials = &strays.placements[..strays.placements.len().min(1024)];
    [Reduction::Mask, Reduction::Unsigned, Reduction::Abs]
        .into_iter()
        .any(|reduction| {
            let hits = trials.iter().filter(|(key, placement)| {
                let digest = Digest::Word(murmur2_unseeded(topic.placed.index.key(*key)));
                reduction.apply(digest, topic.partitions) == placement.partition
            });
            let (hits, chance) = (hits.count(), 1.0 / f64::from(topic.partitions.get()));
            hits * 10 >= trials.len() * 9 && surprise(hits, trials.len(), chance) >= REQUIRED
        })
}
