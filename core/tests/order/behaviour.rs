//! What the scheduler promises for one log.

use kpart::order::ActionKind::{Commit, Fatal, Pause, QueryBounds, Resume, Stopped};
use kpart::order::CommitResult::Stored;
use kpart::order::{JobKind, Outcome, Record};

use crate::rig::{FAR, Rig, record, source};

#[test]
fn null_keys_run_side_by_side_and_the_empty_key_does_not() {
    let mut rig = Rig::new(&[]);
    for (offset, key) in (0..).zip([None, None, Some(&b""[..]), Some(b"")]) {
        rig.offer(Record {
            key,
            ..record("", offset)
        });
    }
    let jobs = rig.start();
    assert_eq!(rig.offsets(&jobs), [0, 1, 2]);
}

#[test]
fn a_retry_backs_off_and_blocks_only_its_key() {
    let mut rig = Rig::new(&[("workers", "1"), ("retry_backoff_max_ms", "300")]);
    rig.push("a", 0);
    rig.push("a", 1);
    let mut job = rig.start()[0];
    for (offset, delay) in (2..).zip([100, 200, 300, 300]) {
        rig.complete(job, Outcome::Failed);
        rig.push("b", offset);
        rig.wait(delay - 1);
        assert_eq!(rig.run(), [offset]);
        rig.wait(1);
        job = rig.start()[0];
    }
    assert_eq!((rig.offsets(&[job]), job.attempt), (vec![0], 5));
}

#[test]
fn a_record_is_finished_only_once_its_dead_letter_is() {
    let mut rig = Rig::new(&[("dead_letter_after", "2"), ("retry_backoff_ms", "0")]);
    rig.push("a", 0);
    rig.push("a", 1);
    let mut kinds = Vec::new();
    for outcome in [
        Outcome::Failed,
        Outcome::Failed,
        Outcome::Failed,
        Outcome::Done,
    ] {
        let job = rig.start()[0];
        assert_eq!(rig.offsets(&[job]), [0]);
        kinds.push(job.kind);
        rig.complete(job, outcome);
    }
    assert_eq!(
        kinds,
        [
            JobKind::Handle,
            JobKind::Handle,
            JobKind::DeadLetter,
            JobKind::DeadLetter
        ]
    );
    assert_eq!(rig.run(), [1]);
    assert_eq!(rig.notices(), ["dead_letter"]);
}

#[test]
fn as_many_hot_keys_as_workers_do_not_starve_a_cold_one() {
    let mut rig = Rig::new(&[("workers", "2")]);
    (0..2000).for_each(|offset| assert!(rig.push(["x", "y"][offset as usize % 2], offset)));
    rig.push("cold", 2000);
    let turn = rig.run().iter().position(|&offset| offset == 2000);
    assert!(turn.unwrap() < 40, "{turn:?}");
}

#[test]
fn bytes_bound_the_buffer_too() {
    let mut rig = Rig::new(&[("max_buffered_bytes", "1000")]);
    let mut offset = 0;
    while rig.scheduler.room(0) > 0 {
        rig.offer(Record {
            size: 100,
            ..record("a", offset)
        });
        offset += 1;
    }
    assert_eq!(offset, 10);
}

#[test]
fn a_pause_lasts_until_the_buffer_is_half_empty() {
    let mut rig = Rig::new(&[("max_buffered", "100"), ("workers", "1")]);
    (0..100).for_each(|offset| assert!(rig.push("a", offset)));
    rig.wait(200);
    rig.only(Pause);
    while rig.actions(&[Resume]).is_empty() {
        let job = rig.start()[0];
        rig.complete(job, Outcome::Done);
    }
    assert_eq!(rig.stats().buffered, 49);
}

#[test]
fn a_stuck_key_is_named_and_stays_blocked() {
    let mut rig = Rig::new(&[("stuck_after_ms", "500")]);
    for (offset, key) in (0..).zip(["\x1b[31m", "\x1b[31m", "\x1b[31m"]) {
        rig.push(key, offset);
    }
    rig.start();
    rig.wait(1000);
    rig.wait(1000);
    let notice = rig.only(kpart::order::ActionKind::Notice);
    assert_eq!(notice.code, "stuck");
    assert!(notice.text.contains(r#"key "\x1b[31m""#), "{}", notice.text);
    assert_eq!(rig.start(), []);

    let stats: serde_json::Value = serde_json::from_str(&rig.stats().to_json()).unwrap();
    assert_eq!(stats["stuck_keys"][0]["key_hex"], "1b5b33316d");
    assert_eq!(stats["stuck_keys"][0]["age_ms"], 2000);
    assert_eq!(stats["hot_keys"][0]["buffered"], 3);
}

#[test]
fn a_handler_of_an_older_assignment_blocks_its_key_and_moves_no_offset() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    let old = rig.start()[0];
    rig.scheduler.lose(0, 0);
    rig.assign(0, "", FAR);
    rig.push("a", 0);
    assert_eq!(rig.start(), []);
    rig.complete(old, Outcome::Done);
    assert_eq!(rig.commit(Stored).offset, 0);
    assert_eq!(rig.run(), [0]);
}

#[test]
fn a_lost_partition_is_not_committed() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    rig.run();
    rig.scheduler.lose(0, 0);
    rig.wait(5000);
    assert_eq!(rig.actions(&[Commit]), []);
}

#[test]
fn shutdown_gives_up_on_a_handler_that_never_returns() {
    let mut rig = Rig::new(&[("drain_timeout_ms", "100"), ("metadata_bytes", "0")]);
    rig.push("a", 0);
    rig.start();
    rig.scheduler.shutdown(rig.now);
    rig.wait(100);
    assert_eq!(rig.notices(), ["drain_timeout"]);
    assert_eq!(rig.only(Stopped).id, 1);
}

/// Key `hot` is parked from offset 102 on.
fn parked() -> Rig {
    let mut rig = Rig::resuming(&[("hot_keys", "park"), ("max_per_key", "2")], 100, "", FAR);
    (100..1000).for_each(|offset| assert_eq!(rig.push("hot", offset), offset < 102));
    assert_eq!(rig.notices(), ["parked"]);
    rig
}

#[test]
fn a_parked_key_pins_the_commit_while_others_go_on() {
    let mut rig = parked();
    rig.push("cold", 1000);
    assert_eq!(rig.run(), [100, 1000, 101]);
    assert_eq!(rig.commit(Stored).offset, 102);
}

#[test]
fn retention_near_a_parked_backlog_warns_and_past_it_is_fatal() {
    let mut rig = parked();
    rig.only(QueryBounds);
    rig.scheduler.bounds(source(0), 95, 1000, rig.now);
    assert_eq!(rig.notices(), ["retention_risk"]);
    rig.scheduler.bounds(source(0), 103, 1000, rig.now);
    assert_eq!(rig.only(Fatal).code, "backlog_deleted");
    assert_eq!(rig.only(Commit).offset, 100);
}
