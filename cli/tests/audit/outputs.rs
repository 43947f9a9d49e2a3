//! The report in each form, the gate, and keys that try to be more than text.

use std::fs;

use serde_json::json;

use crate::records::{MIXED, assert_noted, audit, lines, mixed, only, text};
use crate::support::kpart;

const HOSTILE: &str = "=1+1,\"</td><script>\u{1b}[2J\u{202e}\u{9b}\r\nsecret";

/// The mixed topic with one more key, split and hot, and `label` as its name and a header.
fn hostile_dump(label: &str) -> String {
    let record = |partition: i64| json!({"topic": label, "partition": partition % 2, "key": HOSTILE, "headers": {"h": label}});
    let renamed = MIXED.replace("\"mixed\"", &json!(label).to_string());
    (0..20).fold(renamed, |dump, partition| {
        format!("{dump}{}\n", record(partition))
    })
}

/// The terminal's report, the JSON, the page and the export.
fn every_output(arguments: &str, dump: &str) -> [String; 4] {
    let folder = tempfile::tempdir().unwrap();
    let [page, export] = ["page.html", "split.csv"].map(|name| folder.path().join(name));
    let files = format!(
        "--html {} --split-keys {}",
        page.display(),
        export.display()
    );
    let terminal = text(&format!("{files} {arguments}"), dump);
    let [page, export] = [page, export].map(|path| fs::read_to_string(path).unwrap());
    [terminal, audit(arguments, dump).to_string(), page, export]
}

#[test]
fn the_terminal_leads_with_the_cause_and_has_each_clients_fix() {
    let dump = lines(mixed(), |it| {
        json!({"key": it.key, "partition": it.partition, "headers": {"mode": it.mode}}).to_string()
    });
    let report = text("", dump);
    assert!(
        report.starts_with("MIXED: 1 fault (mixed_writers)."),
        "{report}"
    );
    let words = report.split_whitespace().collect::<Vec<_>>().join(" ");
    for phrase in [
        "55 of 60 keys",
        "(inferred",
        "Agreeing on murmur2 moves 91.7%",
        "Agreeing on crc32 moves 91.7%",
        "drain",
        "librdkafka, rdkafka-ruby, karafka: partitioner=murmur2_random",
        "kcat: -X partitioner=murmur2_random",
        "\"mode\" = \"consistent_random\"",
        "headers \"mode\"",
    ] {
        assert!(words.contains(phrase), "{phrase}: {report}");
    }
    assert!(!report.contains("charlen"), "{report}");
    assert!(
        report.lines().all(|line| line.chars().count() <= 100),
        "{report}"
    );
}

#[test]
fn only_a_topic_that_java_did_not_write_gets_the_note_on_joins() {
    assert!(!text("", only("murmur2")).contains("co-partition"));
    let spread = "{\"partition\":1,\"key\":\"\"} {\"partition\":2,\"key\":\"\"}";
    let report = audit("", only("consistent") + spread);
    assert_eq!(
        (&report["status"], &report["fix"]["empty_keys_pile_on"]),
        (&json!(0), &json!(9))
    );
    assert_noted(&report, "will not co-partition");
    let clients = report["writers"][0]["clients"].as_array().unwrap();
    assert!(clients.contains(&json!({"name": "kcat", "fix": "-X partitioner=murmur2_random"})));
}

#[test]
fn too_little_is_inconclusive() {
    let three: String = only("murmur2").split_inclusive('\n').take(3).collect();
    for dump in ["", "[]", "key,partition\n", &three] {
        let report = audit("-n 12", dump);
        assert_eq!(
            (&report["status"], &report["verdict"]),
            (&json!(3), &json!("inconclusive"))
        );
        assert!(every_output("-n 12", dump)[2].contains("<h1>INCONCLUSIVE"));
    }
}

#[test]
fn the_gate_opens_for_the_time_after_the_fix() {
    let fixed_at = 1_700_000_000_000_i64;
    let dump = lines(mixed().into_iter().rev(), |it| {
        let time = fixed_at - i64::from(it.mode != "murmur2_random");
        json!({"key": it.key, "partition": it.partition, "ts": time}).to_string()
    });
    let status =
        |since: &str| audit(&format!("--expect murmur2 --since {since}"), &dump)["status"].clone();
    assert_eq!(status("1699999999999"), 1);
    assert_eq!(status("1700000000000"), 0);
    assert_eq!(status("2023-11-14T23:13:20+01:00"), 0);
    assert_eq!(status("2023-11-14T22:13:20.001Z"), 3);
    assert_eq!((status("2h"), status("36500d")), (json!(3), json!(1)));
    assert_eq!(status("0 --until 1699999999999"), 1);
    let newest_first = lines(dump.lines().rev(), str::to_owned);
    let unsure = audit("--expect murmur2 --since 1700000000000", newest_first);
    assert_eq!(
        (&unsure["status"], &unsure["partial"]),
        (&json!(3), &json!(true))
    );
    assert_noted(&unsure, "may be a backfill");
    let failure = text("--expect java", &dump);
    assert!(failure.starts_with(
        "FAIL: java misses 55 of 120 keyed records, the last at 2023-11-14T22:13:19.999Z."
    ));
}

#[test]
fn a_tombstone_that_missed_comes_first() {
    let tombstone =
        r#"{"partition":0,"offset":99,"ts":1798219200000,"key":"user-27","payload":null}"#;
    let report = audit("", format!("{MIXED}{tombstone}"));
    let worst = &report["worst_split_keys"][0];
    assert_eq!(
        json!([
            worst["key"],
            worst["newest_partition"],
            report["missed_tombstones"]
        ]),
        json!(["user-27", 0, 1])
    );
}

#[test]
fn hostile_keys_stay_text() {
    let dump = hostile_dump(HOSTILE);
    let [terminal, _, page, export] = every_output("--by-header h", &dump);
    let json = text("--by-header h --json", &dump);
    assert_eq!(audit("", &dump)["hot_keys"][0]["key"], HOSTILE);
    let errors = ["-t \u{9b}\u{202e}secret", "--expect \u{9b}\u{202e}secret"]
        .map(|it| kpart(&format!("audit - {it}"), &dump).stderr);
    for output in [&terminal, &page, &export, &json, &errors[0], &errors[1]] {
        assert!(
            output.contains("secret") && !output.contains(['\u{1b}', '\u{9b}', '\u{202e}', '\r']),
            "{output}"
        );
    }
    assert!(!page.contains("<script") && page.contains("&#60;script&#62;"));
    assert!(!page.contains("src=") && !page.contains("href=") && !page.contains("url("));
    assert_eq!(page.matches("<svg").count(), 2);

    let rows: Vec<_> = export.lines().skip(1).collect();
    assert_eq!(rows.len(), 2 * 56);
    assert!(rows.iter().all(|row| row.starts_with("\"\"\"")));
    assert!(rows[0].contains(&format!(",0x{},1,0,10,", hex::encode(HOSTILE))));
    assert_eq!(audit("", &export)["split_keys"], 56);
}

#[test]
fn redaction_reaches_every_output_and_errors() {
    let dump = hostile_dump("label");
    for (open, redacted) in every_output("--by-header h", &dump)
        .iter()
        .zip(every_output("--redact", &dump))
    {
        assert!(open.contains("secret") && open.contains("user-"));
        for trace in [
            "secret",
            "user-",
            &hex::encode("secret"),
            &hex::encode("user-"),
        ] {
            assert!(!redacted.contains(trace), "{redacted}");
        }
    }
    let broken = [
        "a \"secret\t1",
        "key,partition\n1,\"a\"\"secret\"",
        "{\"partition\":1} secret",
        "key_hex,partition\nsecret,1",
        "key,partition,topic\na,1,secret\nb,1,other",
        "{\"partition\":\"secret\"}",
    ];
    for dump in broken {
        kpart("audit -", dump).assert_refused("secret");
        assert!(!kpart("audit - --redact", dump).stderr.contains("secret"));
    }
}

#[test]
fn past_the_memory_cap_figures_are_marked_and_the_gate_stays_exact() {
    let filler = "k".repeat(100_000);
    let rows = (0..500).map(|id| format!("Partition:{}\t{id}{filler}\tx\n", id % 12));
    let dump: String = rows.collect();
    let report = audit("--max-memory 64M -n 12 --expect murmur2", &dump);
    assert_eq!(
        (&report["estimated"], &report["records"]),
        (&json!(true), &json!(500))
    );
    assert_noted(&report, "estimates");
    let checked = ["matched", "mismatched"].map(|field| report["expect"][field].as_u64().unwrap());
    assert_eq!(checked.iter().sum::<u64>(), 500);
    kpart("audit - --max-memory 64M --expect murmur2", &dump).assert_refused("give -n");
}

#[test]
fn a_header_that_was_not_asked_for_is_redacted_too() {
    let dump = lines(mixed(), |it| {
        json!({"key": it.key, "partition": it.partition, "headers": {"mode": it.mode}}).to_string()
    });
    let sender = |arguments| audit(arguments, &dump)["findings"][0]["sender"]["value"].clone();
    assert_eq!(sender("--redact"), json!(null));
    assert_eq!(sender("--redact --by-header mode"), "consistent_random");
    assert!(
        every_output("--redact", &dump)
            .iter()
            .all(|it| !it.contains("\"consistent_random"))
    );
}

#[test]
fn a_writer_that_ended_moments_ago_is_not_taken_for_gone() {
    let finding = &audit("", MIXED)["findings"][0];
    assert_eq!(
        json!([finding["code"], finding["ways"][0]["scheme"]]),
        json!(["switched", "murmur2"])
    );
}

#[test]
fn a_gate_that_fails_on_one_writer_gives_the_settings_that_would_pass() {
    let [terminal, json, page, _] = every_output("--expect murmur2", &only("consistent"));
    for output in [terminal, json, page] {
        assert!(
            output.contains("-X partitioner=murmur2_random") && !output.contains("Keep every"),
            "{output}"
        );
    }
    assert_eq!(
        audit("--expect crc32", only("consistent"))["expect"]["way"],
        json!(null)
    );
}

#[test]
fn a_topics_name_cannot_act_in_the_command_that_a_finding_prints() {
    let command = |topic: &str| {
        let dump = MIXED.replace("\"mixed\"", &json!(topic).to_string());
        audit("", dump)["findings"][0]["copy"]["command"].to_string()
    };
    for name in ["a; rm b", "$(a)", HOSTILE] {
        assert!(command(name).contains(r#" -t \"$TOPIC\" --to \"$TOPIC-repaired\" -n "#));
    }
    assert!(command("-a").contains(" -t=-a --to=-a-repaired -n "));
    assert!(command(&"a".repeat(249)).contains(&format!(" --to {}-repaired ", "a".repeat(240))));
}
