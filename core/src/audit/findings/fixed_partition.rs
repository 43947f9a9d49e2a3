//! A producer sends everything to one partition, whatever the key.

use super::support::{Strays, when};
use super::{Finding, about};
use crate::audit::examine::Topic;
use crate::audit::identify::{REQUIRED, commonest, histogram, surprise};
use crate::audit::span::Span;
use crate::words::brief_time;

/// The share of the unexplained records, or of the split keys, that the partition must have.
const CONCENTRATION: f64 = 0.8;

pub fn find(topic: &Topic) -> Option<Finding> {
    let strays = topic.strays()?;
    let (partition, keys) = commonest(strays.placements.iter().map(|it| it.1.partition))?;
    let count = f64::from(topic.partitions.get());
    let is_piled = keys as f64 >= CONCENTRATION * strays.placements.len() as f64
        && surprise(keys, strays.placements.len(), 1.0 / count) >= REQUIRED + count.ln();
    if !(is_piled || (topic.writers.is_empty() && is_in_every_split(topic, &strays, partition))) {
        return None;
    }

    let index = &topic.placed.index;
    let piled = Vec::from_iter(
        strays
            .placements
            .iter()
            .filter(|it| it.1.partition == partition),
    );
    let elsewhere = topic
        .placed
        .placements()
        .filter(|it| it.1.partition != partition);
    let elsewhere: Span = elsewhere.map(|it| it.1.times).collect();
    let times: Span = piled.iter().map(|it| it.1.times).collect();
    let piled_keys = Vec::from_iter(piled.iter().map(|it| it.0));
    let keys = index.weigh(piled_keys.iter().copied());
    let since = elsewhere.last().filter(|&end| {
        let later = piled.iter().filter(|it| it.1.times.last() > Some(end));
        later.count() * 2 >= piled.len()
    });
    let summary = match since {
        Some(end) => format!(
            "Since {}, every record has gone to partition {partition}, whatever its key.",
            brief_time(end)
        ),
        None if index.placements.iter().all(|it| it.partition == partition) => {
            format!("Every record that was read is in partition {partition}, whatever its key.")
        }
        None => format!(
            "A producer sends its records to partition {partition}, whatever their keys{}.",
            when(times)
        ),
    };
    let summary = format!("{summary} It has put {} there.", about(index, keys, "key"));
    let causes = match partition {
        0 => {
            "a partition set on the record, a fixed partitioner, or a partition count that fell to 1 \
              after a failed metadata request. In confluent-kafka-go the partition is 0 unless it is \
              set to kafka.PartitionAny"
        }
        _ => "a partition set on the record, or a fixed partitioner",
    };
    let fix = format!("Let the key choose the partition. Look for {causes}.");
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure("partition", partition)
        .figure("keys", keys);
    let times = since.map_or(times, |start| {
        [Span::of(Some(start)), Span::of(times.last())]
            .into_iter()
            .collect()
    });
    Some(
        finding
            .during(times)
            .keys(index, &piled_keys)
            .sent_by(topic.sender_of_strays()),
    )
}

/// If the main writer's scheme is unknown, each split key is in two partitions: that writer's and
/// the fixed one.
fn is_in_every_split(topic: &Topic, strays: &Strays<'_>, partition: i32) -> bool {
    let index = &topic.placed.index;
    let split = Vec::from_iter(
        strays
            .keys
            .iter()
            .map(|&key| index.partitions(key))
            .filter(|it| it.len() > 1),
    );
    let with_it = split
        .iter()
        .filter(|it| it.len() == 2 && it.contains(&partition))
        .count();
    let used = histogram(split.iter().flatten()).len();
    with_it > 0
        && with_it as f64 >= CONCENTRATION * split.len() as f64
        && surprise(with_it, split.len(), (2.0 / used as f64).min(1.0))
            >= REQUIRED + (used as f64).ln()
}
