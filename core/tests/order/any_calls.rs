//! The C API lets a program make any call at any time. None may panic or lose track of a payload.

use std::collections::BTreeSet;

use kpart::order::{ActionKind, CommitResult, Outcome, Record, Scheduler, Source};
use rand::seq::IndexedRandom;
use rand::{Rng, SeedableRng};
use rand_chacha::ChaCha8Rng;

use crate::rig::{START, options};

const MODES: [&[(&str, &str)]; 5] = [
    &[],
    &[("hot_keys", "park"), ("max_per_key", "2")],
    &[("clusters", "2")],
    &[
        ("order", "timestamp"),
        ("clusters", "2"),
        ("cluster_down", "continue"),
    ],
    &[
        ("order", "sequence"),
        ("unknown_keys", "lookup"),
        ("max_idle_keys", "2"),
    ],
];

struct Caller {
    scheduler: Scheduler,
    random: ChaCha8Rng,
    now: i64,
    next_offset: i64,
    /// The last epoch, commit or lookup that an action named.
    serial: u64,
    payloads: BTreeSet<u64>,
    running: Vec<u64>,
}

impl Caller {
    /// Mostly `usual`, and now and then an extreme.
    fn number(&mut self, usual: i64) -> i64 {
        let extreme = *[i64::MIN, -1, 0, i64::MAX - 1, i64::MAX]
            .choose(&mut self.random)
            .unwrap();
        if self.random.random_ratio(1, 60) {
            extreme
        } else {
            usual
        }
    }

    fn call(&mut self) {
        self.now += self.random.random_range(-20..100);
        self.next_offset += self.random.random_range(-1..6);
        let (now, offset) = (self.now, self.number(self.next_offset));
        let source = Source {
            cluster: self.random.random_range(0..3),
            topic: 0,
            partition: self.random.random_range(0..2),
        };
        let key = [self.random.random_range(0..5)];
        let order = *[now, self.next_offset % 9]
            .choose(&mut self.random)
            .unwrap();
        let record = Record {
            source,
            offset,
            key: (key[0] > 0).then_some(&key[..]),
            size: self.number(10) as usize,
            timestamp: self.number(now),
            order: self.number(order),
            epoch: self.number(i64::MAX) as u64,
        };
        let (low, serial) = (self.number(0), self.serial);
        let scheduler = &mut self.scheduler;
        match self.random.random_range(0..60) {
            0..3 => scheduler.assign(0, source.partition, offset, b"kpart1:", &[low], now),
            3 => scheduler.revoke(0, source.partition, now),
            4 => scheduler.lose(0, source.partition),
            5 => scheduler.position(source, offset, true, record.epoch, now),
            6 => scheduler.drained(source.cluster, record.timestamp),
            7 => scheduler.bounds(source, low, offset, now),
            8 => scheduler.cluster_down(source.cluster, now),
            9 => scheduler.refill_position(source, offset, record.epoch),
            10..13 => scheduler.expect(serial, record.order, now),
            13 => scheduler.committed(serial, CommitResult::Stored, now),
            14 => scheduler.committed(serial, CommitResult::MetadataTooLarge, now),
            15..18 => self.payloads.extend(scheduler.refill(&record, now)),
            18..24 => self.running.extend(scheduler.take(now).map(|job| job.id)),
            24..30 => {
                let outcomes = [
                    Outcome::Done,
                    Outcome::Failed,
                    Outcome::DeadLetter,
                    Outcome::RetryAfter(u32::MAX),
                ];
                let outcome = *outcomes.choose(&mut self.random).unwrap();
                self.complete_one(outcome);
            }
            30..36 => self.serve(),
            _ => self.payloads.extend(scheduler.push(&record, now)),
        }
    }

    fn complete_one(&mut self, outcome: Outcome) {
        if let Some(id) = self.running.pop()
            && self.scheduler.complete(id, outcome, self.now).unwrap()
        {
            assert!(self.payloads.remove(&id));
        }
    }

    fn serve(&mut self) {
        while let Some(action) = self.scheduler.next_action(self.now) {
            match action.kind {
                ActionKind::Release => assert!(self.payloads.remove(&action.id)),
                _ => self.serial = self.serial.max(action.id),
            }
        }
        assert_eq!(self.scheduler.stats(self.now).buffered, self.payloads.len());
        assert!(self.scheduler.deadline() >= self.now);
        assert!(self.scheduler.room(0).max(self.scheduler.reread_room()) <= 20);
    }
}

#[test]
fn every_payload_is_released_exactly_once() {
    for (seed, mode) in (0..400).zip(MODES.iter().cycle()) {
        let mut caller = Caller {
            scheduler: Scheduler::new(options(&[&[("max_buffered", "20")], *mode].concat()))
                .unwrap(),
            random: ChaCha8Rng::seed_from_u64(seed),
            now: START,
            next_offset: 0,
            serial: 0,
            payloads: BTreeSet::new(),
            running: Vec::new(),
        };
        (0..1000).for_each(|_| caller.call());
        caller.scheduler.shutdown(caller.now);
        while !caller.running.is_empty() {
            caller.complete_one(Outcome::Done);
        }
        for _ in 0..2 {
            caller.now += 60_000;
            caller.serve();
        }
        assert_eq!(caller.payloads, BTreeSet::new(), "seed {seed}");
    }
}
