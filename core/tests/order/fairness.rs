//! Hot keys, failing keys and backlogs delay nothing but themselves, in bounded memory.

use kpart::order::Outcome;

use crate::world::{World, failing_on, stuck_on, taking};

/// Writes a record of a new key to a partition each 200 ms, and returns the longest that one waited.
fn worst_wait(world: &mut World, partition: usize) -> i64 {
    let wait = |key| {
        let (began, record) = (world.now, world.record(partition, Some(key)));
        world.log(partition).append(record, 0);
        world.until(60_000, |world| world.checker.is_done(&record.fact));
        let waited = world.now - began;
        world.run((200 - waited).max(0));
        waited
    };
    (1_000_000..1_000_030).map(wait).max().unwrap()
}

fn done_of(world: &World, is_counted: impl Fn(u32) -> bool) -> usize {
    (world.handled.iter())
        .filter(|call| call.record.fact.key.is_some_and(&is_counted))
        .count()
}

#[test]
fn cold_keys_behind_a_hot_one_are_done_at_once_with_no_options() {
    let mut world = World::new(1, &[]);
    world.handler = taking(2);
    world.write(0, [1; 30_000].into_iter().chain(2..302));
    world.start();
    world.run(400);
    assert_eq!(done_of(&world, |key| key > 1), 300);
    // The re-reader keeps the hot key's handler busy.
    world.finish(30_000 * 2 + 1000, 0..1);
    world.until(1100, |world| world.committed(0) == 30_300);
    assert_eq!(
        (world.told("parked").len(), world.told("unparked").len()),
        (1, 1)
    );
}

#[test]
fn a_failing_key_is_parked_and_every_other_goes_on() {
    let mut world = World::new(4, &[]);
    world.handler = failing_on(|key| key == 1);
    world.write(0, (2..15_000).flat_map(|key| [1, key]));
    world.start();
    world.run(3000);
    assert_eq!((done_of(&world, |_| true), world.committed(0)), (14_998, 0));
    assert!(worst_wait(&mut world, 0).max(worst_wait(&mut world, 3)) < 200);
}

#[test]
fn however_many_keys_fail_the_others_go_on() {
    for (failing, buffer) in [(70, "10000"), (20_000, "10000"), (2000, "100")] {
        let mut world = World::new(4, &[("max_buffered", buffer)]);
        world.handler = failing_on(move |key| key < failing);
        world.write(
            0,
            (0..30_000).flat_map(|each| [each % failing, failing + each]),
        );
        world.start();
        world.until(30_000, |world| world.checker.done_count() == 30_000);
        assert!(worst_wait(&mut world, 0).max(worst_wait(&mut world, 3)) < 1000);
        world.handler = taking(0);
        world.finish(120_000, 0..4);
        world.until(3000, |world| world.committed(0) == 60_030);
    }
}

#[test]
fn failing_records_without_keys_hold_up_no_others() {
    let mut world = World::new(1, &[("max_buffered", "100")]);
    world.handler = failing_on(|_| false);
    for _ in 0..500 {
        let record = world.record(0, None);
        world.log(0).append(record, 0);
    }
    world.start();
    // With nothing else to handle, they are taken for an outage at first.
    world.run(17_000);
    assert!(worst_wait(&mut world, 0) < 200);
    world.handler = taking(0);
    world.finish(40_000, 0..1);
}

#[test]
fn healthy_keys_behind_the_long_backlogs_of_failing_ones_go_on_at_once() {
    for failing in [2, 40] {
        let mut world = World::new(1, &[]);
        world.handler = failing_on(move |key| key < failing);
        world.write(0, (0..50_000).map(|each| each % failing).chain(100..400));
        world.start();
        world.until(2500, |world| world.checker.done_count() == 300);
    }
}

#[test]
fn keys_that_fail_slowly_leave_workers_for_the_others() {
    let mut world = World::new(1, &[]);
    world.handler = Box::new(|call| match call.record.fact.key < Some(100) {
        true => (call.age >= 2000).then_some(Outcome::Failed("timed out")),
        false => Some(Outcome::Done),
    });
    world.write(0, 0..100);
    world.start();
    world.run(60_000);
    assert!(worst_wait(&mut world, 0) < 200);
}

#[test]
fn where_parking_is_off_only_the_partition_at_fault_pauses() {
    for setting in [
        ("hot_keys", "pause"),
        ("order", "timestamp"),
        ("clusters", "2"),
    ] {
        let mut world = World::new(4, &[setting]);
        world.handler = failing_on(|key| key == 1);
        world.write(0, [1; 30_000]);
        world.start();
        world.run(2000);
        assert!(worst_wait(&mut world, 3) < 200);
        let stats = world.stats();
        assert!(
            stats
                .partitions
                .iter()
                .all(|each| each.paused == (each.partition == 0))
        );
        assert!(
            matches!(world.told("paused")[..], [notice] if notice.key.as_deref() == Some(b"k1"))
        );
        world.handler = taking(0);
        world.finish(70_000, 0..4);
    }
}

#[test]
fn a_quiet_partition_does_not_wait_for_anothers_backlog() {
    for (busy, backlog, handler_ms) in [
        (1, 30_000, 20),
        (1, 8000, 20),
        (1, 200_000, 1),
        (50, 2000, 20),
    ] {
        let mut world = World::new(busy + 1, &[]);
        world.handler = taking(handler_ms);
        (0..busy).for_each(|partition| world.write(partition, 0..backlog));
        world.start();
        let waited = worst_wait(&mut world, busy);
        assert!(waited < 500, "{waited} ms beside {busy} of {backlog}");
        // Nor do the pauses leave workers idle.
        let possible = (world.now - crate::world::START) * 16 / handler_ms;
        assert!(world.handled.len() as i64 > possible * 9 / 10 && world.told("parked").is_empty());
    }
}

#[test]
fn partitions_share_the_workers_time() {
    let mut world = World::new(2, &[]);
    world.handler = Box::new(|call| {
        (call.age >= [100, 1][call.record.fact.partition]).then_some(Outcome::Done)
    });
    (0..2).for_each(|partition| world.write(partition, 0..8000));
    world.start();
    world.finish(1500, 1..2);
}

#[test]
fn as_many_hot_keys_as_workers_do_not_starve_a_cold_one() {
    let mut world = World::new(1, &[("workers", "4")]);
    world.handler = taking(5);
    world.write(0, (0..4000).map(|each| each % 4));
    world.start();
    world.run(200);
    assert!(worst_wait(&mut world, 0) < 50);
}

#[test]
fn a_thousand_partitions_are_all_served() {
    let mut world = World::new(1000, &[]);
    (0..1000).for_each(|partition| world.write(partition, 0..20));
    world.start();
    world.finish(5000, 0..1000);
    assert_eq!((world.stop(), world.committed(999)), (Ok(()), 20));
}

#[test]
fn large_records_are_held_to_the_bytes() {
    let mut world = World::new(1, &[]);
    world.handler = stuck_on(|_| true);
    for key in 0..300 {
        let mut record = world.record(0, Some(key));
        record.size = 900_000;
        world.log(0).append(record, 0);
    }
    world.start();
    world.run(1000);
    assert!((20 << 20..64 << 20).contains(&world.stats().buffered_bytes));
    assert!(world.member().most_prefetched < 30);
}

#[test]
fn a_record_larger_than_the_buffer_is_still_handled() {
    let mut world = World::new(2, &[("max_buffered_bytes", "5"), ("max_buffered", "1")]);
    (0..2).for_each(|partition| world.write(partition, [1, 1, 2, 1]));
    world.start();
    world.finish(2000, 0..2);
}
