//! One order across topics. The model cluster has one topic, so a small driver of its own serves these.

use std::collections::{BTreeMap, BTreeSet};

use kpart::order::{
    Client, Edge, Error, ErrorKind, Event, Outcome, PartitionOffset, Record, Request, Role,
    Scheduler,
};
use rand::{Rng, SeedableRng};

use crate::world::{MEMBER, Random, START, Settings, config, options};

const TOPICS: [&str; 3] = ["a", "b", "c"];
const READER: Client = Client {
    role: Role::Reader,
    cluster: 0,
};

/// A record's key and timestamp. No two have the same timestamp.
type Written = (u8, i64);

/// What outlasts a member. Only partition 0 of each topic has records.
#[derive(Default)]
struct Kafka {
    logs: [Vec<Written>; 3],
    counts: [usize; 3],
    commits: BTreeMap<String, PartitionOffset>,
}

struct Member {
    scheduler: Scheduler,
    now: i64,
    positions: [Option<usize>; 3],
    payloads: BTreeMap<u64, Written>,
    ended: Option<Option<Error>>,
}

fn number_of(topic: &str) -> usize {
    TOPICS.iter().position(|each| *each == topic).unwrap()
}

fn scheduler(
    topics: &[&str],
    settings: Settings<'_>,
    client: Settings<'_>,
) -> Result<Scheduler, Error> {
    let options = options(
        &[
            &[("across_topics", "true"), ("commit_interval_ms", "10")],
            settings,
        ]
        .concat(),
    );
    let topics = Vec::from_iter(topics.iter().map(|topic| topic.to_string()));
    let client = config(&[&[("auto.offset.reset", "earliest")], client].concat());
    Scheduler::new(options, &topics, vec![client])
}

impl Kafka {
    fn answer(&mut self, request: Request) -> Option<Event> {
        let (id, mut partitions) = match request.clone() {
            Request::Describe { id, topic, .. } => {
                let (leaders, topic_id, error) =
                    (vec![1; self.counts[number_of(&topic)]], Some(topic), None);
                return Some(Event::Described {
                    id,
                    leaders,
                    topic_id,
                    error,
                });
            }
            Request::FetchCommits { id, partitions, .. }
            | Request::Commit { id, partitions }
            | Request::ListOffsets { id, partitions, .. } => (id, partitions),
            _ => return None,
        };
        for each in &mut partitions {
            match request {
                Request::Commit { .. } => {
                    drop(self.commits.insert(each.topic.clone(), each.clone()))
                }
                Request::ListOffsets {
                    edge: Edge::Start, ..
                } => each.offset = 0,
                Request::ListOffsets { .. } => {
                    each.offset = self.logs[number_of(&each.topic)].len() as i64
                }
                _ => *each = self.commits.get(&each.topic).unwrap_or(each).clone(),
            }
        }
        Some(Event::Answered {
            id,
            partitions,
            error: None,
        })
    }
}

impl Member {
    fn new(settings: Settings<'_>, assigned: &[&str]) -> Self {
        let mut scheduler = scheduler(&TOPICS, settings, &[]).unwrap();
        let partitions = assigned
            .iter()
            .map(|topic| PartitionOffset::new(topic, 0, -1))
            .collect();
        scheduler.handle(MEMBER, Event::Assigned { partitions }, START);
        Self {
            scheduler,
            now: START,
            positions: [None; 3],
            payloads: BTreeMap::new(),
            ended: None,
        }
    }

    /// Serves every client, and polls a run of records from one topic.
    fn step(&mut self, kafka: &mut Kafka, topic: usize) {
        self.now += 1;
        for client in self.scheduler.clients().into_iter().chain([Client::APP]) {
            while let Some(request) = self.scheduler.next_request(client, self.now) {
                match request {
                    Request::Read { stop, start } => {
                        (stop.iter()).for_each(|it| self.positions[number_of(&it.topic)] = None);
                        (start.iter()).for_each(|it| {
                            self.positions[number_of(&it.topic)] = Some(it.offset as usize)
                        });
                    }
                    Request::Stopped { error, .. } => self.ended = Some(error),
                    request => {
                        if let Some(answer) = kafka.answer(request) {
                            self.scheduler.handle(client, answer, self.now);
                        }
                    }
                }
            }
        }
        let room = self.scheduler.next_poll(READER, self.now).room;
        let Some(position) = self.positions[topic].as_mut().filter(|_| room > 0) else {
            return;
        };
        for &(key, timestamp) in kafka.logs[topic][*position..].iter().take(room.min(50)) {
            let record = Record {
                offset: *position as i64,
                key: Some(&[key]),
                ordering_key: None,
                size: 1,
                timestamp,
                leader_epoch: 0,
                order: -1,
                digest: None,
            };
            let id = self
                .scheduler
                .intake(READER, TOPICS[topic], 0, self.now)
                .push(&record);
            self.payloads.extend(id.map(|id| (id, (key, timestamp))));
            *position += 1;
        }
        if *position == kafka.logs[topic].len() {
            let (topic, offset) = (TOPICS[topic].to_owned(), *position as i64);
            let end = Event::Reached {
                topic,
                partition: 0,
                offset,
                at_end: true,
            };
            self.scheduler.handle(READER, end, self.now);
        }
    }
}

#[test]
fn a_key_runs_alone_and_by_timestamp_across_topics_and_crashes_lose_nothing() {
    for seed in 0..60 {
        let random = &mut Random::seed_from_u64(seed);
        let settings = [
            ("batch", ["1", "20"][seed as usize % 2]),
            ("max_buffered", ["30", "200", "10000"][seed as usize % 3]),
            ("retry_backoff_ms", "2"),
        ];
        let mut kafka = Kafka {
            counts: [1; 3],
            ..Kafka::default()
        };
        for stamp in 0..600 {
            // One topic is quiet, and another begins late.
            let topic = if stamp < 200 {
                0
            } else {
                [0, 0, 0, 1, 1, 1, 2][random.random_range(0..7)]
            };
            kafka.logs[topic].push((random.random_range(0..12), START - 1000 + stamp));
        }
        let (mut member, mut running) = (
            Member::new(&settings, &TOPICS),
            Vec::<(u64, Vec<Written>)>::new(),
        );
        let (mut done, mut last) = (BTreeSet::new(), BTreeMap::new());
        for step in 0.. {
            assert!(step < 200_000, "seed {seed} stalls at {}", done.len());
            if done.len() == 600 {
                break;
            } else if random.random_ratio(1, 300) && step < 1000 {
                (member, running, last) =
                    (Member::new(&settings, &TOPICS), Vec::new(), BTreeMap::new());
            }
            member.step(&mut kafka, random.random_range(0..3));
            while let Some(job) = member.scheduler.take(member.now) {
                let mut ids =
                    Vec::from_iter(member.scheduler.batch(job.id).iter().map(|each| each.id));
                ids.extend(ids.is_empty().then_some(job.id));
                let records = Vec::from_iter(ids.iter().map(|id| member.payloads[id]));
                let mut others = running.iter().flat_map(|(_, records)| records);
                assert!(
                    !others.any(|other| records.iter().any(|own| own.0 == other.0)),
                    "seed {seed}"
                );
                running.push((job.id, records));
            }
            for (id, records) in Vec::from_iter(running.extract_if(.., |_| random.random())) {
                let fails = random.random_ratio(1, 10);
                let outcome = if fails {
                    Outcome::Failed("no")
                } else {
                    Outcome::Done
                };
                member.scheduler.complete(id, outcome, member.now).unwrap();
                for (key, stamp) in records.into_iter().filter(|_| !fails) {
                    assert!(last.insert(key, stamp) < Some(stamp), "seed {seed}");
                    done.insert(stamp);
                }
            }
        }
    }
}

#[test]
fn topics_that_are_not_partitioned_or_assigned_alike_get_no_job_and_end_the_run() {
    for (counts, assigned, kind) in [
        ([1, 2, 1], &TOPICS[..], ErrorKind::PartitionCountsDiffer),
        ([1, 1, 1], &TOPICS[..2], ErrorKind::TopicsApart),
    ] {
        let logs = [0, 1, 2].map(|stamp| vec![(1, stamp)]);
        let (mut kafka, mut member) = (
            Kafka {
                logs,
                counts,
                ..Kafka::default()
            },
            Member::new(&[], assigned),
        );
        for step in 0..21_000 {
            member.step(&mut kafka, step % 3);
            assert!(!member.scheduler.has_job());
        }
        assert_eq!(member.ended.unwrap().unwrap().kind, kind);
    }
}

#[test]
fn what_would_part_the_topics_is_refused() {
    let refusal =
        |topics, settings, client| scheduler(topics, settings, client).err().unwrap().text;
    assert!(refusal(&["^a.*"], &[], &[]).contains("pattern"));
    assert!(refusal(&TOPICS, &[("order", "timestamp")], &[]).contains("no resequencing"));
    assert!(
        refusal(
            &TOPICS,
            &[],
            &[("partition.assignment.strategy", "cooperative-sticky")]
        )
        .contains("range")
    );
    let uniform = [
        ("group.protocol", "consumer"),
        ("group.remote.assignor", "uniform"),
    ];
    assert!(refusal(&TOPICS, &[], &uniform).contains("range"));
}
