//! Several schemes write at once.

use super::succession::share_a_scheme;
use super::support::splits;
use super::{Finding, about, agreement};
use crate::audit::Writer;
use crate::audit::examine::Topic;
use crate::audit::identify::WriterSet;
use crate::words::{brief_time, percent, some_of};

/// A writer is quiet once it has missed this many of its usual gaps between records.
const QUIET_GAPS: f64 = 20.0;

pub fn find(topic: &Topic) -> Option<Finding> {
    let writers = topic.current_writers();
    let (largest, others) = writers.split_first()?;
    if others.iter().all(|other| share_a_scheme(largest, other)) {
        return None;
    }
    let (target, hashed) = (topic.target()?, &topic.placed.index);
    let on_target = hashed.explainers(&[target]);
    let is_misplaced = |&key: &usize| {
        (hashed.places(key)).any(|at| on_target[at] == 0 && hashed.placements[at].records > 0)
    };
    let misplaced = Vec::from_iter(hashed.keys().filter(is_misplaced));
    let (split, whole): (Vec<_>, Vec<_>) = misplaced.iter().partition(|&&key| hashed.is_split(key));
    let [split_keys, whole_keys] = [&split, &whole].map(|keys| hashed.weigh(keys.iter().copied()));

    let share = |it: &&Writer| format!("{} ({})", topic.name(it), percent(it.attribution.share));
    let mut summary = format!(
        "Producers place keys by different schemes at the same time: {}. {}",
        some_of(writers.iter().map(share), 4),
        splits(hashed, split_keys),
    );
    if whole_keys > 0 {
        summary += &format!(
            " It leaves {} unsplit but outside their {} partition, where a {1} producer's update \
             or tombstone would miss them. --misplaced-keys FILE lists both kinds.",
            about(hashed, whole_keys, "key"),
            target.scheme,
        );
    }
    summary.extend(writers.iter().filter_map(|writer| silence(topic, writer)));

    let ways = agreement::ways(topic, &writers);
    let fix = format!(
        "Put every producer on {}, which moves {} of the keys. Stop the producers that must \
         change, let the consumers drain the topic, then switch. Prove it with --expect {0} \
         --bookmark FILE.",
        ways[0].scheme,
        percent(ways[0].moved_key_share),
    );
    let keeps =
        (topic.writers.iter().enumerate()).filter(|it| it.1.schemes.contains(&ways[0].scheme));
    let keeps = keeps.fold(0, |set: WriterSet, (bit, _)| set | 1 << bit);
    let must_change = |by: WriterSet| by != 0 && by & keeps == 0;
    let finding = Finding::fault(summary, fix)
        .misplacing()
        .figure("split_keys", split_keys)
        .figure("misplaced_keys", split_keys + whole_keys)
        .keys(hashed, &split)
        .keys(hashed, &whole)
        .sent_by(topic.sender(|it| topic.explainers_of(it).is_some_and(must_change)));
    Some(Finding { ways, ..finding })
}

fn silence(topic: &Topic, writer: &Writer) -> Option<String> {
    let times = writer.attribution.times.as_ref()?;
    let usual_gap = (times.end() - times.start()) as f64 / writer.attribution.records as f64;
    let quiet = topic.totals.other_keys.times.last()? - times.end();
    (quiet as f64 > QUIET_GAPS * usual_gap.max(1000.0)).then(|| {
        let (name, last) = (topic.name(writer), brief_time(*times.end()));
        format!(" {name} was last seen at {last}, so it may be changed already, or only quiet.")
    })
}
