//! Resequencing and several clusters, inside a consumer.

use kpart::order::{ErrorKind, JobKind};

use crate::world::kafka::Written;
use crate::world::{World, config, failing_on, stuck_on, taking};

const TOMBSTONE: Option<u64> = None;
const BY_SEQUENCE: (&str, &str) = ("order", "sequence");

/// Writes records of a key, each with a number and a value.
fn write(world: &mut World, key: u32, records: &[(i64, Option<u64>)]) {
    for &(sequence, value) in records {
        let record = world.record(0, Some(key));
        world.checker.excused.insert(record.fact);
        world.log(0).append(
            Written {
                sequence,
                value,
                wild: true,
                ..record
            },
            0,
        );
    }
}

fn numbered(numbers: &[i64]) -> Vec<(i64, Option<u64>)> {
    numbers
        .iter()
        .map(|&number| (number, Some(number as u64)))
        .collect()
}

/// What key 1's handler saw, as "number" or "number!" for a late record.
fn seen(world: &World) -> String {
    let calls = world
        .handled
        .iter()
        .filter(|call| call.record.fact.key == Some(1));
    let show = |call: &crate::world::Call| {
        format!(
            "{}{}",
            call.record.sequence,
            if call.job.late { "!" } else { "" }
        )
    };
    Vec::from_iter(calls.map(show)).join(" ")
}

fn outcome(settings: &[(&str, &str)], records: &[(i64, Option<u64>)]) -> String {
    let mut world = World::new(1, &[&[BY_SEQUENCE], settings].concat());
    write(&mut world, 1, records);
    world.start();
    world.until(12_000, |world| world.committed(0) == records.len() as i64);
    seen(&world)
}

#[test]
fn a_lone_record_waits_about_the_allowance_beside_a_backlog() {
    let mut world = World::new(2, &[("order", "timestamp"), ("max_buffered", "500")]);
    world.handler = taking(10);
    world.write(0, 0..20_000);
    world.start();
    world.run(1000);
    world.write(1, [1]);
    world.finish(150, 1..2);
}

#[test]
fn a_key_with_unfinished_work_is_not_idle() {
    for unknown_keys in ["wait", "lookup"] {
        let mut world = World::new(
            1,
            &[
                BY_SEQUENCE,
                ("max_idle_keys", "8"),
                ("unknown_keys", unknown_keys),
            ],
        );
        world.handler = stuck_on(|key| key == 1);
        write(&mut world, 1, &numbered(&[1, 2, 3]));
        world.write(0, 100..150);
        world.start();
        world.run(500);
        write(&mut world, 1, &numbered(&[1, 5, 4]));
        world.run(500);
        world.handler = taking(0);
        world.run(100);
        assert_eq!(
            (seen(&world).as_str(), world.told("gap").len()),
            ("1 2 3 4 5", 0)
        );
    }
}

#[test]
fn only_a_known_repeat_is_dropped() {
    let (a, b) = (Some(100), Some(200));
    assert_eq!(
        outcome(&[], &[(1, a), (2, b), (1, a), (2, b), (3, a)]),
        "1 2 3"
    );
    assert_eq!(
        outcome(&[], &[(1, a), (2, a), (1, b), (2, b), (3, b)]),
        "1 2 1! 2! 3"
    );
    assert_eq!(outcome(&[], &[(2, a), (2, b), (2, a), (1, a)]), "1 2 2!");
    let long: Vec<i64> = (1..=500).chain(1..=500).collect();
    assert_eq!(outcome(&[], &numbered(&long)).split(' ').count(), 500);
}

#[test]
fn a_tombstone_ends_a_keys_numbering() {
    let a = Some(100);
    assert_eq!(
        outcome(
            &[],
            &[(1, a), (2, TOMBSTONE), (2, TOMBSTONE), (1, a), (2, a)]
        ),
        "1 2 1 2"
    );
    assert_eq!(
        outcome(&[], &[(1, a), (2, TOMBSTONE), (4, a), (3, a)]),
        "1 2 3 4"
    );
    assert_eq!(
        outcome(&[], &[(1, a), (2, a), (-1, TOMBSTONE), (2, a), (1, a)]),
        "1 2 -1! 1 2"
    );
    assert_eq!(outcome(&[], &[(3, TOMBSTONE), (1, a), (2, a)]), "1 2 3");
}

#[test]
fn a_record_with_no_number_does_not_overtake_held_ones() {
    let a = Some(100);
    assert_eq!(
        outcome(&[], &[(1, a), (3, a), (-1, TOMBSTONE), (2, a)]),
        "1 2 3 -1!"
    );
    assert_eq!(
        outcome(&[], &[(5, a), (6, a), (-1, TOMBSTONE), (1, a), (2, a)]),
        "5 6 -1! 1 2"
    );
    assert_eq!(
        outcome(
            &[("unknown_keys", "lookup")],
            &[(1, a), (-1, TOMBSTONE), (1, a)]
        ),
        "1 -1! 1"
    );
}

#[test]
fn a_restart_behind_a_stuck_key_repeats_nothing() {
    for setting in [BY_SEQUENCE, ("order", "timestamp"), ("clusters", "2")] {
        let mut world = World::new(1, &[setting]);
        world.handler = failing_on(|key| key == 1);
        world.start();
        for round in 0..100 {
            world.write(0, 1..12);
            world.run(round % 7);
        }
        world.run(500);
        world.stop().unwrap();
        assert_eq!(world.handled.len(), 1000);
        world.handler = taking(0);
        world.start();
        world.until(3000, |world| world.committed(0) == 1100);
        assert_eq!(world.handled.len(), 1100);
        assert!(world.handled.iter().all(|call| !call.job.late));
    }
}

#[test]
fn a_record_that_overtook_an_unread_one_follows_it_again_after_a_restart() {
    let settings = [
        ("order", "timestamp"),
        ("clusters", "2"),
        ("cluster_down", "continue"),
    ];
    let mut world = World::new(1, &settings);
    world.handler = failing_on(|_| true);
    world.start();
    for cluster in [1, 0] {
        world.run(100);
        let record = world.record(0, Some(1));
        world.clusters[cluster].logs[0].append(record, 0);
    }
    world.run(1000);
    world.stop().unwrap();

    (world.handler, world.clusters[1].logs[0].dead) = (taking(0), true);
    world.start();
    world.until(30_000, |world| seen(world) == "2");
    world.stop().unwrap();

    world.clusters[1].logs[0].dead = false;
    world.start();
    world.run(3000);
    assert_eq!(seen(&world), "2 1 2");
}

#[test]
fn a_late_record_is_still_late_after_a_restart() {
    let mut world = World::new(1, &[BY_SEQUENCE, ("gap_timeout_ms", "50")]);
    write(&mut world, 1, &numbered(&[1, 3]));
    world.start();
    world.run(500);
    world.handler = failing_on(|_| true);
    write(&mut world, 1, &numbered(&[2]));
    world.run(500);
    world.stop().unwrap();
    world.handler = taking(0);
    world.start();
    world.run(500);
    assert_eq!(seen(&world), "1 3 2!");
}

#[test]
fn a_held_record_holds_back_the_commit() {
    let mut world = World::new(1, &[BY_SEQUENCE]);
    write(&mut world, 1, &numbered(&[1, 3]));
    world.write(0, [2]);
    world.start();
    world.run(3000);
    assert_eq!((world.committed(0), world.handled.len()), (1, 2));
}

#[test]
fn after_a_restart_the_sink_says_what_comes_next() {
    let mut world = World::new(1, &[BY_SEQUENCE, ("unknown_keys", "lookup")]);
    world.write(0, [1; 3]);
    world.start();
    world.finish(200, 0..1);
    world.crash(0);
    world.write(0, [1]);
    world.start();
    world.finish(200, 0..1);
    assert_eq!(
        (
            seen(&world).as_str(),
            world.stats().order.unwrap().duplicates
        ),
        ("1 2 3 4", 3)
    );
}

#[test]
fn a_late_record_is_flagged_diverted_or_fatal() {
    for (late, kind) in [
        ("flag", Some(JobKind::Handle)),
        ("divert", Some(JobKind::Divert)),
        ("fail", None),
    ] {
        let mut world = World::new(1, &[BY_SEQUENCE, ("late", late)]);
        write(&mut world, 1, &numbered(&[-1]));
        world.start();
        world.run(2000);
        assert_eq!(world.handled.first().map(|call| call.job.kind), kind);
        let error = world.stop().err().map(|error| error.kind);
        assert_eq!(
            (error, world.committed(0)),
            kind.map_or((Some(ErrorKind::Late), 0), |_| (None, 1))
        );
    }
}

#[test]
fn a_cluster_that_is_down_is_waited_for_or_left_behind() {
    for order in ["none", "timestamp"] {
        for (policy, handled) in [("wait", 0), ("continue", 1)] {
            let mut world = World::new(
                1,
                &[
                    ("order", order),
                    ("clusters", "2"),
                    ("cluster_down", policy),
                ],
            );
            world.start();
            world.run(500);
            world.clusters[1].down = true;
            world.until(11_000, |world| world.stats().clusters_down == [1]);
            world.run(500);
            world.write(0, [1]);
            world.run(2000);
            assert_eq!(world.handled.len(), handled, "{order} {policy}");
            world.clusters[1].down = false;
            world.finish(7000, 0..1);
        }
    }
}

#[test]
fn a_source_that_is_cut_off_or_paused_is_not_idle() {
    let mut world = World::new(
        1,
        &[
            ("order", "timestamp"),
            ("clusters", "2"),
            ("max_buffered", "200"),
        ],
    );
    world.start();
    world.run(500);
    world.clusters[1].logs[0].dead = true;
    for each in 0..4000 {
        let record = world.record(0, Some(1));
        world.clusters[each % 2].logs[0].append(record, 0);
        world.run(2);
    }
    assert!(world.stats().partitions[0].paused);
    world.clusters[1].logs[0].dead = false;
    world.finish(20_000, 0..1);
    assert_eq!(world.stats().order.unwrap().late, 0);
}

#[test]
fn only_the_home_clusters_checkpoint_is_believed() {
    for (servers, repeated) in [("b", 0), ("elsewhere", 1)] {
        let mut world = World::new(1, &[("clusters", "2")]);
        world.clusters[1].commit_refusal = Some(15);
        let record = world.record(0, Some(1));
        world.clusters[1].logs[0].append(record, 0);
        world.start();
        world.run(2000);
        world.crash(0);
        world
            .config
            .extend(config(&[("bootstrap.servers", servers)]));
        world.clusters[1].commit_refusal = None;
        world.start();
        world.until(2000, |world| {
            world.clusters[1].logs[0].committed_offset() == 1
        });
        assert_eq!(
            (
                world.handled.len() - 1,
                world.told("metadata_ignored").len()
            ),
            (repeated, repeated)
        );
    }
}
