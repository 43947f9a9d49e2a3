//! Pauses, hooks and timeouts, and what the consumer says of itself.

use std::collections::BTreeSet;

use kpart::order::{Client, Event, Health, Hook, Outcome, PartitionOffset, State};

use crate::world::kafka::TOPIC;
use crate::world::{World, failing_on, stuck_on, taking};

fn health(world: &World) -> Health {
    world.members.last().unwrap().scheduler.health(world.now)
}

fn only(partition: i32) -> Option<Vec<PartitionOffset>> {
    Some(vec![PartitionOffset::new(TOPIC, partition, -1)])
}

#[test]
fn a_pause_starts_nothing_and_outlasts_a_rebalance() {
    let mut world = World::new(2, &[]);
    world.handler = taking(100);
    (0..2).for_each(|partition| world.write(partition, 0..100));
    world.start();
    world.until(200, |world| world.stats().running == 16);
    world.report(Client::APP, Event::Pause { partitions: None });
    world.run(2000);
    assert_eq!(
        (world.handled.len(), world.committed(0) + world.committed(1)),
        (16, 16)
    );
    world.expel(0);
    world.run(70_000);
    assert_eq!(
        (world.handled.len(), health(&world).state),
        (16, State::Paused)
    );

    world.report(
        Client::APP,
        Event::Resume {
            partitions: only(1),
        },
    );
    world.finish(2000, 1..2);
    assert_eq!(
        (
            world.handled.len() as i64 - world.committed(0),
            health(&world).state
        ),
        (100, State::Running)
    );
    world.report(Client::APP, Event::Resume { partitions: None });
    world.finish(2000, 0..2);
}

#[test]
fn a_paused_partition_leaves_the_others_alone_and_its_retries_wait() {
    let mut world = World::new(2, &[("stuck_after_ms", "1000")]);
    world.handler = failing_on(|key| key == 1);
    world.write(0, [1; 30_000]);
    world.start();
    world.until(200, |world| world.stats().failed == 1);
    world.report(
        Client::APP,
        Event::Pause {
            partitions: only(0),
        },
    );
    world.write(1, 2..20_000);
    world.finish(3000, 1..2);
    world.run(3000);
    assert_eq!((world.stats().failed, world.told("stuck").len()), (1, 0));
    world.handler = taking(0);
    world.report(
        Client::APP,
        Event::Resume {
            partitions: only(0),
        },
    );
    world.finish(60_000, 0..1);
}

#[test]
fn handlers_wait_for_the_assign_hook_and_the_next_owner_for_the_revoke_hook() {
    let mut world = World::new(1, &[("has_hooks", "true")]);
    (world.hook_ms, world.handler) = (2000, taking(500));
    world.write(0, [1]);
    world.start();
    world.until(2200, |world| !world.calls.is_empty());
    assert!(world.calls[0].0 - crate::world::START >= 2000);
    world.start();
    world.group.turn = 1;
    world.until(700, |world| world.hooks.len() == 2);
    assert_eq!(world.committed(0), 1);
    world.run(1900);
    assert_eq!(world.group.owners, [Some(0)]);
    world.until(300, |world| world.hooks.len() == 3);
    world.expel(1);
    world.run(3000);
    world.stop().unwrap();
    let (hooks, partitions): (Vec<_>, BTreeSet<_>) = world.hooks.iter().cloned().unzip();
    assert_eq!(
        hooks[..4],
        [Hook::Assigned, Hook::Revoked, Hook::Assigned, Hook::Lost]
    );
    assert_eq!(partitions, [[0].into()].into());
}

#[test]
fn a_revoke_hook_that_hangs_does_not_keep_the_group_for_good() {
    let mut world = World::new(1, &[("has_hooks", "true"), ("drain_timeout_ms", "1000")]);
    world.start();
    world.run(300);
    world.hook_ms = 1 << 40;
    world.start();
    world.group.turn = 1;
    world.until(1200, |world| world.group.owners == [Some(1)]);
}

#[test]
fn with_a_timeout_calls_that_hang_do_not_use_up_the_workers() {
    let mut world = World::new(1, &[("handler_timeout_ms", "200")]);
    world.handler = Box::new(
        |call| match call.record.offset % 10 == 0 && call.job.attempt == 1 {
            true => None,
            false => taking(0)(call),
        },
    );
    world.write(0, 0..2000);
    world.start();
    world.finish(4000, 0..1);
    assert_eq!(world.stats().failed, 200);
}

#[test]
fn a_consumer_is_healthy_until_it_hangs_or_ends() {
    let mut world = World::new(
        1,
        &[("stuck_after_ms", "1000"), ("drain_timeout_ms", "100")],
    );
    world.handler = failing_on(|key| key == 1);
    world.write(0, [1, 2]);
    world.start();
    let seen = |world: &World| {
        (
            health(world).state,
            health(world).healthy,
            health(world).problems.len(),
        )
    };
    assert_eq!(seen(&world), (State::Unassigned, true, 0));
    world.run(500);
    assert_eq!(seen(&world), (State::Running, true, 0));
    world.run(1000);
    assert_eq!(seen(&world), (State::Running, true, 1));
    world.clusters[0].down = true;
    world.until(20_000, |world| seen(world) == (State::ClusterDown, true, 2));
    (world.clusters[0].down, world.handler) = (false, stuck_on(|_| true));
    world.until(40_000, |world| seen(world) == (State::Running, false, 2));
    world.stop().unwrap_err();
    assert_eq!(
        (health(&world).state, health(&world).healthy),
        (State::Failed, false)
    );
}

#[test]
fn a_reader_that_never_comes_back_is_unhealthy() {
    let mut world = World::new(1, &[]);
    world.start();
    world.run(500);
    world.member().frozen_until = i64::MAX;
    world.run(61_000);
    assert!(!health(&world).healthy && health(&world).problems[0].contains("reader"));
}

#[test]
fn metrics_have_the_lag_of_unread_buffered_and_parked_records() {
    for hot_keys in ["park", "pause"] {
        let mut world = World::new(
            1,
            &[
                ("max_buffered", "100"),
                ("hot_keys", hot_keys),
                ("stuck_after_ms", "1000"),
            ],
        );
        world.handler =
            Box::new(|call| (call.record.offset < 10 && call.age >= 20).then_some(Outcome::Done));
        world.write(0, [1; 1000]);
        world.start();
        world.run(4000);
        world.write(0, [1; 500]);
        world.run(5100);
        let metrics = world.members[0].scheduler.metrics(world.now);
        let sample = |name: &str| {
            let named =
                |metric: &&kpart::order::Metric| metric.name == format!("kpart_consumer_{name}");
            &metrics.iter().find(named).unwrap().samples[0]
        };
        assert_eq!(
            (sample("lag_records").value, sample("stuck_keys").value),
            (1490.0, 1.0)
        );
        assert_eq!(sample("lag_records").labels, ["g", "0", TOPIC, "0"]);
        let durations = sample("handler_seconds");
        assert_eq!((durations.count, durations.value), (10, 0.2));
        assert_eq!(durations.buckets[1..3], [(0.01, 0), (0.025, 10)]);
    }
}
