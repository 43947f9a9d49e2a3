//! Each tool's dump gives the answer that kcat's does, and lost bytes never cause a finding.

use std::collections::BTreeSet;
use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use bstr::ByteSlice;
use serde_json::{Value, json};

use crate::records::{
    MIXED, Record, assert_modes_name_the_writers, assert_noted, assert_same_as_kcat, audit, gist,
    java_records, lines, mixed, only,
};
use crate::support::kpart;

const EDGE: &[u8] = include_bytes!("dumps/edge.kcat-J.jsonl");

fn rfc3339(time: i64) -> String {
    jiff::Timestamp::from_millisecond(time).unwrap().to_string()
}

#[test]
fn kcats_mixed_topic_has_two_writers_and_55_split_keys() {
    let report = audit("", MIXED);
    assert_eq!(
        gist(&report),
        json!([1, "mixed", ["murmur2", "crc32"], 120, 55])
    );
    assert_eq!(
        (&report["partitions"], &report["partitions_inferred"]),
        (&json!(12), &json!(true))
    );
    assert_eq!(audit("-n 12", MIXED)["partitions_inferred"], false);
}

#[test]
fn awkward_keys_keep_their_bytes() {
    // A second copy in other partitions splits every key, so that the export lists them all.
    let dump = [EDGE, &EDGE.replace("\"partition\":", "\"partition\":1")].concat();
    let report = audit("", &dump);
    let splits = report["worst_split_keys"].as_array().unwrap().iter();
    let found = splits.map(|it| {
        (
            it["partitions"][0]["partition"].to_string(),
            it["key_hex"].as_str().unwrap(),
        )
    });

    let rows = include_str!("dumps/edge.truth.tsv").lines().skip(1);
    let rows = rows.map(|row| row.split('\t').collect::<Vec<_>>());
    let truth = rows.map(|row| (row[0].to_owned(), row[2]));
    let keyed = truth.filter(|(_, hex)| !["", "NULL"].contains(hex));
    assert_eq!(
        BTreeSet::from_iter(found.filter(|it| !it.1.is_empty())),
        BTreeSet::from_iter(keyed)
    );
    assert_eq!(
        (&report["null_key_records"], &report["empty_key_records"]),
        (&json!(2), &json!(2))
    );
}

#[test]
fn sqlites_hex_column_restores_what_its_text_lost() {
    let sqlite = audit("--expect murmur2", include_bytes!("dumps/edge.sqlite3.csv"));
    let kcat = audit("--expect murmur2", EDGE);
    assert_eq!(
        (&kcat["status"], &kcat["expect"]["matched"]),
        (&json!(0), &json!(15))
    );
    for field in ["expect", "keys", "null_key_records", "empty_key_records"] {
        assert_eq!(sqlite[field], kcat[field], "{field}");
    }
}

#[test]
fn keys_that_jq_damaged_stay_out_of_the_verdict_and_keep_the_gate_shut() {
    let dump = include_bytes!("dumps/edge.kcat-J.after-jq.jsonl");
    let report = audit("", dump);
    assert_eq!(gist(&report), json!([0, "consistent", ["murmur2"], 16, 0]));
    assert_eq!(report["damaged_records"], 3);
    assert_noted(&report, "U+FFFD");
    assert_noted(&report, "kcat -C -b BROKERS -t edge -e -J");
    assert_eq!(audit("--expect murmur2", dump)["status"], 3);
}

#[test]
fn json_as_it_is_passed_around() {
    let mut gzip = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    gzip.write_all(MIXED.as_bytes()).unwrap();
    assert_same_as_kcat("", gzip.finish().unwrap());
    assert_same_as_kcat("", format!("\u{feff}\n{}", MIXED.replace('\n', "\r\n\r\n")));
    assert_same_as_kcat("", format!("[{}]", MIXED.trim().replace('\n', ",")));

    let chatter = "% Reached end of topic mixed [3] at offset 9\n";
    let report = assert_same_as_kcat("", format!("{chatter}{MIXED}{chatter}"));
    assert_noted(
        &report,
        "Skipped 2 lines of messages from the dumping tool (first on line 1)",
    );
}

#[test]
fn records_may_straddle_any_read() {
    let tail = MIXED.replace("\"broker\":1", "\"broker\":-1.5e3");
    let first = tail.find('\n').unwrap();
    for cut in (0..first).step_by(3) {
        let report = audit("-n 12", " ".repeat((1 << 21) - cut) + &tail[..first]);
        assert_eq!(report["records"], 1);
    }
    let large = format!("\"blob\":\"{}\",\"broker\"", "x".repeat(3 << 20));
    assert_same_as_kcat("", MIXED.replacen("\"broker\"", &large, 2));
}

#[test]
fn headers_from_kcat_rpk_kafkactl_and_akhq() {
    let kcat = lines(mixed(), |it| {
        let headers = json!(["trace", "@", "gone", null, "mode", it.mode]);
        json!({"partition": it.partition, "offset": it.offset, "tstype": "create", "ts": it.time,
               "headers": headers, "key": it.key, "payload": "x"})
        .to_string()
    });
    let rpk = lines(mixed(), |it| {
        let record = json!({"topic": "t", "key": it.key, "value": "x", "headers": [{"key": "mode", "value": it.mode}],
                            "timestamp": it.time, "partition": it.partition, "offset": it.offset});
        format!("{record:#}")
    });
    let kafkactl = lines(mixed(), |it| {
        let record = json!({"Partition": it.partition, "Offset": it.offset, "Headers": {"mode": it.mode},
                            "Key": it.key, "Value": "x", "Timestamp": rfc3339(it.time)});
        format!("{record:#}")
    });
    let akhq = Value::from_iter(mixed().into_iter().map(|it| {
        json!({"partition": it.partition, "offset": it.offset, "timestamp": rfc3339(it.time), "keySchemaId": null,
               "headers": [{"key": "mode", "value": it.mode}], "key": it.key, "value": "x"})
    }));
    for dump in [
        kcat.as_bytes().replace("@", b"\xff"),
        rpk.into(),
        kafkactl.into(),
        format!("{akhq:#}").into(),
    ] {
        assert_modes_name_the_writers(&assert_same_as_kcat("--by-header mode", dump));
    }
    assert_noted(
        &audit("--by-header mode", MIXED),
        "No record has the header",
    );
}

#[test]
fn decoded_keys_are_lost() {
    let decoded = r#"{"partition":1,"key":{"id":1}} {"partition":2,"key":42} {"partition":3,"key":[1]}
                     {"partition":4,"key":"user-1","keySchemaId":7}"#;
    let report = audit("", only("murmur2") + decoded);
    assert_eq!(gist(&report), json!([0, "consistent", ["murmur2"], 64, 0]));
    assert_eq!(report["damaged_records"], 4);
    assert_eq!(audit("", decoded)["verdict"], "inconclusive");
}

#[test]
fn kafkactls_unmarked_base64_and_its_hex() {
    let rows = include_str!("dumps/edge.truth.tsv").lines().skip(1);
    let rows: Vec<Vec<&str>> = rows.map(|row| row.split('\t').collect()).collect();
    let dump = |spell: &dyn Fn(Vec<u8>) -> String| {
        let keyed = rows
            .iter()
            .filter_map(|row| Some((row[0], hex::decode(row[2]).ok()?)));
        let records =
            keyed.map(|(partition, key)| json!({"Partition": partition, "Key": spell(key)}));
        Value::from_iter(records).to_string()
    };
    let by_default = dump(&|key| match key.to_str() {
        Ok(text) if !text.contains(char::is_control) => text.to_owned(),
        _ => BASE64_STANDARD.encode(key),
    });
    assert_eq!(
        audit("--expect murmur2", by_default)["expect"]["matched"],
        15
    );
    let in_hex = audit("--expect murmur2 --key-type hex", dump(&hex::encode));
    assert_eq!(
        (&in_hex["status"], &in_hex["expect"]["matched"]),
        (&json!(0), &json!(15))
    );
}

#[test]
fn a_forgotten_key_type_is_suggested() {
    let dump = lines(java_records(), |it| {
        format!("{},{}", hex::encode(it.key), it.partition)
    });
    let dump = format!("key,partition\n{dump}");
    assert_noted(&audit("", &dump), "--key-type");
    assert_eq!(audit("--key-type hex", &dump)["verdict"], "consistent");
}

fn console(record: &Record, rest: &str) -> String {
    let Record {
        time,
        partition,
        offset,
        ..
    } = record;
    format!("CreateTime:{time}\tPartition:{partition}\tOffset:{offset}\t{rest}")
}

#[test]
fn the_console_consumers_layouts() {
    let dump = |rest: &dyn Fn(&Record) -> String| lines(mixed(), |it| console(&it, &rest(&it)));
    assert_same_as_kcat("", dump(&|it| it.key.clone()));
    assert_same_as_kcat("", dump(&|it| format!("NO_HEADERS\t{}", it.key)));
    assert_same_as_kcat(
        "",
        dump(&|it| format!("Delivery:NOT_PRESENT\tEpoch:0\t{}\tx", it.key)),
    );
    assert_same_as_kcat(
        "",
        dump(&|it| format!("{}\tx", it.key)).replace('\t', " | "),
    );
    let with_headers = dump(&|it| format!("a:b,mode:{}\t{}\tx", it.mode, it.key));
    assert_same_as_kcat("", &with_headers);
    assert_modes_name_the_writers(&assert_same_as_kcat("--by-header mode", &with_headers));

    let pretty = dump(&|it| format!("{}\t{{\n  \"a\": 1\n}}", it.key));
    let report = assert_same_as_kcat(
        "",
        format!("[2026] WARN\n{pretty}Processed a total of 120 messages\n"),
    );
    assert_noted(&report, "Skipped 2 lines");
    assert_noted(
        &report,
        "Took 240 lines as the rest of the record above (first on line 3)",
    );
}

#[test]
fn values_without_keys_are_not_taken_for_split_keys() {
    let report = audit("", lines(mixed(), |it| console(&it, &it.mode)));
    assert_eq!(gist(&report), json!([3, "inconclusive", [], 120, 0]));
    assert_noted(&report, "print.key=true");
    let report = audit(
        "",
        lines(mixed(), |it| {
            json!({"Partition": it.partition, "Value": "x"}).to_string()
        }),
    );
    assert_eq!(report["status"], 3);
    assert_noted(&report, "made without them");
}

#[test]
fn tables_as_people_save_them() {
    let rows = lines(mixed(), |it| {
        format!(
            "{},{},{},{},{}",
            it.offset,
            it.key,
            rfc3339(it.time),
            it.partition,
            it.mode
        )
    });
    let table = format!("Offset,Message Key,Timestamp,PARTITION,mode\n{rows}");
    assert_modes_name_the_writers(&assert_same_as_kcat("--by-header mode", &table));
    assert_same_as_kcat("", table.replace(',', "\t"));
    assert_same_as_kcat(
        "",
        format!(
            "Orders;;\r\n\r\n{};;;;\r\n",
            table.replace(',', ";").replace('\n', "\r\n")
        ),
    );
    assert_noted(&assert_same_as_kcat("", table.replace('Z', "")), "as UTC");

    let american = audit("", table.replace("2026-12-25T", "12/25/2026 "));
    assert_eq!(american["split_keys"], 55);
    assert_noted(&american, "Could not read the time of 120 records");
}

#[test]
fn what_a_spreadsheet_or_a_sql_client_does_to_keys_is_no_finding() {
    let rows = lines(java_records(), |it| {
        format!("{}.0,{}", it.partition, it.key)
    });
    let damaged = "1,NULL\n2,NULL\n1,1.23457E+15\n2,1.23457E+15\n3,\n4,\n";
    let report = audit("", format!("partition,key\n{rows}{damaged}"));
    assert_eq!(gist(&report), json!([0, "consistent", ["murmur2"], 66, 0]));
    assert_eq!(
        (&report["damaged_records"], &report["null_key_records"]),
        (&json!(4), &json!(2))
    );
}

#[test]
fn topics_are_never_blended() {
    let dump = only("murmur2").replace("\"mixed\"", "\"java\"") + &only("consistent");
    kpart("audit -", &dump).assert_refused(
        "line 61: the dump holds several topics, among them \"java\" and \"mixed\"",
    );
    kpart("audit - -t other", &dump).assert_refused("no record of the topic \"other\"");
    let report = audit("-t java", &dump);
    assert_eq!(gist(&report), json!([0, "consistent", ["murmur2"], 60, 0]));
    assert_noted(&report, "Skipped 60 records of other topics");
}
