//! What handlers are given, what becomes of their failures, and how long they are waited for.

use kpart::order::{ErrorKind, JobKind, Outcome};

use crate::world::{World, config, failing_on, stuck_on, taking};

fn started(settings: &[(&str, &str)], keys: &[u32], handler: crate::world::Handler) -> World {
    let mut world = World::new(1, settings);
    world.handler = handler;
    world.write(0, keys.iter().copied());
    world.start();
    world.until(200, |world| world.stats().received == keys.len() as u64);
    world
}

#[test]
fn null_keys_run_side_by_side_and_the_empty_key_does_not() {
    let mut world = World::new(1, &[]);
    world.handler = taking(10_000);
    for key in [None, None, None, Some(0), Some(0)] {
        let record = world.record(0, key);
        world.log(0).append(record, 0);
    }
    world.start();
    world.run(200);
    assert_eq!((world.stats().running, world.stats().buffered), (4, 5));
}

#[test]
fn a_retry_backs_off_and_blocks_only_its_key() {
    let mut world = started(
        &[("retry_backoff_max_ms", "400")],
        &[1, 1, 2],
        failing_on(|key| key == 1),
    );
    // Attempts come about 100, 200, 400 and 400 ms apart.
    world.run(1200);
    let stats = world.stats();
    assert_eq!(
        (stats.failed, stats.done, stats.retrying, stats.running),
        (5, 1, 1, 0)
    );
    let attempts = world
        .told("handler_failed")
        .into_iter()
        .map(|notice| &notice.text[notice.text.len() - 5..]);
    assert_eq!(Vec::from_iter(attempts), ["1: no", "2: no", "4: no"]);
    world.run(60_000);
    assert_eq!((world.stats().buffered, world.committed(0)), (2, 0));
}

#[test]
fn a_record_is_finished_only_once_its_dead_letter_is() {
    let mut world = started(
        &[("dead_letter_after", "2"), ("poison_wait_ms", "0")],
        &[1],
        failing_on(|_| true),
    );
    world.run(3000);
    assert_eq!(world.committed(0), 0);
    world.handler = taking(0);
    world.until(9000, |world| world.committed(0) == 1);
    assert_eq!(world.handled[0].job.kind, JobKind::DeadLetter);
    assert_eq!(
        (world.stats().dead_lettered, world.told("dead_letter").len()),
        (1, 1)
    );
}

#[test]
fn a_stuck_key_is_named_and_stays_blocked() {
    let mut world = started(
        &[("stuck_after_ms", "500")],
        &[1, 1, 2],
        stuck_on(|key| key == 1),
    );
    world.run(5000);
    assert!(matches!(world.told("stuck")[..], [notice] if notice.offset == Some(0)));
    let stats = world.stats();
    assert_eq!(
        (stats.running, stats.stuck_keys[0].key.as_deref()),
        (1, Some(&b"k1"[..]))
    );
}

#[test]
fn a_job_is_completed_exactly_once() {
    let mut world = started(&[], &[1], taking(0));
    world.finish(10, 0..1);
    let id = world.handled[0].job.id;
    let error = world
        .member()
        .scheduler
        .complete(id, Outcome::Done, 0)
        .unwrap_err();
    assert!(error.text.contains("exactly once"));
}

#[test]
fn a_handler_of_an_older_assignment_blocks_its_key_and_moves_no_offset() {
    let mut world = started(&[], &[1], taking(3000));
    world.expel(0);
    world.until(3100, |world| world.handled.len() == 1);
    world.run(2000);
    assert_eq!((world.committed(0), world.stats().running), (0, 1));
    world.until(3000, |world| world.committed(0) == 1);
}

#[test]
fn a_revoke_waits_for_handlers_as_long_as_the_group_does() {
    let mut world = started(&[], &[1, 1], taking(200_000));
    world.start();
    world.group.turn = 1;
    world.run(199_000);
    assert_eq!(world.group.owners, [Some(0)]);
    world.until(2000, |world| world.group.owners == [Some(1)]);
    assert_eq!(
        (world.committed(0), world.told("drain_timeout").len()),
        (1, 0)
    );
}

#[test]
fn a_revoke_lets_go_before_the_group_stops_waiting() {
    let mut world = World::new(1, &[("drain_timeout_ms", "60000")]);
    world
        .config
        .extend(config(&[("max.poll.interval.ms", "20000")]));
    world.handler = stuck_on(|_| true);
    world.write(0, [1]);
    world.start();
    world.run(200);
    world.start();
    world.group.turn = 1;
    world.until(15_000, |world| world.group.owners == [Some(1)]);
    assert_eq!(world.told("drain_timeout").len(), 1);
    assert!(world.members[0].ended.is_none());
}

#[test]
fn a_stop_commits_what_is_finished_and_waits_for_what_runs() {
    let mut world = started(&[], &[1, 1, 2], taking(20_000));
    assert_eq!(
        (world.stop(), world.handled.len(), world.committed(0)),
        (Ok(()), 2, 1)
    );
}

#[test]
fn a_stop_that_gives_up_on_a_handler_is_an_error() {
    let mut world = started(
        &[("drain_timeout_ms", "100")],
        &[2, 1],
        stuck_on(|key| key == 1),
    );
    assert_eq!(world.stop().unwrap_err().kind, ErrorKind::DrainTimeout);
    assert_eq!(world.committed(0), 1);
}
