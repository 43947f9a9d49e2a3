use serde_json::json;

use crate::support::kpart;

fn ids() -> String {
    (0..10_000).map(|id| format!("order-{id}\n")).collect()
}

#[test]
fn doubling_moves_half_of_the_keys_up_by_the_old_count() {
    let document = kpart(
        "moves --keys - --from murmur2:12 --to java:24 --json",
        ids(),
    )
    .json();
    assert!((document["moved_share"].as_f64().unwrap() - 0.5).abs() < 0.02);
    let flows = document["flows"].as_array().unwrap();
    assert_eq!(flows.len(), 12);
    assert!(
        flows
            .iter()
            .all(|flow| flow["to"] == flow["from"].as_i64().unwrap() + 12)
    );
}

#[test]
fn a_repeated_key_moves_once() {
    let document = kpart(
        "moves --keys - --from crc32:12 --to murmur2:12 --json",
        "42\n42\n",
    )
    .json();
    assert_eq!(
        document["flows"],
        json!([{"from": 8, "to": 4, "keys": 1, "records": 2}])
    );
}

#[test]
fn no_change_moves_nothing() {
    let document = kpart(
        "moves --keys - --from java:12 --to murmur2:12 --json",
        ids(),
    )
    .json();
    assert_eq!(
        (&document["moved_keys"], &document["pileups"]),
        (&json!(0), &json!([]))
    );
}

#[test]
fn leaving_librdkafkas_default_warns_of_empty_keys() {
    let run = kpart(
        "moves --keys - --from librdkafka:12 --to murmur2_random:12",
        ids(),
    );
    assert!(
        run.text()
            .contains("empty keys are spread today, and would all go to partition 9")
    );
}

#[test]
fn a_placement_needs_its_count() {
    kpart("moves --keys - --from crc32 --to murmur2:12", "42\n")
        .assert_refused("such as murmur2:12");
}
