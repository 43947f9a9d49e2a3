//! Every cell of the tables recorded from real clients.

use std::fs;

use kpart::{PartitionCount, Scheme};

const RECORDED: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../tests/oracles/recorded");

#[test]
fn every_recorded_cell_matches() {
    let (mut tables, mut matched, mut not_hashed) = (0, 0, 0);
    for &scheme in Scheme::ALL {
        use Scheme::{
            EventHubs, EventHubsJava, EventHubsPython, JavaHashcode, Murmur2Abs, Murmur3,
        };
        if matches!(
            scheme,
            Murmur2Abs | JavaHashcode | Murmur3 | EventHubs | EventHubsJava | EventHubsPython
        ) {
            continue; // These come from the oracles alone: see vectors.rs.
        }
        let table = fs::read_to_string(format!("{RECORDED}/{scheme}.tsv")).unwrap();
        let mut rows = table.lines().map(|line| line.split('\t'));
        let header = rows.next().unwrap().skip(1);
        let counts: Vec<PartitionCount> = header.map(|n| n.parse().unwrap()).collect();
        for mut row in rows {
            let key = hex::decode(row.next().unwrap()).unwrap();
            for (&count, cell) in counts.iter().zip(row) {
                if matches!(cell, "*" | "-") {
                    not_hashed += 1;
                    continue;
                }
                let partition = scheme.partition(&key, count).to_string();
                assert_eq!(partition, cell, "{scheme}, {key:02x?}, {count} partitions");
                matched += 1;
            }
        }
        tables += 1;
    }
    assert_eq!((tables, matched, not_hashed), (16, 71_964, 4_196));
}
