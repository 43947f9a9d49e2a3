use std::io::{BufRead, BufReader, Write};
use std::process::Stdio;

use serde_json::json;

use crate::support::{command, kpart};

#[test]
fn arguments_give_one_number_a_line() {
    assert_eq!(kpart("partition 42 42 -n 12", "").text(), "4\n4\n");
    assert_eq!(kpart("partition 42 -n 12 --scheme crc32", "").text(), "8\n");
    assert_eq!(
        kpart("partition 42 -n 12 --client sarama", "").text(),
        "5\n"
    );
    assert_eq!(
        kpart("partition 42 -n 12 --client kafka-go", "").text(),
        "-\n"
    );
}

#[test]
fn an_empty_key_follows_the_client() {
    assert_eq!(kpart("partition  -n 12", "").text(), "9\n");
    assert_eq!(
        kpart("partition  -n 12 --client librdkafka", "").text(),
        "-\n"
    );
}

#[test]
fn key_types_give_javas_bytes() {
    for (key, partition) in [
        ("42 --key-type int16", "6\n"),
        ("42 --key-type int32", "0\n"),
        ("42 --key-type INT64", "4\n"),
        ("2a00000000000000 --key-type hex", "2\n"),
        ("NDI= --key-type base64", "4\n"),
        ("54 --key-type hex --schema-id 1", "6\n"),
    ] {
        assert_eq!(
            kpart(&format!("partition -n 12 {key}"), "").text(),
            partition,
            "{key}"
        );
    }
}

#[test]
fn json_holds_binary_keys_exactly() {
    let document = kpart("partition -n 1 --json --raw-bytes", b"42\n\xff\n").json();
    let results = json!([
        {"key": "42", "key_hex": "3432", "partition": 0},
        {"key": null, "key_hex": "ff", "partition": 0},
    ]);
    assert_eq!(
        document,
        json!({"scheme": "murmur2", "partitions": 1, "results": results})
    );
    assert_eq!(
        kpart("partition -n 1 --json", "").json()["results"],
        json!([])
    );
}

#[test]
fn bad_calls_name_their_cause() {
    for count in ["0", "-1", "2147483648", "4294967301", "1.9"] {
        kpart(&format!("partition 42 -n {count}"), "").assert_refused("from 1 to 2147483647");
    }
    kpart("partition 42 -n 12 --scheme murmur", "").assert_refused("did you mean \"murmur2\"");
    kpart("partition 42 -n 12 --client saramma", "").assert_refused("did you mean \"sarama\"");
    kpart("partition 32768 -n 12 --key-type int16", "").assert_refused("16-bit");
    kpart("partition -n 12 --keys no-such-file", "")
        .assert_refused("\"no-such-file\": cannot open");
}

#[test]
fn a_closed_pipe_ends_an_endless_input_quietly() {
    let mut child = command("partition -n 12");
    let child = child.stdin(Stdio::piped()).stdout(Stdio::piped());
    let mut child = child.stderr(Stdio::piped()).spawn().unwrap();
    let mut stdin = child.stdin.take().unwrap();
    let keys = "42\n".repeat(1000);
    let feeder = std::thread::spawn(move || while stdin.write_all(keys.as_bytes()).is_ok() {});

    let first = BufReader::new(child.stdout.take().unwrap()).lines().next();
    assert_eq!(first.unwrap().unwrap(), "42\t4");
    let output = child.wait_with_output().unwrap();
    feeder.join().unwrap();
    assert_eq!((output.status.code(), output.stderr), (Some(0), vec![]));
}

#[test]
fn completions_name_the_commands() {
    for shell in ["bash", "zsh", "fish", "powershell"] {
        assert!(
            kpart(&format!("completions {shell}"), "")
                .text()
                .contains("spread")
        );
    }
}
