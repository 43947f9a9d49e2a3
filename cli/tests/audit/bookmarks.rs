//! The gate's stored starting point.

use std::fs;

use serde_json::json;

use crate::records::{MIXED, audit, lines, mixed, only};
use crate::support::kpart;

/// As the first release that had bookmarks wrote it. Every later one must open it.
const VERSION_1: &str = r#"{"format":"kpart-bookmark","version":1,"topic":"mixed","topic_id":null,"saved_at":"2026-12-31T10:00:00.000Z","offsets":[100,100,100,100,100,100,100,100,100,100,100]}"#;

/// The recorded topic's records of one mode again, at later offsets and with the oldest of stamps.
fn appended(mode: &str) -> String {
    let records = mixed().into_iter().filter(|it| it.mode == mode);
    lines(records, |it| {
        json!({"topic": "mixed", "partition": it.partition, "offset": it.offset + 100, "ts": 1, "key": it.key}).to_string()
    })
}

#[test]
fn the_first_run_saves_the_ends_and_later_runs_judge_what_lies_past_them() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("mark");
    let gate = |dump: String| {
        audit(
            &format!("-n 12 --expect murmur2 --bookmark {}", path.display()),
            dump,
        )
    };
    assert_eq!(gate(MIXED.into())["status"], 3);
    let saved = fs::read(&path).unwrap();
    assert_eq!(gate(MIXED.into())["expect"]["outcome"], "unproven");
    let fixed = gate(MIXED.to_owned() + &appended("murmur2_random"));
    assert_eq!(
        json!([
            fixed["status"],
            fixed["records"],
            fixed["findings"][0]["code"]
        ]),
        json!([0, 60, "switched"])
    );
    assert_eq!(
        gate(MIXED.to_owned() + &appended("consistent_random"))["status"],
        1
    );
    assert_eq!(
        (
            fs::read(&path).unwrap(),
            fs::read_dir(folder.path()).unwrap().count()
        ),
        (saved, 1)
    );
}

#[test]
fn version_1_opens_and_other_files_are_refused_and_kept() {
    let file = tempfile::NamedTempFile::new().unwrap();
    let arguments = format!("-n 12 --bookmark {}", file.path().display());
    fs::write(&file, VERSION_1).unwrap();
    let in_last_partition = mixed().iter().filter(|it| it.partition == 11).count();
    assert_eq!(audit(&arguments, MIXED)["records"], in_last_partition);

    for (content, cause) in [
        (VERSION_1.replace(":1,", ":2,"), "a bookmark of version 2"),
        (
            VERSION_1.replace("mixed", "other"),
            "the bookmark is of the topic \"other\"",
        ),
        (VERSION_1.replace("[100", "[-5"), "damaged"),
        (VERSION_1[..60].to_owned(), "not a bookmark"),
        (String::new(), "not a bookmark"),
    ] {
        fs::write(&file, &content).unwrap();
        kpart(&format!("audit - {arguments}"), only("murmur2")).assert_refused(cause);
        assert_eq!(fs::read_to_string(&file).unwrap(), content);
    }
    fs::write(&file, VERSION_1).unwrap();
    kpart(&format!("audit - {arguments}"), "key,partition\na,1\n")
        .assert_refused("needs each record's offset");
}
