use serde_json::{Value, json};

use crate::support::kpart;

fn lines(keys: impl Iterator<Item = String>) -> String {
    keys.map(|key| key + "\n").collect()
}

fn each(document: &Value, field: &str) -> Vec<Value> {
    let results = document["results"].as_array().unwrap().iter();
    results.map(|result| result[field].clone()).collect()
}

#[test]
fn sequential_ids_give_the_published_figures() {
    let ids = lines((0..100_000).map(|id| id.to_string()));
    for source in ["--keys -", "--generate sequential"] {
        let call =
            format!("spread {source} -n 10 --scheme crc32,murmur2,fnv1a-unsigned,fnv1a --json");
        let document = kpart(&call, &ids).json();
        let variations = each(&document, "cv_percent").into_iter();
        let variations: Vec<_> = variations
            .map(|cv| format!("{:.2}", cv.as_f64().unwrap()))
            .collect();
        assert_eq!(variations, ["0.84", "0.95", "0.29", "0.26"]);
        assert_eq!(each(&document, "max_minus_min"), [271, 333, 89, 76]);
        assert_eq!(each(&document, "verdict"), ["even"; 4]);
    }
}

#[test]
fn a_hot_key_is_not_blamed_on_the_hash() {
    let keys = lines((0..5000).map(|id| format!("user-{id}"))) + &"whale\n".repeat(3000);
    let document = kpart("spread --keys - -n 12 --scheme murmur2 --json", keys).json();
    assert_eq!(each(&document, "verdict"), ["hot_keys"]);
    assert_eq!(document["heaviest_keys"][0]["key"], "whale");
    assert_eq!(document["heaviest_keys"][0]["records"], 3000);
}

#[test]
fn a_poor_hash_is_named() {
    // String.hashCode multiplies by 31, so at 31 partitions a short key's last character decides.
    let call =
        "spread --generate sequential --count 5000 -n 31 --scheme java-hashcode,murmur2 --json";
    assert_eq!(
        each(&kpart(call, "").json(), "verdict"),
        ["poor_hash", "even"]
    );
}

#[test]
fn a_few_keys_give_no_verdict() {
    let document = kpart(
        "spread --keys - -n 12 24 --scheme murmur2 --json",
        "a\nb\nc\n",
    )
    .json();
    assert_eq!(each(&document, "verdict"), ["too_few_keys"; 2]);
    assert_eq!(each(&document, "partitions"), [json!(12), json!(24)]);
}

#[test]
fn the_report_gives_the_variation_of_chance_and_escapes_keys() {
    let run = kpart(
        "spread --keys - -n 2 --scheme murmur2",
        "\x1b[2J\n\x1b[2J\na\n",
    );
    assert!(run.text().contains("chance") && run.text().contains(r#""\x1b[2J""#));
    assert!(!run.text().contains('\x1b'));
}

#[test]
fn what_cannot_be_measured_is_refused() {
    kpart("spread --keys - -n 12", "\n").assert_refused("no keys");
    kpart("spread --generate uuid -n 2147483647", "").assert_refused("up to 100,000 partitions");
    kpart("spread --generate uuid -n 12 --scheme kafka-go", "").assert_refused("ignores the key");
}
