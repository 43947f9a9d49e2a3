//! A topic grows, and no option says so.

use kpart::Scheme::{Crc32, Fnv1a, Murmur2, Murmur2Unsigned};
use kpart::order::Outcome;

use crate::world::kafka::{Placement, place};
use crate::world::{Flavour, Settings, World, taking};

const OLD: Placement = (Murmur2, 6);
const NEW: Placement = (Murmur2, 10);

/// A member that has handled some records of a topic, and is slow with the next.
fn lagging(old: Placement, settings: Settings<'_>) -> World {
    let mut world = World::new(old.1, settings);
    world.write_placed(1..200, old, old);
    world.start();
    world.run(1500);
    world.handler = taking(100);
    (0..3).for_each(|_| world.write_placed(1..200, old, old));
    world
}

fn risks(world: &World) -> String {
    let told = world.told("order_at_risk").into_iter();
    told.map(|notice| &*notice.text).collect()
}

fn first_violation(world: &mut World) -> Option<String> {
    (0..10_000).find_map(|_| Some(format!("{:?}", world.step().err()?)))
}

#[test]
fn keys_that_move_between_old_partitions_wait_before_the_growth_is_known() {
    for (on_growth, overtakes) in [("keep_order", false), ("ignore", true)] {
        let mut world = lagging(OLD, &[("on_growth", on_growth)]);
        world.run(10);
        world.grow(10);
        world.group.hidden = 4;
        world.write_placed(1..200, OLD, NEW);
        world.handler = Box::new(|call| {
            let millis = 100 * (call.record.partition as i64 % 3);
            (call.age >= millis).then_some(Outcome::Done)
        });
        assert_eq!(first_violation(&mut world).is_some(), overtakes);
        assert_eq!(risks(&world), "");
    }
}

#[test]
fn a_group_that_was_stopped_meanwhile_keeps_order_too() {
    let mut world = lagging(OLD, &[]);
    world.stop().unwrap();
    world.grow(10);
    world.write_placed(1..200, OLD, NEW);
    world.start();
    world.start();
    world.finish(20_000, 0..10);
    assert_eq!(risks(&world), "");
}

#[test]
fn the_wait_ends_once_every_producer_must_have_noticed_and_the_next_growth_is_safe() {
    let mut world = lagging(OLD, &[]);
    world.grow(10);
    world.write_placed(1..200, OLD, NEW);
    world.run(600_000);
    assert!(world.stats().moves[0].automatic && world.told("move_done").is_empty());
    world.until(70_000, |world| world.stats().moves.is_empty());
    assert!(world.told("move_done")[0].routine);

    world.handler = taking(0);
    world.write_placed(1..200, OLD, NEW);
    world.finish(150, 0..10);
    world.handler = taking(100);
    (0..3).for_each(|_| world.write_placed(1..200, OLD, NEW));
    world.grow(16);
    world.write_placed(1..200, OLD, (Murmur2, 16));
    world.finish(20_000, 0..16);
    assert_eq!(risks(&world), "");
}

#[test]
fn a_second_growth_during_a_move_is_told() {
    let mut world = lagging(OLD, &[]);
    world.grow(8);
    world.run(1000);
    assert_eq!(risks(&world), "");
    world.grow(10);
    world.run(6000);
    assert!(risks(&world).contains("from 8 to 10 partitions, and keys were still moving"));
}

#[test]
fn with_no_scheme_to_go_by_added_partitions_wait_for_all_the_old_and_the_risk_is_told() {
    let mut world = World::new(3, &[]);
    world.handler = taking(100);
    let write = |world: &mut World, count: usize| {
        for key in 1..200 {
            let mut record = world.record(key as usize % 3, Some(key));
            record.partition = key as usize % count;
            world.log(record.partition).append(record, 0);
        }
    };
    (0..4).for_each(|_| write(&mut world, 3));
    world.start();
    world.run(500);
    world.grow(6);
    write(&mut world, 6);
    world.finish(20_000, 0..6);
    assert!(risks(&world).contains("cannot tell which scheme"));
}

#[test]
fn a_stray_record_costs_a_moment_and_makes_the_scheme_a_guess_for_a_while() {
    let stray = (200..).find(|&key| place(key, OLD) != place(key, (Fnv1a, 6)));
    for (wait_ms, is_guess) in [(0, true), (12_000, false)] {
        let mut world = lagging(OLD, &[]);
        world.handler = taking(0);
        world.write_placed(stray, (Fnv1a, 6), (Fnv1a, 6));
        world.finish(1000, 0..6);
        world.run(wait_ms);
        world.write_placed(1..200, OLD, OLD);
        world.run(100);
        assert!(world.notices.is_empty());
        world.grow(10);
        world.write_placed(1..200, OLD, NEW);
        world.finish(5000, 0..10);
        assert_eq!(risks(&world).contains("only guess that murmur2"), is_guess);
    }
}

#[test]
fn an_empty_key_that_a_client_scatters_is_no_evidence() {
    let old = (Crc32, 6);
    let mut world = lagging(old, &[]);
    (0..6).for_each(|partition| world.write(partition, [0]));
    world.finish(10_000, 0..6);
    world.grow(10);
    (0..10).for_each(|partition| world.write(partition, [0]));
    world.write_placed(1..200, old, (Crc32, 10));
    world.finish(10_000, 0..10);
    assert!(risks(&world).is_empty() && world.told("old_placement").is_empty());
}

#[test]
fn a_scheme_that_agreed_with_another_at_the_old_count_keeps_its_order_and_the_move_ends() {
    let old = (Murmur2Unsigned, 8);
    let mut world = lagging(old, &[("growth_wait_ms", "5000")]);
    world.grow(10);
    while world.told("move_done").is_empty() {
        world.write_placed(1..60, old, (Murmur2Unsigned, 10));
        world.run(1000);
        assert!(world.handled.len() < 3000, "{:?}", world.stats().moves);
    }
    world.finish(5000, 0..10);
}

#[test]
fn a_consumer_that_cannot_follow_a_growth_says_so() {
    for (setting, cause) in [
        (("order", "timestamp"), "resequencing"),
        (("order_by", "partition"), "order_by=partition"),
        (("metadata_bytes", "0"), "metadata_bytes"),
    ] {
        let mut world = lagging(OLD, &[setting]);
        world.grow(10);
        world.run(1000);
        assert!(risks(&world).contains("grown from 6 to 10") && risks(&world).contains(cause));
    }
    let mut world = World::new(6, &[]);
    world.clusters[0].metadata_limit = 20;
    world.start();
    world.run(3000);
    world.grow(10);
    world.run(1000);
    assert!(risks(&world).contains("which the broker refuses"));
}

#[test]
fn a_topic_that_is_made_again_with_another_count_has_not_moved() {
    for (flavour, count) in [
        (Flavour::Python, 10),
        (Flavour::Python, 4),
        (Flavour::Node, 4),
    ] {
        let mut world = World::new(6, &[]);
        world.flavour = flavour;
        world.write_placed(1..200, OLD, OLD);
        world.start();
        world.run(1500);
        world.clusters[0].remake();
        world.grow(count);
        world.expel(0);
        world.group.owners.truncate(count);
        world.write_placed(200..400, (Murmur2, count), (Murmur2, count));
        world.finish(30_000, 0..count);
        assert!(risks(&world).is_empty() && world.stats().moves.is_empty());
    }
}

#[test]
fn a_partition_that_drains_as_the_move_begins_is_not_taken_for_done() {
    let mut world = lagging((Murmur2, 1), &[("has_hooks", "true")]);
    (world.handler, world.latency_ms) = (taking(1000), 50);
    world.run(200);
    world.grow(2);
    world.write_placed(1..200, (Murmur2, 1), (Murmur2, 2));
    world.until(100, |world| world.group.owners.get(1) == Some(&Some(0)));
    world.group.turn = 1;
    world.start();
    world.hook_ms = 1000;
    world.run(3000);
    assert!(world.told("move_done").is_empty());
    world.handler = taking(50);
    world.finish(20_000, 0..2);
}

#[test]
fn a_member_that_had_no_partitions_at_the_end_of_a_move_follows_the_next() {
    let mut world = lagging((Murmur2, 2), &[("growth_wait_ms", "5000")]);
    world.start();
    world.run(1000);
    world.grow(3);
    world.run(1000);
    // It changes places with two newcomers.
    world.start();
    world.start();
    world.run(10);
    world.group.members = vec![1, 2, 3, 0];
    world.write_placed(1..200, (Murmur2, 2), (Murmur2, 3));
    world.run(15_000);
    world.write_placed(1..200, (Murmur2, 2), (Murmur2, 3));
    world.run(1500);
    world.grow(8);
    world.write_placed(1..200, (Murmur2, 2), (Murmur2, 8));
    world.finish(20_000, 0..8);
    assert_eq!(risks(&world), "");
}
