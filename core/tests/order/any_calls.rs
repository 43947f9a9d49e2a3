//! The C API lets a program make any call at any time. None may panic or lose track of a payload.

use std::collections::BTreeSet;

use kpart::order::{
    Client, Event, JobKind, Outcome, PartitionOffset, Record, Request, Role, Scheduler,
};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};

use crate::world::kafka::{TOPIC, error};
use crate::world::{Random, START, config, options};

const MODES: [(usize, &[(&str, &str)]); 9] = [
    (
        1,
        &[
            ("batch", "3"),
            ("dead_letter_after", "2"),
            ("handler_timeout_ms", "5"),
        ],
    ),
    (
        1,
        &[
            ("batch", "9"),
            ("has_key_function", "true"),
            ("key_name", "a"),
            ("max_per_key", "2"),
        ],
    ),
    (1, &[("across_topics", "true"), ("key_header", "a")]),
    (1, &[("hot_keys", "pause")]),
    (1, &[("max_per_key", "2")]),
    (
        1,
        &[
            ("move_from", "crc32:2"),
            ("move_to", "murmur2"),
            ("move_grace_ms", "0"),
        ],
    ),
    (2, &[]),
    (2, &[("order", "timestamp"), ("cluster_down", "continue")]),
    (
        1,
        &[
            ("order", "sequence"),
            ("unknown_keys", "lookup"),
            ("max_idle_keys", "2"),
        ],
    ),
];

struct Caller {
    scheduler: Scheduler,
    random: Random,
    now: i64,
    next_offset: i64,
    payloads: BTreeSet<u64>,
    /// Each job, and its records.
    running: Vec<(u64, Vec<u64>)>,
}

impl Caller {
    fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices.choose(&mut self.random).unwrap().clone()
    }

    /// Mostly `usual`, and now and then an extreme.
    fn number(&mut self, usual: i64) -> i64 {
        match self.random.random_ratio(1, 100) {
            true => self.pick(&[i64::MIN, -1, 0, i64::MAX - 1, i64::MAX]),
            false => usual,
        }
    }

    fn call(&mut self) {
        self.now += self.random.random_range(-5..20);
        self.next_offset += self.random.random_range(0..6);
        let (now, offset) = (self.now, self.number(self.next_offset));
        let client = Client {
            role: self.pick(&Role::ALL),
            cluster: self.pick(&[0, 0, 0, 1, 2]),
        };
        let (topic, partition) = (
            self.pick(&[TOPIC, TOPIC, TOPIC, "other"]),
            self.pick(&[0, 0, 1, -1, 9]),
        );
        let partitions = vec![PartitionOffset::new(topic, partition, offset)];
        let event = match self.random.random_range(0..200) {
            0..4 => Event::Assigned { partitions },
            4 => Event::Revoked { partitions },
            5 => Event::Lost { partitions },
            6..9 => Event::Reached {
                topic: topic.to_owned(),
                partition,
                offset,
                at_end: self.random.random(),
            },
            9 => Event::Error {
                error: error(self.pick(&[1, 3, -195])),
                partition: None,
            },
            10 => Event::Answered {
                id: offset as u64,
                partitions,
                error: None,
            },
            11 => Event::Pause {
                partitions: Some(partitions),
            },
            12..14 => Event::Resume { partitions: None },
            14..30 => return self.take(),
            30..50 => {
                let (failed, next) = (Outcome::Failed(""), Outcome::Next(self.number(3)));
                let outcome = self.pick(&[
                    Outcome::Done,
                    failed,
                    next,
                    next,
                    Outcome::DeadLetter("bad"),
                    Outcome::RetryAfter(u32::MAX),
                ]);
                return self.complete_one(outcome);
            }
            50..120 => return self.serve(client),
            _ => return self.push(client, partition, offset),
        };
        self.scheduler.handle(client, event, now);
    }

    fn push(&mut self, client: Client, partition: i32, offset: i64) {
        let client = Client {
            role: self.pick(&[client.role, Role::Reader]),
            ..client
        };
        let (key, order) = (
            [self.random.random_range(0..5)],
            self.pick(&[self.now, self.next_offset % 9]),
        );
        let record = Record {
            offset,
            key: (key[0] > 0).then_some(&key[..]),
            ordering_key: (key[0] > 1).then_some(&key[..]),
            size: self.number(10) as usize,
            timestamp: self.number(START),
            leader_epoch: self.number(0) as i32,
            order: self.number(order),
            digest: self.pick(&[None, Some(1), Some(2)]),
        };
        let id = self
            .scheduler
            .intake(client, TOPIC, partition, self.now)
            .push(&record);
        self.payloads.extend(id);
    }

    fn take(&mut self) {
        if let Some(job) = self.scheduler.take(self.now) {
            let mut records =
                Vec::from_iter(self.scheduler.batch(job.id).iter().map(|each| each.id));
            records.extend(records.is_empty().then_some(job.id));
            self.running.push((job.id, records));
            if self.random.random() {
                assert_eq!(
                    self.scheduler.detach(job.id).is_ok(),
                    job.kind != JobKind::Lookup
                );
            }
        }
    }

    fn complete_one(&mut self, outcome: Outcome<'_>) {
        if let Some((id, records)) = self.running.pop()
            && self
                .scheduler
                .complete(id, outcome, self.now)
                .unwrap()
                .release
        {
            assert!(records.iter().all(|id| self.payloads.remove(id)));
        }
    }

    fn serve(&mut self, client: Client) {
        while let Some(request) = self.scheduler.next_request(client, self.now) {
            let error = self
                .random
                .random_ratio(1, 30)
                .then(|| error(self.pick(&[3, 12, -185])));
            let answer = match request {
                Request::Release { records } => {
                    records
                        .iter()
                        .for_each(|id| assert!(self.payloads.remove(id)));
                    continue;
                }
                Request::Describe { id, .. } => {
                    let topic_id = self.pick(&[None, Some("a".to_owned())]);
                    Event::Described {
                        id,
                        leaders: vec![0, self.number(1) as i32],
                        topic_id,
                        error,
                    }
                }
                Request::FetchCommits {
                    id, mut partitions, ..
                }
                | Request::ListOffsets {
                    id, mut partitions, ..
                }
                | Request::Commit { id, mut partitions } => {
                    partitions
                        .iter_mut()
                        .for_each(|each| each.offset = self.number(0));
                    Event::Answered {
                        id,
                        partitions,
                        error,
                    }
                }
                _ => continue,
            };
            self.scheduler.handle(client, answer, self.now);
        }
        if client == Client::APP {
            assert!(!self.scheduler.metrics(self.now).is_empty());
            assert_eq!(self.scheduler.stats(self.now).buffered, self.payloads.len());
        }
        assert!(
            self.scheduler.next_poll(client, self.now).wait_ms > 0 && self.payloads.len() <= 40
        );
    }
}

#[test]
fn every_payload_is_released_exactly_once() {
    let mut received = 0;
    for (seed, (clusters, mode)) in (0..720).zip(MODES.iter().cycle()) {
        let options = options(&[&[("max_buffered", "20")], *mode].concat());
        let mut caller = Caller {
            scheduler: Scheduler::new(options, &[TOPIC.to_owned()], vec![config(&[]); *clusters])
                .unwrap(),
            random: Random::seed_from_u64(seed),
            now: START,
            next_offset: 0,
            payloads: BTreeSet::new(),
            running: Vec::new(),
        };
        (0..3000).for_each(|_| caller.call());
        caller
            .scheduler
            .handle(Client::APP, Event::Stop, caller.now);
        while !caller.running.is_empty() {
            caller.complete_one(Outcome::Done);
        }
        for _ in 0..2 {
            caller.now += 60_000;
            caller.serve(Client::APP);
        }
        assert_eq!(caller.payloads, BTreeSet::new(), "seed {seed}");
        received += caller.scheduler.stats(0).received;
    }
    assert!(received > 4000, "only {received} records got in");
}
