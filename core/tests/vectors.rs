//! All of tests/vectors, whose README has the format.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use kpart::key::KeyFormat;
use kpart::{Client, Error, Evidence, KeyBuffer, PartitionCount, Rule, Scheme, UNKEYED, hash, key};

type Row = BTreeMap<String, String>;

fn rows(file: &str) -> Vec<Row> {
    let path = format!("{}/../tests/vectors/{file}", env!("CARGO_MANIFEST_DIR"));
    let text = fs::read_to_string(path).unwrap();
    let declared = text.lines().find_map(|line| line.strip_prefix("# count: "));
    let mut lines = text.lines().filter(|line| !line.starts_with('#'));
    let cells = |line: &str| line.split('\t').map(String::from).collect::<Vec<_>>();
    let header = cells(lines.next().unwrap());
    let rows: Vec<Row> = lines
        .map(|line| header.iter().cloned().zip(cells(line)).collect())
        .collect();
    assert_eq!(
        rows.len(),
        declared.unwrap().parse::<usize>().unwrap(),
        "{file}"
    );
    assert!(!rows.is_empty(), "{file}");
    rows
}

fn bytes(text: &str) -> Option<Vec<u8>> {
    let (unit, repeats) = text.split_once('*').unwrap_or((text, "1"));
    match unit {
        "null" => None,
        "empty" => Some(Vec::new()),
        _ => Some(hex::decode(unit).unwrap().repeat(repeats.parse().unwrap())),
    }
}

/// Checks each cell through the single call and the batch call, and returns the names seen.
fn check_placements(file: &str, rule_named: fn(&str) -> Result<Rule, Error>) -> BTreeSet<String> {
    let rows = rows(file);
    for row in &rows {
        let (rule, key) = (rule_named(&row["name"]).unwrap(), bytes(&row["key"]));
        // Enough copies to fill the vector kernels' lanes, unless the key is a long one.
        let is_short = key.as_ref().is_none_or(|key| key.len() < 1000);
        let mut batch = KeyBuffer::default();
        for _ in 0..if is_short { 40 } else { 1 } {
            batch.push(key.as_deref());
        }
        let cells = row.iter().filter(|(_, cell)| *cell != "?");
        for (count, cell) in cells.filter_map(|(title, cell)| Some((title.parse().ok()?, cell))) {
            let expected = (cell != "-").then(|| cell.parse::<i32>().unwrap());
            let single = rule.partition(key.as_deref(), count);
            assert_eq!(single, expected, "{row:?} at {count}");

            let mut placed = vec![0; batch.len()];
            rule.partition_many(&batch.keys(), count, &mut placed)
                .unwrap();
            assert_eq!(
                placed,
                vec![expected.unwrap_or(UNKEYED); batch.len()],
                "{row:?} at {count}"
            );
        }
    }
    rows.into_iter().map(|row| row["name"].clone()).collect()
}

#[test]
fn every_scheme_places_keys_as_a_real_client_does() {
    let confirmed = check_placements("schemes.tsv", Rule::from_name);
    let shipped = Scheme::ALL.iter().map(|scheme| scheme.name().to_owned());
    assert_eq!(confirmed, shipped.collect());
}

#[test]
fn clients_keep_their_rules_for_null_and_empty_keys() {
    let confirmed = check_placements("clients.tsv", Rule::from_client);
    assert!(confirmed.contains("java") && confirmed.contains("consistent_random"));
}

#[test]
fn the_client_table_names_the_versions_that_were_run() {
    for row in rows("clients.tsv") {
        let client = Client::from_name(&row["name"]).unwrap();
        let source = format!("{}-", row["source"]);
        let mut versions = client.version.unwrap().split([',', ' ']);
        let is_cited = versions.any(|version| source.contains(&format!("-{version}-")));
        assert!(is_cited, "{client:?} against {source}");
        assert_eq!(client.evidence, Evidence::Ran, "{client:?}");
    }
}

#[test]
fn raw_hashes_match() {
    for row in rows("hashes.tsv") {
        let function = match row["hash"].as_str() {
            "murmur2" => hash::murmur2,
            "crc32" => hash::crc32,
            "fnv1a" => hash::fnv1a,
            other => panic!("no hash named {other}"),
        };
        let value = function(&bytes(&row["key"]).unwrap());
        assert_eq!(format!("{value:08x}"), row["value"], "{row:?}");
    }
}

/// `None` where the input is refused, or does not fit the parameter's type.
fn encode(encoder: &str, input: &str) -> Option<Vec<u8>> {
    Some(match encoder {
        "text" => key::text(input).into(),
        "short" => key::short(input.parse().ok()?).ok()?.into(),
        "int" => key::int(input.parse().ok()?).ok()?.into(),
        "long" => key::long(input.parse().ok()?).into(),
        "uuid" => key::uuid(input).ok()?.into(),
        "schema-registry" => {
            let (id, payload) = input.split_once(':').unwrap();
            key::schema_registry(id.parse().ok()?, &hex::decode(payload).unwrap()).ok()?
        }
        other => panic!("no encoder named {other}"),
    })
}

#[test]
fn encoders_match_javas_serializers() {
    for row in rows("encoders.tsv") {
        let encoded = encode(&row["encoder"], &row["input"]);
        assert_eq!(encoded, bytes(&row["bytes"]), "{row:?}");

        let (format, value) = match (row["encoder"].as_str(), row["input"].split_once(':')) {
            ("schema-registry", Some((id, hex))) => {
                (KeyFormat::new(Some("hex"), id.parse().ok()), hex)
            }
            (name, _) => (KeyFormat::new(Some(name), None), row["input"].as_str()),
        };
        let by_name = format.unwrap().encode(value.as_bytes()).unwrap();
        assert_eq!(Some(by_name.into_owned()), encoded, "{row:?}");
    }
}

#[test]
fn bad_calls_are_refused() {
    for row in rows("refused.tsv") {
        let value = row["value"].as_str();
        let is_refused = match row["argument"].as_str() {
            "partitions" => value.parse::<PartitionCount>().is_err(),
            "scheme" => Rule::from_name(value).is_err(),
            "key" => continue, // A number is no `&[u8]`, so the compiler refuses it.
            encoder => encode(encoder, value).is_none(),
        };
        assert!(is_refused, "{row:?}");
    }
}
