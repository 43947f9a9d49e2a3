//! Each small topic in cases/ gives its finding, and the advice that comes with it holds.

use std::fs;

use serde_json::{Value, json};

use crate::records::{assert_noted, audit, lines};
use crate::support::{Run, kpart};

const CASES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/audit/cases");

/// Each record's key and partition.
pub fn keys_of(case: &str) -> Vec<(Vec<u8>, i64)> {
    let file = fs::File::open(format!("{CASES}/{case}.jsonl.gz")).unwrap();
    let mut placed = Vec::new();
    let mut keep = |record: &kpart::audit::Record<'_>| {
        placed.push((
            record.key.bytes().unwrap().to_vec(),
            record.partition.into(),
        ));
        Ok(())
    };
    let dump = kpart_dumps::Dump::from_reader(file, None).unwrap();
    dump.read(&Default::default(), &mut keep).unwrap();
    placed
}

/// `@name` stands for that case's file.
fn run(arguments: &str) -> Run {
    let path = |word: &str| {
        word.strip_prefix('@')
            .map_or(word.to_owned(), |name| format!("{CASES}/{name}.jsonl.gz"))
    };
    kpart(
        &Vec::from_iter(arguments.split(' ').map(path)).join(" "),
        "",
    )
}

#[track_caller]
fn report(arguments: &str) -> Value {
    let run = run(&format!("{arguments} --json"));
    assert_eq!(run.stderr, "");
    let mut report: Value = serde_json::from_slice(&run.stdout).unwrap();
    report["status"] = run.status.into();
    report
}

fn text(arguments: &str) -> String {
    String::from_utf8(run(arguments).stdout).unwrap()
}

#[test]
fn every_case_gives_its_finding_and_the_look_alikes_give_none() {
    let rows = Vec::from_iter(include_str!("cases/cases.tsv").lines().skip(1));
    assert_eq!(rows.len(), 40);
    for row in rows {
        let [files, counts, codes, severity, ..] = Vec::from_iter(row.split('\t'))[..] else {
            panic!("{row}")
        };
        let command = if files.contains(',') {
            "joinable"
        } else {
            "audit"
        };
        let files = files.replace(".jsonl.gz", "").replace(',', " @");
        let arguments = format!("{command} @{files} -n {}", counts.replace(',', " -n "));
        let (report, text) = (report(&arguments), text(&arguments));
        let findings = report["findings"].as_array().unwrap();
        if codes.is_empty() {
            assert_eq!(
                (findings.len(), &report["status"]),
                (0, &json!(0)),
                "{text}"
            );
            continue;
        }
        let [finding] = &findings[..] else {
            panic!("{text}")
        };
        let code = finding["code"].as_str().unwrap();
        assert!(codes.split('|').any(|it| it == code), "{text}");
        assert!(
            severity == "any" || finding["severity"] == severity,
            "{text}"
        );
        assert!(
            finding["severity"] == "hint" || report["status"] == 1,
            "{text}"
        );
        assert!(
            text.lines().next().unwrap().contains(code) && !text.contains("CONSISTENT"),
            "{text}"
        );
        let has_keys = report["null_key_records"]
            .as_u64()
            .is_none_or(|it| it < 400);
        assert!(
            !has_keys || finding["examples"][0]["key_hex"].is_string(),
            "{text}"
        );
    }
}

#[test]
fn the_evidence_is_that_of_the_true_cause() {
    for (arguments, phrases) in [
        (
            "@schema_id_two_writers -n 15",
            &["schema id 47", "schema id 57"][..],
        ),
        (
            "@schema_id_changed -n 20",
            &["changed to text in Avro under schema id 573 at 2026-11-17"],
        ),
        (
            "@json_order_tombstone -n 1",
            &["65 keys", "order of fields"],
        ),
        ("@tombstone_unframed -n 15", &["53 keys", "schema id 6044"]),
        (
            "@tombstone_null_column -n 9",
            &["72 keys", "route", "REPLICA IDENTITY FULL"],
        ),
        (
            "@few_cli_tombstones -n 10",
            &["4 keys", "fit fnv1a", "by murmur2"],
        ),
        ("@lossy_utf8 -n 6", &["The topic itself", "batch"]),
        ("@endianness -n 9", &["4-byte little-endian", "batch"]),
        (
            "@failover_next -n 6",
            &["partition 4 got no records", "went to partition 5"],
        ),
        ("@one_partition_per_task -n 6", &["only partitions 0, 1"]),
        ("@murmur2_no_seed -n 9", &["seed 0", "gateway"]),
        (
            "@stale_count_only_writer -n 19",
            &["9 of the topic's 19", "mirror"],
        ),
        (
            "@null_became_empty -n 20",
            &["Null keys gave way to empty ones"],
        ),
        ("@empty_value_deletes -n 18", &["23 keys"]),
        ("@key_never_repeats -n 20", &["shipment_id"]),
        ("@one_writer_unkeyed -n 18", &["41.3%", "relay"]),
    ] {
        let finding = report(&format!("audit {arguments}"))["findings"][0].to_string();
        assert!(phrases.iter().all(|it| finding.contains(it)), "{finding}");
    }
    assert!(!text("audit @lossy_utf8 -n 6").contains("dump"));
    assert_eq!(
        report("audit @already_fixed -n 12")["findings"][0].get("ways"),
        None
    );
}

#[test]
fn the_routing_that_is_found_can_be_declared() {
    for (case, routing) in [
        ("@by_prefix -n 12", "before:/"),
        ("@windowed -n 12", "drop-last:8"),
        ("@routing_key_differs -n 18", "value-field:tenant_id"),
    ] {
        let finding = &report(&format!("audit {case}"))["findings"][0];
        assert_eq!(finding["routing"], routing);
        let scheme = finding["figures"]["scheme"].as_str().unwrap();
        assert_eq!(
            report(&format!("audit {case} --expect {scheme}"))["status"],
            1
        );
        let declared = report(&format!(
            "audit {case} --routing {routing} --expect {scheme}"
        ));
        assert_eq!(
            json!([
                declared["status"],
                declared["verdict"],
                declared["findings"]
            ]),
            json!([0, "consistent", []])
        );
    }
    let wrong = report("audit @by_prefix -n 12 --routing header:tenant --expect murmur2");
    assert_eq!(
        json!([wrong["status"], wrong["unrouted_records"]]),
        json!([3, 870])
    );
}

#[test]
fn the_cheaper_way_to_agree_comes_first_unless_a_scheme_is_expected() {
    let ways = |arguments| {
        let report = report(&format!("audit @mostly_crc32 -n 12{arguments}"));
        Value::from_iter(
            report["findings"][0]["ways"]
                .as_array()
                .unwrap()
                .iter()
                .map(|it| json!([it["scheme"], it["moved_keys"]])),
        )
    };
    assert_eq!(ways(""), json!([["crc32", 52], ["murmur2", 194]]));
    assert_eq!(ways(" --expect java"), json!([["murmur2", 194]]));
}

#[test]
fn misplaced_keys_are_listed_though_none_is_split() {
    let folder = tempfile::tempdir().unwrap();
    let list = folder.path().join("misplaced.csv");
    let report = report(&format!(
        "audit @misplaced_not_split -n 12 --misplaced-keys {}",
        list.display()
    ));
    let list = fs::read_to_string(list).unwrap();
    assert_eq!(
        json!([
            report["split_keys"],
            report["findings"][0]["figures"]["misplaced_keys"]
        ]),
        json!([0, list.lines().count() - 1])
    );
    assert!(list.starts_with("key,key_hex,partition,records,last_offset,last_time,belongs_in\n"));
}

#[test]
fn the_gate_and_the_header_count_records_without_a_key() {
    let arguments = "audit @one_writer_unkeyed -n 18 --by-header service";
    let rows = report(arguments)["by_header"].clone();
    assert_eq!(
        json!([
            rows[1]["value"],
            rows[1]["records"],
            rows[1]["null_key_records"]
        ]),
        json!(["relay", 0, 478])
    );
    let scheme = report(arguments)["writers"][0]["schemes"][0]
        .as_str()
        .unwrap()
        .to_owned();
    assert!(text(&format!("{arguments} --expect {scheme}")).contains("It could not judge 478"));
    let required = |service| {
        report(&format!(
            "{arguments} --expect {scheme} --require service={service}"
        ))["status"]
            .clone()
    };
    assert_eq!(
        (required("ledger"), required("relay")),
        (json!(0), json!(3))
    );
    assert_eq!(report(&format!("{arguments} --compacted"))["status"], 1);
}

#[test]
fn joinable_compares_counts_and_takes_one_for_each_dump() {
    let differ = report("joinable @mostly_crc32 @few_cli_tombstones -n 12 -n 10");
    let codes = Value::from_iter(
        differ["findings"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| it["code"].clone()),
    );
    assert_eq!(
        codes,
        json!([
            "no_common_keys",
            "counts_differ",
            "schemes_differ",
            "mixed_writers"
        ])
    );
    assert_eq!(
        report("joinable @control_join.a @control_join.b")["verdict"],
        "joinable"
    );
    run("joinable @control_join.a @control_join.b -n 24").assert_refused("give -n twice");
    assert!(!text("joinable @join_wrong_key.a @join_wrong_key.b --redact").contains("903886"));
}

#[test]
fn trace_follows_an_id_through_its_encodings() {
    let twin = &report("audit @text_and_long -n 18")["findings"][0]["examples"][0];
    let id = twin["key"].as_str().unwrap();
    let trace = report(&format!(
        "trace {id} @text_and_long -n 18 --by-header service"
    ));
    let keys = Value::from_iter(
        trace["keys"]
            .as_array()
            .unwrap()
            .iter()
            .map(|it| json!([it["key_hex"], it["partitions"]])),
    );
    assert_eq!(
        keys,
        json!([
            [twin["key_hex"], twin["partitions"]],
            [twin["twin"]["key_hex"], twin["twin"]["partitions"]]
        ])
    );
    let records = trace["records"].as_array().unwrap();
    assert!(
        records.is_sorted_by_key(|it| it["time"].as_str())
            && records.iter().all(|it| it["schemes_are_writers"] == true)
    );
    assert_eq!(trace["status"], 1);
    assert_eq!(
        report(&format!("trace {id} @text_and_long --key-type int64"))["records"]
            .as_array()
            .unwrap()
            .len(),
        records.len()
    );

    assert!(text("trace device-20000399 @control_join.a").starts_with("TOGETHER"));
    assert_eq!(report("trace device-20000399 @control_join.a")["status"], 0);
    assert_eq!(report("trace nobody @control_join.a")["status"], 3);
    assert!(!text("trace device-20000399 @control_join.a --redact").contains("20000399"));
}

#[test]
fn a_dump_that_lacks_a_partition_is_no_pass() {
    let rows = keys_of("key_never_repeats")
        .into_iter()
        .filter(|it| it.1 != 7);
    let rows = lines(rows, |(key, partition)| {
        format!("{},{partition}", hex::encode(key))
    });
    let scheme = report("audit @key_never_repeats")["writers"][0]["schemes"][0].clone();
    let gate = audit(
        &format!("-n 20 --expect {}", scheme.as_str().unwrap()),
        format!("key_hex,partition\n{rows}"),
    );
    assert_eq!(
        json!([
            gate["status"],
            gate["partial"],
            gate["expect"]["mismatched"]
        ]),
        json!([3, true, 0])
    );
    assert_noted(&gate, "nothing from partition 7");
}

#[test]
fn a_copy_is_advised_only_where_it_repairs_the_topic_and_by_the_scheme_that_stays() {
    let copy =
        |arguments: &str| report(&format!("audit {arguments}"))["findings"][0]["copy"].take();
    let switched = report("audit @already_fixed -n 12");
    let writers = switched["writers"].as_array().unwrap();
    let present = writers.iter().max_by_key(|it| it["last_time"].as_str());
    assert_eq!(
        switched["findings"][0]["copy"]["scheme"],
        present.unwrap()["schemes"][0]
    );
    assert_eq!(copy("@mostly_crc32 -n 12")["scheme"], "crc32");
    assert_eq!(
        copy("@mostly_crc32 -n 12 --expect murmur2")["scheme"],
        "murmur2"
    );
    assert_eq!(copy("@python_hash -n 18")["scheme"], "murmur2");
    for case in ["@schema_id_two_writers -n 15", "@by_prefix -n 12"] {
        assert_eq!(copy(case), Value::Null);
    }
}
