//! Brokers that die, refuse or answer slowly. Only what depends on them waits, and fatal errors have
//! a kind.

use kpart::order::{Client, ErrorKind, Event, Role};

use crate::world::kafka::error;
use crate::world::{FLAVOURS, MEMBER, World, failing_on, taking};

fn kill(world: &mut World, partition: usize, dead: bool) {
    let log = world.log(partition);
    (log.dead, log.leaderless) = (dead, dead);
}

fn is_named(world: &World, code: &str, partition: i32) -> bool {
    matches!(world.told(code)[..], [notice] if notice.partition == Some(partition))
}

#[test]
fn a_dead_partition_holds_up_no_other_even_with_a_parked_key() {
    for flavour in FLAVOURS {
        let mut world = World::new(2, &[("max_per_key", "2")]);
        (world.flavour, world.handler) = (flavour, failing_on(|key| key == 1));
        world.write(1, [1; 20]);
        world.start();
        world.until(500, |world| world.stats().parked_keys == 1);
        kill(&mut world, 1, true);
        for round in 1..=20 {
            world.write(0, 2..12);
            world.finish(300, 0..1);
            world.until(1100, |world| world.committed(0) == round * 10);
        }
        assert!(
            is_named(&world, "partition_unavailable", 1) && world.told("cluster_down").is_empty()
        );
        kill(&mut world, 1, false);
        world.handler = taking(0);
        world.finish(40_000, 0..2);
        assert!(is_named(&world, "partition_available", 1));
    }
}

#[test]
fn a_partition_that_is_dead_at_the_start_keeps_its_checkpoint() {
    for noticed in [false, true] {
        let mut world = World::new(2, &[]);
        world.handler = failing_on(|key| key == 1);
        world.write(1, 1..100);
        world.start();
        world.run(500);
        world.stop().unwrap();
        (world.log(1).dead, world.log(1).leaderless) = (true, noticed);
        world.write(0, 100..200);
        world.handler = taking(0);
        world.start();
        world.finish(300, 0..1);
        world.until(6000, |world| {
            world.committed(0) == 100 && is_named(world, "partition_unavailable", 1)
        });
        kill(&mut world, 1, false);
        world.until(8000, |world| world.committed(1) == 99);
        assert_eq!((world.handled.len(), world.stats().skipped), (199, 98));
    }
}

#[test]
fn after_an_outage_the_partition_that_returns_is_handled_and_committed() {
    for flavour in FLAVOURS {
        let mut world = World::new(2, &[]);
        world.flavour = flavour;
        world.start();
        world.run(500);
        world.clusters[0].down = true;
        world.until(11_000, |world| world.stats().clusters_down == [0]);
        world.clusters[0].down = false;
        kill(&mut world, 1, true);
        world.write(0, 0..100);
        world.until(8000, |world| {
            world.committed(0) == 100 && is_named(world, "partition_unavailable", 1)
        });
        assert_eq!(world.told("cluster_up").len(), 1);
    }
}

#[test]
fn a_fenced_member_starts_and_commits_nothing_more() {
    for (code, text) in [
        (82, "fenced"),
        (
            -150,
            "Fatal error: Static consumer fenced by other consumer",
        ),
    ] {
        let mut world = World::new(1, &[]);
        world.handler = taking(20);
        world.write(0, 0..1000);
        world.start();
        world.run(500);
        let (committed, begun) = (
            world.committed(0),
            world.handled.len() + world.stats().running,
        );
        let error = kpart::order::ClientError {
            code,
            text: text.to_owned(),
        };
        world.report(
            MEMBER,
            Event::Error {
                error,
                partition: None,
            },
        );
        assert_eq!(world.end().unwrap_err().kind, ErrorKind::Fenced);
        assert_eq!(
            (world.committed(0), world.handled.len()),
            (committed, begun)
        );
    }
}

#[test]
fn a_missing_topic_and_denied_access_are_fatal() {
    for (refusal, kind) in [
        (3, ErrorKind::UnknownTopic),
        (17, ErrorKind::UnknownTopic),
        (29, ErrorKind::AccessDenied),
        (30, ErrorKind::AccessDenied),
        (58, ErrorKind::AccessDenied),
    ] {
        let mut world = World::new(1, &[]);
        world.clusters[0].refusal = Some(refusal);
        world.start();
        world.until(6000, |world| world.members[0].ended.is_some());
        assert_eq!(world.end().unwrap_err().kind, kind);
    }
}

#[test]
fn a_connection_that_drops_during_sasl_is_tried_again() {
    let mut world = World::new(1, &[]);
    world.clusters[0].down = true;
    world.start();
    for _ in 0..20 {
        let text = "SASL PLAIN authentication failed: Connection error: read ECONNRESET".to_owned();
        let error = kpart::order::ClientError { code: 58, text };
        world.report(
            MEMBER,
            Event::Error {
                error,
                partition: None,
            },
        );
        world.run(1000);
    }
    world.clusters[0].down = false;
    world.write(0, 0..10);
    world.finish(7000, 0..1);
    assert_eq!(world.told("client_error").len(), 2);
}

#[test]
fn nothing_is_committed_past_a_batch_that_cannot_be_decoded() {
    for flavour in FLAVOURS {
        let mut world = World::new(1, &[]);
        world.flavour = flavour;
        world.write(0, 0..20);
        world.log(0).fetch_error = Some((10, -198));
        world.start();
        assert_eq!(world.end().unwrap_err().kind, ErrorKind::Undecodable);
        assert!(world.committed(0) <= 10);
    }
}

#[test]
fn a_group_with_another_protocol_is_fatal() {
    let mut world = World::new(1, &[]);
    world.start();
    world.report(
        MEMBER,
        Event::Error {
            error: error(23),
            partition: None,
        },
    );
    assert_eq!(world.end().unwrap_err().kind, ErrorKind::GroupRefused);
}

#[test]
fn a_stop_says_in_time_that_the_last_commit_failed() {
    let mut world = World::new(1, &[]);
    world.write(0, 0..100);
    world.start();
    world.finish(500, 0..1);
    world.clusters[0].down = true;
    let asked_at = world.now;
    assert_eq!(world.stop().unwrap_err().kind, ErrorKind::CommitFailed);
    assert!(world.now - asked_at <= 10_100);
}

#[test]
fn a_stop_with_nothing_to_commit_needs_no_broker() {
    let mut world = World::new(1, &[]);
    world.start();
    world.run(2000);
    world.clusters[0].down = true;
    assert_eq!(world.stop(), Ok(()));
}

#[test]
fn partition_counts_must_agree_at_the_start_and_soon_after_a_change() {
    let mut world = World::new(2, &[("clusters", "2")]);
    world.clusters[1].logs.pop();
    world.write(0, 0..10);
    world.start();
    let error = world.end().unwrap_err();
    assert!(
        error
            .text
            .contains("2 partitions in cluster 0 and 1 in cluster 1")
            && world.handled.is_empty()
    );

    let mut world = World::new(2, &[("clusters", "2")]);
    world.start();
    world.run(1000);
    for cluster in [1, 0] {
        world.clusters[cluster].logs.push(Default::default());
        let record = world.record(2, Some(cluster as u32));
        world.clusters[cluster].logs[2].append(record, 0);
        world.run(10_000);
    }
    world.finish(0, 0..3);
    world.clusters[1].logs.push(Default::default());
    assert_eq!(
        world.end().unwrap_err().kind,
        ErrorKind::PartitionCountsDiffer
    );
}

#[test]
fn fetches_wait_longer_when_storage_is_slow() {
    let mut world = World::new(1, &[]);
    world.clusters[0].storage_ms = 300;
    world.write(0, 0..100);
    world.start();
    world.finish(15_000, 0..1);
    assert_eq!(world.told("slow_fetch").len(), 1);
}

#[test]
fn a_client_that_cannot_be_made_ends_the_run() {
    let mut world = World::new(1, &[]);
    world.start();
    let client = Client {
        role: Role::Reader,
        cluster: 0,
    };
    world.report(
        client,
        Event::ClientFailed {
            cause: "no such setting".to_owned(),
        },
    );
    assert_eq!(world.end().unwrap_err().kind, ErrorKind::ClientFailed);
}
