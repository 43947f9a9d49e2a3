//! Telling a sink that is down from a record that is bad.

use std::collections::BTreeSet;

use kpart::order::{JobKind, Outcome, State};

use rand::{Rng, SeedableRng};

use crate::world::{Handler, Random, START, World, failing_on};

const BEGINS: i64 = START + 500;

/// Calls take 3 ms, and `failing_ms` while it is down. The dead-letter handler always works.
fn down_until(end: i64, failing_ms: i64) -> Handler {
    Box::new(
        move |call| match (BEGINS..end).contains(&(call.now - call.age)) {
            true if call.job.kind == JobKind::Handle => {
                (call.age >= failing_ms).then_some(Outcome::Failed("down"))
            }
            _ => (call.age >= 3).then_some(Outcome::Done),
        },
    )
}

fn resumed_after(world: &World, end: i64) -> i64 {
    world
        .handled
        .iter()
        .find(|call| call.now - call.age >= end)
        .unwrap()
        .now
        - end
}

#[test]
fn an_outage_dead_letters_nothing_and_gets_few_calls() {
    for (keys, batch, attempts, failing_ms, seconds) in [
        (2000, "1", "5", 0, 10),
        (2000, "1", "1", 0, 120),
        (2000, "500", "1", 0, 10),
        (u32::MAX, "1", "2", 0, 15),
        (u32::MAX, "500", "2", 0, 120),
        (5, "1", "3", 0, 120),
        (5, "500", "3", 0, 10),
        (2, "1", "1", 0, 120),
        (2000, "1", "1", 5000, 60),
    ] {
        let case = format!("{keys} keys, batches of {batch}, {seconds} s");
        let mut world = World::new(3, &[("batch", batch), ("dead_letter_after", attempts)]);
        let end = BEGINS + seconds * 1000;
        world.handler = down_until(end, failing_ms);
        world.start();
        world.run(499);
        (0..30_000).for_each(|each| world.write((each % keys % 3) as usize, [each % keys]));
        world.run(end - world.now - 1);
        let health = world.members[0].scheduler.health(world.now);
        assert_eq!(
            (health.state, health.healthy),
            (State::Outage, true),
            "{case}"
        );
        assert!(health.problems[0].ends_with("down"));
        let calls = world.calls.iter().filter(|(at, _)| *at >= BEGINS).count() as i64;
        assert!(calls < 70 + 10 * seconds, "{case}: {calls} calls");
        let work_ms = 30_000 * 4 / i64::from(keys.min(16)) / if batch == "1" { 1 } else { 10 };
        world.finish(1500 + failing_ms + work_ms * 3 / 2, 0..3);
        assert!(resumed_after(&world, end) < 600 + failing_ms, "{case}");
        assert_eq!(world.stats().dead_lettered, 0, "{case}");
        assert_eq!(
            (world.told("outage").len(), world.told("outage_over").len()),
            (1, 1),
            "{case}"
        );
    }
}

#[test]
fn ten_seconds_of_outage_dead_letter_nothing_however_quiet_the_topic() {
    for (keys, pace_ms) in [(1, 100), (1, 20_000), (2, 4000), (1000, 1000), (1000, 20)] {
        for attempts in ["1", "3", "5"] {
            let mut world = World::new(1, &[("dead_letter_after", attempts)]);
            let end = BEGINS + 10_000;
            world.handler = down_until(end, 0);
            world.start();
            world.run(500);
            for each in 0..(9999 + pace_ms) / pace_ms {
                world.write(0, [each as u32 % keys]);
                world.run(pace_ms.min(end - world.now));
            }
            world.finish(2000, 0..1);
            assert_eq!(
                world.stats().dead_lettered,
                0,
                "{keys} keys, one record in {pace_ms} ms"
            );
        }
    }
}

#[test]
fn a_lone_record_goes_on_within_two_seconds_of_the_outages_end() {
    for (attempts, arrives_ms) in [("0", 0), ("3", 0), ("0", 9000), ("1", 1500), ("3", 9000)] {
        let mut world = World::new(1, &[("dead_letter_after", attempts)]);
        world.handler = down_until(BEGINS + 10_000, 0);
        world.start();
        world.run(400);
        world.write(0, [1]);
        world.run(100 + arrives_ms);
        world.write(0, [1]);
        world.finish(12_000 - arrives_ms, 0..1);
        assert_eq!(world.stats().dead_lettered, 0);
    }
}

fn poison_below(first_good: u32) -> Handler {
    Box::new(move |call| {
        match call.job.kind == JobKind::Handle && call.record.fact.key < Some(first_good) {
            true => Some(Outcome::Failed("poison")),
            false => Some(Outcome::Done),
        }
    })
}

#[test]
fn poison_records_that_are_all_the_traffic_are_dead_lettered_after_the_wait() {
    for (records, wait, within) in [
        (1, "11000", 11_000..11_200),
        (1, "0", 200..500),
        (8, "11000", 11_000..20_000),
    ] {
        let mut world = World::new(1, &[("dead_letter_after", "3"), ("poison_wait_ms", wait)]);
        world.handler = poison_below(u32::MAX);
        world.write(0, 0..records);
        world.start();
        world.finish(within.end, 0..1);
        assert!(world.handled[0].now - START >= within.start);
        assert!(records > 1 || world.stats().failed == 3);
        world.run(600);
        assert_eq!(
            world.members[0].scheduler.health(world.now).state,
            State::Running
        );
    }
}

#[test]
fn one_success_ends_that_wait() {
    let mut world = World::new(1, &[("dead_letter_after", "3")]);
    world.handler = poison_below(1);
    world.write(0, [0]);
    world.start();
    world.run(3000);
    world.write(0, [1]);
    world.finish(200, 0..1);
    assert_eq!((world.stats().dead_lettered, world.stats().failed), (1, 3));
}

#[test]
fn a_long_outage_under_one_key_costs_ever_fewer_records() {
    let mut world = World::new(1, &[("dead_letter_after", "3")]);
    world.handler = poison_below(u32::MAX);
    world.write(0, [1; 100]);
    world.start();
    world.run(600_000);
    assert_eq!(world.stats().dead_lettered, 5);
}

#[test]
fn a_burst_of_poison_is_got_past_once_good_records_follow() {
    for (burst, buffer) in [(300, "10000"), (3000, "500")] {
        let mut world = World::new(1, &[("dead_letter_after", "2"), ("max_buffered", buffer)]);
        world.handler = poison_below(burst);
        world.write(0, 0..burst);
        world.start();
        for good in burst..burst + 1200 {
            world.run(100);
            world.write(0, [good]);
        }
        world.finish(1000, 0..1);
        assert_eq!(world.stats().dead_lettered, u64::from(burst));
    }
}

#[test]
fn retries_that_begin_together_spread_out() {
    let mut world = World::new(1, &[("retry_backoff_ms", "1000"), ("workers", "100")]);
    world.handler = failing_on(|key| key % 2 == 0);
    world.write(0, 0..100);
    world.start();
    world.until(300, |world| world.stats().failed == 50);
    let began = world.now;
    world.run(1300);
    let waits = BTreeSet::from_iter(world.calls[100..].iter().map(|(at, _)| at - began));
    assert!(
        waits.len() > 30 && waits.iter().all(|wait| (745..=1251).contains(wait)),
        "{waits:?}"
    );
}

#[test]
fn a_long_backlog_is_worked_off_promptly_after_an_outage() {
    // The work itself takes 37.5 s one by one. A long outage has it all parked, which costs a second read.
    for (batch, seconds, within_ms) in [
        ("1", 10, 39_000),
        ("500", 10, 2500),
        ("1", 60, 70_000),
        ("500", 60, 6000),
    ] {
        let mut world = World::new(1, &[("batch", batch)]);
        let end = BEGINS + seconds * 1000;
        world.handler = down_until(end, 0);
        let random = &mut Random::seed_from_u64(1);
        world.start();
        world.run(499);
        world.write(0, (0..200_000).map(|_| random.random_range(0..2000)));
        world.run(end - world.now);
        world.finish(within_ms, 0..1);
        assert_eq!(
            world.stats().reread == 0,
            seconds == 10,
            "batches of {batch}"
        );
    }
}
