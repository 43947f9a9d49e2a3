//! Faults in how keys and tombstones are written.

use std::collections::{BTreeMap, BTreeSet};

use kpart::audit::{Severity, Verdict};
use rand::Rng;
use rand::seq::IndexedRandom;

use super::{another_scheme, leads};
use crate::generator::Encoding::{self, *};
use crate::generator::{Log, seeds};
use crate::topic::count;

const TWINS: [(Encoding, Encoding); 21] = [
    (AvroString(57), AvroString(47)),
    (AvroLong(730), AvroLong(100_573)),
    (AvroUuid(3), AvroUuid(4)),
    (AvroRecord(21), AvroRecord(22)),
    (AvroStringUnderGuid(1), AvroStringUnderGuid(2)),
    (AvroStringUnderGuid(1), AvroString(8)),
    (ProtobufString(5), ProtobufString(6)),
    (ProtobufLong(5), Long),
    (FramedJson(14), Json),
    (AvroString(6044), Prefixed),
    (AvroLong(9), Digits),
    (Json, JsonReordered),
    (Json, JsonSpaced),
    (Prefixed, QuotedPrefixed),
    (Digits, QuotedDigits),
    (Digits, Long),
    (Int, Long),
    (Int, IntLittleEndian),
    (Long, LongLittleEndian),
    (Uuid, UuidUpperCase),
    (Uuid, UuidBytes),
];

#[test]
fn twin_keys_in_every_pair_of_encodings() {
    let mut wrong = Vec::new();
    let pairs = TWINS.into_iter().chain([(UuidBytes, UuidDotnet)]);
    for ((usual, other), round) in pairs.flat_map(|pair| seeds(4).map(move |round| (pair, round))) {
        let mut log = Log::new(round * 100 + usual.of(1).len() as u64);
        let (share, is_a_change) = (log.rng.random_range(0.1..0.5), round % 2 == 1);
        let mut spellings = BTreeMap::<u64, BTreeSet<Vec<u8>>>::new();
        log.fill(|log, id, progress| {
            let is_other = if is_a_change {
                progress > 1.0 - share
            } else {
                log.rng.random_bool(share)
            };
            let key = if is_other { other.of(id) } else { usual.of(id) };
            spellings.entry(id).or_default().insert(key.clone());
            log.put(key)
                .sent_by(if is_other { "other" } else { "main" });
        });
        spellings.retain(|_, keys| keys.len() == 2);
        let apart = spellings.values().filter(|keys| {
            keys.iter()
                .map(|key| log.place(key))
                .collect::<BTreeSet<_>>()
                .len()
                == 2
        });
        let report = log.report();
        let figures = report.findings.first().map(|it| {
            (
                it.code,
                it.figures["ids"].as_u64(),
                it.figures["ids_apart"].as_u64(),
            )
        });
        let due = (
            "twin_keys",
            Some(spellings.len() as u64),
            Some(apart.count() as u64),
        );
        if figures != Some(due) || report.findings.iter().filter(|it| it.is_fault()).count() != 1 {
            wrong.push((usual, other, round, log.ids[0], figures, due));
        }
        assert_eq!(report.verdict, Verdict::Consistent);
    }
    assert!(wrong.is_empty(), "{wrong:?}");
}

#[test]
fn useless_tombstones_under_each_twin() {
    let write = |log: &mut Log| {
        let (usual, other) = *TWINS.choose(&mut log.rng).unwrap();
        log.encoding = usual;
        log.ids
            .clone()
            .into_iter()
            .for_each(|id| _ = log.put(usual.of(id)));
        for at in 0..25 {
            log.put(other.of(log.ids[at])).value = None;
        }
    };
    leads(
        "useless_tombstones",
        Severity::Fault,
        &[],
        write,
        |_, _, it| {
            // An id whose bytes read the same in both orders is really deleted.
            assert!(
                (24..=25).contains(&it.figures["keys"].as_u64().unwrap()),
                "{it:?}"
            );
        },
    );
}

#[test]
fn useless_tombstones_under_part_of_the_key() {
    let write = |log: &mut Log| {
        log.ids
            .clone()
            .into_iter()
            .for_each(|id| _ = log.put(Json.of(id)));
        let region = if log.rng.random() {
            r#""region":null,"#
        } else {
            ""
        };
        for at in 0..12 {
            log.put(format!(r#"{{{region}"id":{}}}"#, log.ids[at]).into())
                .value = None;
        }
    };
    leads(
        "useless_tombstones",
        Severity::Fault,
        &[],
        write,
        |_, _, it| {
            assert!(it.summary.contains("12 keys") && it.summary.contains("\"region\""));
        },
    );
}

#[test]
fn useless_tombstones_from_a_tool_with_another_hash() {
    let write = |log: &mut Log| {
        log.fill_healthily();
        let keys = BTreeSet::from_iter(log.rows.iter().filter_map(|row| row.key.clone()));
        let elsewhere = |key: &Vec<u8>| another_scheme(log).partition(key, count(log.partitions));
        let misses = Vec::from_iter(
            keys.into_iter()
                .map(|key| (elsewhere(&key), key))
                .filter(|it| it.0 != log.place(&it.1)),
        );
        for (partition, key) in misses.into_iter().take(4) {
            log.push(key, partition).value = None;
        }
    };
    leads(
        "useless_tombstones",
        Severity::Fault,
        &[],
        write,
        |log, _, it| {
            assert_eq!(it.figures["keys"], 4);
            assert!(it.fix.contains(log.scheme.name()));
        },
    );
}

#[test]
fn damaged_keys() {
    let write = |log: &mut Log| {
        log.encoding = *[Int, Long, UuidBytes, AvroLong(5)]
            .choose(&mut log.rng)
            .unwrap();
        log.fill(|log, id, _| match log.rng.random_bool(0.3) {
            true => log
                .put(
                    String::from_utf8_lossy(&log.encoding.of(id))
                        .as_bytes()
                        .into(),
                )
                .sent_by("lossy"),
            false => _ = log.put(log.encoding.of(id)),
        });
    };
    leads("damaged_keys", Severity::Fault, &[], write, |_, _, it| {
        assert!(!it.summary.contains("dump"))
    });
}
