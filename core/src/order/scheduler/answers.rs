//! Passes the brokers' answers to the partitions that wait for them.

use std::collections::BTreeMap;

use super::Scheduler;
use crate::order::checkpoint::Span;
use crate::order::cluster::{Class, NoOffset, Origin};
use crate::order::partition::Phase;
use crate::order::{ClientError, Edge, ErrorKind, NoticeKind, PartitionOffset, UNKNOWN};

/// An answer, by partition.
pub struct Answer<'a> {
    partitions: BTreeMap<(&'a str, i32), &'a PartitionOffset>,
    /// The error for any partition that is not listed.
    error: ClientError,
}

impl<'a> Answer<'a> {
    pub fn of(&self, topic: &str, partition: i32) -> Result<&PartitionOffset, &ClientError> {
        let partitions: &BTreeMap<(&str, i32), _> = &self.partitions;
        let found: &PartitionOffset = partitions.get(&(topic, partition)).ok_or(&self.error)?;
        found.error.as_ref().map_or(Ok(found), Err)
    }

    /// The answer for each partition of a topic that has at least `count`.
    pub fn of_all(&self, topic: &str, count: i32) -> Result<Vec<&PartitionOffset>, &ClientError> {
        let count = count.max(self.partitions.len() as i32);
        (0..count).map(|each| self.of(topic, each)).collect()
    }
}

impl Scheduler {
    pub(super) fn answered(
        &mut self,
        number: usize,
        id: u64,
        partitions: &[PartitionOffset],
        error: Option<&ClientError>,
    ) {
        let surveyed = self.ends_surveyed(id, partitions);
        let (cluster, context) = (&mut self.clusters[number], &mut self.shared.context);
        let errors = partitions.iter().filter_map(|each| each.error.as_ref());
        let mut fenced = false;
        for error in errors.chain(error) {
            fenced |= cluster.health.judge(error, context) == Class::Fatal(ErrorKind::Fenced);
        }
        // librdkafka can answer for a broker that is down with no offset, and no error either.
        let listed = cluster.listed(id) || surveyed;
        let from_broker =
            |each: &PartitionOffset| each.error.is_none() && (!listed || each.offset >= 0);
        if partitions.iter().any(from_broker) {
            cluster.health.heard(context);
        }
        let by_partition = partitions
            .iter()
            .map(|each| ((&*each.topic, each.partition), each));
        let answer = Answer {
            partitions: by_partition.collect(),
            error: error.cloned().unwrap_or(ClientError {
                code: -1,
                text: "the answer does not mention it".to_owned(),
            }),
        };
        if listed {
            self.offsets_listed(number, id, &answer);
        } else if let Some(topic) = cluster.fetched(id) {
            self.commits_fetched(number, id, &topic, &answer);
        } else if let Some(commits) = cluster.commits.answered(id) {
            self.commits_answered(number, commits, &answer);
        } else {
            self.commits_surveyed(id, &answer);
        }
        if fenced {
            self.lose_all();
        }
    }

    fn offsets_listed(&mut self, number: usize, id: u64, answer: &Answer<'_>) {
        let (cluster, shared) = (&mut self.clusters[number], &mut self.shared);
        for partition in self.partitions.all_active() {
            let stream = &mut partition.streams[number];
            if !stream.awaits(id) {
                continue;
            }
            match answer.of(&stream.place.topic, stream.place.partition) {
                Ok(found) if found.offset >= 0 => {
                    let was_unknown = stream.position < 0;
                    partition.edge_is(number, found.offset, shared);
                    // Until a start at the log's end is stored, a restart would skip what came since.
                    if was_unknown && partition.streams[number].position >= 0 {
                        self.handover.commit_at = 0;
                    }
                }
                result => {
                    let cause = result
                        .err()
                        .map_or("it has no offsets", |error| &error.text);
                    stream.unanswered(cause, &cluster.health, &mut shared.context);
                    cluster.topics.hurry(shared.context.now);
                }
            }
        }
    }

    fn commits_fetched(&mut self, number: usize, id: u64, name: &str, answer: &Answer<'_>) {
        let (cluster, context) = (&mut self.clusters[number], &mut self.shared.context);
        let awaits = |&lane: &usize| {
            self.partitions[lane].streams[number].origin == Origin::Unfetched(Some(id))
        };
        let lanes: Vec<usize> = self.partitions.lanes_of(name).filter(awaits).collect();
        let highest = lanes
            .iter()
            .map(|&lane| self.partitions[lane].place().partition)
            .max();
        match answer.of_all(name, highest.unwrap_or(0) + 1) {
            Ok(stored) => {
                cluster.topics.get_mut(name).read_offsets(&stored);
                if number == 0 {
                    self.read_notes(name, &stored);
                }
                for lane in lanes {
                    let stored = stored[self.partitions[lane].place().partition as usize];
                    self.start_stream(lane, number, stored);
                }
            }
            Err(error) => {
                if context.failure.is_none() {
                    cluster.health.report(error, context);
                }
                cluster.fetch_failed(context.now);
                for lane in lanes {
                    self.partitions[lane].streams[number].origin = Origin::Unfetched(None);
                }
            }
        }
    }

    /// The group's stored offset in one cluster is known. The home cluster's offset starts the
    /// partition.
    fn start_stream(&mut self, lane: usize, number: usize, stored: &PartitionOffset) {
        let offset = stored.offset.max(UNKNOWN);
        // confluent-kafka-python stores its strings with their terminator.
        let metadata = stored.metadata.trim_end_matches('\0');
        self.clusters[number].commits.start(lane, offset, metadata);
        let partition = &mut self.partitions[lane];
        if partition.phase == Phase::Starting {
            let bases = partition.start(offset, metadata, &mut self.shared);
            // The last owner may have crashed before it told the other clusters.
            self.offer_to_followers(lane, &bases);
        } else {
            partition.streams[number].resume(&Span::at(offset));
        }
        let (cluster, context) = (&self.clusters[number], &mut self.shared.context);
        let stream = &mut self.partitions[lane].streams[number];
        let why = cluster
            .topics
            .get(&stored.topic)
            .why_no_offset(stored.partition);
        match (why, cluster.settings.reset) {
            _ if offset >= 0 => {}
            (NoOffset::GroupIsNew, Some(edge)) => stream.start_at(edge),
            (NoOffset::GroupIsNew, None) => {
                let text = "the group has no offset, and auto.offset.reset is error";
                context.fail(ErrorKind::NoOffset.because(stream.place.say(text)));
            }
            (NoOffset::PartitionIsNew, _) => stream.start_at(Edge::Start),
            (NoOffset::TopicWasDeleted, _) => {
                let text = "the topic was made again, since the group's offset is gone. Records are handled \
                            as new from its start";
                context.tell(stream.place.notice(NoticeKind::OffsetReset, text).at(0));
                stream.start_at(Edge::Start);
            }
        }
        (0..self.clusters.len()).for_each(|number| self.apply_description(lane, number));
    }

    pub(super) fn described(
        &mut self,
        number: usize,
        id: u64,
        leaders: Vec<i32>,
        topic_id: Option<&str>,
        error: Option<&ClientError>,
    ) {
        let (cluster, context) = (&mut self.clusters[number], &mut self.shared.context);
        let class = error.map(|error| cluster.health.judge(error, context));
        let found = class.is_none() && !leaders.is_empty();
        let Some((name, sent_at)) = cluster.topics.answered(id, found, context.now) else {
            return;
        };
        match class {
            _ if found => {
                cluster.health.heard(context);
                let topic = cluster.topics.get_mut(&name);
                topic.found(leaders, topic_id, context.now);
                self.counts.check(&name, &self.clusters, context);
            }
            None | Some(Class::Missing) => {
                cluster.health.heard(context);
                cluster
                    .topics
                    .get_mut(&name)
                    .missing(&name, number, context);
            }
            Some(Class::Fatal(_)) => return,
            Some(_) => cluster.health.unanswered(sent_at, context),
        }
        if number == 0 && found {
            self.track_description(&name, sent_at);
        }
        for lane in Vec::from_iter(self.partitions.lanes_of(&name)) {
            self.apply_description(lane, number);
        }
    }

    /// Applies the cluster's latest metadata for the topic to a stream.
    fn apply_description(&mut self, lane: usize, number: usize) {
        let (partition, cluster) = (&mut self.partitions[lane], &self.clusters[number]);
        if !partition.is_active() {
            return;
        }
        let topic = cluster.topics.get(&partition.place().topic);
        let (stream, context) = (&mut partition.streams[number], &mut self.shared.context);
        let leader = topic.leader(stream.place.partition);
        match leader {
            _ if cluster.health.down => stream.unreachable(None, context),
            None if topic.leaders.is_empty() => {
                stream.unreachable(Some("its topic is gone"), context)
            }
            None => stream.unreachable(Some("it has no leader"), context),
            Some(leader) => stream.led_by(leader),
        }
        if let Some(id) = topic.id().filter(|_| stream.origin.is_fetched()) {
            partition.topic_is(number, id, &mut self.shared);
        }
    }
}
