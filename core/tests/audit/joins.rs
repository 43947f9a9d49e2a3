//! Two topics compared, and one key traced.

use kpart::Scheme::{Crc32, Murmur2};
use kpart::audit::{Join, JoinVerdict, Trace, TraceReport};
use rand::seq::IndexedRandom;

use crate::generator::Encoding::*;
use crate::generator::{Log, codes, seeds};

/// The second topic has most of the first one's ids, and is as `change` leaves it.
fn joins(change: impl Fn(&mut Log, &mut Log)) -> Vec<(JoinVerdict, Vec<&'static str>)> {
    let join = |seed| {
        let (mut first, mut second) = (Log::new(seed), Log::new(seed));
        second.ids.truncate(second.ids.len() * 4 / 5);
        first.ids.drain(..20);
        change(&mut first, &mut second);
        for log in [&mut first, &mut second]
            .into_iter()
            .filter(|log| log.rows.is_empty())
        {
            log.fill_healthily();
        }
        let join = Join::new([&first, &second].map(|log| log.audit(log.options())));
        (join.verdict, codes(&join.findings))
    };
    let mut results = Vec::from_iter(seeds(30).map(join));
    results.dedup();
    results
}

fn fails_for(code: &'static str) -> [(JoinVerdict, Vec<&'static str>); 1] {
    [(JoinVerdict::NotJoinable, vec![code])]
}

#[test]
fn topics_that_are_alike_join() {
    assert_eq!(joins(|_, _| {}), [(JoinVerdict::Joinable, vec![])]);
    assert_eq!(
        joins(|a, b| (a.encoding, b.encoding) = (Short, Short)),
        [(JoinVerdict::Joinable, vec![])]
    );
}

#[test]
fn each_difference_is_named() {
    assert_eq!(
        joins(|_, second| second.partitions += 2),
        fails_for("counts_differ")
    );
    assert_eq!(
        joins(|a, b| (a.scheme, b.scheme) = (Murmur2, Crc32)),
        fails_for("schemes_differ")
    );
    let twins = [
        (AvroLong(2252), AvroLong(46_498)),
        (Digits, Long),
        (Int, Long),
        (Uuid, UuidBytes),
        (AvroString(3), Prefixed),
        (Json, JsonSpaced),
        (Int, IntLittleEndian),
    ];
    let unlike = joins(|a, b| {
        (a.encoding, b.encoding) = *twins.choose(&mut a.rng).unwrap();
    });
    assert_eq!(unlike, fails_for("twin_keys"));
    assert_eq!(
        joins(|a, b| (a.encoding, b.encoding) = (Uuid, Prefixed)),
        fails_for("no_common_keys")
    );
}

#[test]
fn the_field_to_rekey_by_is_named() {
    let (mut first, mut second) = (Log::new(1), Log::new(1));
    first.encoding = AvroUuid(5);
    first.fill_healthily();
    second.fill(|log, id, _| {
        let value = [br#"{"tier":3,"ticket":""#, &Uuid.of(id)[..], b"\"}"].concat();
        log.put(Digits.of(log.rows.len() as u64)).value = Some(value);
    });
    let join = Join::new([&first, &second].map(|log| log.audit(log.options())));
    assert_eq!(
        join.findings[0].fix,
        "Re-key the second topic by \"ticket\" before the join."
    );
}

#[test]
fn a_topic_with_two_writers_joins_with_nothing() {
    let mixed = joins(|first, second| {
        (first.scheme, second.scheme) = (Murmur2, Murmur2);
        second.fill(|log, id, _| {
            log.scheme = *[Murmur2, Murmur2, Crc32].choose(&mut log.rng).unwrap();
            log.put(log.encoding.of(id));
        });
    });
    assert_eq!(mixed, fails_for("mixed_writers"));
}

#[test]
fn too_few_keys_or_a_partial_read_prove_no_join() {
    let few = joins(|first, second| {
        first.ids.truncate(1);
        second.ids = first.ids.clone();
        (first.length, second.length) = (3, 3);
    });
    assert_eq!(few, [(JoinVerdict::Inconclusive, vec![])]);
    let mut log = Log::new(0);
    log.fill_healthily();
    let mut audits = [(); 2].map(|()| log.audit(log.options()));
    audits[1].mark_partial();
    assert_eq!(Join::new(audits).verdict, JoinVerdict::Inconclusive);
}

fn trace(log: &Log, key: &[u8], memory: usize) -> TraceReport {
    let mut options = log.options();
    options.memory = memory;
    let mut trace = Trace::new(key, options);
    for (row, offset) in log.records() {
        row.as_record(offset, |record| trace.add(record)).unwrap();
    }
    trace.finish()
}

#[test]
fn a_trace_has_every_record_of_an_id_in_order_of_time_with_its_scheme() {
    for seed in seeds(10) {
        let mut log = Log::new(seed);
        let (wanted, mut due) = (log.ids[0], Vec::new());
        log.fill(|log, id, _| {
            log.scheme = *[Murmur2, Crc32].choose(&mut log.rng).unwrap();
            let encoding = *[Digits, Long, AvroLong(4), QuotedDigits]
                .choose(&mut log.rng)
                .unwrap();
            let id = if log.rows.len() % 40 == 0 { wanted } else { id };
            let (scheme, row) = (log.scheme, log.put(encoding.of(id)));
            due.extend((id == wanted).then(|| (row.time, row.partition, encoding.of(id), scheme)));
        });
        let found = trace(&log, &Digits.of(wanted), 64 << 20);
        assert_eq!(found.records.len(), due.len(), "seed {seed}");
        for (record, (time, partition, key, scheme)) in found.records.iter().zip(&due) {
            assert_eq!((record.time, record.partition), (Some(*time), *partition));
            assert_eq!(found.keys[record.key].key.bytes(), Some(&key[..]));
            assert!(
                record.schemes_are_writers && record.schemes.iter().any(|it| it.scheme == *scheme)
            );
        }
        assert!(found.is_split());
    }
}

#[test]
fn a_trace_among_dense_integers_finds_one_key() {
    let mut log = Log::new(0);
    (0..1100).for_each(|id| _ = log.put(Short.of(id)));
    for key in [Digits.of(256), Short.of(256), Short.of(1), Digits.of(3)] {
        let found = trace(&log, &key, 64 << 20);
        assert_eq!(
            (found.records.len(), found.is_split()),
            (1, false),
            "{key:?}"
        );
    }
}

#[test]
fn a_trace_past_its_memory_keeps_the_newest_records_and_counts_the_rest() {
    let mut log = Log::new(0);
    (0..5000).for_each(|_| _ = log.put(b"hot".into()));
    let found = trace(&log, b"hot", 1 << 20);
    assert!(found.omitted_records > 0);
    assert_eq!(found.records.len() as u64 + found.omitted_records, 5000);
    assert_eq!(
        found.records.last().unwrap().time,
        Some(log.rows[4999].time)
    );
}
