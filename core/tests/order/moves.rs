//! A topic's scheme or count changes, and the consumer has been told of it.

use std::collections::BTreeSet;

use kpart::Scheme::{Crc32, Fnv1a, Murmur2};
use kpart::order::{ErrorKind, MoveState, Outcome, Scheduler};

use crate::world::kafka::{Placement, TOPIC, place};
use crate::world::{Settings, World, config, failing_on, options, stuck_on, taking};

const OLD: Placement = (Crc32, 6);
const NEW: Placement = (Murmur2, 10);
const MOVE: Settings<'_> = &[("move_from", "crc32:6"), ("move_to", "murmur2")];

fn moves(key: u32) -> bool {
    place(key, OLD) != place(key, NEW)
}

/// Two members, with a record of each of 200 keys before them.
fn group(settings: Settings<'_>) -> World {
    let mut world = World::new(6, &[MOVE, settings].concat());
    world.write_placed(1..200, OLD, OLD);
    world.start();
    world.start();
    world
}

fn switch(world: &mut World) {
    world.grow(10);
    world.write_placed(1..200, OLD, NEW);
}

fn keys_at(world: &World, number: i64) -> BTreeSet<u32> {
    let facts = world.handled.iter().map(|call| call.record.fact);
    let at_number = facts.filter(|fact| fact.number == number);
    at_number.filter_map(|fact| fact.key).collect()
}

#[test]
fn keys_that_stay_never_wait() {
    let mut world = group(&[("move_grace_ms", "60000")]);
    world.finish(1000, 0..6);
    switch(&mut world);
    world.run(300);
    let staying = BTreeSet::from_iter((1..200).filter(|&key| !moves(key)));
    assert_eq!(keys_at(&world, 2), staying);
}

#[test]
fn a_stuck_or_failing_key_holds_up_no_other() {
    let is_bad = |key| key % 40 == 1;
    for handler in [stuck_on(is_bad), failing_on(is_bad)] {
        let mut world = group(&[]);
        world.handler = handler;
        world.run(500);
        switch(&mut world);
        world.run(2500);
        assert!((1..200).any(|key| is_bad(key) && moves(key)));
        assert_eq!(
            keys_at(&world, 2),
            BTreeSet::from_iter((1..200).filter(|&key| !is_bad(key)))
        );
        world.handler = taking(0);
        world.finish(5000, 0..10);
    }
}

#[test]
fn a_backlog_of_many_keys_fits_any_buffer_and_is_not_repeated() {
    for room in ["3", "10000"] {
        let mut world = group(&[("max_buffered", room)]);
        world.write_placed(200..3000, OLD, OLD);
        world.grow(10);
        world.write_placed(1..3000, OLD, NEW);
        world.handler = taking(2);
        world.run(300);
        world.stop().unwrap();
        world.finish(60_000, 0..10);
        assert!(room == "3" || world.handled.len() == 2 * 2999);
    }
}

#[test]
fn it_says_how_far_it_is_and_when_the_option_can_go() {
    let mut world = group(&[("stuck_after_ms", "2000")]);
    let stats = |world: &World| world.stats().moves.remove(0);
    world.run(7000);
    assert_eq!(stats(&world).state, MoveState::NotBegun);

    world.log(3).dead = true;
    world.write_placed(1..200, OLD, OLD);
    switch(&mut world);
    world.run(12_000);
    let stalled = stats(&world);
    assert_eq!((&*stalled.from, &*stalled.to), ("crc32:6", "murmur2:10"));
    assert_eq!(
        (stalled.state, stalled.partitions_left),
        (MoveState::Moving, vec![3])
    );
    assert!(stalled.waiting > 0 && world.told("move_done").is_empty());
    let health = world.members[1].scheduler.health(world.now);
    assert!(health.healthy && health.problems.concat().contains("ms for partition 3"));

    world.log(3).dead = false;
    world.until(20_000, |world| world.told("move_done").len() == 2);
    let done = stats(&world);
    assert_eq!(
        (done.state, done.offsets_left, done.waiting),
        (MoveState::Done, 0, 0)
    );
    world.finish(0, 0..10);
    assert!(world.told("order_at_risk").is_empty());
}

#[test]
fn a_producer_that_has_not_switched_is_reported() {
    let key = (200..).find(|&key| moves(key)).unwrap();
    // A timestamp is set when a record is sent, which may be long before it lands.
    for age_ms in [0, 60_000] {
        let mut world = group(&[]);
        switch(&mut world);
        world.until(10_000, |world| world.told("move_done").len() == 2);
        assert!(world.told("old_placement").is_empty());
        let mut record = world.placed(key, OLD, OLD);
        record.stamp -= age_ms;
        world.log(record.partition).append(record, 0);
        world.run(2000);
        let [notice] = world.told("old_placement")[..] else {
            panic!("{:?}", world.notices);
        };
        assert_eq!(notice.key, Some(format!("k{key}").into_bytes()));
        assert_eq!(world.stats().moves[0].state, MoveState::Moving);
    }
}

#[test]
fn a_record_that_fits_neither_placement_is_reported() {
    for third in [(Crc32, 10), (Fnv1a, 6)] {
        let mut world = group(&[]);
        switch(&mut world);
        world.write_placed(200..300, third, third);
        world.finish(5000, 0..10);
        assert!(
            world.told("order_at_risk")[0]
                .text
                .contains("neither crc32:6 nor murmur2:10")
        );
    }
}

#[test]
fn a_member_without_the_option_or_with_another_is_reported_and_stalls_nothing() {
    for (from, to) in [("", ""), ("fnv1a:6", "murmur2")] {
        let mut world = group(&[]);
        world.handler = taking(300);
        switch(&mut world);
        world.run(1000);
        world.options.set("move_from", from).unwrap();
        world.options.set("move_to", to).unwrap();
        let records = world.clusters[0]
            .logs
            .iter_mut()
            .flat_map(|log| &mut log.records);
        records.for_each(|record| record.wild = true);
        world.start();
        world.finish(30_000, 0..10);
        let mut told = world.told("order_at_risk").into_iter();
        assert!(told.any(|it| it.text.contains("Give every member the same move")));
    }
}

#[test]
fn a_finished_record_of_an_old_partition_is_not_repeated_once_the_option_is_gone() {
    let mut world = group(&[]);
    world.handler = Box::new(|call| (call.record.fact.number != 2).then_some(Outcome::Done));
    // Arrived records that never finish keep the committed offsets below later leaving records.
    switch(&mut world);
    world.write_placed(200..900, OLD, OLD);
    world.options.set("workers", "1000").unwrap();
    (0..2).for_each(|member| world.crash(member));
    world.start();
    world.until(20_000, |world| keys_at(world, 1).len() == 899);
    world.run(300);
    world.crash(2);
    world.handled.clear();
    world.handler = taking(0);
    world.options = options(&[]);
    world.start();
    world.finish(5000, 0..10);
    assert!(keys_at(&world, 1).is_empty());
}

#[test]
fn a_distant_coordinator_does_not_keep_a_member_from_a_rebalance() {
    let mut world = group(&[]);
    switch(&mut world);
    world.run(1000);
    world.latency_ms = 150;
    for tick in 0..100 {
        world.write_placed(1..200, OLD, NEW);
        world.run(50);
        world.group.turn += usize::from(tick == 40);
    }
    assert_eq!(world.group.owners[0], Some(1));
}

#[test]
fn retention_of_records_that_wait_is_reported() {
    let mut world = group(&[("move_grace_ms", "15000")]);
    switch(&mut world);
    world.run(1000);
    let (end, lost) = (world.log(7).end, world.log(7).records.clone());
    world.checker.excused.extend(lost.iter().map(|it| it.fact));
    world.log(7).delete_below(end);
    world.finish(20_000, 0..10);
    assert_eq!(world.stats().deleted, lost.len() as u64);
    assert_eq!(world.told("records_deleted").len(), 1);
}

#[test]
fn a_move_that_cannot_be_followed_is_refused() {
    let refusal = |settings: Settings<'_>| {
        let options = options(&[MOVE, settings].concat());
        let made = Scheduler::new(options, &[TOPIC.to_owned()], vec![config(&[])]);
        made.err().unwrap().text
    };
    for (setting, cause) in [
        (("move_to", ""), "both"),
        (("move_topics", "orders, refunds"), "\"refunds\""),
        (("order", "timestamp"), "resequencing"),
        (("across_topics", "true"), "across_topics"),
        (("order_by", "partition"), "order_by"),
        (("key_header", "tenant"), "key_header"),
        (("metadata_bytes", "1000"), "2048"),
    ] {
        assert!(refusal(&[setting]).contains(cause), "{setting:?}");
    }
    for wrong in ["crc32", "crc32:0", ":6", "crc23:6", "crc32:six"] {
        assert!(options(&[]).set("move_from", wrong).is_err(), "{wrong}");
    }

    let mut world = World::new(4, MOVE);
    world.start();
    assert!(world.end().unwrap_err().text.contains("only 4 partitions"));

    let mut world = group(&[]);
    world.clusters[0].metadata_limit = 50;
    assert_eq!(world.end().unwrap_err().kind, ErrorKind::CommitFailed);
}
