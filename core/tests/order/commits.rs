//! What commits store, and how much of it a restart trusts.

use kpart::order::PartitionOffset;

use crate::world::kafka::TOPIC;
use crate::world::{World, failing_on, taking};

/// A stopped consumer that has finished all but the keys that `fail`.
fn stopped(keys: impl IntoIterator<Item = u32>, fail: fn(u32) -> bool, limit: usize) -> World {
    let mut world = World::new(1, &[]);
    (world.handler, world.clusters[0].metadata_limit) = (failing_on(fail), limit);
    world.write(0, keys);
    world.start();
    world.run(2000);
    world.stop().unwrap();
    world.handled.clear();
    world.handler = taking(0);
    world
}

fn handled_after_restart(world: &mut World) -> Vec<i64> {
    world.start();
    world.until(5000, |world| {
        world.committed(0) == world.clusters[0].logs[0].end
    });
    let mut offsets: Vec<i64> = world
        .handled
        .iter()
        .map(|call| call.record.offset)
        .collect();
    offsets.sort_unstable();
    offsets
}

#[test]
fn one_stuck_key_keeps_the_metadata_small_and_repeats_nothing() {
    let mut world = stopped(0..5000, |key| key == 7, 4096);
    assert!(world.log(0).committed.as_ref().unwrap().metadata.len() < 80);
    assert_eq!(handled_after_restart(&mut world), [7]);
}

#[test]
fn many_unfinished_keys_keep_within_the_brokers_limit() {
    for limit in [0, 200, 4096] {
        let mut world = stopped(0..4000, |key| key % 2 == 1, limit);
        assert_eq!(world.told("metadata_too_large").is_empty(), limit == 4096);
        let repeated = handled_after_restart(&mut world).len() - 2000;
        assert_eq!(repeated == 1999, limit == 0);
    }
}

#[test]
fn foreign_damaged_or_absurd_metadata_skips_nothing() {
    let good = stopped(0..10, |key| key == 1, 4096)
        .log(0)
        .committed
        .take()
        .unwrap()
        .metadata;
    let cut = good[..good.find('+').unwrap() - 3].to_owned();
    // The last was written by commit 7e78afd, for a longer log.
    for (offset, metadata) in [
        (1, "other"),
        (1, "kpart9:AA"),
        (1, &cut),
        (0, &good),
        (1, "kpart1:AQKHJwAAALcqNsUXHy0I"),
    ] {
        let mut world = World::new(1, &[]);
        world.write(0, 0..10);
        world.log(0).committed = Some(PartitionOffset {
            metadata: metadata.to_owned(),
            ..PartitionOffset::new(TOPIC, 0, offset)
        });
        let first = world.log(0).records[0].fact;
        world.checker.excused.insert(first);
        assert_eq!(
            handled_after_restart(&mut world),
            Vec::from_iter(offset..10)
        );
        assert_eq!(world.told("metadata_ignored").len(), 1, "{metadata}");
    }
}

#[test]
fn a_checkpoint_of_version_1_is_used() {
    let mut world = stopped(0..10, |key| key == 1, 4096);
    // As commit 7e78afd's Python driver stored it.
    world.log(0).committed.as_mut().unwrap().metadata = "kpart1:AQIJAAAAtyo2xVz_CPw\0".to_owned();
    assert_eq!(handled_after_restart(&mut world), [1]);
    assert!(world.told("metadata_ignored").is_empty());
}

#[test]
fn transaction_markers_do_not_block_the_commit() {
    let mut world = World::new(1, &[]);
    for markers in [1, 1 << 33, 2] {
        let record = world.record(0, Some(1));
        world.log(0).append(record, markers);
    }
    assert_eq!(handled_after_restart(&mut world).len(), 3);
}

#[test]
fn a_failed_commit_is_repeated_when_idle() {
    let mut world = World::new(1, &[]);
    world.clusters[0].commit_refusal = Some(15);
    world.write(0, 0..10);
    world.start();
    world.run(5000);
    assert_eq!(
        (world.committed(0), world.told("commit_failed").len()),
        (0, 1)
    );
    world.clusters[0].commit_refusal = None;
    world.until(1000, |world| world.committed(0) == 10);
}

#[test]
fn a_revoke_does_not_wait_for_a_commit_that_cannot_finish() {
    let mut world = World::new(1, &[]);
    world.write(0, 0..10);
    world.start();
    world.finish(200, 0..1);
    world.clusters[0].commit_refusal = Some(27);
    world.start();
    world.group.turn = 1;
    world.until(200, |world| world.group.owners == [Some(1)]);
    assert!(
        world
            .told("commit_failed")
            .last()
            .unwrap()
            .text
            .contains("the last commit failed")
    );
    assert!(world.members[0].ended.is_none());
}

#[test]
fn a_stop_outlasts_a_commit_that_fails_for_a_moment() {
    let mut world = World::new(1, &[]);
    world.write(0, 0..10);
    world.start();
    world.finish(200, 0..1);
    world.clusters[0].commit_refusal = Some(15);
    let now = world.now;
    world.member().stop(now);
    world.run(3000);
    world.clusters[0].commit_refusal = None;
    assert_eq!((world.end(), world.committed(0)), (Ok(()), 10));
}

#[test]
fn a_lost_partition_is_not_committed() {
    let mut world = World::new(1, &[]);
    world.write(0, 0..10);
    world.start();
    world.finish(200, 0..1);
    let commits = world.stats().commits;
    world.expel(0);
    world.group.members.clear();
    world.run(3000);
    let stats = world.stats();
    assert_eq!(
        (stats.commits, stats.commit_failures, world.committed(0)),
        (commits, 0, 0)
    );
}
