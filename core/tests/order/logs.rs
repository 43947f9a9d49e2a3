//! Retention, truncation, and topics that are made again or grow. No record that exists is skipped.

use std::ops::Range;

use kpart::order::ErrorKind;
use rand::SeedableRng;
use rand::seq::IndexedRandom;

use crate::world::{FLAVOURS, Flavour, Random, World, config, failing_on, stuck_on, taking};

/// A group that has an offset of 0, and leaves `auto.offset.reset` at its default.
fn established(partitions: usize, settings: &[(&str, &str)], flavour: Flavour) -> World {
    let mut world = World::new(partitions, settings);
    (world.flavour, world.config) = (flavour, config(&[]));
    world.start();
    world.until(1000, |world| {
        world.clusters[0]
            .logs
            .iter()
            .all(|log| log.committed.is_some())
    });
    world
}

/// How the consumer spends the time in which its log is changed.
#[derive(Clone, Copy, Debug, PartialEq)]
enum Meanwhile {
    Running,
    Frozen,
    Stopped,
}

fn change(world: &mut World, meanwhile: Meanwhile, pause: i64, what: impl FnOnce(&mut World)) {
    match meanwhile {
        Meanwhile::Running => {}
        Meanwhile::Frozen => world.member().frozen_until = world.now + 3000,
        Meanwhile::Stopped => world.stop().unwrap(),
    }
    world.run(500);
    what(world);
    world.run(pause);
    world.write(0, 1000..2000);
    if meanwhile == Meanwhile::Stopped {
        world.start();
    }
}

#[test]
fn retention_skips_no_survivor_and_the_loss_is_counted() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[("max_buffered", "100")], flavour);
        world.handler = stuck_on(|_| true);
        world.write(0, 0..5000);
        world.run(5000);
        world.log(0).delete_below(3000);
        world.handler = taking(0);
        world.finish(5000, 0..1);
        let lost = 5000 - world.handled.len() as u64;
        assert!(lost > 2000 && world.stats().deleted == lost);
        assert!(
            world.told("records_deleted")[0]
                .text
                .contains(&format!("up to {lost} records"))
        );
    }
}

#[test]
fn retention_past_a_stored_offset_is_announced() {
    let mut world = established(1, &[], Flavour::Python);
    world.stop().unwrap();
    world.write(0, 0..50);
    world.log(0).delete_below(30);
    world.start();
    world.finish(500, 0..1);
    assert_eq!(world.stats().deleted, 30);
}

#[test]
fn retention_near_a_parked_backlog_warns_and_past_it_is_counted() {
    let mut world = established(1, &[("max_per_key", "2")], Flavour::Python);
    world.handler = failing_on(|key| key == 1);
    world.write(0, (100..200).chain([1; 50]).chain(200..2000));
    world.run(1000);
    world.log(0).delete_below(99);
    world.until(11_000, |world| !world.told("retention_risk").is_empty());
    world.log(0).delete_below(120);
    let deleted: Vec<_> = (3..=20)
        .map(|number| crate::world::kafka::Fact {
            partition: 0,
            key: Some(1),
            number,
        })
        .collect();
    world.checker.excused.extend(deleted);
    world.handler = taking(0);
    world.finish(40_000, 0..1);
    assert_eq!(
        (world.stats().deleted, world.told("records_deleted").len()),
        (18, 1)
    );
}

#[test]
fn a_topic_that_is_made_again_is_read_from_its_start() {
    for flavour in FLAVOURS {
        for (meanwhile, pause) in [
            (Meanwhile::Running, 0),
            (Meanwhile::Running, 2000),
            (Meanwhile::Frozen, 0),
        ] {
            let mut world = established(1, &[], flavour);
            world.write(0, 0..500);
            world.until(3000, |world| world.committed(0) == 500);
            change(&mut world, meanwhile, pause, |world| {
                world.clusters[0].remake()
            });
            world.finish(6000, 0..1);
            assert_eq!(
                world.told("offset_reset").len(),
                1,
                "{flavour:?} {meanwhile:?}"
            );
        }
    }
}

#[test]
fn a_topic_that_is_made_again_within_a_short_freeze_is_read_from_its_start() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[], flavour);
        world.write(0, 0..500);
        world.finish(500, 0..1);
        world.run(120);
        world.member().frozen_until = world.now + 100;
        world.clusters[0].remake();
        world.write(0, 1000..2000);
        world.finish(1000, 0..1);
        assert_eq!(world.handled.len(), 1500);
    }
}

/// Writes to the first partition, with stamps that are `ahead` of the consumer's clock.
fn write_stamped(world: &mut World, keys: Range<u32>, ahead: i64) {
    for key in keys {
        let mut record = world.record(0, Some(key));
        record.stamp += ahead;
        world.log(0).append(record, 0);
    }
}

fn is_read_from_its_start(world: &mut World) -> bool {
    let deadline = world.now + 7000;
    while world.told("offset_reset").is_empty() {
        if world.now > deadline {
            return false;
        }
        world.run(1);
    }
    world.finish(7000, 0..1);
    true
}

#[test]
fn a_topic_that_is_made_again_in_a_freeze_is_noticed_whenever_that_begins() {
    let mut random = Random::seed_from_u64(1);
    for flavour in FLAVOURS.repeat(100) {
        let mut one_of = |values: &[i64]| *values.choose(&mut random).unwrap();
        // The end of a log is reported one fetch after its last record, so `rest` decides whether it was.
        let (lag, rest) = (one_of(&[0, 1000]), one_of(&[0, 2, 20, 99, 120, 600]));
        let (freeze, skew) = (one_of(&[60, 300, 1000, 3000]), one_of(&[-800, 0, 800]));
        let mut world = established(1, &[], flavour);
        write_stamped(&mut world, 0..50, skew - lag);
        world.finish(500, 0..1);
        world.run(rest);
        world.member().frozen_until = world.now + freeze;
        world.run(freeze - 1);
        world.clusters[0].remake();
        write_stamped(&mut world, 1000..1100, skew);
        let case = (flavour, lag, rest, freeze, skew);
        assert!(is_read_from_its_start(&mut world), "{case:?}");
    }
}

#[test]
fn after_a_freeze_at_a_logs_end_its_stamps_do_not_matter() {
    for flavour in FLAVOURS {
        for rest in [0, 120] {
            let mut world = established(1, &[], flavour);
            write_stamped(&mut world, 0..50, -60_000);
            world.finish(500, 0..1);
            world.run(rest + 2);
            world.member().frozen_until = world.now + 200;
            world.run(199);
            world.clusters[0].remake();
            write_stamped(&mut world, 1000..1100, -120_000);
            assert!(is_read_from_its_start(&mut world), "{flavour:?} {rest}");
        }
    }
}

#[test]
fn a_topic_that_is_made_again_while_fetched_records_wait_for_room_is_noticed() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[("max_buffered", "100")], flavour);
        world.handler = taking(100);
        write_stamped(&mut world, 0..130, 0);
        world.run(600);
        let old = world.log(0).records.iter().map(|record| record.fact);
        world.checker.excused = old.collect();
        world.clusters[0].remake();
        write_stamped(&mut world, 1000..1200, 0);
        world.run(200);
        world.handler = taking(0);
        assert!(is_read_from_its_start(&mut world), "{flavour:?}");
    }
}

#[test]
fn a_process_that_keeps_standing_still_keeps_up_and_passes_the_last_marker() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[], flavour);
        for turn in 0..100 {
            world.member().frozen_until = world.now + 60;
            for _ in 0..13 {
                if turn < 50 {
                    let record = world.record(0, Some(turn));
                    world.log(0).append(record, 1);
                }
                world.run(5);
            }
        }
        let waits = world.handled.iter();
        let longest = waits.map(|call| call.now - call.record.written_at).max();
        assert!(longest < Some(500), "{flavour:?} {longest:?}");
        assert_eq!((world.handled.len(), world.committed(0)), (650, 1300));
    }
}

#[test]
fn a_log_that_is_replaced_at_any_moment_of_a_restart_is_noticed() {
    for flavour in FLAVOURS {
        // Behind an unfinished record, a restart first checks the last record, and then goes back.
        for (moment, ahead) in (0..160).flat_map(|moment| [(moment, 0), (moment, -60_000)]) {
            let mut world = established(1, &[], flavour);
            world.handler = failing_on(|key| key == 0);
            world.write(0, 0..20);
            world.until(500, |world| world.handled.len() == 19);
            world.stop().unwrap();
            world.handler = taking(0);
            world.start();
            world.run(moment);
            let committed = world.log(0).committed.clone();
            world.clusters[0].remake();
            (world.log(0).dead, world.log(0).committed) = (true, committed);
            write_stamped(&mut world, 1000..1040, ahead);
            world.run(500);
            world.log(0).dead = false;
            let case = (flavour, moment, ahead);
            assert!(is_read_from_its_start(&mut world), "{case:?}");
        }
    }
}

#[test]
fn a_new_topic_is_noticed_wherever_its_log_ends() {
    for flavour in FLAVOURS {
        // The old log's last record is at offset 2. Markers move the end past it, and bring no record.
        for (records, markers) in [(1, 0), (2, 0), (2, 3), (4, 0), (6, 0)] {
            for stops in [false, true] {
                let mut world = established(1, &[], flavour);
                world.write(0, 0..3);
                world.finish(500, 0..1);
                if stops {
                    world.stop().unwrap();
                }
                // A member that has not noticed yet can store its old offset for the new topic.
                let committed = world.log(0).committed.clone();
                world.clusters[0].remake();
                (world.log(0).dead, world.log(0).committed) = (true, committed);
                world.write(0, 100..100 + records);
                world.log(0).end += markers;
                world.run(500);
                world.log(0).dead = false;
                if stops {
                    world.start();
                }
                world.finish(12_000, 0..1);
                let case = (flavour, records, markers, stops);
                assert_eq!(world.told("offset_reset").len(), 1, "{case:?}");
            }
        }
    }
}

#[test]
fn a_topic_that_is_made_again_during_a_rebalance_is_read_from_its_start() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[], flavour);
        world.clusters[0].remake();
        world.write(0, 0..100);
        world.expel(0);
        world.finish(500, 0..1);
        assert_eq!(world.told("offset_reset").len(), 1);
    }
}

#[test]
fn an_added_partition_starts_at_its_beginning() {
    for restarted in [false, true] {
        let mut world = established(1, &[], Flavour::Python);
        if restarted {
            world.stop().unwrap();
            world.start();
        }
        world.grow(4);
        (0..4).for_each(|partition| world.write(partition, 0..100));
        world.finish(2500, 0..4);
    }
}

#[test]
fn members_of_a_new_group_all_follow_the_reset_policy() {
    let mut world = World::new(2, &[]);
    world.config = config(&[]);
    (0..2).for_each(|partition| world.write(partition, 0..100));
    let old = world.clusters[0].logs.iter().flat_map(|log| &log.records);
    world.checker.excused = old.map(|record| record.fact).collect();
    // The first commits one partition before the second has looked at the other.
    world.log(1).dead = true;
    world.start();
    world.until(500, |world| world.committed(0) == 100);
    world.crash(0);
    world.log(1).dead = false;
    world.start();
    world.until(500, |world| world.committed(1) == 100);
    assert!(world.handled.is_empty());
}

#[test]
fn a_group_without_offsets_can_be_refused() {
    let mut world = World::new(1, &[]);
    world.config = config(&[("auto.offset.reset", "error")]);
    world.start();
    assert_eq!(world.end().unwrap_err().kind, ErrorKind::NoOffset);
}

#[test]
fn a_log_that_an_election_cut_is_read_from_the_cut() {
    for flavour in FLAVOURS {
        for meanwhile in [Meanwhile::Running, Meanwhile::Frozen, Meanwhile::Stopped] {
            for pause in [0, 2000] {
                let mut world = established(1, &[], flavour);
                world.write(0, 0..600);
                world.until(3000, |world| world.committed(0) == 600);
                change(&mut world, meanwhile, pause, |world| {
                    world.log(0).cut_to(100)
                });
                world.finish(4000, 0..1);
                world.until(3000, |world| world.committed(0) == 1100);
                let has_epochs = flavour != Flavour::OldLibrdkafka;
                let case = format!("{flavour:?} {meanwhile:?} {pause}");
                assert_eq!(world.told("offset_reset").len(), 1, "{case}");
                assert_eq!(
                    world.handled.len(),
                    if has_epochs { 1600 } else { 1700 },
                    "{case}"
                );
                let stored = world.log(0).committed.as_ref().unwrap();
                assert_eq!(stored.leader_epoch, if has_epochs { 1 } else { -1 });
            }
        }
    }
}

#[test]
fn a_new_leader_or_compaction_repeats_nothing() {
    for flavour in FLAVOURS {
        let mut world = established(1, &[], flavour);
        world.write(0, 0..600);
        world.finish(500, 0..1);
        world.log(0).leader_epoch += 1;
        world.write(0, 0..10);
        world.finish(500, 0..1);
        change(&mut world, Meanwhile::Stopped, 0, |world| {
            world.log(0).records.retain(|record| record.offset < 5);
        });
        world.finish(1000, 0..1);
        assert_eq!((world.handled.len(), world.notices.len()), (1610, 0));
    }
}

#[test]
fn an_unfinished_offset_that_was_compacted_away_is_passed() {
    let mut world = established(1, &[], Flavour::Python);
    world.handler = failing_on(|key| key == 1);
    world.write(0, [1, 2, 3]);
    world.run(500);
    world.stop().unwrap();
    world.log(0).records.remove(0);
    world.start();
    world.until(2000, |world| world.committed(0) == 3);
    assert_eq!(world.handled.len(), 2);
}
