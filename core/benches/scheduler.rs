//! The scheduler alone, with no work: push, take, complete and commit, with the buffer kept full.
//!
//! It prints rows in the format of `bench/README.md`.

use std::time::Instant;

use kpart::order::{
    Client, Event, Options, Outcome, PartitionOffset, Record, Request, Role, Scheduler,
};
use kpart::{PartitionCount, Scheme};
use rand::{Rng, SeedableRng};

const RECORDS: usize = 2_000_000;
const POLL: usize = 500;
const ROUNDS: usize = 7;
/// The member has the first of them.
const PARTITIONS: usize = 6;

const READER: Client = Client {
    role: Role::Reader,
    cluster: 0,
};

/// Answers every request as a broker with an empty log would.
fn serve(scheduler: &mut Scheduler, clients: &[Client], now: i64) {
    for &client in clients {
        while let Some(request) = scheduler.next_request(client, now) {
            let (error, topic_id) = (None, Some("id".to_owned()));
            let event = match request {
                Request::Subscribe { topics } => Event::Assigned {
                    partitions: vec![PartitionOffset::new(&topics[0], 0, -1)],
                },
                Request::Describe { id, .. } => Event::Described {
                    id,
                    leaders: vec![0; PARTITIONS],
                    topic_id,
                    error,
                },
                Request::FetchCommits {
                    id, mut partitions, ..
                }
                | Request::ListOffsets {
                    id, mut partitions, ..
                }
                | Request::Commit { id, mut partitions } => {
                    partitions[0].offset = 0;
                    Event::Answered {
                        id,
                        partitions,
                        error,
                    }
                }
                _ => continue,
            };
            scheduler.handle(client, event, now);
        }
    }
}

fn nanoseconds_per_record(keys: &[[u8; 16]], room: usize, on_growth: &str) -> f64 {
    let mut options = Options::default();
    options.set("on_growth", on_growth).unwrap();
    options.set("max_buffered", &room.to_string()).unwrap();
    let config =
        ["group.id", "bootstrap.servers"].map(|name| (name.to_owned(), "bench".to_owned()));
    let mut scheduler =
        Scheduler::new(options, &["bench".to_owned()], vec![config.into()]).unwrap();
    let clients = scheduler.clients();
    (0..4).for_each(|_| serve(&mut scheduler, &clients, 0));
    let (mut unread, mut done) = ((0..).zip(keys), 0);
    let mut jobs = Vec::new();
    let started = Instant::now();
    while done < keys.len() {
        let now = started.elapsed().as_millis() as i64;
        while unread.size_hint().0 > 0
            && let room @ 1.. = scheduler.next_poll(READER, now).room
        {
            let mut intake = scheduler.intake(READER, "bench", 0, now);
            for (offset, key) in unread.by_ref().take(room) {
                let record = Record {
                    offset,
                    key: Some(key),
                    ordering_key: None,
                    size: 100,
                    timestamp: -1,
                    leader_epoch: 0,
                    order: -1,
                    digest: None,
                };
                intake.push(&record).expect("every record is new");
            }
        }
        let goal = keys.len().min(done + POLL);
        while done < goal {
            jobs.extend(std::iter::from_fn(|| scheduler.take(now)));
            done += jobs.len();
            for job in jobs.drain(..) {
                scheduler.complete(job.id, Outcome::Done, now).unwrap();
            }
        }
        serve(&mut scheduler, &clients, now);
    }
    started.elapsed().as_nanos() as f64 / keys.len() as f64
}

/// Random records of so many keys, all of which a scheme puts in the first partition.
fn records(keys: usize, scheme: Scheme) -> Vec<[u8; 16]> {
    let count = PartitionCount::new(PARTITIONS as i64).unwrap();
    let all = (0..).map(u128::to_be_bytes);
    let keys = Vec::from_iter(
        all.filter(|key| scheme.partition(key, count) == 0)
            .take(keys),
    );
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    Vec::from_iter((0..RECORDS).map(|_| keys[random.random_range(0..keys.len())]))
}

/// What it costs to check each key against the topic's scheme, so as to be ready for a growth.
fn cost_with_no_move(scheme: Scheme) {
    let keys = &records(10_000, scheme)[..RECORDS / 10];
    let mut best = [f64::MAX; 2];
    for _ in 0..ROUNDS * 20 {
        for (best, on_growth) in best.iter_mut().zip(["keep_order", "ignore"]) {
            *best = best.min(nanoseconds_per_record(keys, 10_000, on_growth));
        }
    }
    let [ready, ignoring] = best;
    println!(
        "No move, keys placed by {scheme}\t{ready:.1}\ton_growth=ignore\t{ignoring:.1}\tns/record\tratio<=1.03"
    );
}

fn main() {
    let [few, many] = [10_000, 100_000].map(|keys| records(keys, Scheme::Murmur2));
    let works = [(&few, 10_000), (&many, 10_000), (&many, 100_000)];
    let mut best = [f64::MAX; 3];
    for _ in 0..ROUNDS {
        for (best, (keys, room)) in best.iter_mut().zip(works) {
            *best = best.min(nanoseconds_per_record(keys, room, "keep_order"));
        }
    }
    let [base, more_keys, more_room] = best;
    println!(
        "10,000 keys, room for 10,000\t{:.0}\t\t\trecords/s\tvalue>=3000000",
        1e9 / base
    );
    for (work, figure) in [
        ("Ten times the keys", more_keys),
        ("Ten times the keys and the room", more_room),
    ] {
        println!("{work}\t{figure:.1}\tthe first row\t{base:.1}\tns/record\tratio<=2");
    }
    [Scheme::Murmur2, Scheme::Crc32, Scheme::Fnv1a]
        .into_iter()
        .for_each(cost_with_no_move);
}
