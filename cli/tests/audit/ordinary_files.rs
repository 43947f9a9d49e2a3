//! Files as people have them give the clean file's answer, or ask.

use std::io::{Seek, Write};

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::cases::keys_of;
use crate::records::{
    MIXED, Record, assert_modes_name_the_writers, assert_noted, assert_same_as_kcat, audit, gist,
    java_records, lines, mixed,
};
use crate::support::{command, kpart};

fn text_ids() -> Vec<(String, i64)> {
    let placed = keys_of("text_and_long")
        .into_iter()
        .filter(|it| it.0[0] != 0);
    placed
        .map(|(key, partition)| (String::from_utf8(key).unwrap(), partition))
        .collect()
}

fn long_ids() -> Vec<(i64, i64)> {
    let placed = keys_of("text_and_long")
        .into_iter()
        .filter(|it| it.0[0] == 0);
    placed
        .map(|(key, partition)| (i64::from_be_bytes(key.try_into().unwrap()), partition))
        .collect()
}

#[track_caller]
fn assert_healthy(arguments: &str, dump: &str) {
    let report = audit(&format!("-n 18 {arguments}"), dump);
    assert_eq!(
        json!([
            report["status"],
            report["damaged_records"],
            report["findings"]
        ]),
        json!([0, 0, []]),
        "{report}"
    );
    let scheme = report["writers"][0]["schemes"][0].as_str().unwrap();
    assert_eq!(
        audit(&format!("-n 18 --expect {scheme} {arguments}"), dump)["status"],
        0
    );
}

fn with_format(format: &str, dump: impl AsRef<[u8]>) -> Value {
    let mut file = tempfile::tempfile().unwrap();
    file.write_all(dump.as_ref()).unwrap();
    file.rewind().unwrap();
    let run = command("audit - --json --format")
        .arg(format)
        .stdin(file)
        .output()
        .unwrap();
    assert_eq!(String::from_utf8_lossy(&run.stderr), "");
    let mut report: Value = serde_json::from_slice(&run.stdout).unwrap();
    report["status"] = run.status.code().into();
    report
}

#[test]
fn kcats_format_strings() {
    let print = |format: &str, value: &str, it: &Record| {
        let fields = [
            ("%p", it.partition),
            ("%o", it.offset),
            ("%T", it.time),
            ("%K", it.key.len() as i64),
            ("%S", value.len() as i64),
        ];
        let text = fields
            .iter()
            .fold(format.to_owned(), |text, (name, number)| {
                text.replace(name, &number.to_string())
            });
        text.replace("%k", &it.key)
            .replace("%t", "mixed")
            .replace("%s", value)
            .replace("\\n", "\n")
            .replace("\\t", "\t")
    };
    for format in [
        r"%p %k\n",
        r"%p,%o,%k\n",
        r"%p,%k,%s\n",
        r"%k,%s,%p\n",
        r"%t [%p] at offset %o: key %k: %s\n",
        r"\nKey (%K bytes): %k\t\nValue (%S bytes): %s\nTimestamp: %T\tPartition: %p\tOffset: %o\n--\n",
    ] {
        for value in [r#"{"a": 1, "b": [2, 3]}"#, "{\n  \"a\": 1,\n  \"b\": 2\n}"] {
            let records = String::from_iter(mixed().iter().map(|it| print(format, value, it)));
            let report = with_format(
                format,
                records + "% Reached end of topic mixed [3] at offset 9\n",
            );
            assert_eq!(
                gist(&report),
                json!([1, "mixed", ["murmur2", "crc32"], 120, 55]),
                "{format}"
            );
            assert_eq!(report["damaged_records"], 0, "{format}");
        }
    }
    kpart("audit -", "4 user-1\n").assert_refused("--format");
}

#[test]
fn a_key_with_the_formats_separator_is_never_a_finding() {
    let rows = lines(java_records(), |it| {
        format!("{},{},plain", it.partition, it.key)
    });
    let report = with_format(r"%p,%k,%s\n", rows + "0,user-1,x,plain\n1,user-1,y,plain\n");
    assert_eq!(
        json!([
            report["split_keys"],
            report["findings"],
            report["damaged_records"]
        ]),
        json!([0, [], 2])
    );
}

#[test]
fn the_console_consumer_with_a_long_separator_headers_and_no_values() {
    for lead in [
        "Partition:@",
        "CreateTime:1798219119000 | Partition:@ | Offset:1",
    ] {
        let dump = lines(mixed(), |it| {
            format!(
                "{} | mode:{} | {}",
                lead.replace('@', &it.partition.to_string()),
                it.mode,
                it.key
            )
        });
        assert_eq!(
            gist(&audit("", &dump)),
            json!([1, "mixed", ["murmur2", "crc32"], 120, 55])
        );
        assert_modes_name_the_writers(&audit("--by-header mode", &dump));
    }
}

#[test]
fn a_space_after_each_comma() {
    let rows = lines(mixed(), |it| {
        format!(
            "{}, {}, \"{}\", {}",
            it.partition, it.offset, it.key, it.time
        )
    });
    assert_same_as_kcat("", format!("partition, offset, key, ts\n{rows}"));
    let rows = rows.replace('"', "");
    assert_same_as_kcat("", format!("partition, offset, key, ts\n{rows}"));
    assert_noted(
        &assert_same_as_kcat("", format!("partition,offset,key,ts\n{rows}")),
        "may be padding",
    );
}

#[test]
fn akhq_with_seconds_and_a_topic_object() {
    let dump = lines(mixed(), |it| {
        let (seconds, milliseconds) = (it.time / 1000, it.time % 1000);
        let rest = json!({"topic": {"name": "mixed", "partitions": [{"id": 0}]}, "partition": it.partition, "offset": it.offset, "key": it.key, "value": "x"});
        format!(
            "{{\"timestamp\":{seconds}.{milliseconds:03}000000,{},",
            &rest.to_string()[1..]
        )
    });
    let report = assert_same_as_kcat("", format!("[{}]", dump.trim().trim_end_matches(',')));
    assert_eq!(report["topic"], "mixed");
}

#[test]
fn redpanda_consoles_exports() {
    for has_raw in [true, false] {
        let payload = |text: &str| {
            let raw = has_raw.then(|| BASE64_STANDARD.encode(text));
            json!({"payload": if has_raw { "garbled" } else { text }, "rawPayload": raw, "encoding": "text", "isPayloadNull": false})
        };
        let records = mixed().into_iter().map(|it| {
            json!({"partitionID": it.partition, "offset": it.offset, "timestamp": it.time, "key": payload(&it.key), "value": payload("x"),
                   "headers": [{"key": "mode", "value": payload(&it.mode)}]})
        });
        assert_modes_name_the_writers(&assert_same_as_kcat(
            "--by-header mode",
            format!("{:#}", Value::from_iter(records)),
        ));
    }
    let null = json!({"payload": null, "encoding": "null", "isPayloadNull": true});
    let unkeyed = audit(
        "",
        json!([{"partitionID": 1, "key": &null, "value": &null}]).to_string(),
    );
    assert_eq!(unkeyed["null_key_records"], 1);

    let rows = lines(mixed(), |it| {
        format!(
            "{},{},{},{},{{\"a\":1;\"b\":2}},{},13",
            it.time,
            it.partition,
            it.offset,
            it.key,
            it.key.len()
        )
    });
    assert_same_as_kcat(
        "",
        format!("timestamp,partitionID,offset,key,value,keySize,valueSize\n{rows}"),
    );
}

#[test]
fn keys_that_a_data_frame_made_floats() {
    let table = |rows: String| format!("key,partition\n{rows}");
    let floats = table(lines(text_ids(), |(key, partition)| {
        format!("{key}.0,{partition}")
    }));
    assert_healthy("", &floats);
    assert_eq!(
        audit("-n 18 --key-type text", &floats)["verdict"],
        "unexplained"
    );

    let longs = table(lines(long_ids(), |(key, partition)| {
        format!("{key}.0,{partition}")
    }));
    assert_healthy("--key-type int64", &longs);
    let unsure = audit("-n 18 --expect murmur2", &longs);
    assert_eq!(
        (&unsure["status"], &unsure["findings"]),
        (&json!(3), &json!([]))
    );
    assert_noted(&unsure, "--key-type");
}

#[test]
fn hex_from_postgresql() {
    let rows = lines(long_ids(), |(key, partition)| {
        format!("\\x{key:016x},{partition}")
    });
    assert_healthy("", &format!("key_hex,partition\n{rows}"));
    assert_healthy("--key-type hex", &format!("key,partition\n{rows}"));
}

#[test]
fn a_json_number_is_read_as_the_user_says_and_not_guessed() {
    let dump = lines(long_ids(), |(key, partition)| {
        json!({"key": key, "partition": partition}).to_string()
    });
    assert_healthy("--key-type int64", &dump);
    let unsure = audit("-n 18", &dump);
    assert_eq!(unsure["status"], 3);
    assert_noted(&unsure, "say which with --key-type");
}

#[test]
fn kafkactls_text_that_is_valid_base64_stays_text() {
    let record = |key: String, partition| {
        json!({"Partition": partition, "Key": key, "Value": "x"}).to_string()
    };
    let is_base64 = |it: &(Vec<u8>, i64)| BASE64_STANDARD.decode(&it.0).is_ok();
    let words = keys_of("few_cli_tombstones").into_iter().filter(is_base64);
    let words = lines(words, |(key, partition)| {
        record(String::from_utf8(key).unwrap(), partition)
    });
    let report = audit("-n 10", &words);
    assert_eq!(
        json!([
            report["records"],
            report["damaged_records"],
            report["split_keys"]
        ]),
        json!([1204, 0, 4])
    );

    let binary = lines(long_ids(), |(key, partition)| {
        record(BASE64_STANDARD.encode(key.to_be_bytes()), partition)
    });
    assert_healthy("", &binary);
    let unsure = audit("-n 18", lines(binary.lines().take(3), str::to_owned));
    assert_eq!(unsure["status"], 3);
    assert_noted(&unsure, "may be base64");
}

#[test]
fn spread_and_moves_take_a_dumps_keys_and_not_its_lines() {
    let hot = MIXED.lines().next().unwrap().to_owned() + "\n";
    let dump = MIXED.to_owned() + &hot.repeat(280);
    let keys = lines(mixed(), |it| it.key) + &(mixed()[0].key.clone() + "\n").repeat(280);
    for arguments in [
        "moves --keys - --from crc32:12 --to murmur2:12 --json",
        "partition --keys - -n 12 --json",
    ] {
        assert_eq!(
            kpart(arguments, &dump).json(),
            kpart(arguments, &keys).json()
        );
    }
    let spread = kpart("spread --keys - -n 6 --scheme murmur2 --json", &dump).json();
    assert_eq!(
        json!([spread["keys"], spread["results"][0]["verdict"]]),
        json!([60, "hot_keys"])
    );

    let json_keys = "{\"tenant\":1,\"key\":\"a\"}\n{\"tenant\":2,\"key\":\"a\"}\n";
    assert_eq!(
        kpart("spread --keys - -n 6 --json", json_keys).json()["keys"],
        2
    );
    let damaged = include_bytes!("dumps/edge.kcat-J.after-jq.jsonl");
    kpart("spread --keys - -n 6", damaged).assert_refused("may have lost");
}
