//! A false alarm costs as much as a miss.

use kpart::Scheme;
use kpart::audit::{Outcome, Verdict};
use rand::Rng;
use rand::seq::IndexedRandom;

use crate::generator::Encoding::*;
use crate::generator::{Log, codes, plain_encodings, seeds};

#[test]
fn a_thousand_healthy_topics_have_no_fault() {
    let (mut wrong, mut hinted) = (Vec::new(), 0);
    for seed in seeds(1000) {
        let mut log = Log::new(seed);
        let awkward = [
            Short,
            IntPair,
            IntAndText,
            Minute,
            LongLittleEndian,
            ProtobufLong(2),
            UuidDotnet,
        ];
        log.encoding = *[&plain_encodings()[..], &awkward]
            .concat()
            .choose(&mut log.rng)
            .unwrap();
        log.scheme = *Scheme::ALL[..6].choose(&mut log.rng).unwrap();
        log.partitions = *[1, 2, 3, log.partitions, log.partitions, 64]
            .choose(&mut log.rng)
            .unwrap();
        log.ids
            .truncate(*[5, 40, 1500, 1500].choose(&mut log.rng).unwrap());
        log.length = log.length.min(2500);
        let (deletes, unkeyed) = (
            *[0.0, 0.05, 0.5].choose(&mut log.rng).unwrap(),
            *[0.0, 0.05].choose(&mut log.rng).unwrap(),
        );
        // Another kind of entity, under its own schema, with ids from the same range.
        let second = match log.encoding {
            AvroLong(id) => Some(AvroLong(id + 7)),
            AvroRecord(id) => Some(AvroRecord(id + 1)),
            FramedJson(id) => Some(FramedJson(id + 1)),
            _ => None,
        };
        let second = second.filter(|_| {
            log.ids.len() > 40
                && log.ids.iter().max().unwrap() - log.ids.iter().min().unwrap()
                    < log.ids.len() as u64
        });
        log.fill(|log, id, _| {
            let (is_deleted, is_unkeyed) =
                (log.rng.random_bool(deletes), log.rng.random_bool(unkeyed));
            let second = second.filter(|_| log.rng.random());
            let row = log.put(second.unwrap_or(log.encoding).of(id));
            row.value = row.value.take().filter(|_| !is_deleted);
            row.key = row.key.take().filter(|_| !is_unkeyed);
            if let (Some(_), Some(value)) = (second, &mut row.value) {
                *value = br#"{"street":"Main","city":"Oslo"}"#.into();
            }
        });
        // Compaction, or the dump's start, has taken the first values.
        log.rows.drain(..log.rng.random_range(0..log.length / 2));

        let mut options = log.options();
        options.expect = Some(log.scheme.into());
        let report = log.audit(options).finish();
        let is_sound = matches!(report.verdict, Verdict::Consistent | Verdict::Inconclusive);
        if report.has_fault() || !is_sound || report.expectation.unwrap().outcome != Outcome::Pass {
            wrong.push((seed, log.encoding, log.ids[0], codes(&report.findings)));
        }
        // With few keys, partitions do stay empty.
        hinted += usize::from(report.findings.iter().any(|it| it.code != "too_few_keys"));
    }
    assert!(wrong.is_empty(), "{wrong:?}");
    assert_eq!(hinted, 0);
}

#[test]
fn dense_integers_hold_swapped_pairs_and_digits_by_chance() {
    let cases = [
        (Short, 0..65_536),
        (Short, 0..15_000),
        (Int, 0..140_000),
        (IntLittleEndian, 0..70_000),
        (Long, 16_700_000..16_800_000),
    ];
    for (encoding, ids) in cases {
        let mut log = Log::new(0);
        ids.clone()
            .chain(ids.clone().take(9))
            .for_each(|id| _ = log.put(encoding.of(id)));
        let mut options = log.options();
        for memory in [options.memory, 2 << 20] {
            options.memory = memory;
            assert!(
                !log.audit(options.clone()).finish().has_fault(),
                "{encoding:?} {ids:?} in {memory}"
            );
        }
    }
}

#[test]
fn longs_that_look_like_one_payload_under_several_schemas() {
    let mut log = Log::new(0);
    for id in (1..5).flat_map(|high| (0x80_8000..0x80_9000).map(move |low| high << 24 | low)) {
        log.put(Long.of(id));
    }
    assert!(!log.report().has_fault());
}

#[test]
fn two_kinds_of_entity_whose_sparse_ids_meet_by_chance() {
    for seed in seeds(30) {
        let mut log = Log::new(seed);
        for schema in [116, 123].repeat(400) {
            let id = log.rng.random_range(1..5000);
            log.put(AvroLong(schema).of(id));
        }
        assert!(!log.report().has_fault(), "seed {seed}");
    }
}

#[test]
fn json_ids_with_more_digits_than_a_float_stay_distinct() {
    let mut log = Log::new(0);
    log.fill(|log, id, _| _ = log.put(format!(r#"{{"id":7100000000000000000000{id:08}}}"#).into()));
    assert_eq!(codes(&log.report().findings), [""; 0]);
}
