//! `compare` and `clients`.

use serde_json::Value;

use crate::support::kpart;

fn find<'a>(list: &'a Value, field: &str, value: &str) -> Option<&'a Value> {
    list.as_array()
        .unwrap()
        .iter()
        .find(|item| item[field] == value)
}

#[test]
fn clients_are_grouped_by_result_with_their_fixes() {
    let document = kpart("compare 42 -n 12 --json", "").json();
    let groups = document["groups"].as_array().unwrap();
    let group_of = |name| {
        groups
            .iter()
            .find(|g| find(&g["clients"], "name", name).is_some())
            .unwrap()
    };
    assert_eq!(group_of("java"), &groups[0]);
    for (name, partition) in [("java", 4), ("librdkafka", 8), ("sarama", 5)] {
        assert_eq!(group_of(name)["partition"], partition);
        assert_eq!(group_of(name)["agrees_with_java"], name == "java");
    }
    assert_eq!(group_of("kafka-go")["partition"], Value::Null);
    assert!(
        kpart("compare 42 -n 12", "")
            .text()
            .contains("fix: partitioner=murmur2_random")
    );
}

#[test]
fn an_observed_partition_is_explained_with_the_odds_of_chance() {
    let document = kpart("compare 42 -n 12 --observed 6 --json", "").json();
    let observed = &document["observed"];
    assert_eq!(
        find(&observed["matches"], "encoding", "Java Short").unwrap()["scheme"],
        "murmur2"
    );
    assert_eq!(observed["chance_each"], 1.0 / 12.0);
    assert!(observed["chance_any"].as_f64().unwrap() > 0.9);
    kpart("compare 42 -n 12 --observed 12", "").assert_refused("0 to 11");
}

#[test]
fn one_client_is_described_as_the_table_has_it() {
    let table = kpart("clients --json", "").json();
    let one = kpart("clients librdkafka --json", "").json();
    assert_eq!(find(&table["clients"], "name", "librdkafka"), Some(&one));
    assert_eq!([&one["scheme"], &one["empty_key"]], ["crc32", "unkeyed"]);
    assert_eq!(table["schemes"].as_array().unwrap().len(), 22);
    assert!(
        kpart("clients librdkafka", "")
            .text()
            .contains("topic-level")
    );
    kpart("clients librdkafak", "").assert_refused("did you mean \"librdkafka\"");
}
