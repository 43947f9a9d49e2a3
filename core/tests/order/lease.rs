//! A member whose commits are not stored stops before the group can give its partitions away.

use kpart::order::{Client, Event, State};

use crate::world::{Settings, World, config, taking};

const UNKNOWN_TOPIC_OR_PARTITION: i32 = 3;
const NOT_COORDINATOR: i32 = 16;
const UNKNOWN_MEMBER_ID: i32 = 25;
const REBALANCE_IN_PROGRESS: i32 = 27;
const TIMED_OUT: i32 = -185;
const WAITING_FOR_COORDINATOR: i32 = -180;

/// Its buffer holds work for a hundred seconds.
fn busy(given: Settings<'_>) -> World {
    let mut world = World::new(1, &[]);
    world.config.extend(config(given));
    world.handler = taking(100);
    world.write(0, (0..2000).map(|number| number % 2));
    world.start();
    world.until(5000, |world| world.committed(0) > 20);
    world
}

fn state(world: &mut World) -> State {
    let now = world.now;
    world.member().scheduler.health(now).state
}

fn last_start(world: &World) -> i64 {
    world.calls.last().unwrap().0
}

#[test]
fn a_member_that_reaches_no_broker_stops_a_heartbeat_and_a_second_before_its_session_ends() {
    let short = [
        ("session.timeout.ms", "10000"),
        ("heartbeat.interval.ms", "1000"),
    ];
    for (given, lease_ms) in [(&[][..], 39_000), (&short, 8000)] {
        let mut world = busy(given);
        let cut_at = world.now;
        world.clusters[0].down = true;
        world.run(60_000);
        let worked_ms = last_start(&world) - cut_at;
        assert!(
            (lease_ms - 200..=lease_ms).contains(&worked_ms),
            "{worked_ms}"
        );
        assert_eq!(world.told("cut_off").len(), 1);

        world.clusters[0].down = false;
        world.finish(110_000, 0..1);
    }
}

#[test]
fn a_member_that_can_read_but_not_commit_stops_and_says_why() {
    for code in [
        NOT_COORDINATOR,
        UNKNOWN_MEMBER_ID,
        TIMED_OUT,
        WAITING_FOR_COORDINATOR,
    ] {
        let mut world = busy(&[]);
        let cut_at = world.now;
        world.clusters[0].commit_refusal = Some(code);
        world.run(50_000);
        assert!(last_start(&world) - cut_at <= 39_000, "{code}");
        let now = world.now;
        let health = world.member().scheduler.health(now);
        assert_eq!((health.state, health.healthy), (State::CutOff, true));
        assert!(health.problems[0].contains("stored no commit for 4"));

        world.clusters[0].commit_refusal = None;
        world.until(500, |world| last_start(world) > now);
        assert_eq!(state(&mut world), State::Running);
    }
}

#[test]
fn a_refusal_that_is_not_about_the_member_holds_nothing_back() {
    for code in [UNKNOWN_TOPIC_OR_PARTITION, REBALANCE_IN_PROGRESS] {
        let mut world = busy(&[]);
        world.clusters[0].commit_refusal = Some(code);
        world.finish(105_000, 0..1);
        assert_eq!(world.told("cut_off").len(), 0, "{code}");
    }
}

#[test]
fn after_a_long_lull_only_a_commit_that_is_not_stored_holds_work_back() {
    for (refusal, notices) in [(None, 0), (Some(TIMED_OUT), 1)] {
        let mut world = World::new(1, &[]);
        world.handler = taking(100);
        world.start();
        world.run(100_000);
        world.clusters[0].commit_refusal = refusal;
        world.write(0, [1; 100]);
        world.run(3500);
        assert_eq!(world.told("cut_off").len(), notices);
    }
}

#[test]
fn a_member_that_was_expelled_works_again_with_its_next_assignment() {
    let mut world = busy(&[]);
    world.clusters[0].commit_refusal = Some(UNKNOWN_MEMBER_ID);
    world.run(50_000);
    let expelled_at = world.now;
    world.expel(0);
    world.until(500, |world| last_start(world) > expelled_at);
}

#[test]
fn the_users_pause_and_the_hold_do_not_undo_each_other() {
    let mut world = busy(&[]);
    world.clusters[0].commit_refusal = Some(TIMED_OUT);
    world.run(50_000);
    let held_since = last_start(&world);
    world.report(Client::APP, Event::Resume { partitions: None });
    world.run(1000);
    world.report(Client::APP, Event::Pause { partitions: None });
    world.clusters[0].commit_refusal = None;
    world.run(2000);
    assert_eq!(
        (last_start(&world), state(&mut world)),
        (held_since, State::Paused)
    );
}
