//! Faults that ordered consumers are known to have shipped with.

use kpart::order::ActionKind::{Commit, Pause, Reread, Resume, Seek, Stopped};
use kpart::order::CommitResult::{Failed, MetadataTooLarge, Stored};
use kpart::order::{Action, Outcome, Record};

use crate::rig::{FAR, Rig, START, record, source};

/// The commit of a consumer whose key `stuck` runs at offset 1, with 0 and 2 finished.
fn commit_behind_a_stuck_key() -> Action {
    let mut rig = Rig::new(&[]);
    for (offset, key) in (0..).zip(["a", "stuck", "b"]) {
        rig.push(key, offset);
    }
    let jobs = rig.start();
    rig.complete(jobs[0], Outcome::Done);
    rig.complete(jobs[2], Outcome::Done);
    rig.commit(Stored)
}

/// A consumer whose buffer has been full for long enough to pause it.
fn paused() -> Rig {
    let mut rig = Rig::new(&[("max_buffered", "4")]);
    (0..4).for_each(|offset| assert!(rig.push("a", offset)));
    rig.wait(500);
    rig.only(Pause);
    rig
}

#[test]
fn fault_01_a_stale_record_does_not_shadow_its_redelivery() {
    let mut rig = Rig::new(&[]);
    let before = rig.epochs[0];
    rig.push("a", 0);
    rig.scheduler.lose(0, 0);
    rig.assign(0, "", FAR);
    // The rest of the batch that the rebalance interrupted.
    assert_eq!(
        rig.scheduler.push(
            &Record {
                epoch: before,
                ..record("a", 1)
            },
            rig.now
        ),
        None
    );
    assert_eq!(rig.only(Seek).offset, 0);
    assert!(rig.push("a", 0) && rig.push("a", 1));
    assert_eq!(rig.run(), [0, 1]);
    assert_eq!(rig.commit(Stored).offset, 2);
}

#[test]
fn fault_02_closing_commits_what_is_finished_and_not_what_was_seen() {
    let mut rig = Rig::new(&[]);
    (0..10).for_each(|offset| assert!(rig.push("a", offset)));
    let job = rig.start()[0];
    rig.complete(job, Outcome::Done);
    rig.scheduler.shutdown(rig.now);
    assert_eq!(rig.only(Commit).offset, 1);
}

#[test]
fn fault_03_a_completion_during_a_commit_goes_into_the_next() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    rig.push("b", 1);
    let jobs = rig.start();
    rig.complete(jobs[1], Outcome::Done);
    rig.wait(1000);
    let first = rig.only(Commit);
    rig.complete(jobs[0], Outcome::Done);
    rig.scheduler.committed(first.id, Stored, rig.now);

    let mut restarted = Rig::resuming(&[], first.offset, &first.text, FAR);
    assert!(restarted.push("a", 0) && !restarted.push("b", 1));
    assert_eq!(rig.commit(Stored).offset, 2);
}

#[test]
fn fault_04_foreign_truncated_or_absurd_metadata_skips_nothing() {
    let commit = commit_behind_a_stuck_key();
    let text = commit.text.as_str();
    assert!(
        !Rig::resuming(&[], 1, text, 3).push("b", 2),
        "sound metadata does skip it"
    );

    let mut cases = vec![
        ("{\"offset\": 99}".to_owned(), 1, 3),
        (text.to_owned(), 0, 3),
        (text.to_owned(), 1, 2),
        (text.to_owned(), 1, -1),
    ];
    cases.extend((1..text.len()).map(|length| (text[..length].to_owned(), 1, 3)));
    for place in 0..text.len() {
        let other = if &text[place..=place] == "A" {
            "w"
        } else {
            "A"
        };
        cases.push((
            format!("{}{other}{}", &text[..place], &text[place + 1..]),
            1,
            3,
        ));
    }
    for (metadata, committed, log_end) in cases {
        let mut rig = Rig::resuming(&[], committed, &metadata, log_end);
        assert_eq!(rig.notices(), ["metadata_ignored"], "{metadata}");
        assert!(rig.push("b", 2), "{metadata}");
    }
}

#[test]
fn fault_05_transaction_markers_do_not_block_the_commit() {
    let mut rig = Rig::resuming(&[], 10, "", FAR);
    let beyond = 13 + (1 << 32);
    for offset in [10, 12, 13, beyond] {
        rig.push("a", offset);
    }
    assert_eq!(rig.run(), [10, 12, 13, beyond]);
    assert_eq!(rig.commit(Stored).offset, beyond + 1);
    rig.reach_end(0, beyond + 2);
    assert_eq!(rig.commit(Stored).offset, beyond + 2);
}

#[test]
fn fault_05_a_trailing_marker_that_a_rebalance_hid_is_read_again() {
    let mut rig = Rig::resuming(&[], 10, "", FAR);
    rig.scheduler.position(source(0), 11, true, 0, rig.now);
    assert_eq!(rig.only(Seek).offset, 10);
    rig.reach_end(0, 11);
    assert_eq!(rig.commit(Stored).offset, 11);
}

#[test]
fn fault_06_an_unfinished_offset_that_was_compacted_away_is_passed() {
    let commit = commit_behind_a_stuck_key();
    let mut rig = Rig::resuming(&[], commit.offset, &commit.text, 4);
    rig.push("b", 2);
    rig.push("stuck", 3);
    assert_eq!(rig.run(), [3]);
    assert_eq!(rig.commit(Stored).offset, 4);
}

#[test]
fn fault_06_after_an_offset_reset_old_offsets_are_new_records() {
    let commit = commit_behind_a_stuck_key();
    let mut rig = Rig::resuming(&[], commit.offset, &commit.text, 3);
    rig.push("x", 0);
    assert_eq!(rig.notices(), ["offset_reset"]);
    assert_eq!(rig.only(Seek).offset, 0);
    for (offset, key) in (0..).zip(["x", "y", "b"]) {
        rig.push(key, offset);
    }
    assert_eq!(rig.run(), [0, 1, 2]);
    assert_eq!(rig.commit(Stored).offset, 3);
}

#[test]
fn fault_07_one_stuck_key_keeps_the_metadata_small() {
    let mut rig = Rig::new(&[]);
    rig.push("stuck", 0);
    rig.start();
    for offset in 1..50_000 {
        rig.push(&offset.to_string(), offset);
        assert_eq!(rig.run(), [offset]);
    }
    let commit = rig.commit(Stored);
    assert!(commit.text.len() < 40, "{}", commit.text);
    let mut restarted = Rig::resuming(&[], commit.offset, &commit.text, FAR);
    assert!(restarted.push("stuck", 0) && !restarted.push("49999", 49_999));
}

#[test]
fn fault_07_many_unfinished_keys_keep_within_the_brokers_limit() {
    let mut rig = Rig::new(&[]);
    (0..5000).for_each(|offset| assert!(rig.push(&offset.to_string(), offset)));
    let refused = rig.commit(MetadataTooLarge).text.len();
    assert!((3000..=4096).contains(&refused));
    assert!(rig.only(Commit).text.len() <= refused / 2);
    assert_eq!(rig.notices(), ["metadata_too_large"]);
}

#[test]
fn fault_08_endless_retries_do_not_grow_memory() {
    let mut rig = Rig::new(&[]);
    rig.push("poison", 0);
    let mut fail = |times| {
        for _ in 0..times {
            let job = rig.scheduler.take(rig.now).unwrap();
            rig.scheduler
                .complete(job.id, Outcome::Failed, rig.now)
                .unwrap();
            rig.now += 30_000;
            while let Some(action) = rig.scheduler.next_action(rig.now) {
                rig.scheduler.committed(action.id, Stored, rig.now);
            }
        }
    };
    fail(100);
    assert_eq!(
        allocation_counter::measure(|| fail(10_000)).bytes_current,
        0
    );
    assert_eq!(rig.stats().failed, 10_100);
}

#[test]
fn fault_09_a_partition_does_not_stay_paused_after_a_rebalance() {
    let mut rig = paused();
    rig.scheduler.lose(0, 0);
    rig.wait(1);
    rig.assign(0, "", FAR);
    assert_eq!(rig.kinds(&[Pause, Resume]), [Resume]);
}

#[test]
fn fault_09_a_pause_covers_a_partition_that_comes_later() {
    let mut rig = paused();
    rig.scheduler.assign(0, 1, 0, b"", &[FAR], rig.now);
    assert_eq!(rig.only(Pause).source.partition, 1);
}

#[test]
fn fault_10_a_failed_commit_is_repeated_when_idle() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    rig.run();
    assert_eq!(rig.commit(Failed).offset, 1);
    assert_eq!(rig.notices(), ["commit_failed"]);
    assert_eq!(rig.commit(Stored).offset, 1);
    rig.wait(5000);
    assert_eq!(rig.actions(&[Commit]), []);
}

/// Each driver's own tests show that a panic, exception or cancellation becomes this `Failed`.
#[test]
fn fault_11_a_crashed_handler_gives_back_its_worker_exactly_once() {
    let mut rig = Rig::new(&[("workers", "1")]);
    rig.push("a", 0);
    rig.push("b", 1);
    let job = rig.start()[0];
    rig.complete(job, Outcome::Failed);
    let again = rig.scheduler.complete(job.id, Outcome::Done, rig.now);
    assert!(again.unwrap_err().to_string().contains("exactly once"));
    assert_eq!(rig.run(), [1]);
    rig.wait(100);
    assert_eq!(rig.run(), [0]);
}

#[test]
fn fault_12_keys_are_compared_by_their_bytes() {
    let mut rig = Rig::new(&[]);
    let keys = [
        b"\xff\0a".to_vec(),
        b"\xff\0a".to_vec(),
        b"\xfe\0a".to_vec(),
        b"\xff\0b".to_vec(),
    ];
    for (offset, key) in (0..).zip(&keys) {
        rig.offer(Record {
            key: Some(key),
            ..record("", offset)
        });
    }
    let jobs = rig.start();
    assert_eq!(rig.offsets(&jobs), [0, 2, 3]);
}

#[test]
fn fault_13_new_records_do_not_overtake_a_parked_backlog() {
    let mut rig = Rig::new(&[("hot_keys", "park"), ("max_per_key", "4")]);
    let mut end = 30;
    (0..end).for_each(|offset| assert_eq!(rig.push("hot", offset), offset < 4));
    let (mut handled, mut scan) = (Vec::new(), 0);
    while end < 60 {
        handled.extend(rig.run());
        scan = rig
            .actions(&[Reread])
            .last()
            .map_or(scan, |reread| reread.offset);
        for _ in 0..rig.scheduler.reread_room().min((end - scan) as usize) {
            rig.refill("hot", scan);
            scan += 1;
        }
        rig.push("hot", end);
        end += 1;
    }
    handled.extend(rig.run());
    assert_eq!(handled, Vec::from_iter(0..60));
    assert_eq!(rig.notices().last(), Some(&"unparked"));
}

#[test]
fn fault_14_a_seek_that_a_pause_undid_is_repeated() {
    let mut rig = Rig::new(&[("max_buffered", "4")]);
    (0..4).for_each(|offset| assert!(rig.push("a", offset)));
    rig.scheduler.push(
        &Record {
            epoch: 0,
            ..record("a", 9)
        },
        rig.now,
    );
    rig.wait(500);
    assert_eq!(rig.kinds(&[Seek, Pause]), [Seek, Pause]);
    rig.run();
    let actions = rig.actions(&[Seek, Resume]);
    let steps: Vec<_> = actions
        .iter()
        .map(|action| (action.kind, action.offset))
        .collect();
    assert_eq!(steps, [(Resume, -1), (Seek, 4)]);
}

#[test]
fn fault_15_shutdown_waits_for_running_work() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    rig.push("a", 1);
    let job = rig.start()[0];
    rig.scheduler.shutdown(rig.now);
    rig.wait(9000);
    assert_eq!(rig.actions(&[Commit, Stopped]), []);
    rig.complete(job, Outcome::Done);
    assert_eq!(rig.start(), []);
    assert_eq!(rig.commit(Stored).offset, 1);
    assert_eq!(rig.only(Stopped).id, 0);
    assert!(rig.payloads.is_empty());
}

#[test]
fn fault_15_a_revoke_does_not_wait_for_a_commit_that_cannot_finish() {
    let mut rig = Rig::new(&[]);
    rig.push("a", 0);
    rig.run();
    rig.scheduler.revoke(0, 0, rig.now);
    rig.only(Commit);
    assert_eq!(rig.scheduler.revoking(), 1);
    rig.wait(5000);
    assert_eq!(rig.scheduler.revoking(), 0);
}

#[test]
fn fault_16_a_source_that_we_paused_is_not_idle() {
    let mut rig = Rig::new(&[
        ("order", "timestamp"),
        ("clusters", "2"),
        ("max_buffered", "4"),
    ]);
    let stamped = |cluster, offset, stamp| Record {
        source: source(cluster),
        order: START - 1000 + stamp,
        ..record("a", offset)
    };
    rig.reach_end(1, 0);
    for (offset, stamp) in (0..).zip([0, 1, 2, 500]) {
        rig.offer(stamped(0, offset, stamp));
    }
    rig.offer(stamped(1, 0, 100));
    rig.reach_end(0, 4);
    rig.reach_end(1, 1);
    assert_eq!(rig.actions(&[Pause]).len(), 2);

    // Both are silent for far longer than the allowance, but only because they are paused.
    for _ in 0..10 {
        rig.wait(50);
        rig.reach_end(0, 4);
        rig.reach_end(1, 1);
    }
    assert_eq!(rig.run(), [0, 1, 2]);
    assert_eq!(rig.only(Resume).source.cluster, 1);
    rig.offer(stamped(1, 1, 200));
    assert_eq!(rig.stats().order.unwrap().late, 0);
}
