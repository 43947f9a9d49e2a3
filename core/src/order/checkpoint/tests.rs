use base64::Engine;
use base64::engine::general_purpose::URL_SAFE_NO_PAD as BASE64;
use rand::{Rng, SeedableRng};

use super::*;
use crate::order::moves::{METADATA_BYTES, Placement};
use crate::{PartitionCount, Scheme};

fn scope() -> Scope {
    Scope::new("orders", 3, "none", "", &[])
}

fn cursor(key: Option<&[u8]>, offset: i64) -> Cursor {
    Cursor {
        hash: key_hash(key) as u32,
        offset,
    }
}

fn one_log() -> Checkpoint {
    let cursors = vec![
        cursor(Some(b"a"), 1000),
        cursor(Some(b""), 1200),
        cursor(None, 1100),
    ];
    Checkpoint::of_cursors(1300, 1300, cursors)
}

fn two_clusters() -> Checkpoint {
    let mut checkpoint = Checkpoint::plain(5, 2);
    checkpoint.released = 1_700_000_000_000;
    checkpoint.spans[0].frontier = 1 << 40;
    checkpoint.spans[0].add_pending([(300, false), (6, false), (5, false)]);
    checkpoint
}

#[test]
fn version_1_is_read() {
    let text = "kpart1:AekHrAIAAAAelk4fZAAAAABkONOUwmDg0gc";
    assert_eq!(Checkpoint::decode(text, &scope(), 1000, 1), Ok(one_log()));
    let text = "kpart1:Agb7_____x8CAAKlAgEAAACB0JX_vDE-M8ZE";
    assert_eq!(Checkpoint::decode(text, &scope(), 5, 2), Ok(two_clusters()));
}

#[test]
fn version_1_is_read_however_a_driver_spelled_the_other_cluster() {
    let scope = Scope::new("orders", 3, "sequence", "seq", &["b:1,a:1"]);
    let written = |identity: &str| {
        let body = [2, 6, 0, 0, 8, 0, 0, 0];
        let scope = format!("orders\x003\0sequence\0{identity}");
        let sum = crc32fast::hash(&[scope.as_bytes(), &body].concat()).to_be_bytes();
        format!("kpart1:{}", BASE64.encode([&body[..], &sum].concat()))
    };
    for identity in ["seq b:1,a:1", "seq None", "seq <nil>", "seq ?"] {
        let read = Checkpoint::decode(&written(identity), &scope, 5, 2);
        assert_eq!(read.unwrap().spans[1].base, 7, "{identity}");
    }
    assert!(Checkpoint::decode(&written("seq c:1"), &scope, 5, 2).is_err());
}

#[test]
fn version_2_is_pinned() {
    let mut several = two_clusters();
    several.spans[0].add_pending([(7, true)]);
    several.spans[0].topic_id = Some(0xdead_beef);
    several.spans[0].witness = Some(Witness {
        offset: 999,
        print: 0x0102_0304,
        leader_epoch: 7,
        newest: 1_700_000_000_020,
    });
    for (checkpoint, text) in [
        (
            one_log(),
            "kpart2:DGYQpBEB6QesAgAAAAAelk4fZAAAAABkONOUwo-m6Xw",
        ),
        (
            several,
            "kpart2:DGYQpBECBvv_____HwMABAADpAICA-cHAQIDBAiV0JX_vDHerb7vAAAAAIHQlf-8MSVQhv4",
        ),
    ] {
        let (base, clusters) = (checkpoint.spans[0].base, checkpoint.spans.len());
        assert_eq!(checkpoint.encode(&scope(), 12), text);
        assert_eq!(founding_count(text), Some(12));
        assert_eq!(
            Checkpoint::decode(text, &scope(), base, clusters),
            Ok(checkpoint)
        );
    }
}

#[test]
fn whatever_follows_the_checksum_is_ignored_and_a_cut_is_refused() {
    let mut texts = vec![(
        "kpart1:AekHrAIAAAAelk4fZAAAAABkONOUwmDg0gc".into(),
        one_log(),
    )];
    // Each length of base64's last group.
    for count in 1..4 {
        let cursors = (0..count).map(|n| cursor(Some(&[n]), 1000 + i64::from(n)));
        let checkpoint = Checkpoint::of_cursors(1300, 1300, cursors.collect());
        texts.push((checkpoint.encode(&scope(), 12), checkpoint));
    }
    for (text, checkpoint) in texts {
        let read = |text: &str| Checkpoint::decode(text, &scope(), 1000, 1);
        for more in ["\0", "U", "4b", "A!", "___", "\u{fffd}\u{7f}", &text[9..]] {
            assert_eq!(read(&format!("{text}{more}")), Ok(checkpoint.clone()));
        }
        assert!((0..text.len()).all(|end| read(&text[..end]).is_err()));
    }
}

#[test]
fn the_spelling_of_a_clusters_addresses_does_not_matter() {
    let scope = |servers| Scope::new("orders", 3, "none", "", &[servers]);
    let text = two_clusters().encode(&scope("a:1,b:2"), 0);
    assert!(Checkpoint::decode(&text, &scope("PLAINTEXT://B:2, a:1"), 5, 2).is_ok());
    assert!(Checkpoint::decode(&text, &scope("a:1,b:3"), 5, 2).is_err());
}

#[test]
fn colliding_cursors_take_the_lowest() {
    let cursors = vec![Cursor { hash: 7, offset: 6 }, Cursor { hash: 7, offset: 4 }];
    let checkpoint = Checkpoint::of_cursors(9, 9, cursors);
    assert_eq!(checkpoint.standing(0, 3, 7, UNKNOWN), Standing::Finished);
    assert_eq!(checkpoint.standing(0, 5, 7, UNKNOWN), Standing::New);
    assert_eq!(checkpoint.standing(0, 5, 8, UNKNOWN), Standing::Finished);
}

#[test]
fn any_limit_is_kept_and_covers_no_unfinished_record() {
    let cursors: Vec<_> = (0..900)
        .map(|n: i64| cursor(Some(&n.to_be_bytes()), 10 + n * n))
        .collect();
    let whole = Checkpoint::of_cursors(1 << 20, 1 << 20, cursors.clone());
    for limit in (0..60).chain([500, 4096]) {
        let text = whole.clone().encode_within(&scope(), 1, limit);
        assert!(text.len() <= limit);
        if limit >= 40 {
            let read = Checkpoint::decode(&text, &scope(), 10, 1).unwrap();
            for cursor in &cursors {
                let standing = read.standing(0, cursor.offset, cursor.hash.into(), UNKNOWN);
                assert_eq!(standing, Standing::New);
            }
        }
    }
}

#[test]
fn nonsense_under_a_valid_checksum_is_read_without_a_panic() {
    let mut random = rand_chacha::ChaCha8Rng::seed_from_u64(1);
    let valid = Checkpoint::plain(0, 1).encode(&scope(), 1);
    let start = &BASE64.decode(&valid["kpart2:".len()..]).unwrap()[..6];
    let mut refused = 0;
    for _ in 0..20_000 {
        let mut body = start.to_vec();
        for _ in 0..random.random_range(0..24) {
            body.push([0, 0, 1, 2, 3, 0x7f, 0xff][random.random_range(0..7)]);
        }
        body.extend(crc32fast::hash(&body).to_be_bytes());
        match Checkpoint::decode(&format!("kpart2:{}", BASE64.encode(body)), &scope(), 0, 1) {
            Ok(checkpoint) => assert_eq!(checkpoint.spans[0].base, 0),
            Err(_) => refused += 1,
        }
    }
    assert!((10_000..20_000).contains(&refused));
}

#[test]
fn version_3_is_pinned_and_another_ordering_key_keeps_only_the_log() {
    let by = |name: &str| scope().ordered_by(Some(name.to_owned()));
    let mut stored = one_log();
    stored.spans[0].topic_id = Some(7);
    let text = "kpart3:DGYQpBFqhLcAAekHrAIAAgAAAAcAAB6WTh9kAAAAAGQ405TCplTvQg";
    assert_eq!(stored.encode(&by("header tenant"), 12), text);
    assert_eq!(
        Checkpoint::decode(text, &by("header tenant"), 1000, 1).as_ref(),
        Ok(&stored)
    );
    assert_eq!(founding_count(text), Some(12));

    let mut bare = Checkpoint::plain(1000, 1);
    bare.spans[0].topic_id = Some(7);
    let version_2 = stored.encode(&scope(), 12);
    for (text, scope) in [
        (text, scope()),
        (text, by("partition")),
        (&version_2, by("partition")),
    ] {
        assert_eq!(
            Checkpoint::decode(text, &scope, 1000, 1).as_ref(),
            Ok(&bare)
        );
    }
    let version_1 = "kpart1:AekHrAIAAAAelk4fZAAAAABkONOUwmDg0gc";
    assert_eq!(
        Checkpoint::decode(version_1, &by("partition"), 1000, 1),
        Ok(Checkpoint::plain(1000, 1))
    );
}

fn note() -> Note {
    let placement = |scheme, count| Placement {
        scheme,
        count: PartitionCount::new(count).unwrap(),
    };
    Note {
        placement: placement(Some(Scheme::Murmur2), 10),
        is_sure: false,
        progress: Some(Progress {
            from: placement(Some(Scheme::Crc32), 6),
            is_automatic: false,
            is_over: false,
            stage: Stage::Quiet,
            first_arrival: 1_700_000_000_000,
            quiet_since: 1_700_000_000_020,
            natives: Natives::of_cursors(5000, vec![cursor(Some(b"a"), 1000)]),
        }),
    }
}

#[test]
fn the_note_is_pinned_and_leaves_the_checkpoint_readable() {
    let checkpoint = one_log().encode(&scope(), 12);
    let text = note().append_to(checkpoint.clone());
    assert_eq!(
        text,
        format!("{checkpoint}+move1:CgECBgIBgdCV_7wxldCV_7wxiSfoBx6WTh9A9pK3")
    );
    assert_eq!(Note::decode(&format!("{text}\0x")), Some(note()));
    assert_eq!(Checkpoint::decode(&text, &scope(), 1000, 1), Ok(one_log()));
    assert!((0..text.len()).all(|end| Note::decode(&text[..end]).is_none()));
    let of_another = text.replace(&checkpoint, &one_log().encode(&scope(), 6));
    assert_eq!(Note::decode(&of_another), None);
}

#[test]
fn the_largest_note_leaves_room_for_a_checkpoint() {
    let mut note = note();
    let far_apart = (0..200).map(|n| cursor(Some(&[n]), i64::from(n) << 55));
    note.progress.as_mut().unwrap().natives = Natives::of_cursors(i64::MAX, far_apart.collect());
    assert!(note.size() + 200 < METADATA_BYTES);
    assert_eq!(Note::decode(&note.append_to(String::new())), Some(note));
}
