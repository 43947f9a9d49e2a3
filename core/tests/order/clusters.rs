//! Resequencing inside the scheduler, and one checkpoint for several clusters.

use kpart::order::ActionKind::{Assign, Commit, Fatal, Lookup, Pause};
use kpart::order::CommitResult::Stored;
use kpart::order::{JobKind, Record};

use crate::rig::{FAR, Rig, START, record, source};

const BY_SEQUENCE: [(&str, &str); 2] = [("order", "sequence"), ("clusters", "2")];

fn ordered(cluster: u32, offset: i64, order: i64) -> Record<'static> {
    Record {
        source: source(cluster),
        order,
        ..record("a", offset)
    }
}

#[test]
fn a_held_record_holds_back_the_commit() {
    let mut rig = Rig::new(&[("order", "sequence")]);
    rig.offer(ordered(0, 0, 1));
    rig.offer(ordered(0, 1, 3));
    assert_eq!(rig.run(), [0]);
    assert_eq!(rig.commit(Stored).offset, 1);
    rig.offer(ordered(0, 2, 2));
    assert_eq!(rig.run(), [2, 1]);
    assert_eq!(rig.commit(Stored).offset, 3);
}

#[test]
fn a_crash_between_two_clusters_commits_replays_no_older_record() {
    let mut rig = Rig::new(&BY_SEQUENCE);
    rig.offer(ordered(0, 0, 2));
    rig.offer(ordered(1, 70, 1));
    assert_eq!(rig.run(), [70, 0]);
    let home = rig.commit(Stored);
    assert_eq!((home.source.cluster, home.offset), (0, 1));
    // This one never arrives.
    let second = rig.only(Commit);
    assert_eq!((second.source.cluster, second.offset), (1, 71));

    let mut restarted = Rig::resuming(&BY_SEQUENCE, home.offset, &home.text, FAR);
    let starts: Vec<i64> = restarted
        .actions(&[Assign])
        .iter()
        .map(|assign| assign.offset)
        .collect();
    assert_eq!(starts, [1, 71]);
}

#[test]
fn a_checkpoint_of_other_clusters_is_ignored() {
    let mut rig = Rig::new(&BY_SEQUENCE);
    rig.offer(ordered(0, 0, 1));
    rig.run();
    let commit = rig.commit(Stored);
    let other = [BY_SEQUENCE[0], BY_SEQUENCE[1], ("identity", "another list")];
    assert_eq!(
        Rig::resuming(&other, commit.offset, &commit.text, FAR).notices(),
        ["metadata_ignored"]
    );
}

#[test]
fn after_a_restart_the_sink_says_what_comes_next() {
    let mut rig = Rig::new(&[("order", "sequence"), ("unknown_keys", "lookup")]);
    for (offset, number) in (0..).zip([41, 43, 42]) {
        rig.offer(ordered(0, offset, number));
    }
    assert_eq!(rig.start(), []);
    let lookup = rig.only(Lookup);
    assert_eq!(lookup.key.unwrap(), b"a");
    rig.scheduler.expect(lookup.id, 42, rig.now);
    assert_eq!(rig.run(), [2, 1]);
    assert_eq!(rig.stats().order.unwrap().duplicates, 1);
}

fn with_a_late_record(late: &str) -> Rig {
    let mut rig = Rig::new(&[("order", "timestamp"), ("late", late)]);
    rig.offer(ordered(0, 0, START - 100));
    rig.offer(ordered(0, 1, START));
    assert_eq!(rig.run(), [0]);
    rig.offer(ordered(0, 2, START - 101));
    assert_eq!(rig.stats().order.unwrap().late, 1);
    rig
}

#[test]
fn a_late_record_is_flagged_diverted_or_fatal() {
    let job = with_a_late_record("flag").start()[0];
    assert_eq!((job.kind, job.late), (JobKind::Handle, true));
    assert_eq!(
        with_a_late_record("divert").start()[0].kind,
        JobKind::Divert
    );

    let mut rig = with_a_late_record("fail");
    assert_eq!(rig.start(), []);
    assert_eq!(rig.only(Fatal).code, "late");
    assert!(rig.only(Commit).offset <= 2);
}

#[test]
fn a_cluster_that_is_down_is_waited_for_or_left_behind() {
    for (choice, handled) in [("wait", vec![]), ("continue", vec![0])] {
        let mut rig = Rig::new(&[
            ("order", "timestamp"),
            ("clusters", "2"),
            ("cluster_down", choice),
        ]);
        rig.scheduler.cluster_down(1, rig.now);
        rig.offer(ordered(0, 0, START));
        rig.wait(60_000);
        rig.reach_end(0, 1);
        assert_eq!(rig.run(), handled);
        assert_eq!(rig.stats().clusters_down, [1]);
        rig.scheduler.bounds(source(1), 0, 0, rig.now);
        assert_eq!(rig.notices(), ["cluster_down", "cluster_up"]);
    }
}

#[test]
fn the_cluster_that_runs_ahead_is_paused_and_never_the_one_behind() {
    let mut rig = Rig::new(&[
        ("order", "timestamp"),
        ("clusters", "2"),
        ("max_buffered", "100"),
    ]);
    rig.offer(ordered(1, 0, START - 500));
    (0..60).for_each(|offset| assert!(rig.offer(ordered(0, offset, START - 100 + offset))));
    // At first it is only not polled, since a pause would throw away what the client has fetched.
    assert_eq!(rig.actions(&[Pause]), []);
    assert_eq!(
        [0, 1].map(|cluster| rig.scheduler.room(cluster) > 0),
        [false, true]
    );
    rig.wait(1500);
    assert_eq!(rig.actions(&[Pause]), []);
    rig.wait(1500);
    assert_eq!(rig.only(Pause).source.cluster, 0);
    assert!(rig.scheduler.room(0) > 0);
}
