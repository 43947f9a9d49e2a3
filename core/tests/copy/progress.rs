use kpart::audit::Header;
use kpart::copy::{Commit, Content, Progress, Unreadable, Verdict};
use proptest::prelude::*;

use crate::topic::{Copy, NOW, Topic, layout, seeded, topics};

/// As the first release stored it, for the records of `stored_copy`. Never change it.
const VERSION_1: [&[(i64, &str)]; 2] = [
    &[(2, r#"{"kpart_copy":1}"#), (1, r#"{"kpart_copy":1}"#)],
    &[
        (
            3,
            r#"{"kpart_copy":1,"part":{"start":0,"records":3,"chain":14082711714890821649,"newest":1800000000002},"whole":{"origin":{"source":"orders","source_id":"1","destination_id":null,"scheme":"murmur2","rule":0},"source_partitions":2,"partitions":2,"totals":{"sum":14894150294736376493,"aborted":0,"caught_up_at":1800000000000,"may_lack_tombstones":false}}}"#,
        ),
        (
            0,
            r#"{"kpart_copy":1,"part":{"start":0,"records":0,"chain":0,"newest":null}}"#,
        ),
    ],
];

fn load([source, destination]: &[Vec<Commit>; 2]) -> Result<Option<Progress>, Unreadable> {
    Progress::from_commits("copy", |topic| match topic {
        "orders" => source,
        _ => destination,
    })
}

fn stored_copy() -> Copy {
    let mut source = Topic::new(2);
    source.append(0, Some(1), Some(1), NOW);
    source.append(1, Some(1), None, NOW + 1);
    source.append(0, None, Some(2), NOW + 2);
    Copy::whole(source, 2)
}

fn version_1() -> [Vec<Commit>; 2] {
    let commit = |(partition, &(offset, metadata)): (usize, &(i64, &str))| Commit {
        partition,
        offset,
        metadata: metadata.into(),
    };
    VERSION_1.map(|entries| entries.iter().enumerate().map(commit).collect())
}

fn sum_of(content: Content<'_>) -> Progress {
    let mut progress = Copy::begin(Topic::new(1), 1).progress;
    progress.add(&layout(1).outline(0, 0, &content));
    progress
}

fn with_headers<'a>(headers: &'a [Header<'a>]) -> Content<'a> {
    Content {
        key: Some(b""),
        value: Some(b""),
        timestamp: 0,
        headers,
    }
}

const fn header(name: &'static [u8], value: Option<&'static [u8]>) -> Header<'static> {
    Header { name, value }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn progress_comes_back_as_it_was_stored(
        source in topics(|number, _, _| number),
        partitions in 1..11_usize,
        records in 0..150_usize,
    ) {
        let mut copy = Copy::begin(source, partitions);
        copy.go_on(records);
        copy.progress.add_aborted(records as u64);
        prop_assert_eq!(load(&copy.progress.to_commits()), Ok(Some(copy.progress)));
    }
}

#[test]
fn version_1_opens_and_still_vouches_for_its_records() {
    let progress = load(&version_1()).unwrap().unwrap();
    assert_eq!((progress.records(), &progress.positions), (3, &vec![2, 1]));
    let copy = Copy {
        progress,
        ..stored_copy()
    };
    assert_eq!(copy.check(&[], &[]).verdict, Verdict::Exact);
}

#[test]
fn version_1_hashes_headers_and_long_values_as_it_did() {
    let headers = [header(b"a", None), header(b"\xff", Some(b"b"))];
    let content = Content {
        value: Some(&[7; 1000]),
        ..with_headers(&headers)
    };
    let stored = String::from_utf8(sum_of(content).to_commits()[1][0].metadata.clone()).unwrap();
    assert!(stored.contains(r#""sum":8009038880204886847,"#), "{stored}");
}

#[test]
fn progress_that_something_else_has_changed_is_refused() {
    let changed = |change: fn(&mut [Vec<Commit>; 2])| {
        let mut commits = version_1();
        change(&mut commits);
        load(&commits)
    };
    assert_eq!(changed(|it| it[1].clear()), Ok(None));
    assert_eq!(changed(|it| it[0].clear()), Err(Unreadable::Incomplete));
    assert_eq!(
        changed(|it| drop(it[1].remove(0))),
        Err(Unreadable::Incomplete)
    );
    assert_eq!(
        changed(|it| it[0][1].metadata.clear()),
        Err(Unreadable::Foreign)
    );
    assert_eq!(
        changed(|it| it[1][1].metadata = b"\xff".into()),
        Err(Unreadable::Foreign)
    );
    let later = changed(|it| it[1][0].metadata = br#"{"kpart_copy":2,"part":[]}"#.into());
    assert_eq!(later, Err(Unreadable::Later(2)));
}

#[test]
fn every_part_of_a_record_counts_in_the_check() {
    let (a, b) = (header(b"a", Some(b"")), header(b"b", Some(b"")));
    let lists = [
        vec![a],
        vec![a, a],
        vec![a, b],
        vec![b, a],
        vec![header(b"a", None)],
        vec![header(b"a\xff", None)],
    ];
    let plain = with_headers(&[]);
    let others = [
        plain,
        Content { key: None, ..plain },
        Content {
            value: None,
            ..plain
        },
    ];
    let contents = lists.iter().map(|it| with_headers(it)).chain(others);
    let sums = Vec::from_iter(contents.map(sum_of));
    assert!((0..sums.len()).all(|at| !sums[..at].contains(&sums[at])));
}

/// This is what Kafka 4.3's log cleaner made of the name.
#[test]
fn a_header_name_that_the_log_cleaner_has_rewritten_is_still_the_same() {
    let [before, after] = [&b"n\xff\xed\xa0\x80"[..], "n\u{fffd}\u{fffd}".as_bytes()]
        .map(|name| sum_of(with_headers(&[header(name, None)])));
    assert_eq!(before, after);
}
