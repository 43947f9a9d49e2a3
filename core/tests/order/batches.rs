//! Several records in one call, and calls that return a future.

use kpart::order::{JobKind, Outcome};
use rand::{Rng, SeedableRng};

use crate::world::{Random, World, taking};

fn dead_letters(world: &World) -> Vec<i64> {
    let dead = (world.handled.iter()).filter(|call| call.job.kind == JobKind::DeadLetter);
    let mut offsets = Vec::from_iter(dead.map(|call| call.record.offset));
    offsets.sort_unstable();
    offsets
}

fn poisoned(settings: &[(&str, &str)], poison: Vec<i64>, outcome: Outcome<'static>) -> World {
    let mut world = World::new(1, settings);
    world.handler = Box::new(move |call| {
        let fails = call.job.kind == JobKind::Handle && poison.contains(&call.record.offset);
        (call.age >= 2).then_some(if fails { outcome } else { Outcome::Done })
    });
    world
}

#[test]
fn batches_are_full_with_few_keys_and_with_many() {
    for keys in [1, 5, 2000] {
        let mut world = World::new(1, &[("batch", "500"), ("workers", "2")]);
        world.handler = taking(10);
        world.write(0, (0..50_000).map(|each| each % keys));
        world.start();
        world.finish(10_000, 0..1);
        assert!(
            world.calls.len() < 130,
            "{} calls with {keys} keys",
            world.calls.len()
        );
    }
}

#[test]
fn a_batch_takes_records_of_every_partition() {
    let mut world = World::new(4, &[("batch", "100"), ("workers", "1")]);
    world.handler = taking(500);
    (0..4).for_each(|partition| world.write(partition, 0..10));
    world.start();
    world.finish(1200, 0..4);
    assert!(world.calls.len() <= 2, "{:?}", world.calls);
}

#[test]
fn only_the_poison_records_of_a_batch_are_dead_lettered() {
    for seed in 0..60 {
        let random = &mut Random::seed_from_u64(seed);
        let (keys, count) = (
            [1, 3, 50, 5000][seed as usize % 4],
            [1, 2, 5, 100][seed as usize / 4 % 4],
        );
        let mut poison = Vec::from_iter(
            rand::seq::index::sample(random, 2000, count)
                .iter()
                .map(|it| it as i64),
        );
        poison.sort_unstable();
        let settings = [
            ("batch", "500"),
            ("dead_letter_after", "3"),
            ("retry_backoff_ms", "5"),
        ];
        let mut world = poisoned(&settings, poison.clone(), Outcome::Failed("poison"));
        // With so few keys, all of them may be at a poison record at once. That looks exactly like an outage.
        let keys = if count > 2 && keys == 3 { 1000 } else { keys };
        world.write(0, (0..2000).map(|_| random.random_range(0..keys)));
        world.start();
        world.finish(2_000_000, 0..1);
        assert_eq!(dead_letters(&world), poison, "seed {seed}");
        assert_eq!(world.handled.len(), 2000, "seed {seed}");
        assert!(
            world.calls.len() < 40 + 25 * count,
            "seed {seed}: {}",
            world.calls.len()
        );
    }
}

#[test]
fn a_handler_can_dead_letter_a_record_at_once_also_in_a_batch() {
    for batch in ["1", "100"] {
        let mut world = poisoned(&[("batch", batch)], vec![0, 7], Outcome::DeadLetter("bad"));
        world.write(0, (0..100).map(|each| each % 3));
        world.start();
        world.finish(500, 0..1);
        assert_eq!(dead_letters(&world), [0, 7]);
    }
}

#[test]
fn without_a_dead_letter_function_such_a_record_is_retried() {
    let mut world = poisoned(
        &[("has_dead_letter", "false")],
        vec![0],
        Outcome::DeadLetter("bad"),
    );
    world.write(0, [1]);
    world.start();
    world.run(1000);
    assert!(world.handled.is_empty() && (3..6).contains(&world.calls.len()));
}

#[test]
fn a_retry_that_the_handler_asks_for_keeps_its_batch_and_never_counts() {
    let mut world = World::new(
        1,
        &[
            ("batch", "100"),
            ("dead_letter_after", "1"),
            ("poison_wait_ms", "0"),
        ],
    );
    world.handler = Box::new(|call| match call.job.attempt {
        ..20 => Some(Outcome::RetryAfter(1000)),
        _ => Some(Outcome::Done),
    });
    world.write(0, (0..14).map(|each| each % 7));
    world.start();
    world.finish(20_000, 0..1);
    assert!(dead_letters(&world).is_empty() && world.notices.is_empty());
    assert!(world.calls.len() == 20 && world.calls.iter().all(|(_, records)| *records == 14));
    assert!(
        world
            .calls
            .windows(2)
            .all(|pair| pair[1].0 - pair[0].0 >= 1000)
    );
}

#[test]
fn a_future_holds_its_key_and_its_commit_but_no_worker() {
    let mut world = World::new(1, &[("workers", "2")]);
    (world.handler, world.returns_futures) = (taking(3000), true);
    world.write(0, (0..200).map(|each| each % 100));
    world.start();
    world.run(2500);
    let stats = world.stats();
    assert_eq!(
        (stats.running, stats.futures, world.committed(0)),
        (100, 100, 0)
    );
    assert_eq!((world.stop(), world.committed(0)), (Ok(()), 100));
}
